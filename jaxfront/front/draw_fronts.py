"""The front of each of many drawn functions, searched for side by side.

All draws sweep the same pool. Each then takes gradient steps from its own front, and is offered the points that the
others of its batch found too, which costs only a matrix product. Last, each fills the gaps between its neighbours.
"""

import moocore
import numpy as np

from jaxfront.core.refinement import Starts
from jaxfront.front.draws import DrawBatch
from jaxfront.front.scope import Scope
from jaxfront.front.search import Points
from jaxfront.front.spacing import even_subset, neighbour_pairs
from jaxfront.model.model import Model
from jaxfront.model.support import survey

_SWEEP = 2048
_STARTS = 24
_STEPS = 14
_ROUNDS = 4
_SETTLED = 3e-3  # of the fronts' extent: a round that gains less is the last
_HALVINGS = 3
_FILL = 256
_NARROW = 0.1  # in length scales: a gap this short between supported points counts as supported
_CHUNK = 4096
_FAR = 1e3  # an anchor this many ranges behind the front takes its objective out of the maximum


class DrawSearch:
    """The search of one scope, for one batch of draws after another."""

    def __init__(self, model: Model, scope: Scope, seed: int):
        self.model, self.scope, self.domain, self.rng = model, scope, scope.domain, np.random.default_rng(seed)
        settings = scope.listed
        if settings is None:
            sweep = np.concatenate([self.domain.sample(_SWEEP, seed), self.domain.repair(scope.rows)])
            settings = self.domain.settings(sweep)
        settings = np.concatenate([scope.front.settings, settings[self._open(settings)]])
        self.pool = model.space.encode(np.unique(settings, axis=0))

    def fronts(self, batch: DrawBatch) -> list[Points]:
        """Each draw's feasible front, which is empty where it has none."""
        none = Points(self.pool[:0], np.empty((0, len(self.model.objectives))), np.empty(0))
        fronts = _offered([none] * batch.size, batch, self.pool)
        if self.scope.listed is None:
            for _ in range(_ROUNDS):
                before, scale = fronts, _scales(fronts)
                fronts = _offered(fronts, batch, self._descended(fronts, batch, scale))
                if np.mean([*map(_gain, before, fronts, scale)]) < _SETTLED:
                    break
            fronts = self._filled(fronts, batch)
        return [front.take(front.violation == 0) for front in fronts]

    def _open(self, settings: np.ndarray) -> np.ndarray:
        """(q,) whether the scope's rule on support allows `settings` (q, d)."""
        if not self.scope.supported or not len(settings):
            return np.ones(len(settings), bool)
        distinct, places = np.unique(settings, axis=0, return_inverse=True)
        return survey(self.model, distinct).supported[places.ravel()]

    def _descended(self, fronts: list[Points], batch: DrawBatch, scale: np.ndarray) -> np.ndarray:
        """The features (q, D) that gradient steps reach: outwards from each front's ends, forwards from its middle."""
        m, x, anchor = scale.shape[1], [], []
        for front, extent in zip(fronts, scale, strict=True):
            middle = even_subset((front.y - front.y.min(axis=0)) / extent, _STARTS - m)
            rows = np.concatenate([front.y.argmin(axis=0), np.resize(middle, _STARTS - m)])
            # Starts that repeat a point aim to either side of it.
            aside = self.rng.standard_normal((_STARTS - m, m)) / (2 * len(middle))
            aside[: len(middle)] = 0
            x.append(front.x[rows])
            anchor.append(front.y[rows] + extent * np.concatenate([_FAR * (1 - np.eye(m)), aside]))
        first = np.array(x)
        rate = 10 ** self.rng.uniform(-1.9, -0.5, first.shape[:2])
        starts = Starts._make([first, np.array(anchor), *self.domain.box(first, relaxed=True), rate])
        ends = batch.refined(starts, scale, self.domain.walls, _STEPS)
        found = self.domain.repair(self._pulled_back(np.concatenate(first), np.concatenate(ends)))
        return found[self._open(self.domain.settings(found))] if len(self.domain.bound) else found

    def _pulled_back(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """`end` (q, D), or where that is not supported, the edge of the support on the way from `start`.

        Steps that followed the support's margins would cost the square of the rows each, and find no better fronts.
        """
        outside = ~self._open(self.domain.settings(end))
        good, bad, end = start[outside], end[outside], end.copy()
        for _ in range(_HALVINGS if outside.any() else 0):
            middle = (good + bad) / 2
            inside = self._open(self.domain.settings(middle))[:, None]
            good, bad = np.where(inside, middle, good), np.where(inside, bad, middle)
        end[outside] = good
        return end

    def _filled(self, fronts: list[Points], batch: DrawBatch) -> list[Points]:
        start, step = np.empty((2, len(fronts), _FILL, self.pool.shape[1]))
        for i, (front, extent) in enumerate(zip(fronts, _scales(fronts), strict=True)):
            first, second = neighbour_pairs(front.y / extent, _FILL, self.rng)
            start[i], step[i] = front.x[first], front.x[second] - front.x[first]
        share = (np.arange(_FILL)[:, None] * 0.6180339887 + self.rng.random()) % 1
        settings = self.domain.settings(np.concatenate(start + share * step))
        # Between two points the linear constraints hold, unless rounding to whole values breaks them.
        allowed = self.domain.within_walls(settings).reshape(len(fronts), _FILL)
        rates = np.array([output.posterior.lengthscale**-2 for output in self.model.outputs])
        wide = (step**2 @ rates.reshape(-1, step.shape[2]).T > _NARROW**2).any(axis=2)
        allowed[wide] &= self._open(settings[wide.ravel()])
        x, y, violation = batch.at_own(self.model.space.encode(settings).reshape(*allowed.shape, -1))
        news = zip(x, y, np.where(allowed, violation, np.nan), strict=True)
        return [_merged(front, Points(*new)) for front, new in zip(fronts, news, strict=True)]


def _merged(front: Points, new: Points) -> Points:
    """The non-dominated feasible points of both, or the least infeasible while there are none."""
    y, violation = np.concatenate([front.y, new.y]), np.concatenate([front.violation, new.violation])
    violation = np.where(np.isfinite(y @ np.ones(y.shape[1])), violation, np.nan)
    rows = np.flatnonzero(violation == 0)
    if len(rows):
        rows = rows[moocore.is_nondominated(y[rows])]
    else:
        rows = np.sort(np.argsort(violation)[: min(_STARTS, np.isfinite(violation).sum())])
    old = rows < len(front.y)
    return Points(np.concatenate([front.x[rows[old]], new.x[rows[~old] - len(front.y)]]), y[rows], violation[rows])


def _offered(fronts: list[Points], batch: DrawBatch, x: np.ndarray) -> list[Points]:
    for start in range(0, len(x), _CHUNK):
        part = x[start : start + _CHUNK]
        values = zip(fronts, *batch.at_common(part), strict=True)
        fronts = [_merged(front, Points(part, y, violation)) for front, y, violation in values]
    return fronts


def _scales(fronts: list[Points]) -> np.ndarray:
    """(S, m) each front's extent. Where it has none, that of all the fronts stands in."""
    low, high = (np.array([end(front.y, axis=0) for front in fronts]) for end in (np.min, np.max))
    overall = high.max(axis=0) - low.min(axis=0)
    return np.where(high - low > 1e-6 * overall, high - low, np.where(overall > 0, overall, 1))


def _gain(before: Points, after: Points, scale: np.ndarray) -> float:
    """By how much some points of `after` lie ahead of the front `before`, on average, as a share of `scale` (m,)."""
    if before.violation[0] > 0:
        return 1.0
    old, new = np.ascontiguousarray((before.y / scale).T), (after.y[:: -(-len(after.y) // _STARTS)] / scale).T
    return float((old[:, None] - new[..., None]).max(axis=0).min(axis=1).mean())
