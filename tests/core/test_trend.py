"""A process with a trend and replicates, against the Gaussian of all its readings written out."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import multivariate_normal

from jaxfront import core
from jaxfront.core.likelihood import Readings
from jaxfront.core.score import score
from jaxfront.core.training import TrendPrior, slopes_of, unpack
from jaxfront.core.trend import Trend

pytestmark = pytest.mark.usefixtures("x64")
rng = np.random.default_rng(0)
X, QUERY = rng.random((8, 2)), rng.random((5, 2))
SETTING = np.repeat(np.arange(8), [1, 3, 1, 2, 1, 1, 4, 1])
Y = rng.standard_normal(len(SETTING))
COUNT = np.bincount(SETTING)
MEAN = np.bincount(SETTING, Y) / COUNT
LEVEL = rng.uniform(0.5, 2, 8)
READINGS = Readings(count=1.0 * COUNT, scatter=np.bincount(SETTING, (Y - MEAN[SETTING]) ** 2), level=LEVEL)
ROWS = core.Rows(X, MEAN, 0.01 / COUNT, np.ones(8, bool), READINGS)
TERMS = Trend(*rng.standard_normal((3, 3, 2)), amplitudes=np.ones(4))
TREND = TrendPrior(TERMS, offset=rng.standard_normal(4), loading=0.3 * rng.standard_normal((4, 6)))
PRIOR = core.Prior(np.zeros(6), None, None, None, tie=np.arange(5), reading=5, trend=TREND)
THETA = np.array([-1.0, -0.5, 0.3, -2.0, 0.2, -1.5])


def signal(hyper, a, b):
    def terms(x):
        x = jnp.column_stack([x, jnp.ones(len(x))])
        waves, left, right, amplitudes = hyper.trend
        return jnp.hstack([jnp.cos(2 * np.pi * x @ waves), (x @ left) * (x @ right)]) * amplitudes

    scale = jnp.exp(-hyper.log_lengthscale)
    return jnp.exp(hyper.log_variance) * core.correlation(a * scale, b * scale, core.SE) + terms(a) @ terms(b).T


def covariance_of_means(theta):
    hyper = unpack(theta, PRIOR)
    learned = LEVEL * (jnp.exp(theta[2] + theta[3]) + jnp.exp(theta[5]) / COUNT)
    return signal(hyper, X, X) + jnp.diag(learned + ROWS.noise)


@pytest.fixture
def readings_covariance():
    shared = np.diag(LEVEL * np.exp(THETA[2] + THETA[3]))
    own = np.diag(LEVEL[SETTING] * np.exp(THETA[5]) + 0.01)
    return (signal(unpack(THETA, PRIOR), X, X) + shared)[SETTING][:, SETTING] + own


@pytest.fixture
def posterior():
    fitted = jax.jit(lambda h: core.exact_posterior(h, ROWS, core.SE, core.solve(h, ROWS, core.SE)[1])[0])
    return fitted(unpack(THETA, PRIOR))


def test_the_likelihood_is_that_of_every_reading(readings_covariance):
    found = jax.jit(core.log_marginal_likelihood)(unpack(THETA, PRIOR), ROWS, core.SE)
    counts = np.sum(np.log(COUNT) + (COUNT - 1) * np.log(2 * np.pi)) / 2
    assert found - counts == pytest.approx(multivariate_normal(cov=readings_covariance).logpdf(Y - THETA[4]))


def test_the_posterior_is_that_given_every_reading(readings_covariance, posterior):
    hyper = unpack(THETA, PRIOR)
    cross = signal(hyper, QUERY, X[SETTING])
    gain = np.linalg.solve(readings_covariance, cross.T).T
    covariance = signal(hyper, QUERY, QUERY) - gain @ cross.T
    np.testing.assert_allclose(jax.jit(core.posterior_mean)(posterior, QUERY), THETA[4] + gain @ (Y - THETA[4]), 1e-6)
    np.testing.assert_allclose(jax.jit(core.posterior_variance)(posterior, QUERY), np.diag(covariance), 1e-6)
    np.testing.assert_allclose(jax.jit(core.posterior_covariance)(posterior, QUERY, QUERY), covariance, atol=1e-7)


def test_both_neighbourhood_sums_hold_the_trend(posterior):
    offsets = 0.1 * np.random.default_rng(1).standard_normal((6, 2))
    expected = jax.jit(core.posterior_mean)(posterior, (QUERY[:, None] + offsets).reshape(-1, 2)).reshape(5, 6)
    for factor in (None, core.product_factor(posterior, offsets)):
        found = jax.jit(core.neighbourhood_means)(posterior, core.Neighbourhood(offsets, factor), QUERY)
        np.testing.assert_allclose(found, expected, atol=1e-8)


def test_the_score_is_its_definition():
    inverse = np.linalg.inv(jax.jit(covariance_of_means)(THETA))
    moved = np.einsum("ijp,j->ip", jax.jit(jax.jacfwd(covariance_of_means))(THETA), inverse @ (MEAN - THETA[4]))
    expected = moved.T @ inverse @ moved / 2 + np.diag([0, 0, 0, 0, inverse.sum(), (len(Y) - 8) / 2])

    def found(theta):
        hyper = unpack(theta, PRIOR)
        return score(hyper, ROWS, core.SE, core.solve(hyper, ROWS, core.SE)[1], slopes_of(PRIOR))

    gradient, information = jax.jit(found)(THETA)
    np.testing.assert_allclose(information, expected, atol=1e-7)
    automatic = jax.grad(lambda theta: core.log_marginal_likelihood(unpack(theta, PRIOR), ROWS, core.SE))
    np.testing.assert_allclose(gradient, jax.jit(automatic)(THETA), atol=1e-9)
