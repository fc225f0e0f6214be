"""Find the few parameters that matter among many. Left in, each idle one lends a search a slope that is only noise.

This is a spike-and-slab prior on each parameter's relevance (Linkletter et al., "Variable Selection for Gaussian
Process Models in Computer Experiments", 2006), searched by forward selection on the residuals.
"""

import numpy as np
from scipy.special import betaln, chdtrc

from jaxfront.core.priors import READING, active_parameters, only_active
from jaxfront.core.training import Prior
from jaxfront.execution.batching import Steps
from jaxfront.fitting.averaging import laplace
from jaxfront.fitting.column import Column, Fit
from jaxfront.fitting.exact import exact_job

_ROUNDS = 5
_FALSE_ALARMS = 0.2  # idle parameters that are let in, for each round
_DECISIVE = 3.0  # nats


def screened(column: Column, fit: Fit, count: int, least: int) -> Steps[Fit]:
    """`fit` of the first `count` settings, or a decisively better one in which only some parameters are active.

    With fewer than `least` parameters, all stay.
    """
    relative = (fit.trained.theta - fit.prior.mean)[:READING]
    if active_parameters(fit.prior).sum() < max(len(relative), least):
        return fit

    rows = column.rows(fit.link, count)
    shortest = relative <= (relative.min() + np.median(relative)) / 2
    # A step in one parameter can pass for a smooth function of several, whose length scales then point elsewhere.
    strongest = np.arange(len(relative)) == np.argmin(_chances(rows.x, fit.prior, rows.y))
    fits = []
    for wanted in np.unique([shortest, strongest], axis=0):
        for _ in range(_ROUNDS):
            prior = only_active(fit.prior, np.flatnonzero(wanted))
            (result,) = yield [exact_job(rows, prior, fit.kernel, prior.mean)]
            fits.append(Fit(fit.link, fit.kernel, prior, *result))
            errors = rows.y - fits[-1].held_out.mean[:count]
            missed = ~wanted & (_chances(rows.x, prior, errors) < _FALSE_ALARMS / len(wanted))
            if not missed.any():
                break
            wanted |= missed
    best = max(fits, key=_evidence)
    return best if _evidence(best) > _evidence(fit) + _DECISIVE else fit


def _chances(x: np.ndarray, prior: Prior, errors: np.ndarray) -> np.ndarray:
    """(d,) for each parameter of the features `x` (n, D), how often chance would fit the `errors` (n,) as well."""
    return np.array([_chance(x[:, prior.tie[:-3] == j], errors) for j in range(len(active_parameters(prior)))])


def _chance(features: np.ndarray, errors: np.ndarray) -> float:
    """The p-value of a cubic in one parameter's `features` (n, ·)."""
    powers = np.hstack([features, features**2, features**3])
    powers -= powers.mean(axis=0)
    coefficients, _, rank, _ = np.linalg.lstsq(powers, errors)
    explained = np.sum((powers @ coefficients) ** 2)
    return float(chdtrc(rank, explained / np.mean(errors**2))) if rank and errors.any() else 1.0


def _evidence(fit: Fit) -> float:
    """The log posterior of its set of active parameters, where every number of them is as likely."""
    active = active_parameters(fit.prior)
    return laplace(fit.prior, fit.trained).evidence + betaln(active.sum() + 1, (~active).sum() + 1)
