from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

import jaxfront as jf
from jaxfront.space.space import space_of


def listed_front(y, maximize=False, supported=True):
    y = np.array(y, float)
    names, x = tuple("abc"[: y.shape[1]]), np.linspace(0.1, 0.9, len(y))[:, None]
    flags = np.broadcast_to(maximize, len(names)), np.broadcast_to(supported, len(y))
    return jf.Front(space_of([(0, 1)]), names, flags[0], x, y, 0 * y, flags[1])


@pytest.fixture(scope="module")
def q_front(q_model):
    return jf.dense_front(q_model)


@pytest.fixture(scope="module")
def noisy_front(noisy_mop2_model):
    return jf.dense_front(noisy_mop2_model)


@pytest.mark.parametrize("scale", [(1, 1), (1e6, 1e-9), (1, -3)])
def test_the_knee_is_the_corner_in_any_units(scale):
    first = np.linspace(0, 1, 101)
    y = np.column_stack([first, np.interp(first, [0, 0.05, 1], [1, 0.6, 0])])
    assert jf.choose(listed_front(y * scale, np.less(scale, 0))).index == 5


def test_a_concave_front_gives_its_balanced_point_and_weights_reach_its_inside():
    angle = np.linspace(0, np.pi / 2, 91)
    front = listed_front(np.column_stack([np.sin(angle), np.cos(angle)]))
    assert jf.choose(front).index == 45
    assert jf.choose(front, weights=[3**0.5, 1]).index == 30
    assert jf.choose(front, weights={"B": 1}).index == 90


def test_small_fronts_and_three_objectives():
    assert jf.choose(listed_front([[1, 2]])).index == 0
    assert jf.choose(listed_front([[0, 1, 7], [0.3, 0.3, 7], [1, 0, 7]])).index == 1
    assert jf.choose(listed_front([[0, 0, 1], [0, 1, 0], [1, 0, 0], [0.58, 0.58, 0.58]])).index == 3


def test_only_supported_points_unless_told_otherwise():
    front = listed_front([[0, 1], [0.1, 0.1], [0.4, 0.05], [1, 0]], supported=[True, False, True, True])
    assert (jf.choose(front).index, jf.choose(front, supported=False).index) == (2, 1)


def test_the_choice_comes_with_its_nearest_rows_and_robustness(q_model, q_front):
    choice = jf.choose(q_front, nearest=3)
    assert choice.setting == pytest.approx({"x1": 0.5}, abs=0.005)
    assert sorted(choice.nearest["x1"]) == [0.375, 0.5, 0.625]
    np.testing.assert_array_equal(choice.nearest[["y1", "y2"]], q_model.y[choice.rows])
    np.testing.assert_allclose(choice.spread, 0.075, rtol=0.02)
    assert not choice.notes
    assert "Nearest measured rows" in repr(choice)
    assert choice.to_frame().index.tolist() == [choice.index]


def test_rows_that_were_never_measured_are_not_among_the_nearest(q_data):
    x, y = q_data
    model = jf.fit(x, np.where(x == 0.5, np.nan, y))
    assert sorted(jf.choose(jf.dense_front(model), nearest=2).nearest["x1"]) == [0.375, 0.625]


def test_limits_on_objectives_and_parameters(q_front):
    assert jf.choose(q_front, at_most={"y2": 0.04}, weights={"y1": 1}).x == pytest.approx([0.8], abs=0.005)
    assert jf.choose(q_front, at_least={"x1": 0.7}).x == pytest.approx([0.7], abs=0.005)
    assert jf.choose(q_front, at_least=[0.01, None], at_most=[0.09, None]).x == pytest.approx([0.3], abs=0.005)


