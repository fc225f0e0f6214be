"""A model's constraints as margins over the unit cube of the parameters that a window can widen."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from jaxfront.core.chance import chances, joint_chance
from jaxfront.core.encoding import decode
from jaxfront.core.offsets import Offsets
from jaxfront.decide.worst_places import enclosing
from jaxfront.model.model import Model
from jaxfront.model.specification import columns_at, passing_of, specification_of
from jaxfront.space.parameters import Parameter, choices, nearest_index, nearest_value, value_at
from jaxfront.space.region import Region

_SURE = 1e-12  # a probability this near 0 or 1 has no slope that a finite difference could see
_PER_SCORE = 0.1  # the margin of one normal score, where that of a column's standard deviation is 1
_ROUNDING = 1e-9
_AT_ONCE = 1792  # settings in one survey, which for more would compile another program
_MOST_FILLERS = 4  # parts of a mixture that are each tried as its filler
_DIGITS = 3  # to which a window's width is stated


def column_margins(model: Model, settings: np.ndarray, level: float, offsets: Offsets | None) -> np.ndarray:
    """(q, 1 + c) at or below 0 where the constraints on columns hold at `settings` (q, d) with probability `level`.

    The first is of that probability, and decides. It is flat where the model is sure, so each of the c limits has a
    margin too, which the first implies and which shows a search the way.
    """
    passing = passing_of(model, offsets)
    assert passing is not None
    ranges = passing.ranges
    specification = specification_of(model)
    stated = np.isfinite([*specification.low, *specification.high])
    parts = []
    for start in range(0, max(len(settings), 1), _AT_ONCE):
        columns = columns_at(model, passing, settings[start : start + _AT_ONCE])
        probability = np.nan_to_num(joint_chance(chances(ranges, columns))).clip(_SURE, 1 - _SURE)
        joint = _PER_SCORE * (ndtri(level) - ndtri(probability))[:, None] - _ROUNDING
        doubt = ndtri(level) * np.hypot(columns.std, columns.mean.std(axis=1))
        below = (ranges.low - columns.mean.mean(axis=1) + doubt) / ranges.unit
        above = (columns.mean.mean(axis=1) + doubt - ranges.high) / ranges.unit
        # A formula need not have a value everywhere.
        sides = np.nan_to_num(np.hstack([below, above])[:, stated], nan=1)
        parts.append(np.hstack([joint, np.where(joint <= 0, np.minimum(sides, 0), sides)]))
    return np.concatenate(parts)


def probability_of(margin: float, level: float) -> float:
    """The probability that the first of `column_margins` stands for."""
    return float(ndtr(ndtri(level) - (margin + _ROUNDING) / _PER_SCORE).round(9))


@dataclass(frozen=True, eq=False)
class WindowProblem:
    """A `largest_box.Problem` over the n free parameters, each scaled to its range in `region`.

    Categories keep their label. Each equality has one filler, a parameter that takes whatever keeps the sum.
    """

    model: Model
    region: Region
    setting: np.ndarray  # (d,) in the region
    level: float
    offsets: Offsets | None  # the stated imprecision
    filler: int | None = None  # the position of a single equality's filler, if not the default

    def variants(self) -> list["WindowProblem"]:
        """This problem and, under one equality, the same with other fillers whose steps are as fine.

        Each filler gives the window another shape, and one may be many times as large as another.
        """
        if len(self.fillers) != 1:
            return [self]
        low, high = self.region.ranges
        can_fill = self._equalities.any(axis=0) & (low < high) & (self._jumps <= self._jumps[self.fillers[0]])
        others = np.setdiff1d(np.flatnonzero(can_fill), self.fillers)
        roomiest = others[np.argsort(-self._room[others], kind="stable")][: _MOST_FILLERS - 1]
        return [self, *(replace(self, filler=j) for j in roomiest.tolist())]

    def log_volume(self, box: np.ndarray) -> float:
        """Of `box` (2, n) within the equalities, so that it is comparable between `variants`. Steps count whole."""
        ends = self.settings(box)[:, self.free]
        least = np.maximum(self._gaps, _ROUNDING * np.ptp(self.region.ranges, axis=0))[self.free]
        slant = np.abs(self._equalities[:, self.fillers]).max(axis=0, initial=0)
        return float(np.log(ends[1] - ends[0] + least).sum() - np.log(slant).sum())

    @cached_property
    def fillers(self) -> np.ndarray:
        """(e,) their positions. Those are taken that have the most room, and no steps or the finest."""
        from scipy.linalg import qr

        if self.filler is not None:
            return np.array([self.filler])
        low, high = self.region.ranges
        jumps = self._jumps
        finest = jumps[jumps > 0].min(initial=1)
        weighted = self._equalities * self._room / (1 + 10 * jumps / finest) ** 3
        if not weighted.any():
            return np.zeros(0, int)
        rank = np.linalg.matrix_rank(self._equalities * (high - low))
        return qr(weighted, mode="r", pivoting=True)[1][:rank]

    @cached_property
    def free(self) -> np.ndarray:
        """(n,) their positions."""
        low, high = self.region.ranges
        return np.setdiff1d(np.flatnonzero(~self.region.space.categorical & (low < high)), self.fillers)

    @cached_property
    def _room(self) -> np.ndarray:
        """(d,) how far the setting lies from its nearer bound."""
        low, high = self.region.ranges
        return np.minimum(self.setting - low, high - self.setting) + 1e-3 * (high - low)

    @cached_property
    def _gaps(self) -> np.ndarray:
        """(d,) between the values that can be set; 0 without steps."""
        space = self.region.space
        return np.ptp(space.ranges, axis=0) / np.maximum([choices(kind) - 1 for kind in space.kinds], 1)

    @cached_property
    def _jumps(self) -> np.ndarray:
        """(d,) how much one step changes a sum."""
        return np.abs(self._equalities).max(axis=0, initial=0) * self._gaps

    @cached_property
    def _equalities(self) -> np.ndarray:
        """(k, d) their coefficients, each row of unit length."""
        system = self.region.system
        matrix = system.matrix[system.equal & system.is_sum]
        return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)

    @cached_property
    def _filling(self) -> np.ndarray:
        """(n, e) how the fillers change with the free parameters."""
        return -(np.linalg.pinv(self._equalities[:, self.fillers]) @ self._equalities[:, self.free]).T

    @cached_property
    def _features(self) -> np.ndarray:
        """(n,) the positions of the free parameters' features."""
        return self.region.space.encoding.first[self.free]

    @cached_property
    def _corners(self) -> np.ndarray:
        """(2, n) their lowest and highest values."""
        return self.region.space.encode(self.region.ranges)[:, self._features]

    def points(self, settings: np.ndarray) -> np.ndarray:
        """(q, n) in the unit cube, of `settings` (q, d)."""
        lower, upper = self._corners
        return np.clip((self.region.space.encode(settings)[:, self._features] - lower) / (upper - lower), 0, 1)

    def settings(self, points: np.ndarray, *, relaxed: bool = False) -> np.ndarray:
        """(q, d) of `points` (q, n). Unless `relaxed`, the free parameters take the nearest values that can be set."""
        space = self.region.space
        lower, upper = self._corners
        features = np.tile(space.encode(self.setting), (len(points), 1))
        features[:, self._features] = lower + points * (upper - lower)
        settings = np.tile(self.setting, (len(points), 1))
        settings[:, self.free] = decode(space.encoding, features)[:, self.free]
        if not relaxed:
            for j in self.free[~space.continuous[self.free]].tolist():
                settings[:, j] = nearest_value(space.kinds[j], settings[:, j])
        settings[:, self.fillers] += (settings - self.setting)[:, self.free] @ self._filling
        return settings

    def margins(self, points: np.ndarray, *, relaxed: bool = False) -> np.ndarray:
        """(q, ·) `column_margins`, then those of the inequalities on sums and of the fillers' ranges."""
        settings = self.settings(points, relaxed=relaxed)
        system = self.region.system
        sums = system.take(system.is_sum & ~system.equal)
        low, high = self.region.ranges
        scale = np.maximum(np.abs(sums.matrix) @ (high - low), _ROUNDING)
        filled = (settings - low)[:, self.fillers] / (high - low)[self.fillers]
        return np.column_stack(
            [
                column_margins(self.model, settings, self.level, self.offsets),
                (settings @ sums.matrix.T - sums.bound - sums.rounding) / scale,
                -filled - _ROUNDING,
                filled - 1 - _ROUNDING,
            ]
        )

    def inward(self, box: np.ndarray, anchor: np.ndarray) -> np.ndarray:
        """`box` (2, n) with its ends moved inward to steps, or to a few digits, but not past those of `anchor`."""
        return self.points(self._rounded(box, self.settings(anchor)))

    def ranges(self, box: np.ndarray) -> np.ndarray:
        """(2, d) the lowest and highest value of every parameter in `box` (2, n)."""
        ends = self.settings(box)
        changes = (ends - self.setting)[:, self.free, None] * self._filling
        filled = np.array([changes.min(axis=0).sum(axis=0), changes.max(axis=0).sum(axis=0)])
        ends[:, self.fillers] = self.setting[self.fillers] + filled
        ends = np.clip(ends, *self.region.ranges)
        for j in self.fillers[~self.region.space.continuous[self.fillers]].tolist():
            ends[:, j] = _steps_within(self.region.space.kinds[j], ends[:, j])
        ends = np.sort(ends, axis=0)
        # Features do not hold the last digits of the setting, which a test of whether it lies inside would miss.
        return np.where(np.abs(ends - self.setting) <= 1e-12 * np.abs(self.setting), self.setting, ends)

    def _rounded(self, box: np.ndarray, anchor: np.ndarray) -> np.ndarray:
        """Settings (2, d) for `inward`, given those of the `anchor` (2, d)."""
        space = self.region.space
        ends = self.settings(box, relaxed=True)
        for i, j in enumerate(self.free.tolist()):
            if space.continuous[j]:
                within = _digits_within(ends[:, j], by_size=bool(space.encoding.log[self._features[i]]))
                ends[:, j] = np.where(box[:, i] == [0, 1], self.region.ranges[:, j], within)
            else:
                ends[:, j] = _steps_within(space.kinds[j], ends[:, j])
        return enclosing(ends, anchor)


def _steps_within(kind: Parameter, ends: np.ndarray) -> np.ndarray:
    """(2,) the first and last value between `ends` (2,) that can be set. If there is none, they are swapped."""
    index = nearest_index(kind, ends)
    beyond = (value_at(kind, index) - ends) * [-1, 1] > _ROUNDING * np.abs(ends)
    return value_at(kind, np.clip(index + beyond * [1, -1], 0, choices(kind) - 1))


def _digits_within(ends: np.ndarray, *, by_size: bool) -> np.ndarray:
    """`ends` (2,) rounded inward to the digits of their distance, or if `by_size` of each end where that is finer."""
    width = ends[1] - ends[0]
    if width <= 1e-12 * np.abs(ends).max():
        return ends
    sizes = np.minimum(ends, width) if by_size else np.array([width, width])
    low_places, high_places = (_DIGITS - 1 - math.floor(math.log10(size)) for size in sizes)
    low = math.ceil(ends[0] * 10.0**low_places - 1e-6) / 10.0**low_places
    high = math.floor(ends[1] * 10.0**high_places + 1e-6) / 10.0**high_places
    return np.array([round(low, low_places), round(high, high_places)])
