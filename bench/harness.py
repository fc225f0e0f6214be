"""Time jaxfront beside its peers, each in a process of its own, and check that their answers agree."""

import multiprocessing
import os
import pickle
import resource
import statistics
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from typing import Any, NamedTuple
from unittest.mock import patch


class Work(NamedTuple):
    """What a contender hands over once it is set up."""

    call: Callable[[], Any]  # the part that is timed; it must have finished when it returns
    answer: Callable[[Any], Any] = lambda result: result  # from its result to what `Row.agree` reads
    scale: float = 1.0  # above 1 when `call` does only that fraction of the job
    once: bool = False  # time only the first call: for cold runs, and for peers that take long


# A module-level function, or a `partial` of one, that imports what it needs and sets the work up.
Contender = Callable[[], Work]


class Group(NamedTuple):
    """Jobs that are judged together, by the geometric mean of their ratios."""

    name: str
    target: float


class Row(NamedTuple):
    """One job. Its ratio is the time of the fastest peer over jaxfront's."""

    name: str
    target: float | None
    ours: Contender
    peers: Mapping[str, Contender]
    agree: Callable[[Any, Any], bool]  # of our answer and a peer's
    megabytes: float | None = None  # the most that our process may hold
    gpu: bool = False  # run only with --gpu, where nothing else is
    allowance: float = 0.0  # seconds on top of the peer's time over `target`; with no `target`, all that we may take
    group: Group | None = None
    own_peers: bool = False  # whether the peers are jaxfront too, and so run as it does


class Timing(NamedTuple):
    """One contender's run."""

    seconds: float  # the median after the first call, scaled to the whole job
    first: float  # the first call, with an empty cache, not scaled
    megabytes: float  # the peak resident memory of the process, or of one that it started
    scaled: bool
    answer: Any


def _measure(contender: Contender) -> Timing:
    work = contender()
    times: list[float] = []
    while not _enough(times, work.once):
        start = time.perf_counter()
        result = work.call()
        times.append(time.perf_counter() - start)
    kilobytes = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return Timing(
        seconds=statistics.median_high(times[1:] or times) * work.scale,
        first=times[0],
        megabytes=kilobytes / 1024,
        scaled=work.scale != 1,
        answer=work.answer(result),
    )


def _enough(times: list[float], once: bool) -> bool:
    """Whether to stop: after the first call if `once`, else after 11 more calls or 1.5 seconds of them."""
    if once:
        return bool(times)
    return len(times) >= 12 or sum(times[1:]) >= 1.5


def measure(contender: Contender) -> Timing:
    """Run `contender` in a fresh process, so that its first call is cold and its peak memory its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, contender).result()


@cache
def _peer_timing(contender: bytes) -> Timing:
    """A peer that several rows share runs once."""
    # glibc otherwise hands large tensors back to the system after each use, and SciPy's idle BLAS threads spin on the
    # cores that PyTorch needs. Each can slow it fourfold.
    best = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**31), "OPENBLAS_THREAD_TIMEOUT": "4"}
    with patch.dict(os.environ, best):
        return measure(pickle.loads(contender))


def compare(row: Row, *, peers: bool = True) -> dict[str, Any]:
    """The row's result as plain data."""
    chosen = row.peers if peers else {}
    with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, XDG_CACHE_HOME=empty):
        ours = measure(row.ours)
        theirs = {name: measure(contender) for name, contender in chosen.items() if row.own_peers}
    if not row.own_peers:
        theirs = {name: _peer_timing(pickle.dumps(contender)) for name, contender in chosen.items()}
    fastest = min(theirs, key=lambda name: theirs[name].seconds, default=None)
    ratio = theirs[fastest].seconds / ours.seconds if fastest else None
    agree = all(bool(row.agree(ours.answer, timing.answer)) for timing in theirs.values())
    within_memory = row.megabytes is None or ours.megabytes <= row.megabytes
    allowed = row.allowance
    if fastest and row.target:
        allowed += theirs[fastest].seconds / row.target
    met = None
    if fastest and allowed:
        met = agree and within_memory and ours.seconds <= allowed
    return {
        "job": row.name,
        "target": row.target,
        "allowance": row.allowance,
        "ratio": ratio,
        "fastest": fastest,
        "agree": agree,
        "met": met,
        "timings": {name: _plain(timing) for name, timing in {"jaxfront": ours, **theirs}.items()},
    }


def summarise(group: Group, results: list[dict[str, Any]]) -> dict[str, Any]:
    """The group's result as plain data, from those of all its rows."""
    ratio = statistics.geometric_mean(result["ratio"] for result in results)
    agree = all(result["agree"] for result in results)
    return {
        "job": f"{group.name}, geometric mean",
        "target": group.target,
        "allowance": 0.0,
        "ratio": ratio,
        "fastest": None,
        "agree": agree,
        "met": agree and ratio >= group.target,
        "timings": {},
    }


def _plain(timing: Timing) -> dict[str, Any]:
    """The timing, with its answer only if that is one number."""
    return timing._asdict() | {"answer": float(timing.answer) if isinstance(timing.answer, float) else None}
