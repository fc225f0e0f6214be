"""The front with robustness as one more objective."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxfront.core.neighbourhood import TOP_INDEX
from jaxfront.core.surrogate import objective_stds
from jaxfront.decide.neighbours import Around, plan_around
from jaxfront.decide.offsets import Offsets, make_offsets
from jaxfront.decide.robustness import Robustness, robustness
from jaxfront.execution.tiling import map_rows
from jaxfront.front.dense import Front
from jaxfront.front.goal import Goal, make_goal
from jaxfront.front.scope import Scope, make_scope
from jaxfront.front.search import evaluate_problem, search_front
from jaxfront.front.spacing import front_rows
from jaxfront.interface.arguments import count
from jaxfront.interface.display import frame, named
from jaxfront.interface.sizes import MAX_FRONT
from jaxfront.model.batch import over_studies
from jaxfront.model.model import Model, checked_model
from jaxfront.model.support import reasons, survey
from jaxfront.model.tolerance import tolerances

# The search steers by this many offsets, the first of the sequence. What it finds is scored with all of them.
_STEERING_OFFSETS = 32


@dataclass(frozen=True, repr=False, eq=False)
class RobustFront(Front):
    """q points that nothing beats in every objective and in robustness too."""

    robustness: Robustness = field(kw_only=True)  # of the q points

    @property
    def score(self) -> np.ndarray:
        """(q,) the robustness score, from 0 to 1: the added objective, which is maximised."""
        return self.robustness.score

    def summary(self) -> str:
        """How many points there are, and the range of their scores."""
        heading = f"Robust front of {len(self):,} points, {self.supported.sum():,} supported"
        return "\n".join([heading, *self.robustness.summary().splitlines()[1:], *self.notes])

    def to_frame(self) -> Any:
        """The front's table, then each objective's spread, the score and the confidence."""
        scores = {"robustness": self.score, "confidence": self.robustness.confidence}
        return frame(dict(super().to_frame()), named(self.objectives, self.robustness.spread, " spread"), scores)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _SteadyGoal:
    """A goal with minus the score as its last objective."""

    goal: Goal
    around: Around
    tolerance: Any  # (m,) positive

    def __call__(self, x: Array) -> tuple[Array, Array]:
        y, margins = self.goal(x)
        steady = self.around.steadiness(x, objective_stds(self.goal.surrogate, x), self.tolerance)
        return jnp.column_stack([y, -steady.joint / TOP_INDEX * steady.confidence]), margins


@over_studies
def robust_front(
    model: Model,
    *,
    size: int = 1000,
    region: str = "supported",
    candidates: Any = None,
    fixed: Mapping[str, Any] | None = None,
    perturbation: Any = None,
    tolerance: Any = None,
    samples: int = 2000,
    relative: Sequence[str] = (),
    distribution: str = "normal",
    offsets: Any = None,
    seed: int = 0,
) -> RobustFront:
    """The trade-off between the objectives and the robustness score: it adds the steadier settings behind the front.

    Takes the options of `dense_front` and of `robustness`.

    >>> from jaxfront import fit
    >>> x = np.linspace(-1, 2, 25)
    >>> front = robust_front(fit(x, np.column_stack([x**2, (x - 1) ** 2])), candidates=x)
    >>> front.x[front.score.argmax()].round(1)
    array([0.5])
    """
    size, tau = count(size, "size", MAX_FRONT), tolerances(checked_model(model), tolerance)
    options = {"perturbation": perturbation, "relative": relative, "distribution": distribution, "offsets": offsets}
    moves = make_offsets(model.space, samples=samples, seed=seed, **options)
    scope = make_scope(model, region=region, candidates=candidates, fixed=fixed, seed=seed)
    settings = _contenders(model, scope, _steering(moves, own=offsets is not None, seed=seed), tau, size, seed)

    steady = robustness(model, model.space.points(settings), tolerance=tolerance, samples=samples, seed=seed, **options)
    seen = survey(model, settings)
    y = np.column_stack([seen.prediction.mean * model.sign, -steady.score])
    rows = front_rows(np.where((seen.supported | (not scope.supported))[:, None], y, np.nan), size)
    notes = reasons(model, seen.failures[rows])
    if region == "supported" and not scope.supported:
        notes = ["No setting is supported, so these scores say nothing about robustness.", *notes]
    per_point = "index", "confidence", "score", "supported", "by_objective", "spread"
    parts = settings[rows], seen.prediction.mean[rows], seen.prediction.std[rows], seen.supported[rows]
    kept = replace(steady, **{name: getattr(steady, name)[rows] for name in per_point})
    return RobustFront(model.space, model.objectives, model.maximize, *parts, tuple(notes), model, robustness=kept)


def _steering(moves: Offsets, *, own: bool, seed: int) -> Offsets:
    """A few of the offsets. The start of a Sobol sequence is balanced; the user's `own` may come in any order."""
    order = np.random.default_rng(seed).permutation(len(moves.shift)) if own else np.arange(len(moves.shift))
    return moves.take(order[:_STEERING_OFFSETS])


def _contenders(model: Model, scope: Scope, moves: Offsets, tau: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Feasible settings (q, d) that are worth scoring with all the offsets."""
    corners = np.stack([np.zeros(moves.shift.shape[1]), np.ones(moves.shift.shape[1])])
    around = plan_around(model, moves, corners)
    # A constant objective has no change and no spread, so any tolerance but 0 gives it a finite slope.
    problem = _SteadyGoal(make_goal(model, supported=scope.supported), around, np.where(tau > 0, tau, 1))
    entries = max(model.entries, around.entries)
    if scope.listed is None:
        shared: dict[str, Any] = {"size": size, "seed": seed, "precision": model.precision, "entries": entries}
        seeds = np.concatenate([model.space.encode(scope.front.settings), scope.rows])
        found = scope.domain.settings(search_front(problem, scope.domain, seeds, **shared))
    else:
        rough = map_rows(
            evaluate_problem, problem, model.space.encode(scope.listed), precision=model.precision, tile=256
        )
        found, y = scope.listed[rough.violation == 0], rough.y[rough.violation == 0]
        # A short list is scored whole, so that its front is exact.
        found = found if len(found) <= max(size, 4096) else found[front_rows(y, 4 * size)]
    return np.unique(found, axis=0) if len(found) else scope.front.settings
