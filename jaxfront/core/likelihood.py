"""The exact marginal likelihood, and what its factorisation gives for free."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxfront.core.covariance import correlation, profile_slope, squared_distances
from jaxfront.core.linalg import Field, dot, inverse_cholesky, namespace
from jaxfront.core.posterior import Posterior


class Hyper(NamedTuple):
    """The hyperparameters of one output."""

    log_lengthscale: Field  # (d,)
    log_variance: Field  # () of the signal
    log_noise: Field  # () the learned noise variance, as a share of the signal's
    constant: Field  # () the prior mean


class Rows(NamedTuple):
    """One output's measurements, padded to a fixed length. Padding must be finite."""

    x: Field  # (n, d)
    y: Field  # (n,)
    noise: Field  # (n,) the known noise variance, added to the learned one
    mask: Field  # (n,) false for padding


class HeldOut(NamedTuple):
    """Each row's prediction from all the other rows."""

    mean: Field  # (n,)
    variance: Field  # (n,) without measurement noise


class Solved(NamedTuple):
    """The factorisation of the covariance K of the measurements."""

    root: Field  # (n, n) W, lower triangular, with WᵀW = K⁻¹
    alpha: Field  # (n,) K⁻¹(y − constant)


def noise_variance(hyper: Hyper, rows: Rows) -> Field:
    """Each row's noise variance: the learned one plus the known one."""
    return namespace(hyper.log_noise).exp(hyper.log_variance + hyper.log_noise) + rows.noise


@jax.custom_jvp
def _gaussian(covariance: Array, residual: Array) -> tuple[Array, Solved]:
    root = inverse_cholesky(covariance)
    white = dot(root, residual)
    return jnp.sum(jnp.log(jnp.diagonal(root)) - white**2 / 2), Solved(root, dot(white, root))


# d log N = ½ tr((ααᵀ − K⁻¹) dK) − αᵀ dr, which costs one product where differentiating through the
# factorisation costs several. `Solved` is a by-product and carries no derivative.
@_gaussian.defjvp
def _gaussian_jvp(
    primals: tuple[Array, Array], tangents: tuple[Array, Array]
) -> tuple[tuple[Array, Solved], tuple[Array, Solved]]:
    value, solved = _gaussian(*primals)
    root, alpha = solved
    slope = (jnp.outer(alpha, alpha) - dot(root.T, root)) / 2
    change = jnp.sum(slope * tangents[0]) - dot(alpha, tangents[1])
    return (value, solved), (change, jax.tree.map(jnp.zeros_like, solved))


def solve(hyper: Hyper, rows: Rows, kernel: ArrayLike) -> tuple[Array, Solved]:
    """The log marginal likelihood and the factorisation behind it."""
    x = rows.x * jnp.exp(-hyper.log_lengthscale)
    signal = jnp.exp(hyper.log_variance) * correlation(x, x, kernel)
    # A padded row is an independent unit Gaussian observed at its mean, which adds nothing below.
    covariance = jnp.where(rows.mask[:, None] & rows.mask, signal, 0)
    diagonal = jnp.where(rows.mask, noise_variance(hyper, rows), 1)
    covariance = covariance + jnp.eye(len(x), dtype=x.dtype) * diagonal
    value, solved = _gaussian(covariance, jnp.where(rows.mask, rows.y - hyper.constant, 0))
    return value - jnp.sum(rows.mask, dtype=x.dtype) * math.log(2 * math.pi) / 2, solved


def log_marginal_likelihood(hyper: Hyper, rows: Rows, kernel: ArrayLike) -> Array:
    """log N(y | constant, K + noise) over the unmasked rows, with first derivatives. NaN if K is singular."""
    return solve(hyper, rows, kernel)[0]


def information(hyper: Hyper, rows: Rows, kernel: ArrayLike, solved: Solved) -> Array:
    """The average of the observed and expected information (d + 3, d + 3), in the order of `Hyper`.

    It is ½ uᵢᵀ K⁻¹ uⱼ with uᵢ = (∂K/∂θᵢ) α: positive semi-definite, close to the Hessian of the negative
    log likelihood near its minimum, and of quadratic cost once K is factorised.
    """
    x, alpha = rows.x * jnp.exp(-hyper.log_lengthscale), solved.alpha[:, None]
    variance = jnp.exp(hyper.log_variance)
    # ∂K/∂log ℓₖ = G ∘ (xᵢₖ − xⱼₖ)², and expanding the square turns its product with α into products with G.
    g = -2 * variance * profile_slope(squared_distances(x, x), kernel)
    moments = dot(g, jnp.concatenate([alpha, x * alpha, x**2 * alpha], axis=1))
    zeroth, first, second = jnp.split(moments, [1, 1 + x.shape[1]], axis=1)
    columns = [
        x**2 * zeroth - 2 * x * first + second,
        (rows.y - hyper.constant)[:, None] - rows.noise[:, None] * alpha,
        variance * jnp.exp(hyper.log_noise) * alpha,
        jnp.full_like(alpha, math.sqrt(2)),
    ]
    white = dot(solved.root, jnp.where(rows.mask[:, None], jnp.concatenate(columns, axis=1), 0))
    # The mean and the covariance of a Gaussian share no information.
    is_mean = jnp.arange(white.shape[1]) == white.shape[1] - 1
    return jnp.where(is_mean[:, None] == is_mean, dot(white.T, white) / 2, 0)


def make_posterior(hyper: Hyper, kernel: ArrayLike, x: Array, weights: Array, root: Array) -> Posterior:
    """The record of a process centred on the features `x` (r, d)."""
    lengthscale = jnp.exp(hyper.log_lengthscale)
    return Posterior(
        kernel=jnp.asarray(kernel, jnp.int32),
        lengthscale=lengthscale,
        variance=jnp.exp(hyper.log_variance),
        constant=hyper.constant,
        centres=x / lengthscale,
        weights=weights,
        root=root,
    )


def exact_posterior(hyper: Hyper, rows: Rows, kernel: ArrayLike, solved: Solved) -> tuple[Posterior, HeldOut]:
    """The posterior given all rows, and the closed-form leave-one-out predictions."""
    variance = jnp.exp(hyper.log_variance)
    root = jnp.where(rows.mask, jnp.sqrt(variance) * solved.root, 0)
    posterior = make_posterior(hyper, kernel, rows.x, variance * solved.alpha, root)
    spread = 1 / jnp.sum(solved.root**2, axis=0)
    return posterior, HeldOut(rows.y - solved.alpha * spread, jnp.maximum(spread - noise_variance(hyper, rows), 0))
