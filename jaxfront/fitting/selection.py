"""Choose a column's link and kernel by their evidence, average its structures, and keep out of bad optima."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxfront.core.covariance import MATERN52
from jaxfront.core.linalg import nearest
from jaxfront.core.link import Link
from jaxfront.core.priors import NOISE, READING, SIGNAL, has_other_optima, other_starts
from jaxfront.core.training import Prior
from jaxfront.execution.batching import Steps
from jaxfront.fitting.averaging import Laplace, averaged, laplace, probabilities
from jaxfront.fitting.column import SMALL_TABLE, SUBSET, Column, Fit
from jaxfront.fitting.exact import exact_job
from jaxfront.fitting.large import extend, with_few_points
from jaxfront.fitting.screening import screened
from jaxfront.fitting.structures import Structures

_MIDDLE = 1024
_NEIGHBOURS = 2**14  # rows among which a subset's nearest are sought
_RESOLVED = 0.6  # a ratio of two estimates of the same noise from a subset is hardly ever so low
_CLOSE = 5.0  # nats of evidence that a subset cannot be trusted to tell apart


class Trial(NamedTuple):
    """What to try."""

    link: Link
    kernel: int
    prior: Prior
    start: np.ndarray


class Process(NamedTuple):
    """The fit of all of a column's settings, and the structures behind it."""

    fit: Fit
    members: tuple[Laplace, ...]
    evidence: float  # of all the structures that were tried, each as likely as the others


class Choices(NamedTuple):
    """What a column's process may be. The first link and the first kernel are the likeliest."""

    links: Sequence[Link]
    kernels: Sequence[int]
    structures: Structures
    earlier: np.ndarray | None  # the θ of an earlier fit, where the search starts
    screen_from: int  # the number of parameters from which idle ones are looked for


def fit_process(column: Column, choices: Choices) -> Steps[Process]:
    """The best process for all settings of `column`."""
    if len(column.x) <= SMALL_TABLE:
        return (yield from _fit_small(column, choices))
    return _alone((yield from _fit_large(column, choices)))


def _alone(fit: Fit) -> Process:
    member = laplace(fit.prior, fit.trained)
    return Process(fit, (member,), member.evidence)


def refit_process(column: Column, process: Process) -> Steps[Process]:
    """`process` again with its link, kernel and structures, after a change to the noise of `column`."""
    fit = process.fit
    if len(column.x) > SMALL_TABLE:
        return _alone((yield from _from_trials(column, [Trial(fit.link, fit.kernel, fit.prior, fit.trained.theta)])))
    trials = [Trial(fit.link, fit.kernel, member.prior, member.mode) for member in process.members]
    fits = yield from _run(column, trials, len(column.x))
    return (yield from _average(column, fits, [laplace(fit.prior, fit.trained) for fit in fits]))


def _fit_small(column: Column, choices: Choices) -> Steps[Process]:
    fits = yield from _search(column, choices, len(column.x))
    members = [laplace(fit.prior, fit.trained) for fit in fits]
    # Structures can be averaged only under one kernel.
    by_kernel = defaultdict(list)
    for i, fit in enumerate(fits):
        by_kernel[fit.kernel].append(i)
    chosen = max(by_kernel.values(), key=lambda group: np.logaddexp.reduce([members[i].evidence for i in group]))
    return (yield from _average(column, [fits[i] for i in chosen], [members[i] for i in chosen]))


def _average(column: Column, fits: list[Fit], members: list[Laplace]) -> Steps[Process]:
    """One process from `fits` of several structures, under one link and kernel, and their posteriors on θ."""
    weights = probabilities(members)
    best = fits[weights.argmax()]
    prior = averaged(members)
    (fit,) = yield from _run(column, [Trial(best.link, best.kernel, prior, prior.mean)], len(column.x))
    return Process(
        fit=fit._replace(trained=fit.trained._replace(status=best.trained.status)),
        members=tuple(member for member, weight in zip(members, weights, strict=True) if weight),
        evidence=np.logaddexp.reduce([member.evidence for member in members]) - np.log(len(members)),
    )


