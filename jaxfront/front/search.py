"""Find a dense Pareto front of any differentiable problem.

A sweep finds the basins. Gradient steps carry a spread of points to the front and push its ends outwards.
Crossing and mutating them finds the pieces that no gradient leads to, and interpolating between neighbours fills
the gaps. An even subset of what is left is the front.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import moocore
import numpy as np
from jax import Array

from jaxfront.core.refinement import TRADE_OFF, Refined, Starts, refine
from jaxfront.execution.tiling import map_rows, resident, tile_rows
from jaxfront.front.spacing import even_subset, neighbour_pairs
from jaxfront.space.domain import Domain
from jaxfront.space.sobol import latin_hypercube

# A pytree that maps features (P, D) to objectives (P, m) to minimise, and margins (P, c) to keep at or below 0.
Problem = Callable[[Array], tuple[Array, Array]]

_SWEEP = 2048
_STARTS = 128
_PARENTS = 256
_CHILDREN = 1024
_ROUNDS = 3
_FAR = 1e3  # an anchor this many ranges behind the front takes its objective out of the maximum


class Points(NamedTuple):
    """Evaluated features."""

    x: np.ndarray  # (P, D)
    y: np.ndarray  # (P, m)
    violation: np.ndarray  # (P,) 0 where feasible

    def take(self, rows: np.ndarray) -> "Points":
        """Some of the points."""
        return Points(self.x[rows], self.y[rows], self.violation[rows])


def search_front(
    problem: Problem,
    domain: Domain,
    seeds: np.ndarray,
    *,
    size: int,
    seed: int,
    precision: str,
    entries: int,
    resolution: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Features (≤ size, D) evenly spread on the front of `problem`, or none if nothing feasible was found.

    `seeds` (n, D) are promising features to start from. `entries` sizes the tiles. A gain below `resolution` (m,)
    in one objective is not worth the whole range of another, so the front ends before such a tail.
    """
    search = _Search(resident(problem, precision), domain, np.random.default_rng(seed), precision, entries, resolution)
    pool = search.evaluate(np.concatenate([domain.sample(_SWEEP, seed, latin_hypercube), domain.repair(seeds)]))
    if not len(pool.x):
        return pool.x
    search.begin(pool)
    for turn in range(_ROUNDS):
        search.descend(pool, first=turn == 0)
        for _ in range(2):
            search.breed(pool)
    if search.front.violation[0] > 0:
        return pool.x[:0]
    search.polish()
    for _ in range(3):
        search.fill(max(_CHILDREN, size))
    return search.spread(size).x


def evaluate_problem(problem: Problem, x: Array) -> Refined:
    y, margins = problem(x)
    return Refined(x, y, margins.clip(0).sum(axis=1))


def _refine(shared: tuple[Any, ...], starts: Starts) -> Refined:
    problem, *rest = shared
    return refine(problem, starts, *rest)


