"""`python -m jaxfront`, the same as the `jaxfront` command."""

import sys

from jaxfront.cli import main

if __name__ == "__main__":
    sys.exit(main())
