"""Sets of objective values as users give them: arrays, data frames, fronts, or sequences of these."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from jaxfront.core.aim import Aim
from jaxfront.interface.arguments import Directions, TableLike, has_settings, is_table, numbers
from jaxfront.interface.frames import as_pandas, is_frame
from jaxfront.model.aims import aim_of
from jaxfront.space.names import maximize_flags
from jaxfront.space.space import default_names

_SNIFFED = 8  # items of a sequence that tell a list of sets from a list of points


class HasObjectives(Protocol):
    """A front or a model."""

    @property
    def y(self) -> np.ndarray:
        """(n, m) its objectives' values."""


Points = TableLike | HasObjectives | Sequence[TableLike | HasObjectives | None]


class PointSets(NamedTuple):
    """Sets of n points with m objectives, all to be minimised."""

    values: np.ndarray  # (..., n, m) the costs under `aim`, with NaN as padding
    aim: Aim
    names: tuple[str, ...]  # (m,)


def point_sets(y: Points | None, maximize: Directions, columns_if_empty: int = 1) -> PointSets:
    """`y` checked. A front knows its directions, which count unless `maximize` states others."""
    if isinstance(y, Sequence) and any(has_settings(item) or is_table(item) for item in y[:_SNIFFED]):
        return _batch([point_sets(item, maximize) for item in y])
    given = as_pandas(y)
    names = None
    targets = getattr(given, "targets", {}) if has_settings(given) else {}
    if has_settings(given):
        names = given.objectives
        if maximize is False:
            maximize = given.maximize
        given = given.y
    elif is_frame(given):
        names = tuple(map(str, given.columns))

    values = numbers(given, "y")
    if values.shape == (0,):
        values = values.reshape(0, columns_if_empty)
    if values.ndim < 2 or not values.shape[-1]:
        raise ValueError(
            f"y has shape {values.shape}; expected (n, m): a row per point and a column per objective. "
            "Write one point as [[a, b]], and one objective as [[a], [b]]."
        )
    names = names or default_names("y", values.shape[-1])
    aim = aim_of(names, np.array(maximize_flags(maximize, names)), targets)
    return PointSets(values=values if maximize is False and not targets else aim.cost(values), aim=aim, names=names)


def _batch(sets: list[PointSets]) -> PointSets:
    """Sets of any sizes as one batch. An empty set goes with any objectives."""
    largest = max(sets, key=lambda one: len(one.values))
    padded = np.full((len(sets), *largest.values.shape), np.nan)
    for room, one in zip(padded, sets, strict=True):
        if not one.values.size:
            continue
        if one.names != largest.names or not np.array_equal(one.aim, largest.aim):
            raise ValueError("The sets in y differ in their objectives or directions, so they cannot share a ref.")
        room[: len(one.values)] = one.values
    return largest._replace(values=padded)
