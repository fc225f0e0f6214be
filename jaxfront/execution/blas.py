"""Keep LAPACK from starting threads: they spin, and take the cores from the jobs that run side by side."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  JAX calls SciPy's LAPACK, which must be loaded before its threads are counted.
from threadpoolctl import ThreadpoolController


class _Limit:
    """The limit is the process's, so it holds from the first of any overlapping claims to the last."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._claims = 0
        self._libraries = ThreadpoolController()
        self._in_force = ExitStack()
        # Once a thread has set OpenBLAS's limit, threadpoolctl ignores all others, even when they restore it.
        self._setter = ThreadPoolExecutor(1, thread_name_prefix="jaxfront-blas")

    def claim(self) -> None:
        with self._lock:
            if not self._claims:
                self._setter.submit(self._impose).result()
            self._claims += 1

    def release(self) -> None:
        with self._lock:
            self._claims -= 1
            if not self._claims:
                self._setter.submit(self._in_force.close).result()

    def _impose(self) -> None:
        self._in_force.enter_context(self._libraries.limit(limits=1, user_api="blas"))


@cache
def _limit_of(process: int) -> _Limit:
    """One for each process id: a forked child does not inherit its parent's threads."""
    return _Limit()


_FIRST_USE = threading.Lock()


def _limit() -> _Limit:
    with _FIRST_USE:
        return _limit_of(os.getpid())


@contextmanager
def one_thread() -> Iterator[None]:
    """A block in which LAPACK starts no threads."""
    _limit().claim()
    try:
        yield
    finally:
        _limit().release()


@contextmanager
def own_threads() -> Iterator[None]:
    """Inside `one_thread`, a block in which LAPACK has its threads back, unless another caller holds the limit."""
    _limit().release()
    try:
        yield
    finally:
        _limit().claim()
