"""Which devices compute, and how arrays get to them and back."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from itertools import cycle
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxfront.execution.precision import Tree, to_host

Item = TypeVar("Item")
Result = TypeVar("Result")

AXIS = "rows"
_chosen: ContextVar[tuple[jax.Device, ...] | None] = ContextVar("devices", default=None)


@contextmanager
def use_devices(devices: Sequence[jax.Device]) -> Iterator[None]:
    """Spread the work inside this block over `devices`. The default is all of this process's own.

    With `jax.devices()` under `jax.distributed`, every process must make the same calls on the same data, and
    each gets the whole result.

    >>> with use_devices(jax.local_devices()[:1]):
    ...     len(current_devices())
    1
    """
    if not len(devices) or not all(isinstance(device, jax.Device) for device in devices):
        raise ValueError(f"use_devices got {devices!r}; expected a list of devices, such as jax.devices().")
    token = _chosen.set(tuple(devices))
    try:
        yield
    finally:
        _chosen.reset(token)


def current_devices() -> tuple[jax.Device, ...]:
    """The devices in use: those of `use_devices`, else that of `jax.default_device`, else all of this process's."""
    if chosen := _chosen.get():
        return chosen
    if jax.default_device.value is None:
        return tuple(jax.local_devices())
    return (default_device(),)


def default_device() -> jax.Device:
    """Where JAX puts an array that comes from the host."""
    stated = jax.default_device.value
    return stated if isinstance(stated, jax.Device) else jax.local_devices(backend=stated)[0]


def with_float64() -> AbstractContextManager[None]:
    """A block for work that needs float64, which moves from TPUs to their host."""
    if current_devices()[0].platform == "tpu":
        return use_devices(jax.local_devices(backend="cpu"))
    return nullcontext()


def own_device() -> jax.Device:
    """The device for work that is too small to spread."""
    return _own_devices()[0]


def _own_devices() -> list[jax.Device]:
    return [device for device in current_devices() if device.process_index == jax.process_index()]


def on_cpu() -> bool:
    """Whether the devices in use are CPUs."""
    return current_devices()[0].platform == "cpu"


def tile_entries() -> int:
    """How many floats one tile's largest intermediate may hold: a CPU's cache, or a share of a device's memory."""
    if on_cpu():
        return 2**19
    return min(_memory(own_device()) // 256, 2**27)


@cache
def _memory(device: jax.Device) -> int:
    statistics = device.memory_stats() or {}
    return int(statistics.get("bytes_limit", 2**32))


@cache
def mesh_of(devices: tuple[jax.Device, ...]) -> Mesh:
    """A one-dimensional mesh."""
    return Mesh(np.array(devices), (AXIS,))


def place(tree: Tree, devices: tuple[jax.Device, ...], axis: int | None = None) -> Tree:
    """`tree` on `devices`: whole on each, or with `axis` divided among them so that each holds only its share."""
    if len(devices) == 1:
        # Left uncommitted, the arrays run the same compiled program as NumPy's do.
        with jax.default_device(devices[0]):
            leaves, structure = jax.tree.flatten(tree)
            on_host = [leaf for leaf in leaves if not isinstance(leaf, jax.Array)]
            moved = iter(jax.device_put(on_host))
            leaves = [leaf if isinstance(leaf, jax.Array) else next(moved) for leaf in leaves]
            return jax.tree.unflatten(structure, leaves)
    axes = [] if axis is None else [None] * axis + [AXIS]
    sharding = NamedSharding(mesh_of(devices), PartitionSpec(*axes))

    def shard(array: np.ndarray) -> jax.Array:
        return jax.make_array_from_callback(array.shape, sharding, np.asarray(array).__getitem__)

    return jax.tree.map(shard, tree)


def fetch(tree: Any) -> Any:
    """`tree` as NumPy arrays, gathered from other processes where they hold a part."""

    def gather(array: jax.Array | np.ndarray) -> np.ndarray:
        if isinstance(array, jax.Array) and not array.is_fully_addressable:
            array = multihost_utils.process_allgather(array, tiled=True)
        return to_host(array)

    return jax.tree.map(gather, tree)


def workers() -> int:
    """How many threads work side by side."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """One pool for each process id: a forked child does not inherit its parent's threads."""
    return ThreadPoolExecutor(workers(), thread_name_prefix="jaxfront")


def each(work: Callable[[Item], Result], items: Iterable[Item], *, together: bool) -> Iterator[Result]:
    """`work` on each item, in order, on this process's first device; on several threads if `together`.

    A CPU finishes small kernels sooner with one to a core than with each one spread over all cores.
    """
    device = own_device()

    def scoped(item: Item) -> Result:
        with jax.default_device(device):
            return work(item)

    if together:
        return _threads(os.getpid()).map(scoped, items)
    return map(scoped, items)


def in_background(work: Callable[[], object]) -> None:
    """Start `work` on another thread, on this process's first device, and drop its result."""
    _threads(os.getpid()).submit(jax.default_device(own_device())(work))


def each_on_one_device(calls: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    """What `calls` return, in order. They run side by side, and this process's devices take them in turn.

    No call spans processes, because threads would reach the exchanges between them in no fixed order.
    """
    own = _own_devices()

    def on_one_device(call: Callable[[], Result], device: jax.Device) -> Result:
        with use_devices([device]):
            return call()

    # A pool of their own: the calls wait for tiles in the shared one.
    with ThreadPoolExecutor(max(workers(), len(own))) as pool:
        yield from pool.map(on_one_device, calls, cycle(own))
