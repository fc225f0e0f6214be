import jax
import numpy as np

from jaxfront.core.covariance import SE
from jaxfront.core.infill import condition_on_mean
from jaxfront.core.posterior import Posterior, posterior_variance


def test_believing_points_one_by_one_gives_the_textbook_variance(x64):
    rng = np.random.default_rng(0)
    x, query, lengthscale = rng.random((4, 2)), rng.random((9, 2)), np.array([0.3, 0.6])
    posterior = Posterior(SE, lengthscale, 2.0, 0.0, np.zeros((6, 2)), np.zeros(6), np.zeros((6, 6)))
    for slot, point in enumerate(x):
        posterior = jax.jit(condition_on_mean)(posterior, slot, point)

    def covariance(a, b):
        return 2 * np.exp(-0.5 * (((a[:, None] - b) / lengthscale) ** 2).sum(axis=-1))

    cross = covariance(query, x)
    expected = 2 - np.diag(cross @ np.linalg.solve(covariance(x, x), cross.T))
    np.testing.assert_allclose(jax.jit(posterior_variance)(posterior, query), expected, atol=1e-6)
    again = jax.jit(condition_on_mean)(posterior, 4, x[0])
    np.testing.assert_allclose(jax.jit(posterior_variance)(again, query), expected, atol=1e-6)
