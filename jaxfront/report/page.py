"""The report: one HTML file that works offline."""

import os
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

from jaxfront.decide.sensitivity import Sensitivity
from jaxfront.files import replacing
from jaxfront.front.measured import feasible_rows
from jaxfront.front.uncertainty import FrontUncertainty
from jaxfront.interface.digits import estimate_text, number, range_text
from jaxfront.interface.display import percent
from jaxfront.model.validation import cross_validate
from jaxfront.plot.columns import parameter_columns
from jaxfront.plot.lines import marks
from jaxfront.report import words
from jaxfront.report.analysis import Analysis
from jaxfront.report.charts import chart_data, opening_view
from jaxfront.report.maps import map_data
from jaxfront.report.points import gauge_of, point_cells, point_texts
from jaxfront.report.profiles import profile_data
from jaxfront.report.shown import Shown, plotly_script, shown_of
from jaxfront.report.steps import Steps, run_steps
from jaxfront.report.summary import measured_rows
from jaxfront.space.names import per_name
from jaxfront.space.offsets import perturbation_sizes

if TYPE_CHECKING:
    from jinja2 import Template

_NARROWER = 0.7  # of the widest window's volume
_NEGLIGIBLE = 0.01  # of an objective's variance


def write_report(analysis: Analysis, path: str | os.PathLike[str], *, title: str = "Pareto front") -> None:
    """Write a page to decide from: the verdict and the recommended setting first, then the evidence.

    It holds the front and a sample of the measured rows, loads nothing, and replaces `path` only once it is whole.
    """
    if not isinstance(analysis, Analysis):
        raise TypeError(f"Expected an Analysis, as make_analysis returns, but got {type(analysis).__name__}.")
    page = Page(shown_of(analysis))
    run_steps(page.steps())
    text = page_text(page, title)
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


