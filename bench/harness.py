"""Time jaxfront beside its peers, each in a process of its own, and check that their answers agree."""

import multiprocessing
import pickle
import resource
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from typing import Any, NamedTuple


class Work(NamedTuple):
    """What a contender hands over once it is set up."""

    call: Callable[[], Any]  # the part that is timed; it must have finished when it returns
    answer: Callable[[Any], Any] = lambda result: result  # from its result to what `Row.agree` reads
    scale: float = 1.0  # above 1 when `call` does only that fraction of the job
    once: bool = False  # time only the first call: for cold runs, and for peers that take long


# A module-level function, or a `partial` of one, that imports what it needs and sets the work up.
Contender = Callable[[], Work]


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


class Timing(NamedTuple):
    """One contender's run."""

    seconds: float  # the median after the first call, scaled to the whole job
    first: float  # the first call, compilation included, not scaled
    megabytes: float  # the peak resident memory of the process, or of one that it started
    scaled: bool
    answer: Any


def _measure(contender: Contender) -> Timing:
    work, times = contender(), []
    while not times or (not work.once and (len(times) < 2 or (len(times) < 12 and sum(times[1:]) < 1.5))):
        start = time.perf_counter()
        result = work.call()
        times.append(time.perf_counter() - start)
    warm = sorted(times[1:] or times)
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)) / 1024
    return Timing(warm[len(warm) // 2] * work.scale, times[0], peak, work.scale != 1, work.answer(result))


def measure(contender: Contender) -> Timing:
    """Run `contender` in a fresh process, so that its first call is cold and its peak memory its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, contender).result()


@cache
def _peer_timing(contender: bytes) -> Timing:
    """A peer that several rows share runs once."""
    return measure(pickle.loads(contender))


def compare(row: Row, *, peers: bool = True) -> dict[str, Any]:
    """The row's result as plain data."""
    ours = measure(row.ours)
    theirs = {name: _peer_timing(pickle.dumps(contender)) for name, contender in row.peers.items() if peers}
    fastest = min(theirs, key=lambda name: theirs[name].seconds, default=None)
    ratio = theirs[fastest].seconds / ours.seconds if fastest else None
    agree = all(bool(row.agree(ours.answer, timing.answer)) for timing in theirs.values())
    within_memory = row.megabytes is None or ours.megabytes <= row.megabytes
    allowed = row.allowance + (theirs[fastest].seconds / row.target if fastest and row.target else 0)
    return {
        "job": row.name,
        "target": row.target,
        "allowance": row.allowance,
        "ratio": ratio,
        "fastest": fastest,
        "agree": agree,
        "met": agree and within_memory and ours.seconds <= allowed if fastest and allowed else None,
        "timings": {name: _plain(timing) for name, timing in {"jaxfront": ours, **theirs}.items()},
    }


def _plain(timing: Timing) -> dict[str, Any]:
    """The timing, with its answer only if that is one number."""
    return timing._asdict() | {"answer": float(timing.answer) if isinstance(timing.answer, float) else None}
