"""Every kernel works under `jit` and `vmap`, follows its input's dtype, and lowers for a TPU."""

import inspect
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxfront as jf
from jaxfront import core
from jaxfront.execution import tiling
from jaxfront.execution.precision import cast, computing
from jaxfront.execution.programs import _CPU_OPTIONS, Effort
from jaxfront.front import search

rng = np.random.default_rng(0)
X, Y, MASK = rng.random((8, 2)), rng.random((8, 3)), np.arange(8) < 7
HYPER, ROWS = core.Hyper(np.log([0.4, 0.6]), 0.1, -3.0, 0.2), core.Rows(X, Y[:, 0], np.zeros(8), MASK)
BLOCKS, INDUCING = jax.tree.map(lambda a: a.reshape(2, 4, *a.shape[1:]), ROWS), core.Inducing(X[:4], MASK[:4])
PROCESS = core.Posterior(core.SE, np.array([0.4, 0.6]), 1.5, 0.2, 2 * X, Y[:, 1], np.tril(rng.random((8, 8))) / 40)
THETA = np.array([-1.0, -1, 0, -3, 0])
TRAINING = core.Training(1, core.Prior(THETA, np.eye(5), THETA - 4, THETA + 4, np.arange(5)), THETA, 3, 0.01)
BOXES = core.Boxes(np.ones((1, 3)), np.full((1, 3), -1), np.zeros((1, 3), int))
TABLE = np.random.default_rng(1).random((30, 4))
WAVES = core.Spectrum(X, np.full(8, 1 / 8))


def minimize(start):
    def evaluate(x):
        return core.Evaluation(jnp.sum(x**2), 2 * x, 3 * jnp.eye(2, dtype=x.dtype), x)

    return core.minimize(evaluate, start, start - 5, start + 5)


def refine(starts, walls, scale):
    return core.refine(lambda x: ((x - 0.5) ** 2, x[:, :1] - 0.9), starts, walls, scale, 3)


def front(bounds):
    return core.front(lambda x: jnp.hstack([x**2, (x - bounds[0, 1] / 2) ** 2]), bounds, jax.random.key(0), size=8)


def robustness(x, offsets, tolerance):
    return core.robustness(jnp.sin, x, offsets, tolerance)


def exact_posterior(hyper, rows):
    return core.exact_posterior(hyper, rows, 1, core.solve(hyper, rows, 1)[1])


def sparse_posterior(*arguments):
    # The signs of a triangular root's rows are arbitrary.
    posterior, held_out = core.sparse_posterior(*arguments)
    return posterior._replace(root=jnp.abs(posterior.root)), held_out


CALLS = [
    (core.correlation, X, X[:3], 1),
    (partial(core.pivoted_cholesky, rank=4), X, MASK, 0, 1e-3),
    (core.log_marginal_likelihood, HYPER, ROWS, 1),
    (core.solve, HYPER, ROWS, 0),
    (exact_posterior, HYPER, ROWS),
    (core.collapsed_bound, HYPER, BLOCKS, INDUCING, 1),
    (sparse_posterior, HYPER, BLOCKS, INDUCING, 1),
    (minimize, X[0]),
    (
        core.fit,
        TABLE[:, :2],
        np.sin(3 * TABLE[:, :2].cumsum(axis=1)) + TABLE[:, 2:] / 2,
        np.array([[0.0, 1.0], [-1.0, 2.0]]),
    ),
    (core.train_exact, TRAINING, ROWS),
    (core.train_sparse, TRAINING, BLOCKS, INDUCING, 9 * np.eye(5)),
    (core.posterior_mean, PROCESS, X),
    (core.posterior_variance, PROCESS, X),
    (core.posterior_covariance, PROCESS, X, X[:3]),
    (core.direct_means, PROCESS, X.reshape(2, 4, 2)),
    (core.product_factor, PROCESS, X / 9),
    (core.neighbourhood_means, PROCESS, core.Neighbourhood(X[:3] / 9, Y, Y.T), X),
    (partial(core.skeleton, rank=3), PROCESS, X),
    (robustness, X, X[:3] / 9, X[0]),
    (core.steadiness, [Y, 2 * Y], X, X[0]),
    (core.dominates, Y, Y[::-1]),
    (core.is_nondominated, Y),
    (core.hypervolume, X, np.ones(2)),
    (core.hypervolume, Y, np.ones(3)),
    (refine, core.Starts(X, X, 0 * X, 0 * X + 1, Y[:, 0] / 9), core.Walls(X[:1], np.ones(1), ~MASK[:1]), X[0]),
    (front, np.array([[-1.0, 2]])),
    (core.conditioning, PROCESS),
    (core.spectrum, 1, 0.01, Y[:, 0], X),
    (core.draw_paths, PROCESS, PROCESS.root, WAVES, rng.random((3, 2, 8)), Y.T),
    (core.path_values, PROCESS, core.Paths(X, rng.random((3, 2, 8)), Y.T), X),
    (core.log_ehvi, Y, Y / 2, BOXES),
    (core.log_parego, np.stack([Y, 2 * Y]), Y[0], 0.5),
    (core.log_sms_ego, Y, BOXES),
]


