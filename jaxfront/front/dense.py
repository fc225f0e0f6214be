"""The Pareto front of a model, and of its measurements."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from jaxfront.core.aim import Aim
from jaxfront.core.chance import shortfalls, unlikeliness
from jaxfront.core.offsets import Offsets
from jaxfront.front.goal import make_goal
from jaxfront.front.search import search_front
from jaxfront.front.spacing import front_rows
from jaxfront.interface.arguments import Amounts, TableLike, checked_level, count, one_of, positions
from jaxfront.interface.display import Displayed, frame, named, percent
from jaxfront.interface.sizes import MAX_FRONT
from jaxfront.model.batch import over_studies
from jaxfront.model.model import Model, aim_of, checked_model, fitted_model, goals_of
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
from jaxfront.model.tolerance import tolerances
from jaxfront.model.validation import held_out_prediction
from jaxfront.space.offsets import chance_offsets
from jaxfront.space.region import Region, make_region
from jaxfront.space.space import Space

if TYPE_CHECKING:
    from pandas import DataFrame

_STARTING_ROWS = 1024
_NEARLY = 0.95  # of the highest chance: the settings that count as the likeliest
_FEW = 0.05  # of a front's points
_NO_LIST = "A front is not a list of points. Use its .x, .y or .to_frame()."


@dataclass(frozen=True, repr=False, eq=False)
class Front(Displayed):
    """q non-dominated points, from best to worst in the first objective, in the user's units and signs.

    A slice, a mask or positions give a front of those points: `front[:10]`, `front[front.y[:, 0] < 1]`.
    """

    space: Space
    objectives: tuple[str, ...]  # (m,)
    maximize: np.ndarray  # (m,)
    settings: np.ndarray  # (q, d) with a category as the position of its label
    y: np.ndarray  # (q, m)
    std: np.ndarray  # (q, m) without measurement noise; for measured rows, the noise
    supported: np.ndarray  # (q,) whether the model may be believed there
    notes: tuple[str, ...] = ()  # why points are not supported, or fall short of the level
    model: Model | None = None
    region: Region | None = None  # where it was searched for
    probability: np.ndarray | None = None  # (q,) of meeting all the constraints on columns; None if there are none
    targets: Mapping[str, float] = field(default_factory=dict)  # for the objectives that are to be near a value
    perturbation: Amounts | None = None  # the imprecision that `probability` counts, as it was stated

    @property
    def parameters(self) -> tuple[str, ...]:
        """(d,) the parameters' names."""
        return self.space.names

    @property
    def aim(self) -> Aim:
        """What is wanted of each objective: `aim.cost(y)` is to be minimised."""
        aim = aim_of(self.objectives, self.maximize, self.targets)
        return aim._replace(hit=self.model.aim.hit).facing(self.y) if self.model and self.targets else aim

    @property
    def goals(self) -> tuple[str, ...]:
        """(m,) what is wanted of each objective in words, such as "maximise" or "aim at 65"."""
        return goals_of(self.objectives, self.maximize, self.targets) if self.model is None else self.model.goals

    @property
    def level(self) -> float | None:
        """The probability with which the constraints were to hold; None if it was enough for the predictions to."""
        return None if self.region is None else self.region.level

    @property
    def reaches_level(self) -> bool:
        """Whether the points meet the constraints as surely as was asked. If not, they are the likeliest settings."""
        return self.probability is None or self.level is None or bool(np.all(self.probability >= self.level))

    @property
    def beyond_measured(self) -> np.ndarray:
        """(q, m) whether each prediction is clearly better than every measurement, so that none confirms it."""
        model = self.model
        if model is None or model.seeks_chance:
            return np.zeros(self.y.shape, bool)
        aim = self.aim
        gain = np.nanmin(aim.cost(model.y_used), axis=0) - aim.cost(self.y)
        modelled = [output is not None and output.link.scale != 0 for output in model.objective_outputs]
        # A target mostly lies between measurements, where coming nearer than any of them is no extrapolation.
        outside = (self.y < np.nanmin(model.y_used, axis=0)) | (self.y > np.nanmax(model.y_used, axis=0))
        return (gain > tolerances(model)) & outside & modelled

    @property
    def warnings(self) -> list[str]:
        """A sentence for each objective in which more than a few points promise what no measurement confirms."""
        counts = self.beyond_measured[self.supported].sum(axis=0)
        return [
            f"Take care {f'at {count:,} of {len(self):,} points' if len(self) > 1 else 'here'}: the model promises a "
            f"better {name!r} than any run has measured, so nothing confirms it."
            for name, count in zip(self.objectives, counts, strict=True)
            if count > _FEW * len(self)
        ]

    @property
    def allowed(self) -> Region:
        """`region`, or for a front that was put together by hand, its model's."""
        return self.region or make_region(self.space, () if self.model is None else self.model.constraints)

    @property
    def x(self) -> Any:
        """(q, d) the parameters: an array, or a DataFrame if there are categories."""
        return self.space.points(self.settings)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, index: slice | ArrayLike) -> Self:
        return self.take(positions(index, len(self)))

    # With `__getitem__` alone, Python and NumPy would take a front for endlessly nested lists.
    def __iter__(self) -> NoReturn:
        raise TypeError(_NO_LIST)

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError(_NO_LIST)

    def take(self, rows: np.ndarray) -> Self:
        """The front of the points at the positions `rows`. Its notes are still those of the whole search."""
        return replace(
            self,
            settings=self.settings[rows],
            y=self.y[rows],
            std=self.std[rows],
            supported=self.supported[rows],
            probability=None if self.probability is None else self.probability[rows],
        )

    def summary(self) -> str:
        """How many points there are, how many are supported and why not all, and their chance."""
        heading = f"Front of {len(self):,} points, {self.supported.sum():,} supported"
        if len(self) == 1:
            best = "likeliest" if self.model is not None and self.model.seeks_chance else "best"
            subject = f"The {best} setting" if best == "likeliest" or len(self.objectives) == 1 else "One setting"
            heading = f"{subject}, which is {'supported' if self.supported[0] else 'not supported'}"
        return "\n".join([heading, *self.chance_notes, *self.notes, *self.warnings])

    @property
    def chance_notes(self) -> list[str]:
        """A sentence on the points' chance of meeting the constraints, if there are any."""
        if self.probability is None or not len(self):
            return []
        least = percent(self.probability.min())
        if len(self) == 1:
            return [f"Its chance of meeting the constraints is {least}."]
        return [f"The lowest chance of meeting the constraints is {least}."]

    def to_frame(self) -> "DataFrame":
        """Parameters, objectives, their stds, chance and support. An objective that is a parameter stands once."""
        own = [name not in self.parameters for name in self.objectives]
        names = tuple(name for name in self.objectives if name not in self.parameters)
        return frame(
            self.space.columns(self.settings),
            named(names, self.y[:, own]),
            named(names, self.std[:, own], " std"),
            {} if self.probability is None else {"probability": self.probability},
            {"supported": self.supported},
        )


