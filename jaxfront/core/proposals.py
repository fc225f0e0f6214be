"""The points that one round of a search tries next."""

import math
from functools import reduce
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxfront.core.archive import Archive, Population, rough_argmax
from jaxfront.core.domain import Box
from jaxfront.core.linalg import Field
from jaxfront.core.refinement import TRADE_OFF, Starts

SWEEP, DESCEND, BREED, FILL = range(4)

_FAR = 1e3  # an anchor this many extents behind the front takes its objective out of the maximum
_LEAST_REACH = 0.003  # of a nudge, as a share of a range
_MOST_REACH = 0.3
_TOURNAMENT = 32
_STRIDE = 37  # between the rows of one tournament
_DICE = 4  # random numbers for each row, beside those for its features and objectives


class Round(NamedTuple):
    """What one round does. Every field is traced, so one compiled program serves all rounds and schedules."""

    move: Field  # SWEEP, DESCEND, BREED or FILL
    count: Field  # of the points to evaluate
    keep: Field  # of the points in the archive afterwards; 0 leaves it as it is
    phase: Field = 0.5  # from 0 to 1: shifts the even places between neighbours
    # The rest is for DESCEND.
    starts: Field = 0  # of the points that take steps. Any others are put on the way from a start to its end
    steps: Field = 0
    ends: Field = 0  # of the starts that seek the best in one objective
    fresh: Field = 0  # of the last starts, which come from the round before and not from the archive
    least_rate: Field = 1.0  # the lengths of the first steps are spread evenly over the logarithms
    most_rate: Field = 1.0
    relaxed: Field = False  # whether steps and levels move as reals


def noise_shape(rows: int, features: int, objectives: int) -> tuple[int, int]:
    """The shape of the uniform random numbers that `propose` needs."""
    return rows, _DICE + objectives + features


def propose(box: Box, archive: Archive, last: Population, plan: Round, strangers: Array, noise: Array) -> Starts:
    """P points and their aims, from the `archive`, the `last` round's points and `strangers` (P, D) in the domain."""
    m = len(archive.scale)
    dice = noise[:, :_DICE].T
    aims = noise[:, _DICE : _DICE + m]
    first, second, share = _between_neighbours(archive, aims, plan)
    x = archive.points.x
    filling = x[first] + share[:, None] * (x[second] - x[first])

    nearer = x[jnp.where(share < 0.5, first, second)]
    beyond = x[first] + (2 * share[:, None] - 0.5) * (x[second] - x[first])
    mate = x[(dice[0] * archive.count).astype(jnp.int32)]
    children = _children(box, _Family(nearer, filling, beyond, mate, strangers), dice[1:], noise[:, _DICE + m :])

    start, anchor = _descents(archive, last, plan, aims)
    x = jnp.where(plan.move == FILL, filling, children)
    x = jnp.where(plan.move == DESCEND, start, x)
    x = jnp.clip(jnp.where(plan.move == SWEEP, strangers, x), box.lower, box.upper)
    moves = jnp.where(plan.relaxed, box.relaxed, box.continuous)
    return Starts(
        x=x,
        anchor=anchor,
        lower=jnp.where(moves, box.lower, x),
        upper=jnp.where(moves, box.upper, x),
        rate=plan.least_rate * jnp.exp(dice[0] * jnp.log(plan.most_rate / plan.least_rate)),
    )


def _between_neighbours(archive: Archive, aims: Array, plan: Round) -> tuple[Array, Array, Array]:
    """Even places along the gaps of the archive: the rows (P,) on either side, and the share (P,) of the way."""
    unit = (archive.points.y - archive.points.y[0]) / archive.scale
    capacity, m = unit.shape
    position = jnp.arange(capacity)

    # Each point is joined to the nearest on one side of it. With two objectives that is the next along the curve.
    side = jnp.resize(aims, unit.shape)
    side = side - reduce(jnp.add, side.T)[:, None] / m
    side = side * jnp.sign(side[:, :1])
    offsets = [column - column[:, None] for column in unit.T]
    squares = sum(offset**2 for offset in offsets)
    # Fused arithmetic may leave a rounding error between a point and itself.
    distinct = squares > (4 * jnp.finfo(unit.dtype).eps) ** 2
    ahead = distinct & (sum(offset * side[:, j, None] for j, offset in enumerate(offsets)) > 0)
    itself = 1e-30 * (position[:, None] == position).astype(unit.dtype)
    neighbour = rough_argmax(jnp.where(ahead, 1 / squares, itself))
    lengths = jnp.sqrt(sum(((unit[neighbour] - unit) ** 2).T)) * (position < archive.count)

    # The longest gaps are mostly real holes in the front, which no number of tries would fill.
    weights = jnp.minimum(lengths, lengths.sum() / 20) ** (1 if m == 2 else 2) + jnp.finfo(unit.dtype).eps ** 2
    passed = jnp.where(position[:, None] <= position, weights[:, None], 0).sum(axis=0)
    places = (jnp.arange(len(aims), dtype=unit.dtype) + plan.phase) / plan.count * passed[-1]
    first = (passed[:-1, None] < places).sum(axis=0, dtype=jnp.int32)
    share = jnp.clip(1 - (passed[first] - places) / weights[first], 0, 1)
    return first, neighbour[first], share


