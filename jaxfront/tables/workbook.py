"""The rows of an xlsx workbook, with each cell as the spreadsheet shows it."""

import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import BinaryIO

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries
from openpyxl.utils.datetime import to_excel
from openpyxl.worksheet._read_only import ReadOnlyWorksheet

from jaxfront.space.names import listing, matches
from jaxfront.tables.cells import Quantity, Uncalculated, clean
from jaxfront.tables.header import Rows, header_row, names_found

# openpyxl streams a sheet's values, but tells of these only when it holds every cell in memory.
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s[^>]*?ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s/>]")
_NEVER_CALCULATED = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")

_FORMAT_TEXT = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]')  # the parts of a number format that do not change the value
_DAMAGE = (LookupError, OSError, SyntaxError, TypeError, ValueError, zipfile.BadZipFile)


def unpacked_size(path: Path) -> int:
    """The bytes in the workbook's parts."""
    try:
        with zipfile.ZipFile(path) as archive:
            return sum(entry.file_size for entry in archive.infolist())
    except zipfile.BadZipFile as error:
        raise _damaged(path) from error


def sheet_rows(path: Path, wanted: Sequence[str], sheet: str | None) -> Rows:
    """The rows of the sheet called `sheet`, or else of the one whose header has the most `wanted` names."""
    try:
        # openpyxl warns of styles and extensions that it drops, none of which hold values.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            sheets = _sheets(file)
    except _DAMAGE as error:
        raise _damaged(path) from error
    if sheet is not None:
        titles = matches(sheet, list(sheets), patterns=False)
    else:
        found = {title: names_found(rows[header_row(rows, wanted)], wanted) for title, rows in sheets.items() if rows}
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


def _sheets(file: BinaryIO) -> dict[str, Rows]:
    reader = ExcelReader(file, read_only=True, data_only=True)
    reader.read()
    parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
    calculated = not _NEVER_CALCULATED.search(reader.archive.read(reader.parser.workbook_part_name))
    sheets = {}
    for page in reader.wb.worksheets:
        source = reader.archive.read(parts[page.title])
        # Some programs store a wrong extent, which would cut the table short.
        page.reset_dimensions()
        rows = {number: [_shown(cell) for cell in cells] for number, cells in enumerate(page.iter_rows(), 1)}
        if _FORMULA.search(source):
            _mark_uncalculated(rows, load_workbook(file, read_only=True)[page.title], calculated)
        rows = _without_empty_rows(rows)
        _fill_merged(rows, [cells.decode() for cells in _MERGED.findall(source)])
        sheets[page.title] = rows
    return sheets


def _shown(cell: ReadOnlyCell) -> object:
    """The cell's value in the unit that its format shows, or None if none is stored."""
    value = cell.value
    if value is None:
        # A formula whose value is empty text has this type.
        return "" if cell.data_type == "str" else None
    if type(value) in (int, float) and "%" in _FORMAT_TEXT.sub("", cell.number_format):
        # A spreadsheet keeps 15 digits, and 100 × 0.07 is not 7.
        return Quantity(float(f"{100 * value:.15g}"), "%")
    if isinstance(value, datetime) and value.year < 1905 and "h" in cell.number_format.lower():
        # A time of 24 hours or more is stored as a date just after the calendar's start.
        days = to_excel(value, cell.parent.parent.epoch)
        value = timedelta(seconds=round(86400 * days, 3))
    return clean(value)


def _mark_uncalculated(rows: Rows, formulas: ReadOnlyWorksheet, calculated: bool) -> None:
    """Programs that write formulas store nothing for them, as openpyxl does, or 0 for each, as XlsxWriter does."""
    formulas.reset_dimensions()
    columns = defaultdict(list)
    for number, cells in enumerate(formulas.iter_rows(), 1):
        for j, cell in enumerate(cells):
            if cell.data_type == "f":
                columns[j].append(number)
    for j, numbers in columns.items():
        stored = [rows[number][j] for number in numbers]
        all_zero = all(value in (None, 0, Quantity(0, "%"), Quantity(0, "s")) for value in stored)
        # LibreOffice saves those zeros again as if it had calculated them, so many of them are doubted anyway.
        placeholders = all_zero and (not calculated or len(numbers) > 2)
        for number in numbers:
            if placeholders or rows[number][j] is None:
                rows[number][j] = Uncalculated()


def _without_empty_rows(rows: Rows) -> Rows:
    """The rows that hold something, all of one length and with "" for a blank."""
    filled = {}
    for number, cells in rows.items():
        while cells and cells[-1] in (None, ""):
            cells.pop()
        if cells:
            filled[number] = ["" if cell is None else cell for cell in cells]
    width = max(map(len, filled.values()), default=0)
    return {number: cells + [""] * (width - len(cells)) for number, cells in filled.items()}


def _fill_merged(rows: Rows, ranges: Sequence[str]) -> None:
    """A merged cell is stored in its first row only, but stands for each."""
    numbers = list(rows)
    for cells in ranges:
        column, top, _, bottom = range_boundaries(cells)
        if column <= len(rows.get(top, ())):
            for number in numbers[bisect_left(numbers, top) : bisect_right(numbers, bottom)]:
                rows[number][column - 1] = rows[top][column - 1]
