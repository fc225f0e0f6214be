"""Choose a column's link and kernel by their evidence, and keep out of bad optima."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxfront.core.link import Link
from jaxfront.execution.batching import Steps
from jaxfront.fitting.column import SMALL_TABLE, Column, Fit, exact_job
from jaxfront.fitting.large import extend, with_few_points
from jaxfront.fitting.links import log_jacobian
from jaxfront.fitting.priors import other_starts

_SUBSET = 256
_MIDDLE = 1024
_CLOSE = 5.0  # nats of evidence that a subset cannot be trusted to tell apart


class Trial(NamedTuple):
    """What to try."""

    link: Link
    kernel: int
    start: np.ndarray


def fit_process(
    column: Column, links: Sequence[Link], kernels: Sequence[int], earlier: np.ndarray | None
) -> Steps[Fit]:
    """The best process for all rows of `column`. `earlier` hyperparameters, if any, are where the search starts."""
    n, prior = len(column.y), column.prior
    start = prior.mean if earlier is None else np.clip(earlier, prior.lower, prior.upper)
    if n > SMALL_TABLE and earlier is not None:
        trials = [Trial(links[0], kernels[0], start)]
    else:
        count = n if n <= SMALL_TABLE else _SUBSET
        fits = yield from _try(column, [Trial(link, kernels[0], start) for link in links], count)
        best = fits[0]
        trials = [Trial(best.link, kernel, best.trained.theta) for kernel in kernels[1:]]
        starts = (
            other_starts(prior) if (count < 50 and earlier is None) or _unexplained(column, best, count) > 0.5 else []
        )
        # Refits would otherwise stay in the optimum that the first few rows suggested.
        starts += [prior.mean] * (earlier is not None)
        trials += [Trial(best.link, kernels[-1], theta) for theta in starts]
        fits = yield from _try(column, trials, count, [best])
        if count == n:
            return fits[0]
        rivals = [fit for fit in fits if fit.trained.loss < fits[0].trained.loss + _CLOSE]
        trials = list({fit.kernel: Trial(fit.link, fit.kernel, fit.trained.theta) for fit in rivals[::-1]}.values())
        if _unexplained(column, fits[0], count) > 0.5:
            # What looks like noise in a few rows may be detail that more rows resolve.
            trials += [Trial(best.link, fits[0].kernel, other_starts(prior)[0])]
        if len(trials) == 1 and (sparse := (yield from with_few_points(column, fits[0], count))):
            return sparse
    count = n if n <= 1.25 * _MIDDLE else _MIDDLE
    fits = yield from _try(column, trials, count)
    return (yield from extend(column, fits[0], count))


def _try(column: Column, trials: Sequence[Trial], count: int, others: Sequence[Fit] = ()) -> Steps[list[Fit]]:
    """Fits of `trials` to the first `count` rows, and `others`, best first."""
    results = yield [exact_job(column.rows(t.link, count), column.prior, t.kernel, t.start) for t in trials]
    fits = [*others, *(Fit(t.link, t.kernel, *result) for t, result in zip(trials, results, strict=True))]
    if len(fits) > 1:
        fits.sort(key=lambda fit: fit.trained.loss - log_jacobian(fit.link, column.y[:count]))
    return fits


def _unexplained(column: Column, fit: Fit, count: int) -> float:
    """The share of the latent variance that leave-one-out predictions miss."""
    return float(np.mean((column.rows(fit.link, count).y - fit.held_out.mean[:count]) ** 2))
