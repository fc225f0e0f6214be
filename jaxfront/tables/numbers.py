"""Cells as numbers, however they were typed."""

import math
import re
import unicodedata
from collections.abc import Iterable
from numbers import Number
from typing import Any

import numpy as np

from jaxfront.tables.table import Table

BLANKS = frozenset({"", "nan", "na", "n/a", "#n/a", "<na>", "null", "-", "--", "–", "—"})

_PLAIN = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.ASCII | re.IGNORECASE)
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}([{group} '’]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?", re.ASCII
    )
    for mark, group in (".,", ",.")
}
_SIGN = re.compile(r"\s*([%$€£¥])\s*")
_EVIDENCE_ROWS = 500


def readings(cell: Any) -> dict[str, float]:
    """The cell's value under each decimal mark that can have been meant; empty for a word or a blank.

    >>> readings("12,5"), readings("1,234"), readings("twelve")
    ({',': 12.5}, {'.': 1234.0, ',': 1.234}, {})
    """
    if not isinstance(cell, str):
        is_number = isinstance(cell, Number) and not isinstance(cell, bool | complex)
        return dict.fromkeys(".,", float(cell)) if is_number else {}
    if _PLAIN.fullmatch(cell):
        if "." not in cell:
            return dict.fromkeys(".,", float(cell))
        if not _SPELLINGS[","].fullmatch(cell):
            return {".": float(cell)}
    # NFKC would also turn 10² into 102.
    if any(char.isdigit() and not char.isdecimal() for char in cell):
        return {}
    text = _SIGN.sub("", unicodedata.normalize("NFKC", cell), count=1).replace("−", "-")
    return {
        mark: float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }


def is_blank(cell: Any) -> bool:
    """Whether the cell says "no value" where a number was expected."""
    return isinstance(cell, str) and cell.lower() in BLANKS


def plain_numbers(cells: np.ndarray) -> np.ndarray | None:
    """The floats (n,) of cells as a program writes them, at a tenth of the cost of `readings`; None for others."""
    try:
        text = "".join(cells)
        values = np.where(cells == "", "nan", cells).astype(float)
    except (TypeError, ValueError):
        return None
    # `float` also takes 1_000, and points may be grouping thousands unless some cell shows that they are not.
    certain = "." not in text or any(readings(cell).keys() == {"."} for cell in cells[:_EVIDENCE_ROWS])
    return values if certain and "_" not in text else None


def numbers(table: Table, name: str, *, advice: str = "Correct the cell, or leave it empty.") -> np.ndarray:
    """The column as floats (n,), NaN where blank. A word, or a number with two readings, is an error."""
    cells = table[name]
    if cells.dtype != object:
        return cells
    if table.decimal != "," and (plain := plain_numbers(cells)) is not None:
        return plain
    read = {cell: readings(cell) for cell in cells if not is_blank(cell)}

    def refuse(cell: Any, problem: str) -> ValueError:
        row = table.rows[list(cells).index(cell)]
        return ValueError(f"Row {row}, column {name!r}: {str(cell)[:80]!r} {problem}")

    mark = table.decimal or _decimal_mark(table, read)
    values: dict[Any, float] = {}
    signs: dict[str, Any] = {}
    for cell, options in read.items():
        if not options:
            raise refuse(cell, f"is not a number. {advice}")
        if len(set(options.values())) == 1:
            values[cell] = next(iter(options.values()))
        # Among decimal commas, 2.515 is as likely a slip of the hand as a number in the thousands.
        elif mark is None or (mark == "," and "." in cell and not table.decimal):
            raise refuse(
                cell,
                f"could be {options['.']:g} or {options[',']:g}. State the table's decimal mark with "
                "decimal='.' or ',' (--decimal), or save it without thousands separators.",
            )
        else:
            values[cell] = options[mark]
        sign = _SIGN.search(cell) if isinstance(cell, str) else None
        signs.setdefault(sign[1] if sign else "", cell)
    if len(signs) > 1:
        first, second = list(signs.values())[:2]
        raise refuse(second, f"and {first!r} may be in different units. Write the column in one way.")
    return np.array([values.get(cell, math.nan) for cell in cells], dtype=float)


def _decimal_mark(table: Table, read: dict[Any, dict[str, float]]) -> str | None:
    """The mark that the column's other cells show, or else the table's; None where they do not tell."""
    marks = _marks(read.values()) or _marks(
        readings(cell) for cells in table.columns if cells.dtype == object for cell in cells[:_EVIDENCE_ROWS]
    )
    if len(marks) == 1:
        return marks.pop()
    has_commas = any(isinstance(cell, str) and "," in cell for cell in read)
    return None if has_commas or table.separator == ";" else "."


def _marks(read: Iterable[dict[str, float]]) -> set[str]:
    return {next(iter(options)) for options in read if len(options) == 1}
