"""Run one analysis for many studies at once, with their kernel calls batched.

Each study runs as ordinary code on a thread of its own. Where it would call a kernel it waits, and once all are
waiting their calls run together, as `batching` runs those of a fit.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any, TypeVar

from jaxfront.execution import tiling
from jaxfront.execution.batching import Job, Steps, drive

Result = TypeVar("Result")


def in_lockstep(calls: Sequence[Callable[[], Result]], label: str) -> list[Result]:
    """What each of `calls` returns. The first exception that one raises ends them all."""
    return drive([_as_steps(call) for call in calls], label, wave=128)


def _as_steps(call: Callable[[], Result]) -> Steps[Result]:
    requests: SimpleQueue[Any] = SimpleQueue()
    replies: SimpleQueue[Any] = SimpleQueue()

    def submit(kernel: Callable[..., Any], calls: list[tuple[Any, ...]], entries: int, precision: str) -> list[Any]:
        requests.put([Job(kernel, arguments, entries, precision=precision) for arguments in calls])
        if (results := replies.get()) is None:
            raise CancelledError
        return results

    def work() -> None:
        tiling.delegate.set(submit)
        try:
            requests.put(StopIteration(call()))
        except BaseException as error:
            requests.put(error)

    threading.Thread(target=copy_context().run, args=(work,), daemon=True).start()
    try:
        while isinstance(request := requests.get(), list):
            replies.put((yield request))
    finally:
        replies.put(None)
    if isinstance(request, StopIteration):
        return request.value
    raise request
