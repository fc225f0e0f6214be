"""What is believed about hyperparameters before the data, and where their search starts.

θ holds a log length scale for each parameter, and then the five entries named below.
"""

import math

import numpy as np

from jaxfront.core.encoding import Encoding
from jaxfront.core.linalg import Field, namespace
from jaxfront.core.training import Prior

# Logarithms of variances, the setting's noise as a share of the signal's; and the constant.
READING, TREND, SIGNAL, NOISE, CONSTANT = range(-5, 0)
ABSENT = -60.0  # the log variance of a part that is switched off

# The least noise, as a share of the signal's variance, at which the covariance can still be factorised.
NOISE_FLOOR = {"float64": 1e-8, "float32": 1e-4}
FEW_SETTINGS = 50  # below this many, a table often has several optima
_LENGTHSCALE = 0.33  # of the data's extent, for each √d
_CATEGORY_EXTENT = 2.0
_ENDLESS = 5.0  # in the logarithm, past the longest length scale that is fitted
_LOG_NOISE = -4.0
_LOG_SHARED = -6.5  # beside the noise of a reading, where replicates tell the two apart
# Standard deviations of the logarithms.
_COMMON_STD = 0.8
_OWN_STD = 0.65
_SIGNAL_STD = 1.5
_NOISE_STD = 2.5


def make_prior(encoding: Encoding, x: np.ndarray, *, learn_noise: bool, replicated: bool, floor: float) -> Prior:
    """The `stationary_prior` for features `x` (n, D) on the host, which may hold categories."""
    ranges = np.maximum.reduceat(np.ptp(x[:4096], axis=0), encoding.first)
    categorical = encoding.level[encoding.first] >= 0
    extent = np.where(categorical & (ranges > 0), _CATEGORY_EXTENT, ranges)
    return stationary_prior(extent, encoding.source, learn_noise=learn_noise, replicated=replicated, floor=floor)


def stationary_prior(extent: Field, source: np.ndarray, *, learn_noise: bool, replicated: bool, floor: float) -> Prior:
    """The prior for a standardised output, whose rows have that `extent` (d,), which may be traced.

    `source` (D,) is each feature's parameter. Log length scales share a common part and add one of their own, so a few
    rows cannot declare a parameter irrelevant by chance. They are centred on a share of the extent that grows with √d,
    as distances do: Hvarfner, Hellsten and Nardi, "Vanilla Bayesian Optimization Performs Great in High Dimensions",
    2024.
    """
    d = len(extent)
    least = math.log(floor)
    precision = np.diag([*np.zeros(d), _NOISE_STD**-2, _SIGNAL_STD**-2, _SIGNAL_STD**-2, 0, 1])
    precision[:d, :d] = _lengthscale_precision(d)
    if learn_noise:
        # The belief is about the noise itself, whose logarithm is the sum of these two entries.
        precision[SIGNAL:CONSTANT, SIGNAL:CONSTANT] += _NOISE_STD**-2
    prior = Prior(
        mean=np.array([0] * d + [_LOG_NOISE, 0, 0, _LOG_SHARED if replicated else _LOG_NOISE, 0]),
        precision=precision,
        lower=np.array([-6] * d + [least, -14, -14, least, -100]),
        upper=np.array([9] * d + [5, 10, 14, 20, 100], float),
        tie=np.array([*source, SIGNAL, NOISE, CONSTANT]),
        reading=READING,
    )
    prior = pinned(prior, TREND, 0)
    if not learn_noise:
        prior = pinned(prior, NOISE, least)
    if not (learn_noise and replicated):
        prior = pinned(prior, READING, ABSENT)

    xp = namespace(extent)
    varying = xp.maximum(xp.sum(extent > 0), 1).astype(extent.dtype)
    centre = xp.log(_LENGTHSCALE * xp.sqrt(varying) * xp.where(extent > 0, extent, 1))
    shift = xp.concatenate([centre, xp.zeros(-READING, extent.dtype)])
    mean, lower, upper = xp.asarray(np.array([prior.mean, prior.lower, prior.upper]), extent.dtype) + shift
    return prior._replace(mean=mean, lower=lower, upper=upper)


def _lengthscale_precision(d: int) -> np.ndarray:
    return (np.eye(d) - _COMMON_STD**2 / (_OWN_STD**2 + d * _COMMON_STD**2)) / _OWN_STD**2


def active_parameters(prior: Prior) -> np.ndarray:
    """(d,) whether each parameter may move the output."""
    return prior.lower[:READING] < prior.upper[:READING]


def only_active(prior: Prior, parameters: np.ndarray) -> Prior:
    """`prior` as if there were only these `parameters` (k,). The others get an endless length scale."""
    active = active_parameters(prior)
    idle = np.setdiff1d(np.flatnonzero(active), parameters)
    prior = pinned(prior, idle, prior.upper[idle] + _ENDLESS)
    prior.mean[parameters] += np.log(len(parameters) / active.sum()) / 2
    precision = prior.precision.copy()
    precision[:READING, :READING] = 0
    precision[np.ix_(parameters, parameters)] = _lengthscale_precision(len(parameters))
    return prior._replace(precision=precision)


def pinned(prior: Prior, entries: int | slice | np.ndarray, value: float | np.ndarray) -> Prior:
    """`prior` with those `entries` of θ held at `value`."""
    mean, lower, upper = np.array([prior.mean, prior.lower, prior.upper])
    mean[entries] = lower[entries] = upper[entries] = value
    return prior._replace(mean=mean, lower=lower, upper=upper)


def with_signal(prior: Prior, log_variance: float) -> Prior:
    """`prior` centred on another signal variance, and on the same noise."""
    mean = prior.mean.copy()
    if prior.lower[NOISE] < prior.upper[NOISE]:
        mean[NOISE] += mean[SIGNAL] - log_variance
    mean[SIGNAL] = log_variance
    return prior._replace(mean=mean)


def other_starts(prior: Prior) -> list[Field]:
    """Starts for the two other ways to read a table: fine detail with little noise, and a trend under much."""
    shifts = np.zeros((2, len(prior.mean)), prior.mean.dtype)
    shifts[:, :READING] = [[-1.2], [1.0]]
    shifts[:, NOISE] = [-5, 3]
    return list(prior.mean + shifts)


def has_other_optima(settings: Field, unexplained: Field) -> Field:
    """Whether `other_starts` are worth trying, after a fit whose held-out predictions leave that share of variance."""
    return (settings < FEW_SETTINGS) | (unexplained > 0.5)
