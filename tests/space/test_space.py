import numpy as np
import pandas as pd
import pytest

import jaxfront as jf
from jaxfront.space.constraints import checked_constraints
from jaxfront.space.space import space_of


def test_steps_give_clean_decimals_up_to_the_last_one_in_range():
    space = {"a": jf.Real(0.1, 0.75, step=0.1), "n": jf.Integer(8, 30, step=8)}
    points = jf.space_filling(space, 21)
    assert sorted(set(points[:, 0])) == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
    assert sorted(set(points[:, 1])) == [8, 16, 24]


def test_steps_hold_in_a_space_too_large_to_list():
    space = {"n": jf.Integer(8, 16384, step=8, log=True), "t": jf.Real(30, 110, step=0.5), "u": (0, 1)}
    points = jf.space_filling(space, 50, constraints=jf.AtMost("t", 50.2))
    assert not (points[:, :2] % [8, 0.5]).any()
    assert points[:, 1].max() <= 50


@pytest.mark.parametrize(
    ("kind", "step"),
    [(jf.Real, 0), (jf.Real, -1), (jf.Real, np.nan), (jf.Real, 11), (jf.Real, 1e-20), (jf.Integer, 0.5)],
)
def test_a_useless_step_is_refused(kind, step):
    with pytest.raises(ValueError, match="step"):
        kind(0, 10, step=step)


def test_the_label_none_survives_a_data_frame():
    space = space_of({"penalty": [None, "l2"], "n": jf.Integer(1, 5), "c": (0, 1)})
    settings = np.array([[0, 2, 0.5], [1, 3, 0.25]])
    records = space.records(space.points(settings))
    assert records == [{"penalty": None, "n": 2, "c": 0.5}, {"penalty": "l2", "n": 3, "c": 0.25}]
    assert [type(value) for value in records[1].values()] == [str, int, float]
    assert space.points(settings)["penalty"][0] is None
    np.testing.assert_array_equal(space.settings(pd.DataFrame(records)), settings)


def test_default_names_are_found_in_any_case_and_order():
    space = space_of([(0, 1), (0, 1)])
    assert space.settings({"X2": 0.9, "X1": 0.1}).tolist() == [[0.1, 0.9]]
    assert space.settings({"b": 0.9, "a": 0.1}).tolist() == [[0.9, 0.1]]
    with pytest.raises(ValueError, match="x1"):
        space.settings({"X2": 0.9, "a": 0.1})


def test_constraints_take_the_spelling_of_the_space_and_the_columns():
    space = space_of({"flow rate": (0, 1), "temp": (0, 1)})
    given = [jf.AtMost("YIELD", 1), jf.Linear({"Temp": 2, "Flow_Rate": 1}, at_most=1)]
    expected = jf.AtMost("yield", 1), jf.Linear({"flow rate": 1, "temp": 2}, at_most=1)
    assert checked_constraints(given, space, ["yield"]) == expected
    with pytest.raises(ValueError, match="YIELD"):
        checked_constraints(given, space, [])


def test_steps_survive_a_file(q_data, tmp_path):
    model = jf.fit(*q_data, space={"x1": jf.Real(-1, 2, step=0.125)})
    jf.save(model, tmp_path / "model.npz")
    assert jf.load(tmp_path / "model.npz").space["x1"] == jf.Real(-1, 2, step=0.125)
    assert jf.dense_front(model).x[:, 0].tolist() == [k / 8 for k in range(9)]
