"""A table's cells before they are given types, and the record of what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

import numpy as np

from jaxfront.space.names import resolve


@dataclass(frozen=True)
class Table:
    """Named columns of cells.

    A column is a float array, or an object array of trimmed text ("" for a blank) and of the numbers
    and booleans that a spreadsheet or DataFrame held.
    """

    names: tuple[str, ...]
    columns: tuple[np.ndarray, ...]  # each (n,)
    rows: np.ndarray  # (n,) what the user calls each row: its number in the file, or in a DataFrame's index
    notes: tuple[str, ...] = ()
    categorical: frozenset[str] = frozenset()  # columns whose source says that they hold categories
    from_frame: bool = False
    separator: str | None = None  # of a text file
    decimal: str | None = None  # the decimal mark, where the user stated it

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[self.names.index(resolve(name, self.names))]

    def noting(self, note: str) -> "Table":
        return replace(self, notes=(*self.notes, note))

    def without(self, skipped: np.ndarray, reason: str) -> "Table":
        """The table without the rows where `skipped` (n,) is true, and a note that counts them."""
        if not skipped.any():
            return self
        kept = replace(self, columns=tuple(c[~skipped] for c in self.columns), rows=self.rows[~skipped])
        return kept.noting(f"Skipped {count_rows(self.rows[skipped])}: {reason}.")


def count_rows(rows: Sequence[Any] | np.ndarray) -> str:
    """How many rows, and the first few of them.

    >>> count_rows([2]), count_rows([2, 3, 5, 7, 11])
    ('1 row (2)', '5 rows (2, 3, 5, ...)')
    """
    first = ", ".join(str(row) for row in rows[:3]) + (", ..." if len(rows) > 3 else "")
    return f"{len(rows):,} row{'s' * (len(rows) != 1)} ({first})"


def clean(cell: Any) -> Any:
    """A cell as `Table` holds it. The apostrophe with which `write_csv` guards a formula is dropped."""
    if not isinstance(cell, str) and isinstance(cell, Number):
        return cell
    cell = "" if cell is None else str(cell).strip()
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell


def objects(cells: Sequence[Any]) -> np.ndarray:
    """An object array (n,) of the cells."""
    return np.fromiter(cells, dtype=object, count=len(cells))
