"""Keep LAPACK from starting threads: they spin, and take the cores from other jobs and other processes."""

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
        self._claims: set[object] = set()  # one for each open block
        self._libraries = ThreadpoolController()
        self._in_force: ExitStack | None = None
        # Once a thread has set OpenBLAS's limit, threadpoolctl ignores all others, even when they restore it.
        self._setter = ThreadPoolExecutor(1, thread_name_prefix="jaxfront-blas")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """A block in which the limit holds. Ctrl-C may end either wait, and still leaves no claim behind."""
        block = object()
        try:
            self._claims.add(block)
            self._setter.submit(self._update).result()
            yield
        finally:
            self._claims.discard(block)
            self._setter.submit(self._update).result()

    def _update(self) -> None:
        wanted = bool(self._claims)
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
    return _limit().claimed()
