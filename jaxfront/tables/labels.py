"""Cells as categories, and telling a column of categories from one of numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxfront.interface.sizes import MAX_LABELS, within
from jaxfront.space.names import listing
from jaxfront.tables.numbers import is_blank, plain_numbers, readings
from jaxfront.tables.table import Table, objects

_QUANTITY = re.compile(r"[-+−]?\d[\d.,]*\s*(\D{1,12})")


def holds_words(table: Table, name: str) -> bool:
    """Whether the column is one of categories, and not one of numbers with some words among them."""
    if name in table.categorical:
        return True
    cells = table[name]
    if cells.dtype != object or plain_numbers(cells) is not None:
        return False
    counts = Counter(cell for cell in cells if not is_blank(cell))
    words = [cell for cell in counts if not readings(cell)]
    # "30 °C", "45 °C" are quantities: as categories they would silently lose their order.
    units = Counter(found[1] for cell in words if (found := _QUANTITY.fullmatch(str(cell))))
    quantities = max(units.values(), default=0)
    if quantities > 1 and 2 * quantities > len(words):
        return False
    return 2 * len(words) > len(counts) and 2 * sum(counts[cell] for cell in words) > counts.total()


def labels(table: Table, name: str, declared: Sequence[Any] | None = None) -> np.ndarray:
    """The column as an object array (n,) of labels, "" where it is empty.

    Only an empty cell is blank: `None` and `NA` can be real categories. A cell that spells one of the
    `declared` labels becomes that label. Where nothing is declared, labels that differ only in letter
    case are refused, since `meoh` is a slip for `MeOH` but `CO` is not one for `Co`.
    """
    cells = table[name]
    if cells.dtype != object:
        cells = objects(["" if np.isnan(v) else int(v) if v.is_integer() else v for v in cells.tolist()])
    distinct = [cell for cell in dict.fromkeys(cells) if cell != ""]
    if declared is None and name not in table.categorical:
        _refuse_near_twins(table, name, distinct)
    within(len(distinct), MAX_LABELS, f"labels in {name!r}", "Is it an identifier, not a parameter?")
    known = declared or _whole_numbers(distinct)
    label = {cell: spelled(cell, known) for cell in distinct}
    if declared and (strays := [cell for cell in distinct if label[cell] not in declared]):
        raise ValueError(
            f"Row {table.rows[list(cells).index(strays[0])]}, column {name!r}: {strays[0]!r} is none of the stated "
            f"labels, {listing(declared)}. State it too, or leave such rows out with where= (--where)."
        )
    return objects([label.get(cell, "") for cell in cells])


def spelled(cell: Any, known: Sequence[Any]) -> Any:
    """The one label in `known` that `cell` spells, or else the cell itself.

    >>> spelled("1.0", [0, 1]), spelled("meoh", ["MeOH", "THF"]), spelled("DMF", ["THF"])
    (1, 'MeOH', 'DMF')
    """
    for key in (str, _casefold, _value):
        same = [label for label in known if key(label) == key(cell)]
        if len(same) == 1:
            return same[0]
    return cell


def _whole_numbers(cells: Sequence[Any]) -> list[int]:
    """Categories written as 0, 1, 2 are those numbers, as they are in a DataFrame of the same file."""
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", str(cell)) for cell in cells)
    return [int(cell) for cell in cells] if whole else []


def _casefold(label: Any) -> str:
    return " ".join(str(label).casefold().split())


def _value(label: Any) -> Any:
    return next(iter(readings(label).values()), label)


def _refuse_near_twins(table: Table, name: str, distinct: Sequence[Any]) -> None:
    first: dict[str, Any] = {}
    for label in distinct:
        twin = first.setdefault(_casefold(label), label)
        if twin != label:
            raise ValueError(
                f"Row {table.rows[list(table[name]).index(label)]}, column {name!r}: {label!r} and {twin!r} "
                "differ only in letter case or spacing. Spell them alike or, if they are two categories, "
                f"state space={{{name!r}: Categorical}} (--categorical)."
            )
