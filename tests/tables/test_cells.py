"""Numbers, times and summary rows as people type them give the right values, or an error that names the cause."""

from datetime import time, timedelta

import numpy as np
import pandas as pd
import pytest

import jaxfront as jf
from jaxfront.tables.dataset import make_dataset
from jaxfront.tables.read import read_table


@pytest.fixture
def typed(tmp_path):
    def read(text, parameters=("x",), **options):
        (tmp_path / "runs.csv").write_text(text, encoding="utf-8")
        table = read_table(tmp_path / "runs.csv", [*parameters, "y"])
        return make_dataset(table, parameters=parameters, minimize="y", **options).table

    return read


def column(*cells, other="a"):
    return "x\ty\tother\n" + "".join(f"{cell}\t{i}\t{other}\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (column("1,200", "9,5"), [1.2, 9.5]),
        (column("1,200", "2,500.5", other="8,4"), [1200, 2500.5]),
        (column("1.200", "2.500"), [1.2, 2.5]),
        (column("-€5", "€ 7", "8 €"), [-5, 7, 8]),
        (column("₹5", "₹1,200.5"), [5, 1200.5]),
        (column("0:01:30", "26:00:00", "1 days 00:00:01.5"), [90, 93600, 86401.5]),
        (column("12:30 AM", "1:15 pm"), [1800, 47700]),
        (column("KOH", "KOH\u200b"), ["KOH", "KOH"]),
        (column("caf\u00e9", "cafe\u0301"), ["café", "café"]),
        (column("80:10:10", "70:20:10"), ["80:10:10", "70:20:10"]),
        (column("1:1", "1:10", "1:20"), ["1:1", "1:10", "1:20"]),
    ],
)
def test_a_column_is_read_as_meant(typed, text, expected):
    assert typed(text)["x"].tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (column("1,200", "950", "2,500", other="8,4"), r"'1,200' could be 1200 or 1\.2"),
        (column("1,200", "950", "2,500", other="8.4"), r"'1,200' could be 1200 or 1\.2"),
        (column("1.200", "950", "2.500", other="8,4"), r"'1.200' could be 1\.2 or 1200"),
        (column("0.5", "1,250", "1.5"), r"'1,250' could be 1250 or 1\.25"),
        (column("1", "2", "1%5"), "'1%5' is not a number"),
        (column("1", "2", "1€5"), "'1€5' is not a number"),
        (column("1:30", "2:45", "3:00"), "'1:30' is not a number. Write times as h:mm:ss"),
        (column("30 min", "1 h", "1h 30min"), "'30 min' is not a number. Write times"),
        (column("P0DT1H0M0S", "P0DT2H30M0S"), "is not a number. Write times"),
        (column("1e-3 M", "1e-2 M", "0.1 M"), "'1e-3 M' is not a number"),
        (column("2 m2", "3 m2"), "'2 m2' is not a number"),
        (column("March 1, 2024", "March 2, 2024", "March 3, 2024"), "is a date"),
        (column("2024.03.01", "2024.03.02", "2024.03.03"), "is a date"),
        (column("KOH", "THF", "KOH."), "'KOH.' and 'KOH' differ only"),
        (column("KOH", "THF", "ＫＯＨ"), "and 'KOH' differ only"),
        (column("KOH", "THF", "K\u200bOH"), "and 'KOH' differ only"),
        (column("1 Mar 2024", "2 Mar 2024", "3 Mar 2024"), "is a date"),
        (column("1", "2", "3", "max", "5", "6"), "'max' is not a number"),
        (column("0:01:30", "95"), "may be in different units"),
        (column("2024-03-01 09:00", "2024-03-01 10:00", "2024-03-02 09:00"), "is a date, and most rows"),
    ],
)
def test_a_column_with_two_readings_is_refused(typed, text, message):
    with pytest.raises(ValueError, match=message):
        typed(text)


def test_times_in_a_dataframe_are_seconds_and_nat_is_not_measured():
    frame = pd.DataFrame({"start": [time(9), time(9, 30)], "took": [timedelta(minutes=2), pd.NaT]})
    table = make_dataset(read_table(frame), parameters="start", minimize="took").table
    np.testing.assert_array_equal(table.columns, [[32400, 34200], [120, np.nan]])
    assert table.notes[1] == "'took' holds times, which are counted in seconds."


NUMBERED = "run,x,y\n1,10,3.5\n2,20,4.5\n3,40,9\n4,50,7\n"
NAMED = "run,x,y\nR1,10,3.5\nR2,20,4.5\nR3,40,9\nR4,50,7\n"


