"""The job that fits an exact process. It is padded in every size, so that many tables share its compiled program."""

from functools import partial

import numpy as np

from jaxfront.core.likelihood import HeldOut, Readings, Rows
from jaxfront.core.posterior import Posterior
from jaxfront.core.priors import ABSENT, READING
from jaxfront.core.training import Prior, Trained, Training, TrendPrior, train_exact
from jaxfront.core.trend import Trend
from jaxfront.execution.batching import Job
from jaxfront.execution.padding import bucket, pad, widened_features, widened_trend, width
from jaxfront.fitting.column import SMALL_TABLE

# A tenth of a nat decides nothing, and on a large table each step costs much.
_LARGE_TOLERANCE = 0.2


def exact_job(
    rows: Rows, prior: Prior, kernel: int, start: np.ndarray, evaluations: int | None = None, keep: int | None = None
) -> Job:
    """The job whose result is (Trained, HeldOut, Posterior), or the first `keep` of those. Only rows stay padded."""
    size = bucket(len(rows.y))
    wide = _widened_prior(prior)
    training = Training(kernel=kernel, prior=wide, start=_after_zeros(start, len(wide.mean)))
    if evaluations is not None:
        training = training._replace(evaluations=evaluations)
    if size > SMALL_TABLE:
        training = training._replace(tolerance=_LARGE_TOLERANCE)
    arguments = training, _padded_rows(rows, size)
    return Job(train_exact, arguments, entries=size**2, keep=keep, finish=partial(_narrowed, prior))


def _padded_rows(rows: Rows, size: int) -> Rows:
    return Rows(
        x=pad(widened_features(rows.x), size),
        y=pad(rows.y, size),
        noise=pad(rows.noise, size),
        mask=pad(rows.mask, size),
        readings=rows.readings and Readings._make(pad(part, size) for part in rows.readings),
    )


def _after_zeros(array: np.ndarray, size: int) -> np.ndarray:
    """`array` with zeros before it along every axis, up to `size`."""
    padded = np.zeros((size,) * array.ndim)
    padded[(slice(size - len(array), None),) * array.ndim] = array
    return padded


def _widened_prior(prior: Prior) -> Prior:
    """`prior` for `widened_features`. The further entries of θ come first, and their bounds hold them at zero."""
    features = len(prior.tie) - 3
    size = width(features) - READING
    added = size - len(prior.mean)
    tie = np.zeros(width(features) + 3, np.int32)
    tie[:features] = prior.tie[:features] + added
    tie[-3:] = prior.tie[-3:]
    return Prior(
        mean=_after_zeros(prior.mean, size),
        precision=_after_zeros(prior.precision, size),
        lower=_after_zeros(prior.lower, size),
        upper=_after_zeros(prior.upper, size),
        tie=tie,
        reading=prior.reading,
        trend=prior.trend and _widened_trend_prior(prior.trend, added),
    )


def _widened_trend_prior(prior: TrendPrior, added: int) -> TrendPrior:
    terms = widened_trend(prior.terms)
    own = _own_terms(prior.terms, terms)
    offset = np.full(len(terms.amplitudes), ABSENT)
    offset[own] = prior.offset
    loading = np.zeros((len(offset), added + prior.loading.shape[1]))
    loading[own, added:] = prior.loading
    return TrendPrior(terms=terms, offset=offset, loading=loading)


def _own_terms(trend: Trend, wide: Trend) -> np.ndarray:
    """Where the terms of `trend` stand among those of its `widened_trend`."""
    own = np.arange(len(trend.amplitudes))
    own[trend.waves.shape[1] :] += wide.waves.shape[1] - trend.waves.shape[1]
    return own


def _narrowed(prior: Prior, result: tuple[Trained, HeldOut, Posterior]) -> tuple[Trained | HeldOut | Posterior, ...]:
    """The `result`, or its first parts, as if `prior` had not been widened."""
    own = slice(-len(prior.mean), None)
    trained = result[0]._replace(theta=result[0].theta[own], curvature=result[0].curvature[own, own])
    if len(result) < 3:
        return trained, *result[1:]
    return trained, result[1], _narrowed_posterior(prior, result[2])


def _narrowed_posterior(prior: Prior, wide: Posterior) -> Posterior:
    features = len(prior.tie) - 3
    trend = None
    if prior.trend is not None and wide.trend is not None:
        terms = prior.trend.terms
        trend = terms._replace(amplitudes=wide.trend.amplitudes[_own_terms(terms, wide.trend)])
    return wide._replace(
        lengthscale=wide.lengthscale[:features], centres=wide.centres[:, :features].copy(), trend=trend
    )
