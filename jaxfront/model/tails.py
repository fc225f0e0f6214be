"""The shape of a new measurement's error: Student's t, scaled so that its central 95% is the unit Gaussian's."""

from functools import cache
from typing import Any

import numpy as np
from scipy.special import betaln, ndtri, stdtrit

_DEGREES = np.array([np.inf, 8, 4, 3, 2])
_EVIDENCE = 3.0  # nats by which heavy tails must beat the Gaussian


def _scale(tails: Any) -> Any:
    return ndtri(0.975) / stdtrit(tails, 0.975)


def error_quantile(probability: float, tails: Any) -> Any:
    """The quantile of the error with `tails` degrees of freedom, in standard deviations."""
    return stdtrit(tails, probability) * _scale(tails)


def error_log_density(scores: np.ndarray, tails: float) -> np.ndarray:
    """The log density of errors that are `scores` standard deviations large."""
    if np.isinf(tails):
        return -(scores**2 + np.log(2 * np.pi)) / 2
    width, constant = _student(tails)
    return constant - (tails + 1) / 2 * np.log1p((scores / width) ** 2)


@cache
def _student(tails: float) -> tuple[float, float]:
    width = _scale(tails) * np.sqrt(tails)
    return width, -np.log(width) - betaln(0.5, tails / 2)


def fitted_tails(scores: np.ndarray) -> float:
    """The degrees of freedom that held-out `scores` (n,) call for."""
    evidence = [error_log_density(scores, tails).sum() - _EVIDENCE * np.isfinite(tails) for tails in _DEGREES]
    return float(_DEGREES[np.argmax(evidence)])
