import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import norm, qmc

from jaxfront.core.covariance import MATERN52, SE
from jaxfront.core.likelihood import Hyper, Rows
from jaxfront.core.paths import Paths, conditioning, draw_paths, path_values, spectrum
from jaxfront.core.posterior import Posterior, posterior_covariance, posterior_mean
from jaxfront.core.sparse import Inducing, sparse_posterior

pytestmark = pytest.mark.usefixtures("x64")

ROWS, WAVES, VARIANCE, SCALE = 40, 256, 2.5, np.array([0.3, 0.5])
rng = np.random.default_rng(0)
X = rng.random((ROWS, 2))
Y = np.sin(5 * X[:, 0]) * X[:, 1]
# On rows, between them, and far from them.
POINTS = np.concatenate([X[:4], rng.random((24, 2)), [[5, 5], [5.2, 5.1], [-40, 3], [1.3, 1.2]]])


def kernel_matrix(a, b, kernel):
    r = cdist(a / SCALE, b / SCALE)
    return VARIANCE * (np.exp(-(r**2) / 2) if kernel == SE else (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r))


def textbook(kernel, noise):
    """A posterior, and its mean and covariance at POINTS."""
    root = np.linalg.inv(np.linalg.cholesky(kernel_matrix(X, X, kernel) + noise * np.eye(ROWS)))
    white, cross = root @ (Y - 0.2), root @ kernel_matrix(X, POINTS, kernel)
    parts = np.int32(kernel), SCALE, VARIANCE, 0.2, X / SCALE, VARIANCE * root.T @ white, VARIANCE**0.5 * root
    posterior = Posterior(*map(jnp.asarray, parts))
    return posterior, 0.2 + cross.T @ white, kernel_matrix(POINTS, POINTS, kernel) - cross.T @ cross


def waves_of(kernel, residue, seed, d=2):
    unit = qmc.Sobol(1 + d, rng=seed).random(WAVES)
    return spectrum(kernel, float(residue), unit[:, 0], norm.ppf(unit[:, 1:]))


@jax.jit
def responses(posterior, slack, waves):
    """Paths are linear in their random numbers, so zeros give their mean and unit vectors their covariance."""
    basis = jnp.eye(2 * WAVES + ROWS + 1, 2 * WAVES + ROWS, -1)
    paths = draw_paths(posterior, slack, waves, basis[:, ROWS:].reshape(-1, 2, WAVES), basis[:, :ROWS])
    values = path_values(posterior, paths, POINTS)
    return values[0], (values[1:] - values[0]).T @ (values[1:] - values[0])


def moments(posterior, spectra):
    slack, residue = jax.jit(conditioning)(posterior)
    found = [responses(posterior, slack, waves_of(int(posterior.kernel), residue, seed)) for seed in range(spectra)]
    return map(np.array, zip(*found, strict=True))


def check(posterior, mean, covariance):
    means, covariances = moments(posterior, 32)
    std = np.sqrt(np.diag(covariance))
    np.testing.assert_allclose(means[0], mean, atol=1e-7)
    assert np.abs((covariances.mean(axis=0) - covariance) / np.outer(std, std)).max() < 0.05
    # No single set of waves starves the variance anywhere.
    ratios = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2)) / std
    assert 0.8 < ratios.min() <= ratios.max() < 1.25


@pytest.mark.parametrize("kernel", [SE, MATERN52])
@pytest.mark.parametrize("noise", [1e-8 * VARIANCE, 0.05])
def test_paths_have_the_exact_posterior_moments(kernel, noise):
    check(*textbook(kernel, noise))


def test_paths_have_the_sparse_posterior_moments():
    x = np.random.default_rng(1).random((2, 500, 2))
    blocks = Rows(x, np.sin(5 * x[..., 0]), np.zeros((2, 500)), np.ones((2, 500), bool))
    hyper = Hyper(np.log(SCALE), np.log(VARIANCE), np.log(0.01), 0.2)
    posterior, _ = jax.jit(sparse_posterior)(hyper, blocks, Inducing(X, np.arange(ROWS) < 30), MATERN52)
    covariance = jax.jit(posterior_covariance)(posterior, POINTS, POINTS)
    check(posterior, jax.jit(posterior_mean)(posterior, POINTS), covariance)


@pytest.mark.parametrize("kernel", [SE, MATERN52])
@pytest.mark.parametrize("d", [1, 7, 200])
def test_the_spectrum_gives_the_correlation_in_any_dimension(kernel, d):
    distances, direction = np.array([0, 0.1, 0.5, 1, 2]), np.ones(d) / np.sqrt(d)
    spectra = [waves_of(kernel, 1e-6, seed, d) for seed in range(40)]
    found = [np.cos(2 * np.pi * np.outer(distances, f @ direction)) @ shares for f, shares in spectra]
    expected = kernel_matrix(np.outer(distances, [SCALE[0], 0]), np.zeros((1, 2)), kernel)[:, 0] / VARIANCE
    np.testing.assert_allclose(np.mean(found, axis=0), expected, atol=0.025)


def test_values_and_slopes_are_those_of_cosines_and_sines():
    posterior, x = textbook(SE, 0.05)[0], np.random.default_rng(2).uniform(-30, 30, (50, 2))
    paths = Paths(jnp.array([[0.7, -1.9]]), jnp.array([[2.0], [-3.0]]), jnp.zeros(ROWS))
    rate = 2 * np.pi * np.array([0.7, -1.9]) / SCALE
    cosine, sine = np.cos(x @ rate), np.sin(x @ rate)
    values = jax.jit(path_values)(posterior, paths, x)
    slopes = jax.jit(jax.grad(lambda x: path_values(posterior, paths, x).sum()))(x)
    np.testing.assert_allclose(values, 0.2 + 2 * cosine - 3 * sine, atol=2e-9)
    np.testing.assert_allclose(slopes, np.outer(-2 * sine - 3 * cosine, rate), atol=1e-7)
