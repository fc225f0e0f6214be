"""Compile a kernel once for each shape of its arguments, and keep a bounded number of the programs."""

import threading
import uuid
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import PartitionSpec
from jax.stages import Compiled, Lowered

from jaxfront.execution import devices, program_cache

# A CPU program holds up to about 500 memory maps, and Linux ends a process at 65,530.
MOST_PROGRAMS = 80
# Work on matrices of up to this many entries takes less time than the best code for it takes to compile.
SMALL = 256**2

# XLA leaves half of an AVX-512 register unused by default, which costs a kernel sum nearly half of its speed.
_FAST_CODE: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
# XLA's older code generator takes half the time, and is gone after JAX 0.10.
_FAST_COMPILING: dict[str, Any] = _FAST_CODE | {"xla_cpu_parallel_codegen_split_count": 2}
if jax.__version_info__ < (0, 11):
    _FAST_COMPILING |= {"xla_cpu_use_fusion_emitters": False}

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
    heavy: bool


class Programs:
    """A kernel's programs, one for each shape of its arguments, on JAX's default device."""

    def __init__(self, kernel: Callable[..., Any], spread: tuple[jax.Device, ...], heavy: bool) -> None:
        self._bound: _Bound = ((), ())
        if type(kernel) is partial:
            self._bound = kernel.args, tuple(kernel.keywords.items())
            kernel = kernel.func
        self._kernel = kernel
        self._spread = spread
        self._heavy = heavy

    def __call__(self, *arguments: Any) -> Any:
        """The kernel's result, which may still be on its way."""
        return self.prepare(*arguments).result()(*arguments)

    def prepare(self, *arguments: Any) -> Future[Compiled]:
        """Start to compile the program for arguments of these shapes, on another thread."""
        leaves, structure = jax.tree.flatten(arguments)
        signature = _Signature(
            kernel=self._kernel,
            bound=self._bound,
            structure=structure,
            arrays=tuple((leaf.shape, leaf.dtype) for leaf in leaves),
            settings=tuple(getattr(jax.config, name) for name in _SETTINGS),
            heavy=self._heavy or any(leaf.size > SMALL for leaf in leaves),
        )
        with _SLOTS_LOCK:
            slot = _slot(signature, devices.default_device(), self._spread, _shardings(leaves))
        return slot.program(arguments)


def compiled(kernel: Callable[..., Any], spread: tuple[jax.Device, ...] = (), *, heavy: bool = False) -> Programs:
    """`kernel`, compiled when it is first called. Several devices in `spread` share out its last argument.

    Work on small arrays is compiled cheaply, unless it is `heavy`. That choice depends on the call alone, never on
    earlier ones, because it moves the last digits of the results.
    """
    return Programs(kernel, spread, heavy)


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
        self._program: Future[Compiled] | None = None

    def program(self, arguments: tuple[Any, ...]) -> Future[Compiled]:
        with self._lock:
            if self._program is None:
                self._program = self._loaded_or_started(arguments)
            return self._program

    def _loaded_or_started(self, arguments: tuple[Any, ...]) -> Future[Compiled]:
        entry = program_cache.entry_for(self._signature, self._device) if self._on_one_device else None
        if entry and (program := program_cache.load(entry, self._device)):
            loaded: Future[Compiled] = Future()
            loaded.set_result(program)
            return loaded
        # A new name passes by JAX's own cache, if the user has one. A program from there is stored without its
        # machine code, and a damaged one brings a warning.
        lowered = self._lowered(arguments, suffix=f"_{uuid.uuid4().hex}" if entry else "")
        thread = ThreadPoolExecutor(1)
        started = thread.submit(self._built, lowered, entry)
        thread.shutdown(wait=False)
        return started

    def _built(self, lowered: Lowered, entry: Path | None) -> Compiled:
        program = lowered.compile(_FAST_CODE if self._signature.heavy else _FAST_COMPILING)
        if entry:
            program_cache.store(entry, program)
        return program

    def _lowered(self, arguments: tuple[Any, ...], suffix: str) -> Lowered:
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
        return jax.jit(function).lower(*arguments)


_slot = lru_cache(MOST_PROGRAMS)(_Slot)
_SLOTS_LOCK = threading.Lock()
