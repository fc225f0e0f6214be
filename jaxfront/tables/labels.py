"""Cells as categories, and telling a column of categories from one of numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from jaxfront.interface.sizes import MAX_LABELS, within
from jaxfront.space.names import listing
from jaxfront.tables.cells import Quantity, is_blank, objects
from jaxfront.tables.numbers import plain_numbers, readings
from jaxfront.tables.table import Table
from jaxfront.tables.times import are_ratios, is_unclear_time

_WITH_UNIT = re.compile(r"[-+−]?\d[\d.,]*(?:[eE][-+]?\d+)?(?:\s*(\D{1,12})|\s+(\D{1,12}[123]))")
_MONTH = r"[A-Z][a-z]{2,8}"
_DATE = re.compile(
    rf"(\d{{4}}[-./]\d\d?[-./]\d\d?|\d\d?[-./ ](\d\d?|{_MONTH})[-./ ](\d\d){{1,2}}|{_MONTH}\.? \d\d?,? \d{{4}})"
    r"(,?[ T]\d.*)?"
)
# What a reader does not see or does not count: a terminal's colours, zero-width characters and a final full stop.
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\u00ad\u200b-\u200f\u2060\ufeff]|\.$")


def holds_words(table: Table, name: str) -> bool:
    """Whether the column is one of categories, and not one of numbers with some words among them."""
    if name in table.categorical:
        return True
    cells = table[name]
    if cells.dtype != object or plain_numbers(cells) is not None:
        return False
    counts = Counter(cell for cell in cells if not is_blank(cell))
    if are_ratios(counts):
        return True
    words = [cell for cell in counts if not readings(cell)]
    if _are_quantities(words):
        return False
    word_cells = sum(counts[word] for word in words)
    return 2 * len(words) > len(counts) and 2 * word_cells > counts.total()


def _are_quantities(words: Sequence[object]) -> bool:
    """Whether most are like "30 °C" or "1h 30min". As categories they would silently lose their order."""
    units: Counter[str] = Counter()
    for text in map(str, words):
        if is_unclear_time(text):
            units["a time"] += 1
        elif found := _WITH_UNIT.fullmatch(text):
            units[found[1] or found[2]] += 1
    alike = max(units.values(), default=0)
    return alike > 1 and 2 * alike > len(words)


def labels(table: Table, name: str, declared: Sequence[object] | None = None) -> np.ndarray:
    """The column as an object array (n,) of labels, "" where it is empty.

    Only an empty cell is blank: `None` and `NA` can be real categories. A cell that spells one of the
    `declared` labels becomes that label. Where nothing is declared, labels that differ only in letter
    case are refused, since `meoh` is a slip for `MeOH` but `CO` is not one for `Co`.
    """
    cells = table[name]
    if cells.dtype != object:
        cells = objects([_number_label(value) for value in cells.tolist()])
        table = table.with_column(name, cells)
    cells = _with_one_spelling(cells)
    distinct = [cell for cell in dict.fromkeys(cells) if cell != ""]
    if declared is None and name not in table.categorical:
        _refuse_near_twins(table, name, distinct)
        _refuse_timestamps(table, name, distinct)
    within(len(distinct), MAX_LABELS, f"labels in {name!r}", "Is it an identifier, not a parameter?")

    known = declared or _whole_numbers(distinct)
    label = {cell: spelled(cell, known) for cell in distinct}
    if declared and (strays := [cell for cell in distinct if label[cell] not in declared]):
        raise table.error(
            name,
            strays[0],
            f"is none of the stated labels, {listing(declared)}. "
            "State it too, or leave such rows out with where= (--where).",
        )
    # pandas and Optuna's export write the label None as a blank.
    if None in known and None not in label.values():
        label[""] = None
    return objects([label.get(cell, "") for cell in cells])


def spelled(cell: object, known: Sequence[object]) -> object:
    """The one label in `known` that `cell` spells, or else the cell itself.

    >>> spelled("1.0", [0, 1]), spelled("meoh", ["MeOH", "THF"]), spelled("DMF", ["THF"])
    (1, 'MeOH', 'DMF')
    """
    for key in (str, _plain, _value):
        same = [label for label in known if key(label) == key(cell)]
        if len(same) == 1:
            return same[0]
    return str(cell) if isinstance(cell, Quantity) else cell


def _with_one_spelling(cells: np.ndarray) -> np.ndarray:
    """An accented letter is one character or two, depending on where it was typed. The first spelling is kept."""
    first: dict[object, object] = {}
    spelling = {}
    for cell in dict.fromkeys(cells):
        composed = unicodedata.normalize("NFC", cell) if isinstance(cell, str) else cell
        spelling[cell] = first.setdefault(composed, cell)
    return objects([spelling[cell] for cell in cells])


def _number_label(value: float) -> object:
    if np.isnan(value):
        return ""
    return int(value) if value.is_integer() else value


def _whole_numbers(cells: Sequence[object]) -> list[int]:
    """Categories written as 0, 1, 2 are those numbers, as they are in a DataFrame of the same file."""
    texts = [str(cell) for cell in cells]
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in texts)
    return [int(text) for text in texts] if whole else []


def _plain(label: object) -> str:
    text = _UNSEEN.sub("", unicodedata.normalize("NFKC", str(label)))
    return " ".join(text.casefold().split())


def _value(label: object) -> object:
    return next(iter(readings(label).values()), label)


def _refuse_near_twins(table: Table, name: str, distinct: Sequence[object]) -> None:
    first: dict[str, object] = {}
    for label in distinct:
        twin = first.setdefault(_plain(label), label)
        if twin != label:
            raise table.error(
                name,
                label,
                f"and {twin!r} differ only in letter case, spacing or the like. Spell them alike or, if they are "
                f"two categories, {categorical_advice(name)}.",
            )


def _refuse_timestamps(table: Table, name: str, distinct: Sequence[object]) -> None:
    """A few dates are the days of a campaign. Dates that hardly repeat would be categories that say nothing."""
    if len(distinct) > max(2, len(table.rows) / 2) and all(_DATE.fullmatch(str(cell)) for cell in distinct):
        raise table.error(
            name,
            distinct[0],
            "is a date, and most rows have their own. Give the time since the start as a number or, if they are "
            f"categories, {categorical_advice(name)}.",
        )


def categorical_advice(name: str) -> str:
    """How to say that the column `name` holds categories."""
    return f"state space={{{name!r}: Categorical}} (--categorical)"
