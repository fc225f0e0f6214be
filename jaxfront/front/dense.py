"""The Pareto front of a model, and of its measurements."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from jaxfront.core.chance import shortfalls, unlikeliness
from jaxfront.core.offsets import Offsets
from jaxfront.execution import devices
from jaxfront.front.front import Front
from jaxfront.front.goal import make_goal
from jaxfront.front.search import Search, plan_search, search_together
from jaxfront.front.spacing import front_rows
from jaxfront.front.widening import widened_problem
from jaxfront.interface.arguments import Amounts, TableLike, checked_level, count, one_of
from jaxfront.interface.display import percent
from jaxfront.interface.sizes import MAX_FRONT
from jaxfront.model.batch import over_studies, over_studies_with
from jaxfront.model.model import Model, checked_model, fitted_model
from jaxfront.model.specification import (
    HOPELESS,
    LEVEL,
    chance,
    columns_at,
    columns_of,
    passing_of,
    specification_of,
    stated_specification,
)
from jaxfront.model.support import reasons, survey
from jaxfront.model.validation import held_out_prediction
from jaxfront.space.offsets import chance_offsets
from jaxfront.space.region import Region, make_region

_STARTING_ROWS = 1024
_NEARLY = 0.95  # of the highest chance: the settings that count as the likeliest


class _Request(NamedTuple):
    """The options of `dense_front`, checked."""

    model: Model
    region: Region
    size: int
    perturbation: Amounts | None
    seed: int

    def search(self) -> Search | None:
        """The search that it begins with. None if it ranks a list, or seeks only the chance of passing."""
        if self.region.listed is not None or self.model.blind or self.model.seeks_chance:
            return None
        return _search(self.model, self.region, self.size, self.seed, likeliest=False)

    def front(self, found: np.ndarray | None = None) -> Front:
        """The front, given the settings that `search` has `found`, if it has run."""
        front = front_in(self.model, self.region, size=self.size, seed=self.seed, found=found)
        return replace(front, perturbation=deepcopy(self.perturbation))


def _request(
    model: Model,
    size: int,
    region: str,
    candidates: TableLike | None,
    fixed: Mapping[str, object] | None,
    level: float | None,
    perturbation: Amounts | None,
    seed: int,
) -> _Request:
    size = count(size, "size", MAX_FRONT)
    offsets = chance_offsets(checked_model(model).space, perturbation=perturbation)
    allowed = model_region(model, region, candidates=candidates, fixed=fixed, level=level, offsets=offsets)
    return _Request(model=model, region=allowed, size=size, perturbation=perturbation, seed=seed)


def _searched_together(studies: list[dict[str, Any]]) -> dict[int, Callable[[], Front]]:
    """On an accelerator, the searches of all `studies` at once. A CPU is faster with one study to a core."""
    if devices.on_cpu():
        return {}
    planned = {}
    for i, arguments in enumerate(studies):
        # A study that is refused gets its error from its own call.
        with suppress(ValueError):
            request = _request(**arguments)
            if search := request.search():
                planned[i] = request, search
    found = search_together([search for _, search in planned.values()])
    return {i: partial(planned[i][0].front, settings) for i, settings in zip(planned, found, strict=True)}


@over_studies_with(_searched_together)
def dense_front(
    model: Model,
    *,
    size: int = 1000,
    region: str = "supported",
    candidates: TableLike | None = None,
    fixed: Mapping[str, object] | None = None,
    level: float | None = LEVEL,
    perturbation: Amounts | None = None,
    seed: int = 0,
) -> Front:
    """The Pareto front of the model's predictions: at most `size` evenly spaced points that meet its constraints.

    With one objective that is the best setting, and with constraints alone the one that is likeliest to meet them.

    Args:
        region: "supported" searches where the model may be believed. If that is nowhere, the front is the
            measured settings, denoised and marked unsupported. "bounds" searches the whole space and "hull" the
            convex hull of the rows; both flag each point.
        candidates: the only settings to choose from, as for `predict`.
        fixed: parameters to hold, by name.
        level: the probability with which the true values must meet all the constraints on columns together. If no
            setting reaches it, the front is of the likeliest ones, with a note. None asks only that the predictions
            meet them.
        perturbation: as for `robustness`. If stated, that probability counts imprecise parameters too.

    >>> from jaxfront import fit
    >>> x = np.linspace(-1, 2, 25)
    >>> front = dense_front(fit(x, np.column_stack([x**2, (x - 1) ** 2])))
    >>> len(front), abs(front.x[[0, -1], 0].round(1))
    (1000, array([0., 1.]))
    """
    return _request(model, size, region, candidates, fixed, level, perturbation, seed).front()


def model_region(
    model: Model,
    region: str = "bounds",
    *,
    candidates: TableLike | None = None,
    fixed: Mapping[str, object] | None = None,
    level: float | None = None,
    offsets: Offsets | None = None,
) -> Region:
    """The region of `model` that `dense_front`'s options of these names state."""
    checked_model(model)
    one_of(region, ("supported", "bounds", "hull"), "region")
    allowed = make_region(model.space, model.constraints, fixed=fixed, candidates=candidates)
    allowed = replace(allowed, level=None if level is None else checked_level(level), offsets=offsets)
    if region == "hull":
        return allowed.within_hull_of(fitted_model(model, "region='hull'").settings)
    return replace(allowed, supported_only=region == "supported")


