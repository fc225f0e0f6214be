"""A workbook's cells are read as the spreadsheet shows them."""

import re
import zipfile
from datetime import time, timedelta

import numpy as np
import openpyxl
import pytest
import xlsxwriter

from jaxfront.tables.dataset import make_dataset
from jaxfront.tables.read import read_table


@pytest.fixture
def path(tmp_path):
    return tmp_path / "runs.xlsx"


def typed(path, parameters="x", minimize="y"):
    return make_dataset(read_table(path, ["x", "y"]), parameters=parameters, minimize=minimize).table


def write(path, values, number_format="General"):
    book = openpyxl.Workbook()
    book.active.append(["x", "y"])
    for row, value in enumerate(values, 2):
        book.active.append([row, value])
        book.active.cell(row, 2).number_format = number_format
    book.save(path)


@pytest.mark.parametrize(
    ("values", "number_format", "expected"),
    [
        ([0.03, 0.07, 1], "0.0%", [3, 7, 100]),
        ([3, 7], '0.0"%"', [3, 7]),
        ([3, 7], r"0.0\%", [3, 7]),
        ([timedelta(seconds=90), timedelta(hours=30)], "[h]:mm:ss", [90, 108000]),
        ([time(9, 30), time(0, 1, 30)], "h:mm", [34200, 90]),
        ([0.5, 1.25], "h:mm:ss", [43200, 108000]),
    ],
)
def test_a_cell_has_the_unit_that_its_format_shows(path, values, number_format, expected):
    write(path, values, number_format)
    assert typed(path)["y"].tolist() == expected


def test_a_merged_label_stands_for_each_of_its_rows(path):
    with xlsxwriter.Workbook(path) as book:
        page = book.add_worksheet()
        page.merge_range("A1:C1", "Screen of bases")
        page.write_row("A2", ["base", "x", "y"])
        page.merge_range("A3:A12", "KOH")
        page.merge_range("A13:A14", "NaOH")
        page.write_column("B3", range(12))
        page.write_column("C3", range(12))
    assert typed(path, ["base", "x"])["base"].tolist() == ["KOH"] * 10 + ["NaOH"] * 2


def write_formulas(path, stored):
    with xlsxwriter.Workbook(path) as book:
        page = book.add_worksheet()
        page.write_row("A1", ["x", "y", "z"])
        for row, value in enumerate(stored, 1):
            page.write_row(row, 0, [row, None, 2 * row])
            page.write_formula(row, 1, f"=A{row + 1}-1", None, value)


def as_if_saved_by_a_spreadsheet(path):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            content = content.replace(b' fullCalcOnLoad="1"', b"").replace(b"<v>EMPTY</v>", b"<v></v>")
            archive.writestr(name, content)


def test_formulas_that_were_never_calculated_are_refused_where_they_are_used(path):
    message = re.escape("Row 2, column 'y': the workbook holds a formula but not its value")
    write(path, ["=A2-1", "=A3-1"])
    with pytest.raises(ValueError, match=message):
        typed(path)
    write_formulas(path, [0, 0])
    with pytest.raises(ValueError, match=message):
        typed(path)
    assert typed(path, minimize="z")["z"].tolist() == [2, 4]


def test_calculated_formulas_give_their_values(path):
    write_formulas(path, [0, 1, "EMPTY"])
    as_if_saved_by_a_spreadsheet(path)
    np.testing.assert_array_equal(typed(path)["y"], [0, 1, np.nan])
    write_formulas(path, [0])
    as_if_saved_by_a_spreadsheet(path)
    assert typed(path)["y"].tolist() == [0]
