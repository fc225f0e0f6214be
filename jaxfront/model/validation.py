"""How well a model predicts rows that it has not seen."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxfront.interface.display import Displayed, frame
from jaxfront.model.batch import over_studies
from jaxfront.model.model import Model, fitted_model
from jaxfront.model.output import Expected
from jaxfront.model.predict import Prediction, prediction_of

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation(Displayed):
    """Each of n rows predicted from the other settings, for m objectives. Exact objectives score 1."""

    objectives: tuple[str, ...]  # (m,)
    r2: np.ndarray  # (m,) 1 is perfect, and 0 no better than the average; without rows that were set aside
    coverage: np.ndarray  # (m,) the share of measurements inside their 95% interval, outliers included
    predictable: np.ndarray  # (m,)
    y: np.ndarray  # (n, m) the measurements
    held_out: Prediction  # (n, m), NaN where not measured

    @property
    def mean(self) -> np.ndarray:
        """(n, m) the held-out predictions."""
        return self.held_out.mean

    @property
    def std(self) -> np.ndarray:
        """(n, m) their standard deviations, without measurement noise."""
        return self.held_out.std

    def summary(self) -> str:
        """Which objectives cannot be predicted."""
        blind = [name for name, good in zip(self.objectives, self.predictable, strict=True) if not good]
        verdict = f"the model predicts nothing about {', '.join(blind)}" if blind else "every objective is predictable"
        return f"Each setting held out in turn, over {len(self.y):,} rows: {verdict}"

    def to_frame(self) -> "DataFrame":
        """One row for each objective."""
        columns = {"objective": self.objectives, "r2": self.r2, "coverage": self.coverage}
        return frame(columns, {"predictable": self.predictable}).set_index("objective")


@over_studies
def cross_validate(model: Model) -> CrossValidation:
    """Each row predicted from the other settings, which `fit` has already done. Replicates are held out together.

    Up to 320 settings, the hyperparameters are refitted without the row too. These errors play no part in the
    width of any interval, so the coverage can come out badly.

    >>> from jaxfront import fit
    >>> x = np.linspace(0, 1, 10)
    >>> cross_validate(fit(x, 3 * x)).r2.round(2)
    array([1.])
    """
    outputs = fitted_model(model, "cross_validate").objective_outputs
    held_out = held_out_prediction(model)
    low, high = held_out.interval(noise=True)
    inside = (low <= model.y) & (model.y <= high)
    return CrossValidation(
        objectives=model.objectives,
        r2=np.array([1.0 if output is None else output.r2 for output in outputs]),
        coverage=inside.sum(axis=0) / np.isfinite(model.y).sum(axis=0),
        predictable=model.predictable,
        y=model.y,
        held_out=held_out,
    )


def held_out_prediction(model: Model) -> Prediction:
    """Each row's prediction (n, m) from the other settings."""
    columns = [
        Expected(mean=y, variance=0 * y, noise=0 * y) if output is None else output.held_out
        for output, y in zip(model.objective_outputs, model.y.T, strict=True)
    ]
    return prediction_of(model, columns, np.zeros(len(columns)))
