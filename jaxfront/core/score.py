"""The gradient of the exact log likelihood and the information, in closed form from one factorisation.

With ∂ᵢK the covariance's derivative in θᵢ and uᵢ = ∂ᵢK α, the gradient is ½ αᵀuᵢ − ½ tr(K⁻¹ ∂ᵢK). The average of the
observed and expected information is ½ uᵢᵀ K⁻¹ uⱼ: positive semi-definite, and close to the Hessian of the negative log
likelihood near its minimum. Gilmour, Thompson and Cullis, "Average Information REML", 1995.

Automatic differentiation gives the same gradient, in a program that takes much longer to compile and to run.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxfront.core.covariance import profile_slope, squared_distances
from jaxfront.core.likelihood import Hyper, Readings, Rows, Solved, reading_noise, shared_noise
from jaxfront.core.linalg import Field, dot
from jaxfront.core.trend import trend_terms


class Slopes(NamedTuple):
    """The derivatives of the hyperparameters in θ (p,)."""

    log_lengthscale: Field  # (d, p)
    log_variance: Field  # (p,)
    log_noise: Field  # (p,)
    constant: Field  # (p,)
    log_reading: Field = None  # (p,)
    log_terms: Field = None  # (P, p) of the variances of a trend's terms


class Score(NamedTuple):
    """The log likelihood's first two orders in θ."""

    gradient: Array  # (p,)
    information: Array  # (p, p)


def score(hyper: Hyper, rows: Rows, kernel: ArrayLike, solved: Solved, slopes: Slopes) -> Score:
    """The score at `hyper`, where the covariance has been `solved`."""
    root, alpha = solved
    inverse = dot(root.T, root)
    mask = rows.mask[:, None]

    # Each part of ∂K adds to u (n, p), and to the rows' shares (n, p) of the trace.
    moved, shares = _along_lengthscales(hyper, rows, kernel, alpha, inverse)
    u = dot(moved, slopes.log_lengthscale)
    trace = dot(shares, slopes.log_lengthscale)

    # The signal's variance scales all of K, for which Kα is the residual, less the parts that are taken off below.
    u += jnp.outer(rows.y - hyper.constant, slopes.log_variance)
    trace += slopes.log_variance
    diagonal = jnp.outer(shared_noise(hyper, rows), slopes.log_noise) - jnp.outer(rows.noise, slopes.log_variance)
    if rows.readings is not None:
        diagonal += jnp.outer(reading_noise(hyper, rows), slopes.log_reading - slopes.log_variance)
    u += diagonal * alpha[:, None]
    trace += diagonal * jnp.diagonal(inverse)[:, None]
    if hyper.trend is not None:
        terms = trend_terms(hyper.trend, rows.x)
        loading = slopes.log_terms - slopes.log_variance
        u += dot(terms * dot(alpha, terms), loading)
        trace += dot(terms * dot(inverse, terms), loading)
    u = jnp.where(mask, u, 0)
    gradient = (alpha[:, None] * u - trace) / 2 + jnp.outer(alpha, slopes.constant)

    # The covariance, the constant and the scatter within rows share no information.
    ones = rows.mask.astype(alpha.dtype)
    white = dot(root, u)
    white_ones = dot(root, ones)
    information = dot(white.T, white) / 2 + dot(white_ones, white_ones) * jnp.outer(slopes.constant, slopes.constant)
    if rows.readings is not None:
        gradient += jnp.outer(_along_scatter(hyper, rows, rows.readings), slopes.log_reading)
        information += dot(ones, rows.readings.count - 1) / 2 * jnp.outer(slopes.log_reading, slopes.log_reading)
    return Score(gradient=dot(ones, gradient), information=information)


def _along_lengthscales(
    hyper: Hyper, rows: Rows, kernel: ArrayLike, alpha: Array, inverse: Array
) -> tuple[Array, Array]:
    """∂K α and the diagonal of K⁻¹ ∂K, each (n, d), for each log length scale.

    ∂K/∂log ℓₖ = G ∘ (xᵢₖ − xⱼₖ)², and expanding the square turns a weighted sum of its rows into matrix products.
    """
    x = rows.x * jnp.exp(-hyper.log_lengthscale)
    g = -2 * jnp.exp(hyper.log_variance) * profile_slope(squared_distances(x, x), kernel)
    powers = jnp.concatenate([jnp.ones_like(x[:, :1]), x, x**2], axis=1)
    # Both sums are one product. Apart, XLA writes G ∘ K⁻¹ over an operand, and JAX 0.10 then does not vectorise it.
    weights = jnp.where(jnp.arange(2)[:, None, None] == 0, alpha, inverse)
    zeroth, first, second = jnp.split(dot(g * weights, powers), [1, 1 + x.shape[1]], axis=2)
    moved, shares = x**2 * zeroth - 2 * x * first + second
    return moved, shares


def _along_scatter(hyper: Hyper, rows: Rows, readings: Readings) -> Array:
    """Each row's share (n,) of the derivative of `scatter_likelihood` in the log of a reading's noise."""
    count, scatter, _ = readings
    own = reading_noise(hyper, rows)
    variance = jnp.where(count > 1, own + rows.noise, 1)
    return jnp.where(count > 1, (scatter / (count * variance) - (count - 1)) * own / variance / 2, 0)
