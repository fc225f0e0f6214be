"""Batched gradient steps that carry points towards a Pareto front."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxfront.core.linalg import Field, dot
from jaxfront.core.record import short_repr

# Weight of the sum of the objectives beside their maximum. It keeps a point from resting where one objective
# could still improve for nothing.
TRADE_OFF = 1e-3
_PENALTY = 2.0
# Adam (Kingma and Ba, 2015) with a short memory, since there are few steps.
_MEAN_DECAY = 0.6
_SQUARE_DECAY = 0.9
_MOMENTUM = 0.85  # of the multipliers in a projection


@short_repr
class Walls(NamedTuple):
    """Linear constraints on features, beside the box: matrix·x ≤ bound, with equality where `equal`.

    Attributes:
        matrix: (k, D) the coefficients, in rows of about unit length; k may be 0.
        bound: (k,) the right-hand sides.
        equal: (k,) true for an equality.
        vertices: (n, D) points whose convex hull to stay inside; or None.
    """

    matrix: Field
    bound: Field
    equal: Field
    vertices: Field = None


@short_repr
class Starts(NamedTuple):
    """P points to refine, each with its own aim and its own box.

    Attributes:
        x: (P, D) where each point starts.
        anchor: (P, m) the point minimises maxⱼ (yⱼ − anchorⱼ) / scaleⱼ.
        lower: (P, D) its box's lower corner, equal to `upper` where a feature is held.
        upper: (P, D) the upper corner.
        rate: (P,) the length of the first step.
    """

    x: Field
    anchor: Field
    lower: Field
    upper: Field
    rate: Field


@short_repr
class Refined(NamedTuple):
    """The best that each point saw.

    Attributes:
        x: (P, D) the best features.
        y: (P, m) the objectives there.
        violation: (P,) the sum of its positive margins.
    """

    x: Field
    y: Field
    violation: Field


class _Moments(NamedTuple):
    mean: Array  # (P, D) of the slopes
    square: Array  # (P, D)


class _State(NamedTuple):
    x: Array  # (P, D)
    moments: _Moments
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

    def ascend(_: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
        multipliers, velocity = state
        excess = dot(moved(multipliers), walls.matrix.T) - walls.bound
        # That step is short where most features rest on the box, so it gathers speed until it overshoots.
        pushed = multipliers + rate * excess + jnp.where(velocity * excess > 0, _MOMENTUM * velocity, 0)
        pushed = jnp.where(walls.equal, pushed, jnp.maximum(pushed, 0))
        return pushed, pushed - multipliers

    zeros = jnp.zeros((len(x), len(walls.bound)), x.dtype)
    return moved(lax.fori_loop(0, iterations, ascend, (zeros, zeros))[0])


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
    # In a tiny box, ordinary slopes are steep. The square of the steepest must still fit float32.
    sides = starts.upper - starts.lower
    steepest = 1e6 / jnp.where(sides > 0, jnp.clip(sides, 1e-9, 1), 1)

    def step(i: Array, state: _State) -> _State:
        taken = jnp.asarray(i, state.x.dtype)
        decay = 0.02 ** (taken / jnp.asarray(steps, taken.dtype))
        softness = 0.05 * decay**1.5
        (y, margins), pull_back = jax.vjp(problem, state.x)
        gaps = (y - starts.anchor) / scale
        largest = jnp.max(lax.stop_gradient(gaps), axis=1)

        # The slope of softness · log Σ exp(gap / softness), of the trade-off, and of a penalty on the margins. That
        # starts just inside a constraint, so that the steps settle on its feasible side.
        shares = jnp.exp((gaps - largest[:, None]) / softness)
        weights = (shares / jnp.sum(shares, axis=1, keepdims=True) + TRADE_OFF) / scale
        penalties = _PENALTY * (margins > -softness / 2).astype(margins.dtype)
        (slope,) = pull_back((weights.astype(y.dtype), penalties))
        # An infinite slope, as of √x at 0, still says which way to go.
        slope = jnp.clip(jnp.where(jnp.isnan(slope), 0, slope), -steepest, steepest)

        best = state.best
        seen = Refined(x=state.x, y=y, violation=jnp.sum(jnp.maximum(margins, 0), axis=1))
        cost = largest + TRADE_OFF * jnp.sum(y / scale, axis=1)
        better = (seen.violation < best.violation) | ((seen.violation == best.violation) & (cost < state.best_cost))
        better &= jnp.isfinite(cost)
        x, moments = _move(state, slope, starts._replace(rate=starts.rate * decay), walls, taken + 1)
        return _State(
            x=x,
            moments=moments,
            best=jax.tree.map(lambda new, old: jnp.where(better, new.T, old.T).T, seen, best),
            best_cost=jnp.where(better, cost, state.best_cost),
        )

    worst = jnp.full(len(starts.x), jnp.inf, starts.x.dtype)
    zeros = jnp.zeros_like(starts.x)
    unseen = Refined(x=starts.x, y=starts.anchor + jnp.inf, violation=worst)
    first = _State(x=starts.x, moments=_Moments(mean=zeros, square=zeros), best=unseen, best_cost=worst)
    return lax.fori_loop(0, steps, step, first).best


def _move(state: _State, slope: Array, starts: Starts, walls: Walls, count: Array) -> tuple[Array, _Moments]:
    """Step number `count`, from 1."""
    x = state.x
    rate = starts.rate[:, None]
    if walls.vertices is not None:
        # Frank and Wolfe (1956): a step towards a vertex never leaves the hull.
        free = starts.lower < starts.upper
        moments = _updated(state.moments, jnp.where(free, slope, 0))
        target = walls.vertices[jnp.argmin(dot(moments.mean, walls.vertices.T), axis=1)]
        return jnp.where(free, x + jnp.minimum(3 * rate, 1) * (target - x), x), moments
    if len(walls.bound):
        # Adam rescales each coordinate, so the part of the slope that a wall blocks must go first.
        nudge = rate / (jnp.max(jnp.abs(slope), axis=1, keepdims=True) + 1e-12)
        slope = (x - project(x - nudge * slope, starts.lower, starts.upper, walls)) / nudge
    moments = _updated(state.moments, slope)
    mean = moments.mean / (1 - _MEAN_DECAY**count)
    # The floor stands under the root, which has no derivative at zero.
    size = jnp.sqrt(moments.square / (1 - _SQUARE_DECAY**count) + 1e-24)
    return project(x - rate * mean / size, starts.lower, starts.upper, walls), moments


def _updated(moments: _Moments, slope: Array) -> _Moments:
    return _Moments(
        mean=_MEAN_DECAY * moments.mean + (1 - _MEAN_DECAY) * slope,
        square=_SQUARE_DECAY * moments.square + (1 - _SQUARE_DECAY) * slope**2,
    )
