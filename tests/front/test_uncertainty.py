from dataclasses import replace

import moocore
import numpy as np
import pandas as pd
import pytest

import jaxfront as jf
from jaxfront.core import posterior_covariance
from jaxfront.core.link import to_latent
from jaxfront.execution.tiling import run

GRID = np.stack(np.meshgrid(*[np.linspace(-2, 2, 121)] * 2), axis=-1).reshape(-1, 2)


@pytest.fixture(scope="module")
def drawn(noisy_mop2_model):
    return jf.front_uncertainty(noisy_mop2_model, draws=40, ref=[1, 1])


def test_draws_have_the_mean_and_covariance_of_the_posterior_near_the_data_and_far(noisy_mop2_model):
    model, x = noisy_mop2_model, np.array([[0, 0], [0.3, 0.1], [1.9, -1.9], [9, 9], [9.5, 9]])
    values = jf.front_uncertainty(model, draws=1600, candidates=x[:1], region="bounds").values(x)
    expected, features = jf.predict(model, x), model.space.encode(x)
    assert np.abs((np.median(values, axis=0) - expected.mean) / expected.std).max() < 0.12
    for j, output in enumerate(model.outputs):
        latent = to_latent(output.link, values[..., j])
        covariance = run(posterior_covariance, output.posterior, features, features, precision="float64")
        covariance = covariance * max(output.doubt.gain, output.doubt.optimism)
        std = np.sqrt(np.diag(covariance))
        assert np.abs((np.cov(latent.T) - covariance) / np.outer(std, std)).max() < 0.12
    assert abs(np.corrcoef(values[:, 0].T)[0, 1]) < 0.1


def test_each_draws_front_is_as_good_as_a_fine_grids(noisy_mop2_model, drawn):
    supported = jf.robustness(noisy_mop2_model, GRID, samples=1).supported
    excess = drawn.hypervolumes - jf.hypervolume(drawn.values(GRID[supported]), [1, 1])
    assert excess.mean() > 0
    assert -0.002 < excess.min() <= excess.max() < 0.012
    assert all(jf.is_nondominated(front).all() for front in drawn.fronts)
    np.testing.assert_allclose(drawn.hypervolumes, [jf.hypervolume(front, [1, 1]) for front in drawn.fronts])


def test_bands_are_nested_around_the_vorobev_expectation(drawn):
    best, worst = drawn.band(0.9)
    sizes = [jf.hypervolume(surface, [1, 1]) for surface in (worst, drawn.vorobev, best)]
    assert sizes[0] < drawn.interval(0.9)[0] < sizes[1] < drawn.interval(0.9)[1] < sizes[2]
    assert sizes[1] == pytest.approx(drawn.hypervolumes.mean(), abs=0.003)
    sets = np.repeat(np.arange(40), [len(front) for front in drawn.fronts])
    expected = moocore.vorob_dev(np.concatenate(drawn.fronts), sets, ref=[1, 1], ve=drawn.vorobev)
    assert drawn.deviation == pytest.approx(expected, rel=0.01)
    assert (np.diff(best[:, 0]) > 0).all()


def test_probability_among_candidates_is_the_share_of_draws_that_keep_each(noisy_mop2_model):
    x = np.random.default_rng(0).uniform(-1, 1, (30, 2))
    result = jf.front_uncertainty(noisy_mop2_model, draws=50, candidates=x, region="bounds")
    expected = jf.is_nondominated(result.values(x)).mean(axis=0)
    assert ((expected > 0) & (expected < 1)).any()
    np.testing.assert_allclose(result.probability_optimal(x), expected)
    np.testing.assert_allclose(result.hypervolumes, jf.hypervolume(result.values(x), result.ref))


def test_probability_in_a_continuous_space_forgives_the_tolerance(drawn):
    near, far = drawn.probability_optimal([[0, 0], [1, -1]])
    assert near > 0.8 > 0.1 > far
    assert drawn.probability_optimal([0, 0], tolerance=0) < near
    assert drawn.probability_optimal([1, -1], tolerance=10) == 1
    assert drawn.to_frame()["probability optimal"].tolist() == drawn.probability.tolist()
    assert "Vorob'ev deviation" in repr(drawn)


def test_the_seed_decides_the_draws(noisy_mop2_model, drawn):
    again, other = (jf.front_uncertainty(noisy_mop2_model, draws=40, ref={"y2": 1, "y1": 1}, seed=s) for s in (0, 1))
    np.testing.assert_array_equal(again.hypervolumes, drawn.hypervolumes)
    assert not np.isin(other.hypervolumes, drawn.hypervolumes).any()


def test_a_front_at_hand_gives_the_same_draws_and_a_foreign_one_is_refused(noisy_mop2_model, mop2_model, drawn):
    again = jf.front_uncertainty(noisy_mop2_model, draws=40, ref=[1, 1], front=drawn.front)
    np.testing.assert_array_equal(again.hypervolumes, drawn.hypervolumes)
    for model, options in (mop2_model, {}), (noisy_mop2_model, {"fixed": {"x1": 0}}):
        with pytest.raises(ValueError, match="dense_front of this model"):
            jf.front_uncertainty(model, front=drawn.front, **options)


