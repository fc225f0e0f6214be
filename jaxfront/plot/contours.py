"""One column over two parameters, with the region that meets the constraints and the window inside it."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from jaxfront.decide.choice import Choice
from jaxfront.decide.outlook import outlook, shown_columns
from jaxfront.decide.setting import level_of, offsets_of, under_limits_of
from jaxfront.decide.window import Window
from jaxfront.decide.window import window as window_of
from jaxfront.interface.display import percent
from jaxfront.model.model import Model, checked_model
from jaxfront.model.specification import specification_of
from jaxfront.plot import style
from jaxfront.plot.columns import Column
from jaxfront.plot.slices import At, Slice, cell_corners, hatch, make_slice, set_title, shown_parameters
from jaxfront.plot.style import DARK, GREEN, VERMILION
from jaxfront.space.names import position

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEWEST_SMOOTH = 12  # along an axis with fewer values, or with labels, nothing is drawn between them
_SURE = 1e-15
_LIMIT_STYLES = ("--", ":", "-.", (0, (6, 2, 1, 2, 1, 2)))


def contour(
    model: Model,
    at: At = None,
    *,
    parameters: Sequence[str] | None = None,
    column: str | None = None,
    window: Window | bool = True,
    level: float | None = None,
    rows: bool = True,
    size: int = 81,
    ax: "Axes | None" = None,
) -> "Axes":
    """A column's prediction over two parameters. Where the constraints hold is outlined, and the rest is paler.

    Each limit is a line where its column's prediction reaches it. The outline lies inside those lines, by as much as
    the model is unsure.

    Args:
        at: the setting that the slice passes through, which is marked: a `Choice`, a point, or some parameters by name.
            What it leaves open is taken from the window, or without one from the knee of the front.
        parameters: the horizontal and the vertical one; by default the first two that vary, numbers first.
        column: the one to colour; by default the first objective.
        window: one to draw, or whether to find and draw one: around `at` if that is a whole setting.
        level: the probability of the constraints inside the outline; by default the window's, the choice's, or 0.9.
        rows: whether to draw the measured rows, as seen along the other parameters.
        size: the most grid points along each axis.
    """
    model = under_limits_of(at, checked_model(model))
    shown = shown_parameters(model, parameters, [2])
    if len(shown) < 2:
        raise ValueError(f"A contour needs two parameters that vary, and only {shown[0].name!r} does. Use profile.")
    columns = shown_columns(model)
    k = 0 if column is None else position(column, columns, "column")
    if not isinstance(window, Window | bool):
        raise TypeError(f"window is a {type(window).__name__}; expected True, False or what window returns.")
    if level is None and isinstance(window, Window):
        level = window.level
    level = level_of(at, level)
    whole = _is_whole(model, at)
    box = window if isinstance(window, Window) else None
    if window is True and specification_of(model).names:
        box = window_of(model, at if whole else None, level=level)
    grid = make_slice(model, shown, at, size, None if box is None else box.setting)
    seen = outlook(model, grid.settings, columns, offsets_of(at, model) if box is None else box.offsets)

    ax = style.axes_for(ax, (6.4, 5.6))
    style.set_axes(ax, shown)
    _draw_values(ax, grid, seen.prediction.mean[:, k], columns[k])
    if seen.probability is not None:
        _draw_region(ax, grid, seen.probability, level)
        _draw_limits(ax, grid, seen.prediction.mean, columns)
    hatch(ax, grid.edges, ~grid.allowed, pattern="..", label="ruled out")
    if box:
        _draw_window(ax, grid, box)
    if rows and not model.is_function:
        _draw_rows(ax, grid)
    if whole or box is not None:
        style.mark_setting(ax, grid.centre[None], shown, label="choice" if isinstance(at, Choice) else "setting")
    set_title(ax, grid)
    style.add_legend(ax, columns=2)
    return ax


def _is_whole(model: Model, at: At) -> bool:
    """Whether `at` gives every parameter."""
    if isinstance(at, Choice):
        return at.found
    if isinstance(at, Mapping):
        return len(at) >= len(model.parameters)
    return at is not None


def _is_smooth(grid: Slice) -> bool:
    return not any(map(_has_gaps, grid.shown, grid.ticks))


def _has_gaps(column: Column, ticks: np.ndarray) -> bool:
    return bool(column.labels) or len(ticks) < _FEWEST_SMOOTH


def _surface(grid: Slice, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """x, y and `values` (q,) as `contour` takes them."""
    if _is_smooth(grid):
        return grid.ticks[0], grid.ticks[1], grid.on_grid(values)
    return cell_corners(grid.edges, grid.on_grid(values))


def _draw_values(ax: "Axes", grid: Slice, values: np.ndarray, name: str) -> None:
    surface = grid.on_grid(values)
    finite = surface[np.isfinite(surface)]
    if _is_smooth(grid) and len(finite) and np.ptp(finite) > 1e-9 * np.abs(finite).max():
        colours = ax.contourf(*grid.ticks, surface, 12, cmap="cividis")
        ax.set(xlim=grid.ticks[0][[0, -1]], ylim=grid.ticks[1][[0, -1]])
        style.add_colorbar(ax, colours, name)
    else:
        style.add_colorbar(ax, ax.pcolormesh(*grid.edges, surface, cmap="cividis", rasterized=True), name)


def _draw_region(ax: "Axes", grid: Slice, probability: np.ndarray, level: float) -> None:
    # A chance may fall from 1 to 0 within a cell, while its normal score is nearly linear there.
    x, y, surface = _surface(grid, ndtri(probability.clip(_SURE, 1 - _SURE)) - ndtri(level))
    passes = surface >= 0
    fails = surface < 0
    if fails.any() and passes.any():
        ax.contourf(x, y, surface, [np.nanmin(surface) - 1, 0], colors=[(1, 1, 1, 0.45)])
        ax.contour(x, y, surface, [0], colors=GREEN, linewidths=2.5, zorder=3)
        ax.plot([], [], color=GREEN, linewidth=2.5, label=f"constraints hold, chance {percent(level)}")
    else:
        extent = "everywhere" if passes.any() else "nowhere"
        ax.plot([], [], " ", label=f"a chance of {percent(level)} is reached {extent} here")


def _draw_limits(ax: "Axes", grid: Slice, mean: np.ndarray, columns: tuple[str, ...]) -> None:
    """A line for each limit that the slice crosses, in one style for each column."""
    if not _is_smooth(grid):
        return
    specification = specification_of(grid.model)
    for constraint, name, low, high, dashes in zip(
        specification.constraints(), *specification, cycle(_LIMIT_STYLES), strict=False
    ):
        surface = grid.on_grid(mean[:, columns.index(name)])
        crossed = [end for end in sorted({low, high}) if (surface < end).any() and (surface > end).any()]
        if crossed:
            lines = ax.contour(*grid.ticks, surface, crossed, colors="black", linewidths=1, linestyles=[dashes])
            ax.clabel(lines, fmt="{:.12g}".format, fontsize="small")
            # A legend leaves out labels that start with an underscore.
            ax.plot([], [], color="black", linewidth=1, linestyle=dashes, label=f" {constraint}")


def _draw_rows(ax: "Axes", grid: Slice) -> None:
    """The measured rows within the axes' ranges. Those on a bound are drawn whole."""
    rows = grid.model.settings[grid.model.measured]
    inside = np.clip(rows, *grid.model.space.ranges) == rows
    rows = rows[inside[:, [column.place for column in grid.shown]].all(axis=1)]
    look = {"c": "white", "edgecolors": DARK, "linewidths": 0.8, "zorder": 4, "clip_on": False}
    label = "measured rows, projected" if grid.others else "measured rows"
    style.dots(ax, rows, grid.shown, s=style.marker_area(len(rows)) / 2, label=label, **look)


