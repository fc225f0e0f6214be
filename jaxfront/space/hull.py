"""The convex hull of measured rows, in their real parameters."""

from typing import NamedTuple

import numpy as np

from jaxfront.space.space import Space

_ON_HULL = 1e-5  # of a range, which covers a search in float32


class Hull(NamedTuple):
    """The features whose `real` part is a mixture of that of the `vertices`."""

    vertices: np.ndarray  # (n, D) features
    real: np.ndarray  # (D,)
    has_steps: bool  # whether a real parameter has steps, rounding to which can leave the hull

    def contains(self, x: np.ndarray) -> np.ndarray:
        """(q,) whether features `x` (q, D) are inside: weights that are not negative and sum to 1 give them."""
        from scipy.optimize import nnls

        corners = np.vstack([self.vertices[:, self.real].T, np.ones(len(self.vertices))])
        return np.array([nnls(corners, np.append(point, 1))[1] <= _ON_HULL for point in x[:, self.real]], bool)

    def mixtures(self, x: np.ndarray, seed: int) -> np.ndarray:
        """Features `x` (q, D) with random mixtures of three vertices as their real part."""
        rng = np.random.default_rng(seed)
        corners = self.vertices[rng.integers(len(self.vertices), size=(len(x), 3))]
        weights = rng.dirichlet([0.5] * 3, len(x))
        return np.where(self.real, np.einsum("qk,qkd->qd", weights, corners), x)


def make_hull(space: Space, vertices: np.ndarray) -> Hull:
    """The hull of the features `vertices` (n, D)."""
    has_steps = bool((space.real & ~space.continuous).any())
    return Hull(vertices=vertices, real=space.real[space.encoding.source], has_steps=has_steps)
