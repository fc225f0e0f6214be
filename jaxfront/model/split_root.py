"""The variance at very many points, with most of its arithmetic in float32, which a CPU does twice as fast.

v = variance · (k(x, x) − |W c|²) cancels, so all of it in float32 would lose the digits that matter. But what cancels
is what the first few centres explain. With those as the head, and G from W₂₂ G = W₂₁,

    |W c|² = |W₁₁ c₁|² + |W₂₂ ρ|²,    ρ = c₂ + G c₁

The head and the residual ρ are computed in float64. ρ is small, and so is the error of its product in float32.
"""

from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.linalg import solve_triangular

from jaxfront.core.blocks import map_blocks
from jaxfront.core.linalg import Field, block_norms, dot, triangle_blocks
from jaxfront.core.posterior import Posterior, prior_diagonal, query
from jaxfront.execution import devices
from jaxfront.execution.tiling import map_rows, resident

ACCURACY = 1e-3  # of the variance
# Fewer multiplications than this take less time than a further program takes to compile.
SPLIT_PAYS = 3e10
_FEWEST_CENTRES = 256
_HEAD = 32
_BLOCK = 32  # points whose correlations stay in the cache
_ROUNDING = 16 * float(np.finfo(np.float32).eps)  # of one row's product, beside the size of its terms
_TRIAL = 2048  # points that show whether the others are worth trying


class _Split(NamedTuple):
    """The root W of r centres, cut after the first h."""

    head: Field  # (h, h) W₁₁
    explained: Field  # (r − h, h) G
    tail: list[Field]  # the `triangle_blocks` of W₂₂
    column_sizes: Field  # (r − h,) the mean square of each column of W₂₂


def split_pays(posterior: Posterior, points: int, precision: str) -> bool:
    """Whether `split_moments` is likely to save time at so many `points`."""
    centres = len(posterior.weights)
    large = centres > _FEWEST_CENTRES and points * centres**2 > SPLIT_PAYS
    return large and precision == "float64" and devices.on_cpu()


def split_moments(posterior: Posterior, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance, each (q,), at features `x` (q, D). The variance is NaN where it may miss `ACCURACY`."""
    moments = partial(
        map_rows,
        partial(_moments, int(posterior.kernel)),
        (posterior._replace(root=None), _split(posterior.root)),
        precision="float64",
        entries=len(posterior.weights),
    )
    _, trial = moments(x[np.linspace(0, len(x) - 1, _TRIAL, dtype=int)])
    if np.isnan(trial).mean() > 0.25:
        return np.full(len(x), np.nan), np.full(len(x), np.nan)
    return moments(x, label="Predicting")


def _split(root: np.ndarray) -> _Split:
    tail = root[_HEAD:, _HEAD:]
    # A padded centre has a row and a column of zeros.
    invertible = tail + np.diag(np.diag(tail) == 0)
    return _Split(
        head=root[:_HEAD, :_HEAD],
        explained=solve_triangular(invertible, root[_HEAD:, :_HEAD], lower=True),
        tail=resident(triangle_blocks(tail), "float32"),
        column_sizes=np.mean(tail**2, axis=0),
    )


def _moments(kernel: int, shared: tuple[Posterior, _Split], x: Array) -> tuple[Array, Array]:
    posterior, split = shared

    def in_float64(some: Array) -> tuple[Array, Array, Array, Array]:
        at = query(posterior._replace(kernel=kernel), some)
        first = at.c[:, :_HEAD]
        residual = (at.c[:, _HEAD:] + dot(first, split.explained.T)).astype(jnp.float32)
        term_size = dot(residual**2, split.column_sizes.astype(jnp.float32))
        after_head = prior_diagonal(posterior, some) - block_norms(first, [split.head])
        return at.mean(), after_head, residual, term_size

    mean, after_head, residual, term_size = map_blocks(in_float64, x, _BLOCK)
    by_tail = block_norms(residual, [block.astype(jnp.float32) for block in split.tail])
    left = after_head - by_tail
    # The entries of u = W₂₂ ρ have independent errors of some size e, which move |u|² by about 2 |u| e.
    error = 2 * _ROUNDING * jnp.sqrt(by_tail * term_size)
    return mean, jnp.where(error < ACCURACY * left, posterior.variance * left, jnp.nan)