def _fit_large(column: Column, choices: Choices) -> Steps[Fit]:
    prior = choices.structures.plain
    if choices.earlier is not None:
        trials = [Trial(choices.links[0], choices.kernels[0], prior, choices.earlier)]
    else:
        fits = yield from _search(column, choices, SUBSET)
        best = fits[0]
        rivals = [fit for fit in fits if fit.trained.loss < best.trained.loss + _CLOSE]
        trials = [Trial(fit.link, fit.kernel, prior, fit.trained.theta) for fit in rivals]
        unexplained = _unexplained(column, best, SUBSET)
        if has_other_optima(SUBSET, unexplained) or _neighbours_error(column, best.link) < _RESOLVED * unexplained:
            # What looks like noise in a few rows may be detail that more rows resolve.
            trials.append(Trial(best.link, best.kernel, prior, other_starts(prior)[0]))
        if len(trials) == 1 and (sparse := (yield from with_few_points(column, best, SUBSET))):
            return sparse
    return (yield from _from_trials(column, trials, choices))


def _from_trials(column: Column, trials: Sequence[Trial], choices: Choices | None = None) -> Steps[Fit]:
    """The fit of a large table that starts from the best of `trials`. Without `choices`, its form is settled."""
    n = len(column.x)
    count = n if n <= 1.25 * _MIDDLE else _MIDDLE
    fits = yield from _run(column, trials, count)
    best = _ranked(column, fits, count)[0]
    if choices is None:
        return (yield from extend(column, best, count))
    best = yield from screened(column, best, count, choices.screen_from)
    return (yield from extend(column, best, count, min(choices.kernels)))


def _search(column: Column, choices: Choices, count: int) -> Steps[list[Fit]]:
    """The best fit of each kernel and structure to the first `count` settings, under the best link. Best first."""
    plain = choices.structures.plain
    start = plain.mean if choices.earlier is None else choices.earlier
    fits = yield from _run(column, [Trial(link, choices.kernels[0], plain, start) for link in choices.links], count)
    best = _ranked(column, fits, count)[0]
    if count == len(column.x):
        best = yield from screened(column, best, count, choices.screen_from)
        plain = best.prior

    starts = []
    if has_other_optima(count, _unexplained(column, best, count)):
        starts += other_starts(plain)
    if choices.earlier is not None:
        # Refits would otherwise stay in the optimum that the first few rows suggested.
        starts.append(plain.mean)
    trials = [Trial(best.link, kernel, plain, best.trained.theta) for kernel in choices.kernels[1:]]
    trials += [Trial(best.link, max(choices.kernels), plain, theta) for theta in starts]
    trends = [
        Trial(best.link, MATERN52, prior, _with_noise_of(best, prior)) for prior in choices.structures.trends(plain)
    ]
    fits = yield from _run(column, trials + trends, count)
    stationary = _ranked(column, [best, *fits[: len(trials)]], count)
    best_of_kernel = {fit.kernel: fit for fit in reversed(stationary)}
    return _ranked(column, [*best_of_kernel.values(), *fits[len(trials) :]], count)


def _with_noise_of(fit: Fit, prior: Prior) -> np.ndarray:
    """A start for another structure's `prior`, which takes over the noise that `fit` has found."""
    theta = fit.trained.theta
    start = prior.mean.copy()
    start[READING] = theta[READING]
    start[NOISE] = max(theta[SIGNAL] + theta[NOISE], -8) - start[SIGNAL]
    return start


def _run(column: Column, trials: Sequence[Trial], count: int) -> Steps[list[Fit]]:
    """The fits of `trials` to the first `count` settings."""
    rows = {link: column.rows(link, count) for link in {trial.link for trial in trials}}
    results = yield [exact_job(rows[t.link], t.prior, t.kernel, t.start) for t in trials]
    return [Fit(t.link, t.kernel, t.prior, *result) for t, result in zip(trials, results, strict=True)]


def _ranked(column: Column, fits: list[Fit], count: int) -> list[Fit]:
    if len({fit.link for fit in fits}) == 1:
        return sorted(fits, key=lambda fit: fit.trained.loss)
    return sorted(
        fits, key=lambda fit: -laplace(fit.prior, fit.trained).evidence - column.log_jacobian(fit.link, count)
    )


def _unexplained(column: Column, fit: Fit, count: int) -> float:
    """The share of the latent variance that leave-one-out predictions miss."""
    return float(np.mean((column.rows(fit.link, count).y - fit.held_out.mean[:count]) ** 2))


def _neighbours_error(column: Column, link: Link) -> float:
    """A bound on the latent noise variance: half the mean square difference of a subset from its nearest other rows."""
    x, y, *_ = column.rows(link, _NEIGHBOURS)
    partners = SUBSET + nearest(x[:SUBSET], x[SUBSET:])
    return float(np.mean((y[:SUBSET] - y[partners]) ** 2) / 2)
