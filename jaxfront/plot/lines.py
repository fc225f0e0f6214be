"""Parallel coordinates: each point of a front as a line through all of its objectives."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxfront.decide.choice import Choice
from jaxfront.decide.robust_front import RobustFront
from jaxfront.decide.robustness import Robustness
from jaxfront.front.front import Front
from jaxfront.interface.digits import digits_for, number
from jaxfront.plot import style
from jaxfront.plot.columns import Column, every_column, objective_columns, parameter_columns, picked, table_of
from jaxfront.plot.style import BLUE, GREEN, GREY, PLAIN, VERMILION

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def parallel(
    front: Front,
    *,
    columns: Sequence[str] | None = None,
    color: str | Robustness | None = None,
    choice: Choice | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """One line for each point, with each objective's best value at the top. Unsupported points are grey.

    An objective with a target rises upward, as a parameter does. Targets and limits are marked. The axes of a front of
    one point span the measured rows.

    Args:
        columns: objectives and parameters, from left to right. By default the objectives, and below three of
            them the parameters too.
        color: an objective's name, or the `robustness` of the front's points. By default a robust front's own
            score, or else the first objective.
        choice: a point to mark, from `choose`.
    """
    from matplotlib.collections import LineCollection

    objectives = objective_columns(style.checked_front(front))
    table = table_of(front)
    if columns is None:
        shown = objectives if len(objectives) > 2 else every_column(front)
    else:
        known = objectives + parameter_columns(front.space)
        shown = picked(columns, known, "columns", range(2, len(known) + 1))
    extent = _extent(front)
    shades, scale, label = _colours(front, objectives, color)

    ax = style.axes_for(ax, (max(6.4, 1.5 * len(shown)), 4.8))
    lines = np.stack(np.broadcast_arrays(np.arange(len(shown)), heights(table, extent, shown)), axis=-1)
    look: dict[str, Any] = {"linewidths": 1, "alpha": float(np.clip(10 / np.sqrt(len(front)), 0.25, 1))}
    if not front.supported.all():
        ax.add_collection(LineCollection([*lines[~front.supported]], colors=GREY, label="not supported", **look))
    if len(front) == 1 and color is None and front.supported[0]:
        ax.plot(*lines[0].T, "-o", color=BLUE, label="setting")
    elif front.supported.any():
        coloured = LineCollection([*lines[front.supported]], array=shades[front.supported], **look, **scale)
        ax.add_collection(coloured)
        bar = style.add_colorbar(ax, coloured, label)
        if bar.solids is not None:
            bar.solids.set_alpha(1)
    if (row := style.chosen_row(choice)) is not None:
        ax.plot(heights(row, extent, shown)[0], "-o", color=VERMILION, linewidth=2.5, label="choice")
    for i, column in enumerate(shown):
        _draw_axis(ax, i, marks(extent, column))
        _mark_aims(ax, i, extent, column)
    titles = ["\n".join(column.stacked_title(14)) for column in shown]
    ax.set_xticks(range(len(shown)), titles, fontsize="small", **PLAIN, **style.slant_for(ax, titles))
    ax.set(xlim=(-0.4, len(shown) - 0.6), ylim=(-0.07, 1.07), yticks=[], frame_on=False)
    ax.tick_params(length=0)
    style.add_legend(ax)
    return ax


def _draw_axis(ax: "Axes", place: int, texts: list[tuple[float, str]]) -> None:
    ax.vlines(place, 0, 1, colors="black", linewidth=0.8)
    for height, text in texts:
        ax.annotate(
            text,
            (place, height),
            xytext=(0, -5 if height == 0 else 5),
            textcoords="offset points",
            ha="center",
            va="top" if height == 0 else "bottom",
            fontsize="small",
            bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1},
            **PLAIN,
        )


def _extent(front: Front) -> np.ndarray:
    """(·, d + m) the rows that the axes span."""
    table = table_of(front)
    if len(front) > 1 or front.model is None:
        return table
    rows = table_of(front.model)
    return np.vstack([table, np.where(np.isfinite(rows), rows, table)])


def _mark_aims(ax: "Axes", place: int, extent: np.ndarray, column: Column) -> None:
    """A bar across the axis at its target and at each limit, if that lies within it."""
    values = extent[:, column.place]
    for label, value in column.aims:
        if values.min() <= value <= values.max():
            (height,) = heights(np.full((1, extent.shape[1]), value), extent, [column])[0]
            look: dict[str, Any] = {"color": GREEN if label == "target" else "black", "linewidth": 2.5, "zorder": 4}
            ax.plot([place - 0.1, place + 0.1], [height, height], label=style.once(ax, label), **look)


def heights(rows: np.ndarray, table: np.ndarray, columns: Sequence[Column]) -> np.ndarray:
    """(len(rows), len(columns)) from 0 to 1 over the range of `table`. Up is better, or for a parameter more."""
    places = []
    for column in columns:
        values = column.scaled(rows[:, column.place])
        every = column.scaled(table[:, column.place])
        if column.labels:
            occurring, every = np.unique(every, return_inverse=True)
            values = np.searchsorted(occurring, values)
        share = (values - every.min()) / np.ptp(every) if np.ptp(every) else np.full(len(rows), 0.5)
        places.append(1 - share if column.goal == "minimise" else share)
    return np.column_stack(places)


def marks(table: np.ndarray, column: Column) -> list[tuple[float, str]]:
    """The heights and texts of an axis: its two ends, or each label that occurs."""
    values, first = np.unique(table[:, column.place], return_index=True)
    some = np.arange(len(values)) if column.labels else np.unique([0, len(values) - 1])
    digits = min(digits_for(values), 8)
    texts = [column.labels[int(value)] if column.labels else number(value, digits) for value in values[some]]
    return list(zip(heights(table[first[some]], table, [column])[:, 0].tolist(), texts, strict=True))


def _colours(
    front: Front, objectives: list[Column], color: str | Robustness | None
) -> tuple[np.ndarray, dict[str, Any], str]:
    """Each line's value (q,), their scale and its label."""
    if color is None:
        if isinstance(front, RobustFront) and front.against == "noise":
            return front.score, _score_colours(front.score), "repeatability"
        color = front.robustness if isinstance(front, RobustFront) else objectives[0].name
    if not isinstance(color, Robustness):
        (column,) = picked(color, objectives, "color", [1])
        scale = {"cmap": "cividis", "norm": "log" if column.log else None}
        return table_of(front)[:, column.place], scale, column.name
    if len(color.score) != len(front):
        raise ValueError(f"color has {len(color.score)} points and the front {len(front)}. Give that of front.x.")
    return color.score, _score_colours(color.score), "robustness score"


def _score_colours(scores: np.ndarray) -> dict[str, Any]:
    scale = style.score_scale(scores)
    return {"cmap": scale["cmap"], "clim": (scale["vmin"], scale["vmax"])}
