"""Files as people save them give the same cells, or an error that names the cause."""

from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxfront.tables import read
from jaxfront.tables.dataset import make_dataset
from jaxfront.tables.read import read_table
from jaxfront.tables.write import csv_text

HEADER = ["run", "base", "Temp (°C)", "yield"]
ROWS = [[1, "None", 30, 12.5], [2, "KOH", 47.25, 1.125], [3, "NA", -5, 0.5], [4, "KOH", 110, 84]]
EXPECTED = {name: [row[j] for row in ROWS] for j, name in enumerate(HEADER) if j}
CLEAN = "".join(",".join(map(str, row)) + "\n" for row in [HEADER, *ROWS])
ROLES = {"parameters": ["base", "temp*"], "maximize": ["yield"]}


def typed(source, **options):
    return make_dataset(read_table(source, ["base", "temp*", "yield"], **options), **ROLES).table


def cells(table):
    return {name: column.tolist() for name, column in zip(table.names, table.columns, strict=True)}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="runs.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": "".join(
        ",".join(f'"{cell}"'.replace(".", ",") for cell in row) + "\n" for row in [HEADER, *ROWS]
    ),
    "byte-order mark": "\ufeff" + "\n".join(line.partition(",")[2] for line in CLEAN.splitlines()),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "padded": CLEAN.replace(",", "  , "),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "title": "Screen of bases, March\nyield\n\n" + CLEAN,
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "details above": "Exported,2024-03-01\nbase,mixed\n" + CLEAN,
    "groups above": "Id,Inputs,More inputs,Outputs\n" + CLEAN,
    "types": CLEAN.replace("yield\n", "yield\nTYPE,DATA,DATA,DATA\n"),
    "exponent": CLEAN.replace("0.5", "5E-01"),
    "minus sign": CLEAN.replace("-", "−"),
    "joined files": CLEAN.replace("\n3,", f"\n{','.join(HEADER)}\n3,"),
    "average": CLEAN + "Average,,45.6,24.5\n",
    "footnote": CLEAN + "\nMeasured on the old column\n",
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_saved_file_gives_the_same_cells(saved, text):
    assert cells(typed(saved(text))) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_named_and_then_read(saved, encoding):
    path = saved(CLEAN.encode(encoding))
    with pytest.raises(ValueError, match=f"not text in the encoding UTF-8.*{encoding[:6]}"):
        typed(path)
    assert cells(typed(path, encoding=encoding)) == EXPECTED


def test_a_row_of_units_is_skipped_and_reported(saved):
    table = typed(saved("Title\n" + CLEAN.replace("yield\n", "yield\n,,°C,%\n")))
    assert cells(table) == EXPECTED
    assert table.notes == (
        "Skipped 1 row (1): above the header.",
        "Skipped 1 row (3): text in place of numbers, as in a row of units.",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("47.25", "warm"), r"Row 3, column 'Temp \(°C\)': 'warm' is not a number"),
        (CLEAN.replace(",30,", ",warm,"), r"Row 2, column 'Temp \(°C\)': 'warm' is not a number"),
        (CLEAN.replace("84", "failed"), "Row 5, column 'yield': 'failed' is not a number"),
        (CLEAN.replace("110", "10²"), "'10²' is not a number"),
        (CLEAN.replace("110", "1_10"), "'1_10' is not a number"),
        (SAVED["decimal commas"].replace("1,125", "1.125"), r"could be 1\.125 or 1125"),
        (CLEAN.replace("84", "84%"), "'84%' and '12.5' may be in different units"),
        (CLEAN.replace(",30,", ",30 C,").replace("110", "110 C").replace("-5", "5 C"), "'30 C' is not a number"),
        (CLEAN.replace("4,KOH", "4,koh"), "Row 5, column 'base': 'koh' and 'KOH' differ only in letter case"),
        (CLEAN.replace("12.5", "12,5"), "row 2: 5 cells stand under 4 column names"),
        (CLEAN.replace("2,KOH", '2,"KOH'), "row 3.*quotation mark"),
        (CLEAN.replace("run", "yield"), "'yield' could be any of the columns"),
        (CLEAN.replace("yield", "yld"), "'yield' matches none of the columns, which are 'run', 'base'"),
        (CLEAN.replace(",", " "), "has one column"),
        ("\n\n", "is empty"),
    ],
)
def test_a_mistake_is_named(saved, text, message):
    with pytest.raises(ValueError, match=message):
        typed(saved(text))


