"""How well a model predicts, and what drives it."""

from typing import TYPE_CHECKING

import numpy as np

from jaxfront.decide.sensitivity import Sensitivity
from jaxfront.decide.sensitivity import sensitivity as sobol_indices
from jaxfront.model.model import Model, checked_model
from jaxfront.model.validation import cross_validate
from jaxfront.plot import style
from jaxfront.plot.columns import Column, objective_columns, validation_outliers
from jaxfront.plot.style import BLUE, GREEN, GREY, ORANGE, PLAIN, VERMILION
from jaxfront.space.names import position

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 500
_MOST_NAMED = 5
_OKABE_ITO = (BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", VERMILION)


def cross_validation(model: Model, objective: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
    """Each row's measurement against its prediction from the other settings, with the 95% interval.

    By default the `objective` is the one that is predicted worst. Rows that the others contradict are named; one that
    lies far off is drawn at the edge.
    """
    check = cross_validate(checked_model(model))
    if objective is None:
        exact = np.array([output is None for output in model.objective_outputs])
        j = int(np.lexsort([check.r2, exact])[0])
    else:
        j = position(objective, model.objectives, "objective")
    outliers = validation_outliers(model, j)
    rows = np.setdiff1d(np.flatnonzero(np.isfinite(model.y[:, j])), outliers.rows)
    y = model.y[rows, j]
    mean = check.mean[rows, j]
    low, high = (end[rows, j] for end in check.held_out.interval(noise=True))
    inside = (low <= y) & (y <= high)
    name = model.objectives[j]
    log = objective_columns(model)[j].log and bool(mean.min() > 0)

    ax = style.axes_for(ax, (5.2, 5.2))
    pair = [Column(name=f"{name}, measured", place=0, log=log), Column(name=f"{name}, predicted", place=1, log=log)]
    table = np.column_stack([y, mean])
    area = style.marker_area(len(y)) / 2
    style.set_axes(ax, pair)
    style.dots(ax, table[inside], pair, s=area, c=BLUE, zorder=3, label="inside 95% interval")
    if not inside.all():
        style.dots(ax, table[~inside], pair, s=area, c=VERMILION, marker="D", zorder=3, label="outside")
    if len(outliers.rows):
        named = np.column_stack([outliers.shown, outliers.expected])
        style.dots(ax, named, pair, s=3 * area, c="black", marker="X", zorder=4, label="contradicted by the others")
        for text, (left, up) in list(zip(outliers.labels, named, strict=True))[:_MOST_NAMED]:
            side = "right" if left > np.median(y) else "left"
            ax.annotate(
                text, (left, up), (0, -7), textcoords="offset points", ha=side, va="top", fontsize="small", **PLAIN
            )
    ends = [min(y.min(), mean.min()), max(y.max(), mean.max())]
    ax.plot(ends, ends, color="black", linewidth=0.8)
    # The points set the limits: one wide interval would squeeze them all.
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    stride = -(-len(y) // _MOST_BARS)
    ax.vlines(y[::stride], low[::stride], high[::stride], colors=GREY, alpha=0.4, linewidth=0.8)
    verdict = f"R² {check.r2[j]:.2f}, {check.coverage[j]:.0%} inside"
    if not check.predictable[j]:
        verdict += ": not predictable"
    ax.set_title(f"Held out: {verdict}", fontsize="medium")
    style.add_legend(ax)
    return ax


def sensitivity(indices: Sensitivity | Model, objective: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
    """Sobol indices as bars: solid for a parameter's share alone, pale for what it adds together with others.

    Args:
        indices: the result of `sensitivity`, or a model to compute it for.
        objective: the only one to draw; by default all. One that is not predictable gets no bars.
    """
    if not isinstance(indices, Sensitivity):
        indices = sobol_indices(indices)
    names = indices.objectives
    shown = range(len(names)) if objective is None else [position(objective, names, "objective")]
    order = np.argsort(-(indices.total * indices.predictable[:, None])[shown].sum(axis=0), kind="stable")

    ax = style.axes_for(ax, (6.4, 1.8 + len(order) * (0.15 + 0.12 * len(shown))))
    height = 0.8 / len(shown)
    for k, j in enumerate(shown):
        places = np.arange(len(order)) - 0.4 + (k + 0.5) * height
        colour = _OKABE_ITO[j % len(_OKABE_ITO)]
        known = bool(indices.predictable[j])
        label = names[j] if known else f"{names[j]} (not predictable)"
        if label.startswith("_"):
            # A legend leaves out labels that start with an underscore.
            label = f" {label}"
        ax.barh(places, indices.total[j, order] * known, height, color=colour, alpha=0.35)
        ax.barh(places, indices.first[j, order] * known, height, color=colour if known else "white", label=label)
    ax.set_yticks(range(len(order)), [indices.parameters[i] for i in order], **PLAIN)
    ax.set(xlim=(0, 1), ylim=(len(order) - 0.5, -0.5), xlabel="share of the variance (solid: alone; pale: total)")
    ax.set_title("Imprecision at one setting" if indices.local else "Over the whole space", fontsize="medium")
    style.add_legend(ax)
    return ax
