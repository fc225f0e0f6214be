"""`core.fit` against the public `fit` and the true function."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxfront as jf
from jaxfront import core

pytestmark = pytest.mark.usefixtures("x64")
BOUNDS = np.array([[300.0, 400.0], [-0.02, 0.02]])
rng = np.random.default_rng(0)
X = rng.uniform(*BOUNDS.T, (60, 2))
QUERY = rng.uniform(*BOUNDS.T, (200, 2))
EVERY_ROW = np.ones(60, bool)


def truth(x):
    a, b = ((x - BOUNDS[:, 0]) / np.ptp(BOUNDS, axis=1)).T
    return np.column_stack([1000 + 50 * np.sin(4 * a) * b, 1e-3 * np.abs(a - b)])


SPREAD = truth(QUERY).std(axis=0)
Y = truth(X) + 0.05 * SPREAD * rng.standard_normal((60, 2))


def predictions(x, y, mask, bounds=BOUNDS):
    return _predictions(x, y, mask, bounds)


@jax.jit
def _predictions(x, y, mask, bounds):
    f = core.fit(x, y, bounds, mask=mask)
    kernels = jnp.stack([posterior.kernel for posterior in f.surrogate.posteriors])
    return f(QUERY), f.variance(QUERY), f.status, kernels


def test_each_objective_gets_its_kernel_and_the_public_fit_with_that_kernel():
    mean, variance, status, kernels = predictions(X, Y, EVERY_ROW)
    assert status.tolist() == [core.CONVERGED] * 2
    assert kernels.tolist() == [core.SE, core.MATERN52]
    for j, kernel in enumerate(("se", "matern52")):
        public = jf.predict(jf.fit(X, Y[:, j], bounds=BOUNDS, kernel=kernel, link="identity", calibrate=False), QUERY)
        np.testing.assert_allclose(mean[:, j], public.mean[:, 0], atol=0.02 * SPREAD[j], rtol=0)
        np.testing.assert_allclose(np.sqrt(variance[:, j]), public.std[:, 0], rtol=0.1)


def test_rows_under_the_mask_and_blank_cells_are_left_out():
    kept = np.arange(60) < 30
    junk = np.where(kept[:, None], X, np.nan), np.where(kept[:, None], Y, np.inf)
    masked, *_ = predictions(*junk, kept)
    blank, *_ = predictions(X, np.where(kept[:, None] | [False, True], Y, np.nan), EVERY_ROW)
    whole, *_ = predictions(X, Y, EVERY_ROW)
    np.testing.assert_allclose(blank, np.column_stack([masked[:, 0], whole[:, 1]]), rtol=1e-6)
    assert np.abs(masked - whole).max() > 0.01 * SPREAD[0]


def test_a_constant_is_predicted_and_an_infinite_value_fails():
    y = np.column_stack([np.full(60, 7.0), np.r_[np.inf, Y[1:, 1]]])
    mean, variance, status, _ = predictions(X, y, EVERY_ROW)
    assert status.tolist() == [core.CONVERGED, core.FAILED]
    np.testing.assert_array_equal(mean[:, 0], 7)
    np.testing.assert_array_equal(variance[:, 0], 0)
    assert np.isnan(mean[:, 1]).all()


@pytest.mark.parametrize("ends", [(0, 0), (-0.02, np.inf), (0.02, -0.02)])
def test_no_bounds_hide_a_parameter(ends):
    expected, *_ = predictions(X, Y, EVERY_ROW)
    mean, *_ = predictions(X, Y, EVERY_ROW, np.array([BOUNDS[0], ends]))
    np.testing.assert_allclose(mean / SPREAD, expected / SPREAD, atol=1e-4, rtol=0)


@pytest.mark.parametrize("rows", [0, 1])
def test_too_few_rows_fail(rows):
    assert predictions(X, Y, np.arange(60) < rows)[2].tolist() == [core.FAILED] * 2


def test_bounds_as_a_row_of_lows_and_a_row_of_highs_are_refused():
    with pytest.raises(ValueError, match=r"shape \(2, 3\); expected \(3, 2\)"):
        core.fit(np.ones((5, 3)), np.ones(5), [[0, 0, 0], [1, 1, 1]])


def test_an_unknown_kernel_is_named():
    with pytest.raises(ValueError, match="kernel is 'rbf'"):
        core.fit(X, Y, BOUNDS, kernel="rbf")


@pytest.mark.slow
def test_float32_fits_values_without_noise():
    mean, variance, status, _ = predictions(X.astype("float32"), truth(X).astype("float32"), EVERY_ROW)
    assert mean.dtype == np.float32
    assert status.tolist() == [core.CONVERGED] * 2
    assert (np.sqrt(np.mean((mean - truth(QUERY)) ** 2, axis=0)) < [0.02, 0.1] * SPREAD).all()
    assert (variance > 0).all()
