"""Keep LAPACK from starting threads: they spin, and take the cores from the jobs that run side by side."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  JAX calls SciPy's LAPACK, which must be loaded before its threads are counted.
from threadpoolctl import ThreadpoolController


class _Limit:
    """The limit is the process's, so it holds from the first of any overlapping claims to the last."""

    def __init__(self) -> None:
        self._claims: dict[object, int] = {}  # for each open block, 1 or, if it waives a claim, -1
        self._libraries = ThreadpoolController()
        self._in_force: ExitStack | None = None
        # Once a thread has set OpenBLAS's limit, threadpoolctl ignores all others, even when they restore it.
        self._setter = ThreadPoolExecutor(1, thread_name_prefix="jaxfront-blas")

    @contextmanager
    def claimed(self, count: int) -> Iterator[None]:
        """A block with `count` more claims. Ctrl-C may end either wait, and still leaves none behind."""
        block = object()
        try:
            self._claims[block] = count
            self._setter.submit(self._update).result()
            yield
        finally:
            self._claims.pop(block, None)
            self._setter.submit(self._update).result()

    def _update(self) -> None:
        wanted = sum(self._claims.copy().values()) > 0
        if wanted and self._in_force is None:
            self._in_force = ExitStack()
            self._in_force.enter_context(self._libraries.limit(limits=1, user_api="blas"))
        elif not wanted and self._in_force is not None:
            self._in_force.close()
            self._in_force = None


@cache
def _limit_of(process: int) -> _Limit:
    """One for each process id: a forked child does not inherit its parent's threads."""
    return _Limit()


_FIRST_USE = threading.Lock()


def _limit() -> _Limit:
    with _FIRST_USE:
        return _limit_of(os.getpid())


def one_thread() -> AbstractContextManager[None]:
    """A block in which LAPACK starts no threads."""
    return _limit().claimed(1)


def own_threads() -> AbstractContextManager[None]:
    """Inside `one_thread`, a block in which LAPACK has its threads back, unless another caller holds the limit."""
    return _limit().claimed(-1)
