"""What a model expects of its columns at some settings, for profiles, windows and their plots."""

from typing import NamedTuple

import numpy as np

from jaxfront.core.offsets import Offsets
from jaxfront.model.model import FAILURE_RISK, Model
from jaxfront.model.predict import Prediction
from jaxfront.model.specification import chance, specification_of, view_of
from jaxfront.model.support import survey


class Bands(NamedTuple):
    """c columns at q settings, in the user's units."""

    mean: np.ndarray  # (q, c)
    low: np.ndarray  # (q, c) of the true value
    high: np.ndarray  # (q, c)
    next_low: np.ndarray  # (q, c) of the next run
    next_high: np.ndarray  # (q, c)


class Outlook(NamedTuple):
    """Some columns at q settings."""

    prediction: Prediction
    probability: np.ndarray | None  # (q,) that the constraints on columns all hold; None if there are none
    supported: np.ndarray  # (q,)
    is_risk: np.ndarray  # (c,) whether a column is the model's own risk of failure

    def bands(self, coverage: float = 0.95) -> Bands:
        """The predictions and their bands. The risk is fitted as any column is, so it is cut off at 0 and 1."""
        prediction = self.prediction
        parts = [prediction.mean, *prediction.interval(coverage), *prediction.interval(coverage, noise=True)]
        return Bands._make(np.where(self.is_risk, part.clip(0, 1).round(3), part) for part in parts)


def shown_columns(model: Model) -> tuple[str, ...]:
    """The objectives that are no parameters, the other modelled columns, and whatever else is constrained."""
    names = [*model.objectives, *(output.name for output in model.columns), *specification_of(model).names]
    return tuple(name for name in dict.fromkeys(names) if name not in model.parameters)


def outlook(model: Model, settings: np.ndarray, columns: tuple[str, ...], offsets: Offsets | None = None) -> Outlook:
    """The outlook of `columns` at `settings` (q, d). The probability counts the `offsets`."""
    seen = survey(view_of(model, columns), settings)
    probability = chance(model, settings, offsets) if specification_of(model).names else None
    is_risk = np.array([name == FAILURE_RISK and model.highest_risk is not None for name in columns])
    return Outlook(prediction=seen.prediction, probability=probability, supported=seen.supported, is_risk=is_risk)
