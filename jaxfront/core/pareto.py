"""The Pareto front of any traceable function, as one program."""

from collections.abc import Callable
from typing import NoReturn

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxfront.core.archive import Population
from jaxfront.core.domain import Box, Domain
from jaxfront.core.dominance import is_nondominated
from jaxfront.core.promotion import usual_promotion
from jaxfront.core.proposals import Round, noise_shape
from jaxfront.core.refinement import Walls
from jaxfront.core.search import ROWS, State, Task, advance, blank_state, capacity, plain_stages, schedule, sweeps
from jaxfront.core.spacing import even_subset


@usual_promotion()
def front(
    f: Callable[[Array], ArrayLike], bounds: ArrayLike, key: Array, *, size: int = 200
) -> tuple[Array, Array, Array]:
    """At most `size` evenly spaced points of the Pareto front of `f`, with every objective minimised.

    Args:
        f: a differentiable function from one point (d,) to its objectives (m,), such as the result of `fit`. Points
            where it is not finite are left out.
        bounds: (d, 2) one (low, high) for each parameter.
        key: from `jax.random.key`.

    Returns:
        `x` (size, d), `y` (size, m) in lexical order, and `mask` (size,), which marks the distinct points. They come
        first, and the other rows repeat the first. If `f` was finite nowhere, nothing is marked and `y` is NaN.

    A search has no derivative, so asking for one raises. To differentiate the objectives at the front's points, search
    with `f`'s parameters under `jax.lax.stop_gradient`, and evaluate `f` at `x` afterwards.

    >>> x, y, mask = front(lambda x: jnp.stack([x[0] ** 2, (x[0] - 1) ** 2]), [(-1, 2)], jax.random.key(0), size=5)
    >>> print(np.abs(x[:, 0]).round(1))
    [0.  0.2 0.5 0.8 1. ]
    """
    bounds = jnp.asarray(bounds)
    bounds = bounds.astype(jnp.result_type(bounds, float))
    if bounds.ndim != 2 or bounds.shape[1] != 2:
        raise ValueError(f"bounds has shape {bounds.shape}; expected (d, 2), one (low, high) for each parameter.")
    if size < 1:
        raise ValueError(f"size is {size}; expected at least 1.")
    low = bounds.min(axis=1)
    high = bounds.max(axis=1)

    def points(features: Array) -> Array:
        return (1 - features) * low + features * high

    # Tracing f once serves its shape, its values and its slopes.
    objectives = jax.jit(lambda point: jnp.atleast_1d(jnp.asarray(f(point), point.dtype)))
    shape = objectives.eval_shape(low).shape
    if len(shape) != 1:
        raise ValueError(f"f returns shape {shape} for one point; expected (m,), one value for each objective.")

    def problem(features: Array) -> tuple[Array, Array]:
        return jax.vmap(objectives)(points(features)), features[:, :0]

    task = Task(problem=problem, domain=_unit_box(len(low), low.dtype), resolution=np.zeros(shape, low.dtype))
    found = _search(task, key, size)
    rows, mask = _thinned(found, size)
    y = jnp.where(mask[0], found.y[rows], jnp.nan)
    return *_without_derivative((jnp.clip(points(found.x[rows]), low, high), y)), mask


def _unit_box(d: int, dtype: np.dtype) -> Domain:
    every = np.ones(d, bool)
    box = Box(
        lower=np.zeros(d, dtype),
        upper=np.ones(d, dtype),
        parameter=np.arange(d, dtype=np.int32),
        continuous=every,
        relaxed=every,
        in_hull=~every,
    )
    return Domain(box=box, walls=Walls(matrix=np.zeros((0, d), dtype), bound=np.zeros(0, dtype), equal=every[:0]))


def _search(task: Task, key: Array, size: int) -> Population:
    """The last archive, and the points between its neighbours."""
    (m,) = task.resolution.shape
    (d,) = task.domain.box.lower.shape
    dtype = task.resolution.dtype
    rounds = sweeps(2) + schedule(m, size)
    fills = sum(not plan.keep for plan in rounds)
    types = {"f": dtype, "i": np.int32, "b": bool}
    plans = Round._make(column.astype(types[column.dtype.kind]) for column in map(np.array, zip(*rounds, strict=True)))

    def one_round(state: State, inputs: tuple[Round, Array]) -> tuple[State, Population]:
        plan, key = inputs
        uniform = jax.random.uniform(key, noise_shape(ROWS, 2 * d, m), dtype)
        state = advance(plain_stages(), task, state, plan, uniform[:, :d], uniform[:, d:])
        return state, state.last

    blank = blank_state(kept=capacity(m), rows=ROWS, features=d, objectives=m, dtype=dtype)
    state, visited = lax.scan(one_round, blank, (plans, jax.random.split(key, len(rounds))))
    return jax.tree.map(lambda kept, each: jnp.concatenate([kept, *each[-fills:]]), state.archive.points, visited)


def _thinned(found: Population, size: int) -> tuple[Array, Array]:
    """The positions (size,) of an even subset of the non-dominated rows, in lexical order, and its mask (size,)."""
    y = jnp.where(found.violation[:, None] == 0, found.y, jnp.nan)
    *columns, order = lax.sort((*y.T, jnp.arange(len(y))), num_keys=y.shape[1])
    y = jnp.stack(columns, axis=1)
    is_new = jnp.append(True, (y[1:] != y[:-1]).any(axis=1))
    kept = is_nondominated(y) & is_new
    chosen = even_subset(y, kept, size)
    mask = jnp.arange(size) < kept.sum()
    chosen = jnp.sort(jnp.where(mask, chosen, len(y)))
    return order[jnp.where(mask, chosen, chosen[0])], mask


@jax.custom_jvp
def _without_derivative(found: tuple[Array, Array]) -> tuple[Array, Array]:
    return found


@_without_derivative.defjvp
def _refuse(primals: object, tangents: object) -> NoReturn:
    raise TypeError(
        "core.front has no derivative. Search with the parameters of f under jax.lax.stop_gradient, "
        "and then differentiate f at the points that it returns."
    )