def _draw_window(ax: "Axes", grid: Slice, window: Window) -> None:
    held = [column.place for column in grid.others if column not in grid.following]
    in_slice = (np.clip(grid.centre, window.low, window.high) == grid.centre)[held].all()
    dashes = "-" if in_slice else "--"
    label = "window" if in_slice else "window, projected"
    corners = []
    for column, ticks, edges in zip(grid.shown, grid.ticks, grid.edges, strict=True):
        ends = np.array([window.low[column.place], window.high[column.place]])
        if _has_gaps(column, ticks):
            first, last = np.abs(ticks - ends[:, None]).argmin(axis=1)
            ends = edges[[first, last + 1]]
        corners.append(ends)
    outline = np.column_stack([corners[0][[0, 1, 1, 0]], corners[1][[0, 0, 1, 1]]])
    if len(grid.following) == 1 and _is_smooth(grid):
        outline = _within_follower(grid, window, outline)
    ax.fill(*outline.T, facecolor="none", edgecolor=VERMILION, linewidth=2, linestyle=dashes, zorder=5, label=label)


def _within_follower(grid: Slice, window: Window, outline: np.ndarray) -> np.ndarray:
    """The part of the polygon `outline` (k, 2) in which the parameter that follows the axes is in its own range.

    That parameter is linear in the two, so this is Sutherland and Hodgman's (1974) clipping by two lines.
    """
    j = grid.following[0].place
    settings = grid.settings[grid.allowed.ravel()]
    points = settings[:, [column.place for column in grid.shown]]
    *slope, intercept = np.linalg.lstsq(np.column_stack([points, np.ones(len(points))]), settings[:, j])[0]
    for sign, end in ((-1, window.low[j]), (1, window.high[j])):
        excess = sign * (outline @ slope + intercept - end)
        kept = []
        for i in range(len(outline)):
            if (excess[i - 1] > 0) != (excess[i] > 0):
                share = excess[i - 1] / (excess[i - 1] - excess[i])
                kept.append(outline[i - 1] + share * (outline[i] - outline[i - 1]))
            if excess[i] <= 0:
                kept.append(outline[i])
        outline = np.reshape(kept, (-1, 2))
    return outline