def test_a_number_with_two_readings_needs_the_decimal_mark(saved):
    path = saved("base;temp;yield\nA;1,250;3\nB;2,500;4\n")
    with pytest.raises(ValueError, match=r"'1,250' could be 1250 or 1\.25"):
        typed(path)
    assert typed(path, decimal=",")["temp"].tolist() == [1.25, 2.5]
    assert typed(path, decimal=".")["temp"].tolist() == [1250, 2500]


def test_thousands_percentages_and_blanks_are_read_as_typed(saved):
    table = typed(saved('base,temp,yield\nA,"1,250.5",12%\nB,"2,000",7.5 %\nA,3,n/a\nB,4\n'))
    np.testing.assert_array_equal(table.columns[1:], [[1250.5, 2000, 3, 4], [12, 7.5, np.nan, np.nan]])


def test_a_dataframe_keeps_its_categories_and_booleans():
    frame = pd.DataFrame(
        {"base": pd.Categorical([8, 16]), "temp": [True, False], "yield": pd.array([1, None], "Int64")}
    )
    assert [column.tolist() for column in typed(frame).columns[:2]] == [[8, 16], [True, False]]
    assert [column.dtype for column in typed(frame).columns] == [object, object, float]


def test_dates_are_labels_as_they_are_in_a_text_file():
    frame = pd.DataFrame({"base": [date(2024, 3, 1), date(2024, 3, 2)], "temp": [1, 2], "yield": [3, 4]})
    assert typed(frame)["base"].tolist() == ["2024-03-01", "2024-03-02"]


def test_files_that_cannot_be_read_are_refused(saved, tmp_path, monkeypatch):
    for path, message in [
        (tmp_path / "absent.csv", "There is no file"),
        (saved(b"\xd0\xcf", "old.xls"), "Save the table as CSV or xlsx"),
        (saved(CLEAN, "renamed.xlsx"), "no xlsx workbook"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_table(path)
    monkeypatch.setattr(read, "MAX_FILE_BYTES", 10)
    with pytest.raises(ValueError, match="the limit is"):
        read_table(saved(CLEAN))
    with pytest.raises(TypeError, match="For arrays, use fit"):
        read_table(np.ones((3, 2)))


def test_a_workbook_is_searched_for_the_table(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "runs.xlsx"
    book.active.append(["Read me first"])
    page = book.create_sheet("Runs")
    for row in [["Screen"], [], *([None, *row] for row in [HEADER, *ROWS])]:
        page.append(row)
    book.save(path)
    assert cells(typed(path)) == EXPECTED

    book.copy_worksheet(page).title = "Repeat"
    book.save(path)
    with pytest.raises(ValueError, match="more than one could hold the table"):
        typed(path)
    assert cells(typed(path, sheet="repeat")) == EXPECTED


def test_a_dataframe_gives_the_same_cells_and_stays_as_it_is():
    frame = pd.DataFrame(ROWS, columns=HEADER).convert_dtypes()
    before = frame.copy()
    assert cells(typed(frame)) == cells(typed(frame.set_index("base"))) == EXPECTED
    pd.testing.assert_frame_equal(frame, before)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=4, max_size=4))
def test_written_floats_and_formulas_read_back_unchanged(tmp_path, values):
    written = {"base": ["=1+1", "@a", "-b", "+c, d"], "temp": [1.001, 1.004, 5.02, 5.01], "yield": values}
    text = csv_text(pd.DataFrame(written))
    assert not any(line.lstrip('"')[0] in "=@-+" for line in text.splitlines())
    (tmp_path / "front.csv").write_text(text)
    assert cells(typed(tmp_path / "front.csv")) == written
