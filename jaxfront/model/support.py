"""Whether a model may be believed at given settings, and if not, why."""

from typing import NamedTuple

import numpy as np
from jax import Array

from jaxfront.core.formula import Formula
from jaxfront.core.posterior import Posterior
from jaxfront.core.support import ONE_ROW, PAST_LIMIT, UNCERTAIN, Judged, Support, judge
from jaxfront.execution.tiling import map_rows
from jaxfront.interface.arguments import side_by_side
from jaxfront.model.model import Model
from jaxfront.model.predict import Prediction, exact_values, prediction_of

_REASONS = {
    UNCERTAIN: "{name!r} is extrapolated or too uncertain",
    ONE_ROW: "{name!r} rests on one row that its neighbours contradict",
    PAST_LIMIT: "{name!r} is extrapolated onto its limit",
}


class Survey(NamedTuple):
    """A model's view of q settings, through its k outputs."""

    prediction: Prediction
    supported: np.ndarray  # (q,)
    failures: np.ndarray  # (q, k, 3) which of `core.support`'s rules each output breaks
    carrier: np.ndarray  # (q, k) the row of the table that carries the prediction, where ONE_ROW is broken; else −1
    latent_mean: np.ndarray  # (q, k)


def survey(model: Model, settings: np.ndarray) -> Survey:
    """Predictions and support at `settings` (q, d), in one pass."""
    features, q, k = model.space.encode(settings), len(settings), len(model.outputs)
    mean, variance = np.empty((k, q)).T, np.empty((k, q)).T
    failures, carrier = np.empty((len(_REASONS), k, q), bool).T, np.empty((q, k), int)
    # Most surveys are of a front or of a few points, and one tile for them all is one program to compile.
    tile = 256 if q < 2048 else None
    for i, output in enumerate(model.outputs):
        shared, entries = (output.posterior, output.support), len(output.posterior.weights)
        mean[:, i], variance[:, i], failures[:, i], watched = map_rows(
            _survey,
            shared,
            features,
            precision=model.precision,
            entries=entries,
            tile=tile,
            label="Predicting",
        )
        carrier[:, i] = np.where(failures[:, i, ONE_ROW], output.support_rows[watched], -1)
    moments = [
        (exact_values(s, settings), np.zeros(q)) if isinstance(s, Formula) else (mean[:, s], variance[:, s])
        for s in model.sources
    ]
    prediction = prediction_of(model, *map(side_by_side, zip(*moments, strict=True)))
    supported = np.logical_and(~failures.any(axis=(1, 2)), all(output.predictable for output in model.outputs))
    return Survey(prediction, supported, failures, carrier, mean)


def _survey(shared: tuple[Posterior, Support], x: Array) -> Judged:
    judged = judge(*shared, x)
    return judged._replace(margins=judged.margins > 0)


def reasons(model: Model, failures: np.ndarray) -> list[str]:
    """In words, why some of the q settings with these `failures` (q, k, 3) are not supported."""
    where = [
        f"At {count:,} of {len(failures):,} points, {text}." if len(failures) > 1 else f"Here {text}."
        for output, counts in zip(model.outputs, failures.sum(axis=0), strict=True)
        for rule, count in enumerate(counts)
        if count and output.predictable and (text := _REASONS[rule].format(name=output.name))
    ]
    return model.warnings + where
