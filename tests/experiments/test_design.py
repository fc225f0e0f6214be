import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import qmc

import jaxfront as jf

SQUARE = [(0, 1), (0, 1)]


def test_points_cover_the_box_better_than_random_ones():
    x = jf.space_filling([(0, 1), (10, 30)], 32)
    random = np.random.default_rng(0).random((20, 32, 2))
    assert qmc.discrepancy((x - [0, 10]) / [1, 20]) < min(map(qmc.discrepancy, random))


def test_asking_one_at_a_time_gives_the_same_points():
    x = np.empty((0, 2))
    for _ in range(9):
        x = np.vstack([x, jf.space_filling(SQUARE, 1, pending=x)])
    np.testing.assert_array_equal(x, jf.space_filling(SQUARE, 9))


def test_points_that_were_rounded_when_measured_are_not_offered_again():
    measured = jf.space_filling(SQUARE, 4).round(2)
    assert pdist(np.vstack([measured, jf.space_filling(SQUARE, 4, pending=measured)])).min() > 0.05


def test_kinds_constraints_and_fixed_values_hold():
    space = {"dose": jf.Real(1e-3, 10, log=True), "n": jf.Integer(1, 8), "c": ["P", "Q"], "t": (30, 90)}
    x = jf.space_filling(space, 16, constraints=[jf.AtMost("n", 4)], fixed={"t": 50})
    assert (x.dose < 0.1).sum() == (x.c == "P").sum() == 8
    assert x.n.value_counts().to_dict() == {1: 4, 2: 4, 3: 4, 4: 4}
    assert (x.t == 50).all()


def test_candidates_far_from_the_measured_ones_come_first():
    x = jf.space_filling([(0, 10)], 2, candidates=np.arange(11), pending=[0, 4])
    assert x.tolist() == [[10], [7]]


def test_a_small_space_is_used_up():
    with pytest.warns(UserWarning, match="only 3"):
        x = jf.space_filling([jf.Integer(0, 1)] * 2, 6, pending=[[1, 1]])
    assert sorted(x.tolist()) == [[0, 0], [0, 1], [1, 0]]


def test_a_constraint_that_names_no_parameter_is_not_dropped_silently():
    with pytest.warns(UserWarning, match=r"need not meet 'tmp <= 50'.*'temp'"):
        jf.space_filling({"temp": (30, 110)}, constraints=jf.AtMost("tmp", 50))


@pytest.mark.parametrize(
    "narrowing",
    [
        {"constraints": jf.AtMost("a", 20), "fixed": {"b": 1}},
        {"constraints": jf.AtLeast("a", 1e6 - 20), "fixed": {"b": 1}},
        {"constraints": jf.Linear({"a": 1, "b": 1}, at_most=3)},
        {"candidates": [[i / 100, 1] for i in range(60)]},
    ],
    ids=["low end", "high end", "sum", "candidates"],
)
def test_a_sliver_of_a_wide_range_is_not_used_up(narrowing):
    space = {"a": (0, 1e6), "b": (0, 1e6)}
    first = jf.space_filling(space, 50, **narrowing)
    more = jf.space_filling(space, 10, pending=first, **narrowing)
    assert len(np.unique(np.vstack([first, more]), axis=0)) == 60


def test_a_run_beside_a_fixed_value_does_not_take_its_place():
    space = {"a": (0, 1e6), "n": jf.Integer(1, 2)}
    left = jf.space_filling(space, 1, fixed={"a": 0.2}, pending=[[0.4, 1], [0.2, 2]])
    assert left.tolist() == [[0.2, 1]]
