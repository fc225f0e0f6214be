"""Compile a kernel once for each shape of its arguments, and keep a bounded number of the programs."""

import threading
import uuid
from collections.abc import Callable, Hashable
from enum import IntEnum
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import PartitionSpec
from jax.stages import Compiled

from jaxfront.execution import devices, program_cache

# A CPU program holds up to about 500 memory maps, and Linux ends a process at 65,530.
MOST_PROGRAMS = 80
# Work on matrices of up to this many entries takes less time than the best code for it takes to compile.
SMALL = 256**2


class Effort(IntEnum):
    """How hard XLA tries. On a CPU each step down compiles about twice as fast."""

    LEAST = 0  # for bookkeeping, and for work that is nearly all in library calls: its own loops run 4 times slower
    LOW = 1
    FULL = 2


# XLA leaves half of an AVX-512 register unused by default, which costs a kernel sum nearly half of its speed.
_FULL: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
_LOW: dict[str, Any] = _FULL | {"xla_cpu_parallel_codegen_split_count": 2}
if jax.__version_info__ < (0, 11):
    # XLA's older code generator, which later versions lack.
    _LOW |= {"xla_cpu_use_fusion_emitters": False}
_CPU_OPTIONS = {Effort.FULL: _FULL, Effort.LOW: _LOW, Effort.LEAST: _LOW | {"xla_backend_optimization_level": 0}}

# The settings of JAX that change what a kernel traces to, beyond those that `precision.computing` fixes.
_SETTINGS = ("jax_enable_x64", "jax_default_matmul_precision", "jax_default_prng_impl", "jax_threefry_partitionable")

# The positional and keyword arguments of a `partial`.
_Bound = tuple[tuple[Hashable, ...], tuple[tuple[str, Hashable], ...]]


class _Signature(NamedTuple):
    """All that a program depends on, but for where it runs."""

    kernel: Callable[..., Any]
    bound: _Bound
    structure: jax.tree_util.PyTreeDef
    arrays: tuple[tuple[tuple[int, ...], np.dtype], ...]
    settings: tuple[Hashable, ...]
    effort: Effort


def compiled(
    kernel: Callable[..., Any], spread: tuple[jax.Device, ...] = (), *, effort: Effort | None = None
) -> Callable[..., Any]:
    """`kernel` as a program on JAX's default device. Several devices in `spread` share out its last argument.

    The `effort` is low by default if all arrays are small. It must depend on the call alone, never on earlier ones,
    because it moves the last digits of the results.
    """
    return lambda *arguments: slot_for(kernel, arguments, spread, effort=effort).program(arguments)(*arguments)


def slot_for(
    kernel: Callable[..., Any],
    arguments: tuple[Any, ...],
    spread: tuple[jax.Device, ...] = (),
    *,
    effort: Effort | None = None,
) -> "_Slot":
    """The place of the program that `compiled` takes for these `arguments`."""
    bound: _Bound = ((), ())
    if type(kernel) is partial:
        bound = kernel.args, tuple(kernel.keywords.items())
        kernel = kernel.func
    leaves, structure = jax.tree.flatten(arguments)
    if effort is None:
        effort = Effort.FULL if any(leaf.size > SMALL for leaf in leaves) else Effort.LOW
    signature = _Signature(
        kernel=kernel,
        bound=bound,
        structure=structure,
        arrays=tuple((leaf.shape, leaf.dtype) for leaf in leaves),
        settings=tuple(getattr(jax.config, name) for name in _SETTINGS),
        effort=effort,
    )
    with _SLOTS_LOCK:
        return _slot(signature, devices.default_device(), spread, _shardings(leaves))


def _shardings(leaves: list[Any]) -> tuple[jax.sharding.Sharding, ...]:
    """Those of the arrays that lie on several devices."""
    return tuple(leaf.sharding for leaf in leaves if isinstance(leaf, jax.Array) and leaf.sharding.num_devices > 1)


class _Slot:
    """The place of one program. Threads that need it at the same time wait for the first to build it."""

    def __init__(
        self,
        signature: _Signature,
        device: jax.Device,
        spread: tuple[jax.Device, ...],
        shardings: tuple[jax.sharding.Sharding, ...],
    ) -> None:
        self._signature = signature
        self._device = device
        self._spread = spread
        self._on_one_device = not shardings
        self._lock = threading.Lock()
        self._program: Compiled | None = None

    @property
    def is_empty(self) -> bool:
        return self._program is None

    def program(self, arguments: tuple[Any, ...]) -> Compiled:
        with self._lock:
            if self._program is None:
                self._program = self._loaded_or_built(arguments)
            return self._program

    def _loaded_or_built(self, arguments: tuple[Any, ...]) -> Compiled:
        entry = program_cache.entry_for(self._signature, self._device) if self._on_one_device else None
        if entry is None:
            return self._built(arguments)
        program = program_cache.load(entry, self._device)
        if program is None:
            # A new name passes by JAX's own cache, if the user has one. A program from there is stored without its
            # machine code, and a damaged one brings a warning.
            program = self._built(arguments, suffix=f"_{uuid.uuid4().hex}")
            program_cache.store(entry, program)
        return program

    def _built(self, arguments: tuple[Any, ...], suffix: str = "") -> Compiled:
        kernel = self._signature.kernel
        first, keywords = self._signature.bound

        # JAX holds on to a program for as long as its function lives, so each gets a function of its own.
        def function(*arguments: Any) -> Any:
            return kernel(*first, *arguments, **dict(keywords))

        function.__name__ = getattr(kernel, "__name__", "kernel") + suffix
        if len(self._spread) > 1:
            divided = PartitionSpec(devices.AXIS)
            mesh = devices.mesh_of(self._spread)
            specs = PartitionSpec(), divided
            function = jax.shard_map(function, mesh=mesh, in_specs=specs, out_specs=divided, check_vma=False)
        if self._on_one_device:
            # In JAX 0.12, the results of a program from disk have a type that a loop takes for a different one.
            arguments = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype), arguments)
        options = _CPU_OPTIONS[self._signature.effort] if self._device.platform == "cpu" else {}
        return jax.jit(function).lower(*arguments).compile(options)


_slot = lru_cache(MOST_PROGRAMS)(_Slot)
_SLOTS_LOCK = threading.Lock()
