"""Functions drawn from a posterior, to evaluate and differentiate anywhere.

Wilson et al., "Efficiently Sampling Functions from Gaussian Process Posteriors", 2020.

A draw g of the prior is a sum of random waves and trend terms. With C the centres' correlation,
W the posterior's root and ξ standard normal,

    path(x) = μ(x) + √variance · (g(x) + c(x)·v),    v = −WᵀW g(centres) + Wᵀ (I − W C Wᵀ)^½ ξ

has the covariance variance · (c(x, x') − c(x)ᵀ WᵀW c(x')) of the posterior, whether it is exact or sparse.
"""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxfront.core.circle import cos_and_sin
from jaxfront.core.covariance import SE
from jaxfront.core.linalg import Field, dot, namespace, symmetric_root
from jaxfront.core.posterior import Posterior, Query, centre_correlation, prior_diagonal, query
from jaxfront.core.record import short_repr
from jaxfront.core.trend import trend_terms


@short_repr
class Spectrum(NamedTuple):
    """F waves whose weighted cosines sum to about the correlation.

    Attributes:
        frequencies: (F, d) of each wave, in turns for each length scale.
        shares: (F,) each wave's share of the prior variance; they sum to 1.
    """

    frequencies: Array
    shares: Array


@short_repr
class Conditioning(NamedTuple):
    """What all draws of one posterior have in common.

    Attributes:
        slack: (r, r) Wᵀ (I − W C Wᵀ)^½, which turns standard normal numbers into a draw's weights.
        residue: () the share of the prior variance that is left at a typical centre.
    """

    slack: Array
    residue: Array


@short_repr
class Paths(NamedTuple):
    """Draws of one process. The leading axes, if any, run over the draws.

    Attributes:
        frequencies: (F, d) of the waves that the draws share, as in `Spectrum`.
        amplitudes: (..., 2, F) of each wave's cosine and sine.
        weights: (..., r) of the centres, the posterior's own included.
        coefficients: (..., P) of the trend's terms; None without a trend.
    """

    frequencies: Array
    amplitudes: Array
    weights: Array
    coefficients: Array | None = None


def conditioning(posterior: Posterior) -> Conditioning:
    """The part of drawing paths that takes O(r³) time."""
    root = posterior.root
    centres = posterior.centres * posterior.lengthscale
    explained = dot(root, centre_correlation(posterior, centres))
    unexplained = jnp.eye(len(root), dtype=root.dtype) - dot(explained, root.T)
    residue = prior_diagonal(posterior, centres) - jnp.sum(explained**2, axis=0)
    residue = jnp.clip(residue, jnp.finfo(root.dtype).eps, 1)
    return Conditioning(
        slack=dot(root.T, symmetric_root(unexplained)),
        residue=jnp.exp(jnp.mean(jnp.log(residue))),
    )


def spectrum(kernel: Field, residue: Field, uniform: Field, normal: Field) -> Spectrum:
    """F waves from `uniform` (F,) and `normal` (F, d) random numbers, which may be NumPy or JAX arrays.

    Rows explain the slow waves, so where a share `residue` of the variance is left, it comes from about that share of
    the spectrum: its fastest part, which F plain draws would miss. Half the waves are therefore spread evenly over the
    logarithm of the tail's mass, down to below `residue`, and all are weighted to keep the sum unbiased.
    """
    xp = namespace(normal)
    size, d = normal.shape
    floor = residue / 10
    depth = xp.log1p(1 / floor)
    tail = xp.where(uniform < 0.5, 2 * uniform, floor * xp.expm1((2 * uniform - 1) * depth))
    shares = 1 / (1 + 1 / ((tail + floor) * depth))

    # A frequency is normal for the squared exponential, and Student's t with 5 degrees of freedom for Matérn-5/2.
    log_radius = xp.linspace(9, -9, 8192, dtype=normal.dtype)
    square = xp.exp(2 * log_radius)
    log_mass = d * log_radius - xp.where(kernel == SE, square / 2, (5 + d) / 2 * xp.log1p(square / 5))
    mass = xp.exp(log_mass - log_mass.max())
    beyond = (xp.cumsum(mass) - mass / 2) / mass.sum()
    radius = xp.exp(xp.interp(xp.maximum(tail, floor / size), beyond, log_radius))
    directions = normal / xp.linalg.norm(normal, axis=1, keepdims=True)
    return Spectrum(frequencies=radius[:, None] * directions / (2 * math.pi), shares=shares / shares.sum())


def draw_paths(
    posterior: Posterior,
    slack: Array,
    waves: Spectrum,
    prior_noise: Array,
    noise: Array,
    trend_noise: Array | None = None,
) -> Paths:
    """S draws that share `waves`, from standard normal `prior_noise` (S, 2, F) and `noise` (S, r).

    A posterior with a trend of P terms also needs `trend_noise` (S, P).
    """
    std = jnp.sqrt(posterior.variance)
    prior = Paths(
        frequencies=waves.frequencies,
        amplitudes=std * jnp.sqrt(waves.shares) * prior_noise,
        weights=posterior.weights,
        coefficients=None if trend_noise is None else std * trend_noise,
    )
    at_centres = _prior(posterior, prior, posterior.centres * posterior.lengthscale)
    update = std * dot(noise, slack.T) - dot(dot(at_centres, posterior.root.T), posterior.root)
    return prior._replace(weights=posterior.weights + update)


def path_values(posterior: Posterior, paths: Paths, x: Array) -> Array:
    """The draws' latent values (..., q) at `x` (q, d)."""
    return queried_paths(query(posterior, x), paths)


def queried_paths(at: Query, paths: Paths) -> Array:
    """`path_values` at the points of a query."""
    return at.posterior.constant + _prior(at.posterior, paths, at.x) + dot(paths.weights, at.c.T)


def _prior(posterior: Posterior, paths: Paths, x: Array) -> Array:
    cosine, sine = cos_and_sin(dot(x / posterior.lengthscale, paths.frequencies.T))
    values = dot(paths.amplitudes[..., 0, :], cosine.T) + dot(paths.amplitudes[..., 1, :], sine.T)
    if posterior.trend is None or paths.coefficients is None:
        return values
    return values + dot(paths.coefficients, trend_terms(posterior.trend, x).T)
