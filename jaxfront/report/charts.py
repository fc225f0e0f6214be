"""The numbers behind the report's charts, as JSON for its scripts."""

import math
from itertools import combinations

import numpy as np

from jaxfront.front.measured import feasible_rows
from jaxfront.front.spacing import front_rows
from jaxfront.front.uncertainty import FrontUncertainty
from jaxfront.interface.digits import number
from jaxfront.model.validation import held_out_prediction
from jaxfront.plot.columns import Column, band_outline, validation_outliers
from jaxfront.plot.lines import heights
from jaxfront.plot.text import wrapped
from jaxfront.report.points import measured_table
from jaxfront.report.shown import MOST_CELLS, Shown, significant

_MOST_ROWS = 1500
_MOST_BAND_CORNERS = 1000
_SAME_SCORES = 0.1  # of the top score: a smaller difference is not spread over all colours


def listed(values: np.ndarray, digits: int = 8) -> list[float | None]:
    """`values` (k,) to so many significant `digits`. JSON has no NaN."""
    return [value if math.isfinite(value) else None for value in significant(values, digits).tolist()]


def chart_data(shown: Shown, uncertainty: FrontUncertainty | None) -> dict[str, object]:
    """The points, the measured rows, and what is drawn of them."""
    model = shown.analysis.model
    best = _best_rows(shown)
    remarks = _remarks(shown)
    rows = _sample(shown, best, remarks)
    band = np.empty((0, 0))
    if uncertainty is not None and len(model.objectives) == 2:
        optimistic, pessimistic = (_thinned(side, _MOST_BAND_CORNERS) for side in uncertainty.band())
        band = band_outline(optimistic, pessimistic, model.sign)
    return {
        "numbers": (shown.points + 1).tolist(),
        "recommended": shown.recommended,
        "supported": shown.analysis.front.supported[shown.points].tolist(),
        "columns": _columns(shown, rows, band),
        "colours": _colours(shown),
        "rows": {
            "labels": model.row_labels[rows].tolist(),
            "best": np.isin(rows, best).tolist(),
            "remarks": [remarks.get(row, []) for row in rows],
        },
        "validation": _validation(shown, rows),
    }


def opening_view(shown: Shown) -> dict[str, int]:
    """The positions of the two columns that the front opens on, and of its colour.

    They are the two objectives that trade off most strongly, coloured by the one that these say least about.
    """
    analysis = shown.analysis
    count = len(analysis.model.objectives)
    if count == 1 or analysis.model.seeks_chance:
        ranking = [name for name in analysis.sensitivity.ranking if name != shown.columns[0].name]
        across = [shown.position(name) for name in ranking if name in {column.name for column in shown.columns}]
        return {"horizontal": across[0] if across else 0, "vertical": 0, "colour": 0}
    cost = analysis.front.aim.cost(analysis.front.y[shown.points])
    unit = (cost - cost.mean(axis=0)) / np.where(np.ptp(cost, axis=0) > 0, cost.std(axis=0), 1)
    correlation = unit.T @ unit / len(unit)
    pair = min(combinations(range(count), 2), key=lambda pair: correlation[pair])
    explained = unit[:, pair] @ np.linalg.lstsq(unit[:, pair], unit)[0]
    others = [j for j in np.argsort(-(unit - explained).std(axis=0)).tolist() if j not in pair]
    return {"horizontal": pair[0], "vertical": pair[1], "colour": 1 + others[0] if others else 0}


def _thinned(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)]


def _best_rows(shown: Shown) -> np.ndarray:
    """The rows that meet the constraints and that no other such row beats."""
    model = shown.analysis.model
    feasible = feasible_rows(model, shown.analysis.front.allowed) & model.measured
    if model.seeks_chance:
        return np.flatnonzero(feasible)
    return front_rows(np.where(feasible[:, None], model.aim.cost(model.y_used), np.nan), _MOST_ROWS)


def _remarks(shown: Shown) -> dict[int, list[str]]:
    """Lines about the failed and the suspicious rows, by position."""
    model = shown.analysis.model
    remarks = {int(row): ["This run failed."] for row in np.flatnonzero(model.failed)}
    for output in model.columns:
        for row, expected, kept in zip(output.outliers, output.expected, output.outliers_kept, strict=True):
            remarks.setdefault(int(row), []).extend(
                [
                    f"Suspicious {output.name}:",
                    f"the other rows suggest {number(expected, shown.digits[output.name])}.",
                    "The fit keeps it." if kept else "The fit leaves it out.",
                ]
            )
    return remarks


