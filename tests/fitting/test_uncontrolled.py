import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import jaxfront as jf
from jaxfront.model.specification import chance
from jaxfront.report import make_analysis

GRID = np.linspace(0, 1, 41)


def peak(x):
    return 80 - 20 * (x - 0.6) ** 2


@pytest.fixture(scope="module")
def runs():
    """Tuesday's runs lie 4 lower and further right, so that a fit without the day puts the peak too far left."""
    x = np.append(np.linspace(0, 0.7, 12), np.linspace(0.3, 1, 12))
    day = np.repeat(["Mon", "Tue"], 12)
    noise = np.random.default_rng(0).normal(0, 0.05, 24)
    return pd.DataFrame({"day": day, "x": x, "yield": peak(x) + np.where(day == "Mon", 2, -2) + noise})


@pytest.fixture(scope="module")
def model(runs):
    return jf.fit_table(runs, parameters="x", maximize="yield", uncontrolled="Day", constraints=jf.AtLeast("yield", 77))


def test_a_block_is_averaged_over_and_never_recommended(model):
    assert (model.parameters, list(model.uncontrolled)) == (("x",), ["day"])
    np.testing.assert_allclose(jf.predict(model, GRID).mean[:, 0], peak(GRID), atol=0.15)
    choice = jf.choose(jf.dense_front(model, candidates=GRID))
    assert choice.setting == pytest.approx({"x": 0.6}, abs=0.03)
    assert set(choice.nearest["day"]) <= {"Mon", "Tue"}
    assert choice.trust == "yes"


def test_a_block_counts_in_the_spread_the_next_run_and_the_chance(model):
    assert jf.robustness(model, [0.6]).spread[0, 0] == pytest.approx(2, rel=0.05)
    low, high = jf.predict(model, [0.6]).interval(noise=True)
    assert low[0, 0] < 78 < 82 < high[0, 0]
    np.testing.assert_allclose(chance(model, GRID[:, None]), norm.sf(77, peak(GRID), 2), atol=0.03)
    assert model.noise_std[0] < 0.1


def test_the_factors_are_saved(model, tmp_path):
    jf.save(model, tmp_path / "model")
    loaded = jf.load(tmp_path / "model")
    assert loaded.uncontrolled["day"].tolist() == model.uncontrolled["day"].tolist()
    np.testing.assert_array_equal(jf.predict(loaded, GRID).std, jf.predict(model, GRID).std)


def test_a_planned_run_needs_no_day(runs):
    planned = pd.concat([runs, pd.DataFrame({"x": [0.55]})], ignore_index=True)
    model = jf.fit_table(planned, parameters="x", maximize="yield", uncontrolled="day")
    assert model.x[~model.measured].tolist() == [[0.55]]


def test_a_column_that_the_block_alone_explains_gives_no_recommendation(runs):
    flat = runs.assign(**{"yield": runs["yield"] - peak(runs["x"])})
    assert not jf.fit(flat[["day", "x"]], flat[["yield"]], uncontrolled=["day"]).predictable[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"uncontrolled": "lot"}, "uncontrolled names 'lot'"),
        ({"uncontrolled": ["x", "day"]}, "Every parameter is uncontrolled"),
        ({"uncontrolled": "x", "constraints": jf.AtMost("x", 0.5)}, "'x' is uncontrolled"),
    ],
)
def test_bad_factors_are_refused(runs, options, message):
    with pytest.raises(ValueError, match=message):
        jf.fit_table(runs, parameters=["x", "day"], maximize="yield", **options)


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0, 0.02])
def test_the_setting_that_damps_a_noise_factor_is_found(noise, x64):
    rng = np.random.default_rng(0)
    x, humidity = rng.random((2, 50))
    y = x + 3 * (x - 0.3) * (humidity - humidity.mean()) + rng.normal(0, noise, 50)
    model = jf.fit({"humidity": humidity, "x": x}, {"y": y}, maximize=True, uncontrolled="humidity")
    inside = GRID[4:-4]
    prediction = jf.predict(model, inside)
    np.testing.assert_allclose(prediction.mean[:, 0], inside, atol=0.02)
    np.testing.assert_allclose(prediction.scatter[:, 0], 3 * abs(inside - 0.3) * humidity.std(), atol=0.02)
    np.testing.assert_allclose(jf.as_function(model).variance(inside[:, None]), prediction.std**2, rtol=1e-4)
    for against in ("noise", "perturbation"):
        front = jf.robust_front(model, against=against, candidates=inside)
        assert front.x[front.score.argmax(), 0] == pytest.approx(0.3, abs=0.03)
    assert jf.suggest(model, 2).shape == (2, 1)


def test_a_factor_that_never_varied_is_named(runs):
    model = jf.fit_table(runs.assign(day="Mon"), parameters="x", maximize="yield", uncontrolled="day")
    assert "'day' is the same in every row" in model.summary()


def test_the_only_objective_cannot_be_uncontrolled(runs):
    with pytest.raises(ValueError, match="'yield' is uncontrolled"):
        jf.fit_table(runs, parameters="x", maximize="yield", uncontrolled="yield")


@pytest.mark.slow
def test_the_summary_shows_the_day_of_the_nearest_rows_and_the_digits_of_the_choice(model):
    analysis = make_analysis(model)
    assert any(line.split()[:1] == ["day"] for line in analysis.summary().splitlines())
    (run,) = re.findall(r"next run (\S+ to [\d.]+)", analysis.summary())
    assert f"next run {run};" in analysis.choice.summary()
