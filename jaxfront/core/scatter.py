"""How much an output varies with the factors that nobody sets."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxfront.core.linalg import Field, dot
from jaxfront.core.posterior import Posterior, centre_correlation


class Scatter(NamedTuple):
    """The latent variance over the uncontrolled factors, as the sum of the squares of R functions of the setting.

    With c(x) the stationary correlation with the output's r centres, it is |c(x)·weights + (x, 1)·slopes|² + floor.
    """

    weights: Field  # (r, R)
    slopes: Field  # (D + 1, R)
    floor: Field  # () the doubt about the factors' effects


def scatter_variance(posterior: Posterior, scatter: Scatter, x: Array) -> Array:
    """(q,) at features `x` (q, D)."""
    c = centre_correlation(posterior._replace(trend=None), x)
    effects = dot(c, scatter.weights) + dot(x, scatter.slopes[:-1]) + scatter.slopes[-1]
    return jnp.sum(effects**2, axis=1) + scatter.floor
