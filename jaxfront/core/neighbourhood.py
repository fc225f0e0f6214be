"""A process's mean around many points, under offsets that they share."""

import math
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxfront.core.linalg import Field, dot
from jaxfront.core.posterior import Posterior, centre_correlation, posterior_mean, split_trend
from jaxfront.core.trend import trend_around, trend_sum

_CACHED = 2**15  # correlations that stay in a CPU's cache


class Neighbourhood(NamedTuple):
    """How to get one process's mean at S offsets from any point."""

    nodes: Field  # (R, d) the offsets at which the mean is computed
    factor: Field = None  # (r, R) from `product_factor`; None for the direct sum
    mix: Field = None  # (R, S) from `skeleton`; None when the nodes are the offsets


def direct_means(posterior: Posterior, points: Array) -> Array:
    """μ (q, S) at `points` (q, S, d), for any kernel.

    It holds one neighbourhood's correlations at a time or, on a CPU, as many as stay in its cache.
    """
    stationary, trend = split_trend(posterior)

    def mean(x: Array) -> Array:
        values = posterior_mean(stationary, x)
        return values if trend is None else values + trend_sum(trend, x)

    # A gradient recomputes each block, or it would hold them all.
    in_turn = partial(lax.map, jax.checkpoint(mean, prevent_cse=False))

    def in_cache(points: Array) -> Array:
        q, samples, d = points.shape
        count = q * samples
        block_size = max(_CACHED // len(posterior.weights), 32)
        blocks = max(math.ceil(count / block_size), 1)
        padded = jnp.pad(points.reshape(count, d), ((0, -count % blocks), (0, 0)))
        means = in_turn(padded.reshape(blocks, -1, d))
        return means.ravel()[:count].reshape(q, samples)

    return lax.platform_dependent(points, cpu=in_cache, default=in_turn)


def product_factor(posterior: Posterior, nodes: Array) -> Array:
    """weights[i] · exp(δ·xᵢ − ½|δ|²) (r, R) for the offsets δ in `nodes` (R, d)."""
    nodes = nodes / posterior.lengthscale
    exponent = dot(posterior.centres, nodes.T) - jnp.sum(nodes**2, axis=1) / 2
    return posterior.weights[:, None] * jnp.exp(exponent)


def neighbourhood_means(posterior: Posterior, neighbourhood: Neighbourhood, x: Array) -> Array:
    """μ(x + δ) (q, S) around `x` (q, d).

    With a `factor` the sum over centres is one matrix product, because for the squared exponential

        k(x + δ, xᵢ) = k(x, xᵢ) · exp(δ·xᵢ − ½|δ|²) · exp(−δ·x)

    No term cancels more than in the direct sum, but the exponents must stay well inside the float's range.
    """
    nodes, factor, mix = neighbourhood
    if factor is None:
        at_nodes = direct_means(posterior, x[:, None] + nodes) - posterior.constant
    else:
        tilt = jnp.exp(-dot(x / posterior.lengthscale**2, nodes.T))
        stationary, trend = split_trend(posterior)
        at_nodes = dot(centre_correlation(stationary, x), factor) * tilt
        if trend is not None:
            at_nodes += trend_around(trend, x, nodes)
    if mix is None:
        return posterior.constant + at_nodes
    return posterior.constant + dot(at_nodes, mix)
