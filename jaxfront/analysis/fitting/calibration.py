"""Honest held-out predictions, and how much they say that a process's uncertainty must widen."""

import numpy as np

from jaxfront.analysis.fitting.column import SMALL_TABLE, Column, Fit, exact_job
from jaxfront.core.likelihood import HeldOut, Rows, noise_variance
from jaxfront.core.training import unpack
from jaxfront.execution.batching import Steps

_FOLDS = 5
P = dict(q=0.95, floor=1.0)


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
            exact_job(rows._replace(mask=~fold), prior, fit.kernel, fit.trained.theta, keep=1)
            for fold in folds
        ]
        results = yield [
            exact_job(rows, prior, fit.kernel, r.theta, evaluations=1, keep=2) for (r,) in refits
        ]
        for fold, (trained, held_out) in zip(folds, results, strict=True):
            if np.isfinite(trained.loss):
                mean[fold], variance[fold] = held_out.mean[:n][fold], held_out.variance[:n][fold]
                noise[fold] = np.asarray(noise_variance(unpack(trained.theta, prior), rows))[fold]
    return HeldOut._make([mean, variance]), noise


def widening(scores: np.ndarray) -> float:
    """The factor on standard deviations that held-out errors call for; `scores` (n,) are errors over their stds."""
    n = len(scores)
    level = min(P["q"] * (n + 1) / n, 1)
    return float(max(P["floor"], np.sqrt(np.mean(scores**2)), np.quantile(np.abs(scores), level) / 1.96))
