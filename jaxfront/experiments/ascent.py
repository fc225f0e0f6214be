"""Find the untried setting that a criterion values most."""

import math

import numpy as np

from jaxfront.core.outlook import Aim, Criterion, Leash, climb, exact_worth, search_worth
from jaxfront.core.refinement import Starts
from jaxfront.execution.tiling import map_rows, run
from jaxfront.experiments.belief import Belief
from jaxfront.experiments.untried import Untried, nearest
from jaxfront.space.domain import Domain

_SWEEP = 256
_STARTS = 8
_STEPS = 24
_HOMES = 512
_TIE = 1e-3  # in log worth


def best_setting(belief: Belief, criterion: Criterion, untried: Untried, rng: np.random.Generator) -> np.ndarray | None:
    """Rank many settings roughly, climb from the best few, and let the exact worth decide. None if none is left."""
    domain, listed, precision = untried.domain, untried.listed, belief.model.precision
    space = domain.space
    front = space.encode(belief.settings[:: len(belief.settings) // _HOMES + 1])
    pool = untried.safest(belief.possible(untried.among(_sweep(domain, front, rng)) if listed is None else listed))
    if not len(pool):
        return None
    aim, x = Aim(belief.outlook, criterion, _leash(domain, listed is None and len(front) > 0)), space.encode(pool)
    homes = _homes(x, front, aim.leash)
    order = np.argsort(-map_rows(search_worth, aim, (x, homes), precision=precision, tile=2 * _SWEEP), kind="stable")
    finalists = pool[order[: 2 * _STARTS]]
    if listed is None:
        climbed = _climbed(aim, domain, x[order[:_STARTS]], front, precision)
        finalists = untried.safest(belief.possible(untried.among(np.vstack([climbed, finalists[:_STARTS]]))))
    worth = map_rows(exact_worth, aim, space.encode(finalists), precision=precision, tile=2 * _STARTS)
    worth = np.where(np.isnan(worth), -np.inf, worth)
    # Near ties go to the first, so that rounding cannot decide between the halves of a symmetric problem.
    return finalists[np.argmax(worth >= worth.max() - _TIE)]


def _leash(domain: Domain, wanted: bool) -> Leash:
    """None for up to two free numbers, whose box a few rows cover, and full strength from five."""
    free = (domain.low < domain.high) & ~domain.space.categorical
    d = int(free.sum())
    # Two random points of the unit box are √(d/6) apart, which counts as a distance of 2.
    scale = free[domain.space.encoding.source] * math.sqrt(24 / max(d, 1))
    return Leash(scale, wanted * np.clip((d - 2) / 3, 0, 1))


def _homes(x: np.ndarray, front: np.ndarray, leash: Leash) -> np.ndarray:
    """The features of the `front` (n, D) that are nearest to each of `x` (q, D)."""
    return front[nearest(x * leash.scale, front * leash.scale)] if leash.strength else x


def _sweep(domain: Domain, front: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Settings all over the domain, and around and between the `front`'s features (n, D), where peaks are narrow."""
    x = domain.sample(_SWEEP, int(rng.integers(2**31)))
    if not len(front) or not len(x):
        return domain.settings(x)
    d, each = len(domain.low), (_SWEEP, 1)
    point, mate, stranger = (points[rng.integers(len(points), size=_SWEEP)] for points in (front, front, x))
    between = point + rng.uniform(-0.2, 0.6, each) * (mate - point)
    nudged = point + 10 ** rng.uniform(-2.5, -0.5, each) * rng.standard_normal(point.shape)
    crossed = np.where(rng.integers(d, size=each) == domain.space.encoding.source, stranger, point)
    near = np.choose(rng.integers(3, size=each), [between, nudged, crossed])
    return domain.settings(np.vstack([x, domain.repair(near)]))


def _climbed(aim: Aim, domain: Domain, x: np.ndarray, front: np.ndarray, precision: str) -> np.ndarray:
    """Settings uphill from features `x`. Whole numbers move as reals, and after rounding the reals adapt."""
    space = domain.space
    mixed = space.continuous.any() and not (space.continuous | space.categorical).all()
    for relaxed in (True, False) if mixed else (True,):
        if len(x):
            x, rate = np.resize(x, (_STARTS, x.shape[1])), np.resize([0.1, 0.03], _STARTS)
            starts = Starts._make([x, np.zeros((_STARTS, 1)), *domain.box(x, relaxed=relaxed), rate])
            homes = _homes(x, front, aim.leash)
            x = domain.repair(run(climb, aim, starts, homes, domain.walls, _STEPS, precision=precision))
    return domain.settings(x)
