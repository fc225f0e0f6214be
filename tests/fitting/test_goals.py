from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxfront as jf

GRID = np.linspace(-1, 2, 61)


@pytest.fixture(scope="module")
def runs(q_data):
    x = q_data[0][:, 0]
    return pd.DataFrame({"x": x, "cost": x**2, "viscosity": 60 + 5 * x})


@pytest.fixture(scope="module")
def aimed(runs):
    return jf.fit_table(runs, parameters="x", minimize="cost", target={"Viscosity": 65})


@pytest.fixture(scope="module")
def constrained(runs):
    return jf.fit_table(runs, parameters="x", constraints=[jf.Between("viscosity", 62, 68), jf.AtMost("cost", 1)])


def test_a_target_is_the_distance_and_the_column_itself_is_shown(aimed):
    front = jf.dense_front(aimed, candidates=GRID)
    np.testing.assert_allclose(front.x[:, 0], np.linspace(0, 1, 21), atol=1e-9)
    np.testing.assert_allclose(front.y[:, 1], 60 + 5 * front.x[:, 0], atol=0.01)
    assert jf.measured_front(aimed).x[[0, -1], 0].tolist() == [0, 1]
    distances = np.column_stack([front.y[:, 0], abs(front.y[:, 1] - 65)])
    for ref in (59, 71):
        assert jf.hypervolume(front, [1, ref]) == pytest.approx(jf.hypervolume(distances, [1, 6]))
    choice = jf.choose(front, weights={"viscosity": 1})
    assert (choice.columns[1].target, choice.columns[1].prediction) == (65, pytest.approx(65, abs=0.01))
    assert "keep viscosity at 65" in aimed.summary()


def test_fit_takes_a_target_among_maximised_columns(runs):
    model = jf.fit(runs[["x"]], runs[["cost", "viscosity"]], maximize=True, target={"viscosity": 65})
    assert model.goals == ("maximise", "aim at 65")


def test_constraints_alone_seek_the_highest_chance(constrained):
    front = jf.dense_front(constrained, candidates=GRID)
    assert len(front) == 1
    assert 0.4 < front.x[0, 0] < 1
    choice = jf.choose(front)
    assert (choice.rule, choice.probability) == ("the likeliest setting", pytest.approx(1))
    assert [(column.name, column.goal) for column in choice.columns] == [("viscosity", None), ("cost", None)]
    assert jf.measured_front(constrained).x[:, 0].tolist() == [0.5, 0.625, 0.75, 0.875, 1]
    with pytest.raises(ValueError, match="constraints and no objective"):
        jf.front_uncertainty(constrained)


def test_a_formula_may_be_only_constrained(runs, tmp_path):
    known = {"price": lambda p: 10 * p["x"]}
    model = jf.fit_table(runs, parameters="x", maximize="viscosity", known=known, constraints=jf.AtMost("Price", 5))
    jf.save(model, tmp_path / "model")
    choice = jf.choose(jf.dense_front(jf.load(tmp_path / "model"), candidates=[0.25, 0.5, 0.75]))
    assert (choice.setting, choice.columns[1].prediction, choice.probability) == ({"x": 0.5}, 5, 1)


def test_goals_are_saved(aimed, constrained, tmp_path):
    for model in (aimed, constrained):
        jf.save(model, tmp_path / "model")
        loaded = jf.load(tmp_path / "model")
        assert (loaded.goals, loaded.constraints, loaded.targets) == (model.goals, model.constraints, model.targets)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": {"viscosity": 65}, "maximize": "viscosity"}, "cannot have a target"),
        ({"target": {"viscosity": (62, 68)}}, "use Between"),
        ({"target": 65}, "expected values by name"),
        ({"target": {"density": 1}}, "target names 'density'"),
        ({"constraints": jf.AtMost("x", 1)}, "Name the objectives"),
        ({"constraints": [jf.AtMost("cost", 1), jf.AtLeast("cost", 2)]}, "swapped"),
    ],
)
def test_bad_goals_are_refused(runs, options, message):
    with pytest.raises(ValueError, match=message):
        jf.fit_table(runs, parameters="x", **options)


