"""Every call that takes a table takes one of any library."""

from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import jaxfront as jf
from jaxfront.fitting.inputs import named_columns
from jaxfront.interface.arguments import numbers
from jaxfront.space.space import space_of
from jaxfront.tables.dataset import make_dataset
from jaxfront.tables.read import read_table

LIBRARIES = {
    "pandas": pd.DataFrame,
    "Arrow-backed": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "pyarrow": pa.table,
    "record batch": pa.record_batch,
}
MINUTE = timedelta(minutes=1)
X = {"base": ["KOH", "None", "KOH"], "hold": [MINUTE, 2 * MINUTE, 3 * MINUTE], "n": [1, 2, 3]}
Y = {"cost": [1, None, 2], "took": [2 * MINUTE, MINUTE, None]}


@pytest.fixture(params=LIBRARIES.values(), ids=LIBRARIES)
def frame(request):
    return request.param


def test_columns_are_labels_or_numbers_with_times_in_seconds(frame):
    expected = {"base": X["base"], "hold": [60, 120, 180], "n": [1, 2, 3], "cost": [1, np.nan, 2]}
    expected["took"] = [120, 60, np.nan]
    table = make_dataset(read_table(frame(X | Y)), parameters=list(X), minimize=list(Y)).table
    x = named_columns(frame(X), "x", 9)
    y = named_columns(frame(Y), "y", 9)
    for name, values in expected.items():
        np.testing.assert_array_equal(table[name], values)
        np.testing.assert_array_equal((x.values | y.values)[name], values)
    assert x.notes == ["'hold' holds times, which are counted in seconds."]


def test_points_and_objectives_go_by_name(frame):
    space = space_of({"N": (0, 9), "hold": (0, 999), "base": ["None", "KOH"]})
    assert space.settings(frame(X)).tolist() == [[1, 60, 1], [2, 120, 0], [3, 180, 1]]
    assert jf.hypervolume(frame(Y), {"took": 130, "cost": 3}) == 20
    assert jf.hypervolume([frame(Y)] * 2, (3, 130)).tolist() == [20, 20]


def test_a_fit_and_a_prediction_match_those_of_arrays(frame, q_data, q_model):
    x, y = q_data
    points = frame({"dose": x[:, 0]})
    model = jf.fit(points, frame({"f": y[:, 0], "g": y[:, 1]}))
    assert (model.parameters, model.objectives) == (("dose",), ("f", "g"))
    np.testing.assert_array_equal(jf.predict_mean(model, points), jf.predict_mean(q_model, x))


@pytest.mark.parametrize("column", [pl.Series([1, None]), pa.chunked_array([[1, None]]), pa.array([1, None])])
def test_a_single_column_is_numbers(column):
    np.testing.assert_array_equal(numbers(column, "y"), [1, np.nan])


def test_numpys_nat_is_not_measured_and_dates_are_refused():
    np.testing.assert_array_equal(numbers(np.array([1500, "NaT"], "m8[ms]"), "y"), [1.5, np.nan])
    with pytest.raises(ValueError, match="holds dates"):
        numbers(np.array(["2024-03-01"], "M8[D]"), "x")


def test_a_blank_label_is_refused_unless_none_is_stated(frame):
    with pytest.raises(ValueError, match=r"blank for 'base' in row 1.*label None"):
        jf.fit(frame({"base": ["KOH", None, "KOH"]}), [1, 2, 3])


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]"])
def test_short_decimals_in_float32_are_as_typed(dtype):
    runs = pd.DataFrame({"x": [0.1, 0.7, None], "y": [1 / 3, 0.1, 2]}, dtype=dtype)
    expected = [[0.1, 0.7, np.nan], np.float32([1 / 3, 0.1, 2]).astype(float)]
    np.testing.assert_array_equal(read_table(runs).columns, expected)
    np.testing.assert_array_equal(numbers(runs, "x").T, expected)


def test_float32_settings_meet_the_limits_that_their_decimals_meet():
    assert jf.Real(*np.float32([0.1, 0.7]), step=np.float32(0.1)) == jf.Real(0.1, 0.7, step=0.1)
    rules = [jf.AtMost("a", 0.1), jf.Linear({"a": 1, "b": 1}, at_most=0.9)]
    x = jf.space_filling(dict.fromkeys("ab", (0, 1)), 1, constraints=rules, candidates=np.float32([[0.1, 0.8]]))
    assert x.tolist() == [[0.1, 0.8]]


@pytest.mark.parametrize("spelling", ["{}%", "0:1{}:00", "0,{}", "2024-03-0{}"])
def test_fit_takes_no_numbers_in_text_for_categories(spelling):
    with pytest.raises(ValueError, match="let fit_table read them"):
        jf.fit(pd.DataFrame({"x": [spelling.format(i) for i in range(1, 5)]}), [1, 2, 3, 4])
