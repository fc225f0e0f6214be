"""Where one output's process may be believed, as margins that a search can follow."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxfront.core.covariance import correlation
from jaxfront.core.linalg import Field
from jaxfront.core.posterior import Posterior, posterior_covariance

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


def row_pulls(posterior: Posterior, support: Support, x: Array) -> Array:
    """How far the mean at `x` (q, D) would move without each of `support.rows`: (q, s).

    Conditioning on one more row moves the mean by its covariance with x, times its residual, over its predictive
    variance. In terms of the posterior that already holds the row, the divisor is its noise variance.
    """
    shared = correlation(x / posterior.lengthscale, support.rows / posterior.lengthscale, posterior.kernel)
    return (posterior_covariance(posterior, x, support.rows) - support.floor * shared) * support.surprise


def support_margins(posterior: Posterior, support: Support, x: Array, mean: Array, variance: Array) -> Array:
    """Margins (q, 3) at `x` (q, D), given its latent `mean` and `variance` (q,). Supported where none is positive.

    The columns are UNCERTAIN, ONE_ROW and PAST_LIMIT, each of order one where it is badly violated.
    """
    uncertain = jnp.sqrt(variance / support.variance) - 1
    one_row = jnp.max(jnp.abs(row_pulls(posterior, support, x)), axis=1) / support.pull - 1
    past_limit = jnp.maximum(support.low - mean, mean - support.high)
    return jnp.stack([uncertain, one_row, past_limit], axis=1)
