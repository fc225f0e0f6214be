"""The points of a box at which some margins are highest: corners, faces or the inside.

A box is (2, n), its lower and upper corner. A place is a point of a box in shares of its sides.
"""

from typing import NamedTuple, Protocol

import numpy as np

from jaxfront.space.sobol import latin_hypercube


class Problem(Protocol):
    """Margins over the unit cube in n dimensions, some of which may take only certain values."""

    def margins(self, points: np.ndarray, *, relaxed: bool = False) -> np.ndarray:
        """(q, c) at the values nearest to `points` (q, n), or if `relaxed` at the points themselves."""

    def inward(self, box: np.ndarray, anchor: np.ndarray) -> np.ndarray:
        """`box` with its ends moved inward to values that can be set, but not past those of the box `anchor`."""


class Search(NamedTuple):
    """How hard to look for the worst places of a box."""

    probes: int
    known: int  # how many places that were bad before are climbed from
    new: int  # how many probes are
    rounds: tuple[tuple[float, ...], ...]  # for each, the lengths of the moves that it tries along each axis
    relaxed: bool


QUICK = [Search(probes=128, known=2, new=2, rounds=((1, short),), relaxed=True) for short in (0.2, 0.05, 0.02)]
THOROUGH = Search(
    probes=1024, known=4, new=12, rounds=((1, 0.3), (0.6, 0.15), (0.25, 0.08), (0.04, 0.01)), relaxed=False
)


def spread_places(size: int, n: int, seed: int) -> np.ndarray:
    """Places (size, n): a third each at corners, on faces and edges, and inside."""
    inside = latin_hypercube(size, n, seed)
    stretch = np.resize([1e9, 2, 1], size)[:, None]
    return np.clip(0.5 + stretch * (inside - 0.5), 0, 1)


def enclosing(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The smallest box (2, n) that holds two boxes."""
    low = np.minimum(first[0], second[0])
    high = np.maximum(first[1], second[1])
    return np.array([low, high])


def points_at(box: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The points (k, n) at `places` (k, n) of `box`."""
    return box[0] + places * (box[1] - box[0])


def worst_places(
    problem: Problem, box: np.ndarray, known: np.ndarray, search: Search, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The places (k, n) with the highest margins (k, c) that a compass search finds in `box`.

    It starts from the worst `known` places (·, n), and from the worst of new probes, which may lie on other hills.
    """
    n = box.shape[1]

    def margins_at(places: np.ndarray) -> np.ndarray:
        points, copies = np.unique(points_at(box, places.reshape(-1, n)), axis=0, return_inverse=True)
        return problem.margins(points, relaxed=search.relaxed)[copies].reshape(*places.shape[:-1], -1)

    probes = np.vstack([known, np.unique(spread_places(search.probes, n, seed), axis=0)])
    margins = margins_at(probes)
    order = np.argsort(-margins.max(axis=1))
    worst = np.concatenate([order[order < len(known)][: search.known], order[order >= len(known)][: search.new]])
    starts = np.concatenate([margins.argmax(axis=0), worst])
    climbs = np.concatenate([np.arange(margins.shape[1]), margins[worst].argmax(axis=1)])  # the margin of each
    places = probes[starts]
    margins = margins[starts]
    rows = np.arange(len(starts))
    for lengths in search.rounds:
        moves = np.concatenate([lengths, np.negative(lengths)])
        singles = np.clip(places[:, None, None] + moves[:, None, None] * np.eye(n), 0, 1)  # (k, moves, n, n)
        at_singles = margins_at(singles)
        gains = at_singles[rows, :, :, climbs] - margins[rows, climbs][:, None, None]
        # The moves that gain alone are also tried together, which reaches a corner in one round.
        together = np.where(gains.max(axis=1) > 0, moves[gains.argmax(axis=1)], 0)
        joint = np.clip(places[:, None] + together[:, None] * np.array([[1], [0.5]]), 0, 1)
        tried = np.hstack([places[:, None], singles.reshape(len(rows), -1, n), joint])
        at_tried = np.hstack([margins[:, None], at_singles.reshape(len(rows), len(moves) * n, -1), margins_at(joint)])
        best = at_tried[rows, :, climbs].argmax(axis=1)
        places = tried[rows, best]
        margins = at_tried[rows, best]
    return places, margins
