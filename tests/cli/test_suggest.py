import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jaxfront.cli.settings import dialled
from jaxfront.space.region import make_region
from jaxfront.space.space import space_of

ROLES = "runs.csv", "--parameters", "passes", "base", "--maximize", "yield"


def test_standard_output_is_the_next_rows_alone(run, table):
    status, out, err = run("suggest", *table, "--count", "2")
    rows = pd.read_csv(io.StringIO(out))
    assert (status, list(rows), len(rows)) == (0, ["Dose"], 2)
    assert rows["Dose"].between(0, 1).all()
    assert "Model of 25 rows" in err


def test_a_row_with_no_result_is_not_suggested_again(run, table):
    first = float(run("suggest", *table)[1].split()[1])
    with Path("runs.csv").open("a") as file:
        file.write(f"25,{first},,\n")
    assert abs(float(run("suggest", *table)[1].split()[1]) - first) > 0.01


def test_candidates_come_from_a_table(run, table):
    Path("stock.csv").write_text("Bottle;DOSE\na;1,9\nb;0,55\nc;-0,8\n")
    assert run("suggest", *table, "--candidates", "stock.csv")[1] == "Dose\n0.55\n"


def test_an_empty_table_starts_with_settings_that_fill_the_stated_space(run):
    Path("runs.csv").write_text("passes,base,yield\n")
    space = "--integer", "passes=1:3", "--categorical", "base=None,KOH"
    status, out, err = run("suggest", *ROLES, *space, "--count", "9", "--fixed", "base=koh")
    assert (status, sorted(out.split())) == (0, ["1,KOH", "2,KOH", "3,KOH", "passes,base"])
    assert "spread over the space" in err
    assert "jaxfront: warning: The space is used up" in err


def test_the_start_avoids_the_rows_that_are_there(run):
    Path("runs.csv").write_text("passes,base,yield\n1,None,5\n2,KOH,\n1,KOH,7\n")
    assert run("suggest", *ROLES, "--integer", "passes=1:2")[1] == "passes,base\n2,None\n"


def test_the_start_meets_a_sum_of_parameters(run):
    Path("runs.csv").write_text("a,b,c,yield\n")
    mixture = "--parameters", "?", "--real", "?=0:1", "--constraint", "a+b+c=1", "--maximize", "yield", "--count", "4"
    rows = pd.read_csv(io.StringIO(run("suggest", "runs.csv", *mixture)[1]))
    assert rows.sum(axis=1).tolist() == pytest.approx([1] * 4)


@pytest.mark.parametrize("rows", ["", "1,KOH,5\n"])
def test_a_range_that_the_table_cannot_show_is_asked_for(run, rows):
    Path("runs.csv").write_text("passes,base,yield\n" + rows)
    status, out, err = run("suggest", *ROLES, "--categorical", "base=KOH,NaOH")
    assert (status, out) == (1, "")
    assert "too few rows to show the range of 'passes'" in err


def test_a_range_may_have_a_step(run):
    Path("runs.csv").write_text("passes,base,yield\n")
    out = run("suggest", *ROLES, "--integer", "passes=8:24:8", "--categorical", "base=KOH", "--count", "3")[1]
    assert sorted(pd.read_csv(io.StringIO(out))["passes"]) == [8, 16, 24]


@pytest.mark.parametrize(
    ("stock", "flags"),
    [("dose\n1.125\n", ["--decimal", ","]), ("dose;note\n1,125;20 °C\n", ["--decimal", ",", "--encoding", "cp1252"])],
)
def test_candidates_take_the_tables_flags_only_where_they_need_them(run, stock, flags):
    Path("empty.csv").write_text("dose,y\n")
    Path("stock.csv").write_text(stock, encoding="cp1252")
    roles = ["--parameters", "dose", "--minimize", "y", "--real", "dose=0:2"]
    assert run("suggest", "empty.csv", *roles, "--candidates", "stock.csv", *flags)[1] == "dose\n1.125\n"


@pytest.mark.parametrize("flags", [["--constraint", "a+b<=80%"], ["--fixed", "a=20%"], ["--noise", "y=5%"]])
def test_a_percentage_with_two_readings_is_refused(run, flags):
    Path("shares.csv").write_text("a,b,y\n0.1,0.2,30\n0.4,0.3,50\n")
    status, _, error = run("suggest", "shares.csv", "--parameters", "a", "b", "--minimize", "y", *flags)
    assert (status, "not written in percent" in error) == (1, True)


def test_a_run_sheet_has_few_digits_and_keeps_sums_limits_and_steps(run):
    Path("runs.csv").write_text("a,b,c,temp,dose,time,yield\n")
    space = "--real", "?=0:1", "temp=30.123456:110", "dose=1e-5:1", "time=1:9:0.25", "--log", "dose"
    limits = "--constraint", "a+b+c=1", "b<=c", "--at-most", "temp=50.55"
    out = run(
        "suggest",
        "runs.csv",
        "--parameters",
        "?",
        "temp",
        "dose",
        "time",
        "--maximize",
        "yield",
        *space,
        *limits,
        "--count",
        "12",
    )[1]
    rows = pd.read_csv(io.StringIO(out))
    assert len(rows.drop_duplicates()) == 12
    assert rows[["a", "b", "c"]].sum(axis=1).tolist() == pytest.approx([1] * 12, abs=1e-12)
    assert (rows.b <= rows.c).all()
    assert rows.temp.between(30.123456, 50.55).all()
    assert (rows.round({"a": 3, "b": 3, "c": 3, "temp": 1}) == rows).all(axis=None)
    assert rows.dose.tolist() == [float(f"{dose:.3g}") for dose in rows.dose]
    assert not (rows.time % 0.25).any()


def test_rounding_takes_more_digits_rather_than_repeat_a_row():
    region = make_region(space_of({"x": (0, 1)}))
    settings = np.array([[0.50012], [0.70004], [0.69981]])
    assert dialled(region, settings, taken=np.array([[0.5]])).ravel().tolist() == [0.5001, 0.7, 0.6998]


def test_a_negative_number_with_an_exponent_is_a_value(run):
    Path("runs.csv").write_text("dose,y\n0,-1e30\n1,5\n")
    flags = "--parameters", "dose", "--minimize", "y", "--failed", "-1e30", "--constraint", "-2*dose<=-1.8"
    status, out, err = run("suggest", "runs.csv", *flags)
    assert (status, "measured rows and has 1" in err) == (0, True)
    assert float(out.split()[1]) >= 0.9


@pytest.mark.parametrize("stated", [(), ("--categorical", "day=Mon,Tue")])
def test_a_study_with_an_uncontrolled_column_starts_from_a_header_and_its_first_sheet_is_pending(run, stated):
    Path("runs.csv").write_text("temp,day,gloss\n")
    study = ("runs.csv", "--parameters", "temp", "--uncontrolled", "day", "--at-least", "gloss=80", *stated)
    command = ("suggest", *study, "--real", "temp=140:180:5", "--count", "3")
    first = run(*command)[1].split()[1:]
    Path("runs.csv").write_text("temp,day,gloss\n" + "".join(f"{temp},,\n" for temp in first))
    second = run(*command)[1].split()[1:]
    assert len({*first, *second}) == 6
