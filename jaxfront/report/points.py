"""What the report says about each point of the front."""

import numpy as np

from jaxfront.decide.evidence import bounds_touched, row_distances
from jaxfront.front.uncertainty import FrontUncertainty
from jaxfront.model.predict import predict_settings
from jaxfront.plot.text import number
from jaxfront.report.analysis import Analysis


def point_texts(analysis: Analysis, uncertainty: FrontUncertainty | None) -> list[dict[str, list[str]]]:
    """(q,) the texts of each point by field: one for each parameter, one for each objective, or just one."""
    model = analysis.model
    front = analysis.front
    steady = analysis.robustness
    low, high = predict_settings(model, front.settings).interval()
    optimal = np.full(len(front), np.nan) if uncertainty is None else uncertainty.probability_optimal(front.x)
    exact = [output is None for output in model.objective_outputs]

    def labelled(setting: np.ndarray) -> list[str]:
        (record,) = model.space.as_records(setting[None])
        return [analysis.text(name, value) for name, value in record.items()]

    def valued(y: np.ndarray) -> list[str]:
        return [*map(analysis.text, model.objectives, y)]

    points = []
    for i, setting in enumerate(front.settings):
        row = int(row_distances(model, setting).argmin())
        touched = bounds_touched(model.space, setting)
        supported = bool(front.supported[i])
        intervals = (f"{a} to {b}" for a, b in zip(valued(low[i]), valued(high[i]), strict=True))
        points.append(
            {
                "setting": labelled(setting),
                "bound": [f"{touched[name]} bound" if name in touched else "" for name in model.parameters],
                "value": valued(front.y[i]),
                "spread": [f"±{number(value, 2)}" for value in steady.spread[i]],
                "interval": ["exact" if known else text for known, text in zip(exact, intervals, strict=True)],
                "row": [str(model.row_labels[row])],
                "row_setting": labelled(model.settings[row]),
                "row_value": valued(model.y[row]),
                "score": [f"{steady.score[i]:.2f}"],
                "confidence": [f"{steady.confidence[i]:.2f}"],
                "optimal": [f"{optimal[i]:.0%}" if supported else "–"],
                "warning": ["" if supported else "Not supported: do not rely on these numbers."],
            }
        )
    return points
