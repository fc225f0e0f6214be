"""Hypervolume beside moocore, on which the host's is built."""

from functools import partial

import moocore
import numpy as np

from bench.harness import Row, Work

REPEATS = 100


def sets(count: int, n: int, m: int) -> np.ndarray:
    """Points on the unit sphere, so that none is dominated."""
    y = np.abs(np.random.default_rng(0).standard_normal((count, n, m)))
    return y / np.linalg.norm(y, axis=-1, keepdims=True)


def one_by_one(ours: bool, count: int, n: int, m: int) -> Work:
    if ours:
        from jaxfront import hypervolume
    else:
        hypervolume = moocore.hypervolume
    y, ref = sets(count, n, m), np.full(m, 1.1)
    return Work(lambda: np.array([hypervolume(points, ref) for points in y]))


def batched(count: int, n: int, m: int) -> Work:
    import jaxfront as jf

    return Work(partial(jf.hypervolume, sets(count, n, m), np.full(m, 1.1)))


def single_row(n: int, m: int) -> Row:
    ours, theirs = (partial(one_by_one, side, REPEATS, n, m) for side in (True, False))
    name = f"Hypervolume, {REPEATS} calls, {n:,} points, m = {m}"
    return Row(name, 1 / 1.2, ours, {"moocore": theirs}, np.allclose, allowance=REPEATS * 50e-6)


def batch_row(m: int) -> Row:
    ours, theirs = partial(batched, 10_000, 100, m), partial(one_by_one, False, 10_000, 100, m)
    return Row(f"Hypervolume of 10,000 sets, m = {m}", 10, ours, {"moocore": theirs}, np.allclose, gpu=True)


ROWS = [single_row(100, 2), single_row(1000, 3), single_row(100, 5), batch_row(2), batch_row(3)]
