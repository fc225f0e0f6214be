"""Where a search may go: the one record of bounds, `fixed`, `candidates` and constraints on parameters."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jaxfront.core.offsets import Offsets
from jaxfront.core.refinement import Walls
from jaxfront.interface.arguments import TableLike
from jaxfront.space.candidates import feasible_candidates
from jaxfront.space.constraints import Constraint, checked_constraints, is_on_column
from jaxfront.space.hull import Hull, make_hull
from jaxfront.space.linear import (
    LinearSystem,
    every_solution,
    fixed_settings,
    linear_system,
    narrowed_range,
    nearest_solution,
)
from jaxfront.space.parameters import Categorical, Levels, choices, nearest_index, value_at
from jaxfront.space.sobol import sobol
from jaxfront.space.space import Space
from jaxfront.space.ties import Ties, make_ties

# Recipes are recorded to a few digits, so a row's sums may be off by this share.
RECORDING_SLACK = 0.01
_MOST_LISTED = 50_000
_OVERSAMPLING = 16
_MOST_SOLVED = 32
_NO_EXTENT = 1e-12  # of a range


@dataclass(frozen=True, eq=False)
class Region:
    """The settings that a search may return. It tests, lists and samples settings, and projects features.

    Testing is always possible. The other methods raise an error that names the constraints if no setting meets them.
    Constraints on modelled columns need a model, and are in `model.specification`.
    """

    space: Space
    constraints: tuple[Constraint, ...]  # on parameters, under the space's names
    fixed: Mapping[str, float]  # settings under the space's names
    candidates: np.ndarray | None = None  # (q, d) the only settings; they need not lie within the space's bounds
    hull: Hull | None = None
    supported_only: bool = False  # whether a search also keeps to where its model may be believed
    level: float | None = None  # the least chance of meeting the constraints on columns; None for the predictions to
    offsets: Offsets | None = None  # the imprecision that this chance counts

    @cached_property
    def system(self) -> LinearSystem:
        """The constraints and what is fixed."""
        return linear_system(self.space, self.constraints, self.fixed)

    def admits(self, rows: np.ndarray, *, slack: float = 0) -> np.ndarray:
        """(n,) whether measured `rows` (n, d) count: within the bounds, as fixed, and meeting the constraints.

        A row need not be a candidate or lie on a step, and candidates take the place of the bounds. Sums with an upper
        or lower end may pass it by `slack`.
        """
        rows = self.space.snapped(rows)
        admitted = self.system.holds(rows, equality_slack=RECORDING_SLACK, inequality_slack=slack)
        if self.candidates is None:
            low, high = self.space.ranges
            admitted &= ((low <= rows) & (rows <= high)).all(axis=1)
        return admitted

    def contains(self, settings: np.ndarray) -> np.ndarray:
        """(q,) whether a search could return `settings` (q, d), but for the digits to which they were typed."""
        if self.candidates is not None:
            keys = set(self.identities(self.candidates))
            return np.array([key in keys for key in self.identities(settings)], bool)
        inside = self.admits(settings)
        for j, column in enumerate(settings.T):
            inside &= self.space.can_set(j, column)
        if self.hull is not None:
            inside[inside] = self.hull.contains(self.space.encode(settings[inside]))
        return inside

    def identities(self, settings: np.ndarray) -> list[bytes]:
        """A hashable key for each of `settings` (q, d), which is the same for settings that differ only by rounding."""
        return self.space.identities(settings, self._scales)

    @cached_property
    def _scales(self) -> np.ndarray:
        """(d,) each parameter's extent here, as a share of its range. For held or listed values, their size."""
        encoding = self.space.encoding
        values = self.ranges if self.candidates is None else self.candidates
        sizes = np.abs(values).max(axis=0, initial=0) / np.where(
            self.space.continuous, encoding.span[encoding.first], 1
        )
        sizes[encoding.log[encoding.first]] = 1
        if self.candidates is not None:
            return sizes
        extents = np.ptp(self.space.encode(self.ranges), axis=0)[encoding.first]
        if self.ties is not None:
            extents[self.ties.parameters] = self.ties.extents()
        return np.where(extents > _NO_EXTENT, extents, sizes)

    @cached_property
    def ranges(self) -> np.ndarray:
        """(2, d) each parameter's lowest and highest value, by the constraints on it alone."""
        ranges = []
        for j, (name, kind) in enumerate(zip(self.space.names, self.space.kinds, strict=True)):
            ends = narrowed_range(kind, self.system, j)
            if ends is None:
                raise ValueError(f"No value of {name!r} ({kind}) meets {self}. Relax that, or state a wider range.")
            ranges.append((self.fixed[name],) * 2 if name in self.fixed else ends)
        return np.array(ranges).T

    @cached_property
    def ties(self) -> Ties | None:
        """The parameters that sums tie together. None if there are none."""
        low, high = self.ranges
        sums = self.system.take(self.system.is_sum)
        varies = np.count_nonzero(sums.matrix[:, low < high], axis=1) > 0
        if not sums.take(~varies).holds(low[None])[0]:
            raise self._empty()
        if not varies.any():
            return None
        ties = make_ties(self.space, low, high, sums.take(varies))
        if ties is None:
            raise self._empty()
        return ties

    @property
    def is_box(self) -> bool:
        """Whether each parameter may move within its range whatever the others are."""
        return self.ties is None and self.hull is None

    @cached_property
    def listed(self) -> np.ndarray | None:
        """(q, d) every setting, if they are few enough to be ranked rather than searched."""
        return self.every_setting(_MOST_LISTED)

    def every_setting(self, most: int) -> np.ndarray | None:
        """(q, d) the candidates, or else all settings unless there may be more than `most`."""
        if self.candidates is not None:
            return self.candidates
        settings = every_solution(self.space.kinds, self.ranges[0], self.ranges[1], self.system, most)
        if settings is None:
            return None
        if not len(settings):
            raise self._empty()
        return settings if self.hull is None else settings[self.hull.contains(self.space.encode(settings))]

    def sample(self, count: int, seed: int, design: Callable[[int, int, int], np.ndarray] = sobol) -> np.ndarray:
        """From one to `count` settings (q, d), uniform over the region and as even as `design` makes them.

        They are fewer where rounding to steps breaks a sum. In a hull they are mixtures of its vertices.
        """
        if self.candidates is not None:
            return np.random.default_rng(seed).permutation(self.candidates)[:count]
        for size in (count, _OVERSAMPLING * count):
            x = self._relaxed_sample(design(size, len(self.space.names), seed), seed)
            settings = self.decode(self.project(x))
            if 2 * len(settings) >= count:
                return settings[:count]
        if self.hull is not None:
            return np.vstack([settings, self.decode(self.hull.vertices)])[:count]
        return np.vstack([settings, self._solved(x[: min(count, _MOST_SOLVED)])])[:count]

    def _relaxed_sample(self, unit: np.ndarray, seed: int) -> np.ndarray:
        """Features (q, D) for points `unit` (q, d) of the unit box, which only rounding can put outside."""
        lower, upper = self.corners
        settings = self.decode(lower + unit[:, self.space.encoding.source] * (upper - lower))
        for j, kind in enumerate(self.space.kinds):
            if isinstance(kind, Categorical | Levels) or (choices(kind) < math.inf and not kind.log):
                first, last = nearest_index(kind, self.ranges[:, j])
                settings[:, j] = value_at(kind, first + np.floor(unit[:, j] * (last - first + 1)))
        x = self.space.encode(settings)
        if self.ties is not None:
            x[:, self.ties.features] = self.ties.cells.sample(unit[:, self.ties.parameters], seed)
        return x if self.hull is None else self.hull.mixtures(x, seed)

    def _solved(self, x: np.ndarray) -> np.ndarray:
        """Settings near features `x` (q, D), for steps so awkward that rounding seldom meets the sums."""
        solutions = []
        for target in self.decode(x):
            solution = nearest_solution(self.space.kinds, self.ranges[0], self.ranges[1], self.system, target)
            if solution is None:
                raise self._empty()
            solutions.append(solution)
        settings = self.decode(self.project(self.space.encode(np.array(solutions))))
        if not len(settings):
            raise self._empty()
        return settings

    def nearest(self, rows: np.ndarray) -> np.ndarray:
        """Distinct settings (q, d) to stand in for `rows` (n, d): the nearest inside, or else the candidates."""
        if self.candidates is not None:
            return self.candidates
        inside = self.contains(rows) & self.system.holds(rows)
        moved = self.decode(self.project(self.space.encode(rows[~inside])))
        settings = np.vstack([np.clip(self.space.snapped(rows[inside]), *self.ranges), moved])
        return np.unique(settings if len(settings) else self.sample(_MOST_SOLVED, seed=0), axis=0)

    def project(self, x: np.ndarray) -> np.ndarray:
        """Features (q', D) inside the region, near `x` (q, D). Those that no rounding to steps fits are dropped.

        With a hull, `x` must lie in it already.
        """
        x = np.clip(x.astype(float), *self.corners)
        if self.ties is None and self.space.continuous.all():
            return x
        settings = self.decode(x)
        if self.ties is not None:
            outside = ~self.system.holds(settings)
            settings[outside] = self.decode(self.ties.project(x[outside]))
        return self.space.encode(settings[self.survives_rounding(settings)])

    def balanced(self, settings: np.ndarray, movable: list[int]) -> np.ndarray:
        """`settings` (q, d) with the parameters at the positions `movable` changed to meet the sums, where they can."""
        if not movable or self.ties is None:
            return settings
        x = self.space.encode(settings)
        columns = self.ties.features
        x[:, columns] = self.ties.polytope.adjust(x[:, columns], np.isin(self.ties.parameters, movable))
        return np.where(np.isin(np.arange(settings.shape[1]), movable), self.decode(x), settings)

    def survives_rounding(self, settings: np.ndarray) -> np.ndarray:
        """(q,) whether `settings` (q, d), which lay in the region before they were rounded to steps, still do."""
        survives = self.system.holds(settings)
        if self.hull is not None and self.hull.has_steps:
            survives &= self.hull.contains(self.space.encode(settings))
        return survives

    def decode(self, x: np.ndarray) -> np.ndarray:
        """The settings (q, d) within `ranges` that are nearest to features `x` (q, D)."""
        return np.clip(self.space.decode(x), *self.ranges)

    @cached_property
    def walls(self) -> Walls:
        """The sums and the hull, for gradient steps on features."""
        vertices = None if self.hull is None else self.hull.vertices
        if self.ties is None:
            matrix = np.zeros((0, len(self.space.encoding.source)))
            return Walls(matrix=matrix, bound=np.zeros(0), equal=np.zeros(0, bool), vertices=vertices)
        return self.ties.walls._replace(vertices=vertices)

    def movable(self, *, relaxed: bool) -> np.ndarray:
        """(D,) whether gradient steps move each feature.

        Continuous parameters move, and the other numbers too if `relaxed`. Categories never do.
        """
        moves = ~self.space.categorical if relaxed and self.hull is None else self.space.continuous
        return moves[self.space.encoding.source]

    def box(self, x: np.ndarray, *, relaxed: bool) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper features (q, D) for gradient steps from `x` (q, D)."""
        moves = self.movable(relaxed=relaxed)
        lower, upper = self.corners
        return np.where(moves, lower, x), np.where(moves, upper, x)

    def narrowed(self, constraints: tuple[Constraint, ...], rows: np.ndarray) -> "Region":
        """This region under stricter `constraints` on parameters. `rows` (n, d) make its hull, if it has one."""
        region = replace(self, constraints=constraints, hull=None)
        if self.candidates is not None:
            return region.among(self.candidates)
        return region if self.hull is None else region.within_hull_of(rows)

    def among(self, candidates: np.ndarray) -> "Region":
        """This region with those of the `candidates` (q, d) that meet its constraints as its only settings."""
        allowed = feasible_candidates(self.space, self.system, candidates, RECORDING_SLACK)
        if not allowed.any():
            raise ValueError(f"None of the {len(candidates):,} candidates meets {self}.")
        return replace(self, candidates=candidates[allowed])

    def within_hull_of(self, rows: np.ndarray) -> "Region":
        """This region with its real parameters kept in the convex hull of those `rows` (n, d) that lie in it."""
        if self.candidates is not None:
            raise ValueError("candidates= already says where to look; leave region='hull' out.")
        real = self.space.real
        low, high = self.ranges
        if (low == high)[real].any():
            raise ValueError("region='hull' cannot hold a real parameter fixed. Use region='supported' with fixed=.")
        # The hull is of the reals alone, so a row counts whatever its other parameters are.
        rows = np.where(real, rows, np.clip(rows, low, high))
        rows = np.unique(rows[self.admits(rows, slack=RECORDING_SLACK)], axis=0)
        vertices = self.project(self.space.encode(rows))
        if not len(vertices):
            raise ValueError("region='hull' needs measured rows inside the bounds and constraints, and there are none.")
        return replace(self, hull=make_hull(self.space, vertices))

    @cached_property
    def corners(self) -> np.ndarray:
        """(2, D) the lowest and highest features."""
        lower, upper = self.space.encode(self.ranges)
        low, high = self.ranges[:, self.space.encoding.source]
        any_label = (self.space.encoding.level >= 0) & (low < high)
        return np.array([np.where(any_label, 0, lower), np.where(any_label, 1, upper)])

    def __str__(self) -> str:
        parts = [str(constraint) for constraint in self.constraints]
        if self.fixed:
            (record,) = self.space.as_records(np.array([[self.fixed.get(name, 0.0) for name in self.space.names]]))
            held = {name: record[name] for name in self.fixed}
            parts.append(f"fixed={held}")
        return " and ".join(parts)

    def _empty(self) -> ValueError:
        return ValueError(f"No setting within the parameters' ranges meets {self}. Relax that, or state wider ranges.")


def make_region(
    space: Space,
    constraints: Constraint | Iterable[Constraint] | None = (),
    *,
    fixed: Mapping[str, object] | None = None,
    candidates: TableLike | None = None,
) -> Region:
    """The region that the user's options of these names state. Constraints on other columns are left out.

    >>> from jaxfront.space.constraints import Linear
    >>> from jaxfront.space.space import space_of
    >>> space = space_of({"a": [0, 1, 2], "b": [0, 1, 2]})
    >>> make_region(space, Linear({"A": 1, "B": 1}, equals=3)).listed.tolist()
    [[1.0, 2.0], [2.0, 1.0]]
    """
    region = Region(
        space=space,
        constraints=tuple(c for c in checked_constraints(constraints, space) if not is_on_column(c, space)),
        fixed=fixed_settings(space, fixed),
    )
    if candidates is None:
        return region
    settings = np.unique(space.settings(candidates, "candidates"), axis=0)
    if not len(settings):
        raise ValueError("candidates is empty; expected at least one setting.")
    return region.among(settings)
