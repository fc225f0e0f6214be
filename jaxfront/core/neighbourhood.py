"""A process's mean around many points, under offsets that they share."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from jaxfront.core.blocks import Rows, map_blocks, map_wanted, with_room
from jaxfront.core.covariance import SE, correlation, profile, squared_distances
from jaxfront.core.linalg import Field, dot, namespace, row_means, row_sums
from jaxfront.core.offsets import Offsets
from jaxfront.core.posterior import Posterior, posterior_mean, split_trend
from jaxfront.core.record import short_repr
from jaxfront.core.trend import trend_around, trend_sum

_FEWEST_POINTS = 32  # in a block, however many centres there are


@short_repr
class Neighbourhood(NamedTuple):
    """How to get one process's mean at S offsets from any point.

    Attributes:
        nodes: (R, d) the offsets at which the mean is computed.
        factor: (r, R) from `product_factor`; None for the direct sum.
        mix: (R, S) from `skeleton`; None when the nodes are the offsets.
    """

    nodes: Field
    factor: Field = None
    mix: Field = None


def direct_means(posterior: Posterior, points: Array) -> Array:
    """μ (q, S) at `points` (q, S, d), for any kernel. It holds only a block of their correlations at a time."""
    stationary, trend = split_trend(posterior)

    def mean(x: Array) -> Array:
        values = posterior_mean(stationary, x)
        return values if trend is None else values + trend_sum(trend, x)

    def in_blocks(room: int) -> Array:
        return map_blocks(mean, points.reshape(-1, points.shape[-1]), _points_in(room, posterior))

    return with_room(in_blocks).reshape(points.shape[:-1])


def _points_in(room: int, posterior: Posterior) -> int:
    return max(room // len(posterior.weights), _FEWEST_POINTS)


def neighbourhood_means(posterior: Posterior, neighbourhood: Neighbourhood, x: Array) -> Array:
    """μ(x + δ) (q, S) around `x` (q, d): by one matrix product if there is a `factor`, else by the direct sum."""
    nodes, factor, mix = neighbourhood
    sums = direct_sums(posterior, x, nodes) if factor is None else product_sums(posterior, x, nodes, factor)
    at_nodes = with_trend(posterior, x, nodes, sums)
    if mix is None:
        return posterior.constant + at_nodes
    return posterior.constant + dot(at_nodes, mix)


def with_trend(posterior: Posterior, x: Array, shifts: Array, sums: Array) -> Array:
    """μ − constant (q, R) at each of `x` (q, d) plus each of `shifts` (R, d), given the kernel's `sums` there."""
    _, trend = split_trend(posterior)
    return sums if trend is None else sums + trend_around(trend, x, shifts)


def direct_sums(
    posterior: Posterior, x: Array, shifts: Array, wanted: Array | None = None, *, dtype: DTypeLike | None = None
) -> Array:
    """Σᵢ weights[i] · k(x + δ, xᵢ) (q, R) for each of `x` (q, d) that is `wanted`, and each δ in `shifts` (R, d).

    However many parameters there are, a squared distance costs two additions:

        |x + δ − xᵢ|² = |x − xᵢ|² + (|δ|² + 2δ·x) − 2δ·xᵢ

    Those additions, the kernel and the sum are in `dtype`, if one is given. See `float32_rounding`.
    """
    dtype = dtype or x.dtype
    weights = jnp.asarray(posterior.weights, dtype)
    x = x / posterior.lengthscale
    apart = squared_distances(x, posterior.centres).astype(dtype)

    def at_shifts(deltas: Array, over_points: Callable[..., Array]) -> Array:
        across = dot(2 * deltas, posterior.centres.T).astype(dtype)
        along = (row_sums(deltas**2) + dot(x, 2 * deltas.T)).astype(dtype)

        def at_points(rows: tuple[Array, Array]) -> Array:
            distances = rows[0][:, None, :] + rows[1][:, :, None] - across
            # A maximum would halve the derivatives at a centre itself.
            distances = jnp.where(distances < 0, 0, distances)
            correlations = profile(distances, posterior.kernel).reshape(-1, len(weights))
            return dot(correlations, weights).reshape(-1, len(deltas))

        return over_points(at_points, (apart, along))

    return _in_blocks(at_shifts, shifts / posterior.lengthscale, posterior, wanted).astype(x.dtype)


