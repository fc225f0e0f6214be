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
