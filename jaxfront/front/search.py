"""Find a dense Pareto front of any differentiable problem.

A sweep finds the basins. Gradient steps carry scattered points to the front and push its ends outwards.
Crossing and mutating them finds the pieces that no gradient leads to, and interpolating between neighbours fills
the gaps. An even subset of what is left is the front.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import moocore
import numpy as np
from jax import Array

from jaxfront.core.refinement import TRADE_OFF, Refined, Starts, Walls, refine
from jaxfront.execution.tiling import map_rows, resident, tile_rows
from jaxfront.front.spacing import even_shares, even_subset, neighbour_pairs
from jaxfront.space.region import Region
from jaxfront.space.sobol import latin_hypercube

# A pytree that maps features (P, D) to objectives (P, m) to minimise, and margins (P, c) to keep at or below 0.
Problem = Callable[[Array], tuple[Array, Array]]

_SWEEP = 2048
_STARTS = 128
_PARENTS = 256
_CHILDREN = 1024
_ROUNDS = 3
FAR = 1e3  # an anchor this many ranges behind the front takes its objective out of the maximum


class Population(NamedTuple):
    """Evaluated features."""

    x: np.ndarray  # (P, D)
    y: np.ndarray  # (P, m)
    violation: np.ndarray  # (P,) 0 where feasible

    def take(self, rows: np.ndarray) -> "Population":
        """Some of the points."""
        return Population(x=self.x[rows], y=self.y[rows], violation=self.violation[rows])


def search_front(
    problem: Problem,
    region: Region,
    starts: np.ndarray,
    *,
    size: int,
    seed: int,
    precision: str,
    entries: int,
    resolution: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Settings (≤ size, d) evenly spaced on the front of `problem`, or none if nothing feasible was found.

    `starts` (n, D) are promising features. `entries` sizes the tiles. A gain below `resolution` (m,) in one objective
    does not justify the whole range of another, so the front ends before such a tail.
    """
    search = _Search(
        problem=resident(problem, precision),
        region=region,
        rng=np.random.default_rng(seed),
        precision=precision,
        entries=entries,
        resolution=resolution,
    )
    nothing = np.empty((0, len(region.space.names)))
    sweep = region.space.encode(region.sample(_SWEEP, seed, latin_hypercube))
    pool = search.evaluate(np.concatenate([sweep, region.project(starts)]))
    if not len(pool.x):
        return nothing
    search.begin(pool)
    for turn in range(_ROUNDS):
        search.descend(pool, first=turn == 0)
        for _ in range(2):
            search.breed(pool)
    if search.front.violation[0] > 0:
        return nothing
    search.polish()
    for _ in range(3):
        search.fill(max(_CHILDREN, size))
    return region.decode(search.thinned(size).x)


def evaluate_problem(problem: Problem, x: Array) -> tuple[Array, Array]:
    """The objectives (P, m) at features `x` (P, D), and the violations (P,): the sums of the positive margins."""
    y, margins = problem(x)
    return y, margins.clip(0).sum(axis=1)


def _refine(shared: tuple[Problem, Walls, Array, Array], starts: Starts) -> Refined:
    problem, walls, scale, steps = shared
    return refine(problem, starts, walls, scale, steps)


def _joined(*parts: Population) -> Population:
    return Population._make(np.concatenate(arrays) for arrays in zip(*parts, strict=True))


def _finite(points: Population) -> Population:
    return points.take(np.isfinite(points.y).all(axis=1) & np.isfinite(points.violation))