@pytest.mark.slow
def test_searches_and_suggestions_seek_a_target(aimed):
    front = jf.dense_front(aimed)
    np.testing.assert_allclose(front.x[[0, -1], 0], [0, 1], atol=0.02)
    sure = jf.front_uncertainty(aimed, draws=4, ref=[1, 60], front=front)
    # The area between (x², 5 − 5x) and (1, 5).
    assert sure.interval() == pytest.approx((10 / 3, 10 / 3), abs=0.03)
    assert np.all((sure.fronts[0][:, 1] > 59.9) & (sure.fronts[0][:, 1] <= 65))
    np.testing.assert_allclose(sure.values([1.5])[:, 0, 1], 67.5, atol=0.05)
    assert np.all(abs(jf.suggest(aimed, 3) - 0.5) < 0.52)


@pytest.mark.slow
def test_a_target_that_costs_nothing_leaves_the_best_setting():
    x = np.random.default_rng(0).random((25, 2))
    y = {"gain": -((x[:, 0] - 0.3) ** 2), "viscosity": 60 + 10 * x[:, 1]}
    model = jf.fit(x, y, maximize="gain", target={"viscosity": 65})
    np.testing.assert_allclose(jf.choose(jf.dense_front(model)).x, [0.3, 0.5], atol=0.02)


@pytest.mark.slow
def test_searches_and_suggestions_seek_the_constraints(constrained):
    for x in (jf.dense_front(constrained).x, jf.suggest(constrained, 3)):
        assert np.all((x >= 0.39) & (x <= 1.01))
    limited = replace(constrained, constraints=(jf.Between("viscosity", 62, 68), jf.AtMost("cost", 0.04)))
    nearest = jf.dense_front(limited)
    assert not nearest.reaches_level
    assert 0.2 <= nearest.x[0, 0] <= 0.4


@pytest.mark.slow
def test_optimize_hits_a_target():
    result = jf.optimize(lambda x: {"size": np.exp(x[0])}, [(0, 3)], budget=9, target={"size": 5})
    assert abs(result.y - 5).min() < 0.02
    assert result.hypervolumes[-1] > result.hypervolumes[3]


def test_the_verdict_names_a_target_that_is_out_of_reach_but_not_one_that_is_traded_away(aimed):
    short = jf.choose(jf.dense_front(aimed, candidates=GRID[GRID < 0.51]), weights={"viscosity": 1})
    assert short.trust == "partly"
    assert "misses the target of 'viscosity'" in short.verdict
    assert any("comes to 62.5" in note for note in short.notes)
    assert jf.choose(jf.dense_front(aimed, candidates=GRID), weights={"cost": 1}).trust == "yes"


def test_nothing_better_lies_beyond_a_bound_at_which_the_target_is_hit(runs):
    choice = jf.choose(jf.dense_front(jf.fit_table(runs, parameters="x", target={"viscosity": 70}), candidates=GRID))
    assert choice.on_bounds == {"x": "upper"}
    assert not any("beyond" in note for note in choice.notes)


def test_a_result_in_place_of_its_points_is_named(aimed):
    with pytest.raises(TypeError, match=r"x is a Front; expected points"):
        jf.predict(aimed, jf.measured_front(aimed))


def test_narrow_limits_and_settings_far_from_zero_keep_their_digits(runs):
    far = pd.DataFrame({"x": 1550 + runs.x / 100, "peak": 1550 + runs.viscosity / 1000})
    model = jf.fit_table(far, parameters="x", target={"peak": 1550.065}, constraints=jf.AtMost("peak", 1550.068))
    assert "peak <= 1550.068" in model.summary()
    text = jf.choose(jf.dense_front(model, candidates=1550 + GRID / 100)).summary()
    assert "x = 1550.01\n" in text
    assert "target 1550.065; wanted at most 1550.068" in text
