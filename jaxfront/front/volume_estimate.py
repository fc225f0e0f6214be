"""A Monte Carlo hypervolume with a known relative error, in any number of objectives.

The dominated region is a union of boxes, one for each point. Half of the samples come from a box that is picked in
proportion to its volume (Bringmann and Friedrich, "Approximating the volume of unions and intersections of
high-dimensional geometric objects", 2010), which works where the union is a speck in its bounding box. The other half
come from the bounding box, which works where the boxes overlap heavily. In units where that box is [0, 1]ᵐ, a sample
that lies in c boxes, whose volumes add up to V, has the density (1 + c / V) / 2. The volume is the mean of 1 / density
over the samples, with 0 for those outside the union.
"""

import math

import numpy as np

RELATIVE_ERROR = 0.01

_BATCH = 8192  # samples
_BLOCK = 1024  # boxes whose bit masks are held at once
_MAX_LOOKUPS = 1e9  # of one sample in one objective of one block: a few minutes on one core


def estimated_volume(points: np.ndarray, ref: np.ndarray) -> float:
    """The volume that finite `points` (n, m) below `ref` dominate, to `RELATIVE_ERROR` at three standard errors."""
    n, m = points.shape
    extent = ref - points.min(axis=0)
    corners = (ref - points) / extent
    volumes = corners.prod(axis=1)
    total = volumes.sum()
    largest_weight = 2 / (1 + 1 / total)
    rng = np.random.default_rng(0)

    drawn = 0
    weight_sum = square_sum = 0.0
    while True:
        samples = rng.random((_BATCH, m))
        samples[::2] *= corners[rng.choice(n, _BATCH // 2, p=volumes / total)]
        covers = _covers(corners, samples)
        weights = 2 / (1 + covers[covers > 0] / total)
        drawn += _BATCH
        weight_sum += weights.sum()
        square_sum += weights @ weights

        mean = weight_sum / drawn
        variance = square_sum / drawn - mean**2
        # The second term allows for heavy samples that are too rare to have come up yet.
        needed = 9 * variance / (RELATIVE_ERROR * mean) ** 2 + 3 * largest_weight / (RELATIVE_ERROR * mean)
        if drawn >= needed:
            return float(mean * extent.prod())
        if needed * m * math.ceil(n / _BLOCK) > _MAX_LOOKUPS:
            raise ValueError(
                f"The hypervolume of {n:,} non-dominated points with {m} objectives cannot be estimated to "
                f"{RELATIVE_ERROR:.0%} in a few minutes. Use fewer points."
            )


def _covers(corners: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """(q,) in how many of the boxes from 0 to `corners` (n, m) each of the `samples` (q, m) lies."""
    counts = np.zeros(len(samples), int)
    for start in range(0, len(corners), _BLOCK):
        block = corners[start : start + _BLOCK]
        # A set of boxes is a row of bits, so that 64 are compared at once.
        boxes = np.arange(len(block), dtype=np.uint64)
        bits = np.zeros((len(block), math.ceil(len(block) / 64)), np.uint64)
        bits[boxes, boxes // 64] = 1 << (boxes % 64)

        inside = np.full((len(samples), bits.shape[1]), np.iinfo(np.uint64).max)
        for sides, values in zip(block.T, samples.T, strict=True):
            order = np.argsort(-sides)
            longest = np.bitwise_or.accumulate(np.pad(bits[order], ((1, 0), (0, 0))))
            inside &= longest[np.searchsorted(-sides[order], -values)]
        counts += np.bitwise_count(inside).sum(axis=1, dtype=int)
    return counts