@pytest.mark.parametrize(
    "text",
    [
        NUMBERED + "Total,120,24\nStd dev,18.3,2.48\n",
        NUMBERED + "Mean,1,1\nMin,2,2\nStandard deviation,3,3\nN,4,4\n",
        NUMBERED + "Mittelwert,30,6\n",
        NUMBERED.replace("\n3,", "\nSubtotal,30,8\n3,") + "Subtotal,90,16\n",
        NAMED + "Total,120,24\nStd dev,18.3,2.48\nStreuung,15.8,2.15\n",
        NAMED + "avg,30,6\n",
        NAMED.replace("\nR3", "\nMean,15,4\nR3") + "Mean,45,8\n",
        "run,x,y\n1,10,3.5\n2,20,4.5\n3,40,9\n4,50,7\n\nRuns were randomised\nMean,30,6\nNote: see page 2\n",
        "x,y\n10,3.5\n20,4.5\n40,9\n50,7\nAverage,6\n",
    ],
)
def test_summary_rows_are_skipped(typed, text):
    assert typed(text)["y"].tolist() == [3.5, 4.5, 9, 7]


@pytest.mark.parametrize("footer", ["Total,99,99\n", "Total,120,24\nTarget,25,10\n"])
def test_a_row_that_may_be_a_summary_is_refused(typed, footer):
    with pytest.raises(ValueError, match="may sum up other rows"):
        typed(NAMED + footer)


@pytest.mark.parametrize("parameters", [["x"], ["pool", "x"]])
@pytest.mark.parametrize("label", ["avg", "sum", "mean"])
def test_a_label_that_is_also_a_statistic_is_data(typed, parameters, label):
    text = f"pool,x,y\nmax,10,3.5\nnone,20,4.5\nmax,40,9\nnone,50,7\n{label},20,5\n"
    assert typed(text, parameters)["y"].tolist() == [3.5, 4.5, 9, 7, 5]


def test_a_word_in_the_first_evaluation_is_not_taken_for_a_unit(typed):
    with pytest.raises(ValueError, match="Row 2, column 'y': 'lost' is not a number"):
        typed("x,y\nA,lost\nB,1\nC,2\nA,3\n")


def test_a_stated_category_may_look_like_a_time(typed):
    assert typed(column("1:10", "1:20"), space={"x": jf.Categorical})["x"].tolist() == ["1:10", "1:20"]


def test_a_remark_beside_an_evaluation_does_not_make_it_a_summary(typed):
    assert len(typed("remark,x,y\n,1,5\n,2,7\n,4,6\nmax,3,9\n,5,4\n").rows) == 5


def test_an_average_under_labels_alone_is_refused(typed):
    with pytest.raises(ValueError, match="'Mean' may sum up other rows"):
        typed("x,y\nA,1.5\nB,2.5\nC,3.5\nMean,2.5\n")


def test_a_total_without_a_name_is_refused(typed):
    with pytest.raises(ValueError, match="Row 6 holds the totals of the rows above"):
        typed(NAMED + ",120,24\n")


UNEVEN = "R1,1,5.5\nR2,2,7.25\nR3,4,3.5\nR4,7,9.5\nR5,9,2.25\nR6,12,6.5\n"


@pytest.mark.parametrize("footer", ["Mean (n=6),5.83,5.75", "Overall average,5.8,5.8", "S.D.,4.26,2.62", "SE,1.7,1.1"])
def test_a_statistic_may_be_spelled_at_length(typed, footer):
    assert len(typed(f"run,x,y\n{UNEVEN}{footer}\n").rows) == 6


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (UNEVEN + "Moyenne,5.83,5.75\nEcart type,4.26,2.62\n", "Row 8 holds the mean of the rows above"),
        (UNEVEN + ",4.262,2.617\n", "Row 8 holds the deviation"),
        ("Mean,5.83,5.75\n" + UNEVEN, "Row 2 holds the mean of the rows below"),
    ],
)
def test_a_statistic_under_any_name_is_known_by_its_digits(typed, rows, message):
    with pytest.raises(ValueError, match=message):
        typed("run,x,y\n" + rows)


def test_the_centre_of_a_design_is_no_mean(typed):
    assert len(typed("x,y\n0.125,1.125\n0.625,1.625\n0.125,1.125\n0.625,1.625\n0.375,1.375\n").rows) == 5


def test_labels_that_are_written_once_for_each_block_are_refused(typed):
    text = "lot,x,y\nA,1,1\n,2,2\n,3,4\nB,1,2\n,2,3\n,3,7\n"
    with pytest.raises(ValueError, match=r"'lot' is blank in 4 rows.*merged"):
        typed(text, ["lot", "x"])
    assert len(typed(text, ["lot", "x"], where="lot!=").rows) == 2
    assert len(typed(text.replace("B", "A"), ["lot", "x"]).rows) == 2
