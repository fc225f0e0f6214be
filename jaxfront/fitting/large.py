"""Carry a fit from a subset to every row, through inducing points where those are enough or necessary."""

import numpy as np

from jaxfront.core.likelihood import HeldOut, Rows
from jaxfront.core.sparse import Inducing, sparse_posterior
from jaxfront.core.training import Training, train_sparse
from jaxfront.execution.batching import Job, Steps
from jaxfront.execution.tiling import in_blocks
from jaxfront.fitting.column import LARGEST_EXACT, Column, Fit, exact_job
from jaxfront.fitting.inducing import pick_inducing
from jaxfront.fitting.priors import CONSTANT, NOISE, READING, SIGNAL

_FEW = 256  # inducing points with which gradients over all rows are cheap
_WITHIN_REACH = 100  # twice as many points leave about this many times less unexplained, at best
_MARGIN = 0.15  # inducing points are picked for log length scales this much shorter, to leave the optimiser room


def with_few_points(column: Column, fit: Fit, count: int) -> Steps[Fit | None]:
    """`fit`, which has seen the first `count` rows, as a fit of all rows, if a few inducing points explain them."""
    n = len(column.x)
    prior = fit.prior
    rows = column.rows(fit.link)
    for _ in range(3):
        before = fit.hyper
        shorter = before._replace(log_lengthscale=before.log_lengthscale - _MARGIN * (count < n))
        inducing, excess = yield from pick_inducing(rows, shorter, fit.kernel, _FEW)
        if 1 < excess < _WITHIN_REACH and count == n > 2 * _FEW:
            # No gradient is left to take, and every later prediction costs the square of the points.
            inducing, excess = yield from pick_inducing(rows, before, fit.kernel, 2 * _FEW)
        if excess > 1 or 3 * len(inducing.mask) > 2 * n:
            return None
        blocks = in_blocks(rows, len(inducing.mask))
        if count < n:
            training = Training(fit.kernel, prior, fit.trained.theta, 25, 0.5)
            arguments = training, blocks, inducing, _scaled_curvature(column, fit, count)
            (trained,) = yield [Job(train_sparse, arguments, n * _FEW, blocks=1)]
            fit = fit._replace(trained=trained._replace(curvature=fit.trained.curvature))
        if (fit.hyper.log_lengthscale >= shorter.log_lengthscale).all():
            return (yield from _condition(column, fit, blocks, inducing))
    return None


def extend(column: Column, fit: Fit, count: int) -> Steps[Fit]:
    """`fit`, which has seen the first `count` rows, as a fit of all rows: sparse where that pays or must be."""
    n = len(column.x)
    prior = fit.prior
    rows = column.rows(fit.link)
    if sparse := (yield from with_few_points(column, fit, count)):
        return sparse
    if count == n:
        return fit
    if n <= LARGEST_EXACT:
        (result,) = yield [exact_job(rows, prior, fit.kernel, fit.trained.theta, evaluations=25)]
        fit = Fit(fit.link, fit.kernel, prior, *result)
        return (yield from with_few_points(column, fit, n)) or fit
    rank = 1024 if n <= 16_000 else 512
    inducing, _ = yield from pick_inducing(rows, fit.hyper, fit.kernel, rank, anyway=True)
    return (yield from _condition(column, fit, in_blocks(rows, rank), inducing))


def _scaled_curvature(column: Column, fit: Fit, count: int) -> np.ndarray:
    """The subset's curvature as all rows would give it.

    Each row adds ½ to the information on the log noise variance, which is the sum of two entries of θ. Information
    on the signal grows only with the detail that the rows resolve.
    """
    n = len(column.x)
    noise = np.zeros(len(fit.trained.theta))
    noise[SIGNAL:CONSTANT] = fit.trained.theta[NOISE] > fit.prior.lower[NOISE]
    curvature = fit.trained.curvature * (n / count) ** 0.2 + (n - count) / 2 * np.outer(noise, noise)
    curvature[READING, READING] += (len(column.y) - n) / 2
    return curvature


def _condition(column: Column, fit: Fit, blocks: Rows, inducing: Inducing) -> Steps[Fit]:
    arguments = fit.hyper, blocks, inducing, fit.kernel
    ((posterior, held_out),) = yield [Job(sparse_posterior, arguments, len(column.x) * len(inducing.mask), blocks=1)]
    return fit._replace(posterior=posterior, held_out=HeldOut(held_out.mean.ravel(), held_out.variance.ravel()))
