"""Large tables: the collapsed variational bound and its posterior.

Titsias, "Variational Learning of Inducing Variables in Sparse Gaussian Processes", 2009.

`Rows` have a leading axis of blocks here, (blocks, n, ...), and statistics are summed block by block, so that
memory does not grow with the table. Sharding the second axis spreads the sums over devices. There is no trend.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxfront.core.covariance import correlation
from jaxfront.core.likelihood import HeldOut, Hyper, Rows, make_posterior, noise_variance, scatter_likelihood
from jaxfront.core.linalg import Field, dot, inverse_cholesky
from jaxfront.core.posterior import Posterior
from jaxfront.core.record import short_repr


@short_repr
class Inducing(NamedTuple):
    """The points that stand in for the rows.

    Attributes:
        x: (r, d) their settings, in the units of `Rows.x`.
        mask: (r,) false for padding.
    """

    x: Field
    mask: Field


class _Summary(NamedTuple):
    """With φ the whitened correlations of a row and p its signal-to-noise ratio."""

    whiten: Field  # (r, r) takes correlations to φ
    gram: Field  # (r, r) A = Σ p φφᵀ
    shrink: Field  # (r, r) V, with VᵀV = (I + A)⁻¹
    white: Field  # (r,) V Σ p φ (y − constant)
    bound: Field  # ()


def _features(hyper: Hyper, inducing: Inducing, kernel: ArrayLike, whiten: Array, x: Array) -> Array:
    scale = jnp.exp(-hyper.log_lengthscale)
    return dot(correlation(x * scale, inducing.x * scale, kernel), whiten.T)


def _jitter(like: Array) -> float:
    """The share of its diagonal that lets a semi-definite matrix be factorised."""
    return float(jnp.finfo(like.dtype).eps) ** 0.72


def _whitening(hyper: Hyper, inducing: Inducing, kernel: ArrayLike) -> Array:
    z = inducing.x * jnp.exp(-hyper.log_lengthscale)
    eye = jnp.eye(len(z), dtype=z.dtype)
    prior = jnp.where(inducing.mask[:, None] & inducing.mask, correlation(z, z, kernel), eye)
    return inverse_cholesky(prior + _jitter(z) * eye) * inducing.mask


def unexplained_shares(hyper: Hyper, x: Array, inducing: Inducing, kernel: ArrayLike) -> Array:
    """The share (blocks, n) of the prior variance at `x` (blocks, n, d) that the inducing points do not explain."""
    whiten = _whitening(hyper, inducing, kernel)
    return lax.map(lambda block: 1 - jnp.sum(_features(hyper, inducing, kernel, whiten, block) ** 2, axis=1), x)


def _summarise(hyper: Hyper, blocks: Rows, inducing: Inducing, kernel: ArrayLike) -> _Summary:
    variance = jnp.exp(hyper.log_variance)
    whiten = _whitening(hyper, inducing, kernel)
    eye = jnp.eye(len(whiten), dtype=whiten.dtype)

    @jax.checkpoint
    def add_block(totals: tuple[Array, ...], rows: Rows) -> tuple[tuple[Array, ...], None]:
        noise = jnp.where(rows.mask, noise_variance(hyper, rows), 1)
        residual = rows.y - hyper.constant
        weight = jnp.where(rows.mask, jnp.sqrt(variance / noise), 0)
        phi = _features(hyper, inducing, kernel, whiten, rows.x) * weight[:, None]
        own = jnp.log(2 * math.pi * noise) + (residual**2 + variance) / noise
        own = jnp.sum(jnp.where(rows.mask, own, 0)) - 2 * scatter_likelihood(hyper, rows)
        parts = dot(phi.T, phi), dot(weight * residual, phi), own
        return jax.tree.map(jnp.add, totals, parts), None

    zeros = 0 * eye, 0 * eye[0], 0 * eye[0, 0]
    (gram, moment, own), _ = lax.scan(add_block, zeros, blocks)
    shrink = inverse_cholesky(eye + gram)
    white = dot(shrink, moment)
    explained = dot(white, white) / variance + jnp.trace(gram)
    bound = jnp.sum(jnp.log(jnp.diagonal(shrink))) + (explained - own) / 2
    return _Summary(whiten=whiten, gram=gram, shrink=shrink, white=white, bound=bound)


def collapsed_bound(hyper: Hyper, blocks: Rows, inducing: Inducing, kernel: ArrayLike) -> Array:
    """A lower bound on the log marginal likelihood, tight when the inducing points explain every row."""
    return _summarise(hyper, blocks, inducing, kernel).bound


def _explained_root(gram: Array) -> Array:
    """The lower-triangular root (r, r) of A(I + A)⁻¹, whose quadratic form in φ the rows explain of the variance.

    With A = RᵀR, that matrix is Rᵀ(I + RRᵀ)⁻¹R. Factorising A in reverse order makes R lower triangular.
    """
    eye = jnp.eye(len(gram), dtype=gram.dtype)
    definite = gram + _jitter(gram) * eye * (gram + _jitter(gram))
    factor = jnp.linalg.cholesky(definite[::-1, ::-1]).T[::-1, ::-1]
    return dot(inverse_cholesky(eye + dot(factor, factor.T)), factor)


def sparse_posterior(hyper: Hyper, blocks: Rows, inducing: Inducing, kernel: ArrayLike) -> tuple[Posterior, HeldOut]:
    """The posterior given all rows, and the leave-one-out predictions (blocks, n)."""
    whiten, gram, shrink, white, _ = _summarise(hyper, blocks, inducing, kernel)
    variance = jnp.exp(hyper.log_variance)
    coefficients = dot(white, shrink)

    def hold_out(rows: Rows) -> HeldOut:
        phi = _features(hyper, inducing, kernel, whiten, rows.x)
        uncertain = variance * jnp.sum(dot(phi, shrink.T) ** 2, axis=1)
        unexplained = variance * jnp.maximum(1 - jnp.sum(phi**2, axis=1), 0)
        leverage = uncertain / noise_variance(hyper, rows)
        kept = jnp.maximum(1 - leverage, jnp.finfo(phi.dtype).eps ** 0.5)
        residual = rows.y - hyper.constant - dot(phi, coefficients)
        return HeldOut(mean=rows.y - residual / kept, variance=uncertain / kept + unexplained)

    weights = dot(coefficients, whiten)
    root = dot(_explained_root(gram), whiten) * inducing.mask[:, None]
    return make_posterior(hyper, kernel, inducing.x, weights, root), lax.map(hold_out, blocks)
