"""The structures that compete to explain a small table, each as a prior over one shared set of terms.

Plain is a stationary process. Main effects add a function of each parameter alone: Duvenaud, Nickisch and Rasmussen,
"Additive Gaussian Processes", 2011. The quadratic is a response surface with little else. Flat is noise alone.
"""

import math
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from jaxfront.core.encoding import Encoding
from jaxfront.core.priors import (
    ABSENT,
    CONSTANT,
    NOISE,
    READING,
    SIGNAL,
    TREND,
    active_parameters,
    pinned,
    with_signal,
)
from jaxfront.core.training import Prior, TrendPrior
from jaxfront.core.trend import Trend

_ORDERS = 7  # a main effect is a line plus cosines of up to this many half waves
_ROUGHNESS = 1.5  # the power by which the variance falls with the order
_MOST_CURVED = 30  # numeric parameters, above which a main effect is a line
_MOST_CROSSED = 12  # above which the quadratic has no interactions
_LABEL_SCALE = 1.5
# The log variances that are expected of a standardised output.
_MAIN_EFFECTS = -1.5
_QUADRATIC = -0.5
_BESIDE_QUADRATIC = -4.0
_LINES = -1.0
_FLAT_SIGNAL = -12.0
_FLAT_NOISE = -0.5


class Terms(NamedTuple):
    """P terms of unit variance over the box. The first product is the intercept."""

    trend: Trend
    features: np.ndarray  # (P, 2) the two features that each is a function of; the same twice for a main effect
    main_effects: np.ndarray  # (P,) each one's share of that structure's variance for one parameter
    quadratic: np.ndarray  # (P,)
    lines: np.ndarray  # (P,)


class Structures(NamedTuple):
    """What makes the priors of one column. They have one shape, so that they share a compiled program."""

    plain: Prior  # with no term but the intercept
    terms: Terms | None  # None for a stationary process alone
    encoding: Encoding
    varies: np.ndarray  # (d,) whether the rows differ in each parameter

    def trends(self, plain: Prior) -> list[Prior]:
        """The priors with main effects and with a quadratic, in the parameters that are active in `plain`."""
        if self.terms is None:
            return []
        main_effects = self.with_terms(plain, self.terms, self.terms.main_effects, _MAIN_EFFECTS)
        quadratic = self.with_terms(plain, self.terms, self.terms.quadratic, _QUADRATIC)
        return [main_effects, with_signal(quadratic, _BESIDE_QUADRATIC)]

    def lines(self, flat: Prior) -> list[Prior]:
        """The `flat` prior with a slope for each parameter, if there are terms."""
        if self.terms is None:
            return []
        return [self.with_terms(flat, self.terms, self.terms.lines, _LINES)]

    def flats(self) -> list[Prior]:
        """The priors of an output that no parameter moves: its variance is the settings' noise, or the readings'."""
        flat = pinned(with_signal(self.plain, _FLAT_SIGNAL), SIGNAL, _FLAT_SIGNAL)
        priors = []
        for entry, mean in ((NOISE, _FLAT_NOISE - _FLAT_SIGNAL), (READING, _FLAT_NOISE)):
            if flat.lower[entry] < flat.upper[entry]:
                prior = flat._replace(mean=flat.mean.copy(), precision=flat.precision.copy())
                prior.mean[entry] = mean
                prior.precision[entry, entry] = 1
                priors.append(prior)
        return priors or [flat]

    def with_terms(self, prior: Prior, terms: Terms, shares: np.ndarray, expected: float) -> Prior:
        """`prior` with `shares` (P,) of a variance whose logarithm is about `expected`."""
        active = self.varies & active_parameters(prior)
        count = max(active.sum(), 1)
        parameters = self.encoding.source[terms.features]
        used = (shares > 0) & active[parameters].all(axis=1)

        # A term's variance falls as the length scales of its parameters grow, relative to the others'.
        loading = np.zeros((len(parameters), len(prior.mean)))
        loading[used, :READING] = active / count - np.eye(len(active))[parameters[used]].mean(axis=1)
        offset = np.full(len(parameters), ABSENT)
        offset[used] = expected + np.log(shares[used] / count) - loading[used] @ prior.mean
        loading[used, TREND] = 1
        # The intercept is integrated out with the other terms, and takes the constant's place.
        offset[terms.trend.waves.shape[1]] = 0

        prior = pinned(prior._replace(trend=TrendPrior(terms.trend, offset, loading)), CONSTANT, 0)
        if used.any():
            prior.lower[TREND] = -14
            prior.upper[TREND] = 10
        return prior


def make_structures(stationary: Prior, encoding: Encoding, x: np.ndarray, *, trends: bool) -> Structures:
    """The structures over features `x` (n, D) that extend the `stationary` prior, with or without `trends`."""
    varies = np.maximum.reduceat(np.ptp(x[:4096], axis=0), encoding.first) > 0
    structures = Structures(plain=stationary, terms=None, encoding=encoding, varies=varies)
    if not trends:
        return structures
    terms = _terms(encoding, x)
    return structures._replace(plain=structures.with_terms(stationary, terms, 0 * terms.lines, 0), terms=terms)


def _terms(encoding: Encoding, x: np.ndarray) -> Terms:
    numeric = np.flatnonzero(encoding.level < 0)
    size = x.shape[1]
    one = np.eye(size + 1)[size]

    # Affine maps (D + 1, D) onto the unit box that holds both the bounds and the rows, and onto a mean of zero.
    low = np.minimum(x.min(axis=0), 0)
    unit = np.vstack([np.eye(size), -low]) / (np.maximum(x.max(axis=0), 1) - low)
    labels = np.bincount(encoding.source)[encoding.source]
    centred = unit - np.outer(one, np.where(encoding.level < 0, 0.5, 1 / labels))
    centred *= np.where(encoding.level < 0, math.sqrt(12), _LABEL_SCALE)

    orders = np.arange(2, _ORDERS + 1 if len(numeric) <= _MOST_CURVED else 2)
    weights = 1 / (1 + np.arange(len(orders) + 1) ** _ROUGHNESS)
    weights /= weights.sum()
    curved = np.repeat(numeric, len(orders))
    waves = unit[:, curved] * np.tile(orders, len(numeric)) / 2

    pairs = [(i, j) for i, j in combinations_with_replacement(numeric, 2) if i == j or len(numeric) <= _MOST_CROSSED]
    first, second = np.array(pairs, int).reshape(-1, 2).T
    # z² − 1 = (z − 1)(z + 1) has a mean of zero.
    square = np.outer(one, first == second)
    left = np.column_stack([one, centred, centred[:, first] - square])
    right = np.column_stack([np.outer(one, np.ones(size + 1)), centred[:, second] + square])

    lines = np.arange(size)
    features = np.column_stack([np.r_[curved, 0, lines, first], np.r_[curved, 0, lines, second]])
    cosines = 2 * np.tile(weights[1:], len(numeric))
    return Terms(
        trend=Trend(waves=waves, left=left, right=right, amplitudes=np.ones(len(features))),
        features=features,
        main_effects=np.r_[cosines, 0, np.where(encoding.level < 0, weights[0], 1), np.zeros(len(pairs))],
        quadratic=np.r_[0 * cosines, 0, np.ones(size), np.full(len(pairs), 1 / 3)],
        lines=np.r_[0 * cosines, 0, np.ones(size), np.zeros(len(pairs))],
    )
