import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxfront as jf
from jaxfront import core
from jaxfront.core import around
from jaxfront.fitting.synthetic import synthetic_model
from jaxfront.space.space import space_of

pytestmark = pytest.mark.usefixtures("x64")

TOP = np.exp(4.5)
OFFSETS = 0.1 * np.random.default_rng(0).standard_normal((64, 2))
X = np.array([[0.3, -0.2], [0.9, 0.5], [-1.0, 0.1]])


def plant(x):
    """Its last objective is constant."""
    return jnp.stack([jnp.sin(3 * x[0]) * x[1], x @ x, 1.0])


def test_objectives_may_come_as_a_tuple():
    found = core.robustness(lambda x: (x[0], 3 * x[1]), X[0], OFFSETS, 0.1)
    np.testing.assert_allclose(found.spread, [1, 3] * np.sqrt(np.mean(OFFSETS**2, axis=0)))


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


@pytest.mark.slow
def test_a_batch_of_models_takes_each_ones_own_sum(monkeypatch):
    monkeypatch.setattr(around, "SKELETON_PAYS", 0)
    space = space_of([(-2, 2), (-1, 5)])
    models = [
        jf.as_function(
            synthetic_model(space, kernels=[kernel] * 2, maximize=[False] * 2, lengthscales=(0.3, 0.5), seed=seed)
        )
        for seed, kernel in enumerate(["se", "matern52"])
    ]
    offsets = 0.1 * np.random.default_rng(1).standard_normal((512, 2))
    batch = jax.tree.map(lambda *parts: np.stack(parts), *models)
    found = jax.jit(jax.vmap(lambda f: core.robustness(f, X, offsets, 0.1)))(batch)
    for f, index in zip(models, found.index, strict=True):
        squares = (f.mean(X[:, None] + offsets) - f.mean(X)[:, None]) ** 2 / (0.1**2 + f.variance(X)[:, None])
        np.testing.assert_allclose(index, TOP * np.exp(-squares.sum(axis=2) / 2).mean(axis=1), atol=1e-3 * TOP)


@pytest.mark.slow
def test_offsets_are_added_on_a_log_scale_too():
    dose = np.geomspace(1, 100, 20)
    f = jf.as_function(jf.fit(dose, np.log(dose), space={"x1": jf.Real(1, 100, log=True)}))
    found = jax.jit(core.robustness)(f, np.array([[2.0], [50.0]]), np.array([[1.0]]), 0.1)
    np.testing.assert_allclose(found.spread[:, 0], np.log([3 / 2, 51 / 50]), rtol=1e-2)


def test_offsets_of_another_width_are_refused():
    with pytest.raises(ValueError, match=r"offsets \(64, 1\)"):
        core.robustness(plant, X, OFFSETS[:, :1], 0.1)