@dataclass
class _Search:
    """The best points so far, and the moves that improve them."""

    problem: Problem
    region: Region
    rng: np.random.Generator
    precision: str
    entries: int
    resolution: np.ndarray | float
    front: Population = field(init=False)  # non-dominated and feasible, or else the least infeasible
    extent: np.ndarray = field(init=False)  # (m,) of the sweep
    ideal: np.ndarray = field(init=False)  # (m,)
    scale: np.ndarray = field(init=False)  # (m,) the front's extent

    def evaluate(self, x: np.ndarray) -> Population:
        """`x` with its objectives, less the points where they are not finite."""
        tile = min(512, tile_rows(512, self.entries))
        y, violation = map_rows(evaluate_problem, self.problem, x, precision=self.precision, tile=tile)
        return _finite(Population(x=x, y=y, violation=violation))

    def begin(self, pool: Population) -> None:
        """Take the first front and the objectives' extent from the sweep."""
        low, high = np.quantile(pool.y, [0.05, 0.95], axis=0)
        self.extent = np.where(high > low, high - low, np.ptp(pool.y, axis=0))
        self.front = pool.take(np.arange(0))
        self.add(pool)

    def add(self, points: Population) -> None:
        """Merge `points` into the front."""
        points = _joined(self.front, points)
        if points.violation.min() > 0:
            points = points.take(np.argsort(points.violation)[:_PARENTS])
        else:
            points = points.take(np.flatnonzero(points.violation == 0))
            points = points.take(moocore.is_nondominated(points.y))
            # α-dominance (Ikeda et al., 2001). A point that buys next to nothing in one objective at a real cost in
            # another is no use to anyone, and a tail of such points would stretch the scale.
            self._rescale(points)
            unit = self.unit(points)
            alpha = np.clip(self.resolution / self.scale, TRADE_OFF / 4, 0.04)
            points = points.take(moocore.is_nondominated(unit + alpha * unit.sum(axis=1, keepdims=True)))
        self.front = points
        self._rescale(points)

    def _rescale(self, points: Population) -> None:
        self.ideal = points.y.min(axis=0)
        extent = np.ptp(points.y, axis=0)
        extent = np.where(extent > 1e-6 * self.extent, extent, self.extent)
        self.scale = np.where(extent > 0, extent, 1)

    def unit(self, points: Population) -> np.ndarray:
        """The objectives (P, m) of `points`, from 0 at the front's best to 1 at its worst."""
        return (points.y - self.ideal) / self.scale

    def thinned(self, size: int) -> Population:
        """At most `size` evenly spaced points of the front."""
        return self.front.take(even_subset(self.unit(self.front), size))

    def descend(self, pool: Population, *, first: bool) -> None:
        """Gradient steps: outwards from the ends, forwards from the front, and from fresh points."""
        m = len(self.scale)
        per_end = max(_STARTS // (4 * m), 1)
        known = _joined(pool, self.front) if first else self.front
        unit = self.unit(known)
        cost = unit + TRADE_OFF * unit.sum(axis=1, keepdims=True) + 10 * known.violation[:, None]
        best = np.argsort(cost, axis=0)[: per_end if first else 1]
        ends = known.take(np.concatenate([np.resize(column, per_end) for column in best.T]))
        end_anchors = ends.y + FAR * self.scale * (1 - np.repeat(np.eye(m), per_end, axis=0))

        middle = self.thinned((_STARTS - len(ends.x)) // 2)
        count = _STARTS - len(ends.x) - len(middle.x)
        if first:
            fresh = pool
            rate = np.full(_STARTS, 0.15)
        else:
            children = self._children(self.thinned(_PARENTS), pool, count)
            fresh = _joined(self.evaluate(children), middle)
            rate = 10 ** self.rng.uniform(-2.3, -0.8, _STARTS)
        fresh = fresh.take(np.resize(np.argsort(fresh.violation, kind="stable"), count))
        x = np.concatenate([ends.x, middle.x, fresh.x])
        anchor = np.concatenate([end_anchors, middle.y, fresh.y])
        self.add(self._refined(x, anchor, rate, steps=30, relaxed=True))

    def polish(self) -> None:
        """Short steps from an even subset, which replaces the front: many objectives hide a point's lag."""
        if len(self.scale) == 2:
            self.front = self.thinned(2 * _STARTS)
            rate = 0.02
            steps = 40
        else:
            self.front = self.thinned(4 * _STARTS)
            rate = 0.03
            steps = 20
        rates = np.full(len(self.front.x), rate)
        self.add(self._refined(self.front.x, self.front.y, rates, steps=steps, relaxed=False))

    def _refined(self, x: np.ndarray, anchor: np.ndarray, rate: np.ndarray, *, steps: int, relaxed: bool) -> Population:
        region = self.region
        lower, upper = region.box(x, relaxed=relaxed)
        starts = Starts(x=x, anchor=anchor, lower=lower, upper=upper, rate=rate)
        shared = self.problem, region.walls, self.scale, steps
        found = _finite(
            Population._make(map_rows(_refine, shared, starts, precision=self.precision, tile=_STARTS // 2))
        )
        if region.is_box and (region.space.continuous.all() or not relaxed):
            return found
        return self.evaluate(region.project(found.x))

    def breed(self, pool: Population) -> None:
        """One generation of an evolutionary search."""
        self.front = self.thinned(_PARENTS)
        self.add(self.evaluate(self._children(self.front, pool, _CHILDREN)))

    def _children(self, parents: Population, pool: Population, count: int) -> np.ndarray:
        """Points beyond neighbours, crosses of two parents, parents with a fresh value, and nudged parents."""
        rng = self.rng
        d = len(self.region.space.names)
        source = self.region.space.encoding.source
        first, second = neighbour_pairs(self.unit(parents), count, rng)
        x = parents.x[first]
        neighbour = parents.x[second]
        mate = parents.x[rng.integers(len(parents.x), size=count)]
        stranger = pool.x[rng.integers(len(pool.x), size=count)]
        one = rng.integers(d, size=(count, 1)) == np.arange(d)
        few = (one | (rng.random((count, d)) < 0.5 / d))[:, source]
        half = (one | (rng.random((count, d)) < 0.5))[:, source]
        reach = 10 ** rng.uniform(-2.5, -0.5, (count, 1))
        if self.region.hull is None:
            along = x + rng.uniform(-0.5, 1.5, (count, 1)) * (neighbour - x)
            nudged = x + reach * half * rng.standard_normal(x.shape)
            options = [along, np.where(half, mate, x), np.where(few, stranger, x), nudged]
        else:
            # Only mixtures of points in the hull are sure to stay in it.
            towards = [x + rng.random((count, 1)) * (other - x) for other in (neighbour, mate)]
            options = [*towards, np.where(few & ~self.region.hull.real, stranger, x), x + reach * (stranger - x)]
        return self.region.project(np.choose(rng.integers(4, size=(count, 1)), options))

    def fill(self, count: int) -> None:
        """Try `count` points between neighbours on the front."""
        first, second = neighbour_pairs(self.unit(self.front), count, self.rng)
        x = self.front.x[first] + even_shares(count, self.rng) * (self.front.x[second] - self.front.x[first])
        self.add(self.evaluate(self.region.project(x)))
