"""The few matrix operations that the kernels share."""

from collections.abc import Sequence
from itertools import pairwise
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

# A record's field: a JAX array inside a kernel, and a NumPy array or a number on the host.
Field = Any


def namespace(x: ArrayLike) -> ModuleType:
    """`jax.numpy` for a JAX array and `numpy` otherwise, so that one formula serves kernels and the host."""
    return jnp if isinstance(x, Array) else np


def dot(a: ArrayLike, b: ArrayLike) -> Array:
    """`a @ b` at full precision: accelerators otherwise round float32 factors to 10 bits or fewer."""
    return jnp.matmul(a, b, precision=lax.Precision.HIGHEST)


def row_sums(matrix: Array) -> Array:
    """The sums (...) along the last axis, as a product: XLA's own sum is several times slower on a CPU."""
    return dot(matrix, jnp.ones(matrix.shape[-1], matrix.dtype))


def row_means(matrix: Array) -> Array:
    """The means (...) along the last axis."""
    return row_sums(matrix) / matrix.shape[-1]


def inverse_cholesky(matrix: Array) -> Array:
    """The lower-triangular W (n, n) with WᵀW = matrix⁻¹. NaN if `matrix` is not positive definite."""
    # The transpose of the symmetric matrix is already in LAPACK's order, so its entries are computed in sequence.
    factor = lax.linalg.cholesky(matrix.T, symmetrize_input=False)
    # Likewise, the solution of X Lᵀ = I in LAPACK's order is W in XLA's.
    eye = jnp.eye(len(matrix), dtype=matrix.dtype)
    return lax.linalg.triangular_solve(factor, eye, left_side=False, lower=True, transpose_a=True).T


@jax.custom_jvp
def symmetric_root(matrix: Array) -> Array:
    """The symmetric S (n, n) with S S = `matrix`. Negative eigenvalues, which rounding makes, count as zero."""
    values, vectors = jnp.linalg.eigh(matrix)
    return dot(vectors * jnp.sqrt(jnp.maximum(values, 0)), vectors.T)


# S dS + dS S = d`matrix` holds also where eigenvalues repeat, as padding makes them, and eigenvectors have no slope.
@symmetric_root.defjvp
def _symmetric_root_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    root = symmetric_root(*primals)
    values, vectors = jnp.linalg.eigh(lax.stop_gradient(root))
    sums = values[:, None] + values
    inverse = jnp.where(sums > jnp.finfo(root.dtype).eps ** 0.5 * values[-1], 1 / sums, 0)

    def sylvester(x: Array) -> Array:
        return dot(root, x) + dot(x, root)

    def solve(_: object, right: Array) -> Array:
        return dot(dot(vectors, inverse * dot(dot(vectors.T, right), vectors)), vectors.T)

    change = (tangents[0] + tangents[0].T) / 2
    return root, lax.custom_linear_solve(sylvester, change, solve, symmetric=True)


def triangle_blocks(lower: Field) -> list[Field]:
    """A few bands of rows of the triangular `lower` (n, n), each cut off where its zeros begin. NumPy or JAX."""
    count = min(max(len(lower) // 128, 1), 6)
    # A product is fastest on whole multiples of its kernel's width.
    edges = [len(lower) * i // count // 64 * 64 for i in range(count)] + [len(lower)]
    return [lower[start:stop, :stop] for start, stop in pairwise(edges)]


def block_norms(rows: Array, blocks: Sequence[Array]) -> Array:
    """|W r|² (q,) for each of `rows` (q, n), given the `triangle_blocks` of W."""
    parts = [dot(rows[:, : block.shape[1]], block.T) for block in blocks]
    return sum((row_sums(part**2) for part in parts), jnp.zeros((), rows.dtype))


def triangular_norms(rows: Array, lower: Array) -> Array:
    """|W r|² (q,) for each of `rows` (q, n), skipping most of the zeros in the triangular W (n, n)."""
    return block_norms(rows, triangle_blocks(lower))


def nearest(x: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The position (q,) among `others` (n, D) of the nearest to each of `x` (q, D)."""
    return ((others**2).sum(axis=1) - 2 * x @ others.T).argmin(axis=1)
