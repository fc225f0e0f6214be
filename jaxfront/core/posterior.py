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


class Query(NamedTuple):
    """A process at q points. Its results share c(x), which XLA would compute anew for each under a gradient."""

    posterior: Posterior
    x: Array  # (q, d)
    c: Array  # (q, r)

    def mean(self) -> Array:
        """μ (q,)."""
        return self.posterior.constant + dot(self.c, self.posterior.weights)

    def variance(self) -> Array:
        """v (q,), without measurement noise. Always positive, so its root has a gradient."""
        explained = triangular_norms(self.c, self.posterior.root)
        return self.posterior.variance * jnp.maximum(1 - explained, jnp.finfo(explained.dtype).eps)

    def covariance(self, others: Array) -> Array:
        """The covariance (q, p) with `others` (p, d). Cheapest when those are the fewer."""
        posterior = self.posterior
        prior = correlation(self.x / posterior.lengthscale, others / posterior.lengthscale, posterior.kernel)
        solved = dot(dot(centre_correlation(posterior, others), posterior.root.T), posterior.root)
        return posterior.variance * (prior - dot(self.c, solved.T))


def query(posterior: Posterior, x: Array) -> Query:
    """The process at `x` (q, d)."""
    return Query(posterior, x, centre_correlation(posterior, x))


def posterior_mean(posterior: Posterior, x: Array) -> Array:
    """μ (q,) at `x` (q, d)."""
    return query(posterior, x).mean()


def posterior_variance(posterior: Posterior, x: Array) -> Array:
    """v (q,) at `x` (q, d), without measurement noise."""
    return query(posterior, x).variance()


def posterior_moments(posterior: Posterior, x: Array) -> tuple[Array, Array]:
    """μ and v, each (q,), at `x` (q, d)."""
    at = query(posterior, x)
    return at.mean(), at.variance()


def posterior_covariance(posterior: Posterior, a: Array, b: Array) -> Array:
    """The covariance (p, q) between `a` (p, d) and `b` (q, d). Cheapest when `b` is the smaller."""
    return query(posterior, a).covariance(b)
