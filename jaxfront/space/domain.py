"""The settings that a search may visit: the space, less what is fixed or ruled out by linear constraints."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from jax import Array

from jaxfront.core.refinement import Walls, project
from jaxfront.execution.devices import with_float64
from jaxfront.execution.tiling import map_rows
from jaxfront.space.constraints import AtMost, Constraint, Linear
from jaxfront.space.names import position
from jaxfront.space.parameters import Categorical, Levels, choices, nearest_index, nearest_value, value_at
from jaxfront.space.sobol import sobol
from jaxfront.space.space import Space


@dataclass(frozen=True)
class Domain:
    """Settings between `low` and `high` with matrix·settings ≤ bound, or = bound where `equal`."""

    space: Space
    low: np.ndarray  # (d,) values that can be set
    high: np.ndarray  # (d,)
    matrix: np.ndarray  # (k, d)
    bound: np.ndarray  # (k,)
    equal: np.ndarray  # (k,)
    vertices: np.ndarray | None = None  # (n, D) features, inside whose hull the real parameters stay

    @cached_property
    def walls(self) -> Walls:
        """The linear constraints on features."""
        encoding = self.space.encoding
        matrix = self.matrix[:, encoding.source] * encoding.span
        bound = self.bound - self.matrix @ encoding.low[encoding.first]
        lengths = np.linalg.norm(matrix, axis=1) + ~matrix.any(axis=1)
        return Walls(matrix / lengths[:, None], bound / lengths, self.equal, self.vertices)

    def box(self, x: np.ndarray, *, relaxed: bool) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper features (P, D) for gradient steps from `x` (P, D).

        Real parameters move, and integers and levels too if `relaxed`. Categories never do.
        """
        relaxed = relaxed and self.vertices is None
        moves = (~self.space.categorical if relaxed else self.space.continuous)[self.space.encoding.source]
        lower, upper = self.space.encode(np.stack([self.low, self.high]))
        return np.where(moves, lower, x), np.where(moves, upper, x)

    def settings(self, x: np.ndarray) -> np.ndarray:
        """The settings (P, d) between `low` and `high` that are nearest to features `x` (P, D)."""
        return np.clip(self.space.decode(x), self.low, self.high)

    def contains(self, settings: np.ndarray, slack: float = 1e-9) -> np.ndarray:
        """(P,) whether `settings` (P, d) can be set, and meet each constraint to a share `slack` of its terms."""
        settable = [
            np.isclose(nearest_value(k, v), v, rtol=1e-12, atol=0)
            for k, v in zip(self.space.kinds, settings.T, strict=True)
        ]
        between = np.isclose(np.clip(settings, self.low, self.high), settings, rtol=1e-12, atol=0).all(axis=1)
        return np.all(settable, axis=0) & between & self.within_walls(settings, slack)

    def within_walls(self, settings: np.ndarray, slack: float = 1e-9) -> np.ndarray:
        """(P,) whether `settings` (P, d) meet each linear constraint, to a share `slack` of its terms."""
        excess = settings @ self.matrix.T - self.bound
        allowed = slack * (np.abs(settings) @ np.abs(self.matrix.T))
        return (np.where(self.equal, np.abs(excess), excess) <= allowed).all(axis=1)

    def repair(self, x: np.ndarray) -> np.ndarray:
        """Features (P', D) inside the domain, near `x` (P, D). Points that cannot be brought inside are dropped."""
        if not len(self.bound):
            return self._snapped(x)
        for relaxed in (False,) if self.space.continuous.all() else (True, False):
            with with_float64():
                x = map_rows(_project, self.walls, (x, *self.box(x, relaxed=relaxed)), precision="float64", tile=256)
            x = self._snapped(x)
        return x[self.within_walls(self.settings(x), 1e-10)]

    def _snapped(self, x: np.ndarray) -> np.ndarray:
        if self.space.continuous.all():
            return np.clip(x, *self.space.encode(np.stack([self.low, self.high])))
        return self.space.encode(self.settings(x))

    def sample(self, count: int, seed: int, design: Callable[[int, int, int], np.ndarray] = sobol) -> np.ndarray:
        """Up to `count` space-filling features (P, D) inside the domain."""
        unit, encoding = design(count, len(self.low), seed), self.space.encoding
        lower, upper = self.space.encode(np.stack([self.low, self.high]))
        settings = self.settings(lower + unit[:, encoding.source] * (upper - lower))
        for j, kind in enumerate(self.space.kinds):
            if isinstance(kind, Categorical | Levels) or (choices(kind) < math.inf and not kind.log):
                settings[:, j] = self._nth_value(j, np.floor(unit[:, j] * self._counts[j]))
        x = self.space.encode(settings)
        if self.vertices is not None:
            rng = np.random.default_rng(seed)
            corners = self.vertices[rng.integers(len(self.vertices), size=(count, 3))]
            mixed = np.einsum("pk,pkd->pd", rng.dirichlet([0.5] * 3, count), corners)
            x = np.where(self.space.continuous[encoding.source], mixed, x)
        return self.repair(x)

    def every_setting(self, limit: int) -> np.ndarray | None:
        """All settings (P, d) of the domain, or None if there may be more than `limit`."""
        if math.prod(self._counts) > limit:
            return None
        values = [self._nth_value(j, np.arange(count)) for j, count in enumerate(self._counts)]
        places = np.arange(int(math.prod(self._counts)))
        columns: list[np.ndarray] = []
        for column in values[::-1]:
            places, place = np.divmod(places, len(column))
            columns.insert(0, column[place])
        settings = np.column_stack(columns)
        return settings[self.within_walls(settings)]

    @cached_property
    def _counts(self) -> list[float]:
        """How many values each parameter has left."""
        counts = []
        for kind, low, high in zip(self.space.kinds, self.low, self.high, strict=True):
            if choices(kind) == math.inf:
                counts.append(math.inf if low < high else 1.0)
            else:
                counts.append(float(nearest_index(kind, high) - nearest_index(kind, low) + 1))
        return counts

    def _nth_value(self, j: int, places: np.ndarray) -> np.ndarray:
        kind = self.space.kinds[j]
        if choices(kind) == math.inf:
            return self.low[j] + places
        return value_at(kind, nearest_index(kind, self.low[j]) + places)

    def hull_of(self, settings: np.ndarray) -> "Domain":
        """This domain with its real parameters kept inside the convex hull of the `settings` (n, d) that it holds."""
        real = self.space.continuous
        if (self.low == self.high)[real].any():
            raise ValueError("region='hull' cannot hold a real parameter fixed. Use region='supported' with fixed=.")
        # Recipes are recorded to a few digits, so that parts sum to 1 only roughly.
        near = (settings >= self.low)[:, real].all(axis=1) & (settings <= self.high)[:, real].all(axis=1)
        rows = np.unique(settings[near & self.within_walls(settings, 0.01)], axis=0)
        vertices = self.repair(self.space.encode(rows))
        if not len(vertices):
            raise ValueError("region='hull' needs measured rows inside the bounds and constraints, and there are none.")
        return replace(self, vertices=vertices)


