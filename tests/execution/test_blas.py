"""The limit on LAPACK's threads."""

from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count

import pytest
from threadpoolctl import threadpool_info

from jaxfront.execution import blas


def counts():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.fixture
def before():
    if counts() == {1}:
        pytest.skip("LAPACK has one thread anyway")
    return counts()


def test_the_limit_lasts_from_the_first_threads_block_to_the_last_ones(before):
    first = blas.one_thread()
    second = blas.one_thread()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        during = counts()
        other.submit(second.__exit__, None, None, None).result()
        assert (during, counts()) == ({1}, before)
        assert other.submit(blas.one_thread()(counts)).result() == {1}


@pytest.mark.parametrize("interrupted", range(4))
def test_ctrl_c_during_any_change_of_the_limit_leaves_the_threads_as_they_were(before, monkeypatch, interrupted):
    waits = count()
    result = Future.result

    def wait(future):
        result(future)
        if next(waits) == interrupted:
            raise KeyboardInterrupt

    monkeypatch.setattr(Future, "result", wait)
    with pytest.raises(KeyboardInterrupt), blas.one_thread(), blas.one_thread():
        pass
    assert counts() == before
    with blas.one_thread():
        assert counts() == {1}
