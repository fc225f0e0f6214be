"""What a model expects of its columns at some settings, for profiles, windows and their plots."""

from typing import NamedTuple

import numpy as np

from jaxfront.core.offsets import Offsets
from jaxfront.model.model import Model
from jaxfront.model.predict import Prediction
from jaxfront.model.specification import chance, specification_of, view_of
from jaxfront.model.support import survey


class Outlook(NamedTuple):
    """Some columns at q settings."""

    prediction: Prediction
    probability: np.ndarray | None  # (q,) that the constraints on columns all hold; None if there are none
    supported: np.ndarray  # (q,)


def shown_columns(model: Model) -> tuple[str, ...]:
    """The objectives that are no parameters, the other modelled columns, and whatever else is constrained."""
    names = [*model.objectives, *(output.name for output in model.columns), *specification_of(model).names]
    return tuple(name for name in dict.fromkeys(names) if name not in model.parameters)


def outlook(model: Model, settings: np.ndarray, columns: tuple[str, ...], offsets: Offsets | None = None) -> Outlook:
    """The outlook of `columns` at `settings` (q, d). The probability counts the `offsets`."""
    seen = survey(view_of(model, columns), settings)
    probability = chance(model, settings, offsets) if specification_of(model).names else None
    return Outlook(prediction=seen.prediction, probability=probability, supported=seen.supported)
