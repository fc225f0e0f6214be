"""Run a kernel: once, or over any number of rows in bounded memory and a few fixed shapes."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import jax
import numpy as np
from jax.sharding import PartitionSpec

from jaxfront.execution import devices
from jaxfront.execution.padding import bucket, pad
from jaxfront.execution.precision import Tree, cast, computing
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
    with computing(precision), jax.default_device(devices.own_device()):
        return devices.fetch(compiled(kernel)(*cast(arguments, precision)))


def resident(tree: Tree, precision: str) -> Tree:
    """`tree` for a loop of kernel calls: on the device, so that no call copies it again.

    Several devices get their copies from the host, so then it stays there.
    """
    spread = devices.current_devices()
    if len(spread) > 1:
        return tree
    with computing(precision):
        return devices.place(cast(tree, precision), spread)


def tile_rows(count: int, entries: int) -> int:
    """The tile for `count` rows, when one row's largest intermediate holds `entries` floats."""
    fitting = 1 << max(devices.tile_entries() // max(entries, 1), 16).bit_length() - 1
    # Padding a few rows costs less than a second call; padding many does not.
    longest = max(min(4 * count, 256), count, _TILES[0])
    return min(fitting, max(tile for tile in _TILES if tile <= longest))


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
    rows, shared = cast(jax.tree.map(np.asarray, rows), precision), cast(shared, precision)
    count = len(jax.tree.leaves(rows)[0])
    tile = tile or tile_rows(count, entries)
    spread = devices.current_devices() if count > tile else (devices.own_device(),)
    size = tile * len(spread)
    starts = range(0, max(count, 1), size)

    def part(start: int) -> Any:
        return jax.tree.map(lambda a: pad(a[start : start + size], size, repeat=True), rows)

    if len(starts) == 1 and len(spread) == 1:
        return jax.tree.map(lambda a: np.array(a[:count]), run(kernel, shared, part(0), precision=precision))

    program, threaded = compiled(kernel, spread if len(spread) > 1 else ()), len(spread) == 1 and devices.on_cpu()

    def one_tile(start: int) -> Any:
        with computing(precision):
            result = program(placed, devices.place(part(start), spread, axis=0) if len(spread) > 1 else part(start))
            return jax.block_until_ready(result) if threaded else result

    with computing(precision):
        placed = devices.place(shared, spread)
        tiles = _one_behind(devices.each(one_tile, starts, together=threaded))
        return _assembled(map(devices.fetch, progress(tiles, label, len(starts))), starts, count)


def _assembled(results: Iterable[Any], starts: range, count: int) -> Any:
    """The first `count` rows of the tiles' `results`, which begin at `starts`."""
    whole: list[np.ndarray] = []
    for start, result in zip(starts, results, strict=True):
        parts, structure = jax.tree.flatten(result)
        whole = whole or [np.empty((count, *part.shape[1:]), part.dtype) for part in parts]
        for array, part in zip(whole, parts, strict=True):
            array[start : start + starts.step] = part[: count - start]
    return jax.tree.unflatten(structure, whole)


def _one_behind(results: Iterator[Any]) -> Iterator[Any]:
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
