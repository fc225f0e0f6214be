from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

import jaxfront as jf
from jaxfront.decide.paths import path_along
from jaxfront.space.region import make_region
from jaxfront.space.space import space_of


def test_traces_are_predictions_along_each_parameter(noisy_mop2_model):
    model = replace(noisy_mop2_model, constraints=(jf.AtMost("y1", 0.7),))
    profile = jf.profile(model, {"x1": 0.33, "X2": -0.5}, size=9, coverage=0.8)
    trace = profile["X1"]
    assert trace.values.tolist() == sorted([*np.linspace(-2, 2, 9), 0.33])
    assert trace.values[trace.at] == 0.33
    predicted = jf.predict(model, np.column_stack([trace.values, np.full(10, -0.5)]))
    np.testing.assert_allclose(trace.mean, predicted.mean)
    np.testing.assert_allclose([trace.low, trace.high], predicted.interval(0.8))
    np.testing.assert_allclose([trace.next_low, trace.next_high], predicted.interval(0.8, noise=True))
    np.testing.assert_allclose(trace.probability, norm.cdf(0.7, predicted.mean, predicted.std)[:, 0], atol=0.02)
    table = profile.to_frame()
    assert len(table.loc["x2"]) == 9
    np.testing.assert_array_equal(table.loc["x1", "y2 next high"], trace.next_high[:, 1])
    assert repr(profile).startswith("Profile through x1 = 0.33, x2 = -0.5\n  y1 = ")


def test_a_choice_is_a_setting(q_model):
    front = jf.dense_front(q_model)
    choice = jf.choose(front)
    trace = jf.profile(q_model, choice)["x1"]
    np.testing.assert_allclose(trace.mean[trace.at], choice.y, atol=1e-6)
    assert trace.probability is None
    with pytest.raises(ValueError, match="nothing qualified"):
        jf.profile(q_model, jf.choose(front, at_most={"y1": -1}))


def test_each_kind_of_parameter_takes_its_own_values():
    kinds = {"n": jf.Integer(1, 4), "c": ["a", "b", "c", "d", "e", "f"], "s": jf.Real(0, 1, step=0.01)}
    region = make_region(space_of(kinds | {"dose": jf.Real(0.01, 100, log=True)}), jf.AtMost("s", 0.81))
    setting = np.array([2, 1, 0.33, 1])
    paths = [path_along(region, setting, j, 5)[:, j] for j in range(4)]
    assert paths[0].tolist() == [1, 2, 3, 4]
    assert paths[1].tolist() == [0, 1, 2, 3, 4, 5]
    assert paths[2].tolist() == [0, 0.2, 0.33, 0.4, 0.61, 0.81]
    np.testing.assert_allclose(paths[3], [0.01, 0.1, 1, 10, 100])


@pytest.mark.parametrize(
    ("setting", "highest_c", "expected"),
    [
        ([0.5, 0.1, 0.4], 1, [[0, 0.2, 0.8], [0.5, 0.1, 0.4], [1, 0, 0]]),
        ([0.5, 0.1, 0.4], 0.6, [[0, 0.4, 0.6], [0.5, 0.1, 0.4], [1, 0, 0]]),
        ([1, 0, 0], 1, [[0, 0.5, 0.5], [0.5, 0.25, 0.25], [1, 0, 0]]),
    ],
)
def test_the_other_parts_of_a_mixture_make_room_in_proportion(setting, highest_c, expected):
    space = space_of({"a": (0, 1), "b": (0, 1), "c": (0, highest_c)})
    region = make_region(space, jf.Linear({"a": 1, "b": 1, "c": 1}, equals=1))
    np.testing.assert_allclose(path_along(region, np.array(setting, float), 0, 3), expected, atol=1e-5)


def test_a_trace_ends_at_an_inequality_and_a_setting_beyond_it_is_refused(noisy_mop2_model):
    model = replace(noisy_mop2_model, constraints=(jf.Linear({"x1": 1, "x2": 1}, at_most=1),))
    trace = jf.profile(model, [0, 0.5])["x1"]
    assert trace.values[[0, -1]].tolist() == [-2, 0.5]
    assert (trace.settings[:, 1] == 0.5).all()
    with pytest.raises(ValueError, match="x1 = 1, x2 = 1, which does not meet"):
        jf.profile(model, [1, 1])