def front_in(
    model: Model, region: Region, *, size: int = 1000, seed: int = 0, found: np.ndarray | None = None
) -> Front:
    """`dense_front` within a `region`. `found` (q, d) are the settings of its first search, if that has run."""
    front = _front_of(model, region, size, seed, found)
    if region.supported_only and not len(front):
        front = _front_of(model, _measured_settings(model, region), size, seed)
        source = "measured settings" if region.candidates is None else "candidates"
        note = f"No setting is supported, so this is the front of the {source}, denoised."
        front = replace(front, notes=(note, *front.notes))
    if not len(front):
        wanted = " and ".join(map(str, model.constraints))
        if model.failed.any():
            wanted = " and ".join(filter(None, [wanted, "a low risk of failure"]))
        if not wanted:
            raise ValueError("No setting was found at which every formula has a value. Narrow the space.")
        advice = "Try region='bounds', or relax them." if region.supported_only else "Relax them."
        raise ValueError(f"No setting was found that meets {wanted}. {advice}")
    front = replace(front, region=region)
    return replace(front, notes=(*level_notes(front), *front.notes))


def level_notes(front: Front) -> list[str]:
    """A note if `front` is of the likeliest settings, since none reaches its level."""
    if front.reaches_level or front.model is None or front.probability is None or front.level is None:
        return []
    highest = front.probability.max()
    which = "this is one" if len(front) == 1 else "these are the best"
    advice = "Widen the limits" if highest < HOPELESS else "Measure more runs there, or widen the limits"
    return [
        f"No setting was found that meets {stated_specification(front.model)} with a chance of {percent(front.level)}, "
        f"so {which} of the likeliest, at {percent(highest)}. {advice}."
    ]


def searched_region(model: Model, region: Region, front: Front) -> Region:
    """The settings that `front_in` chose its `front` from: `region`, unless it had to ask for less."""
    if region.supported_only and not front.supported.any():
        region = _measured_settings(model, region)
    chances = chance(model, front.settings, region.offsets)
    if region.level is not None and chances.max() < region.level:
        region = replace(region, level=min(_NEARLY * chances.max(), chances.min()))
    return region


def _measured_settings(model: Model, region: Region) -> Region:
    """What stands in for a `region` of which nothing is supported."""
    return replace(region, candidates=region.nearest(model.settings[model.measured]), supported_only=False)


