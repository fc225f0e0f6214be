"""Pick the few rows that stand for all of a table's."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from jax import Array

from jaxfront.core.covariance import pivoted_cholesky
from jaxfront.core.likelihood import Hyper, Rows, noise_variance
from jaxfront.core.sparse import Inducing, unexplained_shares
from jaxfront.execution.batching import Job, Steps
from jaxfront.execution.padding import bucket, pad
from jaxfront.execution.tiling import in_blocks
from jaxfront.fitting.column import LARGEST_EXACT

_NEGLIGIBLE = 1e-4  # of the noise variance
AS_NOISE = 1 / _NEGLIGIBLE  # the excess at which a row's unexplained variance equals its noise
_STRAY = 100  # an excess that, on a row outside the pool, is too much
_ATTEMPTS = 4


class Picked(NamedTuple):
    """Inducing points, and how well they serve."""

    inducing: Inducing
    excess: float  # the most variance that they leave unexplained on a row, over what is negligible


def pick_inducing(rows: Rows, hyper: Hyper, kernel: int, rank: int, *, anyway: bool = False) -> Steps[Picked]:
    """At most `rank` of the rows. Once it is clear that those are too few, the search goes on only `anyway`.

    Points are picked from a pool of rows. A random pool misses isolated rows, such as the first ones of an
    optimiser's history, so the rows that its points explain worst take the place of others in the next one.
    """
    n = len(rows.y)
    pool = np.arange(n if n <= LARGEST_EXACT else max(2048, 3 * rank))
    size = bucket(len(pool))
    noise = np.min(noise_variance(hyper, rows)) / np.exp(hyper.log_variance)
    tolerance = max(_NEGLIGIBLE * min(noise, 1), 1e-10)
    for _ in range(_ATTEMPTS):
        scaled = pad(rows.x[pool] * np.exp(-hyper.log_lengthscale), size)
        arguments = scaled, np.arange(size) < len(pool), kernel, tolerance
        ((pivots, count, left),) = yield [Job(_pivots(rank), arguments, size * rank)]
        chosen = pool[pivots[:count]]
        padded = bucket(max(int(count), 128))
        inducing = Inducing(x=pad(rows.x[chosen], padded), mask=np.arange(padded) < count)
        excess = float(left / tolerance) if count == rank else 0.0
        if len(pool) == n or (excess > 1 and not anyway):
            return Picked(inducing=inducing, excess=excess)

        everywhere = hyper, in_blocks(rows.x, padded), inducing, kernel
        (shares,) = yield [Job(unexplained_shares, everywhere, n * padded, blocks=1)]
        excesses = shares.ravel()[:n] / tolerance
        if excesses.max() < max(_STRAY, 10 * excess):
            return Picked(inducing=inducing, excess=excess)
        worst = np.argsort(-excesses)[: len(pool) // 2]
        wanted = list(dict.fromkeys([*chosen, *worst, *pool]))
        pool = np.array(wanted[: len(pool)])
    return Picked(inducing=inducing, excess=float(excesses.max()))


@cache
def _pivots(rank: int) -> Callable[..., tuple[Array, Array, Array]]:
    """One function for each `rank`, by which like jobs are batched."""
    return partial(_pivot, rank=rank)


def _pivot(x: Array, mask: Array, kernel: Array, tolerance: Array, *, rank: int) -> tuple[Array, Array, Array]:
    pivots, factor, count = pivoted_cholesky(x, mask, kernel, tolerance, rank=rank)
    unexplained = 1 - (factor**2).sum(axis=0)
    return pivots, count, (unexplained * mask).max()
