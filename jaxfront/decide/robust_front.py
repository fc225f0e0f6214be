"""The front with robustness as one more objective."""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxfront.core.around import Around
from jaxfront.core.linalg import Field
from jaxfront.core.noise import Noise, repeatability
from jaxfront.core.offsets import Offsets
from jaxfront.core.proposals import BREED, FILL, Round
from jaxfront.core.search import ROWS, capacity, evaluate_problem, fills, polish, scattered_descent
from jaxfront.core.surrogate import objective_noise_stds, objective_stds
from jaxfront.decide.neighbours import plan_around
from jaxfront.decide.robustness import Robustness, robustness
from jaxfront.execution.tiling import map_rows
from jaxfront.front.among import stated_chance, surveyed_front
from jaxfront.front.front import Front
from jaxfront.front.goal import Goal, make_goal
from jaxfront.front.search import plan_search
from jaxfront.front.spacing import front_rows
from jaxfront.front.widening import widened_problem
from jaxfront.front.within import front_in, level_notes, model_region, searched_region, starting_features
from jaxfront.interface.arguments import Amounts, TableLike, count, one_of
from jaxfront.interface.display import frame, named
from jaxfront.interface.sizes import MAX_FRONT
from jaxfront.model.batch import over_studies
from jaxfront.model.model import Model, checked_model
from jaxfront.model.specification import LEVEL
from jaxfront.model.support import survey
from jaxfront.model.tolerance import tolerances
from jaxfront.space.offsets import chance_offsets, make_offsets
from jaxfront.space.region import Region
from jaxfront.space.space import Space

if TYPE_CHECKING:
    from pandas import DataFrame

# The search steers by this many offsets, the first of the sequence. What it finds is scored with all of them.
_STEERING_OFFSETS = 32
_FROM_FRONT = 256  # points of the plain front in the sweep
_SCORED_WHOLE = 4096  # a list of up to this many settings is scored with all the offsets, so its front is exact


class RobustnessOptions(NamedTuple):
    """The options of `robustness`, so that a front and what is made of it score alike."""

    perturbation: Amounts | None = None
    tolerance: Amounts | None = None
    samples: int = 2000
    relative: Sequence[str] = ()
    distribution: str = "normal"
    offsets: TableLike | None = None
    seed: int = 0

    def updated(self, **given: object) -> "RobustnessOptions":
        """These options, with those `given` that are not None. `perturbation` and `offsets` replace each other."""
        changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        if changes.keys() & {"perturbation", "offsets"}:
            changes = {"perturbation": None, "offsets": None} | changes
        return self._replace(**changes)

    def chance_offsets(self, space: Space) -> Offsets | None:
        """The offsets under which constraints must hold; None unless an imprecision is stated."""
        return chance_offsets(
            space,
            perturbation=self.perturbation,
            relative=self.relative,
            distribution=self.distribution,
            offsets=self.offsets,
        )

    def at(self, model: Model, x: TableLike) -> Robustness:
        """The robustness of `model` at the points `x`."""
        return robustness(model, x, **self._asdict())


@dataclass(frozen=True, repr=False, eq=False)
class RobustFront(Front):
    """q points that nothing beats in every objective and in robustness too."""

    robustness: Robustness = field(kw_only=True)  # of the q points
    options: RobustnessOptions = field(kw_only=True)  # that gave it
    against: str = field(kw_only=True, default="perturbation")  # or "noise"
    noise_std: np.ndarray = field(kw_only=True)  # (q, m) the scatter from run to run

    @property
    def score(self) -> np.ndarray:
        """(q,) from 0 to 1: the added objective, which is maximised."""
        if self.against == "noise":
            return repeatability(self.noise_std, self.robustness.tolerance)
        return self.robustness.score

    def take(self, rows: np.ndarray) -> Self:
        """The front of the points at the positions `rows`, with their scores."""
        return replace(super().take(rows), robustness=self.robustness.take(rows), noise_std=self.noise_std[rows])

    def summary(self) -> str:
        """How many points there are, and the range of their scores."""
        heading = f"Robust front of {len(self):,} points, {self.supported.sum():,} supported"
        if self.against == "noise" and len(self):
            scores = f"Repeatability runs from {self.score.min():.2f} to {self.score.max():.2f}"
            return "\n".join([heading, scores, *self.chance_notes, *self.notes])
        return "\n".join([heading, *self.robustness.summary().splitlines()[1:], *self.chance_notes, *self.notes])

    def to_frame(self) -> "DataFrame":
        """The front's table, then each objective's spread or noise, and the scores."""
        if self.against == "noise":
            noise = named(self.objectives, self.noise_std, " noise")
            return frame(dict(super().to_frame()), noise, {"repeatability": self.score})
        scores = {"robustness": self.score, "confidence": self.robustness.confidence}
        return frame(dict(super().to_frame()), named(self.objectives, self.robustness.spread, " spread"), scores)


