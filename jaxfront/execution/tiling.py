"""Run a kernel: once, or over any number of rows in bounded memory and a few fixed shapes."""

from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.sharding import PartitionSpec

from jaxfront.execution import devices
from jaxfront.execution.padding import bucket, pad
from jaxfront.execution.precision import cast
from jaxfront.execution.progress import progress

_TILES = (16, 256, 2048, 16384, 131072)


@cache
def compiled(kernel: Callable[..., Any], spread: tuple[Any, ...] = ()) -> Callable[..., Any]:
    """`kernel` under `jit`. With several devices in `spread`, each runs it on its share of the last argument."""
    if len(spread) < 2:
        return jax.jit(kernel)
    specs = PartitionSpec(), PartitionSpec(devices.AXIS)
    mesh = devices.mesh_of(spread)
    return jax.jit(jax.shard_map(kernel, mesh=mesh, in_specs=specs, out_specs=specs[1], check_vma=False))


def run(kernel: Callable[..., Any], *arguments: Any, precision: str) -> Any:
    """`kernel(*arguments)` compiled, on one device, as NumPy. `kernel` must outlive the call to stay compiled."""

    def work(arguments: Any) -> Any:
        return devices.fetch(compiled(kernel)(*cast(arguments, precision)))

    return next(devices.each(work, [arguments], precision, together=False))


def tile_rows(count: int, entries: int) -> int:
    """The tile for `count` rows, when one row's largest intermediate holds `entries` floats."""
    fitting = 1 << max(devices.tile_entries() // max(entries, 1), 16).bit_length() - 1
    return min(fitting, max(tile for tile in _TILES if tile <= max(4 * count, _TILES[0])))


def map_rows(
    kernel: Callable[[Any, Any], Any],
    shared: Any,
    rows: Any,
    *,
    precision: str,
    entries: int = 1,
    tile: int | None = None,
    label: str | None = None,
) -> Any:
    """`kernel(shared, rows)`, tile by tile, as NumPy.

    `rows` and the result are pytrees whose arrays share a leading axis, and the kernel treats each row by itself.
    `entries` sizes the tiles (see `tile_rows`) unless `tile` is given. `label` names the progress bar.
    """
    rows = cast(jax.tree.map(np.asarray, rows), precision)
    count = len(jax.tree.leaves(rows)[0])
    tile = tile or tile_rows(count, entries)
    spread = devices.current_devices() if count > tile else (devices.own_device(),)
    size, program = tile * len(spread), compiled(kernel, spread if len(spread) > 1 else ())
    shared = cast(shared, precision)
    if count > tile:
        shared = next(devices.each(lambda tree: devices.place(tree, spread), [shared], precision, together=False))

    def work(start: int) -> Any:
        part = jax.tree.map(lambda a: pad(a[start : start + size], size, repeat=True), rows)
        if count <= tile:
            return program(shared, part)
        result = program(shared, devices.place(part, spread, axis=0) if len(spread) > 1 else part)
        return jax.block_until_ready(result) if threaded else result

    starts = range(0, max(count, 1), size)
    threaded = len(starts) > 1 and len(spread) == 1 and devices.on_cpu()
    results = _one_behind(devices.each(work, starts, precision, together=threaded))
    whole: list[np.ndarray] = []
    for start, result in zip(starts, progress(results, label, len(starts)), strict=True):
        parts, structure = jax.tree.flatten(devices.fetch(result))
        whole = whole or [np.empty((count, *part.shape[1:]), part.dtype) for part in parts]
        for array, part in zip(whole, parts, strict=True):
            array[start : start + size] = part[: count - start]
    return jax.tree.unflatten(structure, whole)


def _one_behind(results: Any) -> Any:
    """Start each tile before handing over the last one, so that a device computes while the host copies."""
    waiting = next(results)
    for result in results:
        yield waiting
        waiting = result
    yield waiting


def in_blocks(rows: Any, entries: int) -> Any:
    """`rows`, a pytree with a leading axis, as zero-padded blocks (count, size, ...) for a kernel to sum over.

    One row's largest intermediate holds `entries` floats. The size divides evenly among the devices.
    """
    total, spread = bucket(len(jax.tree.leaves(rows)[0])), len(devices.current_devices())
    count = -(-total * entries // (devices.tile_entries() * spread))
    size = -(-total // (count * spread)) * spread
    return jax.tree.map(lambda a: pad(a, count * size).reshape(count, size, *a.shape[1:]), rows)
