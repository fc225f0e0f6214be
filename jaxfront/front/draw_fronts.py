"""The front of each of many drawn functions, searched for side by side.

All draws sweep the same pool. Each then takes gradient steps from its own front, and is offered the points that the
others of its batch found too, which costs only a matrix product. Last, each fills the gaps between its neighbours.
"""

import moocore
import numpy as np

from jaxfront.core.refinement import Starts
from jaxfront.front.dense import starting_features
from jaxfront.front.draws import DrawBatch
from jaxfront.front.front import Front
from jaxfront.front.search import FAR, Population
from jaxfront.front.spacing import even_shares, even_subset, neighbour_pairs
from jaxfront.model.model import Model
from jaxfront.model.specification import chance
from jaxfront.model.support import survey
from jaxfront.space.region import Region

_SWEEP = 2048
_STARTS = 24
_STEPS = 22
_ROUNDS = 4
_SETTLED = 3e-3  # of the fronts' extent: a round that gains less is the last
_HALVINGS = 3
_FILL = 512
_NARROW = 0.1  # in length scales: a gap this short between supported points counts as supported
_CHUNK = 4096


class DrawSearch:
    """The search of one region, for one batch of draws after another."""

    def __init__(self, model: Model, region: Region, front: Front, seed: int):
        """`front` is that of the model's predictions."""
        self.model = model
        self.region = region
        self.rng = np.random.default_rng(seed)
        settings = region.listed
        if settings is None:
            rows = region.decode(region.project(starting_features(model)))
            settings = np.concatenate([region.sample(_SWEEP, seed), rows])
        settings = np.concatenate([front.settings, settings[self._open(settings)]])
        self.pool = model.space.encode(np.unique(settings, axis=0))

    def fronts(self, batch: DrawBatch) -> list[Population]:
        """Each draw's feasible front, which is empty where it has none."""
        empty = Population(x=self.pool[:0], y=np.empty((0, len(self.model.objectives))), violation=np.empty(0))
        fronts = _offered([empty] * batch.size, batch, self.pool)
        if self.region.listed is None:
            for _ in range(_ROUNDS):
                before = fronts
                scale = _scales(fronts)
                fronts = _offered(fronts, batch, self._descended(fronts, batch, scale))
                if np.mean(list(map(_gain, before, fronts, scale))) < _SETTLED:
                    break
            fronts = self._filled(fronts, batch)
        return [front.take(front.violation == 0) for front in fronts]

    def _open(self, settings: np.ndarray) -> np.ndarray:
        """(q,) whether the region's rules on support and on the chance of passing allow `settings` (q, d)."""
        region = self.region
        distinct, places = np.unique(settings, axis=0, return_inverse=True)
        allowed = np.ones(len(distinct), bool)
        if region.supported_only and len(distinct):
            allowed &= survey(self.model, distinct).supported
        if region.level is not None:
            allowed &= chance(self.model, distinct, region.offsets) >= region.level
        return allowed[places.ravel()]

    def _descended(self, fronts: list[Population], batch: DrawBatch, scale: np.ndarray) -> np.ndarray:
        """The features (q, D) that gradient steps reach: outwards from each front's ends, forwards from its middle."""
        region = self.region
        m = scale.shape[1]
        x = np.empty((len(fronts), _STARTS, self.pool.shape[1]))
        anchor = np.empty((len(fronts), _STARTS, m))
        for i, (front, extent) in enumerate(zip(fronts, scale, strict=True)):
            middle = even_subset((front.y - front.y.min(axis=0)) / extent, _STARTS - m)
            rows = np.concatenate([front.y.argmin(axis=0), np.resize(middle, _STARTS - m)])
            # Starts that repeat a point aim to either side of it.
            aside = self.rng.standard_normal((_STARTS - m, m)) / (2 * len(middle))
            aside[: len(middle)] = 0
            x[i] = front.x[rows]
            anchor[i] = front.y[rows] + extent * np.concatenate([FAR * (1 - np.eye(m)), aside])
        rate = 10 ** self.rng.uniform(-1.9, -0.5, x.shape[:2])
        lower, upper = region.box(x, relaxed=True)
        starts = Starts(x=x, anchor=anchor, lower=lower, upper=upper, rate=rate)
        ends = batch.refined(starts, scale, region.walls, _STEPS)
        found = region.project(self._within_support(np.concatenate(x), np.concatenate(ends)))
        return found if region.ties is None else found[self._open(region.decode(found))]

    def _within_support(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """`end` (q, D), or where that is not supported, the edge of the support on the way from `start`.

        Steps that followed the support's margins would cost the square of the rows each, and find no better fronts.
        """
        outside = ~self._open(self.region.decode(end))
        if not outside.any():
            return end
        good = start[outside]
        bad = end[outside]
        for _ in range(_HALVINGS):
            middle = (good + bad) / 2
            inside = self._open(self.region.decode(middle))[:, None]
            good = np.where(inside, middle, good)
            bad = np.where(inside, bad, middle)
        end = end.copy()
        end[outside] = good
        return end

    def _filled(self, fronts: list[Population], batch: DrawBatch) -> list[Population]:
        """`fronts` with what is gained between their neighbours."""
        start, step = np.empty((2, len(fronts), _FILL, self.pool.shape[1]))
        for i, (front, extent) in enumerate(zip(fronts, _scales(fronts), strict=True)):
            first, second = neighbour_pairs(front.y / extent, _FILL, self.rng)
            start[i] = front.x[first]
            step[i] = front.x[second] - front.x[first]
        settings = self.region.decode(np.concatenate(start + even_shares(_FILL, self.rng) * step))
        allowed = self.region.survives_rounding(settings).reshape(len(fronts), _FILL)
        rates = np.array([output.posterior.lengthscale**-2 for output in self.model.outputs])
        wide = (step**2 @ rates.reshape(-1, step.shape[2]).T > _NARROW**2).any(axis=2)
        allowed[wide] &= self._open(settings[wide.ravel()])
        found = batch.at_own(self.model.space.encode(settings).reshape(start.shape))
        found = found._replace(violation=np.where(allowed, found.violation, np.nan))
        return [_merged(front, Population._make(new)) for front, *new in zip(fronts, *found, strict=True)]


def _merged(front: Population, new: Population) -> Population:
    """The non-dominated feasible points of both, or the least infeasible while there are none."""
    y = np.concatenate([front.y, new.y])
    violation = np.concatenate([front.violation, new.violation])
    violation = np.where(np.isfinite(y @ np.ones(y.shape[1])), violation, np.nan)
    rows = np.flatnonzero(violation == 0)
    if len(rows):
        rows = rows[moocore.is_nondominated(y[rows])]
    else:
        count = min(_STARTS, np.isfinite(violation).sum())
        rows = np.sort(np.argsort(violation)[:count])
    old = rows < len(front.y)
    x = np.concatenate([front.x[rows[old]], new.x[rows[~old] - len(front.y)]])
    return Population(x=x, y=y[rows], violation=violation[rows])


def _offered(fronts: list[Population], batch: DrawBatch, x: np.ndarray) -> list[Population]:
    """`fronts` merged with each draw's values at the common features `x` (q, D)."""
    for start in range(0, len(x), _CHUNK):
        part = x[start : start + _CHUNK]
        values = zip(fronts, *batch.at_common(part), strict=True)
        fronts = [_merged(front, Population(x=part, y=y, violation=violation)) for front, y, violation in values]
    return fronts


def _scales(fronts: list[Population]) -> np.ndarray:
    """(S, m) each front's extent. Where it has none, that of all the fronts stands in."""
    low = np.array([front.y.min(axis=0) for front in fronts])
    high = np.array([front.y.max(axis=0) for front in fronts])
    overall = high.max(axis=0) - low.min(axis=0)
    return np.where(high - low > 1e-6 * overall, high - low, np.where(overall > 0, overall, 1))


def _gain(before: Population, after: Population, scale: np.ndarray) -> float:
    """By how much some points of `after` lie ahead of the front `before`, on average, as a share of `scale` (m,)."""
    if before.violation[0] > 0:
        return 1.0
    stride = -(-len(after.y) // _STARTS)
    old = np.ascontiguousarray((before.y / scale).T)
    new = (after.y[::stride] / scale).T
    return float((old[:, None] - new[..., None]).max(axis=0).min(axis=1).mean())
