"""Which objective values the fronts of many draws reach, and their Vorob'ev expectation (Binois et al., 2014).

A grid covers all objectives but the last. Over each cell, a front reaches everything above one height in the last,
so sorting the draws' heights gives every attainment surface at once, and volumes are sums over the cells.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxfront.front.hypervolume import is_nondominated

MAX_OBJECTIVES = 3
_CELLS = {1: 1, 2: 2048, 3: 128}  # along each axis
_MOST_HEIGHTS = 2**25


class Attainment(NamedTuple):
    """S fronts of minimised objectives over G cells."""

    corners: np.ndarray  # (G, m − 1) each cell's best corner
    areas: np.ndarray  # (G,) of the part of each cell that is below the ref
    heights: np.ndarray  # (S, G) ascending in each cell; infinite where a front does not reach it
    top: float  # the ref's last objective

    def surface(self, probability: float) -> np.ndarray:
        """The best points (k, m) that at least this share of the fronts reach, sorted by objectives."""
        needed = max(math.ceil(probability * len(self.heights) - 1e-9), 1)
        heights = self.heights[needed - 1]
        points = np.column_stack([self.corners, heights])[np.isfinite(heights)]
        return points[is_nondominated(points)]

    def vorobev(self) -> tuple[float, float]:
        """The threshold whose surface has a volume nearest to the fronts' mean volume, and the deviation.

        The deviation is the mean volume of the symmetric difference between that surface's region and a front's.
        """
        depths = np.maximum(self.top - self.heights, 0)
        volumes = depths @ self.areas
        k = int(np.abs(volumes - volumes.mean()).argmin())
        return (k + 1) / len(volumes), float(np.abs(volumes - volumes[k]).mean())


def make_attainment(fronts: Sequence[np.ndarray], ref: np.ndarray) -> Attainment:
    """The attainment of `fronts`, each (k, m) with m ≤ 3. It is exact while an objective takes few distinct values."""
    pooled = np.concatenate(fronts)
    axes = len(ref) - 1
    cells = min(_CELLS[len(ref)], int((_MOST_HEIGHTS / len(fronts)) ** (1 / max(axes, 1))))
    knots = [_knots(column, end, cells) for column, end in zip(pooled.T[:axes], ref, strict=False)]
    shape = tuple(map(len, knots))

    # A point counts from the knot nearest to it, so that the grid biases no volume.
    places = [np.searchsorted((k[1:] + k[:-1]) / 2, column) for k, column in zip(knots, pooled.T, strict=False)]
    heights = np.full((len(fronts), *shape), np.inf)
    draw = np.repeat(np.arange(len(fronts)), [len(front) for front in fronts])
    np.minimum.at(heights, (draw, *places), pooled[:, -1])
    areas = np.ones(())
    for axis, (k, end) in enumerate(zip(knots, ref, strict=False)):
        np.minimum.accumulate(heights, axis=axis + 1, out=heights)
        areas = np.multiply.outer(areas, np.diff(np.minimum(k, end), append=end))
    corners = np.array(np.meshgrid(*knots, indexing="ij")).reshape(axes, areas.size).T
    heights = np.sort(heights.reshape(len(fronts), -1), axis=0)
    return Attainment(corners=corners, areas=areas.ravel(), heights=heights, top=float(ref[-1]))


def _knots(values: np.ndarray, end: float, cells: int) -> np.ndarray:
    """Half follow the values, for the surfaces' shape, and half are evenly spaced up to the ref, for the volumes."""
    distinct = np.unique(np.append(values, end))
    if len(distinct) <= cells:
        return distinct
    ordered = np.sort(values)[np.linspace(0, len(values) - 1, cells // 2).astype(int)]
    # An even knot moves to the next value, so that a gap in the values costs no cells and stays sharp.
    even = distinct[np.searchsorted(distinct, np.linspace(distinct[0], end, cells // 2))]
    return np.union1d(ordered, even)
