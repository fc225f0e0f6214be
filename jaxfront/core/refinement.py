"""Batched gradient steps that carry points towards a Pareto front."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax
from jax.typing import ArrayLike

from jaxfront.core.linalg import Field, dot

# Weight of the sum of the objectives beside their maximum. It keeps a point from resting where one objective
# could still improve for nothing.
TRADE_OFF = 1e-3
_PENALTY = 2.0
_ADAM = optax.scale_by_adam(b1=0.6, b2=0.9, eps=1e-12)


class Walls(NamedTuple):
    """Linear constraints on features, beside the box: matrix·x ≤ bound, with equality where `equal`."""

    matrix: Field  # (k, D) with rows of about unit length; k may be 0
    bound: Field  # (k,)
    equal: Field  # (k,)
    vertices: Field = None  # (n, D) stay inside their convex hull


class Starts(NamedTuple):
    """P points to refine, each with its own aim and its own box."""

    x: Field  # (P, D)
    anchor: Field  # (P, m) the point minimises maxⱼ (yⱼ − anchorⱼ) / scaleⱼ
    lower: Field  # (P, D) equal to `upper` where a feature is held
    upper: Field  # (P, D)
    rate: Field  # (P,) the length of the first step


class Refined(NamedTuple):
    """The best that each point saw."""

    x: Field  # (P, D)
    y: Field  # (P, m)
    violation: Field  # (P,) the sum of its positive margins


class _State(NamedTuple):
    x: Array  # (P, D)
    adam: optax.OptState
    best: Refined
    best_cost: Array  # (P,)


def project(x: Array, lower: Array, upper: Array, walls: Walls, iterations: ArrayLike = 30) -> Array:
    """The nearest points (P, D) inside the box and the walls, by dual ascent (Uzawa's method)."""
    if not len(walls.bound):
        return jnp.clip(x, lower, upper)

    # Gershgorin's bound on the curvature, over the features that can move, gives each multiplier a safe step.
    sizes = jnp.abs(walls.matrix)
    curvature = dot(jnp.broadcast_to(lower < upper, x.shape) * jnp.sum(sizes, axis=0), sizes.T)
    rate = jnp.where(curvature > 0, 1 / curvature, 0)

    def moved(multipliers: Array) -> Array:
        return jnp.clip(x - dot(multipliers, walls.matrix), lower, upper)

    def ascend(_: int, multipliers: Array) -> Array:
        multipliers = multipliers + rate * (dot(moved(multipliers), walls.matrix.T) - walls.bound)
        return jnp.where(walls.equal, multipliers, jnp.maximum(multipliers, 0))

    return moved(lax.fori_loop(0, iterations, ascend, jnp.zeros((len(x), len(walls.bound)), x.dtype)))


def refine(
    problem: Callable[[Array], tuple[Array, Array]],
    starts: Starts,
    walls: Walls,
    scale: Array,
    steps: ArrayLike,
) -> Refined:
    """Take `steps` Adam steps from each start, on a smooth maximum of its distances from its anchor.

    `problem` maps points (P, D), row by row, to objectives (P, m) to minimise and margins (P, c) to keep at or below
    zero. Pass it as a `jax.tree_util.Partial` under `jit`. `scale` (m,) is each objective's unit. A maximum, unlike a
    weighted sum, reaches the concave parts of a front: this is Wierzbicki's (1980) achievement scalarisation. Feasible
    points beat infeasible ones, whatever their value.
    """

    def loss(x: Array, softness: Array) -> tuple[Array, tuple[Refined, Array]]:
        y, margins = problem(x)
        gaps = (y - starts.anchor) / scale
        level = TRADE_OFF * jnp.sum(y / scale, axis=1)
        smooth = softness * jax.nn.logsumexp(gaps / softness, axis=1) + level
        # The penalty starts just inside a constraint, so that the steps settle on its feasible side.
        penalty = _PENALTY * jnp.sum(jnp.maximum(margins + softness / 2, 0), axis=1)
        seen = Refined(x=x, y=y, violation=jnp.sum(jnp.maximum(margins, 0), axis=1))
        return jnp.sum(smooth + penalty), (seen, jnp.max(gaps, axis=1) + level)

    def step(i: Array, state: _State) -> _State:
        x, adam, best, best_cost = state
        decay = 0.02 ** (jnp.asarray(i, x.dtype) / jnp.asarray(steps, x.dtype))
        slope, (seen, cost) = jax.grad(loss, has_aux=True)(x, 0.05 * decay**1.5)
        better = (seen.violation < best.violation) | ((seen.violation == best.violation) & (cost < best_cost))
        better &= jnp.isfinite(cost)
        best = jax.tree.map(lambda new, old: jnp.where(better, new.T, old.T).T, seen, best)
        # An infinite slope, as of √x at 0, still says which way to go.
        slope = jnp.clip(jnp.nan_to_num(slope), -1e6, 1e6)
        x, adam = _move(x, slope, adam, starts._replace(rate=starts.rate * decay), walls)
        return _State(x=x, adam=adam, best=best, best_cost=jnp.where(better, cost, best_cost))

    worst = jnp.full(len(starts.x), jnp.inf, starts.x.dtype)
    unseen = Refined(x=starts.x, y=starts.anchor + jnp.inf, violation=worst)
    first = _State(x=starts.x, adam=_ADAM.init(starts.x), best=unseen, best_cost=worst)
    return lax.fori_loop(0, steps, step, first).best


def _move(x: Array, slope: Array, adam: optax.OptState, starts: Starts, walls: Walls) -> tuple[Array, optax.OptState]:
    rate = starts.rate[:, None]
    if walls.vertices is not None:
        # Frank and Wolfe (1956): a step towards a vertex never leaves the hull.
        free = starts.lower < starts.upper
        _, adam = _ADAM.update(jnp.where(free, slope, 0), adam)
        target = walls.vertices[jnp.argmin(dot(adam.mu, walls.vertices.T), axis=1)]
        return jnp.where(free, x + jnp.minimum(3 * rate, 1) * (target - x), x), adam
    if len(walls.bound):
        # Adam rescales each coordinate, so the part of the slope that a wall blocks must go first.
        nudge = rate / (jnp.max(jnp.abs(slope), axis=1, keepdims=True) + 1e-12)
        slope = (x - project(x - nudge * slope, starts.lower, starts.upper, walls)) / nudge
    direction, adam = _ADAM.update(slope, adam)
    return project(x - rate * direction, starts.lower, starts.upper, walls), adam