def options_of(front: Front) -> RobustnessOptions:
    """The options by which `front` was scored, or else the imprecision that it was found under."""
    return front.options if isinstance(front, RobustFront) else RobustnessOptions(perturbation=front.perturbation)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _RobustGoal:
    """A goal with minus the score as its last objective."""

    goal: Goal
    around: Around
    tolerance: Field  # (m,) positive

    def __call__(self, x: Array) -> tuple[Array, Array]:
        judged = self.goal.judged(x)
        y, margins = self.goal.given(x, judged)
        std = objective_stds(self.goal.surrogate, x, [(output.mean, output.variance) for output in judged])
        steady = self.around.steadiness(x, std, self.tolerance)
        return jnp.column_stack([y, -steady.score]), margins


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _RepeatableGoal:
    """A goal with minus the repeatability as its last objective."""

    goal: Goal
    noises: tuple[Noise, ...]  # (k,)
    tolerance: Field  # (m,)

    def __call__(self, x: Array) -> tuple[Array, Array]:
        y, margins = self.goal(x)
        noise_std = objective_noise_stds(self.goal.surrogate, self.noises, x)
        return jnp.column_stack([y, -repeatability(noise_std, self.tolerance)]), margins


@over_studies
def robust_front(
    model: Model,
    *,
    against: str = "perturbation",
    size: int = 1000,
    region: str = "supported",
    candidates: TableLike | None = None,
    fixed: Mapping[str, object] | None = None,
    level: float | None = LEVEL,
    perturbation: Amounts | None = None,
    tolerance: Amounts | None = None,
    samples: int = 2000,
    relative: Sequence[str] = (),
    distribution: str = "normal",
    offsets: TableLike | None = None,
    seed: int = 0,
) -> RobustFront:
    """The trade-off between the objectives and the robustness score: it adds the steadier settings behind the front.

    Takes the options of `dense_front` and of `robustness`. With `against="noise"` the score is the repeatability,
    which is high where the noise of the objectives is low beside their `tolerance`.

    >>> from jaxfront import fit
    >>> x = np.linspace(-1, 2, 25)
    >>> front = robust_front(fit(x, np.column_stack([x**2, (x - 1) ** 2])), candidates=x)
    >>> front.x[front.score.argmax()].round(1)
    array([0.5])
    """
    size = count(size, "size", MAX_FRONT)
    one_of(against, ("perturbation", "noise"), "against")
    options = RobustnessOptions(
        perturbation=deepcopy(perturbation),
        tolerance=deepcopy(tolerance),
        samples=samples,
        relative=deepcopy(relative),
        distribution=distribution,
        offsets=deepcopy(offsets),
        seed=seed,
    )
    moves = options.chance_offsets(checked_model(model).space)
    allowed = model_region(model, region, candidates=candidates, fixed=fixed, level=level, offsets=moves)
    return robust_front_in(model, allowed, options, against=against, size=size)


