import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxfront as jf
from jaxfront import core

pytestmark = pytest.mark.usefixtures("x64")

TOP = np.exp(4.5)
OFFSETS = 0.1 * np.random.default_rng(0).standard_normal((64, 2))
X = np.array([[0.3, -0.2], [0.9, 0.5], [-1.0, 0.1]])


def plant(x):
    """Its last objective is constant."""
    return jnp.stack([jnp.sin(3 * x[0]) * x[1], x @ x, 1.0])


def test_any_function_follows_the_definition():
    tolerance = np.array([0.1, 0.3, 0.0])
    found = jax.jit(core.robustness, static_argnums=0)(plant, X, OFFSETS, tolerance)
    a, b = np.moveaxis(X[:, None] + np.vstack([[0, 0], OFFSETS]), -1, 0)
    values = np.stack([np.sin(3 * a) * b, a**2 + b**2], axis=-1)
    changes = values[:, 1:] - values[:, :1]
    squares = (changes / tolerance[:2]) ** 2
    np.testing.assert_allclose(found.index, TOP * np.exp(-squares.sum(axis=2) / 2).mean(axis=1))
    np.testing.assert_allclose(found.by_objective[:, :2], TOP * np.exp(-squares / 2).mean(axis=1))
    np.testing.assert_allclose(found.spread[:, :2], np.sqrt(np.mean(changes**2, axis=1)))
    np.testing.assert_array_equal(found.spread[:, 2], 0)
    np.testing.assert_allclose(found.score, found.index / TOP)


def test_a_model_agrees_with_the_public_call(noisy_mop2_model):
    expected = jf.robustness(noisy_mop2_model, X, offsets=OFFSETS)
    found = jax.jit(core.robustness)(jf.as_function(noisy_mop2_model), X, OFFSETS, expected.tolerance)
    for part in ("index", "confidence", "score", "by_objective", "spread"):
        np.testing.assert_allclose(getattr(found, part), getattr(expected, part), rtol=1e-4)


def assert_right_derivatives(f):
    def measures(x):
        found = core.robustness(f, x, OFFSETS, 0.2)
        return found.score + found.spread.sum()

    def central_differences(function):
        return np.array([function(X[0] + step) - function(X[0] - step) for step in 1e-4 * np.eye(2)]) / 2e-4

    both = jax.jit(jax.value_and_grad(measures))
    np.testing.assert_allclose(both(X[0])[1], central_differences(lambda x: both(x)[0]), rtol=1e-5)
    np.testing.assert_allclose(
        jax.jit(jax.hessian(measures))(X[0]), central_differences(lambda x: both(x)[1]), rtol=1e-4, atol=1e-6
    )


@pytest.mark.slow
def test_derivatives_of_any_function():
    assert_right_derivatives(plant)


@pytest.mark.slow
def test_derivatives_of_a_model(noisy_mop2_model):
    assert_right_derivatives(jf.as_function(noisy_mop2_model))
