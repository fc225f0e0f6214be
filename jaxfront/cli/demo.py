"""`jaxfront demo`: the paper, end to end."""

from argparse import Namespace

from jaxfront.demo import demo


def run(arguments: Namespace) -> None:
    """Print the paper's tables and draw its figures."""
    demo(arguments.output.expanduser())
