"""From a CSV, TSV or xlsx file, or a data frame, to a `Table`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from jaxfront.interface.arguments import Frame, numbers, one_of
from jaxfront.interface.frames import as_pandas, is_frame
from jaxfront.tables.cells import clean, objects
from jaxfront.tables.header import table_under_header
from jaxfront.tables.table import Table
from jaxfront.tables.text import text_rows
from jaxfront.tables.trials import as_trials

if TYPE_CHECKING:
    import pandas as pd

MAX_FILE_BYTES = 100_000_000

_WORKBOOKS = {".xlsx", ".xlsm"}
_UNREADABLE = {".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".feather", ".json", ".npz", ".gz", ".zip"}

Source = str | os.PathLike[str] | Frame


def read_table(
    source: Source,
    wanted: Sequence[str] = (),
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> Table:
    """The table in a file or a data frame. The `wanted` names and patterns tell a header from the rows around it."""
    if decimal is not None:
        one_of(decimal, (".", ","), "decimal")
    if isinstance(source, str | os.PathLike):
        table = _from_file(Path(source).expanduser(), wanted, sheet, encoding)
    elif is_frame(frame := as_pandas(source)):
        table = _from_frame(frame)
    else:
        raise TypeError(
            f"Expected a path, a data frame or an Optuna study, but got {type(source).__name__}. For arrays, use fit."
        )
    return as_trials(replace(table, decimal=decimal))


def _from_file(path: Path, wanted: Sequence[str], sheet: str | None, encoding: str | None) -> Table:
    if not path.is_file():
        raise ValueError(f"There is no file {str(path)!r}. Give the path of a CSV, TSV or xlsx table.")
    if path.suffix.lower() in _UNREADABLE:
        raise ValueError(f"{path.name}: {path.suffix} files are not read. Save the table as CSV or xlsx.")
    _check_size(path, path.stat().st_size)
    if path.suffix.lower() in _WORKBOOKS:
        # openpyxl is slow to import.
        from jaxfront.tables.workbook import sheet_rows, unpacked_size

        _check_size(path, unpacked_size(path))
        return table_under_header(sheet_rows(path, wanted, sheet), wanted, path.name)
    rows, separator = text_rows(path, encoding)
    return replace(table_under_header(rows, wanted, path.name), separator=separator)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(
            f"{path.name} holds {size / 1e6:,.0f} MB, and the limit is {MAX_FILE_BYTES / 1e6:,.0f} MB. "
            "Save only the columns that are needed, or pass a DataFrame."
        )


def _from_frame(frame: "pd.DataFrame") -> Table:
    """The table in a DataFrame, which is left as it is."""
    import pandas as pd

    numbered = pd.api.types.is_integer_dtype(frame.index)
    rows = frame.index.to_numpy(int) if numbered else np.arange(len(frame))
    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()
    names = []
    columns = []
    categorical = set()
    for key, series in frame.items():
        levels = key if isinstance(key, tuple) else (key,)
        name = str(clean("_".join(str(level) for level in levels if level != "")))
        names.append(name)
        if pd.api.types.is_any_real_numeric_dtype(series.dtype):
            columns.append(numbers(series, name).copy())
        else:
            cells = zip(series.tolist(), series.isna(), strict=True)
            columns.append(objects(["" if blank else clean(cell) for cell, blank in cells]))
        if isinstance(series.dtype, pd.CategoricalDtype):
            categorical.add(name)
    return Table(
        names=tuple(names), columns=tuple(columns), rows=rows, categorical=frozenset(categorical), from_frame=True
    )
