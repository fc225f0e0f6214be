import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxfront as jf
from jaxfront import core


def bowls(centre, x):
    """The front is the line from 0 to `centre`."""
    return jnp.stack([jnp.sum(x**2), jnp.sum((x - centre) ** 2)])


def search(centre, key):
    """Bounds may come in either order."""
    return core.front(jax.tree_util.Partial(bowls, centre), [(-1, 2), (3, -3)], key, size=50)


def test_distinct_members_of_a_batch_in_float32_with_no_transfer():
    centres = np.float32([[1, 1], [0.5, -2], [0, 0], [np.nan, 0]])
    arguments = jax.device_put(centres), jax.random.split(jax.random.key(0), 4)
    with jax.transfer_guard("disallow"):
        found = jax.jit(jax.vmap(search))(*arguments)
    x, y, mask = jax.device_get(found)
    assert x.dtype == y.dtype == np.float32
    for i in (0, 1):
        assert mask[i].all()
        assert (np.diff(y[i, :, 0]) > 0).all()
        np.testing.assert_allclose(np.sqrt(y[i]).sum(axis=1), np.linalg.norm(centres[i]), rtol=3e-3)
        np.testing.assert_allclose(x[i, [0, -1]], [[0, 0], centres[i]], atol=0.02)
        np.testing.assert_allclose(y[i, :, 1], ((x[i] - centres[i]) ** 2).sum(axis=1), atol=1e-5)
        steps = np.hypot(*np.diff(y[i], axis=0).T)
        assert steps.max() < 1.5 * steps.min()
    assert mask[2].tolist() == [True] + [False] * 49
    np.testing.assert_allclose(x[2], 0, atol=1e-3)
    assert not mask[3].any()
    assert np.isnan(y[3]).all()


@pytest.mark.slow
@pytest.mark.usefixtures("x64")
def test_three_objectives():
    problem = jf.problems.dtlz2(6, 3)
    _, y, mask = jax.device_get(
        jax.jit(lambda key: core.front(problem, problem.bounds, key, size=1000))(jax.random.key(0))
    )
    assert mask.all()
    assert len(np.unique(y, axis=0)) == 1000
    assert jf.is_nondominated(y).all()
    assert jf.hypervolume(y, problem.ref) > 0.97 * problem.hypervolume


@pytest.mark.parametrize("derivative", [jax.grad, jax.jacfwd])
def test_a_derivative_is_refused(derivative):
    with pytest.raises(TypeError, match="no derivative"):
        jax.eval_shape(derivative(lambda centre: search(centre, jax.random.key(0))[1].sum()), np.ones(2))


@pytest.mark.parametrize(
    ("f", "bounds", "message"), [(jnp.sin, [0, 1], "bounds has shape"), (jnp.diag, [(0, 1)], "f returns shape")]
)
def test_wrong_shapes_are_named(f, bounds, message):
    with pytest.raises(ValueError, match=message):
        core.front(f, bounds, jax.random.key(0))
