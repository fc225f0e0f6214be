"""From a process's own variance to the variance of the true value. These functions take NumPy or JAX arrays.

The process takes its hyperparameters as known, and is right on average over the settings. A front is no average
setting: a search moves every parameter to where the model errs in its favour (Smith and Winkler, "The Optimizer's
Curse", 2006), so that errors which cancel elsewhere add up there.
"""

from typing import NamedTuple

from jaxfront.core.linalg import Field, namespace


class Doubt(NamedTuple):
    """What a process's own variance leaves out, in latent units. The default is nothing."""

    gain: Field = 1.0  # () the factor for hyperparameters that were estimated
    optimism: Field = 1.0  # () the factor at a setting that a search may have picked
    ceiling: Field = 0.0  # () the variance of a held-out error, up to which `optimism` holds
    low: Field = 0.0  # () the lowest measurement
    high: Field = 0.0  # () the highest
    rate: Field = 0.0  # () the added standard deviation for each unit that the mean lies beyond those


def widened(doubt: Doubt, variance: Field) -> Field:
    """The variance of the true value within the measured range, where the process's own is `variance`."""
    xp = namespace(variance)
    return xp.maximum(doubt.gain * variance, xp.minimum(doubt.optimism * variance, doubt.ceiling))


def extrapolation_std(doubt: Doubt, mean: Field) -> Field:
    """The independent error of a `mean` beyond every measurement, where no data vouch for the link."""
    return doubt.rate * abs(mean - mean.clip(doubt.low, doubt.high))


def true_variance(doubt: Doubt, mean: Field, variance: Field) -> Field:
    """The variance of the true value, where the process has this `mean` and `variance`."""
    return widened(doubt, variance) + extrapolation_std(doubt, mean) ** 2
