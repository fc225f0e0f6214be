"""The paper's tables and its third figure, on MOP2 with default settings."""

import numpy as np
import pytest
from scipy import ndimage

import jaxfront as jf

MOP2 = jf.problems.mop2()
LARGE = pytest.mark.slow


@pytest.mark.parametrize(
    ("rows", "least"), [(20, 0.330), (50, 0.341), *(pytest.param(n, 0.341, marks=LARGE) for n in (100, 200, 1000))]
)
def test_table_1(fit_mop2, rows, least):
    fronts = [jf.dense_front(fit_mop2(rows, seed=seed)) for seed in range(10)]
    assert np.median([jf.hypervolume(MOP2(front.x), [1, 1]) for front in fronts]) >= least
    if rows >= 100:
        assert np.median(jf.hypervolume(fronts, [1, 1])) == pytest.approx(0.3421, abs=0.002)


@LARGE
def test_noise_does_not_cost_the_front(fit_mop2):
    fronts = [jf.dense_front(fit_mop2(200, 0.05, seed)) for seed in range(10)]
    assert np.median([jf.hypervolume(MOP2(front.x), [1, 1]) for front in fronts]) >= 0.335


@LARGE
def test_table_2(fit_mop2):
    model = fit_mop2(50_000, 0.05)
    assert model.converged
    assert len(model.outputs[0].posterior.weights) <= 256
    assert jf.hypervolume(jf.dense_front(model), [1, 1]) == pytest.approx(0.3421, abs=0.005)
    np.testing.assert_allclose(model.noise_std**2, 0.0025, rtol=0.03)
    np.testing.assert_allclose(jf.cross_validate(model).coverage, 0.95, atol=0.005)


@LARGE
@pytest.mark.parametrize("noise", [0, 0.05])
def test_figure_3(fit_mop2, noise):
    model, axis = fit_mop2(750, noise), np.linspace(-2, 2, 81)
    grid = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1)
    score = jf.robustness(model, grid.reshape(-1, 2)).score.reshape(81, 81)
    centres = [(0.7, 0.7), (-0.7, -0.7), (-1.6, 1.6), (1.6, -1.6)]
    places = tuple(np.abs(axis - np.array(centres).T[..., None]).argmin(axis=-1))
    assert score[places].min() > 0.6 * score.max()
    areas = ndimage.label(score > 2 / 3)[0]
    assert len(set(areas[places]) - {0}) == 4
    first, middle, last = jf.robustness(model, jf.dense_front(model).x[[0, 500, -1]]).score
    assert min(first, last) >= 1.7 * middle


@LARGE
@pytest.mark.parametrize("noise", [0, 0.05])
def test_the_unmeasured_side_is_not_robust(noise):
    rng = np.random.default_rng(0)
    x = rng.uniform([-2, -2], [-0.5, 2], (750, 2))
    model = jf.fit(x, MOP2(x) + noise * rng.standard_normal(x.shape), bounds=MOP2.bounds)
    measured, unmeasured = (jf.robustness(model, side).score for side in (x, -x))
    assert np.median(unmeasured) < np.median(measured) / 3
