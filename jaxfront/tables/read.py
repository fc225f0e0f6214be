"""From a CSV, TSV or xlsx file, or a DataFrame, to a `Table`."""

import csv
import io
import os
import warnings
import zipfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from jaxfront.interface.arguments import is_frame, one_of
from jaxfront.space.names import listing, matches
from jaxfront.tables.numbers import readings
from jaxfront.tables.table import Table, clean, count_rows, objects

MAX_FILE_BYTES = 100_000_000

# On a tie the earlier wins: commas also stand inside the names and numbers of the other kinds.
_SEPARATORS = "\t;|,"
_HEAD_ROWS = 100
_UNREADABLE = {".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".feather", ".json", ".npz", ".gz", ".zip"}

Rows = dict[int, list[Any]]  # the rows that are not empty, by their number in the file


def read_table(
    source: Any,
    wanted: Sequence[str] = (),
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> Table:
    """The table in a file or a DataFrame. The `wanted` names and patterns tell a header from the rows around it."""
    if decimal is not None:
        one_of(decimal, (".", ","), "decimal")
    if isinstance(source, str | os.PathLike):
        return replace(_from_file(Path(source).expanduser(), wanted, sheet, encoding), decimal=decimal)
    if not is_frame(source):
        raise TypeError(
            f"Expected a path, a DataFrame or an Optuna study, but got {type(source).__name__}. For arrays, use fit."
        )
    return replace(_from_frame(source), decimal=decimal)


def _from_file(path: Path, wanted: Sequence[str], sheet: str | None, encoding: str | None) -> Table:
    if not path.is_file():
        raise ValueError(f"There is no file {str(path)!r}. Give the path of a CSV, TSV or xlsx table.")
    if path.suffix.lower() in _UNREADABLE:
        raise ValueError(f"{path.name}: {path.suffix} files are not read. Save the table as CSV or xlsx.")
    _check_size(path, path.stat().st_size)
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _table(path, _sheet_rows(path, wanted, sheet), wanted)
    rows, separator = _text_rows(path, encoding)
    return replace(_table(path, rows, wanted), separator=separator)


def _from_frame(frame: Any) -> Table:
    """The table in a DataFrame, which is left as it is."""
    import pandas as pd

    rows = frame.index.to_numpy(int) if pd.api.types.is_integer_dtype(frame.index) else np.arange(len(frame))
    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()
    names, columns, categorical = [], [], set()
    for key, series in frame.items():
        name = clean("_".join(str(part) for part in key if part != "") if type(key) is tuple else str(key))
        if pd.api.types.is_any_real_numeric_dtype(series.dtype):
            columns.append(series.to_numpy(dtype=float, na_value=np.nan, copy=True))
        else:
            cells = zip(series.tolist(), series.isna(), strict=True)
            columns.append(objects(["" if blank else clean(cell) for cell, blank in cells]))
        if isinstance(series.dtype, pd.CategoricalDtype):
            categorical.add(name)
        names.append(name)
    return Table(tuple(names), tuple(columns), rows, categorical=frozenset(categorical), from_frame=True)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(
            f"{path.name} holds {size / 1e6:,.0f} MB, and the limit is {MAX_FILE_BYTES / 1e6:,.0f} MB. "
            "Save only the columns that are needed, or pass a DataFrame."
        )


def _text_rows(path: Path, encoding: str | None) -> tuple[Rows, str]:
    try:
        text = path.read_text(encoding=encoding or "utf-8-sig")
        if "\0" in text:
            raise UnicodeError("null character")
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{path.name} is not text in the encoding {encoding or 'UTF-8'}. Save it as 'CSV UTF-8', or name "
            "its encoding with encoding= (--encoding): cp1252 for Excel's plain CSV on Windows, utf-16 for "
            "its 'Unicode Text'."
        ) from error
    head = list(islice(filter(str.strip, io.StringIO(text)), _HEAD_ROWS))
    rows: Rows = {}
    line = 1
    try:
        separator = max(_SEPARATORS, key=lambda separator: _even_rows(head, separator))
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
        for cells in reader:
            if any(cleaned := [clean(cell) for cell in cells]):
                rows[line] = cleaned
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{path.name}, row {line}: {error}. Look for a quotation mark that is not closed, or that has "
            "more text after it."
        ) from error
    return rows, separator