def robust_front_in(
    model: Model, allowed: Region, options: RobustnessOptions, *, against: str, size: int
) -> RobustFront:
    """`robust_front` within the `allowed` region."""
    seed = options.seed
    tau = tolerances(model, options.tolerance)
    steering = _steering_offsets(model, options)
    front = front_in(model, allowed, seed=seed)
    searched = searched_region(model, allowed, front)
    goal = make_goal(model, supported=searched.supported_only, level=searched.level, offsets=searched.offsets)
    problem: _RobustGoal | _RepeatableGoal
    if against == "noise":
        problem = _RepeatableGoal(goal=goal, noises=tuple(output.noise for output in model.outputs), tolerance=tau)
    else:
        corners = np.stack([np.zeros(steering.shift.shape[1]), np.ones(steering.shift.shape[1])])
        # A constant objective has no change and no spread, so any tolerance but 0 gives it a finite slope.
        problem = _RobustGoal(
            goal=goal, around=plan_around(model, steering, corners), tolerance=np.where(tau > 0, tau, 1)
        )
    settings = _contenders(model, searched, front, problem, size=size, seed=seed)

    steady = options.at(model, model.space.points(settings))
    seen = survey(model, settings)
    noise_std = seen.prediction.noise_std
    score = repeatability(noise_std, tau) if against == "noise" else steady.score
    probability = stated_chance(model, allowed, settings)
    cost = model.aim.cost(seen.prediction.mean)
    if model.seeks_chance and probability is not None:
        cost = -probability
    y = np.column_stack([cost, -score])
    if searched.supported_only:
        y[~seen.supported] = np.nan
    rows = front_rows(y, size)
    chosen = surveyed_front(model, settings, seen, probability, rows)
    notes = [*level_notes(front), *chosen.notes]
    if allowed.supported_only and not searched.supported_only:
        notes = ["No setting is supported, so these scores say nothing about robustness.", *notes]
    if against == "noise" and not np.ptp(noise_std, axis=0).any():
        notes.append("The model's noise is the same at every setting, so this is the plain front.")
    chosen = replace(chosen, notes=tuple(notes), region=allowed, perturbation=options.perturbation)
    return RobustFront(
        **{part.name: getattr(chosen, part.name) for part in fields(Front)},
        robustness=steady.take(rows),
        options=options,
        against=against,
        noise_std=noise_std[rows],
    )


def _steering_offsets(model: Model, options: RobustnessOptions) -> Offsets:
    """A few of the offsets. The start of a Sobol sequence is balanced; the user's own may come in any order."""
    offsets = make_offsets(
        model.space,
        perturbation=options.perturbation,
        relative=options.relative,
        distribution=options.distribution,
        offsets=options.offsets,
        samples=options.samples,
        seed=options.seed,
    )
    order = np.arange(len(offsets.shift))
    if options.offsets is not None:
        order = np.random.default_rng(options.seed).permutation(order)
    return offsets.take(order[:_STEERING_OFFSETS])


def _schedule(objectives: int, size: int) -> list[Round]:
    """Fewer rounds than a plain front takes: a point costs as much as all its offsets, and the search starts well."""
    keep = capacity(objectives)
    descent = scattered_descent(objectives, starts=64, steps=12, keep=128)
    generation = Round(move=BREED, count=ROWS // 2, keep=128)
    return [
        *[descent._replace(least_rate=0.05), generation],
        *[descent, generation],
        polish(objectives, starts=128, steps=10),
        Round(move=FILL, count=ROWS, keep=keep),
        *fills(math.ceil(2 * size / ROWS), ROWS),
    ]


def _contenders(
    model: Model, region: Region, front: Front, problem: _RobustGoal | _RepeatableGoal, *, size: int, seed: int
) -> np.ndarray:
    """Feasible settings (q, d) to score with all the offsets, found from the dense `front`."""
    entries = max(model.entries, problem.around.entries) if isinstance(problem, _RobustGoal) else model.entries
    if region.listed is None:
        starts = np.concatenate(
            [model.space.encode(front.settings[:: len(front) // _FROM_FRONT + 1]), starting_features(model)]
        )
        found = plan_search(
            widened_problem(model, problem),
            region,
            starts,
            size=size,
            seed=seed,
            precision=model.precision,
            entries=entries,
            resolution=np.zeros(len(model.objectives) + 1),
            schedule=_schedule,
        ).settings()
    else:
        x = model.space.encode(region.listed)
        y, violation = map_rows(evaluate_problem, problem, x, precision=model.precision, tile=256)
        found = region.listed[violation == 0]
        if len(found) > max(size, _SCORED_WHOLE):
            found = found[front_rows(y[violation == 0], 4 * size)]
    return np.unique(found, axis=0) if len(found) else front.settings
