"""Hypervolume and dominance of any number of objectives. Only a large batch on a GPU compiles anything."""

import math
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import jax
import moocore
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxfront.core.hypervolume import hypervolume as traced_hypervolume
from jaxfront.execution.devices import current_devices
from jaxfront.execution.tiling import map_rows
from jaxfront.front.point_sets import Points, point_sets
from jaxfront.front.volume_estimate import estimated_volume
from jaxfront.interface.arguments import Directions
from jaxfront.space.names import checked_ref

MAX_OBJECTIVES = 31  # moocore's limit for a hypervolume
MAX_STEPS = 5e10  # of the exact algorithm: several minutes on one core
_QUICK_STEPS = 5e6  # up to here the exact algorithm is as fast as an estimate
_DEVICE_SETS = 2000  # a GPU takes batches of at least this many sets,
_DEVICE_POINTS = 1024  # each of at most this many points


def is_nondominated(y: Points, *, maximize: Directions = False) -> np.ndarray:
    """Mask (..., n) of the rows of y (..., n, m) that no other row of their set dominates.

    Tied rows are all kept. A row with NaN is never kept and dominates nothing. `maximize` is a bool, one per
    objective, or the names of a DataFrame's maximised columns. Time is O(n log n) up to three objectives.

    >>> is_nondominated([[1, 2], [2, 2], [1, 2], [0, np.nan]])
    array([ True, False,  True, False])
    """
    return _front_masks(point_sets(y, maximize).values)


def reference_point(y: Points, *, maximize: Directions = False) -> np.ndarray:
    """The default ref (m,) for y (..., n, m): the front's worst finite value plus 10% of its range.

    Where the front has no range, the data's stands in, and failing that 1. A batch gets one point, behind the
    fronts of all its sets.

    >>> reference_point([[1, 3], [2, 2], [3, 1], [9, 9]])
    array([3.2, 3.2])
    """
    values, aim, _ = point_sets(y, maximize)
    ref = _behind_front(values)
    if np.isnan(ref).any():
        raise ValueError(
            "No reference point can be chosen: the front has no finite value in column "
            f"{np.isnan(ref).argmax()} of y. Give at least one complete row of finite values."
        )
    return aim.value(ref)


def hypervolume(
    y: Points,
    ref: ArrayLike | Mapping[str, float] | None = None,
    *,
    maximize: Directions = False,
    approximate: bool = False,
) -> Any:
    """The volume between the rows of y (..., n, m) and ref (m,): a float, or an array (...) for a batch.

    Rows may be dominated or repeated. A row that holds NaN or is not better than `ref` in every objective
    adds nothing, and no rows give 0. `ref` defaults to `reference_point(y)`; volumes compare only at the same
    `ref`. `maximize` is a bool or one per objective. With a DataFrame or a front, both may go by name.
    `y` may also be a `Front`, which knows its directions, or a sequence of fronts or of sets of any sizes.
    Where a front has a target, the distance from it counts, of its points and of `ref` alike.

    The exact volume takes O(n log n) time up to three objectives and O(nᵐ⁻²) above. Work of more than several
    minutes is refused; `approximate=True` allows a repeatable Monte Carlo estimate that is within 1% at three
    standard errors.

    >>> hypervolume([[1, 3], [2, 2]], ref=[4.5, 4.5])
    7.75
    """
    if isinstance(y, Sequence) and any(item is None for item in y):
        # A study that failed has no volume.
        present = [item is not None for item in y]
        known = np.full(len(y), np.nan)
        known[present] = hypervolume([*compress(y, present)], ref, maximize=maximize, approximate=approximate)
        return known
    values, aim, names = point_sets(y, maximize, columns_if_empty=np.asarray(ref).size)
    *batch, n, m = values.shape
    if m > MAX_OBJECTIVES:
        raise ValueError(
            f"y has {m} columns, and a hypervolume takes at most {MAX_OBJECTIVES} objectives. "
            "Each row is one point: is y transposed?"
        )
    point = _behind_front(values) if ref is None else aim.cost(checked_ref(ref, names))
    volumes = _volumes(values.reshape(math.prod(batch), n, m), point, approximate)
    return np.reshape(volumes, batch) if batch else float(volumes[0])


