"""Parameters and objectives as the axes of a chart, for figures and for the report alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jaxfront.front.front import Front
from jaxfront.model.model import Model
from jaxfront.model.specification import specification_of
from jaxfront.plot.text import wrapped
from jaxfront.space.names import position
from jaxfront.space.parameters import Categorical, choices, inferred_parameter
from jaxfront.space.space import Space


class Column(NamedTuple):
    """One column of a table that holds the d settings and then the m objectives."""

    name: str
    place: int
    goal: str = ""  # of an objective, such as "minimise" or "aim at 65"
    labels: tuple[str, ...] = ()  # of a category
    log: bool = False
    target: float | None = None
    limits: tuple[float, ...] = ()  # the ends of its constraints

    @property
    def title(self) -> str:
        """The name, with the direction of an objective."""
        return f"{self.name} ({self.goal})" if self.goal else self.name

    @property
    def aims(self) -> list[tuple[str, float]]:
        """Each "limit" and the "target", with its value."""
        target = [] if self.target is None else [("target", self.target)]
        return [*(("limit", limit) for limit in self.limits), *target]

    def stacked_title(self, width: int) -> list[str]:
        """The title in lines of about `width` characters."""
        lines = wrapped(self.name, width)
        return [*lines, f"({self.goal})"] if self.goal else lines

    def scaled(self, values: ArrayLike) -> np.ndarray:
        """`values` on a scale that is even along the axis."""
        return np.log(np.maximum(values, np.finfo(float).tiny)) if self.log else np.asarray(values, float)


def table_of(source: Front | Model) -> np.ndarray:
    """(·, d + m) the settings and the objectives of a front's points, or of a model's measured rows."""
    if isinstance(source, Model):
        return np.hstack([source.settings, source.y_used])[source.measured]
    return np.hstack([source.settings, source.y])


def parameter_columns(space: Space) -> list[Column]:
    """(d,) the parameters."""
    columns = []
    for j, (name, kind) in enumerate(zip(space.names, space.kinds, strict=True)):
        if isinstance(kind, Categorical):
            columns.append(Column(name=name, place=j, labels=tuple(map(str, kind.labels))))
        else:
            columns.append(Column(name=name, place=j, log=kind.log))
    return columns


def varying_columns(space: Space) -> list[Column]:
    """The parameters that are not constant, numbers before categories."""
    columns = [column for column in parameter_columns(space) if choices(space.kinds[column.place]) > 1]
    return sorted(columns, key=lambda column: bool(column.labels)) or parameter_columns(space)


def objective_columns(source: Front | Model) -> list[Column]:
    """(m,) the objectives. One whose measurements are positive and crowd the low end of decades is on a log scale."""
    model = source if isinstance(source, Model) else source.model
    columns = []
    sides = [] if model is None else specification_of(model).sides()
    for j, (name, goal) in enumerate(zip(source.objectives, source.goals, strict=True)):
        measured = np.zeros(1) if model is None else model.y_used[np.isfinite(model.y_used[:, j]), j]
        shown = measured if source is model else source.y[:, j]
        log = getattr(inferred_parameter(measured), "log", False) and not (shown <= 0).any()
        column = Column(
            name=name,
            place=len(source.parameters) + j,
            goal=goal,
            log=log,
            target=source.targets.get(name) if model is None or not model.seeks_chance else None,
            limits=tuple(side.threshold for side in sides if side.name == name),
        )
        columns.append(column)
    return columns


def every_column(source: Front | Model) -> list[Column]:
    """The objectives, then the parameters that vary and are no objective."""
    own = [column for column in varying_columns(source.space) if column.name not in source.objectives]
    return objective_columns(source) + sorted(own, key=lambda column: column.place)


def picked(names: str | Sequence[str], columns: Sequence[Column], what: str, counts: Sequence[int]) -> list[Column]:
    """The `columns` that the option `what` names. It may name any of `counts` different ones."""
    wanted = [names] if isinstance(names, str) or not np.iterable(names) else list(names)
    known = [column.name for column in columns]
    chosen = [columns[position(name, known, what)] for name in wanted]
    if len(chosen) not in counts or len(set(chosen)) < len(chosen):
        expected = str(counts[0]) if len(counts) == 1 else f"{counts[0]} to {counts[-1]}"
        raise ValueError(f"{what} is {wanted}; expected {expected} different names among {known}.")
    return chosen


def band_outline(optimistic: np.ndarray, pessimistic: np.ndarray, sign: np.ndarray) -> np.ndarray:
    """The polygon (k, 2) between the staircases that two sets of points (·, 2) dominate.

    >>> band_outline(np.array([[0, 0]]), np.array([[1, 1], [2, 2]]), np.ones(2)).tolist()
    [[0.0, 2.0], [0.0, 0.0], [2.0, 0.0], [2.0, 1.0], [1.0, 1.0], [1.0, 2.0]]
    """
    sides = [side[np.isfinite(side).all(axis=1)] * sign for side in (optimistic, pessimistic)]
    if not len(sides[0]):
        return np.empty((0, 2))
    worst = np.concatenate(sides).max(axis=0)
    near, far = (_staircase(side if len(side) else worst[None], worst) for side in sides)
    return np.concatenate([near, far[::-1]]) * sign


def _staircase(points: np.ndarray, worst: np.ndarray) -> np.ndarray:
    x, y = points[np.lexsort(points.T[::-1])].T
    steps = y < np.append(np.inf, np.minimum.accumulate(y)[:-1])
    across = np.append(np.repeat(x[steps], 2), worst[0])
    down = np.append(worst[1], np.repeat(y[steps], 2))
    return np.column_stack([across, down])


class Outliers(NamedTuple):
    """The o rows of one objective that the others contradict, for a plot of predicted against measured values."""

    rows: np.ndarray  # (o,) their positions
    shown: np.ndarray  # (o,) their values, held near the others' range so that one of them cannot squeeze the plot
    expected: np.ndarray  # (o,)
    labels: list[str]  # (o,)


def validation_outliers(model: Model, j: int) -> Outliers:
    """Those of objective `j`."""
    output = model.objective_outputs[j]
    if output is None:
        return Outliers(np.zeros(0, int), np.zeros(0), np.zeros(0), [])
    values = output.values[output.outliers]
    others = np.delete(output.values, output.outliers)
    low = np.nanmin(others)
    high = np.nanmax(others)
    margin = 0.15 * (high - low)
    # A positive column may be on a log scale.
    shown = values.clip(max(low - margin, low / 2) if low > 0 else low - margin, high + margin)
    parts = zip(model.row_labels[output.outliers], values, output.expected, strict=True)
    labels = [f"row {row}: {value:g}\nexpected {expected:.4g}" for row, value, expected in parts]
    return Outliers(rows=output.outliers, shown=shown, expected=output.expected, labels=labels)
