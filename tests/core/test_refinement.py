import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import minimize

import jaxfront as jf
from jaxfront.core.refinement import Starts, Walls, project, refine

pytestmark = pytest.mark.usefixtures("x64")


def test_reaches_a_concave_front_and_stops_at_a_margin():
    mop2, x = jf.problems.mop2(), np.array([[-0.5, 0.3], [0.2, -0.4], [0.9, 0.6]])

    def problem(x):
        return mop2(x), x[:, :1] - 0.4

    starts = Starts(x, mop2(x), np.full_like(x, -2), np.full_like(x, 2), np.full(3, 0.1))
    walls = Walls(np.zeros((0, 2)), np.zeros(0), np.zeros(0, bool))
    found = jax.jit(lambda starts: refine(problem, starts, walls, jnp.ones(2), 200))(starts)
    np.testing.assert_allclose(found.x[:2, 0], found.x[:2, 1], atol=0.01)
    assert (found.y[:2] < mop2(x)[:2]).all()
    assert 0.38 < found.x[2, 0] <= 0.4
    assert not found.violation.any()


def test_projection_is_the_nearest_point():
    matrix, bound = np.array([[1.0, 1, 1], [1, -1, 0]]) / 2, np.array([0.5, 0.1])
    x = np.random.default_rng(0).uniform(-1, 2, (6, 3))
    found = jax.jit(project)(x, 0.0, 1.0, Walls(matrix, bound, np.array([True, False])), 500)
    limits = [{"type": kind, "fun": lambda p, i=i: bound[i] - matrix[i] @ p} for i, kind in enumerate(["eq", "ineq"])]
    for start, point in zip(x, found, strict=True):
        nearest = minimize(
            lambda p, s=start: ((p - s) ** 2).sum(), start, bounds=[(0, 1)] * 3, constraints=limits, tol=1e-12
        )
        np.testing.assert_allclose(point, nearest.x, atol=1e-6)
