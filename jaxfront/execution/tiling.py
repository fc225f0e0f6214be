"""Run a kernel: once, or over any number of rows in bounded memory and a few fixed shapes."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import jax
import numpy as np

from jaxfront.execution import devices
from jaxfront.execution.padding import bucket, pad, power_of_two_below
from jaxfront.execution.pending import Pending, ready
from jaxfront.execution.precision import Tree, cast, computing
from jaxfront.execution.programs import Effort, compiled, slot_for
from jaxfront.execution.progress import progress

_TILES = (16, 256, 2048, 16384, 131072)
# So few tiles, or so few floats in all, wait on the device for the last one.
_WAITING_TILES = 8
_WAITING_FLOATS = 2**20
_FEW_TILES = 32  # more repay the best code


def run(kernel: Callable[..., Any], *arguments: Any, precision: str, effort: Effort | None = None) -> Any:
    """`kernel(*arguments)` compiled, on one device, as NumPy."""
    return devices.fetch(_started(kernel, arguments, precision, effort))


def _started(
    kernel: Callable[..., Any], arguments: tuple[Any, ...], precision: str, effort: Effort | None = None
) -> Any:
    with computing(precision), jax.default_device(devices.own_device()):
        return compiled(kernel, effort=effort)(*cast(arguments, precision))


def compile_ahead(kernel: Callable[..., Any], *arguments: Any, precision: str, effort: Effort | None = None) -> None:
    """Start compiling on another thread what `run` will need for such `arguments`. Errors are left to `run`."""
    arguments = cast(arguments, precision)

    def build() -> None:
        with computing(precision):
            slot_for(kernel, arguments, effort=effort).program(arguments)

    with computing(precision), jax.default_device(devices.own_device()):
        if slot_for(kernel, arguments, effort=effort).is_empty:
            devices.in_background(build)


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
    room = max(devices.tile_entries() // max(entries, 1), _TILES[0])
    # Padding a few rows costs less than a second call; padding many does not.
    longest = max(min(4 * count, 256), count, _TILES[0])
    standard = max(tile for tile in _TILES if tile <= longest)
    return min(power_of_two_below(room), standard)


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
    return pending_rows(kernel, shared, rows, precision=precision, entries=entries, tile=tile, label=label).get()


def pending_rows(
    kernel: Callable[[Any, Any], Any],
    shared: Any,
    rows: Any,
    *,
    precision: str,
    entries: int = 1,
    tile: int | None = None,
    label: str | None = None,
) -> Pending[Any]:
    """`map_rows`, with the result left on the device unless it is large."""
    rows = cast(jax.tree.map(np.asarray, rows), precision)
    shared = cast(shared, precision)
    count = len(jax.tree.leaves(rows)[0])
    # A caller who states the tile wants one program for all its calls.
    heavy = tile is None and count > _FEW_TILES * tile_rows(count, entries)
    tile = tile or tile_rows(count, entries)
    spread = devices.current_devices() if count > tile else (devices.own_device(),)
    sharded = len(spread) > 1
    size = tile * len(spread)
    starts = range(0, max(count, 1), size)

    def rows_from(start: int) -> Any:
        return jax.tree.map(lambda array: pad(array[start : start + size], size, repeat=True), rows)

    assembled = partial(_assembled, starts=starts, count=count)
    if len(starts) == 1 and not sharded:
        return Pending(assembled, ([_started(kernel, (shared, rows_from(0)), precision)],))

    program = compiled(kernel, spread if sharded else (), effort=Effort.FULL if heavy else None)
    threaded = devices.on_cpu() and not sharded

    def one_tile(start: int) -> Any:
        with computing(precision):
            part = rows_from(start)
            if sharded:
                part = devices.place(part, spread, axis=0)
            result = program(placed, part)
            return jax.block_until_ready(result) if threaded else result

    with computing(precision):
        placed = devices.place(shared, spread)
        results = _one_behind(devices.each(one_tile, starts, together=threaded))
        first = next(results)
        tiles = progress(chain([first], results), label, len(starts))
        floats = len(starts) * sum(part.size for part in jax.tree.leaves(first))
        if len(starts) <= _WAITING_TILES or floats <= _WAITING_FLOATS:
            return Pending(assembled, (list(tiles),))
        return ready(assembled(map(devices.fetch, tiles)))


def _assembled(results: Iterable[Any], starts: range, count: int) -> Any:
    """The first `count` rows of the tiles' `results`, which begin at `starts`."""
    whole: list[np.ndarray] = []
    for start, result in zip(starts, results, strict=True):
        parts, structure = jax.tree.flatten(result)
        if not whole:
            whole = [np.empty((count, *part.shape[1:]), part.dtype) for part in parts]
        for array, part in zip(whole, parts, strict=True):
            array[start : start + starts.step] = part[: count - start]
    return jax.tree.unflatten(structure, whole)


def _one_behind(results: Iterator[Tree]) -> Iterator[Tree]:
    """Start each tile before handing over the last one, so that a device computes while the host copies."""
    waiting = next(results)
    for result in results:
        yield waiting
        waiting = result
    yield waiting


def in_blocks(rows: Tree, entries: int) -> Tree:
    """`rows`, a pytree with a leading axis, as zero-padded blocks (count, size, ...) for a kernel to sum over.

    One row's largest intermediate holds `entries` floats. The size divides evenly among the devices.
    """
    total = bucket(len(jax.tree.leaves(rows)[0]))
    device_count = len(devices.current_devices())
    count = math.ceil(total * entries / (devices.tile_entries() * device_count))
    size = math.ceil(total / (count * device_count)) * device_count
    return jax.tree.map(lambda array: pad(array, count * size).reshape(count, size, *array.shape[1:]), rows)
