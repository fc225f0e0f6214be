import dataclasses

import jax
import jax.numpy as jnp
import moocore
import numpy as np
import pytest
from pymoo.problems import get_problem

from jaxfront import problems


def sample(problem, count=50):
    return np.random.default_rng(0).uniform(*problem.bounds.T, (count, len(problem.bounds)))


@pytest.mark.parametrize(
    ("problem", "options"),
    [
        (problems.zdt1(5), {"n_var": 5}),
        (problems.zdt2(20), {"n_var": 20}),
        (problems.zdt3(2), {"n_var": 2}),
        (problems.dtlz2(6, 3), {"n_var": 6, "n_obj": 3}),
        (problems.dtlz2(5, 5), {"n_var": 5, "n_obj": 5}),
        (problems.dtlz7(4, 2), {"n_var": 4, "n_obj": 2}),
        (problems.dtlz7(8, 4), {"n_var": 8, "n_obj": 4}),
        (problems.kursawe(), {}),
    ],
    ids=str,
)
def test_values_and_bounds_match_pymoo(problem, options):
    peer = get_problem(problem.name.lower(), **options)
    x = sample(problem)
    np.testing.assert_allclose(problem(x), peer.evaluate(x), rtol=1e-12, atol=1e-12)
    np.testing.assert_array_equal(problem.bounds, np.column_stack(peer.bounds()))


def test_branin_currin_at_known_points():
    problem = problems.branin_currin()
    minima = (np.array([[-np.pi, 12.275], [np.pi, 2.275], [3 * np.pi, 2.475]]) + np.array([5, 0])) / 15
    np.testing.assert_allclose(problem(minima)[:, 0], 0.397887, rtol=1e-5)
    np.testing.assert_allclose(problem([[0, 0], [0, 1]])[:, 1], [3, 3 * (1 - np.exp(-0.5))])


line = np.linspace(0, 1, 200_001)[:, None]
square = np.stack(np.meshgrid(*[np.linspace(0, 1, 700)] * 2), axis=-1).reshape(-1, 2)


@pytest.mark.parametrize(
    ("problem", "x", "tolerance"),
    [
        (problems.mop2(), (2 * line - 1) * np.ones(2) / np.sqrt(2), 2e-5),
        (problems.mop2(5), (2 * line - 1) * np.ones(5) / np.sqrt(5), 2e-5),
        (problems.zdt1(2), line * [1, 0], 1e-5),
        (problems.zdt2(2), line * [1, 0], 1e-5),
        (problems.zdt3(2), line * [1, 0], 1e-5),
        (problems.dtlz2(3, 3), np.column_stack([square, np.full(len(square), 0.5)]), 2e-3),
        (problems.branin_currin(), square * [0.13, 0.2] + [0, 0.8], 2e-3),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_fine_grid_approaches_the_stated_hypervolume_from_below(problem, x, tolerance):
    shortfall = 1 - moocore.hypervolume(problem(x), ref=problem.ref) / problem.hypervolume
    assert 0 < shortfall < tolerance


@pytest.mark.parametrize("problem", [problems.dtlz2(), problems.branin_currin()], ids=str)
def test_traces_with_leading_axes_and_has_a_gradient_at_the_corner(problem):
    x = sample(problem, 6).reshape(2, 3, -1)
    np.testing.assert_allclose(jax.jit(problem)(x), problem(x), rtol=1e-4, atol=1e-6)
    assert np.isfinite(jax.jit(jax.jacfwd(problem))(jnp.asarray(problem.bounds[:, 0]))).all()


def test_numpy_float32_gives_numpy_float64():
    y = problems.mop2()(np.zeros(2, np.float32))
    assert type(y) is np.ndarray
    np.testing.assert_allclose(y, [1 - np.exp(-1)] * 2, rtol=1e-15)


def test_is_hashable_and_immutable():
    problem = problems.mop2()
    assert len({problem, problems.mop2(2), problems.mop2(3)}) == 2
    problem.bounds[:] = 0
    assert problem.bounds.tolist() == [[-2, 2], [-2, 2]]
    with pytest.raises(dataclasses.FrozenInstanceError):
        problem.name = "other"


def test_bad_sizes_are_refused():
    with pytest.raises(ValueError, match=r"shape \(3,\).*\(\.\.\., 2\)"):
        problems.mop2()(np.zeros(3))
    with pytest.raises(ValueError, match="at least 4 parameters"):
        problems.dtlz2(3, 4)
    with pytest.raises(ValueError, match="at least 2 objectives"):
        problems.dtlz7(3, 1)
