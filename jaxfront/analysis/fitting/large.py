"""Carry a fit from a subset to every row, through inducing points where those are enough or necessary."""

from functools import cache
from typing import Any

import numpy as np

from jaxfront.analysis.fitting.column import Column, Fit, exact_job
from jaxfront.core.covariance import pivoted_cholesky
from jaxfront.core.likelihood import HeldOut, Hyper, Rows
from jaxfront.core.sparse import Inducing, sparse_posterior
from jaxfront.core.training import Training, train_sparse, unpack
from jaxfront.execution.batching import Job, Steps
from jaxfront.execution.padding import bucket, pad
from jaxfront.execution.tiling import in_blocks

_LARGEST_EXACT = 3072
_FEW = 256  # inducing points with which gradients over all rows are cheap
_WITHIN_REACH = 100  # twice as many points leave about this many times less unexplained, at best
_MARGIN = 0.15  # inducing points are picked for log length scales this much shorter, to leave the optimiser room


def with_few_points(column: Column, fit: Fit, count: int) -> Steps[Fit | None]:
    """`fit`, which has seen the first `count` rows, as a fit of all rows, if a few inducing points explain them."""
    n, prior = len(column.y), column.prior
    rows = column.rows(fit.link)
    for _ in range(3):
        before = unpack(fit.trained.theta, prior)
        inducing, excess = yield from _pick_inducing(rows, before, fit.kernel, _FEW, _MARGIN * (count < n))
        if 1 < excess < _WITHIN_REACH and count == n > 2 * _FEW:
            # No gradient is left to take, and every later prediction costs the square of the points.
            inducing, excess = yield from _pick_inducing(rows, before, fit.kernel, 2 * _FEW, 0)
        if excess > 1 or 3 * len(inducing.mask) > 2 * n:
            return None
        blocks = in_blocks(rows, len(inducing.mask))
        if count < n:
            training = Training(fit.kernel, prior, fit.trained.theta, 25, 0.5)
            arguments = training, blocks, inducing, _scaled_curvature(column, fit, count)
            (trained,) = yield [Job(train_sparse, arguments, n * _FEW, blocks=1)]
            fit = fit._replace(trained=trained._replace(curvature=fit.trained.curvature))
        if (unpack(fit.trained.theta, prior).log_lengthscale >= before.log_lengthscale - _MARGIN).all():
            return (yield from _condition(column, fit, blocks, inducing))
    return None


def extend(column: Column, fit: Fit, count: int) -> Steps[Fit]:
    """`fit`, which has seen the first `count` rows, as a fit of all rows: sparse where that pays or must be."""
    n, prior, rows = len(column.y), column.prior, column.rows(fit.link)
    if sparse := (yield from with_few_points(column, fit, count)):
        return sparse
    if count == n:
        return fit
    if n <= _LARGEST_EXACT:
        (result,) = yield [exact_job(rows, prior, fit.kernel, fit.trained.theta, evaluations=25)]
        fit = Fit(fit.link, fit.kernel, *result)
        return (yield from with_few_points(column, fit, n)) or fit
    rank = 1024 if n <= 16_000 else 512
    inducing, _ = yield from _pick_inducing(rows, unpack(fit.trained.theta, prior), fit.kernel, rank, 0)
    return (yield from _condition(column, fit, in_blocks(rows, rank), inducing))


@cache
def _pivots(rank: int) -> Any:
    def pivot(x: Any, mask: Any, kernel: Any, tolerance: Any) -> Any:
        pivots, factor, count = pivoted_cholesky(x, mask, kernel, tolerance, rank=rank)
        return pivots, count, ((1 - (factor**2).sum(axis=0)) * mask).max() / tolerance

    return pivot


def _pick_inducing(rows: Rows, hyper: Hyper, kernel: int, rank: int, margin: float) -> Steps[tuple[Inducing, float]]:
    """At most `rank` of the rows, and what they leave unexplained over what is negligible beside the noise."""
    pool = rows.x[: 2048 if rank <= 512 else _LARGEST_EXACT]
    size = bucket(len(pool))
    noise = np.exp(hyper.log_noise) + np.min(rows.noise) / np.exp(hyper.log_variance)
    scaled = pad(pool * np.exp(margin - hyper.log_lengthscale), size)
    arguments = scaled, np.arange(size) < len(pool), kernel, max(1e-4 * min(noise, 1), 1e-10)
    ((pivots, count, excess),) = yield [Job(_pivots(rank), arguments, size * rank)]
    padded = bucket(max(int(count), 128))
    return Inducing(pad(pool[pivots[:count]], padded), np.arange(padded) < count), float(
        excess
    ) if count == rank else 0.0


def _scaled_curvature(column: Column, fit: Fit, count: int) -> np.ndarray:
    """The subset's curvature as all rows would give it.

    Each row adds ½ to the information on the log noise variance, which is the sum of two entries of θ. Information
    on the signal grows only with the detail that the rows resolve.
    """
    n, noise = len(column.y), np.zeros(len(fit.trained.theta))
    noise[-3:-1] = fit.trained.theta[-2] > column.prior.lower[-2]
    return fit.trained.curvature * (n / count) ** 0.2 + (n - count) / 2 * np.outer(noise, noise)


def _condition(column: Column, fit: Fit, blocks: Rows, inducing: Inducing) -> Steps[Fit]:
    arguments = unpack(fit.trained.theta, column.prior), blocks, inducing, fit.kernel
    ((posterior, held_out),) = yield [Job(sparse_posterior, arguments, len(column.y) * len(inducing.mask), blocks=1)]
    return fit._replace(posterior=posterior, held_out=HeldOut(held_out.mean.ravel(), held_out.variance.ravel()))
