"""A grid over one or two parameters, with the others held at a setting."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxfront.decide.choice import Choice
from jaxfront.decide.choose import choose
from jaxfront.decide.paths import even_values
from jaxfront.front.dense import dense_front
from jaxfront.front.front import Front
from jaxfront.front.within import model_region
from jaxfront.interface.arguments import TableLike, count
from jaxfront.interface.digits import digits_for, number
from jaxfront.model.model import Model
from jaxfront.plot.columns import Column, parameter_columns, picked, varying_columns
from jaxfront.plot.style import DARK, PLAIN
from jaxfront.space.names import by_name
from jaxfront.space.region import RECORDING_SLACK, Region

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LARGEST = 1000

At = Choice | TableLike | None


class Slice(NamedTuple):
    """q settings on a grid, whose last axis is the horizontal one."""

    model: Model
    shown: list[Column]  # the horizontal parameter, then the vertical one if there is one
    others: list[Column]  # the rest that vary in the space
    following: list[Column]  # those of them that move to keep an equality
    centre: np.ndarray  # (d,) the setting that it passes through
    ticks: list[np.ndarray]  # the values along each of `shown`
    settings: np.ndarray  # (q, d)
    allowed: np.ndarray  # of the grid's shape: whether the constraints on parameters hold

    @property
    def edges(self) -> list[np.ndarray]:
        """The edges of the cells along each of `shown`."""
        return [_edges(column, values) for column, values in zip(self.shown, self.ticks, strict=True)]

    def on_grid(self, values: np.ndarray) -> np.ndarray:
        """`values` (q,) in the grid's shape, with NaN where a setting is not allowed."""
        return np.where(self.allowed, values.reshape(self.allowed.shape), np.nan)


def shown_parameters(model: Model, parameters: Sequence[str] | None, counts: Sequence[int]) -> list[Column]:
    """The axes that the option `parameters` names: by default the first two that vary, numbers first."""
    if parameters is None:
        return varying_columns(model.space)[:2]
    return picked(parameters, parameter_columns(model.space), "parameters", counts)


def make_slice(model: Model, shown: list[Column], at: At, size: int, default: Front | np.ndarray | None) -> Slice:
    """The slice through `at`, with at most `size` values along each axis.

    What `at` leaves open comes from the `default`: a setting (d,), the knee of a front, or that of the model's front.
    """
    space = model.space
    size = count(size, "size", _LARGEST, least=2)
    others = [column for column in varying_columns(space) if column not in shown]
    stated = by_name(at, space.names, "parameters", option="at") if isinstance(at, Mapping) else {}
    centre = _centre(model, at, stated, others, default)

    ticks = [even_values(space.kinds[column.place], space.ranges[:, column.place], size) for column in shown]
    mesh = np.meshgrid(*ticks)
    settings = np.tile(centre, (mesh[0].size, 1))
    settings[:, [column.place for column in shown]] = np.column_stack([values.ravel() for values in mesh])
    region = model_region(model)
    following = _following(region, shown, [column for column in others if column.name not in stated])
    settings = region.balanced(settings, [column.place for column in following])
    return Slice(
        model=model,
        shown=shown,
        others=others,
        following=following,
        centre=centre,
        ticks=ticks,
        settings=settings,
        allowed=region.system.holds(settings, equality_slack=RECORDING_SLACK).reshape(mesh[0].shape),
    )


def _centre(
    model: Model, at: At, stated: Mapping[str, object], others: list[Column], default: Front | np.ndarray | None
) -> np.ndarray:
    """(d,) the setting that `at` gives, of which the values `stated` are given by name."""
    space = model.space
    if isinstance(at, Choice) and at.index is not None:
        return at.front.settings[at.index]
    if not isinstance(at, Choice | Mapping | None):
        settings = space.settings(at, "at")
        if len(settings) != 1:
            raise ValueError(f"at has {len(settings)} points; expected one.")
        return settings[0]
    if isinstance(default, np.ndarray):
        centre = default.copy()
    elif all(column.name in stated for column in others):
        centre = space.ranges[0].copy()
    else:
        front = dense_front(model) if default is None else default
        centre = front.settings[choose(front, supported=bool(front.supported.any())).index or 0].copy()
    for name, value in stated.items():
        j = space.names.index(name)
        centre[j] = space.column(j, np.array([value], object), "at")[0]
    return centre


def _following(region: Region, shown: list[Column], others: list[Column]) -> list[Column]:
    """Those `others` that equalities join to a `shown` parameter. Were they held, a slice would be all but empty."""
    equalities = region.system.take(region.system.equal).matrix != 0
    joined = np.linalg.matrix_power(equalities.T @ equalities, max(len(equalities), 1))
    return [column for column in others if any(joined[column.place, axis.place] for axis in shown)]


def _edges(column: Column, values: np.ndarray) -> np.ndarray:
    """(k + 1,) the edges of cells around `values` (k,)."""
    even = column.scaled(values)
    halves = np.diff(even) / 2 if len(even) > 1 else np.array([0.5])
    edges = np.concatenate([[even[0] - halves[0]], even[:-1] + halves, [even[-1] + halves[-1]]])
    return np.exp(edges) if column.log else edges


def set_title(ax: "Axes", grid: Slice) -> None:
    """State the values of the parameters that are not shown."""
    parts = []
    for column in grid.others:
        value = grid.centre[column.place]
        if column in grid.following:
            part = f"{column.name} as the constraints require"
        elif column.labels:
            part = f"{column.name} = {column.labels[int(value)]}"
        else:
            part = f"{column.name} = {number(value, digits_for(grid.model.space.ranges[:, column.place]))}"
        parts.append(part.replace(" ", "\N{NO-BREAK SPACE}"))
    if parts:
        ax.set_title(fill("at " + ", ".join(parts), 70, max_lines=4), fontsize="small", **PLAIN)


def cell_corners(edges: list[np.ndarray], values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """x, y and `values` at each cell's four corners, so that a contour follows the cells' edges."""
    x, y = (np.repeat(along_axis, 2)[1:-1] for along_axis in edges)
    return x, y, np.kron(np.atleast_2d(values), np.ones((2, 2)))


def hatch(ax: "Axes", edges: list[np.ndarray], mask: np.ndarray, *, pattern: str, label: str) -> None:
    """Veil the cells of `mask`."""
    if not mask.any():
        return
    veil = ax.contourf(*cell_corners(edges, mask), [0.5, 1.5], colors=[(1, 1, 1, 0.5)], hatches=[pattern])
    veil.set(edgecolor=DARK, linewidth=0)
    ax.fill([], [], facecolor="none", edgecolor=DARK, hatch=pattern, label=label)
