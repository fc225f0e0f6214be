"""Settings that move some parameters away from one setting, and keep the constraints on parameters."""

import math

import numpy as np

from jaxfront.core.encoding import decode
from jaxfront.space.parameters import Categorical, Parameter, choices, nearest_index, nearest_value, value_at
from jaxfront.space.region import RECORDING_SLACK, Region

_SCANNED = 1025  # values among which the ends of a path are found
_LEAST_SHARE = 1e-6  # of its range: what lets a part at its lowest value take up room when no other can


def path_along(region: Region, setting: np.ndarray, j: int, size: int) -> np.ndarray:
    """Settings (q, d) in ascending order of parameter `j`, as far as the constraints allow. `setting` (d,) is one."""
    kind = region.space.kinds[j]
    ends = region.ranges[:, j]
    if region.ties is not None and j in region.ties.parameters:
        scanned = even_values(kind, ends, _SCANNED)
        _, possible = moved(region, setting, [j], scanned[:, None])
        reached = np.append(scanned[possible], nearest_value(kind, setting[j]))
        ends = np.array([reached.min(), reached.max()])
    values = even_values(kind, ends, size)
    values = values[np.abs(values - setting[j]) > 1e-9 * np.ptp(ends)]
    others, possible = moved(region, setting, [j], values[:, None])
    path = np.vstack([others[possible], setting])
    return path[np.argsort(path[:, j])]


def even_values(kind: Parameter, ends: np.ndarray, size: int) -> np.ndarray:
    """At most `size` values between `ends` (2,) that can be set, even on their own scale. Of a category, all."""
    if choices(kind) < math.inf:
        first, last = nearest_index(kind, ends)
        if isinstance(kind, Categorical) or last - first < size:
            return value_at(kind, np.arange(first, last + 1))
    low, high = ends.tolist()
    is_log = not isinstance(kind, Categorical) and kind.log
    spaced = np.geomspace(low, high, size) if is_log else np.linspace(low, high, size)
    return np.unique(nearest_value(kind, spaced))


def moved(region: Region, setting: np.ndarray, varied: list[int], values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Settings (q, d) with `values` (q, v) for the `varied` parameters, and whether each keeps the sums (q,).

    Only an equality moves other parameters. Each takes a share of the change in proportion to how far it lies above
    its lowest value, which in a mixture is Piepel's (1982) direction, and Cox's (1971) where the parts start at 0.
    """
    settings = np.tile(setting, (len(values), 1))
    settings[:, varied] = values
    sums = region.system.take(region.system.is_sum)
    equalities = sums.take(sums.equal)
    low, high = region.ranges
    movable = equalities.matrix.any(axis=0) & (low < high)
    movable[varied] = False
    if region.ties is not None and equalities.matrix[:, varied].any() and movable.any():
        shares = (np.maximum(setting - low, 0) + _LEAST_SHARE * (high - low)) * movable
        excess = settings @ equalities.matrix.T - equalities.bound
        weighted = equalities.matrix * shares
        settings -= excess @ np.linalg.pinv(weighted @ equalities.matrix.T) @ weighted
        # Once a part reaches a bound, the rest take up its share. None is rounded to its steps: a trace would jump.
        x = region.space.encode(np.where(movable, np.clip(settings, low, high), settings))
        tied = region.ties.features
        x[:, tied] = region.ties.polytope.adjust(x[:, tied], movable[region.ties.parameters])
        settings = np.where(movable, decode(region.space.encoding, x), settings)
    # A recorded setting may miss a sum a little, and so then do those that leave that sum alone.
    touched = np.count_nonzero(sums.matrix[:, varied], axis=1) > 0
    possible = sums.take(touched).holds(settings, equality_slack=1e-9)
    possible &= sums.holds(settings, equality_slack=RECORDING_SLACK, inequality_slack=RECORDING_SLACK)
    return settings, possible
