"""The points and the columns that the page shows, with the predictions there."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

import numpy as np

from jaxfront.decide.paths import even_values
from jaxfront.front.spacing import front_rows
from jaxfront.model.model import FAILURE_RISK, Model
from jaxfront.model.predict import Prediction
from jaxfront.model.specification import Specification, chance, stated_specification, view_of
from jaxfront.model.support import survey
from jaxfront.plot.columns import Column, objective_columns, varying_columns
from jaxfront.report.analysis import Analysis
from jaxfront.report.words import column_digits
from jaxfront.space.region import Region, make_region

PROFILE_STEPS = 13  # along a numeric parameter, besides the point's own value
_PAGE_BYTES = 7_000_000
MOST_CELLS = 20_000  # of the measured rows
_CELL_BYTES = 9
_PROFILE_WORK = 5e9  # predictions times the square of the model's rows: a few tenths of a second
_FEWEST_POINTS = 100  # that the work may thin a front to
_MOST_TIED_POINTS = 200  # under linear constraints, where each path is found by itself


@dataclass(frozen=True, eq=False)
class Shown:
    """p points of a front, in d parameters and c responses: the objectives, then the other constrained columns."""

    analysis: Analysis
    view: Model  # with the responses as its objectives
    region: Region  # what the profiles and the map keep to
    points: np.ndarray  # (p,) positions in the front

    @cached_property
    def settings(self) -> np.ndarray:
        """(p, d)"""
        return self.analysis.front.settings[self.points]

    @cached_property
    def prediction(self) -> Prediction:
        """(p, c)"""
        return survey(self.view, self.settings).prediction

    @cached_property
    def table(self) -> np.ndarray:
        """(p, d + c) the settings and the predictions, at the `place` of each column."""
        return np.hstack([self.settings, self.prediction.mean])

    @cached_property
    def rounded(self) -> np.ndarray:
        """`table` to the digits that are shown."""
        names = (*self.view.parameters, *self.view.objectives)
        columns = zip(names, self.table.T, strict=True)
        rounded = np.column_stack([significant(values, self.digits[name]) for name, values in columns])
        continuous = np.append(self.view.space.continuous, np.ones(len(self.view.objectives), bool))
        return np.where(continuous, rounded, self.table)

    @cached_property
    def limits(self) -> Specification:
        """(c,) what is wanted of the responses."""
        return stated_specification(self.analysis.limited).over(self.view.objectives)

    @cached_property
    def probability(self) -> np.ndarray | None:
        """(p,) that the true values meet the limits; None if there are none."""
        if not self.limits.sides():
            return None
        return chance(self.analysis.limited, self.settings, self.analysis.perturbation)

    @cached_property
    def recommended(self) -> int | None:
        """The position of the recommendation among the points."""
        index = self.analysis.choice.index
        return None if index is None else int(np.searchsorted(self.points, index))

    @cached_property
    def responses(self) -> list[Column]:
        """(c,) A log scale is for a response that is positive wherever it is shown."""
        model = self.analysis.model
        goals = {} if model.seeks_chance else dict(zip(model.objectives, model.goals, strict=True))
        mean = self.prediction.mean
        return [
            column._replace(goal=goals.get(column.name, ""), log=column.log and not (mean[:, j] <= 0).any())
            for j, column in enumerate(objective_columns(self.view))
        ]

    @cached_property
    def columns(self) -> list[Column]:
        """The responses, then the parameters that vary and are no objective."""
        own = [column for column in varying_columns(self.view.space) if column.name not in self.view.objectives]
        return self.responses + sorted(own, key=lambda column: column.place)

    def outlook(self, settings: np.ndarray) -> tuple[Prediction, np.ndarray]:
        """The responses at `settings` (q, d), and whether each is supported and its run is likely to work (q,)."""
        view = self.view
        seen = survey(view, settings)
        if view.highest_risk is None:
            return seen.prediction, seen.supported
        risk = survey(view_of(view, (FAILURE_RISK,)), settings).prediction.mean[:, 0]
        return seen.prediction, seen.supported & (risk <= view.highest_risk)

    @cached_property
    def learned(self) -> list[int]:
        """The positions of the responses that can be predicted, and are no parameter."""
        view = self.view
        return [j for j, name in enumerate(view.objectives) if view.predictable[j] and name not in view.parameters]

    def position(self, name: str) -> int:
        """That of a column among `columns`."""
        return [column.name for column in self.columns].index(name)

    @cached_property
    def digits(self) -> dict[str, int]:
        """How many significant digits each column needs, by name."""
        return column_digits(self.analysis.model)


def significant(values: np.ndarray, digits: int) -> np.ndarray:
    """`values` (k,) to so many significant `digits`."""
    return np.array([float(f"{value:.{digits}g}") for value in values.tolist()])


def shown_of(analysis: Analysis) -> Shown:
    """All points of the front, or as many as the page can hold the profiles of, evenly spread."""
    model = analysis.limited
    front = analysis.front
    view = view_of(model, tuple(dict.fromkeys([*model.objectives, *stated_specification(model).names])))
    region = make_region(model.space, analysis.model.constraints)
    points = np.arange(len(front))
    room = _room(view, region)
    if room < len(front):
        points = front_rows(front.aim.cost(front.y), room)
        if analysis.choice.index is not None:
            points = np.append(points, analysis.choice.index)
    return Shown(analysis=analysis, view=view, region=region, points=np.unique(points))


def _room(view: Model, region: Region) -> int:
    """For how many points there is room and time."""
    kinds = view.space.kinds
    responses = len(view.objectives)
    steps = sum(1 + len(even_values(kind, region.ranges[:, j], PROFILE_STEPS)) for j, kind in enumerate(kinds))
    # A code has two bytes, which base 64 makes a third longer. A point's texts and numbers come on top.
    profile_bytes = steps * (2 + 3 * responses) * 2 * 4 / 3
    text_bytes = 270 + 50 * len(kinds) + 120 * responses
    affordable = max(_PROFILE_WORK / (steps * max(len(view.outputs), 1) * view.entries**2), _FEWEST_POINTS)
    if region.ties is not None:
        affordable = min(affordable, _MOST_TIED_POINTS)
    # A label stands in a point's setting, in its nearest row and in its row of the table.
    labels = [column.labels for column in varying_columns(view.space) if column.labels]
    text_bytes += 3 * sum(max(len(label.encode()) for label in own) for own in labels)
    row_bytes = _CELL_BYTES * min(len(view.y) * (len(kinds) + 4 * responses), MOST_CELLS)
    # The text and the band, and for each response its layers of the map and its panels.
    other_bytes = 150_000 + responses * (20_000 + 1000 * len(kinds))
    free_bytes = _PAGE_BYTES - other_bytes - row_bytes - len(plotly_script().encode())
    return max(int(min(free_bytes / (profile_bytes + text_bytes), affordable)), 2)


@cache
def plotly_script() -> str:
    """plotly.js. Importing plotly.offline for it would take longer than writing the page."""
    return files("plotly").joinpath("package_data", "plotly.min.js").read_text(encoding="utf-8")
