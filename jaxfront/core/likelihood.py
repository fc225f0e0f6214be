"""The exact marginal likelihood, and what its factorisation gives for free."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxfront.core.covariance import correlation
from jaxfront.core.linalg import Field, dot, inverse_cholesky, namespace
from jaxfront.core.posterior import Posterior
from jaxfront.core.record import short_repr
from jaxfront.core.trend import Trend, trend_terms


@short_repr
class Hyper(NamedTuple):
    """The hyperparameters of one output.

    Attributes:
        log_lengthscale: (d,) the logarithm of each feature's length scale.
        log_variance: () the logarithm of the signal's variance.
        log_noise: () the logarithm of the learned noise variance, as a share of the signal's.
        constant: () the prior mean.
        log_reading: () the logarithm of the learned noise variance of one reading, for rows with `Readings`.
        trend: further terms of the prior, whose amplitudes are standard deviations; or None.
    """

    log_lengthscale: Field
    log_variance: Field
    log_noise: Field
    constant: Field
    log_reading: Field = None
    trend: Trend | None = None


@short_repr
class Readings(NamedTuple):
    """How each row's value came about: as the mean of several readings, with an error that they share.

    Attributes:
        count: (n,) how many readings there were.
        scatter: (n,) the readings' sum of squares about their mean.
        level: (n,) the factor on both learned noise variances.
    """

    count: Field
    scatter: Field
    level: Field


@short_repr
class Rows(NamedTuple):
    """One output's measurements, padded to a fixed length. Padding must be finite.

    Attributes:
        x: (n, d) the settings, best scaled to about the unit box.
        y: (n,) the measured values, best standardised.
        noise: (n,) the known noise variance, added to the learned one.
        mask: (n,) false for padding.
        readings: the replicates behind each row; None if each row is one measurement.
    """

    x: Field
    y: Field
    noise: Field
    mask: Field
    readings: Readings | None = None


@short_repr
class HeldOut(NamedTuple):
    """Each row's prediction from all the other rows.

    Attributes:
        mean: (n,) the predicted value.
        variance: (n,) its variance, without measurement noise.
    """

    mean: Field
    variance: Field


@short_repr
class Solved(NamedTuple):
    """The factorisation of the covariance K of the measurements.

    Attributes:
        root: (n, n) W, lower triangular, with WᵀW = K⁻¹.
        alpha: (n,) K⁻¹(y − constant).
    """

    root: Field
    alpha: Field


def shared_noise(hyper: Hyper, rows: Rows) -> Field:
    """The learned noise variance that a row's readings have in common."""
    variance = namespace(hyper.log_noise).exp(hyper.log_variance + hyper.log_noise)
    return variance if rows.readings is None else variance * rows.readings.level


def reading_noise(hyper: Hyper, rows: Rows) -> Field:
    """What the readings' own learned noise leaves in the variance of their mean."""
    if rows.readings is None:
        return 0 * rows.noise
    xp = namespace(hyper.log_noise)
    return xp.exp(hyper.log_reading) * rows.readings.level / xp.maximum(rows.readings.count, 1)


def noise_variance(hyper: Hyper, rows: Rows) -> Field:
    """Each row's noise variance: σ²(setting) + σ²(reading) / count, plus the known one."""
    return shared_noise(hyper, rows) + reading_noise(hyper, rows) + rows.noise


def scatter_likelihood(hyper: Hyper, rows: Rows) -> Array | float:
    """The log likelihood of the readings about their rows' means, up to a term in the counts.

    Binois, Gramacy and Ludkovski, "Practical Heteroscedastic Gaussian Process Modeling for Large Simulation
    Experiments", 2018.
    """
    if rows.readings is None:
        return 0.0
    count, scatter, _ = rows.readings
    repeated = rows.mask & (count > 1)
    variance = jnp.where(repeated, count * (reading_noise(hyper, rows) + rows.noise), 1)
    return -jnp.sum(jnp.where(repeated, (count - 1) * jnp.log(variance) + scatter / variance, 0)) / 2


@jax.custom_jvp
def _gaussian(covariance: Array, residual: Array) -> tuple[Array, Solved]:
    root = inverse_cholesky(covariance)
    white = dot(root, residual)
    return jnp.sum(jnp.log(jnp.diagonal(root)) - white**2 / 2), Solved(root, dot(white, root))


