"""Run many independent computations side by side, batching the kernel calls that they have in common.

A computation is a generator that yields a list of `Job`s and is sent their results. It reads as plain sequential
code, while one output or thousands of studies share each compiled program.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np
import scipy.linalg  # noqa: F401  JAX calls SciPy's LAPACK, which must be loaded before its threads are counted.
from jax import lax
from threadpoolctl import ThreadpoolController

from jaxfront.execution import devices
from jaxfront.execution.precision import cast
from jaxfront.execution.progress import progress
from jaxfront.execution.tiling import compiled, map_rows

Result = TypeVar("Result")


class Job(NamedTuple):
    """One kernel call."""

    kernel: Callable[..., Any]
    arguments: tuple[Any, ...]
    entries: int  # floats in its largest intermediate
    keep: int | None = None  # bring only this many of the results, from the first, to the host
    blocks: int | None = None  # the argument, if any, whose second axis is divided among devices


Steps = Generator[list[Job], list[Any], Result]


def drive(computations: Sequence[Steps[Result]], precision: str, label: str | None = None) -> list[Result]:
    """Run `computations` to their ends, and return what each returns."""
    finished: dict[int, Result] = {}
    # Enough at a time to fill a device, and few enough to bound the memory of their pending results.
    wave = 16 * len(devices.current_devices()) if devices.on_cpu() else 2048
    for first in progress(range(0, len(computations), wave), label):
        replies: dict[int, Any] = dict.fromkeys(range(first, min(first + wave, len(computations))))
        while replies:
            requests = {}
            for i, reply in replies.items():
                try:
                    requests[i] = computations[i].send(reply)
                except StopIteration as stop:
                    finished[i] = stop.value
            results = iter(_run_jobs([job for jobs in requests.values() for job in jobs], precision, label))
            replies = {i: [next(results) for _ in jobs] for i, jobs in requests.items()}
    return [finished[i] for i in range(len(computations))]


def _run_jobs(jobs: list[Job], precision: str, label: str | None) -> list[Any]:
    spread = devices.current_devices()
    if devices.on_cpu() and len(spread) == 1:
        together = len(jobs) > 1
        # LAPACK's own threads spin, and would take the cores from the other jobs.
        with _blas().limit(limits=1 if together else None, user_api="blas"):
            results = devices.each(lambda job: _run_alone(job, spread, precision), jobs, precision, together=together)
            return list(progress(results, label, len(jobs)))

    groups = defaultdict(list)
    for i, job in enumerate(jobs):
        shapes = tuple(np.shape(leaf) for leaf in jax.tree.leaves(job.arguments))
        groups[job.kernel, job.keep, shapes].append(i)
    done: dict[int, Any] = {}
    for members in groups.values():
        done.update(zip(members, _run_alike([jobs[i] for i in members], spread, precision), strict=True))
    return [done[i] for i in range(len(jobs))]


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


def _run_alone(job: Job, spread: tuple[Any, ...], precision: str) -> Any:
    arguments = cast(job.arguments, precision)
    if job.blocks is not None and len(spread) > 1:
        arguments = tuple(devices.place(a, spread, 1 if i == job.blocks else None) for i, a in enumerate(arguments))
    result = compiled(job.kernel)(*arguments)
    return devices.fetch(result if job.keep is None else result[: job.keep])


def _run_alike(jobs: list[Job], spread: tuple[Any, ...], precision: str) -> list[Any]:
    first = jobs[0]
    room = devices.tile_entries() // first.entries
    if first.blocks is not None or len(jobs) < 32 or (room < 32 and len(spread) == 1):
        return list(devices.each(lambda job: _run_alone(job, spread, precision), jobs, precision, together=False))
    stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *(job.arguments for job in jobs))
    share = -(-len(jobs) // len(spread))
    tile = 8 if devices.on_cpu() else min(1 << max(room, 1).bit_length() - 1, 64 if share <= 256 else 1024)
    kernel = _batched(first.kernel, first.keep, devices.on_cpu())
    leaves, structure = jax.tree.flatten(map_rows(kernel, (), stacked, precision=precision, tile=tile))
    return [jax.tree.unflatten(structure, row) for row in zip(*leaves, strict=True)]


@cache
def _batched(kernel: Callable[..., Any], keep: int | None, in_turn: bool) -> Callable[[Any, Any], Any]:
    def one(arguments: tuple[Any, ...]) -> Any:
        result = kernel(*arguments)
        return result if keep is None else result[:keep]

    # Batched LAPACK under vmap is reported to deadlock on CPU in JAX 0.10.0 to 0.11.0.
    return lambda _, stacked: lax.map(one, stacked) if in_turn else jax.vmap(one)(stacked)