@over_studies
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
    size = count(size, "size", MAX_FRONT)
    offsets = chance_offsets(checked_model(model).space, perturbation=perturbation)
    allowed = model_region(model, region, candidates=candidates, fixed=fixed, level=level, offsets=offsets)
    return replace(front_in(model, allowed, size=size, seed=seed), perturbation=deepcopy(perturbation))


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
    if level is not None:
        allowed = replace(allowed, level=checked_level(level), offsets=offsets)
    if region == "hull":
        return allowed.within_hull_of(fitted_model(model, "region='hull'").settings)
    return replace(allowed, supported_only=region == "supported")


def front_in(model: Model, region: Region, *, size: int = 1000, seed: int = 0) -> Front:
    """`dense_front` within a `region`."""
    front = _front_of(model, region, size, seed)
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
    if front.probability is not None and region.level is not None and front.probability.max() < region.level:
        region = replace(region, level=min(_NEARLY * front.probability.max(), front.probability.min()))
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


def _front_of(model: Model, region: Region, size: int, seed: int) -> Front:
    """The front in `region`, or of its likeliest settings if none reaches its level. It may be empty."""

    def contenders(region: Region, *, likeliest: bool = False) -> np.ndarray:
        if region.supported_only and model.blind:
            return model.settings[:0]
        return _searched(model, region, size, seed, likeliest=likeliest) if region.listed is None else region.listed

    if not model.seeks_chance:
        front = front_among(model, region, contenders(region), size)
        if len(front) or region.level is None or front.probability is None:
            return front
    best = front_among(model, region, contenders(region, likeliest=True), size, likeliest=True)
    if model.seeks_chance or best.probability is None or best.probability.max(initial=0) < HOPELESS:
        return best
    # The search for the likeliest setting may have found a narrow part that does reach the level.
    reached = best.probability[0] >= region.level
    lower = region if reached else replace(region, level=_NEARLY * best.probability[0])
    return front_among(model, lower, np.vstack([contenders(lower), best.settings]), size)


def _searched(model: Model, region: Region, size: int, seed: int, *, likeliest: bool) -> np.ndarray:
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
    return search_front(
        goal,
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
