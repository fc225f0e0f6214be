"""The front of each of many drawn functions, searched for side by side.

All draws of a batch sweep the same pool. Each then takes gradient steps from its own front, and is offered the points
that the others found too, which costs only a matrix product. Last, each fills the gaps between its neighbours.
"""

import moocore
import numpy as np

from jaxfront.analysis.draws import Batch
from jaxfront.analysis.scope import Scope
from jaxfront.analysis.search import Points
from jaxfront.analysis.spaces.domain import Domain
from jaxfront.analysis.spread import even_subset, neighbour_pairs
from jaxfront.core.refinement import Starts

_SWEEP = 2048
_STARTS = 24
_ROUNDS = ((15, -1.5, -0.7), (12, -2.3, -1.3))  # steps, and the range of the first step's length in decades
_FILL = 256
_CHUNK = 4096
_FAR = 1e3  # an anchor this many ranges behind the front takes its objective out of the maximum


def make_pool(scope: Scope, seed: int) -> np.ndarray:
    """The features (q, D) at which every draw is evaluated first."""
    if scope.listed is not None:
        return scope.domain.space.encode(scope.listed)
    return np.concatenate([scope.domain.sample(_SWEEP, seed), scope.domain.repair(scope.seeds)])


def draw_fronts(batch: Batch, scope: Scope, pool: np.ndarray, rng: np.random.Generator) -> list[Points]:
    """Each draw's feasible front, which is empty where it has none."""
    none = Points(pool[:0], np.empty((0, len(batch.goal.sign))), np.empty(0))
    fronts = _offered([none] * batch.size, batch, pool)
    if scope.listed is None:
        for schedule in _ROUNDS:
            fronts = _offered(fronts, batch, _descended(fronts, batch, scope.domain, rng, *schedule))
        fronts = _filled(fronts, batch, scope.domain, rng)
    return [front.take(front.violation == 0) for front in fronts]


def _merged(front: Points, new: Points) -> Points:
    """The non-dominated feasible points of both, or the least infeasible while there are none."""
    y, violation = np.concatenate([front.y, new.y]), np.concatenate([front.violation, new.violation])
    violation = np.where(np.isfinite(y.sum(axis=1)), violation, np.nan)
    rows = np.flatnonzero(violation == 0)
    if len(rows):
        rows = rows[moocore.is_nondominated(y[rows])]
    else:
        rows = np.sort(np.argsort(violation)[: min(_STARTS, np.isfinite(violation).sum())])
    old = rows < len(front.y)
    return Points(np.concatenate([front.x[rows[old]], new.x[rows[~old] - len(front.y)]]), y[rows], violation[rows])


def _offered(fronts: list[Points], batch: Batch, x: np.ndarray) -> list[Points]:
    for start in range(0, len(x), _CHUNK):
        part = x[start : start + _CHUNK]
        values = zip(fronts, *batch.at_common(part), strict=True)
        fronts = [_merged(front, Points(part, y, violation)) for front, y, violation in values]
    return fronts


def _unit(front: Points) -> tuple[np.ndarray, np.ndarray]:
    """The front's objectives from 0 to 1, and their extents (m,), with 0 where it has none."""
    extent = np.ptp(front.y, axis=0)
    return (front.y - front.y.min(axis=0)) / np.where(extent > 0, extent, 1), extent


def _descended(
    fronts: list[Points], batch: Batch, domain: Domain, rng: np.random.Generator, steps: int, low: float, high: float
) -> np.ndarray:
    """The features (q, D) that gradient steps reach: outwards from each front's ends, and forwards from its middle."""
    units, extents = zip(*map(_unit, fronts), strict=True)
    # A front of one point has no extent of its own, so the extent of all the draws' fronts stands in.
    overall = np.ptp(np.concatenate([front.y for front in fronts]), axis=0)
    scale = np.where(np.array(extents) > 1e-6 * overall, extents, np.where(overall > 0, overall, 1))
    m = scale.shape[1]
    x, anchor = [], []
    for front, unit, size in zip(fronts, units, scale, strict=True):
        middle = even_subset(unit, _STARTS - m)
        rows = np.concatenate([unit.argmin(axis=0), np.resize(middle, _STARTS - m)])
        # Starts that repeat a point aim to either side of it.
        aside = rng.standard_normal((_STARTS - m, m)) * (np.arange(_STARTS - m) >= len(middle))[:, None] / len(middle)
        x.append(front.x[rows])
        anchor.append(front.y[rows] + size * np.concatenate([_FAR * (1 - np.eye(m)), aside / 2]))
    first = np.array(x)
    rate = 10 ** rng.uniform(low, high, first.shape[:2])
    starts = Starts._make([first, np.array(anchor), *domain.box(first, relaxed=True), rate])
    return domain.repair(np.concatenate(batch.refined(starts, scale, domain.walls, steps)))


def _filled(fronts: list[Points], batch: Batch, domain: Domain, rng: np.random.Generator) -> list[Points]:
    between = []
    for front in fronts:
        first, second = neighbour_pairs(_unit(front)[0], _FILL, rng)
        share = (np.arange(_FILL)[:, None] * 0.6180339887 + rng.random()) % 1
        between.append(front.x[first] + share * (front.x[second] - front.x[first]))
    # Between two points the linear constraints hold, unless rounding to whole values breaks them.
    settings = domain.settings(np.concatenate(between))
    x, y, violation = batch.at_own(domain.space.encode(settings).reshape(len(fronts), _FILL, -1))
    violation = np.where(domain.within_walls(settings).reshape(violation.shape), violation, np.nan)
    return [_merged(front, Points(*new)) for front, *new in zip(fronts, x, y, violation, strict=True)]
