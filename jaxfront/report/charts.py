"""The numbers behind the report's charts, as JSON for `report.js`.

Plotly reads tags in its texts, so each name and label is escaped here.
"""

from html import escape
from typing import Any

import numpy as np

from jaxfront.decide.sensitivity import Sensitivity
from jaxfront.front.dense import measured_front_in
from jaxfront.front.uncertainty import FrontUncertainty
from jaxfront.model.predict import predict_settings
from jaxfront.plot.columns import Column, band_outline, every_column, objective_columns, table_of, validation_outliers
from jaxfront.plot.lines import heights, marks
from jaxfront.plot.text import wrapped
from jaxfront.report.analysis import Analysis

_MOST_ROWS = 1500


def chart_data(
    analysis: Analysis, uncertainty: FrontUncertainty | None, sensitivity: Sensitivity | None
) -> dict[str, Any]:
    """Everything that the charts draw."""
    front = analysis.front
    sign = analysis.model.sign
    band = band_outline(*uncertainty.band(), sign) if uncertainty and len(sign) == 2 else np.empty((0, 2))
    return {
        "columns": _columns(analysis),
        "score": _listed(analysis.robustness.score),
        "supported": front.supported.tolist(),
        "recommended": analysis.choice.index,
        "band": [_listed(side) for side in band.T],
        "validation": _validation(analysis),
        "sensitivity": sensitivity and _sensitivity(sensitivity),
    }


def _listed(values: np.ndarray) -> list[float | None]:
    """JSON has no NaN."""
    return [float(f"{value:.12g}") if np.isfinite(value) else None for value in values]


def _text(text: str, width: int = 1000) -> str:
    return _lines(wrapped(text, width))


def _lines(lines: list[str]) -> str:
    return "<br>".join(escape(line, quote=False) for line in lines)


def _sample(rows: np.ndarray) -> np.ndarray:
    return rows[:: max(-(-len(rows) // _MOST_ROWS), 1)]


def _columns(analysis: Analysis) -> list[dict[str, Any]]:
    model = analysis.model
    front = analysis.front
    table = table_of(front)
    rows = _sample(table_of(model))
    best = _sample(table_of(measured_front_in(model, front.allowed)))
    low, high = (np.hstack([front.settings, y]) for y in predict_settings(model, front.settings).interval())

    def described(column: Column) -> dict[str, Any]:
        parts = {"front": table, "low": low, "high": high, "rows": rows, "best": best}
        return {name: _listed(part[:, column.place]) for name, part in parts.items()} | {
            "title": _text(column.title),
            "wrapped": _lines(column.stacked_title(14)),
            "labels": [_text(label) for label in column.labels],
            "log": column.log,
            "heights": _listed(heights(table, table, [column])[:, 0].round(4)),
            "marks": [(height, _text(text)) for height, text in marks(table, column)],
        }

    return [described(column) for column in every_column(front)]


def _validation(analysis: Analysis) -> dict[int, dict[str, Any]]:
    """For each modelled objective, by its position."""
    model = analysis.model
    check = analysis.validation
    charts = {}
    low, high = check.held_out.interval(noise=True)
    for j, column in enumerate(objective_columns(model)):
        if model.objective_outputs[j] is not None:
            outliers = validation_outliers(model, j)
            rows = _sample(np.setdiff1d(np.flatnonzero(np.isfinite(model.y[:, j])), outliers.rows))
            y = model.y[rows, j]
            mean = check.mean[rows, j]
            charts[j] = {
                "measured": _listed(y),
                "predicted": _listed(mean),
                "inside": ((low[rows, j] <= y) & (y <= high[rows, j])).tolist(),
                "outliers": {"x": _listed(outliers.shown), "y": _listed(outliers.expected), "text": outliers.labels},
                "log": column.log and bool(mean.min() > 0),
            }
    return charts


def _sensitivity(indices: Sensitivity) -> dict[int, dict[str, Any]]:
    """For each objective, by its position, with the parameters in one order throughout."""
    order = np.argsort(-indices.total[indices.predictable].sum(axis=0), kind="stable")
    names = [_text(indices.parameters[i], 24) for i in order]
    return {
        j: {"parameters": names, "first": _listed(first[order]), "total": _listed(total[order])}
        for j, (first, total) in enumerate(zip(indices.first, indices.total, strict=True))
    }
