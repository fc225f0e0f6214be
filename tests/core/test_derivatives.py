"""Every kernel's first and second derivatives agree with finite differences, in any direction and in both modes."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from jaxfront import core
from jaxfront.execution.precision import cast
from tests.core.test_transforms import CALLS, HYPER, ROWS, X, Y, name, quickly_compiled

pytestmark = pytest.mark.usefixtures("x64")

# These loop until they are done, so the reverse mode raises.
FORWARD_ONLY = {"minimize", "pivoted_cholesky", "skeleton", "train_exact", "train_sparse"}
# Steps and relative tolerances. A spectrum interpolates a fine table, and a fit stops only near its optimum.
DIFFERENCES = {"spectrum": (1e-8, 1e-4), "fit": (3e-3, 2e-2)}

WIDE = np.random.default_rng(1).random((4, 6))
PADDED = ROWS._replace(mask=np.arange(8) < 5)


def posterior_of(hyper, rows):
    return core.exact_posterior(hyper, rows, core.MATERN52, core.solve(hyper, rows, core.MATERN52)[1])[0]


def moments_at_the_rows(hyper, x):
    posterior = posterior_of(hyper, ROWS)
    return core.posterior_mean(posterior, x), core.posterior_variance(posterior, x)


def means_at_the_rows(hyper, x):
    return core.direct_means(posterior_of(hyper, ROWS), x[None])


def slack_with_padding(hyper):
    return core.conditioning(posterior_of(hyper, PADDED))


def volume_of_repeated_rows(y):
    return core.hypervolume(jnp.concatenate([y, y[:4], jnp.full_like(y[:2], jnp.nan)]), jnp.ones(y.shape[1]))


def volume_with_a_shared_value(y):
    return core.hypervolume(y.at[:4, 0].set(y[0, 0]), jnp.ones(y.shape[1]))


def bound_at_the_rows(hyper, x):
    blocks = jax.tree.map(lambda array: array[None], ROWS)
    return core.collapsed_bound(hyper, blocks, core.Inducing(x, np.ones(len(x), bool)), core.MATERN52)


# Where a formula has a kink or a root of zero, although the function is smooth.
EDGES = [
    (core.correlation, WIDE, WIDE, core.MATERN52),
    (moments_at_the_rows, HYPER, X),
    (means_at_the_rows, HYPER, X),
    (bound_at_the_rows, HYPER, X[:4]),
    (slack_with_padding, HYPER),
    (volume_of_repeated_rows, X),
    (volume_with_a_shared_value, Y),
]


def floats(tree):
    return [leaf for leaf in jax.tree.leaves(tree) if jnp.issubdtype(leaf.dtype, jnp.floating)]


def along_a_line(kernel, arguments):
    """The kernel as a number: a weighted sum of its results, at a distance t from `arguments` in some direction."""

    def weighted(t, direction, weights):
        steps = iter(direction)
        moved = jax.tree.map(lambda a: a + t * next(steps) if floats(a) else a, arguments)
        pairs = zip(floats(kernel(*moved)), weights, strict=True)
        terms = [jnp.sum(result * weight, where=~jnp.isinf(result)) for result, weight in pairs]
        return sum(terms, 0 * t)

    return weighted


def direction_from(leaf, rng):
    direction = rng.uniform(-0.1, 0.1, leaf.shape)
    # A symmetric matrix must stay so.
    is_symmetric = leaf.ndim == 2 and np.array_equal(leaf, np.transpose(np.asarray(leaf)))
    return direction + direction.T if is_symmetric else direction


def with_slope(function):
    return lambda t, *line: jax.jvp(lambda t: function(t, *line), (t,), (1.0,))


def check(call):
    kernel = call[0]
    arguments = jax.tree.map(jnp.asarray, cast(call[1:], "float64"))
    results = floats(jax.eval_shape(kernel, *arguments))
    step, tolerance = DIFFERENCES.get(name(call), (1e-5, 1e-4))
    function = along_a_line(kernel, arguments)
    forward = quickly_compiled(with_slope(with_slope(function)))
    # `jax.hessian` is the forward mode over the reverse one.
    reverse = quickly_compiled(with_slope(jax.grad(function)))

    @settings(max_examples=4, phases=[Phase.generate])
    @given(st.integers(0, 2**32 - 1))
    def along_any_line(seed):
        rng = np.random.default_rng([seed, 1])
        line = [direction_from(leaf, rng) for leaf in floats(arguments)], [rng.uniform(-1, 1, r.shape) for r in results]
        (_, slope), (_, bend) = forward(0.0, *line)
        ahead, behind = (np.array(forward(t, *line)[0]) for t in (step, -step))
        agrees = partial(np.testing.assert_allclose, rtol=tolerance, atol=1e-13 / step, equal_nan=False)
        agrees([slope, bend], (ahead - behind) / (2 * step))
        if name(call) in FORWARD_ONLY:
            with pytest.raises(ValueError, match="Reverse-mode differentiation does not work"):
                reverse(0.0, *line)
        else:
            agrees(reverse(0.0, *line), [slope, bend])

    along_any_line()


@pytest.mark.slow
@pytest.mark.parametrize("call", CALLS, ids=name)
def test_derivatives_match_finite_differences(call):
    """`test_every_kernel_is_listed` holds that no public function is missing from these."""
    if name(call) == "front":
        with pytest.raises(TypeError, match="has no derivative"):
            check(call)
    else:
        check(call)


@pytest.mark.slow
@pytest.mark.parametrize("call", EDGES, ids=name)
def test_derivatives_hold_at_ties_and_at_zero_distance(call):
    check(call)
