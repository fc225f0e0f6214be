"""Constraints that hold with a probability, and what a choice says of them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import jaxfront as jf
from jaxfront.core.chance import chances, joint_chance
from jaxfront.core.posterior import posterior_moments
from jaxfront.execution.tiling import run
from jaxfront.model.specification import chance, passing_of, view_of
from jaxfront.space.offsets import chance_offsets

GRID = np.linspace(0, 1, 101)


@pytest.fixture(scope="module")
def model():
    """Gain rises with x, and so does heat, which is limited. Nothing explains the colour."""
    rng = np.random.default_rng(1)
    x = np.linspace(0, 1, 20)
    columns = {"gain": x, "heat": 50 + 20 * x, "colour": 0 * x + 5}
    runs = pd.DataFrame(
        {"x": x} | {name: y + rng.normal(0, s, 20) for (name, y), s in zip(columns.items(), (0.02, 1, 1), strict=True)}
    )
    constraints = [jf.Between("heat", 54, 62), jf.AtLeast("colour", 2)]
    return jf.fit_table(runs, parameters="x", maximize="gain", constraints=constraints, link="identity")


def with_heat(model, low, high):
    return replace(model, constraints=(jf.Between("heat", low, high), model.constraints[1]))


def best(model, **options):
    return jf.dense_front(model, candidates=GRID, **options)


def normal_chance(model, x, low=54, high=62):
    prediction = jf.predict(view_of(model, ("heat", "colour")), x)
    below = norm.cdf([[[low, 2]], [[high, np.inf]]], prediction.mean, prediction.std)
    return (below[1] - below[0]).prod(axis=1)


def test_the_chance_is_that_of_all_the_true_values_together(model):
    np.testing.assert_allclose(chance(model, GRID[:, None]), normal_chance(model, GRID), atol=1e-9)
    imprecise = [normal_chance(model, x + 0.05 * norm.ppf(np.linspace(0.005, 0.995, 100))).mean() for x in GRID[::10]]
    np.testing.assert_allclose(chance(model, GRID[::10, None], 0.05), imprecise, atol=0.02)


def traced_chance(passing, surrogate, x):
    moments = [posterior_moments(posterior, x) for posterior in surrogate.posteriors]
    return joint_chance(chances(passing.ranges, passing.columns(surrogate, x, moments)))


@pytest.mark.slow
def test_a_search_traces_the_same_chance(model):
    offsets = chance_offsets(model.space, perturbation=0.05)
    traced = run(traced_chance, passing_of(model, offsets), model.surrogate, GRID[:, None], precision="float64")
    np.testing.assert_allclose(traced, chance(model, GRID[:, None], offsets), atol=1e-9)


def test_the_best_setting_is_the_last_that_reaches_the_level(model):
    for level in (0.9, 0.99):
        assert best(model, level=level).x[0, 0] == GRID[normal_chance(model, GRID) >= level].max()
    heat = jf.predict(view_of(model, ("heat",)), GRID).mean[:, 0]
    assert best(model, level=None).x[0, 0] == GRID[heat <= 62].max()
    assert best(model, perturbation=0.08).x[0, 0] < best(model).x[0, 0] - 0.04


def test_a_choice_gives_its_chance_each_column_and_a_caveat_for_the_one_predicted_badly(model):
    choice = jf.choose(best(model))
    gain, heat, colour = choice.columns
    assert choice.probability == pytest.approx(heat.probability * colour.probability)
    assert (gain.goal, heat.at_least, heat.at_most, colour.at_most) == ("maximise", 54, 62, None)
    assert heat.run_low < heat.low < heat.prediction < heat.high < heat.run_high
    assert (heat.predictable, colour.predictable, choice.trust) == (True, False, "partly")
    assert choice.notes[0].startswith("'colour' cannot be predicted")
    text = choice.summary()
    assert text.startswith("Choice of the best setting")
    assert text.index("the next run") < text.index("95%")
    assert "is a guess" in text
    assert "is a guess" not in jf.choose(best(model, perturbation=0.01)).summary()


def test_an_objective_that_cannot_be_predicted_still_leaves_a_setting_that_passes(model):
    aimless = replace(view_of(model, ("colour",)), optimised=None)
    choice = jf.choose(best(aimless))
    assert (choice.trust, choice.probability >= 0.9) == ("partly", True)
    assert not jf.choose(best(replace(aimless, constraints=())))


def test_where_nothing_reaches_the_level_the_likeliest_are_given_with_a_note(model):
    narrow = with_heat(model, 59.7, 60.3)
    front = best(narrow)
    highest = normal_chance(narrow, GRID, 59.7, 60.3).max()
    assert 0.95 * highest <= front.probability[0] <= highest + 1e-9 < 0.9
    assert "of the likeliest" in front.notes[0]
    assert jf.choose(front).trust != "yes"
    assert not jf.choose(front, level=0.9)
    assert not jf.choose(best(with_heat(model, 90, 91)))


def test_limits_of_a_choice_are_constraints_like_the_others(model):
    front = best(model)
    assert jf.choose(front, at_most={"heat": 58}).x == best(with_heat(model, 54, 58)).x[0]
    assert jf.choose(front, at_most={"x": 0.4}).x == pytest.approx([0.4])
    assert jf.choose(front, level=0.99).x == best(model, level=0.99).x[0]
    assert jf.choose(front, perturbation=0.08).x == best(model, perturbation=0.08).x[0]
    assert not jf.choose(front, at_least={"x": 0.9})


def test_a_promise_beyond_every_measurement_is_a_warning(q_data):
    x = np.append(np.linspace(-1, -0.1, 12), np.linspace(1.1, 2, 13))
    front = jf.dense_front(jf.fit(x, {"loss": 1 + (x - 0.5) ** 2}), candidates=q_data[0], region="bounds")
    choice = jf.choose(front, supported=False)
    assert choice.beyond_measured == ("loss",)
    assert choice.trust != "yes"
    assert any(note.startswith("Take care") and "1.36" in note for note in choice.notes)


@pytest.mark.slow
def test_searches_keep_to_the_level(model):
    for options in ({}, {"level": 0.99}, {"perturbation": 0.05}):
        front = jf.dense_front(model, **options)
        assert front.level <= front.probability[0] <= front.level + 0.005
    narrow = with_heat(model, 59.7, 60.3)
    assert jf.dense_front(narrow).x[0, 0] == pytest.approx(best(narrow).x[0, 0], abs=0.01)


@pytest.mark.slow
def test_the_robust_front_and_the_draws_keep_to_the_level(model):
    robust = jf.robust_front(model, candidates=GRID)
    assert normal_chance(model, robust.x).min() >= 0.9
    np.testing.assert_allclose(robust.probability, normal_chance(model, robust.x))
    sure = jf.front_uncertainty(model, draws=40, candidates=GRID)
    assert np.median([front[0, 0] for front in sure.fronts]) == pytest.approx(sure.front.y[0, 0], abs=0.01)
