"""Robustness as a colour, over the objectives and over the parameters."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxfront.decide.choice import Choice
from jaxfront.decide.choose import choose
from jaxfront.decide.robust_front import RobustFront, RobustnessOptions, options_of
from jaxfront.front.dense import Front, dense_front, model_region
from jaxfront.interface.arguments import Amounts, TableLike, count
from jaxfront.model.model import Model, checked_model
from jaxfront.model.predict import predict_mean
from jaxfront.plot import style
from jaxfront.plot.columns import Column, parameter_columns, picked, table_of, varying_columns
from jaxfront.plot.fronts import objective_pair
from jaxfront.plot.style import BLUE, DARK, GREY, PLAIN, SCORE, VERMILION, dots
from jaxfront.plot.text import digits_for, number
from jaxfront.space.names import by_name
from jaxfront.space.parameters import Categorical, Parameter, choices, every_value, nearest_value
from jaxfront.space.region import RECORDING_SLACK, Region

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OFF_FRONT = 2048
_MOST_ROWS = 512
_LARGEST_MAP = 1000


def objective_space(
    front: Front,
    *,
    x: TableLike | None = None,
    objectives: Sequence[str] | None = None,
    choice: Choice | None = None,
    ax: "Axes | None" = None,
    perturbation: Amounts | None = None,
    tolerance: Amounts | None = None,
    samples: int | None = None,
    relative: Sequence[str] | None = None,
    distribution: str | None = None,
    offsets: TableLike | None = None,
    seed: int | None = None,
) -> "Axes":
    """The predicted objectives of settings on and off the front, coloured by robustness where they are supported.

    Args:
        x: the points off the front, as for `predict`. By default, rows and a sample from where the front was sought.
        objectives, choice: as for `front`.
        perturbation, tolerance, samples, relative, distribution, offsets, seed: as for `robustness`. Whichever is not
            given, a robust front keeps its own.
    """
    model = style.checked_front(front).model
    pair = objective_pair(front, objectives)
    if model is None:
        raise ValueError("Robustness needs a front of a model, and this one is of a function.")
    given = {
        "perturbation": perturbation,
        "tolerance": tolerance,
        "samples": samples,
        "relative": relative,
        "distribution": distribution,
        "offsets": offsets,
        "seed": seed,
    }
    options = options_of(front).updated(**given)
    if x is None:
        rows = model.settings[front.allowed.admits(model.settings)]
        rows = rows[:: len(rows) // _MOST_ROWS + 1]
        x = model.space.points(np.unique(np.concatenate([front.allowed.sample(_OFF_FRONT, 0), rows]), axis=0))
    around = options.at(model, x)
    off = np.hstack([model.space.settings(x), predict_mean(model, x)])
    if isinstance(front, RobustFront) and all(value is None for value in given.values()):
        own = front.robustness
    else:
        own = options.at(model, front.x)

    ax = style.axes_for(ax)
    on = table_of(front)
    style.set_axes(ax, pair)
    small = style.marker_area(len(off))
    doubtful = np.concatenate([off[~around.supported], on[~own.supported]])
    if len(doubtful):
        dots(ax, doubtful, pair, c=GREY, s=small, alpha=0.3, label="not supported")
    # The most robust come last, so that nothing hides them.
    order = np.flatnonzero(around.supported)[np.argsort(around.score[around.supported])]
    colours = dots(ax, off[order], pair, c=around.score[order], s=small, **SCORE)
    area = 2 * style.marker_area(len(on))
    dots(ax, on, pair, s=area + 25, c="black", label="front")
    dots(ax, on[~own.supported], pair, s=area, c="lightgrey")
    dots(ax, on[own.supported], pair, s=area, c=own.score[own.supported], **SCORE)
    style.mark_choice(ax, choice, pair)
    style.add_colorbar(ax, colours)
    style.add_legend(ax)
    return ax


def robustness_map(
    model: Model,
    *,
    parameters: Sequence[str] | None = None,
    at: Any = None,
    front: Front | None = None,
    size: int = 64,
    ax: "Axes | None" = None,
    perturbation: Amounts | None = None,
    tolerance: Amounts | None = None,
    samples: int = 2000,
    relative: Sequence[str] = (),
    distribution: str = "normal",
    offsets: TableLike | None = None,
    seed: int = 0,
) -> "Axes":
    """The robustness score over two parameters, or a curve over one.

    It is hatched where it is not supported, and blank where the constraints on parameters rule a setting out.

    Args:
        parameters: the horizontal and the vertical one; by default the first two that vary, numbers first.
        at: the setting that the slice passes through: a `Choice`, a point, or some parameters by name. What it
            leaves open is taken from the knee of the front. Parameters in an equality move to keep it, unless named.
        front: a front whose settings to draw on top, as seen along the other parameters.
        size: the most grid points along each axis.
        perturbation, tolerance, samples, relative, distribution, offsets, seed: as for `robustness`.
    """
    space = checked_model(model).space
    size = count(size, "size", _LARGEST_MAP, least=2)
    if front is not None:
        style.checked_front(front)
    options = RobustnessOptions(
        perturbation=perturbation,
        tolerance=tolerance,
        samples=samples,
        relative=relative,
        distribution=distribution,
        offsets=offsets,
        seed=seed,
    )
    free = varying_columns(space)
    shown = free[:2] if parameters is None else picked(parameters, parameter_columns(space), "parameters", [1, 2])
    others = [column for column in free if column not in shown]
    stated = by_name(at, space.names, "parameters", option="at") if isinstance(at, Mapping) else {}
    centre = _centre(model, at, stated, others, front)

    ticks = [_grid(space.kinds[column.place], size) for column in shown]
    mesh = np.meshgrid(*ticks)
    settings = np.tile(centre, (mesh[0].size, 1))
    settings[:, [column.place for column in shown]] = np.column_stack([values.ravel() for values in mesh])
    region = model_region(model)
    following = _following(region, shown, [column for column in others if column.name not in stated])
    settings = region.balanced(settings, [column.place for column in following])
    allowed = region.system.holds(settings, equality_slack=RECORDING_SLACK).reshape(mesh[0].shape)
    steady = options.at(model, space.points(settings))
    score = np.where(allowed, steady.score.reshape(allowed.shape), np.nan)
    doubtful = allowed & ~steady.supported.reshape(allowed.shape)

    ax = style.axes_for(ax)
    edges = [_edges(column, values) for column, values in zip(shown, ticks, strict=True)]
    style.set_axes(ax, shown)
    if len(shown) == 1:
        ax.plot(ticks[0], score, "o" if len(score) < size else "-", color=BLUE)
        ax.set(ylabel="robustness score", ylim=(0, 1))
        edges.append(np.array([0, 1]))
    else:
        style.add_colorbar(ax, ax.pcolormesh(*edges, score, rasterized=True, **SCORE))
        style.mark_choice(ax, at if isinstance(at, Choice) else None, shown)
    _hatch(ax, edges, doubtful, pattern="///", label="not supported")
    _hatch(ax, edges, ~allowed, pattern="..", label="ruled out")
    if front is not None:
        _draw_pareto_set(ax, front, shown, projected=bool(others))
    if others:
        ax.set_title(_slice_title(model, centre, others, following), fontsize="small", **PLAIN)
    style.add_legend(ax)
    return ax


def _centre(model: Model, at: Any, stated: dict[str, Any], others: list[Column], front: Front | None) -> np.ndarray:
    """(d,) the setting that `at` gives, of which the values `stated` are given by name."""
    space = model.space
    if isinstance(at, Choice) and at.index is not None:
        return at.front.settings[at.index]
    if not isinstance(at, Choice | Mapping | None):
        settings = space.settings(at, "at")
        if len(settings) != 1:
            raise ValueError(f"at has {len(settings)} points; expected one.")
        return settings[0]
    centre = model.settings[0].copy()
    if any(column.name not in stated for column in others):
        front = dense_front(model) if front is None else front
        centre = front.settings[choose(front, supported=bool(front.supported.any())).index].copy()
    for name, value in stated.items():
        j = space.names.index(name)
        centre[j] = space.column(j, [value], "at")[0]
    return centre


def _following(region: Region, shown: list[Column], others: list[Column]) -> list[Column]:
    """Those `others` that equalities join to a `shown` parameter. Were they held, a slice would be all but empty."""
    equalities = region.system.take(region.system.equal).matrix != 0
    joined = np.linalg.matrix_power(equalities.T @ equalities, max(len(equalities), 1))
    return [column for column in others if any(joined[column.place, axis.place] for axis in shown)]


def _draw_pareto_set(ax: "Axes", front: Front, shown: list[Column], *, projected: bool) -> None:
    label = "Pareto set, projected" if projected else "Pareto set"
    if len(shown) == 2:
        dots(ax, front.settings, shown, c=VERMILION, zorder=3, label=label, s=style.marker_area(len(front)) / 2)
        return
    # Under a curve, the points lie along the floor.
    table = np.column_stack([front.settings, np.full(len(front), 0.02)])
    pair = [shown[0], Column(name="", place=-1)]
    dots(ax, table, pair, c=VERMILION, zorder=3, label=label, marker="|", linewidths=1)


def _slice_title(model: Model, centre: np.ndarray, others: list[Column], following: list[Column]) -> str:
    parts = []
    for column in others:
        value = centre[column.place]
        if column in following:
            part = f"{column.name} as the constraints require"
        elif column.labels:
            part = f"{column.name} = {column.labels[int(value)]}"
        else:
            part = f"{column.name} = {number(value, digits_for(model.settings[:, column.place]))}"
        parts.append(part.replace(" ", "\N{NO-BREAK SPACE}"))
    return fill("at " + ", ".join(parts), 70, max_lines=4)


def _grid(kind: Parameter, size: int) -> np.ndarray:
    """Up to `size` values that can be set, from bound to bound; of a category, all."""
    if isinstance(kind, Categorical) or choices(kind) <= size:
        return every_value(kind)
    values = np.geomspace(kind.low, kind.high, size) if kind.log else np.linspace(kind.low, kind.high, size)
    return np.unique(nearest_value(kind, values))


def _edges(column: Column, values: np.ndarray) -> np.ndarray:
    """(k + 1,) the edges of cells around `values` (k,)."""
    even = column.scaled(values)
    halves = np.diff(even) / 2 if len(even) > 1 else np.array([0.5])
    edges = np.concatenate([[even[0] - halves[0]], even[:-1] + halves, [even[-1] + halves[-1]]])
    return np.exp(edges) if column.log else edges


def _hatch(ax: "Axes", edges: list[np.ndarray], mask: np.ndarray, *, pattern: str, label: str) -> None:
    """Veil the cells of `mask`. Each cell is given by its four corners, so that the contour follows their edges."""
    if not mask.any():
        return
    x, y = (np.repeat(along_axis, 2)[1:-1] for along_axis in edges)
    corners = np.kron(np.atleast_2d(mask), np.ones((2, 2)))
    veil = ax.contourf(x, y, corners, [0.5, 1.5], colors=[(1, 1, 1, 0.5)], hatches=[pattern])
    veil.set(edgecolor=DARK, linewidth=0)
    ax.fill([], [], facecolor="none", edgecolor=DARK, hatch=pattern, label=label)
