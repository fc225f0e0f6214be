"""The x and y of `fit` as columns by name."""

from collections.abc import Mapping
from datetime import time, timedelta
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from jaxfront.fitting.markers import FAILED, failed_cells
from jaxfront.fitting.options import FailedOption
from jaxfront.interface.arguments import TableLike, numbers
from jaxfront.interface.frames import as_pandas, is_frame, is_series, objects_of
from jaxfront.interface.sizes import within
from jaxfront.space.space import default_names

if TYPE_CHECKING:
    import pandas as pd


class Columns(NamedTuple):
    """One side of a fit."""

    values: dict[str, np.ndarray]  # each (n,): floats, or objects for labels, with None for a blank
    notes: list[str]


def named_columns(given: TableLike, letter: Literal["x", "y"], most: int, failed: FailedOption = None) -> Columns:
    """The columns of an array, a data frame or a mapping, of which there may be `most`. Only x may hold labels.

    The words that mark a `failed` run become `FAILED`.
    """
    table = as_pandas(given)
    if is_series(table) and table.name is not None:
        table = table.to_frame()
    if isinstance(table, Mapping):
        import pandas as pd

        table = pd.DataFrame({name: as_pandas(column) for name, column in table.items()})
    if is_frame(table) and not all(isinstance(name, int) for name in table.columns):
        return _frame_columns(table, letter, failed)

    array = _numbers(table, letter, failed)
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or not array.shape[1]:
        raise ValueError(f"{letter} has shape {array.shape}; expected (rows, columns), with a row per evaluation.")
    within(array.shape[1], most, f"columns in {letter}", "Each row is one evaluation: is it transposed?")
    names = default_names(letter, array.shape[1])
    return Columns(values=dict(zip(names, array.T, strict=True)), notes=[])


def seconds_note(name: str) -> str:
    """The note that states the unit of a column of durations or clock times."""
    return f"{name!r} holds times, which are counted in seconds."


def _frame_columns(frame: "pd.DataFrame", letter: str, failed: FailedOption) -> Columns:
    if frame.columns.has_duplicates:
        raise ValueError(f"{letter} has two columns called {frame.columns[frame.columns.duplicated()][0]!r}.")
    values: dict[str, np.ndarray] = {}
    notes = []
    for key, column in frame.items():
        name = str(key)
        timed = column.dtype.kind not in "biuf" and any(isinstance(cell, timedelta | time) for cell in column)
        if timed:
            notes.append(seconds_note(name))
        if letter == "x" and not timed and _holds_labels(column):
            values[name] = objects_of(column)
        else:
            values[name] = _numbers(column, f"{name!r} in {letter}", failed)
    return Columns(values=values, notes=notes)


def _numbers(given: TableLike, what: str, failed: FailedOption) -> np.ndarray:
    if failed is not None:
        cells = np.asarray(given, dtype=object)
        if (marked := failed_cells(cells, failed)).any():
            given = np.where(marked, FAILED, cells)
    return numbers(given, what)


def _holds_labels(column: "pd.Series") -> bool:
    """Whether it is declared as a category or holds mostly words. A stray word among numbers stays an error."""
    import pandas as pd

    if column.dtype == "category" or column.dtype.kind == "b":
        return True
    if column.dtype.kind in "iufmM":
        return False
    cells = column.astype(object)
    for row, cell in enumerate(cells):
        if not pd.api.types.is_hashable(cell):
            raise ValueError(
                f"x has {cell!r} for {column.name!r} in row {row}; expected a number or a label. "
                "Give each part a column, or turn it into text."
            )
    return bool(pd.to_numeric(cells, errors="coerce").isna().mean() > 0.5)
