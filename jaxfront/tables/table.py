"""A table's cells before they are given types, and the record of what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from jaxfront.space.names import resolve
from jaxfront.tables.cells import Uncalculated


@dataclass(frozen=True)
class Table:
    """Named columns. Each is a float array, or an object array of cells with "" for a blank."""

    names: tuple[str, ...]
    columns: tuple[np.ndarray, ...]  # each (n,)
    rows: np.ndarray  # (n,) what the user calls each row: its number in the file, or in a DataFrame's index
    notes: tuple[str, ...] = ()
    categorical: frozenset[str] = frozenset()  # columns whose source says that they hold categories
    from_frame: bool = False
    separator: str | None = None  # of a text file
    decimal: str | None = None  # the decimal mark, where the user stated it
    running: np.ndarray | None = None  # (n,) in an optimiser's log, the trials that have not ended
    constrained: tuple[str, ...] = ()  # in an optimiser's log, the columns that must be at most 0

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[self.names.index(resolve(name, self.names))]

    def noting(self, note: str) -> "Table":
        """The table with one more note."""
        return replace(self, notes=(*self.notes, note))

    def with_column(self, name: str, cells: np.ndarray) -> "Table":
        """The table with the column `name` replaced, or added at the end."""
        if name not in self.names:
            return replace(self, names=(*self.names, name), columns=(*self.columns, cells))
        pairs = zip(self.names, self.columns, strict=True)
        return replace(self, columns=tuple(cells if other == name else column for other, column in pairs))

    def without(self, skipped: np.ndarray, reason: str) -> "Table":
        """The table without the rows where `skipped` (n,) is true, and a note that counts them."""
        if not skipped.any():
            return self
        kept = replace(
            self,
            columns=tuple(column[~skipped] for column in self.columns),
            rows=self.rows[~skipped],
            running=None if self.running is None else self.running[~skipped],
        )
        return kept.noting(f"Skipped {count_rows(self.rows[skipped])}: {reason}.")

    def error(self, name: str, cell: object, problem: str) -> ValueError:
        """An error that quotes `cell` and says where it first stands in the column `name`."""
        row = self.rows[list(self[name]).index(cell)]
        return ValueError(f"Row {row}, column {name!r}: {str(cell)[:80]!r} {problem}")

    def require_values(self, name: str) -> None:
        """Refuse a column in which a workbook has formulas but not their values."""
        cells = self[name]
        if cells.dtype == object and Uncalculated in (types := list(map(type, cells))):
            raise ValueError(
                f"Row {self.rows[types.index(Uncalculated)]}, column {name!r}: the workbook holds a formula but not "
                "its value, as when a program wrote it. Open it in a spreadsheet, recalculate and save it first, "
                "or paste the column as values."
            )


def count_rows(rows: Sequence[int] | np.ndarray) -> str:
    """How many rows, and the first few of them.

    >>> count_rows([2]), count_rows([2, 3, 5, 7, 11])
    ('1 row (2)', '5 rows (2, 3, 5, ...)')
    """
    shown = [str(row) for row in rows[:3]]
    if len(rows) > len(shown):
        shown.append("...")
    noun = "row" if len(rows) == 1 else "rows"
    return f"{len(rows):,} {noun} ({', '.join(shown)})"