def starting_features(model: Model) -> np.ndarray:
    """(n, D) where searches start: at the rows, or for a large table an even sample of them and the measured front."""
    if len(model.y) <= _STARTING_ROWS:
        return model.space.encode(np.unique(model.settings, axis=0))
    stride = -(-len(model.y) // _STARTING_ROWS)
    best = front_rows(model.aim.cost(model.y_used[:20_000]), 256)
    return model.space.encode(np.concatenate([model.settings[::stride], model.settings[best]]))


def _front_of(model: Model, region: Region, size: int, seed: int, found: np.ndarray | None = None) -> Front:
    """The front in `region`, or of its likeliest settings if none reaches its level. It may be empty."""

    def contenders(region: Region, *, likeliest: bool = False) -> np.ndarray:
        if region.supported_only and model.blind:
            return model.settings[:0]
        if region.listed is not None:
            return region.listed
        return _search(model, region, size, seed, likeliest=likeliest).settings()

    if not model.seeks_chance:
        front = front_among(model, region, contenders(region) if found is None else found, size)
        if len(front) or region.level is None or not specification_of(model).names:
            return front
    best = front_among(model, region, contenders(region, likeliest=True), size, likeliest=True)
    highest = chance(model, best.settings, region.offsets).max(initial=0)
    if model.seeks_chance or highest < HOPELESS:
        return best
    # The search for the likeliest setting may have found a narrow part that does reach the level.
    lower = region if region.level is None or highest >= region.level else replace(region, level=_NEARLY * highest)
    return front_among(model, lower, np.vstack([contenders(lower), best.settings]), size)


def _search(model: Model, region: Region, size: int, seed: int, *, likeliest: bool) -> Search:
    goal = make_goal(
        model,
        supported=region.supported_only,
        stretched=True,
        level=region.level,
        offsets=region.offsets,
        likeliest=likeliest,
    )
    resolution = np.zeros(len(model.objectives))
    if region.supported_only and not likeliest:
        # Twice the typical std at a held-out row is the difference that the model can just tell.
        held_out = held_out_prediction(model)
        resolution = 2 * np.nanmedian(held_out.std + goal.stretch * held_out.latent_std, axis=0)
    return plan_search(
        widened_problem(model, goal),
        region,
        starting_features(model),
        size=size,
        seed=seed,
        precision=model.precision,
        entries=model.entries,
        resolution=resolution,
    )


def meets_constraints(model: Model, region: Region, settings: np.ndarray) -> np.ndarray:
    """(q,) whether `settings` (q, d) meet the constraints on columns as surely as `region` asks."""
    passing = passing_of(model)
    if passing is None:
        return np.ones(len(settings), bool)
    if region.level is None:
        return (shortfalls(passing.ranges, columns_at(model, passing, settings), 0) <= 0).all(axis=1)
    return chance(model, settings, region.offsets) >= region.level


def stated_chance(model: Model, region: Region, settings: np.ndarray) -> np.ndarray | None:
    """`Front.probability` (q,) for `settings` (q, d) that were found in `region`."""
    return chance(model, settings, region.offsets) if stated_specification(model).names else None


def front_among(model: Model, region: Region, settings: np.ndarray, size: int, *, likeliest: bool = False) -> Front:
    """The front of those `settings` (q, d) that meet the constraints on columns, or else the `likeliest` one to."""
    seen = survey(model, settings)
    y = seen.prediction.mean
    if likeliest:
        cost = _unlikeliness(model, region, settings)[:, None]
        size = 1
    else:
        cost = np.where(meets_constraints(model, region, settings)[:, None], model.aim.cost(y), np.nan)
    if region.supported_only:
        cost[~seen.supported] = np.nan
    rows = front_rows(cost, size)
    return Front(
        space=model.space,
        objectives=model.objectives,
        maximize=model.maximize,
        settings=settings[rows],
        y=y[rows],
        std=seen.prediction.std[rows],
        supported=seen.supported[rows],
        notes=tuple(reasons(model, seen.failures[rows])),
        model=model,
        probability=stated_chance(model, region, settings[rows]),
        targets=model.targets,
    )


def _unlikeliness(model: Model, region: Region, settings: np.ndarray) -> np.ndarray:
    """(q,) lowest at the likeliest of `settings` (q, d). NaN where a column without doubt is out of its range."""
    passing = passing_of(model, region.offsets)
    assert passing is not None
    columns = columns_at(model, passing, settings)
    ruled_out = (columns.std == 0) & (shortfalls(passing.ranges, columns, 0) > 0)
    return np.where(ruled_out.any(axis=1), np.nan, unlikeliness(passing.ranges, columns))


@over_studies
def measured_front(model: Model) -> Front:
    """The non-dominated rows themselves, noise and all, among those within the bounds that meet the constraints."""
    return measured_front_in(fitted_model(model, "measured_front"), model_region(model))


def measured_front_in(model: Model, region: Region) -> Front:
    """`measured_front` of the rows that `region` admits."""
    feasible = feasible_rows(model, region)
    rows = np.flatnonzero(feasible)
    if not model.seeks_chance:
        rows = front_rows(np.where(feasible[:, None], model.aim.cost(model.y_used), np.nan), len(model.y))
    seen = survey(model, model.settings[rows])
    return Front(
        space=model.space,
        objectives=model.objectives,
        maximize=model.maximize,
        settings=model.settings[rows],
        y=model.y[rows],
        std=np.tile(model.noise_std, (len(rows), 1)),
        supported=seen.supported,
        notes=tuple(reasons(model, seen.failures)),
        model=model,
        region=region,
        probability=stated_chance(model, region, model.settings[rows]),
        targets=model.targets,
    )


def feasible_rows(model: Model, region: Region) -> np.ndarray:
    """(n,) whether `region` admits each row, and its measurements meet the constraints on columns."""
    measured = {name: column.values for name, column in columns_of(model).items()}
    specification = specification_of(model)
    return region.admits(model.settings) & specification.holds(measured, len(model.y))
