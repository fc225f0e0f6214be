"""How well settings survive imprecise parameters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import jax
import numpy as np
from jax import Array

from jaxfront.core.around import Around, Path, around
from jaxfront.core.offsets import Offsets
from jaxfront.core.steadiness import TOP_INDEX, Steadiness
from jaxfront.decide.neighbours import path_name, plan_paths
from jaxfront.execution import devices
from jaxfront.execution.padding import widened_features, widened_posteriors
from jaxfront.execution.tiling import map_rows
from jaxfront.interface.arguments import Amounts, TableLike
from jaxfront.interface.display import Displayed, frame, named
from jaxfront.model.batch import over_studies
from jaxfront.model.model import Model, checked_model
from jaxfront.model.support import survey
from jaxfront.model.tolerance import tolerances
from jaxfront.space.offsets import make_offsets

if TYPE_CHECKING:
    from pandas import DataFrame

_GROUP = 2048  # offsets at a time: more would leave a tile too few points for its products to be efficient
# One setting and a whole front take the same tile, and so the same program.
_FEW_POINTS = 1024
_SMALL_TILE = 32
# A few points take their offsets in groups of the size that a report takes for a whole front, and so share its program.
SMALL_GROUP = 500
GROUPED_POINTS = 256


@dataclass(frozen=True, repr=False, eq=False)
class Robustness(Displayed):
    """The robustness of q settings in m objectives. Scores compare only within one model."""

    objectives: tuple[str, ...]  # (m,)
    index: np.ndarray  # (q,) from 0 to e^4.5 ≈ 90: the paper's r, over all objectives
    confidence: np.ndarray  # (q,) from 0 to 1: how small the model's uncertainty is beside the tolerance
    score: np.ndarray  # (q,) from 0 to 1: index / e^4.5 · confidence, the one to rank by
    supported: np.ndarray  # (q,) whether the model may be believed there
    by_objective: np.ndarray  # (q, m) the index of each objective alone
    spread: np.ndarray  # (q, m) the root-mean-square change, uncontrolled factors included, in the objective's units
    tolerance: np.ndarray  # (m,) τ, in the objective's units
    paths: tuple[str, ...]  # (m,) how each sum was computed

    def take(self, rows: np.ndarray) -> "Robustness":
        """That of the settings at the positions `rows`."""
        return replace(
            self,
            index=self.index[rows],
            confidence=self.confidence[rows],
            score=self.score[rows],
            supported=self.supported[rows],
            by_objective=self.by_objective[rows],
            spread=self.spread[rows],
        )

    def summary(self) -> str:
        """The range of the scores, and whether it tells the points apart."""
        heading = f"Robustness of {len(self.score):,} points, {self.supported.sum():,} supported"
        if len(self.score) < 2:
            return heading
        scores = f"Scores run from {self.score.min():.2f} to {self.score.max():.2f}"
        if np.ptp(self.score) < 0.1 * self.score.max():
            scores += ": all about equally robust"
        return f"{heading}\n{scores}"

    def to_frame(self) -> "DataFrame":
        """Each objective's spread, then the score and its parts."""
        parts = {
            "score": self.score,
            "confidence": self.confidence,
            "index": self.index,
            "supported": self.supported,
        }
        return frame(named(self.objectives, self.spread, " spread"), parts)


