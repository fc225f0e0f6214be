"""Sets of objective values as users give them: arrays, DataFrames, fronts, or sequences of these."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxfront.interface.arguments import has_settings, is_frame, is_table, numbers
from jaxfront.space.names import maximize_flags
from jaxfront.space.space import default_names


class PointSets(NamedTuple):
    """Sets of n points with m objectives, all to be minimised."""

    values: np.ndarray  # (..., n, m) with maximised columns negated, and NaN as padding
    sign: Any  # (m,) or 1: `values * sign` is in the user's signs
    names: tuple[str, ...]  # (m,)


def point_sets(y: Any, maximize: Any, columns_if_empty: int = 1) -> PointSets:
    """`y` checked. A front knows its directions, which count unless `maximize` states others."""
    if isinstance(y, Sequence) and any(has_settings(item) or is_table(item) for item in y[:8]):
        return _batch([point_sets(item, maximize) for item in y])
    names = None
    if has_settings(y):
        y, names, maximize = y.y, y.objectives, y.maximize if maximize is False else maximize
    elif is_frame(y):
        names = tuple(map(str, y.columns))
    values = numbers(y, "y")
    if values.shape == (0,):
        values = values.reshape(0, columns_if_empty)
    if values.ndim < 2 or not values.shape[-1]:
        raise ValueError(
            f"y has shape {values.shape}; expected (n, m): a row per point and a column per objective. "
            "Write one point as [[a, b]], and one objective as [[a], [b]]."
        )
    names = names or default_names("y", values.shape[-1])
    if maximize is False:
        return PointSets(values, 1.0, names)
    sign = np.where(maximize_flags(maximize, names), -1.0, 1.0)
    return PointSets(values * sign, sign, names)


def _batch(sets: list[PointSets]) -> PointSets:
    """Sets of any sizes as one batch."""
    _, sign, names = first = max(sets, key=lambda one: len(one.values))
    sets = [one if one.values.size else first._replace(values=first.values[:0]) for one in sets]
    if any(one.names != names or np.any(one.sign != sign) for one in sets):
        raise ValueError("The sets in y differ in their objectives or directions, so they cannot share a ref.")
    padded = np.full((len(sets), *first.values.shape), np.nan)
    for room, one in zip(padded, sets, strict=True):
        room[: len(one.values)] = one.values
    return PointSets(padded, sign, names)
