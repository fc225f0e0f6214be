"""A progress bar for long work."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")


def progress(items: Iterable[Item], label: str | None, total: int | None = None) -> Iterable[Item]:
    """`items`, with a bar once they have taken two seconds. Silent outside a terminal or notebook, or unlabelled."""
    in_terminal = sys.stderr is not None and sys.stderr.isatty()
    in_notebook = "ipykernel" in sys.modules
    if label is None or not (in_terminal or in_notebook):
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, delay=2, leave=False)
