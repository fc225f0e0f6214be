"""A fitted Gaussian process and its predictions."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxfront.core.covariance import correlation
from jaxfront.core.linalg import Field, dot, triangular_norms


class Posterior(NamedTuple):
    """One output's process. Exact and sparse fits give the same record.

    With c(x) the correlation between x and the centres,

        μ(x) = constant + c(x)·weights
        v(x) = variance · (1 − |root c(x)|²)

    A padded centre has zero weight and a zero row and column in `root`.
    """

    kernel: Field  # () SE or MATERN52
    lengthscale: Field  # (d,)
    variance: Field  # () the prior variance
    constant: Field  # () the prior mean
    centres: Field  # (r, d) the rows, or the inducing points, in length-scale units
    weights: Field  # (r,)
    root: Field  # (r, r) lower triangular


def centre_correlation(posterior: Posterior, x: Array) -> Array:
    """c(x) (q, r) for `x` (q, d)."""
    return correlation(x / posterior.lengthscale, posterior.centres, posterior.kernel)


def posterior_mean(posterior: Posterior, x: Array) -> Array:
    """μ (q,) at `x` (q, d)."""
    return posterior.constant + dot(centre_correlation(posterior, x), posterior.weights)


def posterior_variance(posterior: Posterior, x: Array) -> Array:
    """v (q,) at `x` (q, d), without measurement noise. Always positive, so its root has a gradient."""
    explained = triangular_norms(centre_correlation(posterior, x), posterior.root)
    return posterior.variance * jnp.maximum(1 - explained, jnp.finfo(explained.dtype).eps)


def posterior_covariance(posterior: Posterior, a: Array, b: Array) -> Array:
    """The covariance (p, q) between `a` (p, d) and `b` (q, d). Cheapest when `b` is the smaller."""
    prior = correlation(a / posterior.lengthscale, b / posterior.lengthscale, posterior.kernel)
    solved = dot(dot(centre_correlation(posterior, b), posterior.root.T), posterior.root)
    return posterior.variance * (prior - dot(centre_correlation(posterior, a), solved.T))
