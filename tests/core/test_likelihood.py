"""The exact and sparse processes against scikit-learn, at fixed hyperparameters."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern

from jaxfront import core
from jaxfront.core.score import Slopes, score

pytestmark = pytest.mark.usefixtures("x64")
ROWS, PADDED = 24, 30


class Case:
    """Rows with known and learned noise, followed by padding that holds junk."""

    def __init__(self, d, kernel):
        rng = np.random.default_rng(d)
        x, self.query = rng.random((PADDED, d)), rng.random((7, d))
        y = np.sin(3 * x).sum(axis=1) + 0.1 * rng.standard_normal(PADDED)
        self.kernel, self.rows = kernel, core.Rows(x, y, 0.01 * rng.random(PADDED), np.arange(PADDED) < ROWS)
        self.hyper = core.Hyper(np.log(rng.uniform(0.2, 0.5, d) * d**0.5), np.log(1.7), np.log(0.02), np.float64(0.3))

    def peer(self, keep=slice(ROWS)):
        lengthscale = np.exp(self.hyper.log_lengthscale)
        kernel = ConstantKernel(1.7) * (RBF(lengthscale) if self.kernel == core.SE else Matern(lengthscale, nu=2.5))
        process = GaussianProcessRegressor(kernel, alpha=1.7 * 0.02 + self.rows.noise[keep], optimizer=None)
        return process.fit(self.rows.x[keep], self.rows.y[keep] - 0.3)

    def sparse(self, count):
        blocks = jax.tree.map(lambda a: a.reshape(3, 10, *a.shape[1:]), self.rows)
        return self.hyper, blocks, core.Inducing(self.rows.x, np.arange(PADDED) < count), self.kernel


@pytest.fixture(params=[(2, core.SE), (2, core.MATERN52), (6, core.SE), (6, core.MATERN52)], ids=str)
def case(request):
    return Case(*request.param)


@jax.jit
def exact(hyper, rows, kernel):
    return core.exact_posterior(hyper, rows, kernel, core.solve(hyper, rows, kernel)[1])


@jax.jit
def moments(posterior, x):
    covariance = core.posterior_covariance(posterior, x, x)
    return core.posterior_mean(posterior, x), core.posterior_variance(posterior, x), covariance


likelihood = jax.jit(jax.value_and_grad(core.log_marginal_likelihood))
bound, sparse = jax.jit(core.collapsed_bound), jax.jit(core.sparse_posterior)


def test_likelihood_and_its_gradient(case):
    value, gradient = likelihood(case.hyper, case.rows, case.kernel)
    assert value == pytest.approx(case.peer().log_marginal_likelihood_value_, abs=1e-9)
    flat, rebuilt = ravel_pytree(case.hyper)
    steps = 1e-5 * np.eye(len(flat))
    up, down = ([likelihood(rebuilt(flat + s), case.rows, case.kernel)[0] for s in side] for side in (steps, -steps))
    np.testing.assert_allclose(ravel_pytree(gradient)[0], np.subtract(up, down) / 2e-5, atol=1e-6)


@pytest.mark.parametrize("kind", ["exact", "sparse"])
def test_predictions_and_leave_one_out(case, kind):
    posterior, held_out = exact(case.hyper, case.rows, case.kernel) if kind == "exact" else sparse(*case.sparse(ROWS))
    mean, covariance = case.peer().predict(case.query, return_cov=True)
    for found, expected in zip(
        moments(posterior, case.query), (mean + 0.3, covariance.diagonal(), covariance), strict=True
    ):
        np.testing.assert_allclose(found, expected, atol=1e-7)
    assert not np.triu(posterior.root, 1).any()
    for row in (0, 13):
        mean, std = case.peer(np.delete(np.arange(ROWS), row)).predict(case.rows.x[[row]], return_std=True)
        found = [np.ravel(part)[row] for part in held_out]
        np.testing.assert_allclose(found, [mean[0] + 0.3, std[0] ** 2], atol=1e-7)


def test_the_bound_is_the_collapsed_one_and_is_tight_with_every_row(case):
    from scipy.stats import multivariate_normal

    peer = case.peer()
    assert bound(*case.sparse(ROWS)) == pytest.approx(peer.log_marginal_likelihood_value_, abs=1e-6)
    prior = peer.kernel_(case.rows.x[:ROWS])
    explained = prior[:, :8] @ np.linalg.solve(prior[:8, :8], prior[:8])
    density = multivariate_normal(cov=explained + np.diag(peer.alpha)).logpdf(peer.y_train_)
    assert bound(*case.sparse(8)) == pytest.approx(density - np.sum((prior - explained).diagonal() / peer.alpha) / 2)


def test_the_score_is_its_definition():
    case = Case(2, core.MATERN52)
    rows, (flat, rebuilt) = jax.tree.map(lambda a: a[:ROWS], case.rows), ravel_pytree(case.hyper)

    def covariance(flat):
        hyper = rebuilt(flat)
        x = rows.x * jnp.exp(-hyper.log_lengthscale)
        unit = core.correlation(x, x, case.kernel) + jnp.exp(hyper.log_noise) * np.eye(ROWS)
        return jnp.exp(hyper.log_variance) * unit + np.diag(rows.noise)

    inverse = np.linalg.inv(jax.jit(covariance)(flat))
    moved = np.einsum("ijp,j->ip", jax.jit(jax.jacfwd(covariance))(flat), inverse @ (rows.y - 0.3))
    expected = moved.T @ inverse @ moved / 2
    expected[-1, -1] = inverse.sum()
    slopes = Slopes(*jax.jacfwd(rebuilt)(flat))
    found = jax.jit(lambda h, r: score(h, r, case.kernel, core.solve(h, r, case.kernel)[1], slopes))(
        case.hyper, case.rows
    )
    np.testing.assert_allclose(found.information, expected, atol=1e-8)
    _, automatic = likelihood(case.hyper, case.rows, case.kernel)
    np.testing.assert_allclose(found.gradient, ravel_pytree(automatic)[0], atol=1e-9)


def test_variance_of_a_large_model_skips_only_zeros():
    rng = np.random.default_rng(0)
    centres, x, root = rng.random((400, 2)), rng.random((5, 2)), np.tril(rng.standard_normal((400, 400))) / 1000
    posterior = core.Posterior(core.SE, np.ones(2), 2.0, 0.0, centres, np.zeros(400), root)
    expected = 2 * (1 - ((RBF()(x, centres) @ root.T) ** 2).sum(axis=1))
    np.testing.assert_allclose(jax.jit(core.posterior_variance)(posterior, x), expected, rtol=1e-12)


def test_pivoted_cholesky_reaches_its_tolerance_without_masked_rows():
    x, mask = 3 * np.random.default_rng(0).random((80, 2)), np.arange(80) < 70
    pivots, factor, count = jax.jit(lambda: core.pivoted_cholesky(jnp.asarray(x), mask, core.SE, 1e-6, rank=64))()
    assert 10 < count < 64
    assert max(pivots) < 70
    np.testing.assert_allclose((factor.T @ factor)[:70, :70], RBF()(x[:70]), atol=1e-6)
