"""Weigh fits by their evidence, and own up to what is unknown about their hyperparameters.

Each fit has a Gaussian posterior on θ around its mode: Tierney and Kadane, "Accurate Approximations for Posterior
Moments and Marginal Densities", 1986.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxfront.core.priors import CONSTANT, NOISE, READING, SIGNAL, pinned
from jaxfront.core.training import Prior, Trained, unpack

_LEAST_WEIGHT = 0.02
_MOST_SKEW = 1.0  # nats; the posterior of a log variance has a long lower tail, which a Gaussian mirrors upward


class Laplace(NamedTuple):
    """One structure's posterior on θ."""

    prior: Prior
    mode: np.ndarray  # (p,)
    covariance: np.ndarray  # (p, p), zero for pinned entries
    evidence: float  # the log marginal likelihood of the structure

    @property
    def effective_parameters(self) -> float:
        """How many of the hyperparameters the data have determined, and not the prior."""
        free = np.count_nonzero(np.diag(self.covariance))
        return free - float(np.sum(self.covariance * self.prior.precision))


def laplace(prior: Prior, trained: Trained) -> Laplace:
    """The posterior around where `trained` ended."""
    covariance = np.zeros_like(prior.precision)
    if not np.isfinite(trained.loss):
        return Laplace(prior, trained.theta, covariance, -np.inf)
    (entries,) = np.nonzero(prior.lower < prior.upper)
    free = entries[:, None], entries
    covariance[free] = np.linalg.inv(trained.curvature[free])
    shrinkage = np.linalg.slogdet(covariance[free] @ prior.precision[free])[1]
    return Laplace(prior, trained.theta, covariance, float(shrinkage / 2 - trained.loss))


def probabilities(members: Sequence[Laplace]) -> np.ndarray:
    """Each structure's posterior probability, or 0 where that is negligible."""
    evidence = np.maximum([member.evidence for member in members], np.finfo(float).min)
    odds = np.exp(evidence - evidence.max())
    odds[odds < _LEAST_WEIGHT * odds.sum()] = 0
    return odds / odds.sum()


def averaged(members: Sequence[Laplace]) -> Prior:
    """A prior pinned to the posterior mean of the covariance, which gives the best linear predictor of the mixture.

    The variances average exactly. The structures share one set of length scales, to which each contributes as much
    as it has of the stationary signal.
    """
    weights = probabilities(members)
    modes = np.array([member.mode for member in members])
    signal = weights * np.exp(modes[:, SIGNAL])
    noise = weights @ [_expected_noise(member) for member in members]

    theta = weights @ modes
    theta[:READING] = signal @ modes[:, :READING] / signal.sum()
    theta[READING] = np.log(weights @ np.exp(modes[:, READING]))
    theta[SIGNAL] = np.log(signal.sum())
    theta[NOISE] = np.log(noise / signal.sum())
    prior = pinned(members[0].prior, slice(None), theta)
    if prior.trend is None:
        return prior
    trends = [unpack(member.mode, member.prior).trend for member in members]
    variances = weights @ [trend.amplitudes**2 for trend in trends if trend is not None]
    return prior._replace(trend=prior.trend._replace(offset=np.log(variances), loading=0 * prior.trend.loading))


def _expected_noise(member: Laplace) -> float:
    """The mean of the setting's noise variance, which is log-normal."""
    both = slice(SIGNAL, CONSTANT)
    skew = member.covariance[both, both].sum() / 2 if member.covariance[NOISE, NOISE] else 0
    return np.exp(member.mode[both].sum() + min(skew, _MOST_SKEW))


def estimation_gain(members: Sequence[Laplace], variance: np.ndarray, noise: np.ndarray) -> float:
    """The factor on the posterior variance for estimated hyperparameters, given n held-out `variance` and `noise`.

    To first order, p estimated hyperparameters add p / n of a held-out error's variance: Kackar and Harville,
    "Approximations for Standard Errors of Estimators of Fixed and Random Effects in Mixed Linear Models", 1984.
    """
    estimated = probabilities(members) @ [member.effective_parameters for member in members]
    share = np.mean(variance / (variance + noise))
    return 1 + estimated / max(len(noise) * share, 1)
