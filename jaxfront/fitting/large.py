"""Carry a fit from a subset to every row, through inducing points where those are enough or necessary."""

import numpy as np

from jaxfront.core.likelihood import HeldOut, Rows
from jaxfront.core.priors import CONSTANT, NOISE, READING, SIGNAL
from jaxfront.core.sparse import Inducing, sparse_posterior
from jaxfront.core.training import Training, train_sparse
from jaxfront.execution.batching import Job, Steps
from jaxfront.execution.tiling import in_blocks
from jaxfront.fitting.column import LARGEST_EXACT, Column, Fit
from jaxfront.fitting.exact import exact_job
from jaxfront.fitting.inducing import AS_NOISE, pick_inducing

_FEW = 256  # inducing points with which gradients over all rows are cheap
_MOST = 1024
_WITHIN_REACH = 100  # twice as many points leave about this many times less unexplained, at best
_MARGIN = 0.15  # inducing points are picked for log length scales this much shorter, to leave the optimiser room
_ATTEMPTS = 3
_EVALUATIONS = 25  # over all rows, starting from the subset's optimum
_TRIAL = 14  # evaluations for a smoother fit: one that takes more is seldom the better
_MANY = 2**14  # rows, beyond which the hyperparameters hardly move


def with_few_points(column: Column, fit: Fit, count: int) -> Steps[Fit | None]:
    """`fit`, which has seen the first `count` rows, as a fit of all rows, if a few inducing points explain them."""
    n = len(column.x)
    rows = column.rows(fit.link)
    margin = _MARGIN if count < n else 0.0
    for _ in range(_ATTEMPTS):
        before = fit.hyper
        shorter = before._replace(log_lengthscale=before.log_lengthscale - margin)
        inducing, excess = yield from pick_inducing(rows, shorter, fit.kernel, _FEW)
        if 1 < excess < _WITHIN_REACH and count == n > 2 * _FEW:
            # No gradient is left to take, and every later prediction costs the square of the points.
            inducing, excess = yield from pick_inducing(rows, before, fit.kernel, 2 * _FEW)
        saves_little = 3 * len(inducing.mask) > 2 * n
        if excess > 1 or saves_little:
            return None
        if count < n:
            fit = yield from _trained_further(column, fit, count, rows, inducing, _EVALUATIONS)
        if (fit.hyper.log_lengthscale >= shorter.log_lengthscale).all():
            return (yield from _condition(column, fit, inducing))
    return None


def extend(column: Column, fit: Fit, count: int, smoothest: int | None = None) -> Steps[Fit]:
    """`fit`, which has seen the first `count` rows, as a fit of all rows: sparse where that pays or must be.

    Given the `smoothest` kernel that is allowed, it is tried too where the inducing points are nearly enough.
    """
    n = len(column.x)
    rows = column.rows(fit.link)
    if sparse := (yield from with_few_points(column, fit, count)):
        return sparse
    if count == n:
        return fit
    if n <= LARGEST_EXACT:
        job = exact_job(rows, fit.prior, fit.kernel, fit.trained.theta, evaluations=_EVALUATIONS)
        ((trained, held_out, posterior),) = yield [job]
        fit = fit._replace(trained=trained, held_out=held_out, posterior=posterior)
        return (yield from with_few_points(column, fit, n)) or fit
    fit, excess = yield from _with_most_points(column, fit)
    if smoothest is None or excess > AS_NOISE:
        return fit

    # Many rows may show that the function is smoother than a few suggested. But the bound of too few points favours
    # smoothness whatever the truth, so the held-out errors decide.
    many = column.rows(fit.link, _MANY)
    inducing, _ = yield from pick_inducing(many, fit.hyper, smoothest, _FEW, anyway=True)
    smoother = yield from _trained_further(column, fit._replace(kernel=smoothest), count, many, inducing, _TRIAL)
    if not np.isfinite(smoother.trained.loss):
        return fit
    smoother, _ = yield from _with_most_points(column, smoother)
    return min(fit, smoother, key=lambda fit: np.mean((rows.y - fit.held_out.mean[:n]) ** 2))


def _with_most_points(column: Column, fit: Fit) -> Steps[tuple[Fit, float]]:
    """`fit` on all rows, through as many inducing points as it needs and we can afford, and their `excess`."""
    rows = column.rows(fit.link)
    # Each point costs more in a long table, which takes the most only if fewer leave more unexplained than the noise.
    for rank in (_MOST,) if len(rows.y) <= _MANY else (_MOST // 2, _MOST):
        inducing, excess = yield from pick_inducing(rows, fit.hyper, fit.kernel, rank, anyway=True)
        if excess <= AS_NOISE:
            break
    return (yield from _condition(column, fit, inducing)), excess


def _trained_further(
    column: Column, fit: Fit, count: int, rows: Rows, inducing: Inducing, evaluations: int
) -> Steps[Fit]:
    """`fit`, which has seen the first `count` rows, with the best hyperparameters for more leading `rows`."""
    n = len(rows.y)
    blocks = in_blocks(rows, len(inducing.mask))
    training = Training(
        kernel=fit.kernel, prior=fit.prior, start=fit.trained.theta, evaluations=evaluations, tolerance=0.5
    )
    arguments = training, blocks, inducing, _scaled_curvature(column, fit, count, n)
    (trained,) = yield [Job(train_sparse, arguments, n * _FEW, blocks=1)]
    return fit._replace(trained=trained._replace(curvature=fit.trained.curvature))


def _scaled_curvature(column: Column, fit: Fit, count: int, n: int) -> np.ndarray:
    """The curvature from the first `count` rows, as the first `n` would give it.

    Each row adds ½ to the information on the log noise variance, which is the sum of two entries of θ. Information
    on the signal grows only with the detail that the rows resolve.
    """
    noise = np.zeros(len(fit.trained.theta))
    noise[SIGNAL:CONSTANT] = fit.trained.theta[NOISE] > fit.prior.lower[NOISE]
    curvature = fit.trained.curvature * (n / count) ** 0.2 + (n - count) / 2 * np.outer(noise, noise)
    curvature[READING, READING] += (np.count_nonzero(column.setting < n) - n) / 2
    return curvature


def _condition(column: Column, fit: Fit, inducing: Inducing) -> Steps[Fit]:
    blocks = in_blocks(column.rows(fit.link), len(inducing.mask))
    arguments = fit.hyper, blocks, inducing, fit.kernel
    entries = len(column.x) * len(inducing.mask)
    ((posterior, by_block),) = yield [Job(sparse_posterior, arguments, entries, blocks=1)]
    held_out = HeldOut(mean=by_block.mean.ravel(), variance=by_block.variance.ravel())
    return fit._replace(posterior=posterior, held_out=held_out)
