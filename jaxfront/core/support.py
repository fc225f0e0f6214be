"""Where one output's process may be believed, as margins that a search can follow."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxfront.core.covariance import correlation
from jaxfront.core.linalg import Field
from jaxfront.core.posterior import Posterior, Query, query

UNCERTAIN, ONE_ROW, PAST_LIMIT = range(3)


class Support(NamedTuple):
    """All in latent units."""

    variance: Field  # () the largest posterior variance that is believed
    rows: Field  # (s, D) the rows that the others predict worst
    surprise: Field  # (s,) each one's leave-one-out residual over its noise variance; 0 for padding
    floor: Field  # () the variance that calibration added everywhere, which no row explains
    pull: Field  # () how far one of them may move a prediction
    low: Field  # () the lowest mean that is believed
    high: Field  # () the highest


class Judged(NamedTuple):
    """One output at q points."""

    mean: Array  # (q,) latent
    variance: Array  # (q,) latent
    margins: Array  # (q, 3) UNCERTAIN, ONE_ROW and PAST_LIMIT, each of order one where it is badly violated
    strongest: Array  # (q,) which of `Support.rows` moves the mean most


def row_pulls(at: Query, support: Support) -> Array:
    """How far the mean at q points would move without each of `support.rows`: (q, s).

    Conditioning on one more row moves the mean by its covariance with x, times its residual, over its predictive
    variance. In terms of the posterior that already holds the row, the divisor is its noise variance.
    """
    lengthscale = at.posterior.lengthscale
    shared = correlation(at.x / lengthscale, support.rows / lengthscale, at.posterior.kernel)
    return (at.covariance(support.rows) - support.floor * shared) * support.surprise


def judge(posterior: Posterior, support: Support, x: Array) -> Judged:
    """The process at `x` (q, D), which is supported where no margin is positive."""
    at = query(posterior, x)
    mean, variance, pulls = at.mean(), at.variance(), jnp.abs(row_pulls(at, support))
    uncertain = jnp.sqrt(variance / support.variance) - 1
    one_row = jnp.max(pulls, axis=1) / support.pull - 1
    past_limit = jnp.maximum(support.low - mean, mean - support.high)
    return Judged(mean, variance, jnp.stack([uncertain, one_row, past_limit], axis=1), jnp.argmax(pulls, axis=1))
