"""Pareto dominance as a mask, for use under `jit` and `vmap`."""

import jax.numpy as jnp
from jax import Array, lax

_COMPARISONS_PER_TILE = 2**21


def dominates(a: Array, b: Array) -> Array:
    """Whether a (..., m) is nowhere above b (..., m) and somewhere below it. False if either holds NaN."""
    # Unrolled over the few objectives, so that the long axes are the ones vectorised.
    no_worse = a[..., 0] <= b[..., 0]
    better = a[..., 0] < b[..., 0]
    for j in range(1, a.shape[-1]):
        no_worse &= a[..., j] <= b[..., j]
        better |= a[..., j] < b[..., j]
    return no_worse & better


def is_nondominated(y: Array) -> Array:
    """Mask (n,) of the rows of y (n, m) that no row dominates, with every objective minimised.

    Tied rows are all kept. A row with NaN is never kept and dominates nothing, so NaN serves as padding.
    Time is O(n log n) for two objectives and O(n² m) otherwise; memory is O(n m).

    >>> is_nondominated(jnp.array([[1.0, 2.0], [2.0, 2.0], [1.0, 2.0], [0.0, jnp.nan]])).tolist()
    [True, False, True, False]
    """
    y = jnp.asarray(y, dtype=jnp.result_type(y, float))
    n, m = y.shape
    complete = ~jnp.isnan(y).any(axis=1)
    if n == 0:
        return complete
    if m == 2:
        return complete & _sweep(jnp.where(complete[:, None], y, jnp.inf))
    tile = min(n, max(1, _COMPARISONS_PER_TILE // n))
    return complete & ~lax.map(lambda row: dominates(y, row).any(), y, batch_size=tile)


def _sweep(y: Array) -> Array:
    """In lexical order, a row is kept if its second value is below all those before its first copy.

    Kung, Luccio and Preparata, "On Finding the Maxima of a Set of Vectors", 1975.
    """
    position = jnp.arange(len(y))
    first, second, order = lax.sort((y[:, 0], y[:, 1], position), num_keys=2)
    is_copy = (first == jnp.roll(first, 1)) & (second == jnp.roll(second, 1))
    first_copy = lax.cummax(jnp.where(is_copy, 0, position))
    kept = (first_copy == 0) | (second < lax.cummin(second)[first_copy - 1])
    return jnp.zeros(len(y), bool).at[order].set(kept, unique_indices=True)
