"""Cells as numbers, however they were typed."""

import math
import re
import unicodedata
from collections.abc import Iterable
from numbers import Number

import numpy as np

from jaxfront.tables.cells import SECONDS, Quantity, is_blank
from jaxfront.tables.table import Table
from jaxfront.tables.times import is_unclear_time, written_seconds

_MARKS = ".,"
_PLAIN = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.ASCII | re.IGNORECASE)
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}([{group} '’]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?", re.ASCII
    )
    for mark, group in (".,", ",.")
}
# ₠-₿ is the block of currency signs, with € and ₹.
_UNIT = re.compile(r"(?:^|(?<=^[-+]))([%$¢£¥₠-₿])\s*|\s*([%$¢£¥₠-₿])$")
_EVIDENCE_ROWS = 500


def readings(cell: object) -> dict[str, float]:
    """The cell's value under each decimal mark that can have been meant; empty for a word or a blank.

    >>> readings("12,5"), readings("1,234"), readings("twelve")
    ({',': 12.5}, {'.': 1234.0, ',': 1.234}, {})
    """
    if isinstance(cell, Quantity):
        return dict.fromkeys(_MARKS, cell.value)
    if not isinstance(cell, str):
        is_number = isinstance(cell, Number) and not isinstance(cell, bool | complex) and not is_blank(cell)
        return dict.fromkeys(_MARKS, float(cell)) if is_number else {}  # type: ignore[arg-type]
    if _PLAIN.fullmatch(cell):
        if "." not in cell:
            return dict.fromkeys(_MARKS, float(cell))
        if not _SPELLINGS[","].fullmatch(cell):
            return {".": float(cell)}
    if (duration := written_seconds(cell)) is not None:
        return dict.fromkeys(_MARKS, duration)
    # NFKC would also turn 10² into 102.
    if any(char.isdigit() and not char.isdecimal() for char in cell):
        return {}
    text = _UNIT.sub("", _normalized(cell), count=1)
    return {
        mark: float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }


def unit(cell: object) -> str:
    """The percent or currency sign of a number, `SECONDS` for a time, or else ""."""
    if isinstance(cell, Quantity):
        return cell.unit
    if not isinstance(cell, str):
        return ""
    if written_seconds(cell) is not None:
        return SECONDS
    found = _UNIT.search(_normalized(cell))
    return (found[1] or found[2]) if found else ""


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
    read = {cell: readings(cell) for cell in dict.fromkeys(cells) if not is_blank(cell)}
    marks: dict[str, str | None] = {}
    values = {}
    for cell, options in read.items():
        if not options:
            if is_unclear_time(str(cell)):
                advice = f"Write times as h:mm:ss, or as plain numbers in one unit. {advice}"
            raise table.error(name, cell, f"is not a number. {advice}")
        if len(set(options.values())) == 1:
            values[cell] = next(iter(options.values()))
            continue
        sign = "," if "," in _normalized(cell) else "."
        if sign not in marks:
            marks[sign] = table.decimal or _decimal_mark(table, read, sign)
        if (mark := marks[sign]) is None:
            raise table.error(
                name,
                cell,
                f"could be {options['.']:g} or {options[',']:g}. State the table's decimal mark with "
                "decimal='.' or ',' (--decimal), or save it without thousands separators.",
            )
        values[cell] = options[mark]
    _require_one_unit(table, name, read)
    return np.array([values.get(cell, math.nan) for cell in cells], dtype=float)


def _normalized(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("−", "-")


def _decimal_mark(table: Table, cells: Iterable[object], sign: str) -> str | None:
    """The decimal mark of a column's `cells` that `sign` leaves open, as in 1,250; None where it cannot be told.

    Only a cell of the same column that uses the same sign settles it, since columns come from different hands and
    instruments. Failing that a point is a decimal point, unless anything in the table suggests decimal commas.
    """
    shown = _marks_shown(cell for cell in cells if sign in str(cell))
    if shown:
        return shown.pop() if len(shown) == 1 else None
    if sign == "," or table.separator == ";":
        return None
    texts = (cell for column in table.columns if column.dtype == object for cell in column[:_EVIDENCE_ROWS])
    return None if "," in _marks_shown(texts) | _marks_shown(cells) else "."


def _marks_shown(cells: Iterable[object]) -> set[str]:
    return {next(iter(options)) for options in map(readings, cells) if len(options) == 1}


def _require_one_unit(table: Table, name: str, cells: Iterable[object]) -> None:
    examples: dict[str, object] = {}
    for cell in cells:
        examples.setdefault(unit(cell), cell)
    if len(examples) > 1:
        first, second, *_ = examples.values()
        raise table.error(name, second, f"and {str(first)!r} may be in different units. Write the column in one way.")
