"""Windows of models that know their function almost exactly, against the boxes that calculus gives."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.stats import norm

import jaxfront as jf
from jaxfront.decide.largest_box import largest_box
from jaxfront.space.space import Space


@pytest.fixture(scope="module")
def plane():
    """a + 2b on the unit square."""
    x = np.random.default_rng(0).random((30, 2))
    return jf.fit(x, {"y": x @ [1, 2]}, bounds=[(0, 1), (0, 1)], constraints=jf.AtMost("y", 1))


def with_kinds(model, *kinds):
    return replace(model, space=Space(names=model.parameters, kinds=kinds))


class Function:
    def __init__(self, function):
        self.function = function

    def margins(self, points, *, relaxed=False):
        return self.function(points)[:, None]

    def inward(self, box, anchor):
        return box


def test_the_largest_box_under_a_plane_gives_each_side_an_equal_share():
    weights = np.linspace(1, 4, 12)
    box = largest_box(Function(lambda u: u @ weights - 6), np.full(12, 0.05), pinned=False, seed=0).box
    np.testing.assert_allclose(box, [np.zeros(12), 0.5 / weights], atol=0.01)
    assert box[1] @ weights <= 6


@pytest.mark.parametrize("obstacle", [(0.8, 0.5), (0.62, 0.41)])
def test_a_failing_island_is_kept_out_although_every_corner_passes(obstacle):
    problem = Function(lambda u: 0.05**2 - ((u - obstacle) ** 2).sum(axis=1))
    box = largest_box(problem, np.array([0.3, 0.5]), pinned=True, seed=0).box
    assert np.linalg.norm(np.clip(obstacle, *box) - obstacle) >= 0.0499
    assert np.prod(box[1] - box[0]) >= 0.9 * (obstacle[0] - 0.05)


def test_window_under_a_plane(plane):
    window = jf.window(plane)
    np.testing.assert_allclose([window.low, window.high], [[0, 0], [0.5, 0.25]], atol=0.01)
    assert window
    assert window.ranges["x2"] == (0, window.high[1])
    assert list(window.to_frame().columns) == ["low", "setting", "high"]
    assert "y <= 1" in repr(window)


def test_window_holds_the_given_setting_and_says_when_that_is_on_its_edge(plane):
    window = jf.window(plane, {"x1": 0.8, "x2": 0.05})
    np.testing.assert_allclose([window.low, window.high], [[0, 0], [0.8, 0.1]], atol=0.01)
    assert window.high[0] >= 0.8
    assert "edge in x1." in window.summary()


def test_probability_is_the_lowest_on_a_fine_grid(noisy_mop2_model):
    model = replace(noisy_mop2_model, constraints=(jf.AtMost("y1", 0.8), jf.AtMost("y2", 0.9)))
    window = jf.window(model, level=0.8)
    grid = np.array(list(product(*np.linspace(window.low, window.high, 15).T)))
    predicted = jf.predict(model, grid)
    lowest = norm.cdf([0.8, 0.9], predicted.mean, predicted.std).prod(axis=1).min()
    assert window.probability == pytest.approx(lowest, abs=0.01)
    assert 0.8 <= window.probability < 0.82


def test_steps_fixed_parameters_and_limits_on_parameters(plane):
    stepped = with_kinds(plane, jf.Real(0, 1, step=0.2), jf.Levels([0, 0.1, 0.29, 0.7, 1]))
    assert jf.window(stepped).ranges == {"x1": (0, 0.4), "x2": (0, 0.29)}
    held = jf.window(plane, fixed={"X2": 0.4})
    np.testing.assert_allclose([held.low, held.high], [[0, 0.4], [0.2, 0.4]], atol=0.01)
    narrowed = jf.window(replace(plane, constraints=(*plane.constraints, jf.AtMost("x1", 0.2))))
    np.testing.assert_allclose(narrowed.high, [0.2, 0.4], atol=0.01)


def test_every_corner_meets_an_inequality_and_a_filler_keeps_an_equality(plane):
    budget = jf.Linear({"x1": 3, "x2": 1}, at_most=0.6)
    window = jf.window(replace(plane, constraints=(*plane.constraints, budget)))
    np.testing.assert_allclose(window.high, [0.1, 0.3], atol=0.01)
    assert window.high @ [3, 1] <= 0.6 + 1e-9

    mixture = jf.Linear({"x1": 1, "x2": 1}, equals=0.8)
    window = jf.window(replace(plane, constraints=(*plane.constraints, mixture)))
    np.testing.assert_allclose([window.low, window.high], [[0.6, 0], [0.8, 0.2]], atol=0.01)
    assert "make up the sum" in window.summary()


def test_without_a_passing_setting_the_window_is_false_and_names_the_likeliest(plane):
    nowhere = jf.window(replace(plane, constraints=(jf.AtLeast("y", 3.5),)))
    assert not nowhere
    np.testing.assert_allclose([nowhere.low, nowhere.high], np.ones((2, 2)), atol=0.01)
    assert nowhere.probability < 0.01
    assert "likeliest is x1 = 1, x2 = 1" in nowhere.summary()
    elsewhere = jf.window(plane, [0.9, 0.9])
    assert not elsewhere
    assert "At x1 = 0.9, x2 = 0.9" in elsewhere.summary()


def test_mistakes_are_named(plane):
    with pytest.raises(ValueError, match="the model has none"):
        jf.window(replace(plane, constraints=()))
    with pytest.raises(ValueError, match="does not keep to the parameters' ranges"):
        jf.window(plane, [-1, 0])
    with pytest.raises(ValueError, match="x has 2 points"):
        jf.window(plane, np.zeros((2, 2)))
    with pytest.raises(ValueError, match="level is 90"):
        jf.window(plane, level=90)


def test_a_choice_hands_on_its_imprecision_level_and_limits_on_parameters(plane):
    front = jf.dense_front(plane, candidates=[[0.1, 0.1], [0.5, 0.1]], level=0.99, perturbation={"x1": 0.05, "x2": 0})
    choice = jf.choose(front, at_most={"x1": 0.2})
    window = jf.window(plane, choice)
    assert window.level == 0.99
    assert window.high[0] == pytest.approx(0.2)
    assert window.high @ [1, 2] == pytest.approx(1 - 0.05 * norm.ppf(0.99), abs=0.015)

    trace = jf.profile(plane, choice)["x2"]
    np.testing.assert_allclose(trace.probability, norm.cdf((1 - trace.settings @ [1, 2]) / 0.05), atol=0.02)


def test_the_filler_of_a_mixture_is_the_part_that_leaves_most_room():
    """Only x2 is limited, so it is to be set, although it lies furthest from its bounds."""
    x = np.random.default_rng(0).dirichlet([1, 1, 1], 30)
    model = jf.fit(x, {"y": x[:, 1]}, bounds=[(0, 1)] * 3, constraints=jf.Between("y", 0.45, 0.5))
    window = jf.window(model, [0.3, 0.475, 0.225])
    assert "let x2" not in window.summary()
    assert np.ptp([window.low, window.high], axis=0)[[0, 2]].min() > 0.4