def float32_rounding(posterior: Posterior, x: Array, shifts: Array) -> Array:
    """(q,) an estimate of the root-mean-square error of `direct_sums` in float32.

    Each correlation is at most 1. It is rounded a few times, and so is its distance, whose largest part is 2δ·x. The
    terms' errors are independent, so they add as squares.
    """
    reach = dot(jnp.abs(x), jnp.sqrt(row_means(shifts.T**2)) / posterior.lengthscale**2)
    return jnp.finfo(jnp.float32).eps * (2 + reach) * jnp.linalg.norm(posterior.weights)


def proportional_means(posterior: Posterior, x: Array, offsets: Offsets, wanted: Array | None = None) -> Array:
    """μ (q, R) around each of `x` (q, d) that is `wanted`, under `offsets` that differ from point to point."""
    stationary, trend = split_trend(posterior)

    def at_offsets(some: Offsets, over_points: Callable[..., Array]) -> Array:
        def at_points(rows: Array) -> Array:
            points = some.around(rows).reshape(-1, x.shape[1])
            means = posterior_mean(stationary, points)
            if trend is not None:
                means += trend_sum(trend, points)
            return means.reshape(len(rows), -1)

        return over_points(at_points, x)

    return _in_blocks(at_offsets, offsets, posterior, wanted)


def _in_blocks(function: Callable[..., Array], offsets: Rows, posterior: Posterior, wanted: Array | None) -> Array:
    """`function(offsets, over_points)` (q, R) for some offsets at a time; `over_points` takes some points at a time."""

    def in_room(room: int) -> Array:
        size = _points_in(room, posterior)

        def by_offset(some: Rows) -> Array:
            points = size // len(jax.tree.leaves(some)[0])
            loop = map_blocks if wanted is None else partial(map_wanted, wanted=wanted)
            return function(some, partial(loop, size=points)).T

        return map_blocks(by_offset, offsets, size).T

    return with_room(in_room)


def product_factor(posterior: Posterior, nodes: Array) -> Array:
    """weights[i] · exp(δ·xᵢ − ½|δ|²) (r, R) for the offsets δ in `nodes` (R, d)."""
    nodes = nodes / posterior.lengthscale
    exponent = dot(posterior.centres, nodes.T) - row_sums(nodes**2) / 2
    return posterior.weights[:, None] * jnp.exp(exponent)


def product_sums(posterior: Posterior, x: Array, shifts: Array, factor: Array) -> Array:
    """`direct_sums` as one matrix product with the `product_factor` of `shifts`. For the squared exponential,

        k(x + δ, xᵢ) = k(x, xᵢ) · exp(δ·xᵢ − ½|δ|²) · exp(−δ·x)

    No term cancels more than in the direct sum, but the exponents must stay well inside the float's range.
    """
    x = x / posterior.lengthscale
    tilt = jnp.exp(-dot(x / posterior.lengthscale, shifts.T))
    return dot(correlation(x, posterior.centres, SE), factor) * tilt


def has_product_form(posterior: Posterior, x: Field, shifts: Field, dtype: DTypeLike) -> Field:
    """() whether `product_sums` is right in `dtype` for `x` (q, d) and `shifts` (R, d). NumPy or JAX."""
    xp = namespace(shifts)
    deltas = abs(shifts) / posterior.lengthscale
    reach = xp.maximum(abs(x).max(initial=0) / posterior.lengthscale, abs(posterior.centres).max(axis=0))
    largest = xp.max(xp.sum(deltas * (reach + deltas / 2), axis=1))
    return (posterior.kernel == SE) & (largest < math.log(jnp.finfo(dtype).max) / 3)
