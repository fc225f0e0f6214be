"""What the report says about each of its points, and the row that a reader copies or downloads."""

import csv
import io
from operator import sub
from typing import NamedTuple

import numpy as np

from jaxfront.decide.evidence import bounds_touched, row_distances
from jaxfront.decide.expectation import Expectation
from jaxfront.interface.digits import estimate_text, number, range_text
from jaxfront.interface.display import frame, percent
from jaxfront.report.shown import Shown, significant
from jaxfront.tables.write import csv_text


class Gauge(NamedTuple):
    """One response on a bar. Each part is its start and its length, in percent of the bar."""

    seen: tuple[float, float]  # all measurements
    wanted: tuple[float, float] | None
    next: tuple[float, float]  # the next run
    best: tuple[float, float]  # the prediction


def point_texts(shown: Shown) -> list[dict[str, list[str]]]:
    """(p,) the texts of each point by field: one for each parameter, one for each response, or just one."""
    analysis = shown.analysis
    model = analysis.model
    view = shown.view
    steady = analysis.robustness
    beyond = analysis.front.beyond_measured
    digits = [shown.digits[name] for name in view.objectives]
    # Python's own floats are formatted faster than NumPy's.
    mean = shown.prediction.mean.tolist()
    low, high = (end.tolist() for end in shown.prediction.interval())
    run_low, run_high = (end.tolist() for end in shown.prediction.interval(noise=True))
    nearest = np.array([row_distances(model, setting).argmin() for setting in shown.settings])
    own_settings = _setting_texts(shown, shown.settings)
    row_settings = _setting_texts(shown, model.settings[nearest])
    measured = measured_table(shown)[:, len(model.parameters) :].tolist()

    points = []
    for k, i in enumerate(shown.points):
        touched = bounds_touched(model.space, shown.settings[k])
        unconfirmed = [name for name, flag in zip(model.objectives, beyond[i], strict=True) if flag]
        # The terminal has printed the recommendation's own, which is from more offsets.
        spread = analysis.choice.spread if k == shown.recommended else None
        if spread is None:
            spread = steady.spread[i]
        widths = map(sub, run_high[k], run_low[k])
        points.append(
            {
                "number": [f"{i + 1:,}"],
                "tag": ["(recommended)" if k == shown.recommended else ""],
                "setting": own_settings[k],
                "bound": [f"at its {touched[name]} end" if name in touched else "" for name in model.parameters],
                "value": [*map(estimate_text, mean[k], widths, digits)],
                "next": [*map(range_text, run_low[k], run_high[k], digits)],
                "average": [*map(range_text, low[k], high[k], digits)],
                "shift": [f"±{number(value, 2)}" for value in spread],
                "row": [str(model.row_labels[nearest[k]])],
                "row_setting": row_settings[k],
                "row_value": [*map(number, measured[nearest[k]], digits)],
                "score": [f"{steady.score[i]:.2f}"],
                "chance": ["" if shown.probability is None else percent(shown.probability[k])],
                "warning": [_warning(bool(analysis.front.supported[i]), unconfirmed)],
            }
        )
    return points


def measured_table(shown: Shown) -> np.ndarray:
    """(n, d + c) the rows as they were given, with the values that the fit has set aside."""
    view = shown.view
    outputs = zip(view.objective_outputs, view.y.T, strict=True)
    return np.column_stack([view.settings, *(y if output is None else output.values for output, y in outputs)])


def point_cells(shown: Shown) -> list[list[str]]:
    """(1 + p, ·) a header and a row for each point, as a spreadsheet may safely be given them."""
    view = shown.view
    low, high = shown.prediction.interval(noise=True)
    settings, predictions = np.hsplit(shown.rounded, [len(view.parameters)])
    responses = {}
    for j, name in enumerate(view.objectives):
        if name not in view.parameters:
            responses[name] = predictions[:, j]
        if view.objective_outputs[j] is not None:
            responses[f"{name} next low"] = significant(low[:, j], shown.digits[name])
            responses[f"{name} next high"] = significant(high[:, j], shown.digits[name])
    chance = {} if shown.probability is None else {"probability": significant(shown.probability, 3)}
    table = frame(
        view.space.columns(settings), responses, chance, {"supported": shown.analysis.front.supported[shown.points]}
    )
    return list(csv.reader(io.StringIO(csv_text(table), newline="")))


def gauge_of(column: Expectation) -> Gauge:
    """Where the next run falls among the measurements and the limits."""
    ends = [end for end in (column.at_least, column.at_most) if end is not None]
    marked = [column.measured_low, column.measured_high, column.run_low, column.run_high, *ends]
    margin = 0.04 * np.ptp(marked) or 1
    start = min(marked) - margin
    stop = max(marked) + margin

    def part(low: float | None, high: float | None) -> tuple[float, float]:
        values = [start if low is None else low, stop if high is None else high]
        left, right = np.interp(values, [start, stop], [0, 100])
        return round(left, 1), round(right - left, 1)

    return Gauge(
        seen=part(column.measured_low, column.measured_high),
        wanted=part(column.at_least, column.at_most) if ends else None,
        next=part(column.run_low, column.run_high),
        best=part(column.prediction, column.prediction),
    )


def _setting_texts(shown: Shown, settings: np.ndarray) -> list[list[str]]:
    records = shown.view.space.as_records(settings)
    return [[number(value, shown.digits[name]) for name, value in record.items()] for record in records]


def _warning(supported: bool, unconfirmed: list[str]) -> str:
    if not supported:
        return "Not supported by the measurements: do not rely on these numbers."
    if unconfirmed:
        return f"Take care: no run has measured so good a {' or '.join(unconfirmed)}."
    return ""
