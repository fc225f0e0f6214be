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


def row(name: str, target: float | None, shape: tuple[int, int, int], gpu: bool = False) -> Row:
    ours = partial(batched, *shape) if gpu else partial(one_by_one, True, *shape)
    return Row(name, target, ours, {"moocore": partial(one_by_one, False, *shape)}, np.allclose, gpu=gpu)


ROWS = [
    row("Hypervolume, 100 calls, 100 points, m = 2 (target: 1.2× the time + 5 ms)", None, (REPEATS, 100, 2)),
    row("Hypervolume, 100 calls, 1,000 points, m = 3", 1 / 1.2, (REPEATS, 1000, 3)),
    row("Hypervolume, 100 calls, 100 points, m = 5", 1 / 1.2, (REPEATS, 100, 5)),
    row("Hypervolume of 10,000 sets, m = 2", 10, (10_000, 100, 2), gpu=True),
    row("Hypervolume of 10,000 sets, m = 3", 10, (10_000, 100, 3), gpu=True),
]