def quickly_compiled(function):
    return jax.jit(function, compiler_options=_CPU_OPTIONS[Effort.LEAST])


def name(call):
    return getattr(call[0], "func", call[0]).__name__


def assert_lowers_for_tpu(kernel, arguments):
    with computing("float32"):
        module = jax.export.export(jax.jit(kernel), platforms=["tpu"])(*cast(arguments, "float32")).mlir_module()
    assert "f64" not in "".join(line.split("loc(")[0] for line in module.splitlines())


def test_every_kernel_is_listed():
    assert {name(call) for call in CALLS} == {n for n in core.__all__ if inspect.isfunction(getattr(core, n))}


@pytest.mark.parametrize("call", CALLS, ids=name)
def test_lowers_for_a_tpu_in_float32(call):
    assert_lowers_for_tpu(call[0], call[1:])


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("call", CALLS, ids=name)
def test_float32_stays_float32_in_64_bit_mode(call):
    results = jax.tree.leaves(jax.eval_shape(call[0], *cast(call[1:], "float32")))
    assert not [result for result in results if result.dtype == np.float64]


def another(leaf):
    """What another study might have in the place of `leaf`: other numbers, other padding, the other kernel."""
    if leaf.dtype == bool:
        return np.roll(leaf, 1)
    if leaf.dtype.kind == "f":
        return leaf * np.random.default_rng(leaf.size).uniform(0.9, 1.1, leaf.shape)
    return 1 - leaf if leaf.ndim == 0 and leaf in (core.SE, core.MATERN52) else leaf


@pytest.mark.slow
@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("call", CALLS, ids=name)
def test_a_batch_of_distinct_members_gives_each_its_own_result(call):
    first = cast(call[1:], "float64")
    members = first, jax.tree.map(another, first)
    batched = quickly_compiled(jax.vmap(call[0]))(*jax.tree.map(lambda *leaves: np.stack(leaves), *members))
    single = quickly_compiled(call[0])
    expected = jax.tree.map(lambda *leaves: np.stack(leaves), *(single(*member) for member in members))
    # A search turns a difference of one rounding into other points of the same front.
    atol = 0.02 if call[0] is front else 1e-9
    jax.tree.map(partial(np.testing.assert_allclose, rtol=1e-7, atol=atol, equal_nan=False), batched, expected)


@pytest.mark.slow
def test_every_program_of_a_float32_models_analyses_lowers_for_a_tpu(fit_mop2, monkeypatch):
    model, lowered, compiled = fit_mop2(40, 0.05, precision="float32"), set(), tiling.compiled

    def lower_and_run(kernel, *arguments):
        if kernel not in lowered:
            assert not jax.enable_x64.value
            assert_lowers_for_tpu(kernel, jax.device_get(arguments))
            lowered.add(kernel)
        return compiled(kernel)(*arguments)

    for module in (tiling, search):
        monkeypatch.setattr(module, "compiled", lambda kernel, *_, **__: partial(lower_and_run, kernel))
    monkeypatch.setattr(search, "compile_ahead", lambda *_, **__: None)
    jf.choose(jf.front_uncertainty(model, draws=8).front)
    jf.suggest(model, 2)
    assert len(lowered) > 8
