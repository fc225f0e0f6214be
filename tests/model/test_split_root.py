import numpy as np
import pytest
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist

from jaxfront import core
from jaxfront.execution.padding import pad
from jaxfront.model import split_root
from jaxfront.model.columns import latent_moments

ROWS = 300
PADDED = 320


def matern(a, b):
    r = np.sqrt(5) * cdist(a, b)
    return (1 + r + r**2 / 3) * np.exp(-r)


@pytest.mark.parametrize(
    ("lengthscale", "noise", "sorted_rows", "split_share"),
    [
        (4.0, 1e-4, False, (1, 1)),
        (0.5, 1e-2, True, (1, 1)),
        (0.5, 1e-5, False, (0.75, 0.99)),
        (9.0, 1e-12, True, (0, 0)),
    ],
)
def test_the_variance_at_many_points_keeps_its_accuracy(monkeypatch, lengthscale, noise, sorted_rows, split_share):
    monkeypatch.setattr(split_root, "SPLIT_PAYS", 0)
    rng = np.random.default_rng(0)
    rows = rng.random((ROWS, 5))
    if sorted_rows:
        rows = rows[rows[:, 0].argsort()]
    centres = rows / lengthscale
    factor = np.linalg.cholesky(matern(centres, centres) + noise * np.eye(ROWS))
    weights = rng.standard_normal(ROWS)
    posterior = core.Posterior(
        kernel=core.MATERN52,
        lengthscale=np.full(5, lengthscale),
        variance=2.0,
        constant=0.5,
        centres=pad(centres, PADDED),
        weights=pad(weights, PADDED),
        root=np.pad(solve_triangular(factor, np.eye(ROWS), lower=True), (0, PADDED - ROWS)),
    )
    x = np.vstack([rows[:100], rng.uniform(-0.2, 1.2, (2000, 5))])
    c = matern(x / lengthscale, centres)
    expected = 2 * (1 - np.sum(solve_triangular(factor, c.T, lower=True) ** 2, axis=0))

    mean, variance = latent_moments(posterior, x, "float64")
    np.testing.assert_allclose(mean, 0.5 + c @ weights, atol=1e-10)
    np.testing.assert_allclose(variance, expected, rtol=split_root.ACCURACY, atol=1e-13)
    share = np.isfinite(split_root.split_moments(posterior, x)[1]).mean()
    assert split_share[0] <= share <= split_share[1]
