"""A front beside its measurements, among the objectives and among the parameters."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from jaxfront.decide.choice import Choice
from jaxfront.front.front import Front
from jaxfront.front.measured import measured_front_in
from jaxfront.front.spacing import front_rows
from jaxfront.front.uncertainty import FrontUncertainty
from jaxfront.interface.arguments import TableLike, numbers, one_of
from jaxfront.model.model import Model
from jaxfront.model.predict import predict_settings
from jaxfront.plot import style
from jaxfront.plot.columns import (
    Column,
    band_outline,
    every_column,
    objective_columns,
    parameter_columns,
    picked,
    table_of,
    varying_columns,
)
from jaxfront.plot.style import BLUE, DARK, DENSE, GREY, ORANGE, along, dots

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BANDS = {"interval": "95% interval", "noise": "95% of measurements"}


def front(
    front: Front,
    *,
    objectives: Sequence[str] | None = None,
    band: str | FrontUncertainty | None = "interval",
    rows: bool = True,
    truth: TableLike | None = None,
    choice: Choice | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The modelled front against the measured one, with a band. Points that are not supported are crosses.

    Args:
        objectives: the horizontal and the vertical one; by default the first two. Either may be a parameter, and
            a lone objective is drawn against one.
        band: "interval" holds each point's true value with probability 0.95, and "noise" a new measurement. With a
            few points, or more than two objectives, they are error bars. The result of `front_uncertainty` gives
            the band that the true front passes through.
        rows: whether to draw the measured rows and their front.
        truth: (k, m) the true front, if it is known.
        choice: a point to mark, from `choose`.
    """
    pair = objective_pair(style.checked_front(front), objectives)
    if isinstance(band, FrontUncertainty) and not (len(front.objectives) == 2 and all(c.goal for c in pair)):
        raise ValueError("The band of front_uncertainty needs exactly two objectives on the axes. Use band='interval'.")
    if not isinstance(band, FrontUncertainty | None):
        one_of(band, tuple(_BANDS), "band")
    if truth is not None:
        y = numbers(truth, "truth")
        if y.shape[1:] != front.y.shape[1:]:
            raise ValueError(f"truth has shape {y.shape}; expected a column for each of {list(front.objectives)}.")
        truth = np.hstack([np.full((len(y), len(front.parameters)), np.nan), y])
    ax = style.axes_for(ax)
    _draw(ax, front, pair, rows=rows, truth=truth, noun="front")
    if band is not None and front.model is not None and not (front.model.is_function and not front.std.any()):
        _draw_band(ax, front, front.model, pair, band)
    style.mark_aims(ax, pair)
    style.mark_choice(ax, choice, pair)
    style.add_legend(ax)
    return ax


def pareto_set(
    front: Front,
    *,
    parameters: Sequence[str] | None = None,
    rows: bool = True,
    truth: TableLike | None = None,
    choice: Choice | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The settings of a front's points, against those of the measured front.

    Args:
        parameters: the horizontal and the vertical one; by default the two that vary most along the front. Either
            may be an objective, and a lone parameter is drawn against the first objective.
        rows, choice: as for `front`.
        truth: the true Pareto set if it is known: points, as for `predict`.
    """
    space = style.checked_front(front).space
    objectives = objective_columns(front)
    if parameters is None:
        varies = np.bincount(space.encoding.source, space.encode(front.settings).var(axis=0))
        most = sorted(varying_columns(space), key=lambda column: -varies[column.place])[:2]
        most.sort(key=lambda column: (bool(column.labels), column.place))
        pair = [*most, *objectives][:2]
    else:
        pair = picked(parameters, parameter_columns(space) + objectives, "parameters", [2])
    if truth is not None:
        settings = space.settings(truth, "truth")
        truth = np.hstack([settings, np.full((len(settings), len(objectives)), np.nan)])
    ax = style.axes_for(ax)
    _draw(ax, front, pair, rows=rows, truth=truth, noun="set")
    style.mark_aims(ax, pair)
    style.mark_choice(ax, choice, pair)
    style.add_legend(ax)
    return ax


def objective_pair(front: Front, objectives: Sequence[str] | None) -> list[Column]:
    """The axes that the option `objectives` names."""
    own = objective_columns(front)
    if objectives is not None:
        return picked(objectives, own + parameter_columns(front.space), "objectives", [2])
    if len(own) > 1:
        return own[:2]
    parameters = every_column(front)[1:] or parameter_columns(front.space)
    return [parameters[0], own[0]]


def _draw(ax: "Axes", front: Front, pair: list[Column], *, rows: bool, truth: np.ndarray | None, noun: str) -> None:
    style.set_axes(ax, pair)
    model = front.model
    table = table_of(front)
    area = style.marker_area(len(front))
    of_table = model is not None and not model.is_function
    if rows and model is not None and of_table:
        every = table_of(model)
        dots(ax, every, pair, s=style.marker_area(len(every)) / 2, c=GREY, alpha=0.5, label="measured rows")
        best = table_of(measured_front_in(model, front.allowed))
        if len(best) and not model.seeks_chance:
            ring = {"marker": "s", "facecolors": "none", "edgecolors": ORANGE, "linewidths": 1.2}
            dots(ax, best, pair, s=style.marker_area(2 * len(best)), zorder=4, label=f"measured {noun}", **ring)
    if truth is not None:
        dots(ax, truth, pair, s=2, c="black", zorder=5, label=f"true {noun}")
    if front.supported.any():
        label = f"modelled {noun}" if of_table else f"Pareto {noun}"
        if len(front) == 1:
            label = "likeliest setting" if model is not None and model.seeks_chance else "best setting"
        dots(ax, table[front.supported], pair, s=area, c=BLUE, zorder=3, label=label)
    if not front.supported.all():
        crosses = {"marker": "x", "c": DARK, "linewidths": 0.7, "zorder": 3}
        dots(ax, table[~front.supported], pair, s=area, label="modelled, not supported", **crosses)


def _draw_band(ax: "Axes", front: Front, model: Model, pair: list[Column], band: str | FrontUncertainty) -> None:
    if isinstance(band, FrontUncertainty):
        optimistic, pessimistic = band.band()
        label = "95% band of the true front"
    else:
        low, high = predict_settings(model, front.settings).interval(noise=band == "noise")
        label = _BANDS[band]
        is_curve = len(front.objectives) == 2 and len(front) > DENSE and all(column.goal for column in pair)
        # Around a target no side is the better one.
        if not is_curve or front.targets:
            _draw_error_bars(ax, front, pair, low, high, label)
            return
        optimistic = np.where(model.maximize, high, low)
        pessimistic = np.where(model.maximize, low, high)
    objectives = [column.place - len(front.parameters) for column in pair]
    outline = band_outline(optimistic, pessimistic, model.sign)[:, objectives]
    ax.fill(*outline.T, color=BLUE, alpha=0.18, linewidth=0, zorder=0.5, label=label)


def _draw_error_bars(
    ax: "Axes", front: Front, pair: list[Column], low: np.ndarray, high: np.ndarray, label: str
) -> None:
    some = front_rows(front.aim.cost(front.y), DENSE)
    middle = along(table_of(front)[some], pair)
    below = middle - along(np.hstack([front.settings, low])[some], pair)
    above = along(np.hstack([front.settings, high])[some], pair) - middle
    x_reach, y_reach = np.maximum(np.stack([below, above], axis=1), 0)
    x, y = middle
    ax.errorbar(x, y, xerr=x_reach, yerr=y_reach, fmt="none", ecolor=BLUE, alpha=0.3, lw=1, label=label)
