"""Predictions of each setting that owe nothing to its own readings."""

from typing import NamedTuple

import numpy as np

from jaxfront.core.likelihood import Hyper
from jaxfront.core.training import unpack
from jaxfront.execution.batching import Steps
from jaxfront.fitting.averaging import averaged, laplace
from jaxfront.fitting.column import SMALL_TABLE, Column, Fit
from jaxfront.fitting.exact import exact_job
from jaxfront.fitting.selection import Process

_FOLDS = 5
_FOLD_STEPS = 5


class Validation(NamedTuple):
    """Each of n settings predicted from the others, in latent units."""

    mean: np.ndarray  # (n,)
    variance: np.ndarray  # (n,) without noise, and without the doubt about the hyperparameters
    noise: np.ndarray  # (n,) the learned noise variance of one reading, at a level of 1


def learned_noise(hyper: Hyper) -> float:
    """The learned noise variance of one reading of a new setting, at a level of 1."""
    return float(np.exp(hyper.log_variance + hyper.log_noise) + np.exp(hyper.log_reading))


def closed_form(column: Column, fit: Fit) -> Validation:
    """The predictions under the hyperparameters of `fit`, which have seen every setting."""
    n = len(column.x)
    return Validation(
        mean=fit.held_out.mean[:n].copy(),
        variance=fit.held_out.variance[:n].copy(),
        noise=np.full(n, learned_noise(fit.hyper)),
    )


def validate(column: Column, process: Process, *, refit: bool) -> Steps[Validation]:
    """Leave one setting out at a time.

    Hyperparameters that have seen a setting flatter its prediction in a small table. With `refit`, they and the
    structures' weights are fitted again without the fifth of the table that holds it.
    """
    fit, members, _ = process
    n = len(column.x)
    found = closed_form(column, fit)
    if not refit or not 1 < n <= SMALL_TABLE:
        return found

    rows = column.rows(fit.link)
    folds = [np.arange(n) % _FOLDS == k for k in range(min(n, _FOLDS))]
    refits = yield [
        exact_job(rows._replace(mask=~fold), member.prior, fit.kernel, member.mode, _FOLD_STEPS, keep=1)
        for fold in folds
        for member in members
    ]
    in_turn = iter(refits)
    priors = [averaged([laplace(member.prior, *next(in_turn)) for member in members]) for _ in folds]
    results = yield [exact_job(rows, prior, fit.kernel, prior.mean, keep=2) for prior in priors]
    for fold, prior, (trained, held_out) in zip(folds, priors, results, strict=True):
        if np.isfinite(trained.loss):
            found.mean[fold] = held_out.mean[:n][fold]
            found.variance[fold] = held_out.variance[:n][fold]
            found.noise[fold] = learned_noise(unpack(prior.mean, prior))
    return found