def _project(walls: Walls, rows: tuple[Array, Array, Array]) -> Array:
    return project(*rows, walls, iterations=600)


def make_domain(space: Space, constraints: Sequence[Constraint] = (), fixed: Mapping[str, Any] | None = None) -> Domain:
    """The domain of `space` under those `constraints` that are on parameters, with some parameters `fixed`."""
    ends = [
        (0, len(kind.labels) - 1) if isinstance(kind, Categorical) else (kind.low, kind.high) for kind in space.kinds
    ]
    low, high = np.array(ends, float).T.copy()
    if not isinstance(fixed, Mapping | None):
        raise ValueError(f"fixed is {fixed!r}; expected a mapping from parameters to values.")
    for name, given in (fixed or {}).items():
        j = position(name, space.names, "fixed")
        value = space.column(j, [given], "fixed")
        if value.shape != (1,) or not np.isclose(nearest_value(space.kinds[j], value), value, rtol=1e-12, atol=0):
            raise ValueError(f"fixed sets {name!r} to {given!r}, which is not in its space ({space.kinds[j]}).")
        low[j] = high[j] = nearest_value(space.kinds[j], value)[0]

    rows = []
    for weights, bound, equal in (row for constraint in constraints for row in _linear_rows(constraint, space)):
        if np.count_nonzero(weights) > 1:
            rows.append((weights, bound, equal))
            continue
        j = int(np.abs(weights).argmax())
        if equal or weights[j] > 0:
            high[j] = min(high[j], _inwards(space, j, bound / weights[j], -1))
        if equal or weights[j] < 0:
            low[j] = max(low[j], _inwards(space, j, bound / weights[j], 1))
        if low[j] > high[j]:
            raise ValueError(f"No value of {space.names[j]!r} ({space.kinds[j]}) meets the constraints and fixed=.")
    matrix = np.array([row[0] for row in rows]).reshape(-1, len(low))
    return Domain(
        space, low, high, matrix, np.array([row[1] for row in rows]), np.array([row[2] for row in rows], bool)
    )


def _linear_rows(constraint: Constraint, space: Space) -> list[tuple[np.ndarray, float, bool]]:
    """(weights, bound, equal) for each side of a constraint on parameters; nothing for one on an output."""
    if not isinstance(constraint, Linear):
        if constraint.column not in space.names:
            return []
        side = "at_most" if isinstance(constraint, AtMost) else "at_least"
        constraint = Linear({constraint.column: 1}, **{side: constraint.value})
    weights = np.zeros(len(space.names))
    for name, weight in constraint.coefficients.items():
        weights[position(name, space.names, "A linear constraint")] = weight
    sides = [(1, constraint.equals, True), (1, constraint.at_most, False), (-1, constraint.at_least, False)]
    return [(sign * weights, sign * value, equal) for sign, value, equal in sides if value is not None]


def _inwards(space: Space, j: int, value: float, direction: int) -> float:
    """The first value that parameter `j` can take from `value` on, upwards if `direction` is 1, else downwards."""
    kind = space.kinds[j]
    if isinstance(kind, Levels):
        return direction * min((direction * v for v in kind.values if direction * (v - value) >= 0), default=math.inf)
    if isinstance(kind, Categorical) or kind.step is None:
        return value
    return float(value_at(kind, direction * math.ceil(direction * (value - kind.low) / kind.step - 1e-9)))