def _even_rows(lines: list[str], separator: str) -> int:
    """How many rows the separator splits into the same number of cells, two or more."""
    widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))
    return max((count for width, count in widths.items() if width > 1), default=0)


def _sheet_rows(path: Path, wanted: Sequence[str], sheet: str | None) -> Rows:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
    except zipfile.BadZipFile as error:
        raise _damaged(path) from error
    _check_size(path, size)
    try:
        # openpyxl warns of styles and extensions that it drops, none of which hold values.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {page.title: _cells(page) for page in book.worksheets}
    except (KeyError, OSError, SyntaxError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise _damaged(path) from error
    if sheet is not None:
        titles = matches(sheet, list(sheets), patterns=False)
    else:
        found = {title: _header(rows, wanted)[1] for title, rows in sheets.items() if rows}
        titles = [title for title in found if found[title] == max(found.values())]
        if not any(found.values()):
            return sheets[titles[0]] if titles else {}
    if len(titles) != 1:
        problem = "more than one could hold the table" if titles else f"none is called {sheet!r}"
        raise ValueError(
            f"{path.name} has the sheets {listing(sheets)}, and {problem}. Name one with sheet= (--sheet)."
        )
    return sheets[titles[0]]


def _damaged(path: Path) -> ValueError:
    return ValueError(f"{path.name} is damaged, locked or no xlsx workbook. Save it again, as xlsx or CSV.")


def _cells(page: Any) -> Rows:
    # Some programs store a wrong extent, which would cut the table short.
    page.reset_dimensions()
    cleaned = ([clean(cell) for cell in cells] for cells in page.iter_rows(values_only=True))
    rows = {number: cells for number, cells in enumerate(cleaned, 1) if any(cell != "" for cell in cells)}
    width = max(map(len, rows.values()), default=0)
    return {number: cells + [""] * (width - len(cells)) for number, cells in rows.items()}


def _header(rows: Rows, wanted: Sequence[str]) -> tuple[int, int]:
    """The first row with the most `wanted` names, and then the most words; and how many of those it has."""

    def merit(number: int) -> tuple[int, int]:
        names = [str(cell) for cell in rows[number]]
        words = [name for name in names if name and not readings(name)]
        found = sum(bool(matches(name, names, patterns=False) or matches(name, words)) for name in wanted)
        return found, len(set(words))

    number = max(islice(rows, _HEAD_ROWS), key=merit)
    return number, merit(number)[0]


def _table(path: Path, rows: Rows, wanted: Sequence[str]) -> Table:
    if not rows:
        raise ValueError(f"{path.name} is empty. A header and a row for each evaluation were expected.")
    header = _header(rows, wanted)[0]
    names = tuple(str(cell) for cell in rows[header])
    if len(names) == 1:
        raise ValueError(
            f"{path.name} has one column, {names[0][:80]!r}. Separate columns by commas, semicolons or tabs."
        )
    body = {number: cells for number, cells in rows.items() if number > header}
    for number, cells in body.items():
        if any(cell != "" for cell in cells[len(names) :]):
            raise ValueError(
                f"{path.name}, row {number}: {len(cells)} cells stand under {len(names)} column names. "
                "A decimal comma, or text that holds the separator, needs quotation marks around it."
            )
    columns = (objects([row[j] if j < len(row) else "" for row in body.values()]) for j in range(len(names)))
    table = Table(names, tuple(columns), np.array(list(body), dtype=int))
    if above := [number for number in rows if number < header]:
        table = table.noting(f"Skipped {count_rows(above)}: above the header.")
    named = max((j for j, name in enumerate(names, 1) if name), default=0)
    if short := [number for number, cells in body.items() if 1 < len(cells) < named]:
        table = table.noting(f"Took the last cells of {count_rows(short)} as blank: shorter than the header.")
    return table
