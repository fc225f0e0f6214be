"""Robustness as a colour, over the objectives and over the parameters."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxfront.decide.choice import Choice
from jaxfront.decide.choose import choose
from jaxfront.decide.robust_front import RobustFront
from jaxfront.decide.robustness import robustness
from jaxfront.front.dense import Front, dense_front
from jaxfront.interface.arguments import count
from jaxfront.model.model import Model, checked_model
from jaxfront.model.predict import predict_mean
from jaxfront.plot import style
from jaxfront.plot.columns import Column, parameter_columns, picked, table_of, varying_columns
from jaxfront.plot.fronts import objective_pair
from jaxfront.plot.style import BLUE, DARK, GREY, PLAIN, SCORE, VERMILION, dots
from jaxfront.plot.text import digits_for, number
from jaxfront.space.names import position
from jaxfront.space.parameters import Categorical, Parameter, choices, every_value, nearest_value
from jaxfront.space.region import make_region

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OFF_FRONT = 2048
_LARGEST_MAP = 1000


def objective_space(
    front: Front,
    *,
    x: Any = None,
    objectives: Sequence[str] | None = None,
    choice: Choice | None = None,
    ax: "Axes | None" = None,
    **options: Any,
) -> "Axes":
    """The predicted objectives of settings on and off the front, coloured by robustness where they are supported.

    Args:
        x: the points off the front, as for `predict`; by default the measured settings and a Sobol sample.
        objectives, choice: as for `front`.
        options: those of `robustness`.
    """
    model, pair = style.checked_front(front).model, objective_pair(front, objectives)
    if model is None:
        raise ValueError("Robustness needs a front of a model, and this one is of a function.")
    if x is None:
        domain, rows = make_region(model.space, model.constraints), model.settings[:: -(-len(model.y) // 512)]
        x = model.space.points(np.unique(np.concatenate([domain.sample(_OFF_FRONT, 0), rows]), axis=0))
    around, off = robustness(model, x, **options), np.hstack([model.space.settings(x), predict_mean(model, x)])
    own = front.robustness if isinstance(front, RobustFront) and not options else robustness(model, front.x, **options)

    ax, on = style.axes_for(ax), table_of(front)
    style.set_axes(ax, pair)
    small = style.marker_area(len(off))
    if len(doubtful := np.concatenate([off[~around.supported], on[~own.supported]])):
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
    **options: Any,
) -> "Axes":
    """The robustness score over two parameters, or a curve over one. It is hatched where it is not supported.

    Args:
        parameters: the horizontal and the vertical one; by default the first two that vary, numbers first.
        at: the setting that the slice passes through: a `Choice`, a point, or some parameters by name. What it
            leaves open is taken from the knee of the front.
        front: a front whose settings to draw on top, as seen along the other parameters.
        size: the most grid points along each axis.
        options: those of `robustness`.
    """
    space, size = checked_model(model).space, count(size, "size", _LARGEST_MAP, least=2)
    free, front = varying_columns(space), None if front is None else style.checked_front(front)
    shown = free[:2] if parameters is None else picked(parameters, parameter_columns(space), "parameters", [1, 2])
    held = [column for column in free if column not in shown]
    centre, ticks = _centre(model, at, held, front), [_grid(space.kinds[column.place], size) for column in shown]
    mesh = np.meshgrid(*ticks)
    settings = np.tile(centre, (mesh[0].size, 1))
    settings[:, [column.place for column in shown]] = np.column_stack([values.ravel() for values in mesh])
    steady = robustness(model, space.points(settings), **options)
    score, supported = steady.score.reshape(mesh[0].shape), steady.supported.reshape(mesh[0].shape)

    ax, edges = style.axes_for(ax), [_edges(column, values) for column, values in zip(shown, ticks, strict=True)]
    style.set_axes(ax, shown)
    if len(shown) == 1:
        ax.plot(ticks[0], score, "o" if len(score) < size else "-", color=BLUE)
        ax.set(ylabel="robustness score", ylim=(0, 1))
        _hatch(ax, [edges[0], np.array([0, 1])], ~supported[None])
    else:
        style.add_colorbar(ax, ax.pcolormesh(*edges, score, rasterized=True, **SCORE))
        _hatch(ax, edges, ~supported)
        style.mark_choice(ax, at if isinstance(at, Choice) else None, shown)
    if front is not None:
        # Under a curve, the points lie along the floor.
        table, pair = np.column_stack([front.settings, np.full(len(front), 0.02)]), [*shown, Column("", -1)][:2]
        label = "Pareto set" + ", projected" * bool(held)
        look = {"s": style.marker_area(len(front)) / 2} if len(shown) == 2 else {"marker": "|", "linewidths": 1}
        dots(ax, table, pair, c=VERMILION, zorder=3, label=label, **look)
    if held:
        digits = [digits_for(values) for values in model.settings.T]
        values = [
            c.labels[int(centre[c.place])] if c.labels else number(centre[c.place], digits[c.place]) for c in held
        ]
        pairs = (f"{c.name} = {v}".replace(" ", "\N{NO-BREAK SPACE}") for c, v in zip(held, values, strict=True))
        ax.set_title(fill("at " + ", ".join(pairs), 70, max_lines=4), fontsize="small", **PLAIN)
    style.add_legend(ax)
    return ax


def _centre(model: Model, at: Any, held: list[Column], front: Front | None) -> np.ndarray:
    """(d,) the setting that `at` states."""
    space = model.space
    if isinstance(at, Choice) and at.index is not None:
        return at.front.settings[at.index]
    if not isinstance(at, Choice | Mapping | None):
        if len(settings := space.settings(at, "at")) != 1:
            raise ValueError(f"at has {len(settings)} points; expected one.")
        return settings[0]
    stated = {position(name, space.names, "at"): v for name, v in at.items()} if isinstance(at, Mapping) else {}
    centre = model.settings[0].copy()
    if any(column.place not in stated for column in held):
        front = dense_front(model) if front is None else front
        centre = front.settings[choose(front, supported=bool(front.supported.any())).index].copy()
    for j, value in stated.items():
        centre[j] = space.column(j, [value], "at")[0]
    return centre


def _grid(kind: Parameter, size: int) -> np.ndarray:
    """Up to `size` values that can be set, from bound to bound; of a category, all."""
    if isinstance(kind, Categorical) or choices(kind) <= size:
        return every_value(kind)
    spaced: Any = np.geomspace if kind.log else np.linspace
    return np.unique(nearest_value(kind, spaced(kind.low, kind.high, size)))


def _edges(column: Column, values: np.ndarray) -> np.ndarray:
    """(k + 1,) the edges of cells around `values` (k,)."""
    even = column.scaled(values)
    halves = np.diff(even) / 2 if len(even) > 1 else np.array([0.5])
    edges = np.concatenate([[even[0] - halves[0]], even[:-1] + halves, [even[-1] + halves[-1]]])
    return np.exp(edges) if column.log else edges


def _hatch(ax: "Axes", edges: list[np.ndarray], mask: np.ndarray) -> None:
    """Veil the cells of `mask`. Each cell is given by its four corners, so that the contour follows their edges."""
    if not mask.any():
        return
    x, y = (np.repeat(along_axis, 2)[1:-1] for along_axis in edges)
    veil = ax.contourf(x, y, np.kron(mask, np.ones((2, 2))), [0.5, 1.5], colors=[(1, 1, 1, 0.5)], hatches=["///"])
    veil.set(edgecolor=DARK, linewidth=0)
    ax.fill([], [], facecolor="none", edgecolor=DARK, hatch="///", label="not supported")
