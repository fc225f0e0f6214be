"""The Pareto front of a model, and of its measurements."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxfront.core.link import to_user
from jaxfront.front.goal import make_goal
from jaxfront.front.region import Region, make_region, promising_rows
from jaxfront.front.search import search_front
from jaxfront.front.spacing import front_rows
from jaxfront.interface.arguments import count
from jaxfront.interface.display import Displayed, frame, named
from jaxfront.interface.sizes import MAX_FRONT
from jaxfront.model.batch import over_studies
from jaxfront.model.model import Model, checked_model
from jaxfront.model.support import reasons, survey
from jaxfront.model.validation import held_out_prediction
from jaxfront.space.constraints import AtMost, Linear
from jaxfront.space.domain import make_domain
from jaxfront.space.space import Space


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

    @property
    def parameters(self) -> tuple[str, ...]:
        """(d,) the parameters' names."""
        return self.space.names

    @property
    def x(self) -> Any:
        """(q, d) the parameters: an array, or a DataFrame if there are categories."""
        return self.space.points(self.settings)

    def __len__(self) -> int:
        return len(self.y)

    def summary(self) -> str:
        """How many points there are, how many are supported, and why not all."""
        return "\n".join([f"Front of {len(self):,} points, {self.supported.sum():,} supported", *self.notes])

    def to_frame(self) -> Any:
        """Parameters, objectives, their stds and support. An objective that is a parameter stands once."""
        own = [name not in self.parameters for name in self.objectives]
        names = tuple(name for name in self.objectives if name not in self.parameters)
        columns = named(names, self.y[:, own]), named(names, self.std[:, own], " std")
        return frame(self.space.columns(self.settings), *columns, {"supported": self.supported})


@over_studies
def dense_front(
    model: Model,
    *,
    size: int = 1000,
    region: str = "supported",
    candidates: Any = None,
    fixed: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Front:
    """The Pareto front of the model's predictions: at most `size` evenly spread points that meet its constraints.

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
    size, where = count(size, "size", MAX_FRONT), make_region(checked_model(model), region, candidates, fixed)
    if where.supported and not all(output.predictable for output in model.outputs):
        found = model.settings[:0]
    else:
        found = _searched(model, where, size, seed) if where.listed is None else where.listed
    front = front_among(model, found, size, supported=where.supported)
    if where.supported and not len(front):
        source = "measured settings" if candidates is None else "candidates"
        note = f"No setting is supported, so this is the front of the {source}, denoised."
        front = front_among(model, where.fallback, size, supported=False, note=note)
    if not len(front):
        advice = "Try region='bounds', or relax them." if where.supported else "Relax them."
        raise ValueError(f"No setting was found that meets {', '.join(map(str, model.constraints))}. {advice}")
    return front


def _searched(model: Model, where: Region, size: int, seed: int) -> np.ndarray:
    goal = make_goal(model, supported=where.supported, stretched=True)
    # Twice the typical std at a held-out row is the difference that the model can just tell.
    held_out = held_out_prediction(model)
    resolution = 2 * np.nanmedian(held_out.std + goal.stretch * held_out.latent_std, axis=0)
    features = search_front(
        goal,
        where.domain,
        model.space.encode(promising_rows(model)),
        size=size,
        seed=seed,
        precision=model.precision,
        entries=model.entries,
        resolution=resolution * where.supported,
    )
    return where.domain.settings(features)


def front_among(model: Model, settings: np.ndarray, size: int, *, supported: bool, note: str | None = None) -> Front:
    """The front of those `settings` (q, d) that meet the constraints on columns and, if asked, are `supported`."""
    seen = survey(model, settings)
    columns = {o.name: to_user(o.link, mean) for o, mean in zip(model.outputs, seen.latent_mean.T, strict=True)}
    y = seen.prediction.mean
    allowed = meets_limits(model, columns | named(model.objectives, y), len(y)) & (seen.supported | (not supported))
    rows = front_rows(np.where(allowed[:, None], y * model.sign, np.nan), size)
    notes = ([note] if note else []) + reasons(model, seen.failures[rows])
    parts = settings[rows], y[rows], seen.prediction.std[rows], seen.supported[rows]
    return Front(model.space, model.objectives, model.maximize, *parts, tuple(notes), model)


@over_studies
def measured_front(model: Model) -> Front:
    """The non-dominated rows themselves, noise and all, among those that are complete and meet the constraints."""
    columns = {output.name: output.values for output in checked_model(model).outputs} | named(model.objectives, model.y)
    domain = make_domain(model.space, model.constraints)
    allowed = meets_limits(model, columns, len(model.y), parameters=True) & domain.within_walls(model.settings, 0.01)
    rows = front_rows(np.where(allowed[:, None], model.y * model.sign, np.nan), len(model.y))
    std, seen = np.tile(model.noise_std, (len(rows), 1)), survey(model, model.settings[rows])
    parts = model.settings[rows], model.y[rows], std, seen.supported
    return Front(model.space, model.objectives, model.maximize, *parts, tuple(reasons(model, seen.failures)), model)


def meets_limits(model: Model, columns: dict[str, np.ndarray], rows: int, *, parameters: bool = False) -> np.ndarray:
    if parameters:
        columns = columns | named(model.parameters, model.settings)
    meets = np.ones(rows, bool)
    for c in model.constraints:
        if not isinstance(c, Linear) and c.column in columns:
            meets &= columns[c.column] <= c.value if isinstance(c, AtMost) else columns[c.column] >= c.value
    return meets
