"""Whether a fitted process may be believed at all, how far, and where."""

from collections.abc import Sequence

import numpy as np

from jaxfront.core.doubt import Doubt
from jaxfront.core.likelihood import noise_variance
from jaxfront.core.link import Link, to_latent, to_user
from jaxfront.core.support import Support
from jaxfront.execution.batching import Steps
from jaxfront.fitting.averaging import Laplace, estimation_gain, laplace
from jaxfront.fitting.column import SMALL_TABLE, Column, Fit
from jaxfront.fitting.exact import exact_job
from jaxfront.fitting.selection import Process
from jaxfront.fitting.structures import Structures
from jaxfront.model.tolerance import TOLERANCE_SHARE

_DECISIVE = 15.0  # nats
# Pure noise reaches these odds about once in a hundred tables.
_ODDS = 2.0
_ODDS_PER_SETTING = 0.2
_LINES = 0.25  # their prior probability, beside the three structures of the fit

# The next six were set on the fronts of `bench.intervals`.
_OPTIMISM = (1.25, 10.0)
_FEW_PARAMETERS = 2.8
_CEILING = 1.5  # times the variance of a held-out error
_NEGLIGIBLE = 0.03  # a latent standard deviation to which any doubt may widen
_EXTRAPOLATION = 0.2
_EXACT = 0.005  # a held-out error below which a model, as of a linear cost, has earned trust beyond its rows


def r_squared(measured: np.ndarray, predicted: np.ndarray) -> float:
    """The share of the variance of `measured` (n,) that `predicted` (n,) explains; 1 for a constant."""
    extent = np.ptp(measured)
    if not extent:
        return 1.0
    return float(1 - np.mean(((measured - predicted) / extent) ** 2) / np.var((measured - measured[0]) / extent))


def is_predictable(column: Column, process: Process, held_out: np.ndarray, structures: Structures) -> Steps[bool]:
    """Whether the evidence favours an effect of the parameters over noise alone.

    The `held_out` predictions (n,) estimate the evidence where it is decisive or the table is large. In a small
    design they are extrapolations, and would deny real effects.
    """
    fit = process.fit
    rows = column.rows(fit.link)
    n = len(rows.y)
    if n < 2:
        return False
    log_odds: float = -n / 2 * np.log(max(1 - r_squared(rows.y, held_out), 1e-12))
    if n <= SMALL_TABLE and log_odds < _DECISIVE:
        flats = structures.flats()
        priors = [*flats, *structures.lines(flats[-1])]
        results = yield [exact_job(rows, prior, fit.kernel, prior.mean, keep=1) for prior in priors]
        evidence = [laplace(prior, *result).evidence for prior, result in zip(priors, results, strict=True)]
        # Lines predict worse than the other structures, but they are what shows a weak effect soonest.
        effect = max([process.evidence, *(np.array(evidence[len(flats) :]) + np.log(_LINES))])
        log_odds = effect - max(evidence[: len(flats)])
    return bool(log_odds > np.log(max(_ODDS, _ODDS_PER_SETTING * n)))


def make_doubt(column: Column, fit: Fit, members: Sequence[Laplace], parameters: int) -> Doubt:
    """What the variance of `fit` leaves out, given the `members` behind it and how many `parameters` can be moved."""
    rows = column.rows(fit.link)
    variance = fit.held_out.variance[: len(rows.y)]
    noise = noise_variance(fit.hyper, rows)
    gain = estimation_gain(members, variance, noise)
    error = np.mean(gain * variance + noise)
    return Doubt(
        gain=gain,
        optimism=np.clip((parameters / _FEW_PARAMETERS) ** 3, *_OPTIMISM),
        ceiling=max(_CEILING * error, _NEGLIGIBLE**2),
        low=rows.y.min(),
        high=rows.y.max(),
        rate=_EXTRAPOLATION * min(np.sqrt(error) / _EXACT, 1),
    )


def make_support(column: Column, fit: Fit, limits: tuple[float, float]) -> Support:
    """Where the doubt of `fit` is small against what it explains.

    The doubt may be what it was at nine held-out settings in ten, but no more than the variance of the fitted values.
    A doubt below the tolerance never matters.
    """
    rows = column.rows(fit.link)
    n = len(rows.y)
    mean = fit.held_out.mean[:n]
    variance = fit.held_out.variance[:n]
    noise = noise_variance(fit.hyper, rows)
    explained = np.var(mean + (rows.y - mean) * variance / (variance + noise))
    usual = max(np.quantile(variance, 0.9), np.median(noise), TOLERANCE_SHARE**2)
    return Support(
        variance=np.asarray(max(min(usual, explained), TOLERANCE_SHARE**2)),
        low=_believed_end(fit.link, rows.y.min(), limits[0], -1),
        high=_believed_end(fit.link, rows.y.max(), limits[1], 1),
    )


def _believed_end(link: Link, last: float, limit: float, side: int) -> np.ndarray:
    """The latent value halfway from the `last` measurement to the limit on that `side`, or a little past one on it.

    A limit bends predictions away from the impossible, but one that needs the bend is an extrapolation all the same.
    """
    if np.isinf(limit):
        return np.asarray(side * 1e30)
    halfway = to_latent(link, (to_user(link, np.asarray(last)) + limit) / 2)
    return np.asarray(side * max(side * halfway, side * last + 0.2))
