"""Exact hypervolume of 2 and 3 objectives, for use under `jit`, `vmap` and `grad`."""

import jax.numpy as jnp
from jax import Array, lax


def hypervolume(y: Array, ref: Array) -> Array:
    """The volume that the rows of y (n, m) dominate below ref (m,), with m = 2 or 3 objectives minimised.

    Rows may be dominated or repeated. A row that holds NaN or is not below `ref` adds nothing and has zero
    gradient, so either serves as padding; other values must be finite. Time is O(n log n) for two objectives
    and O(n²) for three. Memory is O(n), and O(n²) for a gradient with three objectives.

    >>> float(hypervolume(jnp.array([[1, 3], [2, 2]]), jnp.array([4.5, 4.5])))
    7.75
    """
    y = jnp.asarray(y)
    ref = jnp.asarray(ref)
    if y.ndim != 2 or y.shape[1] not in (2, 3) or ref.shape != y.shape[1:]:
        raise ValueError(
            f"y has shape {y.shape} and ref {ref.shape}; expected (n, m) and (m,) with m = 2 or 3. "
            "Use jax.vmap for batches, and jaxfront.hypervolume for more objectives."
        )
    # Measured from ref, so that a row that does not count is exactly zero.
    counts = (y < ref).all(axis=1, keepdims=True)
    dtype = jnp.result_type(y, ref, float)
    y = jnp.where(counts, y.astype(dtype) - ref, 0)
    # Lexical order puts a row before those it dominates, which then get no share of the gradient.
    columns = lax.sort(tuple(y.T), num_keys=y.shape[1])
    return _area(*columns) if len(columns) == 2 else _volume(*columns)


def _gaps(ascending: Array) -> Array:
    return jnp.diff(ascending, append=0)


def _area(first: Array, second: Array) -> Array:
    """The area of the staircase: each gap in the first objective, times the lowest second objective so far."""
    lowest_before = jnp.pad(lax.cummin(lax.stop_gradient(second)), (1, 0))[:-1]
    # `cummin` would share the gradient among ties, so the lowest value is looked up by its position.
    position = jnp.where(second < lowest_before, jnp.arange(len(second)), 0)
    return -jnp.sum(_gaps(first) * second[lax.cummax(position)])


def _volume(first: Array, second: Array, third: Array) -> Array:
    """One sweep along the first objective grows the areas of all n slices of the third at once."""
    order = jnp.argsort(third, stable=True)
    slices = jnp.arange(len(third))

    def step(state: tuple[Array, Array], row: tuple[Array, Array, Array]) -> tuple[tuple[Array, Array], None]:
        lowest, areas = state
        width, value, first_slice = row
        lowest = jnp.where((first_slice <= slices) & (value < lowest), value, lowest)
        return (lowest, areas - width * lowest), None

    zeros = jnp.zeros_like(third)
    rows = (_gaps(first), second, jnp.argsort(order))
    (_, areas), _ = lax.scan(step, (zeros, zeros), rows, unroll=4)
    return jnp.sum(areas * _gaps(third[order]))
