"""Readings that the others contradict: suspect them by their residuals, and judge them by a fit without them.

The test is that of an externally studentised residual with a Bonferroni bound, as in Cook and Weisberg, "Residuals and
Influence in Regression", 1982. Several suspects leave together, so that they cannot vouch for each other.
"""

import numpy as np
from scipy.special import ndtri, stdtrit

from jaxfront.core.doubt import Doubt
from jaxfront.core.likelihood import noise_variance
from jaxfront.core.link import to_latent, to_user
from jaxfront.fitting.column import Column, Fit, residuals
from jaxfront.model.output import Expected

_LEAST_READINGS = 8
_MOST_SHARE = 0.2  # of the readings, in one round
_SUSPICIOUS = 3.5  # robust standard deviations, at least
_NEEDLESS_FITS = 0.05  # the chance that a large table with Gaussian noise has a suspect
_FALSE_ALARMS = 0.002  # the chance that a table with Gaussian noise has a reading named
# In standard deviations of the other readings. A smaller error cannot bend a front, and in an exact simulation it
# marks a sharp feature.
_MATTERS = 1.0
_DEGREES = 20  # of freedom, at most: real errors have heavier tails than the Gaussian
_MAD = 0.6745  # the median of |z| for a standard normal z


def suspect_readings(column: Column, fit: Fit) -> np.ndarray:
    """Which of the readings are worth a fit without them."""
    error, variance, _ = residuals(column, fit)
    return _suspects(column.latent(fit.link)[0], error, variance)


def suspect_replicates(column: Column, fit: Fit) -> np.ndarray:
    """The readings of the replicated settings whose mean is worth a fit without them."""
    if not column.replicated:
        return np.zeros(0, int)
    rows = column.rows(fit.link)
    n = len(rows.y)
    found = _suspects(
        rows.y, rows.y - fit.held_out.mean[:n], fit.held_out.variance[:n] + noise_variance(fit.hyper, rows)
    )
    return np.flatnonzero(np.isin(column.setting, found) & (np.bincount(column.setting)[column.setting] > 1))


def _suspects(z: np.ndarray, error: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Which of the latent values `z` (n,) stand out by their held-out `error` (n,), which has that `variance` (n,)."""
    if len(z) < _LEAST_READINGS:
        return np.zeros(0, int)
    score = np.abs(error) / np.sqrt(variance)
    # A wild reading inflates the fitted noise, and the standard deviation by which the column was scaled.
    typical = min(np.median(score) / _MAD, 1)
    scale = min(np.median(np.abs(z - np.median(z))) / _MAD, 1)
    suspicious = max(_SUSPICIOUS, -ndtri(_NEEDLESS_FITS / 2 / len(z)))
    found = np.flatnonzero((score > suspicious * typical) & (np.abs(error) > _MATTERS * scale))
    return found[np.argsort(-score[found])][: max(int(_MOST_SHARE * len(z)), 1)]


def contradicted(column: Column, fit: Fit, y: np.ndarray, expected: Expected, doubt: Doubt) -> np.ndarray:
    """Which suspects `y` (s,) are wrong, given what a `fit` of the other readings, `column`, has `expected`."""
    readings = len(column.y)
    threshold = -stdtrit(min(readings - 1, _DEGREES), _FALSE_ALARMS / 2 / readings)
    error, _, learned = residuals(column, fit)
    # A quiet spot is too uncertain to convict on, so the noise is at least the table's average.
    variance = doubt.gain * expected.variance + np.maximum(expected.noise, learned.mean())
    wrong = np.abs(to_latent(fit.link, y) - expected.mean) > np.maximum(threshold * np.sqrt(variance), _MATTERS)

    # Where errors go by factors, a large value may be only the first of a long tail.
    predicted = to_user(fit.link, np.r_[column.latent(fit.link)[0] - error, expected.mean])
    with np.errstate(all="ignore"):
        factors = np.log(np.r_[column.y, y] / predicted)
    if np.isfinite(factors[:readings]).all():
        wrong &= ~((factors[readings:] > 0) & (factors[readings:] < threshold * np.std(factors[:readings])))
    return wrong
