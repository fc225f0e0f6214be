"""The front among given settings, judged in one trip to the host."""

import numpy as np

from jaxfront.core.chance import Columns, Ranges, shortfalls, unlikeliness
from jaxfront.execution.pending import Pending
from jaxfront.front.front import Front
from jaxfront.front.spacing import front_rows
from jaxfront.model.model import Model
from jaxfront.model.specification import (
    chance,
    measure_columns,
    passing_of,
    pending_chance,
    stated_specification,
)
from jaxfront.model.support import Survey, pending_survey, reasons
from jaxfront.space.region import Region


def stated_chance(model: Model, region: Region, settings: np.ndarray) -> np.ndarray | None:
    """`Front.probability` (q,) for `settings` (q, d) that were found in `region`."""
    return chance(model, settings, region.offsets) if stated_specification(model).names else None


def front_among(model: Model, region: Region, settings: np.ndarray, size: int, *, likeliest: bool = False) -> Front:
    """The front of those `settings` (q, d) that meet the constraints on columns, or else the `likeliest` one to."""
    passing = passing_of(model, region.offsets if likeliest else None)
    # Without a level to reach, another measure of the columns decides.
    measure = None
    if passing is not None and (likeliest or region.level is None):
        measure = measure_columns(_unlikeliness if likeliest else _worst_shortfall, model, passing, settings)

    def finish(seen: Survey, chances: np.ndarray, measured: np.ndarray) -> Front:
        if likeliest:
            cost = measured[:, None]
        else:
            meets = chances >= (region.level or 0) if measure is None else measured <= 0
            cost = np.where(meets[:, None], model.aim.cost(seen.prediction.mean), np.nan)
        if region.supported_only:
            cost[~seen.supported] = np.nan
        stated = chances if stated_specification(model).names else None
        return surveyed_front(model, settings, seen, stated, front_rows(cost, 1 if likeliest else size))

    parts = pending_survey(model, settings), pending_chance(model, settings, region.offsets), measure
    return Pending(finish, parts).get()


def surveyed_front(
    model: Model, settings: np.ndarray, seen: Survey, probability: np.ndarray | None, rows: np.ndarray
) -> Front:
    """The front of those `rows` of `settings` (q, d), given what was `seen` there and their `probability` (q,)."""
    return Front(
        space=model.space,
        objectives=model.objectives,
        maximize=model.maximize,
        settings=settings[rows],
        y=seen.prediction.mean[rows],
        std=seen.prediction.std[rows],
        supported=seen.supported[rows],
        notes=tuple(reasons(model, seen.failures[rows])),
        model=model,
        probability=None if probability is None else probability[rows],
        targets=model.targets,
    )


def _worst_shortfall(ranges: Ranges, columns: Columns) -> np.ndarray:
    """(q,) at most 0 where the predictions of all `columns` lie in their `ranges`."""
    return np.asarray(shortfalls(ranges, columns, 0).max(axis=1))


def _unlikeliness(ranges: Ranges, columns: Columns) -> np.ndarray:
    """(q,) lowest at the likeliest setting. NaN where a column without doubt is out of its range."""
    ruled_out = (columns.std == 0) & (shortfalls(ranges, columns, 0) > 0)
    return np.where(ruled_out.any(axis=1), np.nan, unlikeliness(ranges, columns))
