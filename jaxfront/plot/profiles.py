"""A profile as a grid: a row for each column, and a panel along it for each parameter."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from jaxfront.decide.choice import Choice
from jaxfront.decide.profile import Profile, Trace
from jaxfront.decide.profile import profile as profile_of
from jaxfront.decide.window import Window
from jaxfront.interface.arguments import TableLike
from jaxfront.interface.digits import digits_for, number
from jaxfront.interface.display import percent
from jaxfront.model.model import Model
from jaxfront.model.specification import specification_of
from jaxfront.plot import style
from jaxfront.plot.columns import Column, parameter_columns, picked
from jaxfront.plot.style import BLUE, DARK, GREEN, PLAIN, VERMILION
from jaxfront.plot.text import wrapped
from jaxfront.space.parameters import choices

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PANEL = (2.0, 1.7)  # inches
_MOST_MARKED = 12  # a parameter with up to this many values gets a marker for each
_MOST_PANELS = 400


def profile(
    source: Profile | Model,
    x: TableLike | Choice | None = None,
    *,
    columns: Sequence[str] | None = None,
    parameters: Sequence[str] | None = None,
    window: Window | None = None,
    ax: "Sequence[Axes] | np.ndarray | None" = None,
) -> np.ndarray:
    """Each column against each parameter through a setting, with its limits. Returns the grid of axes.

    With constraints on columns, a last row gives the chance of meeting them all. A curve is dotted where the model is
    not supported.

    Args:
        source: the result of `profile`, or a model to compute it for at `x`.
        columns, parameters: those to draw; by default all.
        window: one whose ranges to shade.
        ax: a grid of as many rows and panels as are drawn.
    """
    if isinstance(source, Profile) != (x is None):
        raise ValueError("Give either a model and a setting x, or what profile returns and no x.")
    if not isinstance(window, Window | None):
        raise TypeError(f"window is a {type(window).__name__}; expected what window returns.")
    result = source if isinstance(source, Profile) else profile_of(source, x)  # type: ignore[arg-type]
    space = result.model.space
    across = [column for column in parameter_columns(space) if column.name in result.traces]
    if parameters is None:
        across = [column for column in across if len(result[column.name].values) > 1] or across
    else:
        across = picked(parameters, across, "parameters", range(1, len(across) + 1))
    down = [Column(name=name, place=k) for k, name in enumerate(result.columns)]
    if columns is not None:
        down = picked(columns, down, "columns", range(1, len(down) + 1))
    has_chance = result[across[0].name].probability is not None
    grid = _grid(ax, len(down) + has_chance, len(across))

    for panels, parameter in zip(grid.T, across, strict=True):
        trace = result[parameter.name]
        marked = bool(parameter.labels) or choices(space.kinds[parameter.place]) <= _MOST_MARKED
        for panel, column in zip(panels, down, strict=False):
            _draw_trace(panel, trace, column.place, result.coverage, marked=marked)
        if trace.probability is not None:
            panels[-1].plot(trace.values, trace.probability, "o" if marked else "-", color=GREEN, markersize=5)
        for panel in panels:
            _draw_parameter(panel, parameter, trace, window, marked=marked)
        _label_parameter(panels, parameter, trace)
    for panels, column in zip(grid, down, strict=False):
        _finish_row(panels, result, column, [result[parameter.name] for parameter in across])
    if has_chance:
        _finish_chance_row(grid[-1], result[across[0].name])
    _add_legend(grid)
    return grid


def _grid(ax: "Sequence[Axes] | np.ndarray | None", rows: int, panels: int) -> np.ndarray:
    if ax is not None:
        if np.size(np.asarray(ax)) != rows * panels:
            raise ValueError(f"ax has shape {np.shape(np.asarray(ax))}; expected {rows} rows of {panels} axes.")
        return np.reshape(np.asarray(ax), (rows, panels))
    if rows * panels > _MOST_PANELS:
        raise ValueError(f"That would be {rows} rows of {panels} panels. Name fewer with columns= or parameters=.")
    import matplotlib.pyplot as plt

    size = (max(1.2 + _PANEL[0] * panels, 6.4), 1.2 + _PANEL[1] * rows)
    return plt.subplots(rows, panels, figsize=size, squeeze=False, layout="constrained")[1]


def _draw_trace(ax: "Axes", trace: Trace, k: int, coverage: float, *, marked: bool) -> None:
    bands = {
        f"{coverage:.0%} of runs": (trace.next_low[:, k], trace.next_high[:, k], 0.13),
        f"{coverage:.0%} interval": (trace.low[:, k], trace.high[:, k], 0.3),
    }
    for label, (low, high, alpha) in bands.items():
        if not (high > low).any():
            continue
        if marked:
            ax.vlines(trace.values, low, high, colors=BLUE, alpha=alpha, linewidth=7, label=label)
        else:
            ax.fill_between(trace.values, low, high, color=BLUE, alpha=alpha, linewidth=0, label=label)
    mean = trace.mean[:, k]
    if not trace.supported.all():
        doubtful = np.where(trace.supported, np.nan, mean) if marked else mean
        ax.plot(trace.values, doubtful, "x" if marked else ":", color=DARK, linewidth=1.2, label="not supported")
    believed = np.where(trace.supported, mean, np.nan)
    ax.plot(trace.values, believed, "o" if marked else "-", color=BLUE, markersize=5, label="prediction")
    ax.plot(trace.values[trace.at], mean[trace.at], "o", color=VERMILION, markersize=5, zorder=5)


def _draw_parameter(ax: "Axes", parameter: Column, trace: Trace, window: Window | None, *, marked: bool) -> None:
    """The horizontal axis, with the setting and the window's range."""
    if parameter.log:
        ax.set_xscale("log")
    ax.axvline(trace.values[trace.at], color=VERMILION, linewidth=0.8, label="setting")
    padding = 0.0
    if marked:
        gaps = np.diff(parameter.scaled(trace.values))
        padding = 0.5 * gaps.min() if len(gaps) else 0.5

    def widened(low: float, high: float) -> np.ndarray:
        ends = parameter.scaled([low, high]) + np.array([-padding, padding])
        return np.exp(ends) if parameter.log else ends

    if window:
        ends = widened(window.low[parameter.place], window.high[parameter.place])
        ax.axvspan(*ends, color=GREEN, alpha=0.13, linewidth=0, zorder=0, label="window")
    if marked or len(trace.values) > 1:
        ax.set_xlim(*widened(trace.values[0], trace.values[-1]))
    ax.tick_params(labelsize="small", which="both")