def test_a_level_asks_that_all_limits_hold_together(noisy_mop2_model, noisy_front):
    limits = {"y1": 0.85, "y2": 0.75}
    choice = jf.choose(noisy_front, at_most=limits, level=0.95, weights={"y1": 1})
    assert choice.probability == pytest.approx(0.95, abs=0.01)
    assert choice.probability >= 0.95
    values = jf.front_uncertainty(noisy_mop2_model, draws=1600, candidates=choice.x).values(choice.x)[:, 0]
    assert (values <= [0.85, 0.75]).all(axis=1).mean() == pytest.approx(choice.probability, abs=0.02)
    single = jf.choose(noisy_front, at_most={"y2": 0.75}, level=0.975, weights={"y1": 1})
    assert single.high[1] == pytest.approx(0.75, abs=0.003)
    assert norm.cdf(0.75, single.y[1], single.std[1]) == pytest.approx(0.975, abs=0.015)


def test_least_robustness_moves_the_choice_to_a_steadier_point(mop2_model):
    front = jf.dense_front(mop2_model)
    scores = jf.robustness(mop2_model, front.x).score
    least = (jf.choose(front).score + scores.max()) / 2
    choice = jf.choose(front, min_robustness=least)
    assert choice.score == scores[choice.index] >= least
    assert "robustness" in jf.choose(front, min_robustness=1).notes[0]


def test_when_nothing_qualifies_it_says_so_and_offers_the_rows_that_come_closest(q_model, q_front):
    choice = jf.choose(q_front, at_most={"y1": 0.1, "y2": 0.1})
    assert not choice
    assert choice.x is choice.y is choice.index is None
    assert "y1 <= 0.1 and y2 <= 0.1" in choice.notes[0]
    assert q_model.x[choice.rows[0]] == 0.5
    assert "Best measured rows" in repr(choice)
    assert choice.to_frame().empty


def test_a_model_that_learned_nothing_recommends_only_measured_rows():
    rng = np.random.default_rng(0)
    model = jf.fit(rng.random((40, 2)), rng.standard_normal((40, 2)))
    choice = jf.choose(jf.dense_front(model), weights={"y2": 1})
    assert not choice.found
    assert "predicts nothing" in choice.summary()
    assert choice.rows[0] == model.y[:, 1].argmin()
    assert "should not be believed" in jf.choose(jf.dense_front(model), supported=False).summary()


def test_it_says_when_the_choice_sits_on_a_bound(q_model):
    front = jf.dense_front(replace(q_model, maximize=np.array([True, True])), region="bounds")
    choice = jf.choose(front, weights={"y1": 1}, supported=False)
    assert choice.on_bounds == {"x1": "upper"}
    assert "upper bound of 'x1'" in choice.summary()


def test_it_says_when_the_choice_rests_on_one_row():
    rng = np.random.default_rng(0)
    x = np.append(rng.uniform(0, 0.8, 59), 1)
    y = np.column_stack([np.sin(9 * x) + rng.normal(0, 0.05, 60), x + rng.normal(0, 0.05, 60)])
    y[-1, 0] = -1.5
    front = jf.dense_front(jf.fit(x, y, link="identity"), candidates=[0.5, 1], region="bounds")
    choice = jf.choose(front, weights={"y1": 1}, supported=False)
    assert not jf.choose(front, weights={"y2": 1}).rests_on
    assert choice.rests_on == {"y1": 59}
    assert "rests on one measurement, of -1.5" in choice.summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": {"cost": 1}}, "not one of"),
        ({"weights": [0, 0]}, "above 0"),
        ({"weights": [1, -1]}, "zero or more"),
        ({"at_least": {"y1": 2}, "at_most": {"y1": 1}}, "swapped"),
        ({"at_most": {"y1": "low"}}, "numbers"),
        ({"at_most": {"y1": 1}, "level": 95}, "between 0 and 1"),
        ({"level": 0.9}, "no limit"),
        ({"min_robustness": 40}, "from 0 to 1"),
    ],
)
def test_bad_options_are_refused(q_front, options, message):
    with pytest.raises(ValueError, match=message):
        jf.choose(q_front, **options)
