"""The best points that a search has seen: a few that stand for its whole front."""

from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxfront.core.linalg import Field
from jaxfront.core.refinement import TRADE_OFF

_LARGEST_TRADE_OFF = 0.04
_NO_EXTENT = 1e-6  # of an objective's spread over the whole domain


class Population(NamedTuple):
    """Evaluated features."""

    x: Field  # (P, D)
    y: Field  # (P, m) to minimise
    violation: Field  # (P,) 0 where feasible, and infinite for a row that does not count


class Archive(NamedTuple):
    """Feasible points that nothing seen dominates, or else the least infeasible."""

    points: Population  # K rows: the best in each objective, then the rest by importance, then repeats
    count: Field  # () the rows before the repeats
    scale: Field  # (m,) the extent of the front, or `spread` where it has none
    spread: Field  # (m,) of the first points seen; 0 until then


def merge(archive: Archive, found: Population, keep: Array, resolution: Array) -> Archive:
    """The `keep` points of both that cover their front best. With `keep` = 0, the archive as it is.

    A point that buys next to nothing in one objective at a real cost in another is no use to anyone, and a tail of
    such points would stretch the scale. So dominance is α-dominance (Ikeda, Kita and Kobayashi, 2001): a gain below
    `resolution` (m,) does not justify the whole extent of another objective.
    """
    points = jax.tree.map(lambda old, new: jnp.concatenate([old, new]), archive.points, found)
    capacity, m = archive.points.y.shape
    eligible = (points.violation == points.violation.min()) & jnp.isfinite(points.violation)
    columns = jnp.where(eligible, points.y.T, jnp.inf)
    columns = columns - columns.min(axis=1, keepdims=True)
    spread = jnp.where(archive.spread > 0, archive.spread, _spread(found))
    fallback = jnp.where(spread > 0, spread, 1)

    # α is a share of the front's extent, so a first pass finds that from a few points, with α only breaking ties.
    def choose(final: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        scale = state[2]
        alpha = jnp.clip(resolution / scale, TRADE_OFF / 4, _LARGEST_TRADE_OFF)
        alpha = jnp.where(final, alpha, 100 * jnp.finfo(scale.dtype).eps)
        unit = columns / scale[:, None]
        tilted = unit + alpha[:, None] * sum(unit)
        rows, count = _covering(tilted, jnp.where(final, keep, jnp.minimum(4 * m, keep)), capacity)
        extent = columns[:, rows].max(axis=1)
        return rows, count, jnp.where(extent > _NO_EXTENT * spread, extent, fallback)

    scale = jnp.where(archive.spread > 0, archive.scale, fallback)
    rows, count, scale = lax.fori_loop(0, 2, choose, (jnp.zeros(capacity, jnp.int32), archive.count, scale))
    rows = jnp.where(keep > 0, rows, jnp.arange(capacity))
    return Archive(
        points=jax.tree.map(lambda array: array[rows], points),
        count=jnp.where(keep > 0, count, archive.count),
        scale=jnp.where(keep > 0, scale, archive.scale),
        spread=spread,
    )


def _spread(found: Population) -> Array:
    """(m,) a multiple of the geometric mean of the differences between rows, which a few huge values leave alone."""
    differences = jnp.abs(found.y[1:] - found.y[:-1])
    counts = (differences > 0) & jnp.isfinite(differences)
    mean_log = jnp.log(jnp.where(counts, differences, 1)).sum(axis=0) / counts.sum(axis=0, dtype=differences.dtype)
    return jnp.where(jnp.isnan(mean_log), 0, 4 * jnp.exp(mean_log))


def _covering(columns: Array, keep: Array, capacity: int) -> tuple[Array, Array]:
    """The positions (capacity,) of up to `keep` non-dominated points of `columns` (m, n), repeated, and their number.

    The values are not negative, and infinite for a point that does not count.

    A point's lead over another is the least ε by which that one must move to dominate it (Zitzler et al., 2003). Its
    energy is the sum of inverse powers of its leads over the points chosen so far, and infinite if one dominates it.
    After the best in each objective, the point of least energy comes next: it lies in a wide gap, and far forward.
    Nothing dominates it, as that would have less energy still. So one pass for each choice both filters and thins, for
    any number of objectives and without a sort.
    """
    m = len(columns)
    columns = columns.astype(jnp.float32)
    # Above the dimension of the front, so that near points count for more than all the far ones.
    power = 2 if m <= 2 else 4

    def choose(i: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        rows, count, energy = state
        value = lax.dynamic_index_in_dim(columns, i, keepdims=False, allow_negative_indices=False)
        row = rough_argmax(1 / jnp.where(i < m, value, energy))
        take = partial(lax.dynamic_index_in_dim, index=row, allow_negative_indices=False)
        count += (i < m) | (take(energy, keepdims=False) < jnp.inf)
        lead = reduce(jnp.maximum, take(columns, axis=1) - columns)
        rows = lax.dynamic_update_index_in_dim(rows, row, i, 0, allow_negative_indices=False)
        return rows, count, jnp.where(lead > 0, energy + lead**-power, jnp.inf)

    first = jnp.zeros(capacity, jnp.int32), jnp.int32(0), jnp.zeros_like(columns[0])
    rows, count, _ = lax.fori_loop(0, keep, choose, first)
    return rows[lax.rem(jnp.arange(capacity, dtype=jnp.int32), jnp.maximum(count, 1))], count


def rough_argmax(values: Array) -> Array:
    """The position of one of the largest `values` (..., n), which are not negative, to about three digits.

    The position takes the place of the last bits, so a plain maximum finds it, in a fifth of the time on a CPU.
    """
    n = values.shape[-1]
    last_bits = 2 ** (n - 1).bit_length() - 1
    bits = lax.bitcast_convert_type(values.astype(jnp.float32), jnp.int32)
    return ((bits & ~last_bits) | jnp.arange(n, dtype=jnp.int32)).max(axis=-1) & last_bits
