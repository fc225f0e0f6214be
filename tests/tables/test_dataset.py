"""Columns find their roles, and rows their reasons to be left out."""

import pytest

import jaxfront as jf
from jaxfront.tables.dataset import make_dataset
from jaxfront.tables.read import read_table

MIXES = """Mix,Source,x0: cement,x1: water,Time,GWP,Strength (Mean),Strength (Std),Note
a,0,300,0.5,28,320,5000,85,ok
b,1,350,0.25,28,360,,,ok
c,2,400,0.75,7,410,3000,60,cracked
d,1,,0.4,28,300,4000,70,ok
e,2,450,0.3,28,,,,ok
f,0,500,0.35,28,inf,7000,90,
"""


@pytest.fixture
def dataset(tmp_path):
    (tmp_path / "mixes.csv").write_text(MIXES)
    roles = {"parameters": ["X?: *", "source"], "maximize": "strength (mean)", "minimize": "gwp"}
    return lambda **options: make_dataset(read_table(tmp_path / "mixes.csv"), **roles | options)


def test_names_take_the_spelling_and_objectives_the_order_of_the_table(dataset):
    found = dataset()
    assert found.parameters == ("x0: cement", "x1: water", "Source")
    assert (found.objectives, found.maximize) == (("GWP", "Strength (Mean)"), (False, True))


def test_each_row_that_is_not_fitted_is_counted_with_its_reason(dataset):
    found = dataset(where="time=28")
    assert found.table.rows.tolist() == [2, 3, 6, 7]
    assert found.measured.tolist() == [2, 2]
    assert found.table.notes == (
        "Skipped 1 row (4): not time=28.",
        "Skipped 1 row (5): the parameter 'x0: cement' is blank or infinite.",
        "Took 'GWP' as not measured in 1 row (7): infinite.",
        "Nothing is measured in 1 row (6): taken as pending, not fitted.",
    )


@pytest.mark.parametrize(
    ("where", "rows"),
    [({"Time": 7}, [4]), (["time>=28", "x1: water < 0.35"], [3, 6])],
)
def test_a_condition_keeps_the_rows_that_meet_it(dataset, where, rows):
    assert dataset(where=where).table.rows.tolist() == rows


def test_kinds_are_inferred_or_completed_from_the_column(dataset):
    assert dataset().space.kinds == (jf.Integer(300, 500), jf.Real(0.25, 0.75), jf.Integer(0, 2))
    stated = dataset(space={"x0*": jf.Real, "x1*": jf.Levels, "SOURCE": jf.Categorical}, log="x0*")
    levels = jf.Levels([0.25, 0.3, 0.35, 0.5, 0.75])
    assert stated.space.kinds == (jf.Real(300, 500, log=True), levels, jf.Categorical([0, 1, 2]))
    assert dataset(space={"source": jf.Categorical([2, 1, 0, 9])}).table["Source"].tolist() == [0, 1, 2, 2, 0]


def test_constraints_and_noise_take_the_spelling_of_the_table(dataset):
    found = dataset(
        noise_std={"strength*": "strength (std)"},
        constraints=[jf.AtMost("time", 30), jf.Linear({"X*": 1}, at_most=400)],
    )
    assert "Strength (Std)" in found.table.names
    assert found.constraints == (jf.AtMost("Time", 30), jf.Linear({"x0: cement": 1, "x1: water": 1}, at_most=400))
    assert found.outputs == ("GWP", "Strength (Mean)", "Time")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parameters": ()}, "Name the columns that were set.*'Mix', 'Source'"),
        ({"minimize": (), "maximize": ()}, "Name the objectives"),
        ({"maximize": "GWP"}, "'GWP' cannot be both"),
        ({"parameters": "*"}, "Every objective is among the parameters"),
        ({"space": {"time": (0, 1)}}, "'time' matches none of the parameters"),
        ({"space": {"source": ["0", "1"]}}, "Row 4, column 'Source': '2' is none of the stated labels"),
        ({"log": "source"}, "'Source'.*must be above 0"),
        ({"where": "Time=1"}, "no row to use.*Skipped 6 rows .*not Time=1"),
    ],
)
def test_a_mistake_is_named(dataset, options, message):
    with pytest.raises(ValueError, match=message):
        dataset(**options).fit()