class _Family(NamedTuple):
    """What each of P children is made from, all (P, D)."""

    parent: Array
    between: Array  # the parent and its neighbour
    beyond: Array  # on the same line, which reaches past both
    mate: Array
    stranger: Array


def _children(box: Box, family: _Family, dice: Array, noise: Array) -> Array:
    """Points in line with neighbours, crosses of two parents, parents with a few new values, and nudged parents."""
    parent = family.parent
    kind, size, pick = dice[..., None]
    noise = noise[:, box.parameter]
    free = (box.lower < box.upper) & (box.parameter == jnp.arange(len(box.lower)))
    place = jnp.cumsum(free)[box.parameter] - 1
    parameters = free.sum(dtype=noise.dtype)
    one = place == jnp.floor(pick * parameters)
    half = one | (noise < 0.5)
    few = one | (noise < 0.5 / parameters)
    reach = _LEAST_REACH * jnp.exp(size * math.log(_MOST_REACH / _LEAST_REACH))
    # The first binary digit of the noise went into `half`, and the rest are uniform again. This has a variance of 1.
    nudge = reach * math.sqrt(12) * (lax.rem(2 * noise, jnp.ones_like(noise)) - 0.5)

    # Only mixtures of points in a hull are sure to stay in it.
    in_line = jnp.where(box.in_hull, family.between, family.beyond)
    crossed = jnp.where(box.in_hull, parent + size * (family.mate - parent), jnp.where(half, family.mate, parent))
    mutated = jnp.where(few & ~box.in_hull, family.stranger, parent)
    nudged = parent + jnp.where(box.in_hull, reach * (family.stranger - parent), half * nudge)
    return jnp.where(kind < 0.5, jnp.where(kind < 0.25, in_line, crossed), jnp.where(kind < 0.75, mutated, nudged))


def _descents(archive: Archive, last: Population, plan: Round, aims: Array) -> tuple[Array, Array]:
    """Starts (P, D) and their anchors (P, m): outwards from the ends, forwards from the front, and from new points."""
    m = len(archive.scale)
    row = jnp.arange(len(aims), dtype=jnp.int32)
    is_end = row < plan.ends
    objective = lax.rem(row, jnp.int32(m))
    sought = is_end[:, None] & (objective[:, None] == jnp.arange(m))

    # Each new point wins a tournament: by its violation and, if it seeks an end, by that objective.
    size = jnp.int32(len(last.y))
    entrants = lax.rem(row[:, None] + _STRIDE * jnp.arange(_TOURNAMENT, dtype=jnp.int32), size)
    unit = last.y / archive.scale
    values = (unit + TRADE_OFF * reduce(jnp.add, unit.T)[:, None])[entrants, objective[:, None]]
    costs = 10 * last.violation[entrants] + jnp.where(is_end[:, None], values, 0)
    winner = lax.rem(row + _STRIDE * lax.argmin(jnp.nan_to_num(costs, nan=jnp.inf), 1, jnp.int32), size)

    rank = jnp.where(is_end, objective, row - plan.ends + m)
    own = lax.rem(rank, jnp.maximum(archive.count, 1))
    is_fresh = (plan.fresh > 0) & jnp.where(is_end, 2 * row >= plan.ends + m, row >= plan.starts - plan.fresh)
    x = jnp.where(is_fresh[:, None], last.x[winner], archive.points.x[own])
    y = jnp.where(is_fresh[:, None], last.y[winner], archive.points.y[own])
    # Starts that repeat a point aim to either side of it.
    repeats = (rank >= archive.count) & ~is_fresh
    aside = jnp.where(repeats[:, None], (2 * aims - 1) / archive.count, 0)
    outwards = _FAR * (1 - sought.astype(y.dtype))
    return x, y + archive.scale * jnp.where(is_end[:, None], outwards, aside)
