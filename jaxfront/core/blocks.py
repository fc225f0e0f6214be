"""Loops over blocks of rows, which bound a kernel's memory and keep a CPU's work in its cache."""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

Rows = TypeVar("Rows")
Result = TypeVar("Result")

_CPU_BLOCK = 2**15  # floats
_ACCELERATOR_BLOCK = 2**25


def with_room(function: Callable[[int], Array]) -> Array:
    """`function` of the number of floats that one block may hold on the device that runs it."""
    return lax.platform_dependent(cpu=partial(function, _CPU_BLOCK), default=partial(function, _ACCELERATOR_BLOCK))


def map_blocks(function: Callable[[Rows], Result], rows: Rows, size: int) -> Result:
    """`function(rows)`, for about `size` rows at a time. Both are pytrees whose arrays share a leading axis."""
    count = len(jax.tree.leaves(rows)[0])
    blocks = math.ceil(count / max(size, 1))
    if blocks <= 1:
        return function(rows)
    size = math.ceil(count / blocks)

    def split(array: Array) -> Array:
        widths = [(0, blocks * size - count)] + [(0, 0)] * (array.ndim - 1)
        return jnp.pad(array, widths, mode="edge").reshape(blocks, size, *array.shape[1:])

    # A gradient recomputes each block, or it would hold them all.
    results = lax.map(jax.checkpoint(function, prevent_cse=False), jax.tree.map(split, rows))
    return jax.tree.map(lambda array: array.reshape(blocks * size, *array.shape[2:])[:count], results)


def map_wanted(function: Callable[[Rows], Array], rows: Rows, size: int, wanted: Array) -> Array:
    """`map_blocks` at a cost that follows the number of `wanted` (q,) rows. The others' results are arbitrary.

    There is no reverse derivative.
    """
    size = min(max(size, 1), len(wanted))
    blocks = math.ceil(len(wanted) / size)
    place = jnp.cumsum(wanted, dtype=jnp.int32) - 1
    positions = jnp.arange(len(wanted), dtype=jnp.int32)
    order = jnp.zeros(blocks * size, jnp.int32).at[jnp.where(wanted, place, blocks * size)].set(positions, mode="drop")

    def of_block(block: Array) -> Array:
        chosen = order.reshape(blocks, size)[block]
        return function(jax.tree.map(lambda array: array.at[chosen].get(mode="promise_in_bounds"), rows))

    def add_block(block: Array, results: Array) -> Array:
        return lax.dynamic_update_index_in_dim(results, of_block(block), block, axis=0)

    one = jax.eval_shape(of_block, place[0])
    results = lax.fori_loop(jnp.int32(0), place[-1] // size + 1, add_block, jnp.zeros((blocks, *one.shape), one.dtype))
    return results.reshape(-1, *one.shape[1:])[place]
