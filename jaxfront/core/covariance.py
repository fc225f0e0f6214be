"""Squared-exponential and Matérn-5/2 correlations.

Rasmussen and Williams, "Gaussian Processes for Machine Learning", 2006, equations 4.9 and 4.17.

Points are in length-scale units: already divided by their length scales. The kernel is a traced id, so one
compiled program serves both kernels and studies with different kernels can share a batch.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxfront.core.exponential import decay
from jaxfront.core.linalg import dot

SE = 0
MATERN52 = 1
KERNELS = ("se", "matern52")  # their names, by id

# Up to here a sum over parameters fuses into the loop that takes the exponential; above, a product is faster.
_FUSED_PARAMETERS = 4


class _Pivoting(NamedTuple):
    taken: Array  # () how many pivots there are so far
    pivots: Array  # (rank,)
    factor: Array  # (rank, n)
    residual: Array  # (n,) the variance that the pivots leave unexplained


def squared_distances(a: Array, b: Array) -> Array:
    """|aᵢ − bⱼ|² (q, n) for `a` (q, d) and `b` (n, d)."""
    if a.shape[1] <= _FUSED_PARAMETERS:
        terms = [(u[:, None] - v) ** 2 for u, v in zip(a.T, b.T, strict=True)]
        return sum(terms[1:], terms[0])
    # |a|² − 2 a·b + |b|² as one product, whose gradient is one product too.
    left = jnp.concatenate([a, jnp.sum(a**2, axis=1, keepdims=True), jnp.ones_like(a[:, :1])], axis=1)
    right = jnp.concatenate([-2 * b, jnp.ones_like(b[:, :1]), jnp.sum(b**2, axis=1, keepdims=True)], axis=1)
    expanded = dot(left, right.T)
    # Rounding can take it below zero. A plain maximum would also cut off the curvature there.
    return expanded - lax.stop_gradient(jnp.minimum(expanded, 0))


def _radius_and_decay(s: Array, kernel: ArrayLike) -> tuple[Array, Array]:
    # The floor changes values by one rounding. It lets 1/r cancel by itself, as it must in a loop under a gradient,
    # where JAX drops the rules below.
    r = jnp.sqrt(5 * s + jnp.finfo(s.dtype).eps)
    return r, decay(jnp.where(kernel == SE, s / 2, r))


def _profile_bend(s: Array, kernel: ArrayLike) -> Array:
    return jnp.where(kernel == SE, 1 / 4, 25 / 12) * _radius_and_decay(s, kernel)[1]


@jax.custom_jvp
def profile_slope(s: Array, kernel: ArrayLike) -> Array:
    """The derivative of `profile` in the squared distance `s`."""
    r, fall = _radius_and_decay(s, kernel)
    return jnp.where(kernel == SE, -0.5, -5 / 6 * (1 + r)) * fall


@jax.custom_jvp
def profile(s: Array, kernel: ArrayLike) -> Array:
    """The correlation at squared distance `s`: exp(−s/2), or (1 + r + r²/3)·exp(−r) with r = √(5s)."""
    r, fall = _radius_and_decay(s, kernel)
    return jnp.where(kernel == SE, 1, 1 + r + 5 / 3 * s) * fall


# Matérn is twice differentiable in s at 0 although √s is not: the 1/r of the chain rule cancels by hand.
profile.defjvps(lambda tangent, _, s, kernel: profile_slope(s, kernel) * tangent, None)
profile_slope.defjvps(lambda tangent, _, s, kernel: _profile_bend(s, kernel) * tangent, None)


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

    Harbrecht, Peters and Schneider, "On the low-rank approximation by the pivoted Cholesky decomposition", 2012.
    """

    def unfinished(state: _Pivoting) -> Array:
        return (state.taken < rank) & (jnp.max(state.residual) > tolerance)

    def add_pivot(state: _Pivoting) -> _Pivoting:
        taken, pivots, factor, residual = state
        pivot = jnp.argmax(residual).astype(jnp.int32)
        prior = profile(jnp.sum((x - x[pivot]) ** 2, axis=1), kernel)
        # On a CPU, JAX 0.12 multiplies a matrix by one row ten times slower than by two.
        explained = dot(jnp.stack([factor[:, pivot]] * 2), factor)[0]
        column = (prior - explained) * lax.rsqrt(residual[pivot])
        return _Pivoting(
            taken=taken + 1,
            pivots=pivots.at[taken].set(pivot),
            factor=factor.at[taken].set(column),
            residual=(residual - column**2).at[pivot].set(0),
        )

    first = _Pivoting(
        taken=jnp.int32(0),
        pivots=jnp.zeros(rank, jnp.int32),
        factor=jnp.zeros((rank, len(x)), x.dtype),
        residual=mask.astype(x.dtype),
    )
    last = lax.while_loop(unfinished, add_pivot, first)
    return last.pivots, last.factor, last.taken
