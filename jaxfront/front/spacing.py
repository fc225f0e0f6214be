"""Points along a front: pick an even few of many, and find the gaps between them. Objectives are of order one."""

import numpy as np

from jaxfront.front.hypervolume import is_nondominated

_GOLDEN_RATIO = 0.6180339887


def even_subset(y: np.ndarray, size: int) -> np.ndarray:
    """The positions of at most `size` evenly spaced rows of the front `y` (n, m), its ends included."""
    if len(y) <= size:
        return np.arange(len(y))
    if y.shape[1] == 2 and size > 1:
        return _along_curve(y, size)
    return _farthest_first(y, size)


def _along_curve(y: np.ndarray, size: int) -> np.ndarray:
    order = np.argsort(y[:, 0])
    lengths = np.hypot(*np.diff(y[order], axis=0).T)
    # A jump between two pieces of the front counts as one step, however long it is.
    for _ in range(8):
        lengths = np.minimum(lengths, lengths.sum() / (size - 1))
    arc = np.append(0, np.cumsum(lengths))
    places = np.interp(np.linspace(0, lengths.sum(), size), arc, np.arange(len(y)))
    # Where two places round to one row, the later ones move up.
    steps = np.arange(size)
    skipped = np.maximum.accumulate(np.round(places).astype(int) - steps)
    return order[np.minimum(skipped, len(y) - size) + steps]


def _farthest_first(y: np.ndarray, size: int) -> np.ndarray:
    """Farthest-first traversal (Gonzalez, 1985), from the best row in each objective."""
    chosen = list(dict.fromkeys(y.argmin(axis=0).tolist()))[:size]
    columns = np.ascontiguousarray(y.T)
    halves = (y**2).sum(axis=1) / 2
    distance = np.full(len(y), np.inf)
    for i in range(size):
        if i == len(chosen):
            chosen.append(int(distance.argmax()))
        np.minimum(distance, halves - y[chosen[i]] @ columns + halves[chosen[i]], out=distance)
        distance[chosen[i]] = -np.inf
    return np.array(chosen)


def neighbour_pairs(y: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """`count` pairs of neighbouring rows of the front `y` (n, m), drawn more often where they lie far apart."""
    n, m = y.shape
    if n == 1:
        return np.zeros(count, int), np.zeros(count, int)
    if m == 2:
        order = np.argsort(y[:, 0])
        first = order[:-1]
        second = order[1:]
    else:
        from scipy.spatial import KDTree

        nearest = np.asarray(KDTree(y).query(y, k=min(3 * m, n))[1])[:, 1:]
        first = np.repeat(np.arange(n), nearest.shape[1])
        second = nearest.ravel()
    # The longest gaps are mostly real holes in the front, which no number of tries would fill.
    lengths = np.linalg.norm(y[first] - y[second], axis=1)
    weights = np.minimum(lengths, lengths.sum() / 20) ** min(max(m - 1, 1), 2) + 1e-300
    drawn = np.searchsorted(np.cumsum(weights) / weights.sum(), (np.arange(count) + rng.random()) / count)
    drawn = np.minimum(drawn, len(first) - 1)
    return first[drawn], second[drawn]


def even_shares(count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, 1) numbers from 0 to 1, of which any run of neighbours is evenly spaced."""
    return (np.arange(count)[:, None] * _GOLDEN_RATIO + rng.random()) % 1


def front_rows(y: np.ndarray, size: int) -> np.ndarray:
    """The positions of at most `size` evenly spaced non-dominated rows of minimised `y`, sorted by objectives."""
    rows = np.flatnonzero(is_nondominated(y))
    if len(rows) > size:
        extent = np.ptp(y[rows], axis=0)
        unit = (y[rows] - y[rows].min(axis=0)) / np.where(extent > 0, extent, 1)
        rows = rows[even_subset(unit, size)]
    return rows[np.lexsort(y[rows].T[::-1])]
