"""Squared-exponential and Matérn-5/2 correlations.

Points are in length-scale units: already divided by their length scales. The kernel is a traced id, so one
compiled program serves both kernels and studies with different kernels can share a batch.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxfront.core.exponential import decay
from jaxfront.core.linalg import dot

SE = 0
MATERN52 = 1

# Up to here a sum over parameters fuses into the loop that takes the exponential; above, a product is faster.
_FUSED_PARAMETERS = 4

_Pivoting = tuple[Array, Array, Array, Array]


def squared_distances(a: Array, b: Array) -> Array:
    """|aᵢ − bⱼ|² (q, n) for `a` (q, d) and `b` (n, d)."""
    if a.shape[1] <= _FUSED_PARAMETERS:
        terms = [(u[:, None] - v) ** 2 for u, v in zip(a.T, b.T, strict=True)]
        return sum(terms[1:], terms[0])
    expanded = jnp.sum(a**2, axis=1)[:, None] + jnp.sum(b**2, axis=1) - 2 * dot(a, b.T)
    return jnp.maximum(expanded, 0)


def _radius_and_decay(s: Array, kernel: ArrayLike) -> tuple[Array, Array]:
    r = jnp.sqrt(5 * s + jnp.finfo(s.dtype).tiny)
    return r, decay(jnp.where(kernel == SE, s / 2, r))


def profile_slope(s: Array, kernel: ArrayLike) -> Array:
    """The derivative of `profile` in the squared distance `s`."""
    r, fall = _radius_and_decay(s, kernel)
    return jnp.where(kernel == SE, -0.5, -5 / 6 * (1 + r)) * fall


@jax.custom_jvp
def profile(s: Array, kernel: ArrayLike) -> Array:
    """The correlation at squared distance `s`: exp(−s/2), or (1 + r + r²/3)·exp(−r) with r = √(5s)."""
    r, fall = _radius_and_decay(s, kernel)
    return jnp.where(kernel == SE, 1, 1 + r + 5 / 3 * s) * fall


# Matérn is differentiable in s at 0 although √s is not: the 1/r of the chain rule cancels by hand.
profile.defjvps(lambda tangent, _, s, kernel: profile_slope(s, kernel) * tangent, None)


def correlation(a: Array, b: Array, kernel: ArrayLike) -> Array:
    """The correlation (q, n) between `a` (q, d) and `b` (n, d), for `kernel` `SE` or `MATERN52`.

    >>> point = jnp.zeros((1, 2))
    >>> round(float(correlation(point, point + 1, SE)[0, 0]), 4)
    0.3679
    """
    return profile(squared_distances(a, b), kernel)


def pivoted_cholesky(
    x: Array, mask: Array, kernel: ArrayLike, tolerance: ArrayLike, *, rank: int
) -> tuple[Array, Array, Array]:
    """Pick, greedily, the rows of `x` (n, d) that explain the rest up to a variance of `tolerance`.

    Returns the pivots (rank,), the factor F (rank, n) with FᵀF ≈ the correlation, and how many pivots were
    needed. That count equals `rank` when the tolerance may not have been reached. Row 0 is the first pivot.
    """

    def unfinished(state: _Pivoting) -> Array:
        count, _, _, residual = state
        return (count < rank) & (jnp.max(residual) > tolerance)

    def add_pivot(state: _Pivoting) -> _Pivoting:
        count, pivots, factor, residual = state
        pivot = jnp.argmax(residual).astype(jnp.int32)
        column = profile(jnp.sum((x - x[pivot]) ** 2, axis=1), kernel) - dot(factor[:, pivot], factor)
        column = column * lax.rsqrt(residual[pivot])
        residual = (residual - column**2).at[pivot].set(0)
        return count + 1, pivots.at[count].set(pivot), factor.at[count].set(column), residual

    start = (
        jnp.int32(0),
        jnp.zeros(rank, jnp.int32),
        jnp.zeros((rank, len(x)), x.dtype),
        mask.astype(x.dtype),
    )
    count, pivots, factor, _ = lax.while_loop(unfinished, add_pivot, start)
    return pivots, factor, count
