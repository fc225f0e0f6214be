"""Parameters that linear constraints tie together, and rounding them to their steps without breaking the sums."""

from typing import NamedTuple

import numpy as np

from jaxfront.core.refinement import Walls
from jaxfront.execution.padding import pad
from jaxfront.space.linear import LinearSystem
from jaxfront.space.parameters import choices, nearest_index, value_at
from jaxfront.space.polytope import Polytope, make_polytope
from jaxfront.space.space import Space

_WALLS = 4  # padding to a multiple lets different constraints share compiled programs


class Ties(NamedTuple):
    """t parameters that vary in sums. They are numbers on a linear scale, so each has one feature."""

    space: Space
    parameters: np.ndarray  # (t,) their positions
    steps: np.ndarray  # (t,) the mean gap between neighbouring values, as a share of the range; 0 if continuous
    in_sum: np.ndarray  # (k, t) whether each sum has a term in each
    polytope: Polytope  # of their features, as if all were continuous
    cells: Polytope  # the same, half a step wider, so that rounding reaches a range's ends as often as its middle

    @property
    def features(self) -> np.ndarray:
        """(t,) the positions of their features."""
        return self.space.encoding.first[self.parameters]

    @property
    def walls(self) -> Walls:
        """The sums, on all the features."""
        matrix = self.polytope.matrix @ np.eye(len(self.space.encoding.source))[self.features]
        size = -(-len(matrix) // _WALLS) * _WALLS
        return Walls(
            matrix=pad(matrix, size), bound=pad(self.polytope.bound, size), equal=pad(self.polytope.equal, size)
        )

    @property
    def rounding_order(self) -> np.ndarray:
        """The positions among them of the discrete ones, starting with that whose step moves the sums most."""
        jumps = self.steps * np.linalg.norm(self.polytope.matrix, axis=0)
        discrete = np.flatnonzero(self.steps)
        return discrete[np.argsort(-jumps[discrete], kind="stable")]

    def extents(self) -> np.ndarray:
        """(t,) roughly how far each can move within the sums, as a share of its range."""
        design = np.random.default_rng(0).random((64, len(self.parameters)))
        return np.ptp(self.polytope.sample(design, seed=0), axis=0)

    def groups(self) -> list[np.ndarray]:
        """The parameters' positions, in groups that no sum joins."""
        from scipy.sparse.csgraph import connected_components

        count, labels = connected_components(self.in_sum.T @ self.in_sum, directed=False)
        return [self.parameters[labels == label] for label in range(count)]

    def project(self, x: np.ndarray) -> np.ndarray:
        """Features `x` (q, D) moved onto the sums. With steps, some may end up outside.

        Discrete parameters are rounded one at a time, coarsest first, and the others make up for each rounding.
        """
        u = self.polytope.project(x[:, self.features])
        movable = np.ones(len(self.parameters), bool)
        for i in self.rounding_order.tolist():
            movable[i] = False
            rounded = self.polytope.adjust(self._rounded(u, i, nearest=True), movable)
            failed = ~self.polytope.contains(rounded)
            if failed.any():
                rounded[failed] = self.polytope.adjust(self._rounded(u[failed], i, nearest=False), movable)
            u = rounded
        x = x.copy()
        x[:, self.features] = u
        return x

    def _rounded(self, u: np.ndarray, i: int, *, nearest: bool) -> np.ndarray:
        """`u` (q, t) with column `i` on its nearest value, or else on the one to its other side."""
        kind = self.space.kinds[self.parameters[i]]
        low = self.space.encoding.low[self.features[i]]
        span = self.space.encoding.span[self.features[i]]
        values = low + span * u[:, i]
        index = nearest_index(kind, values)
        if not nearest:
            index = np.clip(index + np.sign(values - value_at(kind, index)), 0, choices(kind) - 1)
        u = u.copy()
        u[:, i] = np.clip((value_at(kind, index) - low) / span, self.polytope.lower[i], self.polytope.upper[i])
        return u


def make_ties(space: Space, low: np.ndarray, high: np.ndarray, sums: LinearSystem) -> Ties | None:
    """The ties of `sums` that each vary between settings `low` and `high` (d,). None if no point meets them."""
    tied = np.flatnonzero(sums.matrix.any(axis=0) & (low < high))
    features = space.encoding.first[tied]
    origin = low.copy()
    origin[tied] = space.encoding.low[features]
    matrix = sums.matrix[:, tied] * space.encoding.span[features]
    bound = sums.bound - sums.matrix @ origin
    lower, upper = space.encode(np.array([low, high]))[:, features]

    polytope = make_polytope(lower, upper, matrix, bound, sums.equal)
    if polytope is None:
        return None
    steps = np.array([1 / (choices(space.kinds[j]) - 1) for j in tied])
    cells = make_polytope(lower - steps / 2, upper + steps / 2, matrix, bound, sums.equal) if steps.any() else None
    return Ties(
        space=space, parameters=tied, steps=steps, in_sum=matrix != 0, polytope=polytope, cells=cells or polytope
    )