def _sample(shown: Shown, best: np.ndarray, remarks: dict[int, list[str]]) -> np.ndarray:
    """The rows on the page: all, or of a large table an even sample with the best and the remarkable ones."""
    most = min(_MOST_ROWS, MOST_CELLS // (len(shown.columns) + 3 * len(shown.responses)))
    measured = np.flatnonzero(shown.analysis.model.measured)
    special = [_thinned(rows, most // 6) for rows in (best, np.array(list(remarks), int))]
    return np.unique(np.concatenate([_thinned(measured, most), *special]))


def _columns(shown: Shown, rows: np.ndarray, band: np.ndarray) -> list[dict[str, object]]:
    measured = measured_table(shown)[rows]
    low, high = (np.hstack([shown.settings, y]) for y in shown.prediction.interval(noise=True))
    used = np.hstack([shown.view.settings, shown.view.y])[rows]

    def described(k: int, column: Column) -> dict[str, object]:
        digits = shown.digits[column.name]
        is_response = k < len(shown.responses)
        limits = [shown.limits.low[k], shown.limits.high[k]] if is_response else []
        if column.target is not None:
            limits.append(column.target)
        known = used[np.isfinite(used[:, column.place]), column.place]
        return {
            "name": column.name,
            "title": wrapped(column.title, 40),
            "objective": bool(column.goal),
            "labels": column.labels,
            "log": column.log,
            "digits": digits,
            "limits": [limit for limit in limits if math.isfinite(limit)],
            "front": listed(shown.table[:, column.place], digits + 2),
            "places": listed(heights(shown.rounded, shown.rounded, [column._replace(goal="")])[:, 0].round(3)),
            "low": listed(low[:, column.place], digits + 2) if is_response else None,
            "high": listed(high[:, column.place], digits + 2) if is_response else None,
            "rows": listed(measured[:, column.place], digits + 2),
            # A value that the fit has set aside may lie so far off that it would squeeze the chart.
            "extent": [known.min(), known.max()] if len(known) else [],
            "band": listed(band[:, k], digits + 2) if k < band.shape[1] else [],
        }

    return [described(k, column) for k, column in enumerate(shown.columns)]


def _colours(shown: Shown) -> list[dict[str, object]]:
    """What the points can be coloured by: the robustness score, each response by its column, and the chance."""
    score = shown.analysis.robustness.score[shown.points]
    top = float(score.max())
    scale = {"low": min(float(score.min()), (1 - _SAME_SCORES) * top), "high": top}
    colours: list[dict[str, object]] = [{"name": "robustness score", "values": listed(score, 4), **scale}]
    colours += [{"name": column.name, "column": k} for k, column in enumerate(shown.responses)]
    if shown.probability is not None:
        colours.append({"name": "chance of meeting the limits (%)", "values": listed(100 * shown.probability, 3)})
    return colours


def _validation(shown: Shown, rows: np.ndarray) -> dict[int, dict[str, object]]:
    """For each modelled response, by its position. Its `rows` are positions among the page's."""
    view = shown.view
    held_out = held_out_prediction(view)
    low, high = held_out.interval(noise=True)
    charts: dict[int, dict[str, object]] = {}
    for j, output in enumerate(view.objective_outputs):
        if output is None:
            continue
        outliers = validation_outliers(view, j)
        measured = output.values.copy()
        measured[outliers.rows] = outliers.shown
        predicted = held_out.mean[:, j].copy()
        predicted[outliers.rows] = outliers.expected
        places = np.flatnonzero(np.isfinite(measured + predicted)[rows])
        own = rows[places]
        charts[j] = {
            "rows": places.tolist(),
            "measured": listed(measured[own], shown.digits[output.name] + 1),
            "predicted": listed(predicted[own], shown.digits[output.name] + 1),
            "outside": np.flatnonzero((measured < low[:, j])[own] | (measured > high[:, j])[own]).tolist(),
            "suspicious": np.flatnonzero(np.isin(own, outliers.rows)).tolist(),
            "log": shown.responses[j].log and bool((predicted[own] > 0).all()),
        }
    return charts
