"""Honest held-out predictions, and how much they say that a process's uncertainty must widen."""

from typing import NamedTuple

import numpy as np

from jaxfront.core.likelihood import HeldOut, Rows, noise_variance
from jaxfront.core.posterior import Posterior
from jaxfront.core.training import unpack
from jaxfront.execution.batching import Steps
from jaxfront.fitting.column import SMALL_TABLE, Column, Fit, exact_job
from jaxfront.model.tails import fitted_tails

_FOLDS = 5
_FOLD_STEPS = 8
_LEVEL = 0.94  # the share of held-out errors that widening alone must cover; the other terms add the rest
_LEAST_GAIN = 1.25  # on a variance that takes its fitted hyperparameters as certain
_UNRESOLVED = 12.0
_CLOSE = 0.015  # gaps below this leave nothing unresolved
_EXTRAPOLATION = 0.15


class Calibration(NamedTuple):
    """Changes to a fitted process, in latent units."""

    gain: float  # on the posterior variance
    floor: float  # a variance added everywhere
    noise: np.ndarray  # (n,) each row's noise variance
    tails: float  # see `tails`
    rate: float  # see `Extrapolation`


def honest_held_out(column: Column, fit: Fit, rows: Rows, refit: bool) -> Steps[tuple[HeldOut, np.ndarray]]:
    """Each row's prediction from the other rows, and its noise variance (n,).

    Hyperparameters that have seen a row flatter its prediction in a small table. With `refit`, each row is
    predicted under hyperparameters fitted without the fifth of the table that it belongs to.
    """
    n, prior = len(rows.y), column.prior
    mean, variance = fit.held_out.mean[:n].copy(), fit.held_out.variance[:n].copy()
    noise = np.array(noise_variance(unpack(fit.trained.theta, prior), rows))
    if refit and n <= SMALL_TABLE:
        folds = [np.arange(n) % _FOLDS == k for k in range(min(n, _FOLDS))]
        refits = yield [
            exact_job(rows._replace(mask=~fold), prior, fit.kernel, fit.trained.theta, _FOLD_STEPS, keep=1)
            for fold in folds
        ]
        results = yield [exact_job(rows, prior, fit.kernel, r.theta, evaluations=1, keep=2) for (r,) in refits]
        for fold, (trained, held_out) in zip(folds, results, strict=True):
            if np.isfinite(trained.loss):
                mean[fold], variance[fold] = held_out.mean[:n][fold], held_out.variance[:n][fold]
                noise[fold] = np.asarray(noise_variance(unpack(trained.theta, prior), rows))[fold]
    return HeldOut(mean, variance), noise


def calibrate(
    rows: Rows, held_out: HeldOut, held_noise: np.ndarray, noise: np.ndarray, signal: float, *, learned_noise: bool
) -> Calibration:
    """What the errors of `held_out`, with noise variances `held_noise` (n,), say of a fitted process.

    Its own variances are `noise` (n,) and `signal`.
    """
    errors = rows.y - held_out.mean
    widening = max(np.quantile(np.abs(errors) / np.sqrt(held_out.variance + held_noise), _LEVEL) / 1.96, 1) ** 2
    variance, scatter = np.median(held_out.variance), np.median(noise)

    # Held-out rows say little about the places between them, and a front is found exactly where the model errs in
    # its favour. The wider the gaps, the more of the scatter may be real variation that the rows did not resolve.
    # It is taken out of the learned noise as far as that goes; the rest widens the process away from its rows.
    gaps = _gaps(rows.x)
    unresolved = min(_UNRESOLVED * max(gaps - _CLOSE, 0), 1.5) * widening * (variance + scatter)
    moved = min(unresolved, 0.75 * widening * noise.min()) * learned_noise
    gain = max(widening, _LEAST_GAIN) + 2.5 * (unresolved - moved) / max(variance, 0.1 * scatter)
    # Caution stops where a held-out row would be less certain than with no model at all.
    gain = max(min(gain, (1 - widening * scatter) / max(variance, 1e-12)), widening)
    # An exact fit of a very smooth function can have a tiny signal variance, and be sure of itself far from any row.
    gain = max(gain, (0.5 - widening * scatter) / signal)
    floor, kept = moved + min(gaps**2, 0.004) ** 2, widening * noise - moved if learned_noise else noise

    scores = errors / np.sqrt(gain * held_out.variance + floor + np.mean(kept))
    # A model that is exact on its rows, as of a linear cost, has earned trust beyond their range.
    rate = min(_EXTRAPOLATION, 30 * np.sqrt(np.mean(errors**2)))
    return Calibration(float(gain), float(floor), kept, fitted_tails(scores), float(rate))


def _gaps(x: np.ndarray) -> float:
    """The median distance from a row to the nearest other, over the d features with a range, times √(d / n)."""
    ordered = np.sort(x, axis=0)
    x = x[:, np.count_nonzero(np.diff(ordered, axis=0), axis=0) > 1]
    n, d = x.shape
    if not d:
        return 0.0
    x = (x[:4096] - x.min(axis=0)) / np.ptp(x, axis=0)
    squares = (x**2).sum(axis=1)
    distances = squares[:SMALL_TABLE, None] + squares - 2 * x[:SMALL_TABLE] @ x.T
    np.fill_diagonal(distances, np.inf)
    return float(np.sqrt(max(np.median(distances.min(axis=1)), 0) * d / n))


def calibrated(posterior: Posterior, calibration: Calibration) -> Posterior:
    """The process with the same mean, and the covariance gain · fitted + floor · correlation."""
    explained = calibration.gain * posterior.variance
    variance = explained + calibration.floor
    return posterior._replace(variance=np.asarray(variance), root=posterior.root * np.sqrt(explained / variance))
