import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxfront import core
from jaxfront.core.interpolation import interpolate, skeleton_stages

pytestmark = pytest.mark.usefixtures("x64")

OFFSETS = np.random.default_rng(0).uniform(-1, 1, (512, 2))
ALLOWED = 1e-3
MARK = 1.0  # added to the rows that are computed at every offset


def process(kernel, lengthscale):
    rng = np.random.default_rng(1)
    centres = rng.uniform(-2, 2, (20, 2)) / lengthscale
    return core.Posterior(kernel, np.full(2, lengthscale), 1.0, 0.0, centres, rng.standard_normal(20), np.eye(20))


def waves(x, nodes):
    """sin(x·δ), which is rougher the longer x is."""
    offsets = jnp.asarray(OFFSETS)
    if nodes is None:
        return jnp.sin(x @ offsets.T) + MARK
    return jnp.sin(x @ offsets[nodes].T)


def four_stages(posterior):
    return skeleton_stages(jnp.asarray(OFFSETS) / posterior.lengthscale, posterior.kernel, stages=4)


def interpolated(function, stages, x):
    def of_wanted_rows(nodes, wanted):
        return jnp.where(wanted[:, None], function(x, nodes), jnp.nan)

    return interpolate(of_wanted_rows, stages, unit=jnp.ones(len(x)), allowed=lambda size: ALLOWED)


@jax.jit
def interpolated_waves(posterior, x):
    return interpolated(waves, four_stages(posterior), x)


@pytest.mark.parametrize("kernel", [core.SE, core.MATERN52])
def test_smooth_rows_are_interpolated_and_rough_ones_exact(kernel):
    x = np.geomspace(0.1, 50, 24)[:, None] * [0.6, 0.8]
    errors = interpolated_waves(process(kernel, 10.0), x) - np.sin(x @ OFFSETS.T)
    exact = errors.mean(axis=1) > MARK / 2
    errors = np.sqrt(np.mean((errors - MARK * exact[:, None]) ** 2, axis=1))
    assert (errors < ALLOWED).all()
    assert not exact[:8].any()
    assert exact[-4:].all()


def test_a_row_does_not_depend_on_the_others():
    x = np.geomspace(0.1, 50, 24)[:, None] * [0.6, 0.8]
    posterior = process(core.MATERN52, 10.0)
    alone = interpolated_waves(posterior, np.tile(x[3], (24, 1)))[0]
    np.testing.assert_allclose(interpolated_waves(posterior, x)[3], alone, rtol=0, atol=1e-14)


def test_a_peak_between_distant_nodes_is_not_missed():
    stages = jax.jit(four_stages)(process(core.SE, 0.01))
    peak = np.zeros((1, len(OFFSETS)))
    peak[0, np.setdiff1d(np.arange(len(OFFSETS)), stages.nodes)[0]] = 1

    def function(x, nodes):
        return jnp.asarray(peak)[:, slice(None) if nodes is None else nodes]

    np.testing.assert_array_equal(interpolated(function, stages, jnp.zeros((1, 2))), peak)


def test_a_skeleton_that_explains_the_offsets_gives_the_mean_at_all_of_them():
    posterior = process(core.SE, 3.0)
    x = np.array([[0.0, 0.0], [1.0, -0.5]])
    nodes, mix, needed = core.skeleton(posterior, jnp.asarray(OFFSETS), rank=128)
    assert needed < 128
    found = core.neighbourhood_means(posterior, core.Neighbourhood(nodes, mix=mix), x)
    np.testing.assert_allclose(found, core.direct_means(posterior, x[:, None] + OFFSETS), rtol=0, atol=1e-6)