def _volumes(sets: np.ndarray, ref: np.ndarray, approximate: bool) -> np.ndarray:
    """(b,) the volumes of minimised `sets` (b, n, m)."""
    count, n, m = sets.shape
    if count >= _DEVICE_SETS and m in (2, 3) and 0 < n <= _DEVICE_POINTS and _has_gpu():
        on_device = map_rows(_traced_volumes, ref, sets, precision="float64", entries=n * m)
        if np.isfinite(on_device).all():
            return on_device
    if n and not approximate and np.isfinite(sets).all() and count * _steps(n, m) <= MAX_STEPS:
        return np.array([moocore.hypervolume(points, ref) for points in sets])

    fronts = [contributing(points, ref) for points in sets]
    if not approximate and sum(_steps(len(front), m) for front in fronts) > MAX_STEPS:
        raise ValueError(
            f"The exact hypervolume of {max(map(len, fronts)):,} non-dominated points with {m} objectives "
            "could run for hours. Pass approximate=True for an estimate within 1%."
        )
    return np.array([_volume(front, ref, approximate) for front in fronts])


def _has_gpu() -> bool:
    return current_devices()[0].platform == "gpu"


def _traced_volumes(ref: Array, sets: Array) -> Array:
    return jax.vmap(traced_hypervolume, (0, None))(sets, ref)


def _volume(points: np.ndarray, ref: np.ndarray, approximate: bool) -> float:
    if not len(points):
        return 0.0
    if np.isneginf(points).any():
        return math.inf
    if approximate and _steps(*points.shape) > _QUICK_STEPS:
        return estimated_volume(points, ref)
    return moocore.hypervolume(points, ref)


def _steps(n: int, m: int) -> float:
    """The work of moocore's exact algorithm on n non-dominated points, in steps of about 10 ns."""
    if m <= 3 or n <= 12:
        return 0
    if m == 4:
        return n * n / 16
    return math.comb(n + m - 3, m - 3)


def contributing(points: np.ndarray, ref: np.ndarray) -> np.ndarray:
    """The distinct non-dominated rows of minimised points (n, m) that lie below ref."""
    points = points[(points < ref).all(axis=1)]
    return points[_front_mask(points, keep_ties=False)]


def _front_mask(points: np.ndarray, keep_ties: bool = True) -> np.ndarray:
    if np.isfinite(points).all():
        return moocore.is_nondominated(points, keep_weakly=keep_ties)
    # moocore takes finite values only. Ranks keep the order, infinities included.
    mask = ~np.isnan(points).any(axis=1)
    ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in points[mask].T])
    mask[mask] = moocore.is_nondominated(ranks, keep_weakly=keep_ties)
    return mask


def _front_masks(values: np.ndarray) -> np.ndarray:
    masks = np.empty(values.shape[:-1], bool)
    for index in np.ndindex(values.shape[:-2]):
        masks[index] = _front_mask(values[index])
    return masks


def _behind_front(values: np.ndarray) -> np.ndarray:
    """The default ref of minimised values, NaN in a column where the front has no finite value."""
    finite = np.where(np.isfinite(values), values, np.nan)
    worst, extent = _top_and_range(finite[_front_masks(values)])
    if not (extent > 0).all():
        rows = finite[~np.isnan(values).any(axis=-1)]
        extent = np.where(extent > 0, extent, _top_and_range(rows)[1])
    return worst + 0.1 * np.where(extent > 0, extent, 1)


def _top_and_range(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    top = np.fmax.reduce(rows, initial=np.nan)
    return top, top - np.fmin.reduce(rows, initial=np.nan)
