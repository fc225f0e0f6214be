"""A fitted Gaussian process and its predictions."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxfront.core.covariance import correlation
from jaxfront.core.linalg import Field, dot, triangular_norms
from jaxfront.core.record import short_repr
from jaxfront.core.trend import Trend, trend_sum, trend_terms


@short_repr
class Posterior(NamedTuple):
    """One output's process. Exact and sparse fits give the same record.

    The prior covariance is variance · k(x, x'), where k is the kernel's correlation plus the trend's φ(x)·φ(x').
    With c(x) = k(x, centres),

        μ(x) = constant + c(x)·weights
        v(x) = variance · (k(x, x) − |root c(x)|²)

    A padded centre has zero weight and a zero row and column in `root`.

    Attributes:
        kernel: () `SE` or `MATERN52`.
        lengthscale: (d,) the distance in each feature over which the process changes.
        variance: () the prior variance, without the trend's.
        constant: () the prior mean.
        centres: (r, d) the rows, or the inducing points, in length-scale units.
        weights: (r,) what each centre adds to the mean.
        root: (r, r) lower triangular: what the rows take from the variance.
        trend: the further terms φ; or None.
    """

    kernel: Field
    lengthscale: Field
    variance: Field
    constant: Field
    centres: Field
    weights: Field
    root: Field
    trend: Trend | None = None


def prior_correlation(posterior: Posterior, a: Array, b: Array) -> Array:
    """k (p, q) between `a` (p, d) and `b` (q, d)."""
    k = correlation(a / posterior.lengthscale, b / posterior.lengthscale, posterior.kernel)
    if posterior.trend is None:
        return k
    return k + dot(trend_terms(posterior.trend, a), trend_terms(posterior.trend, b).T)


def prior_diagonal(posterior: Posterior, x: Array) -> Array:
    """k(x, x) (q,) at `x` (q, d)."""
    if posterior.trend is None:
        return jnp.ones(len(x), x.dtype)
    return 1 + jnp.sum(trend_terms(posterior.trend, x) ** 2, axis=1)


def centre_correlation(posterior: Posterior, x: Array) -> Array:
    """c(x) (q, r) for `x` (q, d)."""
    with_centres = partial(prior_correlation, posterior, b=posterior.centres * posterior.lengthscale)
    is_sharded = any(jax.typeof(x).sharding.spec)  # along explicit axes, which refuse a reshape
    if jax.__version_info__ >= (0, 11) or len(x) % 2 or not len(x) or is_sharded:
        return with_centres(x)
    # JAX 0.10 does not vectorise a loop that writes over an operand. In halves, the result has another shape than the
    # products that it is made of, and so gets memory of its own.
    return jax.vmap(with_centres)(x.reshape(2, -1, x.shape[1])).reshape(len(x), -1)


def split_trend(posterior: Posterior) -> tuple[Posterior, Trend | None]:
    """The mean in two parts: that of a posterior without a trend, and a `trend_sum`. Not for the variance."""
    trend = posterior.trend
    if trend is None:
        return posterior, None
    coefficients = dot(posterior.weights, trend_terms(trend, posterior.centres * posterior.lengthscale))
    return posterior._replace(trend=None), trend._replace(amplitudes=trend.amplitudes * coefficients)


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
        prior = prior_diagonal(self.posterior, self.x)
        explained = triangular_norms(self.c, self.posterior.root)
        return self.posterior.variance * jnp.maximum(prior - explained, jnp.finfo(prior.dtype).eps * prior)

    def covariance(self, others: Array) -> Array:
        """The covariance (q, p) with `others` (p, d). Cheapest when those are the fewer."""
        posterior = self.posterior
        solved = dot(dot(centre_correlation(posterior, others), posterior.root.T), posterior.root)
        return posterior.variance * (prior_correlation(posterior, self.x, others) - dot(self.c, solved.T))


def query(posterior: Posterior, x: Array) -> Query:
    """The process at `x` (q, d)."""
    return Query(posterior, x, centre_correlation(posterior, x))


def posterior_mean(posterior: Posterior, x: Array) -> Array:
    """μ (q,) at `x` (q, d)."""
    stationary, trend = split_trend(posterior)
    mean = query(stationary, x).mean()
    return mean if trend is None else mean + trend_sum(trend, x)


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
