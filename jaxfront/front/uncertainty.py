"""How sure the front is: the fronts of functions drawn from the model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from jaxfront.execution.devices import each_on_one_device
from jaxfront.execution.progress import progress
from jaxfront.front.attainment import MAX_OBJECTIVES, Attainment, make_attainment
from jaxfront.front.draw_fronts import DrawSearch
from jaxfront.front.draws import DrawBatch, draw_batches
from jaxfront.front.front import Front
from jaxfront.front.hypervolume import hypervolume, reference_point
from jaxfront.front.within import front_in, model_region, searched_region
from jaxfront.interface.arguments import Amounts, TableLike, checked_level, count, numbers
from jaxfront.interface.display import Displayed, frame
from jaxfront.model.aims import aim_of
from jaxfront.model.batch import over_studies
from jaxfront.model.model import Model, fitted_model
from jaxfront.model.specification import LEVEL
from jaxfront.model.tolerance import tolerances
from jaxfront.space.names import amounts, per_name
from jaxfront.space.offsets import chance_offsets
from jaxfront.space.region import Region

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_DRAWS = 10_000


@dataclass(frozen=True, repr=False, eq=False)
class FrontUncertainty(Displayed):
    """The fronts of S functions that could each be the true one, in the user's units and signs.

    A surface (k, m) holds the corners of a staircase, from best to worst in the first objective. In surfaces and
    `fronts`, a distance from a target is laid off on the side of it where the predictions' front lies.
    """

    model: Model
    region: Region
    front: Front  # of the predictions
    fronts: tuple[np.ndarray, ...]  # (S,) each draw's (k, m); empty if it meets the constraints nowhere
    hypervolumes: np.ndarray  # (S,) within 1% above three objectives, else exact
    ref: np.ndarray  # (m,)
    tolerance: np.ndarray  # (m,) the default of `probability_optimal`
    notes: tuple[str, ...]
    batches: tuple[DrawBatch, ...]  # the drawn functions

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """(low, high) holding the true front's hypervolume with probability `level`."""
        low, high = np.quantile(self.hypervolumes, [(1 - checked_level(level)) / 2, (1 + level) / 2])
        return float(low), float(high)

    def attainment(self, probability: float) -> np.ndarray:
        """The surface (k, m) that the true front reaches or beats with this `probability`, point by point."""
        if self._attainment is None:
            raise ValueError(
                f"There are {len(self.ref)} objectives, and attainment surfaces take at most {MAX_OBJECTIVES}. "
                "Use hypervolumes, or probability_optimal."
            )
        share = 1 if probability == 1 else checked_level(probability, "probability")
        return self.front.aim.value(self._attainment.surface(share))

    def band(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """The optimistic and pessimistic surfaces, between which the true front passes with probability `level`."""
        return self.attainment((1 - checked_level(level)) / 2), self.attainment((1 + level) / 2)

    @property
    def vorobev(self) -> np.ndarray | None:
        """The Vorob'ev expectation (k, m): the surface with the mean hypervolume. None above three objectives."""
        return None if self.threshold is None else self.attainment(self.threshold)

    @property
    def threshold(self) -> float | None:
        """The probability with which the Vorob'ev expectation is attained."""
        return self._vorobev[0]

    @property
    def deviation(self) -> float | None:
        """The Vorob'ev deviation: the mean volume between a draw's front and the expectation."""
        return self._vorobev[1]

    @cached_property
    def _attainment(self) -> Attainment | None:
        aim = self.front.aim
        if len(self.ref) > MAX_OBJECTIVES:
            return None
        return make_attainment([aim.cost(y) for y in self.fronts], aim.cost(self.ref))

    @cached_property
    def _vorobev(self) -> tuple[float | None, float | None]:
        return (None, None) if self._attainment is None else self._attainment.vorobev()

    def values(self, x: TableLike) -> np.ndarray:
        """The drawn objectives (S, q, m) at `x`: points, as for `predict`."""
        features = self.model.space.encode(self.model.space.settings(x))
        plain = aim_of(self.model.objectives, np.zeros(len(self.ref), bool), {})
        batches = [batch._replace(goal=replace(batch.goal, aim=plain)) for batch in self.batches]
        return np.concatenate([batch.at_common(features)[0] for batch in batches])

    def probability_optimal(self, x: TableLike, tolerance: Amounts | None = None) -> np.ndarray:
        """(q,) the share of draws in which each point of `x` meets the constraints and nothing beats it.

        To beat it, a setting must be no worse in any objective and better in one by more than its `tolerance`. Among
        listed settings that defaults to 0. In a continuous space, where no one point is exactly optimal, it defaults
        to the tolerance of `robustness`. A point that the search rules out, by the space, the constraints, `fixed` or
        `candidates`, has probability 0.
        """
        model = self.model
        settings = model.space.settings(x)
        margin = amounts(tolerance, model.objectives, "tolerance", self.tolerance)
        # A point must not beat itself by the rounding of a second evaluation.
        margin = margin + np.sqrt(np.finfo(model.precision).eps) * np.nanstd(model.y_used, axis=0)
        features = model.space.encode(settings)
        fronts = iter(self.fronts)
        wins = np.zeros(len(settings))
        for batch in self.batches:
            for y, violation, front in zip(*batch.at_common(features), fronts, strict=False):
                wins += (violation == 0) & ~_beaten(y, model.aim.cost(front), margin)
        return np.where(self.region.contains(settings), wins / len(self.fronts), 0)

    @cached_property
    def probability(self) -> np.ndarray:
        """`probability_optimal` (q,) for the points of `front`."""
        return self.probability_optimal(self.front.x)

    def summary(self) -> str:
        """The hypervolume's interval and the Vorob'ev deviation."""
        low, high = self.interval()
        ref = ", ".join(f"{value:.4g}" for value in self.ref)
        lines = [
            f"Fronts of {len(self.fronts):,} draws",
            f"Hypervolume at ({ref}): {np.median(self.hypervolumes):.4g} (95%: {low:.4g} to {high:.4g})",
        ]
        if self.deviation is not None and self.hypervolumes.any():
            lines.append(f"Vorob'ev deviation: {self.deviation / self.hypervolumes.mean():.1%} of the hypervolume")
        return "\n".join([*lines, *self.notes])

    def to_frame(self) -> "DataFrame":
        """The table of the predictions' front, with each point's probability of being Pareto-optimal."""
        return frame(dict(self.front.to_frame()), {"probability optimal": self.probability})


@over_studies
def front_uncertainty(
    model: Model,
    *,
    draws: int = 200,
    ref: Amounts | None = None,
    region: str = "supported",
    candidates: TableLike | None = None,
    fixed: Mapping[str, object] | None = None,
    level: float | None = LEVEL,
    perturbation: Amounts | None = None,
    front: Front | None = None,
    seed: int = 0,
) -> FrontUncertainty:
    """Draw functions from the model and find the front of each, to see what the true front may be.

    `region`, `candidates`, `fixed`, `level` and `perturbation` are as for `dense_front`, so by default this is about
    the best that can be reached where the model may be believed and the constraints are likely to hold. `ref` defaults
    to the `reference_point` of the predictions' front. If you have that `front` from `dense_front` with the same
    options, passing it saves a search, and its level and perturbation count.

    >>> from jaxfront import fit
    >>> x = np.linspace(-1, 2, 25)
    >>> model = fit(x, np.column_stack([x**2, (x - 1) ** 2]))
    >>> np.round(front_uncertainty(model, draws=10, ref=[1, 1]).interval(), 2)
    array([0.83, 0.83])
    """
    draws = count(draws, "draws", MAX_DRAWS)
    stated = _stated_ref(fitted_model(model, "front_uncertainty", "a process to draw functions from"), ref)
    if model.seeks_chance:
        raise ValueError(
            "The model has constraints and no objective, so there is no trade-off to be unsure of. "
            "dense_front(model).probability is the chance of meeting them, and window(model) says where they hold."
        )
    offsets = chance_offsets(model.space, perturbation=perturbation)
    allowed = model_region(model, region, candidates=candidates, fixed=fixed, level=level, offsets=offsets)
    if front is None:
        front = front_in(model, allowed, seed=seed)
    elif not _belongs(front, model, allowed):
        raise ValueError("front must be the dense_front of this model, with the same region, candidates and fixed.")
    allowed = replace(allowed, level=front.level, offsets=front.allowed.offsets)
    ref = np.where(np.isnan(stated), _default_ref(model, front), stated)

    searched = searched_region(model, allowed, front)
    search = DrawSearch(model, searched, front, seed)
    batches = tuple(draw_batches(model, draws, seed))
    finished = each_on_one_device([partial(search.fronts, batch) for batch in batches])
    found = [y for fronts in progress(finished, "Drawing fronts", len(batches)) for y in fronts]
    fronts = [y[np.lexsort(y.T[::-1])] for y in found]

    notes = list(front.notes)
    if empty := sum(not len(y) for y in fronts):
        notes.append(f"In {empty:,} of {draws:,} draws no setting meets the constraints.")
    return FrontUncertainty(
        model=model,
        region=allowed,
        front=front,
        fronts=tuple(map(front.aim.value, fronts)),
        hypervolumes=np.array([hypervolume(y, model.aim.cost(ref), approximate=True) for y in fronts]),
        ref=ref,
        tolerance=tolerances(model) if searched.listed is None else np.zeros(len(ref)),
        notes=tuple(notes),
        batches=batches,
    )


def _belongs(front: Front, model: Model, region: Region) -> bool:
    """Whether `front` could be the dense front of `model` in `region`."""
    if not isinstance(front, Front) or front.model is not model:
        return False
    if region.supported_only and front.supported.any() and not front.supported.all():
        return False
    return bool(region.contains(front.settings).all())


def _stated_ref(model: Model, ref: Amounts | None) -> np.ndarray:
    """(m,) with NaN where it is not stated."""
    entries = per_name(ref, model.objectives, "ref")
    stated = numbers([np.nan if entry is None else entry for entry in entries], "ref")
    if stated.ndim != 1 or not np.isfinite(stated[[entry is not None for entry in entries]]).all():
        raise ValueError(f"ref is {ref!r}; expected a finite number for each of {list(model.objectives)}.")
    return stated


def _default_ref(model: Model, front: Front) -> np.ndarray:
    """The rows, moved behind the front, give it a range in an objective where it has none."""
    aim = front.aim
    cost = aim.cost(front.y)
    return aim.value(reference_point(np.concatenate([cost, np.fmax(aim.cost(model.y_used), cost.max(axis=0))])))


def _beaten(y: np.ndarray, front: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """(q,) whether a point of `front` (k, m) is nowhere above `y` (q, m), and somewhere below by over `margin`."""
    beaten = ~np.isfinite(y).all(axis=1)
    columns = np.ascontiguousarray(front.T)
    for start in range(0, len(y), 256):
        part = y[start : start + 256].T[..., None]
        no_worse = (columns[:, None] <= part).all(axis=0)
        clearly_better = (columns[:, None] < part - margin[:, None, None]).any(axis=0)
        beaten[start : start + 256] |= (no_worse & clearly_better).any(axis=1)
    return beaten