def _label_parameter(panels: np.ndarray, parameter: Column, trace: Trace) -> None:
    """Ticks on one parameter's `panels`, and under the last its name and its value."""
    value = trace.values[trace.at]
    text = parameter.labels[int(value)] if parameter.labels else number(value, digits_for(trace.values))
    for panel in panels:
        if parameter.labels:
            slant = style.slant_for(panel, parameter.labels)
            panel.set_xticks(range(len(parameter.labels)), parameter.labels, **PLAIN, **slant)
        elif not parameter.log:
            panel.locator_params(axis="x", nbins=4, integer=not (trace.values % 1).any())
        panel.tick_params(labelbottom=panel is panels[-1], which="both")
    panels[-1].set_xlabel("\n".join([*wrapped(parameter.name, 22), text]), **PLAIN)


def _finish_row(panels: np.ndarray, result: Profile, column: Column, traces: list[Trace]) -> None:
    """One scale for a column's `panels`, its name and its value, and its limits and target."""
    specification = specification_of(result.model)
    limits = [side.threshold for side in specification.sides() if side.name == column.name]
    target = None if result.model.seeks_chance else result.model.targets.get(column.name)
    means = np.concatenate([trace.mean[:, column.place] for trace in traces])
    ends = np.concatenate([end[:, column.place] for trace in traces for end in (trace.next_low, trace.next_high)])
    first = traces[0]
    here = [first.next_low[first.at, column.place], first.next_high[first.at, column.place]]
    lines = [*limits, *([] if target is None else [target])]
    for panel in panels:
        for limit in limits:
            panel.axhline(limit, label="limit", **style.LIMIT)
        if target is not None:
            panel.axhline(target, label="target", **style.TARGET)
    _share_scale(panels, _scale(np.concatenate([means, here]), ends, np.array(lines)))
    value = number(first.mean[first.at, column.place], digits_for(means) if np.isfinite(means).any() else 4)
    panels[0].set_ylabel("\n".join([*wrapped(column.name, 18), value]), **PLAIN)


def _scale(needed: np.ndarray, bands: np.ndarray, lines: np.ndarray) -> tuple[float, float] | None:
    """Limits that hold the `needed` values, and as much of the rest as does not flatten those."""
    needed = needed[np.isfinite(needed)]
    if not len(needed):
        return None
    extent = np.ptp(needed) or np.abs(needed).max() or 1.0
    near_bands = np.clip(bands[np.isfinite(bands)], needed.min() - extent / 2, needed.max() + extent / 2)
    near_lines = lines[(lines > needed.min() - 2 * extent) & (lines < needed.max() + 2 * extent)]
    values = np.concatenate([needed, near_bands, near_lines])
    margin = 0.06 * (np.ptp(values) or extent)
    return values.min() - margin, values.max() + margin


def _share_scale(panels: np.ndarray, limits: tuple[float, float] | None) -> None:
    for panel in panels:
        panel.set_ylim(limits)
        panel.tick_params(labelleft=panel is panels[0])


def _finish_chance_row(panels: np.ndarray, trace: Trace) -> None:
    assert trace.probability is not None
    _share_scale(panels, (-0.05, 1.05))
    panels[0].set_ylabel(f"chance that the\nconstraints hold\n{percent(trace.probability[trace.at])}")


def _add_legend(grid: np.ndarray) -> None:
    """One entry for each label, under the figure."""
    entries: dict[str, object] = {}
    for panel in grid.flat:
        handles, labels = panel.get_legend_handles_labels()
        entries = dict(zip(labels, handles, strict=True)) | entries
    figure = grid[0, 0].figure
    across = int(figure.bbox.width / figure.dpi / 1.3)
    labels = sorted(entries, key=lambda label: (label != "prediction", label))
    handles = [entries[label] for label in labels]
    figure.legend(handles, labels, loc="outside lower center", ncols=max(across, 1), frameon=False, fontsize="small")