@over_studies
def robustness(
    model: Model,
    x: TableLike,
    *,
    perturbation: Amounts | None = None,
    tolerance: Amounts | str | None = None,
    samples: int = 2000,
    relative: Sequence[str] = (),
    distribution: str = "normal",
    offsets: TableLike | None = None,
    seed: int = 0,
) -> Robustness:
    """How little the objectives change when the parameters at `x` are set imprecisely.

    For many points the sum over the offsets may be interpolated, to a thousandth of the index's range at each point.

    Args:
        x: points, as for `predict`.
        perturbation: each parameter's standard deviation in its own units, or as a share of its value if it is
            log-scaled or named in `relative`. The default is 2.5% of its range; 0 holds it. Categories never move.
        tolerance: the change in each objective that starts to matter. The default is the larger of its noise and 10%
            of its measurements' standard deviation. "noise" gives the paper's literal formula.
        samples: how many offsets, from a scrambled Sobol sequence. They are not clipped to the bounds.
        distribution: "normal", or "uniform" for a box of half-width √3 · `perturbation`.
        offsets: (S, d) your own, in the units of `perturbation`, in place of it.

    >>> from jaxfront import fit
    >>> x = np.linspace(0, 1, 10)
    >>> robustness(fit(x, 3 * x), [0.5], perturbation=0.1).spread.round(2)
    array([[0.3]])
    """
    settings = checked_model(model).space.settings(x)
    tau = tolerances(model, tolerance)
    moves = make_offsets(
        model.space,
        perturbation=perturbation,
        relative=relative,
        distribution=distribution,
        offsets=offsets,
        samples=samples,
        seed=seed,
    )
    seen = survey(model, settings)
    result, paths = _over_offsets(model, moves, model.space.encode(settings), seen.prediction.std, tau)
    # Rounding can carry a mean past its upper limit.
    index = np.minimum(result.index, TOP_INDEX)
    confidence = np.minimum(result.confidence, 1)
    return Robustness(
        objectives=model.objectives,
        index=index,
        confidence=confidence,
        score=index / TOP_INDEX * confidence,
        supported=seen.supported,
        by_objective=np.minimum(result.by_objective, TOP_INDEX),
        spread=np.hypot(result.spread, seen.prediction.scatter) if model.uncontrolled else result.spread,
        tolerance=tau,
        paths=paths,
    )


def _over_offsets(
    model: Model, moves: Offsets, x: np.ndarray, std: np.ndarray, tau: np.ndarray
) -> tuple[Steadiness, tuple[str, ...]]:
    """The steadiness at features `x` (q, D), and how each objective was summed. It is a mean over groups of offsets."""
    samples = len(moves.shift)
    total = Steadiness(index=0.0, confidence=0.0, by_objective=0.0, spread=0.0)
    size = SMALL_GROUP if len(x) <= GROUPED_POINTS else _GROUP
    for group in np.array_split(np.arange(samples), math.ceil(samples / size)):
        some = moves.take(group)
        paths = plan_paths(model, some, x)
        part = _summed(model, some, paths, x, std, tau)
        share = len(group) / samples
        total = Steadiness(
            index=total.index + share * part.index,
            confidence=part.confidence,
            by_objective=total.by_objective + share * part.by_objective,
            spread=np.hypot(total.spread, math.sqrt(share) * part.spread),
        )
    return total, tuple(path_name(paths.get(j)) for j in range(len(tau)))


def _summed(
    model: Model, offsets: Offsets, paths: dict[int, Path], x: np.ndarray, std: np.ndarray, tau: np.ndarray
) -> Steadiness:
    # The sums cost hardly more with more features, so tables share their programs at any size. A formula shares none.
    if len(paths) == len(tau):
        paths = widened_posteriors(paths)
        offsets = jax.tree.map(widened_features, offsets)
        x = widened_features(x)
    sums = around(model.surrogate, offsets, paths)
    few = len(x) <= _FEW_POINTS and all(path.stages is None for path in paths.values())
    found: Steadiness = map_rows(
        _steadiness,
        (sums, tau),
        (x, std),
        precision=model.precision,
        entries=sums.entries,
        tile=_SMALL_TILE if few and devices.on_cpu() else None,
        label="Robustness",
    )
    return found


def _steadiness(shared: tuple[Around, Array], rows: tuple[Array, Array]) -> Steadiness:
    sums, tolerance = shared
    x, std = rows
    return sums.steadiness(x, std, tolerance)
