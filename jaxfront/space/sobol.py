"""Points that fill the unit box."""

from functools import lru_cache

import numpy as np


@lru_cache(maxsize=8)
def sobol(count: int, dimensions: int, seed: int) -> np.ndarray:
    """The first `count` points (count, dimensions), strictly inside the unit box. Read-only."""
    # Importing scipy.stats takes a third of a second, which a program that only fits need not pay.
    from scipy.stats import qmc

    points = qmc.Sobol(dimensions, rng=seed).random_base2((count - 1).bit_length())[:count] + 2.0**-31
    points.setflags(write=False)
    return points


def latin_hypercube(count: int, dimensions: int, seed: int) -> np.ndarray:
    """Points (count, dimensions) that are even along each axis: enough for a sweep, and with no slow import."""
    rng = np.random.default_rng(seed)
    return (rng.permuted(np.tile(np.arange(count), (dimensions, 1)), axis=1).T + 0.5) / count