def test_a_fixed_parameter_is_held_and_signs_are_the_users(noisy_mop2_model):
    model = replace(noisy_mop2_model, maximize=np.array([False, True]))
    result = jf.front_uncertainty(model, draws=8, fixed={"x2": 0.5}, region="bounds")
    line = np.column_stack([np.linspace(-2, 2, 4001), np.full(4001, 0.5)])
    expected = jf.hypervolume(result.values(line), result.ref, maximize=[False, True])
    np.testing.assert_allclose(result.hypervolumes, expected, rtol=0.01)
    np.testing.assert_allclose(result.ref, jf.reference_point(result.front.y, maximize=[False, True]))
    best, worst = (jf.hypervolume(y, result.ref, maximize=[False, True]) for y in result.band())
    assert best > worst


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"draws": 0}, "draws"),
        ({"draws": 10**6}, "10,000"),
        ({"ref": [1, np.inf]}, "finite"),
        ({"ref": [1] * 3}, "3 ent"),
    ],
)
def test_bad_options_are_refused(noisy_mop2_model, options, message):
    with pytest.raises(ValueError, match=message):
        jf.front_uncertainty(noisy_mop2_model, **options)


@pytest.mark.slow
def test_without_noise_the_draws_find_the_true_hypervolume(fit_mop2):
    result = jf.front_uncertainty(fit_mop2(200), draws=20, ref=[1, 1])
    assert np.median(result.hypervolumes) == pytest.approx(jf.problems.mop2().hypervolume, abs=0.002)


@pytest.mark.slow
def test_categories_integers_links_formulas_and_constraints_together():
    rng = np.random.default_rng(0)
    a, n, kind = rng.random(60), rng.integers(1, 6, 60), rng.choice(["p", "q"], 60)
    table = {"a": a, "b": 1 - a, "n": n * 1.0, "kind": kind.astype(object)}
    table["yield"] = np.clip(100 * a * (1 - 0.6**n) + 15 * (kind == "q") + rng.normal(0, 4, 60), 0, 100)
    table["heat"] = 10 * a + n + rng.normal(0, 0.5, 60)
    model = jf.fit_table(
        pd.DataFrame(table),
        parameters=["a", "b", "n", "kind"],
        maximize=["yield"],
        minimize=["cost"],
        space={"a": (0, 1), "b": (0, 1)},
        limits={"yield": (0, 100)},
        known={"cost": lambda p: p["a"] + 0.2 * p["n"]},
        constraints=[jf.Linear({"a": 1, "b": 1}, equals=1), jf.AtMost("heat", 11)],
    )
    result = jf.front_uncertainty(model, draws=12, region="bounds")
    grid = pd.MultiIndex.from_product([np.linspace(0, 1, 501), range(1, 6), ["p", "q"]], names=["a", "n", "kind"])
    grid = grid.to_frame(index=False).assign(b=lambda t: 1 - t.a)
    exact = jf.front_uncertainty(model, draws=12, region="bounds", candidates=grid, ref=result.ref)
    free = jf.hypervolume(result.values(grid), result.ref, maximize=model.maximize)
    np.testing.assert_allclose(result.hypervolumes, exact.hypervolumes, rtol=0.01)
    assert (result.hypervolumes <= free * 1.003).all()
    assert max(front[:, 0].max() for front in result.fronts) < result.values(grid)[..., 0].max() <= 100
    assert result.probability_optimal({"a": 0.5, "b": 0.1, "n": 2, "kind": "q"}, tolerance=1e3) == 0


@pytest.mark.slow
@pytest.mark.parametrize("m", [1, 3, 5])
def test_any_number_of_objectives(m):
    rng, angles = np.random.default_rng(0), 2 * np.pi * np.arange(m) / m
    x, centres = rng.uniform(-2, 2, (60, 2)), np.column_stack([np.cos(angles), np.sin(angles)])
    y = ((x[:, None] - centres) ** 2).sum(axis=2) + rng.normal(0, 0.1, (60, m))
    grid = GRID[(np.abs(GRID) < 1.3).all(axis=1)][:: 2 if m <= 3 else 13]
    options = {"draws": 4, "ref": 4.5, "region": "bounds", "candidates": None if m <= 3 else grid}
    result = jf.front_uncertainty(jf.fit(x, y, bounds=[(-2, 2)] * 2), **options)
    expected = jf.hypervolume(result.values(grid), result.ref)
    np.testing.assert_allclose(result.hypervolumes, expected, rtol=0.03)
    if m > 3:
        assert result.vorobev is result.deviation is None
        with pytest.raises(ValueError, match="at most 3"):
            result.band()
    else:
        assert jf.hypervolume(result.vorobev, result.ref) == pytest.approx(result.hypervolumes.mean(), rel=0.02)
    assert np.median(result.probability) > 0.7


def test_a_model_that_learned_nothing_is_drawn_at_its_rows_and_says_so():
    rng = np.random.default_rng(0)
    model = jf.fit(rng.random((40, 2)), rng.standard_normal((40, 2)))
    result = jf.front_uncertainty(model, draws=10)
    np.testing.assert_allclose(result.hypervolumes, jf.hypervolume(result.values(model.x), result.ref))
    assert "predicts nothing" in result.summary()
