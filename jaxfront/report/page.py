"""The report: one HTML file that works offline."""

import os
from importlib.resources import files
from typing import Any

import numpy as np

from jaxfront.files import replacing
from jaxfront.front.dense import feasible_rows
from jaxfront.plot.columns import every_column, parameter_columns
from jaxfront.plot.text import number
from jaxfront.report.analysis import Analysis
from jaxfront.report.charts import chart_data
from jaxfront.report.points import point_texts
from jaxfront.report.steps import Steps, run_steps
from jaxfront.report.words import robustness_remark
from jaxfront.space.offsets import perturbation_sizes


def write_report(analysis: Analysis, path: str | os.PathLike[str], *, title: str = "Pareto front") -> None:
    """Write a page to decide from: the verdict and the recommended setting first, then the evidence.

    It holds the front and a sample of the measured rows, loads nothing, and replaces `path` only once it is whole.
    """
    if not isinstance(analysis, Analysis):
        raise TypeError(f"Expected an Analysis, as make_analysis returns, but got {type(analysis).__name__}.")
    run_steps(page_steps(analysis))
    page = page_text(analysis, title)
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def page_steps(analysis: Analysis) -> Steps:
    """What the page needs, in parts that can run side by side, the longest first."""
    steps: Steps = {}
    if analysis.front.supported.any():
        steps["Drawing possible fronts"] = lambda: analysis.uncertainty
    steps["Scoring robustness"] = lambda: analysis.robustness
    steps["Ranking the parameters"] = lambda: (analysis.sensitivity, analysis.local_sensitivity)
    return steps


def page_text(analysis: Analysis, title: str) -> str:
    """The report's HTML."""
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxfront.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["number"] = number
    plotly = files("plotly").joinpath("package_data", "plotly.min.js").read_text(encoding="utf-8")
    return templates.get_template("report.html").render(title=title, plotly=plotly, **_content(analysis))


def _content(analysis: Analysis) -> dict[str, Any]:
    model = analysis.model
    # Draws and indices of a model that predicts nothing would show its prior, and look like findings.
    uncertainty = analysis.uncertainty if analysis.front.supported.any() else None
    learned = any(output is not None and output.predictable for output in model.objective_outputs)
    sensitivity = analysis.sensitivity if learned else None
    points = point_texts(analysis, uncertainty)
    return {
        "analysis": analysis,
        "model": model,
        "choice": analysis.choice,
        "columns": every_column(analysis.front),
        "uncertainty": uncertainty,
        "hypervolume": uncertainty and np.quantile(uncertainty.hypervolumes, [0.025, 0.5, 0.975]),
        "ends": uncertainty and _ends(analysis),
        "sensitivity": sensitivity,
        "local": analysis.local_sensitivity if analysis.choice.supported else None,
        "remark": robustness_remark(analysis.robustness),
        "imprecision": _imprecision(analysis),
        "points": points,
        "data": chart_data(analysis, uncertainty, sensitivity) | {"points": points},
    }


def _ends(analysis: Analysis) -> np.ndarray:
    """(m, 4) each objective's best: in a feasible row, on the front, and the 95% interval over the draws' fronts."""
    model = analysis.model

    def best(y: np.ndarray) -> np.ndarray:
        return model.sign * np.fmin.reduce(y * model.sign, axis=0, initial=np.nan)

    measured = best(model.y_used[feasible_rows(model, analysis.front.allowed)])
    drawn = [best(y) for y in analysis.uncertainty.fronts if len(y)]
    low, high = np.quantile(drawn or [np.full(len(measured), np.nan)], [0.025, 0.975], axis=0)
    return np.column_stack([measured, best(analysis.front.y), low, high])


def _imprecision(analysis: Analysis) -> list[str]:
    """(d,) the standard deviation that the robustness assumes for each parameter."""
    space = analysis.model.space
    texts = []
    for column, size in zip(parameter_columns(space), perturbation_sizes(space, analysis.perturbation), strict=True):
        if not size:
            texts.append("none")
        elif column.log:
            texts.append(f"±{number(100 * size, 2)}%")
        else:
            texts.append(f"±{number(size, 2)}")
    return texts
