"""Whether a model may be believed at given settings, and if not, why."""

from functools import partial
from typing import NamedTuple

import numpy as np

from jaxfront.core.support import PAST_LIMIT, UNCERTAIN, support_margins
from jaxfront.execution.pending import Pending
from jaxfront.model.columns import Moments, pending_moments
from jaxfront.model.model import Model
from jaxfront.model.predict import Prediction, prediction_at

_REASONS = {
    UNCERTAIN: "{name!r} is extrapolated or too uncertain",
    PAST_LIMIT: "{name!r} is extrapolated onto its limit",
}


class Survey(NamedTuple):
    """A model's view of q settings, through its k outputs."""

    prediction: Prediction
    supported: np.ndarray  # (q,)
    failures: np.ndarray  # (q, k, 2) which of `core.support`'s margins each output breaks


def survey(model: Model, settings: np.ndarray) -> Survey:
    """Predictions and support at `settings` (q, d), in one pass."""
    return pending_survey(model, settings).get()


def pending_survey(model: Model, settings: np.ndarray) -> Pending[Survey]:
    """`survey`, yet to be fetched."""
    features = model.space.encode(settings)
    moments = [pending_moments(output.posterior, features, model.precision) for output in model.outputs]
    prediction = prediction_at(model, settings, features, dict(enumerate(moments)))
    return Pending(partial(_judged, model), (prediction, moments))


def _judged(model: Model, prediction: Prediction, moments: list[Moments]) -> Survey:
    failures = np.empty((len(_REASONS), len(moments), len(prediction.mean)), bool).T
    for i, (support, (mean, variance)) in enumerate(zip(model.supports, moments, strict=True)):
        for rule, margin in enumerate(support_margins(support, mean, variance)):
            failures[:, i, rule] = margin > 0
    predictable = not model.blind
    # A formula or a function need not have a value everywhere.
    has_value = np.isfinite(prediction.mean + prediction.std).all(axis=1)
    return Survey(
        prediction=prediction,
        supported=predictable & has_value & ~failures.any(axis=(1, 2)),
        failures=failures,
    )


def reasons(model: Model, failures: np.ndarray) -> list[str]:
    """In words, why some of the q settings with these `failures` (q, k, 2) are not supported."""
    where = [
        f"At {count:,} of {len(failures):,} points, {text}." if len(failures) > 1 else f"Here {text}."
        for output, counts in zip(model.outputs, failures.sum(axis=0), strict=True)
        for rule, count in enumerate(counts)
        if count and output.predictable and (text := _REASONS[rule].format(name=output.name))
    ]
    return model.warnings + where
