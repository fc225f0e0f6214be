"""What a cell of a `Table` can hold: trimmed text, a number, a boolean, or one of the two records here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import time, timedelta
from numbers import Number

import numpy as np

from jaxfront.interface.arguments import seconds

SECONDS = "s"

_ZERO_WIDTH = "\u200b\u200e\u200f\u2060\ufeff "  # text that was pasted from a web page may end in these
_BLANKS = frozenset({"", "nan", "nat", "na", "n/a", "#n/a", "<na>", "null", "-", "--", "–", "—"})


@dataclass(frozen=True)
class Quantity:
    """A number whose unit its source knows: a workbook's percentage, a duration or a clock time."""

    value: float
    unit: str

    def __str__(self) -> str:
        return f"{self.value:.15g} {self.unit}"


@dataclass(frozen=True)
class Uncalculated:
    """A workbook's formula whose value was never worked out."""

    def __str__(self) -> str:
        return "a formula"


def clean(cell: object) -> object:
    """A cell as `Table` holds it. The apostrophe with which `csv_text` guards a formula is dropped."""
    if not isinstance(cell, str):
        if isinstance(cell, timedelta | time | np.timedelta64):
            return Quantity(seconds(cell), SECONDS)
        if isinstance(cell, Number):
            return cell
    text = "" if cell is None else str(cell).strip().strip(_ZERO_WIDTH)
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text


def is_blank(cell: object) -> bool:
    """Whether the cell says "no value" where a number was expected."""
    if isinstance(cell, str):
        return cell.lower() in _BLANKS
    return isinstance(cell, float) and math.isnan(cell)


def objects(cells: Sequence[object]) -> np.ndarray:
    """An object array (n,) of the cells."""
    return np.fromiter(cells, dtype=object, count=len(cells))
