"""Where one output's process may be believed, as margins that a search can follow."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxfront.core.linalg import Field, namespace
from jaxfront.core.posterior import Posterior, posterior_moments

UNCERTAIN, PAST_LIMIT = range(2)


class Support(NamedTuple):
    """All in latent units."""

    variance: Field  # () the largest posterior variance that is believed
    low: Field  # () the lowest mean that is believed
    high: Field  # () the highest


EVERYWHERE = Support(variance=np.asarray(1e30), low=np.asarray(-1e30), high=np.asarray(1e30))


class Judged(NamedTuple):
    """One output at q points."""

    mean: Array  # (q,) latent
    variance: Array  # (q,) latent
    margins: Array  # (q, 2) UNCERTAIN and PAST_LIMIT, each of order one where it is badly violated


def judge(posterior: Posterior, support: Support, x: Array) -> Judged:
    """The process at `x` (q, D), which is supported where no margin is positive."""
    mean, variance = posterior_moments(posterior, x)
    return Judged(mean, variance, jnp.stack(support_margins(support, mean, variance), axis=1))


def support_margins(support: Support, mean: Field, variance: Field) -> tuple[Field, Field]:
    """The margins UNCERTAIN and PAST_LIMIT, each (q,), at this latent `mean` and `variance`. NumPy or JAX."""
    xp = namespace(mean)
    uncertain = xp.sqrt(variance / support.variance) - 1
    past_limit = xp.maximum(support.low - mean, mean - support.high)
    return uncertain, past_limit
