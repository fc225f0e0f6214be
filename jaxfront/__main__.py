"""`python -m jaxfront`, the same as the `jaxfront` command."""

import sys

from jaxfront.cli import command

if __name__ == "__main__":
    sys.exit(command())
