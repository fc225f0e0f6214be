"""The x and y of `fit` as columns by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxfront.interface.arguments import is_frame, is_series, numbers
from jaxfront.interface.sizes import within
from jaxfront.space.space import default_names


def named_columns(given: Any, letter: str, most: int) -> dict[str, np.ndarray]:
    """The columns of an array or a DataFrame: floats, or objects for a DataFrame's text and categories."""
    if is_series(given) and given.name is not None:
        given = given.to_frame()
    if isinstance(given, Mapping):
        import pandas as pd

        given = pd.DataFrame(given)
    if is_frame(given) and not all(isinstance(name, int) for name in given.columns):
        if given.columns.has_duplicates:
            raise ValueError(f"{letter} has two columns called {given.columns[given.columns.duplicated()][0]!r}.")
        return {str(name): _frame_column(column, letter) for name, column in given.items()}
    table = numbers(given, letter)
    table = table[:, None] if table.ndim == 1 else table
    if table.ndim != 2 or not table.shape[1]:
        raise ValueError(f"{letter} has shape {table.shape}; expected (rows, columns), with a row per evaluation.")
    within(table.shape[1], most, f"columns in {letter}", "Each row is one evaluation: is it transposed?")
    return dict(zip(default_names(letter, table.shape[1]), table.T, strict=True))


def _frame_column(column: Any, letter: str) -> np.ndarray:
    """Labels if it is declared as a category or holds only words; else numbers, where a stray word is an error."""
    import pandas as pd

    if column.dtype.kind == "O" and not (hashable := column.map(pd.api.types.is_hashable).to_numpy(bool)).all():
        row = hashable.argmin()
        raise ValueError(
            f"{letter} has {column.iloc[row]!r} for {column.name!r} in row {row}; expected a number or a label. "
            "Give each part a column, or turn it into text."
        )
    words = column.dtype.kind == "O" and pd.to_numeric(column, errors="coerce").isna().mean() > 0.5
    if letter == "x" and (words or column.dtype == "category" or column.dtype.kind == "b"):
        if column.isna().any():
            raise ValueError(f"x has a blank for {column.name!r} in row {column.isna().argmax()}.")
        return column.to_numpy(object)
    return numbers(column, f"{column.name!r} in {letter}")
