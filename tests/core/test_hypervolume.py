import jax
import moocore
import numpy as np
import pytest

from jaxfront.core.hypervolume import hypervolume


def exact(y, ref):
    inside = y[(y < ref).all(axis=1)]
    return moocore.hypervolume(inside, ref) if len(inside) else 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("m", [2, 3])
def test_a_batch_matches_moocore_with_ties_padding_and_outsiders(m, dtype):
    rng = np.random.default_rng(m)
    y = np.vstack([rng.uniform(0, 5, (100, 9, m)), rng.choice([0, 1, 2, 3, 4, 5, np.inf, np.nan], (300, 9, m))])
    ref = np.array([4, 4.5, 3][:m])
    with jax.enable_x64(True):
        volumes = jax.jit(jax.vmap(hypervolume, (0, None)))(y.astype(dtype), ref.astype(dtype))
    assert volumes.dtype == dtype
    tolerance = 1000 * np.finfo(dtype).eps
    np.testing.assert_allclose(volumes, [exact(rows, ref) for rows in y], rtol=0, atol=tolerance)


@pytest.mark.parametrize("m", [2, 3])
def test_gradient_matches_differences_and_skips_rows_that_add_nothing(m):
    y, ref = np.random.default_rng(0).dirichlet(np.ones(m), 6), np.ones(m)
    # Copies that are worse in one objective and tie in the others, padding, and a row beyond ref.
    idle = np.vstack([*(y + 0.01 * step for step in np.eye(m)), np.full(m, np.nan), np.full(m, 2)])
    with jax.enable_x64(True):
        gradient = np.asarray(jax.jit(jax.grad(hypervolume))(np.vstack([idle, y]), ref))
    steps = 1e-6 * np.eye(y.size).reshape(-1, *y.shape)
    differences = [(exact(y + step, ref) - exact(y - step, ref)) / 2e-6 for step in steps]
    np.testing.assert_allclose(gradient[len(idle) :].ravel(), differences, atol=1e-8)
    np.testing.assert_allclose(gradient[: len(idle)], 0, atol=1e-15)


@pytest.mark.parametrize("m", [2, 3])
def test_no_rows(m):
    assert jax.jit(hypervolume)(np.empty((0, m)), np.ones(m)) == 0


def test_four_objectives_are_sent_to_the_host_function():
    with pytest.raises(ValueError, match=r"jaxfront\.hypervolume"):
        hypervolume(np.eye(4), np.ones(4))