@dataclass(frozen=True, eq=False)
class Page:
    """The parts of a report, each computed once. A part that has nothing to say is None."""

    shown: Shown

    def steps(self) -> Steps:
        """The costly parts, which can run side by side."""
        analysis = self.shown.analysis
        steps: Steps = {"Scoring robustness": lambda: self.points}
        if self._has_uncertainty:
            steps["Drawing possible fronts"] = lambda: self.uncertainty
        if analysis.choice and self.shown.limits.sides():
            steps["Finding the window"] = lambda: (analysis.window, analysis.widest_window)
        steps["Tracing the profiles"] = lambda: self.profiles
        steps["Ranking the parameters"] = lambda: (analysis.sensitivity, analysis.local_sensitivity, self.map)
        return steps

    @property
    def _has_uncertainty(self) -> bool:
        """Draws of a model that predicts nothing would show its prior, and look like findings."""
        analysis = self.shown.analysis
        has_directions = not (analysis.model.seeks_chance or analysis.model.targets)
        return has_directions and bool(analysis.front.supported.any())

    @property
    def uncertainty(self) -> FrontUncertainty | None:
        """What the true front may be."""
        return self.shown.analysis.uncertainty if self._has_uncertainty else None

    @property
    def sensitivity(self) -> Sensitivity | None:
        """Which parameters matter, if any objective has been learned."""
        analysis = self.shown.analysis
        learned = any(output is not None and output.predictable for output in analysis.model.objective_outputs)
        return analysis.sensitivity if learned else None

    @cached_property
    def points(self) -> list[dict[str, list[str]]]:
        """The texts of each point."""
        return point_texts(self.shown)

    @cached_property
    def profiles(self) -> dict[str, list[dict[str, object]]] | None:
        """Through every point."""
        return profile_data(self.shown)

    @cached_property
    def map(self) -> dict[str, object] | None:
        """Through the recommended setting."""
        return map_data(self.shown)

    @property
    def has_wider_window(self) -> bool:
        """Whether there is clearly more room elsewhere than around the recommended setting."""
        around = self.shown.analysis.window
        widest = self.shown.analysis.widest_window
        if not (around and widest):
            return False
        varies = widest.high > widest.low
        shares = (around.high - around.low)[varies] / (widest.high - widest.low)[varies]
        return bool(shares.prod() < _NARROWER)

    def data(self) -> dict[str, object]:
        """What the scripts read."""
        window = self.shown.analysis.window
        return chart_data(self.shown, self.uncertainty) | {
            "points": self.points,
            "table": point_cells(self.shown),
            "profiles": self.profiles,
            "map": self.map,
            "window": self._window_by_column() if window else None,
        }

    def _window_by_column(self) -> dict[int, tuple[float, float]]:
        window = self.shown.analysis.window
        assert window is not None
        names = {column.name for column in self.shown.columns}
        ranges = zip(window.parameters, window.low.tolist(), window.high.tolist(), strict=True)
        return {self.shown.position(name): (low, high) for name, low, high in ranges if name in names}

    def best_values(self) -> np.ndarray:
        """(m, 4) each objective's best: in a feasible row, on the front, and the 95% interval over the draws."""
        analysis = self.shown.analysis
        model = analysis.model

        def best(y: np.ndarray) -> np.ndarray:
            return model.sign * np.fmin.reduce(y * model.sign, axis=0, initial=np.nan)

        measured = best(model.y_used[feasible_rows(model, analysis.front.allowed)])
        drawn = [best(y) for y in analysis.uncertainty.fronts if len(y)]
        low, high = np.quantile(drawn or [np.full(len(measured), np.nan)], [0.025, 0.975], axis=0)
        return np.column_stack([measured, best(analysis.front.y), low, high])

    def shares(self) -> dict[str, list[tuple[str, float, float]]]:
        """For each learned objective, the parameters that matter with their first-order and total index, most first."""
        indices = self.shown.analysis.sensitivity
        # Tied parameters have one total in common, which would say nothing about any of them.
        tied = np.isin(indices.parameters, [name for group in indices.tied for name in group])
        totals = np.where(tied, indices.first, indices.total)
        return {
            name: [
                (indices.parameters[i], indices.first[j, i], totals[j, i])
                for i in np.argsort(-totals[j], kind="stable")
                if totals[j, i] >= _NEGLIGIBLE
            ]
            for j, name in enumerate(indices.objectives)
            if j in self.shown.learned and totals[j].any()
        }

    def imprecision(self) -> list[str]:
        """(d,) the standard deviation that the robustness assumes for each parameter, and whether it is a guess."""
        analysis = self.shown.analysis
        space = analysis.model.space
        sizes = perturbation_sizes(space, analysis.perturbation)
        stated = per_name(analysis.perturbation, space.names, "perturbation")
        texts = []
        for column, size, given in zip(parameter_columns(space), sizes, stated, strict=True):
            amount = f"±{number(100 * size, 2)}%" if column.log else f"±{number(size, 2)}"
            if not size:
                texts.append("none")
            else:
                texts.append(f"{amount}, a guess" if given is None else amount)
        return texts


@cache
def page_template() -> "Template":
    """The page, with all of its parts compiled."""
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxfront.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(number=number, percent=percent)
    templates.globals.update(estimate_text=estimate_text, range_text=range_text)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False, "allow_nan": False}
    compiled = {name: templates.get_template(name) for name in templates.list_templates(["html", "css", "js"])}
    return compiled["report.html"]


def page_text(page: Page, title: str) -> str:
    """The report's HTML."""
    shown = page.shown
    analysis = shown.analysis
    return page_template().render(
        title=title,
        page=page,
        shown=shown,
        analysis=analysis,
        model=analysis.model,
        front=analysis.front,
        choice=analysis.choice,
        verdict=analysis.verdict,
        data=page.data(),
        opening=opening_view(shown),
        coverage=cross_validate(shown.view).coverage,
        marks=[marks(shown.rounded, column._replace(goal="")) for column in shown.columns],
        gauges=[gauge_of(column) for column in analysis.choice.columns],
        rows=measured_rows(analysis.model, analysis.choice),
        words=words,
        plotly=plotly_script(),
    )
