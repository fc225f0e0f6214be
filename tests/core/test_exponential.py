import jax
import numpy as np
import pytest

from jaxfront.core.exponential import decay

pytestmark = pytest.mark.usefixtures("x64")


def test_it_is_the_exponential_to_rounding():
    u = np.concatenate([np.geomspace(1e-20, 700, 20_000), np.linspace(0, 2, 20_000)])
    assert (np.abs(np.asarray(decay(u)) / np.exp(-u) - 1) <= 3 * (1 + u) * np.finfo(float).eps).all()


def test_the_ends_of_the_range():
    np.testing.assert_array_equal(decay(np.array([0, 720, 1e300, np.inf, np.nan])), [1, 0, 0, 0, np.nan])


def test_derivatives_of_any_order():
    slopes = jax.grad(decay)(0.7), jax.hessian(decay)(0.7)
    np.testing.assert_allclose(slopes, [-np.exp(-0.7), np.exp(-0.7)], rtol=1e-15)