# d log N = ½ tr((ααᵀ − K⁻¹) dK) − αᵀ dr, which costs one product where differentiating through the
# factorisation costs several. Differentiating W K Wᵀ = I gives dW = −Φ(W dK Wᵀ) W, where Φ keeps the lower triangle
# and half of the diagonal: Murray, "Differentiation of the Cholesky decomposition", 2016.
@_gaussian.defjvp
def _gaussian_jvp(
    primals: tuple[Array, Array], tangents: tuple[Array, Array]
) -> tuple[tuple[Array, Solved], tuple[Array, Solved]]:
    value, solved = _gaussian(*primals)
    root, alpha = solved
    d_covariance, d_residual = tangents
    inverse = dot(root.T, root)
    d_value = jnp.sum((jnp.outer(alpha, alpha) - inverse) / 2 * d_covariance) - dot(alpha, d_residual)
    d_alpha = dot(inverse, d_residual - dot(d_covariance, alpha))
    lower_half = jnp.tri(len(root), dtype=root.dtype) - jnp.eye(len(root), dtype=root.dtype) / 2
    d_root = -dot(lower_half * dot(dot(root, d_covariance), root.T), root)
    return (value, solved), (d_value, Solved(root=d_root, alpha=d_alpha))


def solve(hyper: Hyper, rows: Rows, kernel: ArrayLike) -> tuple[Array, Solved]:
    """The log marginal likelihood and the factorisation behind it."""
    x = rows.x * jnp.exp(-hyper.log_lengthscale)
    signal = jnp.exp(hyper.log_variance) * correlation(x, x, kernel)
    if hyper.trend is not None:
        terms = trend_terms(hyper.trend, rows.x)
        signal = signal + dot(terms, terms.T)
    # A padded row is an independent unit Gaussian observed at its mean, which adds nothing below.
    covariance = jnp.where(rows.mask[:, None] & rows.mask, signal, 0)
    diagonal = jnp.where(rows.mask, noise_variance(hyper, rows), 1)
    covariance = covariance + jnp.eye(len(x), dtype=x.dtype) * diagonal
    value, solved = _gaussian(covariance, jnp.where(rows.mask, rows.y - hyper.constant, 0))
    normaliser = jnp.sum(rows.mask, dtype=x.dtype) * math.log(2 * math.pi) / 2
    return value - normaliser + scatter_likelihood(hyper, rows), solved


def log_marginal_likelihood(hyper: Hyper, rows: Rows, kernel: ArrayLike) -> Array:
    """log N(y | constant, K + noise) over the unmasked rows. NaN if K is singular."""
    return solve(hyper, rows, kernel)[0]


def make_posterior(hyper: Hyper, kernel: ArrayLike, x: Array, weights: Array, root: Array) -> Posterior:
    """The record of a process centred on the features `x` (r, d)."""
    lengthscale = jnp.exp(hyper.log_lengthscale)
    trend = hyper.trend
    if trend is not None:
        trend = trend._replace(amplitudes=trend.amplitudes * jnp.exp(-hyper.log_variance / 2))
    return Posterior(
        kernel=jnp.asarray(kernel, jnp.int32),
        lengthscale=lengthscale,
        variance=jnp.exp(hyper.log_variance),
        constant=hyper.constant,
        centres=x / lengthscale,
        weights=weights,
        root=root,
        trend=trend,
    )


def exact_posterior(hyper: Hyper, rows: Rows, kernel: ArrayLike, solved: Solved) -> tuple[Posterior, HeldOut]:
    """The posterior given all rows, and the closed-form leave-one-out predictions.

    Rasmussen and Williams, "Gaussian Processes for Machine Learning", 2006, equation 5.12.
    """
    variance = jnp.exp(hyper.log_variance)
    root = jnp.where(rows.mask, jnp.sqrt(variance) * solved.root, 0)
    posterior = make_posterior(hyper, kernel, rows.x, variance * solved.alpha, root)
    error_variance = 1 / jnp.sum(solved.root**2, axis=0)
    held_out = HeldOut(
        mean=rows.y - solved.alpha * error_variance,
        variance=jnp.maximum(error_variance - noise_variance(hyper, rows), 0),
    )
    return posterior, held_out
