import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxfront import core

pytestmark = pytest.mark.usefixtures("x64")


@jax.jit
def solve(start, upper, wall, evaluations):
    """A narrow bowl around (1, 2), NaN where x₀ > wall, with a curvature that is wrong on purpose."""

    def bowl(x):
        return jnp.where(x[0] > wall, jnp.nan, jnp.cosh(x[0] - 1) + 20 * (x[1] - x[0] - 1) ** 2)

    def evaluate(x):
        return core.Evaluation(*jax.value_and_grad(bowl)(x), jnp.eye(2), extra=2 * x)

    return core.minimize(evaluate, start, jnp.full(2, -9.0), upper, evaluations=evaluations, tolerance=1e-12)


START, OPEN = np.array([-3.0, 3.0]), np.array([9.0, 9.0])


@pytest.mark.parametrize("wall", [99.0, 1.05])
def test_finds_the_minimum_even_beside_nan(wall):
    found = solve(START, OPEN, wall, 200)
    assert found.status == core.CONVERGED
    np.testing.assert_allclose(found.theta, [1, 2], atol=1e-3)
    np.testing.assert_array_equal(found.best.extra, 2 * found.theta)


def test_keeps_to_its_bounds():
    np.testing.assert_allclose(solve(START, np.array([0.0, 9.0]), 99.0, 200).theta, [0, 1], atol=1e-3)


def test_never_goes_uphill_and_says_when_steps_ran_out():
    runs = [solve(START, OPEN, 99.0, steps) for steps in range(1, 8)]
    assert all(run.status == core.OUT_OF_STEPS for run in runs)
    assert (np.diff([run.best.value for run in runs]) <= 0).all()


def test_a_start_that_is_not_finite_fails():
    assert solve(START, OPEN, -5.0, 200).status == core.FAILED


def test_a_start_from_which_every_step_downhill_is_nan_fails():
    found = solve(START, OPEN, START[0], 200)
    assert found.status == core.FAILED
    np.testing.assert_array_equal(found.theta, START)
