"""Noise that varies with the setting: a second process for its logarithm, fitted to the first one's residuals.

Kersting et al., "Most Likely Heteroscedastic Gaussian Process Regression", 2007, with leave-one-out residuals.
"""

from typing import NamedTuple

import numpy as np

from jaxfront.core.covariance import MATERN52
from jaxfront.core.likelihood import Readings, Rows, noise_variance
from jaxfront.core.posterior import Posterior
from jaxfront.core.priors import ABSENT, CONSTANT, NOISE, READING, SIGNAL, pinned
from jaxfront.core.training import Prior, unpack
from jaxfront.execution.batching import Steps
from jaxfront.fitting.averaging import laplace
from jaxfront.fitting.column import SMALL_TABLE, SUBSET, Column, Fit, residuals
from jaxfront.fitting.exact import exact_job
from jaxfront.model.columns import latent_mean

_EVIDENCE = 3.0  # nats by which varying noise must beat constant noise
_SMOOTHER = 0.7
_LOG_SIGNAL = 1.0
_LEAST_READINGS = 30
_LEAST_NOISE = 1e-4  # latent variance; less is not worth a second process
_LEAST_SHARE = 0.3  # of a residual's variance that is taken for noise

# log(z² + _SOFTENING) is nearly Gaussian for a standard normal z, where log z² has a long lower tail. These are its
# mean, its variance, and the slope of its mean in the log of z's variance.
_SOFTENING = 0.1
_Z, _DENSITY = np.polynomial.hermite_e.hermegauss(100)
_MEAN = np.average(np.log(_Z**2 + _SOFTENING), weights=_DENSITY)
_VARIANCE = np.average((np.log(_Z**2 + _SOFTENING) - _MEAN) ** 2, weights=_DENSITY)
_SLOPE = np.average(_Z**2 / (_Z**2 + _SOFTENING), weights=_DENSITY)


class Level(NamedTuple):
    """The factor on the learned noise variance."""

    log_level: Posterior  # its logarithm anywhere
    fitted: np.ndarray  # (n,) at each setting
    held_out: np.ndarray  # (n,) the same without that setting's residuals
    doubt: float  # the mean variance of its logarithm


def fit_level(column: Column, fit: Fit, plain: Prior, *, insist: bool) -> Steps[Level | None]:
    """The level that the residuals of `fit` show. None unless the evidence favours one that varies, or we `insist`."""
    error, variance, learned = residuals(column, fit)
    if not insist and (len(error) < _LEAST_READINGS or learned.mean() < _LEAST_NOISE):
        return None

    # One scoring step from the present level. A residual tells less where the model's own doubt makes up more of it.
    slope = _SLOPE * np.maximum(learned / variance, _LEAST_SHARE)
    surprise = np.log(error**2 / variance + _SOFTENING) - _MEAN
    weight = column.total(slope**2)
    target = np.log(column.level) + column.total(slope * surprise) / weight

    n = len(column.x)
    count = n if n <= SMALL_TABLE else SUBSET
    ones = np.ones(count)
    rows = Rows(
        x=column.x[:count],
        y=target[:count],
        noise=_VARIANCE / weight[:count],
        mask=np.ones(count, bool),
        readings=Readings(count=ones, scatter=0 * ones, level=ones),
    )
    varying = _level_prior(plain)
    constant = pinned(varying, SIGNAL, -14)
    jobs = [exact_job(rows, varying, MATERN52, varying.mean)]
    if not insist:
        jobs.append(exact_job(rows, constant, MATERN52, constant.mean, keep=1))
    (trained, held_out, posterior), *others = yield jobs
    if others and laplace(varying, trained).evidence < laplace(constant, others[0][0]).evidence + _EVIDENCE:
        return None

    log_level = posterior._replace(trend=None)
    # At its own rows, a process's mean is the held-out one, drawn toward the row.
    expected = held_out.mean[:count]
    doubt = held_out.variance[:count]
    own_noise = noise_variance(unpack(trained.theta, varying), rows)
    fitted = expected + (rows.y - expected) * doubt / (doubt + own_noise)
    beyond = latent_mean(log_level, column.x[count:], "float64") if count < n else np.zeros(0)
    return Level(
        log_level=log_level,
        fitted=np.exp(np.r_[fitted, beyond]),
        held_out=np.exp(np.r_[expected, beyond]),
        doubt=float(doubt.mean()),
    )


def _level_prior(plain: Prior) -> Prior:
    """A stationary process under known noise, in the shape of `plain` so that no other program is compiled."""
    prior = pinned(pinned(plain, READING, ABSENT), NOISE, -14)
    precision = prior.precision.copy()
    precision[SIGNAL:CONSTANT, SIGNAL:CONSTANT] = np.eye(2)
    precision[CONSTANT, CONSTANT] = 0.25
    prior.mean[:READING] += _SMOOTHER
    prior.mean[SIGNAL] = _LOG_SIGNAL
    prior.lower[CONSTANT] = -100
    prior.upper[CONSTANT] = 100
    if prior.trend is not None:
        prior = prior._replace(trend=prior.trend._replace(offset=np.full_like(prior.trend.offset, ABSENT)))
    return prior._replace(precision=precision)
