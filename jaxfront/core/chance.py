"""The chance that uncertain columns lie in their ranges. These functions take NumPy or JAX arrays.

A column is normal in its latent units, and independent of the others. Holding the joint probability above a level is
the chance constraint of Miller and Wagner, "Chance Constrained Programming with Joint Constraints", 1965.
"""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxfront.core.linalg import Field, namespace

_CERTAIN = 9.0  # standard deviations


class Ranges(NamedTuple):
    """Where c columns must lie. A modelled column is in latent units, and a formula in its own."""

    low: Field  # (c,) finite
    high: Field  # (c,) finite
    unit: Field  # (c,) how much each column varies over the space


class Columns(NamedTuple):
    """c columns at q settings, each under S offsets. Without offsets, S is 1."""

    mean: Field  # (q, S, c)
    std: Field  # (q, c) 0 for a column that is taken as predicted


def chances(ranges: Ranges, columns: Columns) -> Field:
    """(q, S, c) the probability that each column lies in its range."""
    xp = namespace(columns.mean)
    mean = columns.mean
    doubtful = columns.std[:, None] > 0
    std = xp.where(doubtful, columns.std[:, None], 1)
    # Clipping before the division keeps the derivative finite at an end that is far away.
    reach = _CERTAIN * std
    beyond = xp.clip(xp.stack([ranges.low - mean, ranges.high - mean]), -reach, reach) / std
    above_low, above_high = _upper_tail(beyond)
    return xp.where(doubtful, above_low - above_high, (ranges.low <= mean) & (mean <= ranges.high))


def joint_chance(each: Field) -> Field:
    """(q,) the probability that all columns lie in their ranges, from their own `chances` (q, S, c)."""
    # A product written out has a far smaller derivative to compile than `prod`.
    columns = [each[..., j] for j in range(each.shape[-1])]
    return math.prod(columns[1:], start=columns[0]).mean(axis=1)


def shortfalls(ranges: Ranges, columns: Columns, z: Field) -> Field:
    """(q, c) in `unit`s, by how much each column's mean ± `z` standard deviations leaves its range."""
    centre = columns.mean.mean(axis=1)
    outside = namespace(centre).maximum(ranges.low - centre, centre - ranges.high)
    return (outside + z * _total_std(columns)) / ranges.unit


def unlikeliness(ranges: Ranges, columns: Columns) -> Field:
    """(q,) lowest at the likeliest setting. Where the chance rounds to 0 or 1, the distance from the ends decides."""
    return 1e-3 * shortfalls(ranges, columns, 1).max(axis=1) - joint_chance(chances(ranges, columns))


def joint_margin(ranges: Ranges, columns: Columns, level: Array, z: Array) -> Array:
    """(q,) at most 0 where the joint chance reaches `level`, whose normal quantile is `z`.

    The chance falls from 1 to 0 within a few standard deviations, however small they are. So its shortfall is turned
    into the distance by which the columns that miss would have to move, which a search can weigh against others.
    """
    each = chances(ranges, columns)
    misses = 1 - each.mean(axis=1) + jnp.finfo(each.dtype).eps
    std = jnp.sum(misses * _total_std(columns) / ranges.unit, axis=1) / jnp.sum(misses, axis=1)
    density = jnp.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    return (level - joint_chance(each)) * lax.stop_gradient(std / density)


def _total_std(columns: Columns) -> Field:
    """(q, c) over the doubt and the offsets."""
    if columns.mean.shape[1] == 1:
        return columns.std
    xp = namespace(columns.mean)
    variance = columns.std**2 + columns.mean.var(axis=1)
    # A root of zero has no gradient.
    return xp.where(variance > 0, xp.sqrt(xp.where(variance > 0, variance, 1)), 0)


def _upper_tail(z: Field) -> Field:
    if isinstance(z, Array):
        return lax.erfc(z / math.sqrt(2)) / 2
    from scipy.special import ndtr

    return ndtr(-z)