def _joined(*parts: Points) -> Points:
    return Points(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass
class _Search:
    """The best points so far, and the moves that improve them."""

    problem: Problem
    domain: Domain
    rng: np.random.Generator
    precision: str
    entries: int
    resolution: np.ndarray | float
    front: Points = field(init=False)  # non-dominated and feasible; until something is feasible, the least infeasible
    extent: np.ndarray = field(init=False)  # (m,) of the sweep
    ideal: np.ndarray = field(init=False)  # (m,)
    scale: np.ndarray = field(init=False)  # (m,) the front's extent

    def evaluate(self, x: np.ndarray) -> Points:
        """`x` with its objectives, less the points where they are not finite."""
        tile = min(512, tile_rows(512, self.entries))
        return _finite(Points(*map_rows(evaluate_problem, self.problem, x, precision=self.precision, tile=tile)))

    def begin(self, pool: Points) -> None:
        extent = np.subtract(*np.quantile(pool.y, [0.95, 0.05], axis=0))
        self.extent, self.front = np.where(extent > 0, extent, np.ptp(pool.y, axis=0)), pool.take(np.arange(0))
        self.add(pool)

    def add(self, points: Points) -> None:
        points = _joined(self.front, points)
        if points.violation.min() > 0:
            points = points.take(np.argsort(points.violation)[:_PARENTS])
        else:
            points = points.take(np.flatnonzero(points.violation == 0))
            points = points.take(moocore.is_nondominated(points.y))
            # A point that buys next to nothing in one objective at a real cost in another is no use to anyone, and
            # a tail of such points would stretch the scale.
            self._measure(points)
            unit, rate = self.unit(points), np.clip(self.resolution / self.scale, TRADE_OFF / 4, 0.04)
            points = points.take(moocore.is_nondominated(unit + rate * unit.sum(axis=1, keepdims=True)))
        self.front = points
        self._measure(points)

    def _measure(self, points: Points) -> None:
        self.ideal, extent = points.y.min(axis=0), np.ptp(points.y, axis=0)
        extent = np.where(extent > 1e-6 * self.extent, extent, self.extent)
        self.scale = np.where(extent > 0, extent, 1)

    def unit(self, points: Points) -> np.ndarray:
        return (points.y - self.ideal) / self.scale

    def spread(self, size: int) -> Points:
        return self.front.take(even_subset(self.unit(self.front), size))

    def descend(self, pool: Points, *, first: bool) -> None:
        """Gradient steps: outwards from the ends, forwards from the front, and from fresh points."""
        m = len(self.scale)
        per_end = max(_STARTS // (4 * m), 1)
        known = _joined(pool, self.front) if first else self.front
        unit = self.unit(known)
        cost = unit + TRADE_OFF * unit.sum(axis=1, keepdims=True) + 10 * known.violation[:, None]
        best = np.argsort(cost, axis=0)
        ends = known.take(np.concatenate([np.resize(best[: per_end if first else 1, j], per_end) for j in range(m)]))
        end_anchors = ends.y + _FAR * self.scale * (1 - np.repeat(np.eye(m), per_end, axis=0))

        middle = self.spread((_STARTS - len(ends.x)) // 2)
        count = _STARTS - len(ends.x) - len(middle.x)
        fresh = pool if first else _joined(self.evaluate(self._children(self.spread(_PARENTS), pool, count)), middle)
        fresh = fresh.take(np.resize(np.argsort(fresh.violation, kind="stable"), count))
        starts = _joined(ends, middle, fresh)
        rate = np.full(len(starts.x), 0.15) if first else 10 ** self.rng.uniform(-2.3, -0.8, len(starts.x))
        self.add(self._refined(starts.x, np.concatenate([end_anchors, middle.y, fresh.y]), rate, 30, relaxed=True))

    def polish(self) -> None:
        """Short steps from an even subset, which replaces the front: many objectives hide a point's lag."""
        size, rate, steps = (2 * _STARTS, 0.02, 40) if len(self.scale) == 2 else (4 * _STARTS, 0.03, 20)
        self.front = self.spread(size)
        self.add(self._refined(self.front.x, self.front.y, np.full(len(self.front.x), rate), steps, relaxed=False))

    def _refined(self, x: np.ndarray, anchor: np.ndarray, rate: np.ndarray, steps: int, *, relaxed: bool) -> Points:
        domain = self.domain
        starts = Starts(x, anchor, *domain.box(x, relaxed=relaxed), rate)
        shared = self.problem, domain.walls, self.scale, steps
        found = _finite(Points(*map_rows(_refine, shared, starts, precision=self.precision, tile=_STARTS // 2)))
        exact = not len(domain.bound) and (domain.space.continuous.all() or not relaxed)
        return found if exact else self.evaluate(domain.repair(found.x))

    def breed(self, pool: Points) -> None:
        self.front = self.spread(_PARENTS)
        self.add(self.evaluate(self._children(self.front, pool, _CHILDREN)))

    def _children(self, parents: Points, pool: Points, count: int) -> np.ndarray:
        """Points beyond neighbours, crosses of two parents, parents with a fresh value, and nudged parents."""
        rng, space = self.rng, self.domain.space
        d, source = len(space.names), space.encoding.source
        first, second = neighbour_pairs(self.unit(parents), count, rng)
        x, neighbour = parents.x[first], parents.x[second]
        mate, stranger = (points.x[rng.integers(len(points.x), size=count)] for points in (parents, pool))
        one = rng.integers(d, size=(count, 1)) == np.arange(d)
        few, half = ((one | (rng.random((count, d)) < share))[:, source] for share in (0.5 / d, 0.5))
        reach = 10 ** rng.uniform(-2.5, -0.5, (count, 1))
        if self.domain.vertices is None:
            along = x + rng.uniform(-0.5, 1.5, (count, 1)) * (neighbour - x)
            nudged = x + reach * half * rng.standard_normal(x.shape)
            options = [along, np.where(half, mate, x), np.where(few, stranger, x), nudged]
        else:
            real = space.continuous[source]
            towards = [x + rng.random((count, 1)) * (other - x) for other in (neighbour, mate)]
            options = [*towards, np.where(few & ~real, stranger, x), x + reach * (stranger - x)]
        return self.domain.repair(np.choose(rng.integers(4, size=(count, 1)), options))

    def fill(self, count: int) -> None:
        first, second = neighbour_pairs(self.unit(self.front), count, self.rng)
        share = (np.arange(count)[:, None] * 0.6180339887 + self.rng.random()) % 1
        x = self.front.x[first] + share * (self.front.x[second] - self.front.x[first])
        self.add(self.evaluate(self.domain.repair(x)))


def _finite(points: Points) -> Points:
    return points.take(np.isfinite(points.y).all(axis=1) & np.isfinite(points.violation))
