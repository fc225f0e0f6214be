"""The Pareto front of a model, and of its measurements."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxfront.core.link import to_user
from jaxfront.front.goal import make_goal
from jaxfront.front.search import search_front
from jaxfront.front.spacing import front_rows
from jaxfront.interface.arguments import TableLike, count, one_of
from jaxfront.interface.display import Displayed, frame, named
from jaxfront.interface.sizes import MAX_FRONT
from jaxfront.model.batch import over_studies
from jaxfront.model.model import Model, checked_model, fitted_model
from jaxfront.model.predict import exact_values
from jaxfront.model.specification import columns_of, specification_of
from jaxfront.model.support import reasons, survey
from jaxfront.model.validation import held_out_prediction
from jaxfront.space.region import Region, make_region
from jaxfront.space.space import Space

if TYPE_CHECKING:
    from pandas import DataFrame

_STARTING_ROWS = 1024


@dataclass(frozen=True, repr=False, eq=False)
class Front(Displayed):
    """q non-dominated points, from best to worst in the first objective, in the user's units and signs."""

    space: Space
    objectives: tuple[str, ...]  # (m,)
    maximize: np.ndarray  # (m,)
    settings: np.ndarray  # (q, d) with a category as the position of its label
    y: np.ndarray  # (q, m)
    std: np.ndarray  # (q, m) without measurement noise; for measured rows, the noise
    supported: np.ndarray  # (q,) whether the model may be believed there
    notes: tuple[str, ...] = ()  # why points are not supported
    model: Model | None = None
    region: Region | None = None  # where it was searched for

    @property
    def parameters(self) -> tuple[str, ...]:
        """(d,) the parameters' names."""
        return self.space.names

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

    def summary(self) -> str:
        """How many points there are, how many are supported, and why not all."""
        return "\n".join([f"Front of {len(self):,} points, {self.supported.sum():,} supported", *self.notes])

    def to_frame(self) -> "DataFrame":
        """Parameters, objectives, their stds and support. An objective that is a parameter stands once."""
        own = [name not in self.parameters for name in self.objectives]
        names = tuple(name for name in self.objectives if name not in self.parameters)
        return frame(
            self.space.columns(self.settings),
            named(names, self.y[:, own]),
            named(names, self.std[:, own], " std"),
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
    seed: int = 0,
) -> Front:
    """The Pareto front of the model's predictions: at most `size` evenly spaced points that meet its constraints.

    Args:
        region: "supported" searches where the model may be believed. If that is nowhere, the front is the
            measured settings, denoised and marked unsupported. "bounds" searches the whole space and "hull" the
            convex hull of the rows; both flag each point.
        candidates: the only settings to choose from, as for `predict`.
        fixed: parameters to hold, by name.

    >>> from jaxfront import fit
    >>> x = np.linspace(-1, 2, 25)
    >>> front = dense_front(fit(x, np.column_stack([x**2, (x - 1) ** 2])))
    >>> len(front), abs(front.x[[0, -1], 0].round(1))
    (1000, array([0., 1.]))
    """
    size = count(size, "size", MAX_FRONT)
    return front_in(model, model_region(model, region, candidates=candidates, fixed=fixed), size=size, seed=seed)


def model_region(
    model: Model,
    region: str = "bounds",
    *,
    candidates: TableLike | None = None,
    fixed: Mapping[str, object] | None = None,
) -> Region:
    """The region of `model` that `dense_front`'s options of these names state."""
    checked_model(model)
    one_of(region, ("supported", "bounds", "hull"), "region")
    allowed = make_region(model.space, model.constraints, fixed=fixed, candidates=candidates)
    if region == "hull":
        return allowed.within_hull_of(fitted_model(model, "region='hull'").settings)
    return replace(allowed, supported_only=region == "supported")


def front_in(model: Model, region: Region, *, size: int = 1000, seed: int = 0) -> Front:
    """`dense_front` within a `region`."""
    if region.supported_only and not all(output.predictable for output in model.outputs):
        settings = model.settings[:0]
    elif region.listed is None:
        settings = _searched(model, region, size, seed)
    else:
        settings = region.listed
    front = _front_among(model, settings, size, supported_only=region.supported_only)
    if region.supported_only and not len(front):
        front = _front_among(model, region.nearest(model.settings[model.measured]), size, supported_only=False)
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
    return replace(front, region=region)


def searched_region(model: Model, region: Region, front: Front) -> Region:
    """The settings that `front_in` chose its `front` from: `region`, or where none of it is supported, the rows."""
    if region.supported_only and not front.supported.any():
        return replace(region, candidates=region.nearest(model.settings[model.measured]), supported_only=False)
    return region


def starting_features(model: Model) -> np.ndarray:
    """(n, D) where searches start: at the rows, or for a large table an even sample of them and the measured front."""
    if len(model.y) <= _STARTING_ROWS:
        return model.space.encode(np.unique(model.settings, axis=0))
    stride = -(-len(model.y) // _STARTING_ROWS)
    best = front_rows(model.y_used[:20_000] * model.sign, 256)
    return model.space.encode(np.concatenate([model.settings[::stride], model.settings[best]]))


def _searched(model: Model, region: Region, size: int, seed: int) -> np.ndarray:
    goal = make_goal(model, supported=region.supported_only, stretched=True)
    resolution = np.zeros(len(model.objectives))
    if region.supported_only:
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


def _front_among(model: Model, settings: np.ndarray, size: int, *, supported_only: bool) -> Front:
    """The front of those `settings` (q, d) whose predictions meet the constraints on columns."""
    seen = survey(model, settings)
    y = seen.prediction.mean
    columns = {output.name: to_user(output.link, seen.latent_mean[:, k]) for k, output in enumerate(model.outputs)}
    columns |= {name: exact_values(result.formula, settings) for name, result in model.results.items()}
    columns |= named(model.objectives, y)
    allowed = specification_of(model).holds(columns, len(y))
    if supported_only:
        allowed &= seen.supported
    rows = front_rows(np.where(allowed[:, None], y * model.sign, np.nan), size)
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
    )


@over_studies
def measured_front(model: Model) -> Front:
    """The non-dominated rows themselves, noise and all, among those within the bounds that meet the constraints."""
    return measured_front_in(fitted_model(model, "measured_front"), model_region(model))


def measured_front_in(model: Model, region: Region) -> Front:
    """`measured_front` of the rows that `region` admits."""
    rows = front_rows(np.where(feasible_rows(model, region)[:, None], model.y_used * model.sign, np.nan), len(model.y))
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
    )


def feasible_rows(model: Model, region: Region) -> np.ndarray:
    """(n,) whether `region` admits each row, and its measurements meet the constraints on columns."""
    measured = {name: column.values for name, column in columns_of(model).items()}
    specification = specification_of(model)
    return region.admits(model.settings) & specification.holds(measured, len(model.y))
