"""Run many independent computations side by side, batching the kernel calls that they have in common.

A computation is a generator that yields a list of `Job`s and is sent their results. It reads as plain sequential
code, while one output or thousands of studies share each compiled program.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from contextlib import nullcontext
from functools import cache
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np
from jax import lax

from jaxfront.execution import blas, devices
from jaxfront.execution.padding import power_of_two_below
from jaxfront.execution.precision import cast, computing
from jaxfront.execution.programs import SMALL, Effort, compiled
from jaxfront.execution.progress import progress
from jaxfront.execution.tiling import map_rows

Result = TypeVar("Result")
_LARGE_JOB = 2**19  # entries, above which the best code repays its compiling
_WORTH_BATCHING = 16  # fewer jobs do not repay compiling the batched program


class Job(NamedTuple):
    """One kernel call."""

    kernel: Callable[..., Any]
    arguments: tuple[Any, ...]
    entries: int  # floats in its largest intermediate
    keep: int | None = None  # bring only this many of the results, from the first, to the host
    blocks: int | None = None  # the argument, if any, whose second axis is divided among devices
    precision: str = "float64"
    finish: Callable[[Any], Any] | None = None  # applied to the result on the host


Steps = Generator[list[Job], list[Any], Result]


def drive(computations: Sequence[Steps[Result]], label: str | None = None) -> list[Result]:
    """Run `computations` to their ends, and return what each returns.

    An accelerator gets them in waves: enough to fill it, and few enough to bound their pending results.
    """
    wave = 16 * len(devices.current_devices()) if devices.on_cpu() else 2048
    results: list[Result] = []
    try:
        with blas.one_thread() if _on_one_cpu() else nullcontext():
            for first in progress(range(0, len(computations), wave), label):
                results += _drive_together(computations[first : first + wave], label)
    finally:
        for computation in computations:
            computation.close()
    return results


def _drive_together(computations: Sequence[Steps[Result]], label: str | None) -> list[Result]:
    """Advance every unfinished computation by one step, run all their jobs, and repeat."""
    finished: dict[int, Result] = {}
    # A generator is started by sending it None.
    replies: dict[int, Any] = dict.fromkeys(range(len(computations)))
    while replies:
        requests = {}
        for i, reply in replies.items():
            try:
                requests[i] = computations[i].send(reply)
            except StopIteration as stop:
                finished[i] = stop.value
        every_job = [job for jobs in requests.values() for job in jobs]
        results = map(_finished, every_job, _run_jobs(every_job, label))
        replies = {i: [next(results) for _ in jobs] for i, jobs in requests.items()}
    return [finished[i] for i in range(len(computations))]


def _on_one_cpu() -> bool:
    return devices.on_cpu() and len(devices.current_devices()) == 1


def _finished(job: Job, result: Any) -> Any:
    return result if job.finish is None else job.finish(result)


def _run_jobs(jobs: list[Job], label: str | None) -> list[Any]:
    """The jobs' results, in order: on one CPU a job to a core, and elsewhere in batches of like jobs."""
    if _on_one_cpu():
        return _run_on_cores(jobs, label)

    groups = defaultdict(list)
    for i, job in enumerate(jobs):
        leaves, structure = jax.tree.flatten(job.arguments)
        shapes = tuple(getattr(leaf, "shape", ()) for leaf in leaves)
        groups[job.kernel, job.keep, job.precision, structure, shapes].append((i, leaves))
    done: dict[int, Any] = {}
    for members in groups.values():
        positions, flattened = zip(*members, strict=True)
        alike = [jobs[i] for i in positions]
        with devices.with_float64() if alike[0].precision == "float64" else nullcontext():
            done.update(zip(positions, _run_alike(alike, flattened), strict=True))
    return [done[i] for i in range(len(jobs))]


def _run_on_cores(jobs: list[Job], label: str | None) -> list[Any]:
    """The results of `jobs` on one CPU."""
    spread = devices.current_devices()
    together = len(jobs) > 1
    if any(job.entries > SMALL for job in jobs):
        results = devices.each(lambda job: _run_alone(job, spread), jobs, together=together)
        return list(progress(results, label, len(jobs)))

    # A small job takes little longer than a thread takes to wake, so each core starts all of its share at once.
    def run_share(share: list[Job]) -> list[Any]:
        return devices.fetch([_started(job, spread) for job in share])

    cores = min(devices.workers(), len(jobs))
    shares = list(devices.each(run_share, [jobs[i::cores] for i in range(cores)], together=together))
    return [shares[i % cores][i // cores] for i in range(len(jobs))]


def _run_alone(job: Job, spread: tuple[jax.Device, ...]) -> Any:
    return devices.fetch(_started(job, spread))


def _started(job: Job, spread: tuple[jax.Device, ...]) -> Any:
    with computing(job.precision):
        arguments = cast(job.arguments, job.precision)
        if job.blocks is not None and len(spread) > 1:
            axes = [1 if i == job.blocks else None for i in range(len(arguments))]
            arguments = tuple(
                devices.place(argument, spread, axis) for argument, axis in zip(arguments, axes, strict=True)
            )
        result = compiled(job.kernel, effort=Effort.FULL if job.entries > _LARGE_JOB else None)(*arguments)
        return result if job.keep is None else result[: job.keep]


def _run_alike(jobs: list[Job], leaves: Sequence[list[Any]]) -> list[Any]:
    """Jobs with the same kernel and shapes, whose arguments flatten to `leaves`."""
    first = jobs[0]
    spread = devices.current_devices()
    one_device = len(spread) == 1
    room = devices.tile_entries() // first.entries
    too_few = len(jobs) < _WORTH_BATCHING
    too_large = room < _WORTH_BATCHING and one_device
    if first.blocks is not None or too_few or too_large:
        together = len(jobs) > 1 and (first.blocks is None or one_device)
        return list(devices.each(lambda job: _run_alone(job, spread), jobs, together=together))

    columns = [np.array(column) for column in zip(*leaves, strict=True)]
    stacked = jax.tree.unflatten(jax.tree.structure(first.arguments), columns)
    kernel = _batched(first.kernel, first.keep, devices.on_cpu())
    results = map_rows(kernel, (), stacked, precision=first.precision, tile=_batch_size(len(jobs), room))
    parts, structure = jax.tree.flatten(results)
    return [jax.tree.unflatten(structure, [part[i, ...] for part in parts]) for i in range(len(jobs))]


def _batch_size(jobs: int, room: int) -> int:
    """How many of the `jobs` a device takes at once, when its memory has `room` for so many."""
    if devices.on_cpu():
        return 4
    standard = 64 if jobs <= 256 * len(devices.current_devices()) else 1024
    return min(power_of_two_below(max(room, 1)), standard)


@cache
def _batched(kernel: Callable[..., Any], keep: int | None, in_turn: bool) -> Callable[[Any, Any], Any]:
    def one(arguments: tuple[Any, ...]) -> Any:
        result = kernel(*arguments)
        return result if keep is None else result[:keep]

    # Batched LAPACK under vmap is reported to deadlock on CPU in JAX 0.10.0 to 0.11.0.
    return lambda _, stacked: lax.map(one, stacked) if in_turn else jax.vmap(one)(stacked)
