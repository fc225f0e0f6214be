"""What to expect of a setting that is set imprecisely: intervals, and the probability of meeting limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import stdtrit

from jaxfront.core.linalg import Field
from jaxfront.core.link import to_user
from jaxfront.execution.progress import progress
from jaxfront.interface.arguments import Amounts, TableLike, checked_level
from jaxfront.interface.display import Displayed, frame, named
from jaxfront.model.batch import over_studies
from jaxfront.model.model import Model, checked_model
from jaxfront.model.predict import Prediction, predict_settings
from jaxfront.model.specification import make_specification, view_of
from jaxfront.model.support import survey
from jaxfront.space.offsets import make_offsets, moved_settings
from jaxfront.space.sobol import sobol

if TYPE_CHECKING:
    from pandas import DataFrame

_POINTS_AT_ONCE = 2**17
_LEAST_SAMPLES = 2000  # of the model's error, however few offsets there are


@dataclass(frozen=True, repr=False, eq=False)
class Perturbed(Displayed):
    """m objectives around q settings, counting both the imprecise parameters and the model's uncertainty."""

    objectives: tuple[str, ...]  # (m,)
    level: float
    low: np.ndarray  # (q, m) the central interval that holds an outcome with probability `level`
    median: np.ndarray  # (q, m)
    high: np.ndarray  # (q, m)
    limits: str  # in words; empty if none was stated
    probability: np.ndarray  # (q,) that an outcome meets all the limits
    supported: np.ndarray  # (q,) whether the model may be believed there

    def summary(self) -> str:
        """What the intervals and the probability are of."""
        heading = f"{100 * self.level:g}% intervals. Supported: {self.supported.sum():,} of {len(self.low):,}"
        if not self.limits:
            return heading
        return f"{heading}\nThe probability is that of {self.limits}"

    def to_frame(self) -> "DataFrame":
        """Each objective's low, median and high, then the probability and the support."""
        ends = np.stack([self.low, self.median, self.high], axis=2)
        columns = [
            named((f"{name} low", f"{name} median", f"{name} high"), ends[:, j])
            for j, name in enumerate(self.objectives)
        ]
        if self.limits:
            columns.append({"probability": self.probability})
        return frame(*columns, {"supported": self.supported})


@over_studies
def perturbed(
    model: Model,
    x: TableLike,
    *,
    at_least: Amounts | None = None,
    at_most: Amounts | None = None,
    level: float = 0.95,
    noise: bool = False,
    perturbation: Amounts | None = None,
    samples: int = 2000,
    relative: Sequence[str] = (),
    distribution: str = "normal",
    offsets: TableLike | None = None,
    seed: int = 0,
) -> Perturbed:
    """Each objective's interval when the parameters at `x` are set imprecisely, and the chance of meeting limits.

    It takes one prediction for each point and offset. The offsets' options are those of `robustness`.

    Args:
        x: points, as for `predict`.
        at_least, at_most: limits by name on objectives, other modelled columns or numeric parameters.
        level: the probability inside each interval.
        noise: whether the outcome is a new measurement, with its noise, and not the true value.

    >>> from jaxfront import fit
    >>> x = np.linspace(0, 1, 10)
    >>> outcome = perturbed(fit(x, 3 * x), [0.5], perturbation=0.1, at_most={"y1": 1.8})
    >>> outcome.high.round(1), outcome.probability.round(2)
    (array([[2.1]]), array([0.84]))
    """
    space = checked_model(model).space
    level = checked_level(level)
    settings = space.settings(x)
    limits = make_specification(space, model.objectives, model, at_least, at_most)
    moves = make_offsets(
        space,
        perturbation=perturbation,
        relative=relative,
        distribution=distribution,
        offsets=offsets,
        samples=samples,
        seed=seed,
    )
    names = tuple(dict.fromkeys([*model.objectives, *limits.names]))
    view = view_of(model, names)
    limits = limits.over(names)

    offset_count = len(moves.shift)
    errors = _errors(offset_count, len(space.names), seed)
    levels = [(1 - level) / 2, 0.5, (1 + level) / 2]
    quantiles = np.empty((len(levels), len(settings), len(names)))
    probability = np.empty(len(settings))
    step = max(_POINTS_AT_ONCE // offset_count, 1)
    for start in progress(range(0, len(settings), step), "Perturbing"):
        part = slice(start, start + step)
        prediction = predict_settings(view, moved_settings(space, moves, settings[part]))
        at_offsets = limits.probability(prediction, noise).reshape(-1, offset_count)
        probability[part] = at_offsets.mean(axis=1)
        quantiles[:, part] = _quantiles(prediction, errors, noise, levels)
    low, median, high = quantiles[..., : len(model.objectives)]
    return Perturbed(
        objectives=model.objectives,
        level=level,
        low=low,
        median=median,
        high=high,
        limits=str(limits),
        probability=probability,
        supported=survey(model, settings).supported,
    )


def _errors(offsets: int, dimensions: int, seed: int) -> np.ndarray:
    """The model's errors as probabilities (offsets, ·), from the Sobol dimension after the offsets' own."""
    each = math.ceil(_LEAST_SAMPLES / offsets)
    return sobol(offsets * each, dimensions + 1, seed)[:, -1].reshape(offsets, each)


def _quantiles(prediction: Prediction, errors: Field, noise: bool, levels: list[float]) -> np.ndarray:
    """(levels, q, m) from a `prediction` at q·S points."""
    stds, all_tails = prediction.latent_error(noise)
    columns = []
    for link, mean, std, tails in zip(prediction.links, prediction.latent_mean.T, stds.T, all_tails, strict=True):
        scores = stdtrit(tails, errors)
        latent = mean.reshape(-1, len(errors), 1) + std.reshape(-1, len(errors), 1) * scores
        outcomes = latent.reshape(len(latent), -1)
        # A formula need not exist past the bounds, and a function may have no value anywhere near a point.
        exists = ~np.isnan(outcomes).all(axis=1)
        quantiles = np.full((len(levels), len(outcomes)), np.nan)
        quantiles[:, exists] = np.nanquantile(outcomes[exists], levels, axis=1, method="hazen")
        columns.append(to_user(link, quantiles))
    return np.stack(columns, axis=-1)
