"""Robustness as a colour, over the objectives and over the parameters."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from jaxfront.decide.choice import Choice
from jaxfront.decide.robust_front import RobustFront, RobustnessOptions, options_of
from jaxfront.decide.robustness import Robustness
from jaxfront.front.front import Front
from jaxfront.interface.arguments import Amounts, TableLike
from jaxfront.model.model import Model, checked_model
from jaxfront.model.predict import predict_mean
from jaxfront.plot import style
from jaxfront.plot.columns import Column, table_of
from jaxfront.plot.fronts import objective_pair
from jaxfront.plot.slices import At, Slice, hatch, make_slice, set_title, shown_parameters
from jaxfront.plot.style import BLUE, DARK, GREY, VERMILION, dots

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OFF_FRONT = 2048
_MOST_ROWS = 512
_DOUBTFUL = 0.5  # a median confidence below which the score shows mostly where the rows are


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
        raise ValueError("Robustness needs a front of a model, and this one has none.")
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
    scale = style.score_scale(np.concatenate([around.score[around.supported], own.score[own.supported]]))
    colours = dots(ax, off[order], pair, c=around.score[order], s=small, **scale)
    area = 2 * style.marker_area(len(on))
    dots(ax, on, pair, s=area + 25, c="black", label="front")
    dots(ax, on[~own.supported], pair, s=area, c="lightgrey")
    dots(ax, on[own.supported], pair, s=area, c=own.score[own.supported], **scale)
    style.mark_aims(ax, pair)
    style.mark_choice(ax, choice, pair)
    style.add_colorbar(ax, colours)
    style.add_legend(ax)
    return ax


def robustness_map(
    model: Model,
    *,
    parameters: Sequence[str] | None = None,
    at: At = None,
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
    Where the model's doubt governs the score, as in a small design, contours show where the objectives are flat.

    Args:
        parameters: the horizontal and the vertical one; by default the first two that vary, numbers first.
        at: the setting that the slice passes through: a `Choice`, a point, or some parameters by name. What it
            leaves open is taken from the knee of the front. Parameters in an equality move to keep it, unless named.
        front: a front whose settings to draw on top, as seen along the other parameters.
        size: the most grid points along each axis.
        perturbation, tolerance, samples, relative, distribution, offsets, seed: as for `robustness`.
    """
    space = checked_model(model).space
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
    shown = shown_parameters(model, parameters, [1, 2])
    grid = make_slice(model, shown, at, size, front)
    steady = options.at(model, space.points(grid.settings))
    score = grid.on_grid(steady.score)
    doubtful = grid.allowed & ~steady.supported.reshape(score.shape)
    believed = grid.allowed & ~doubtful
    scale = style.score_scale(score[believed] if believed.any() else score)

    ax = style.axes_for(ax)
    edges = grid.edges
    style.set_axes(ax, shown)
    if len(shown) == 1:
        ax.plot(grid.ticks[0], score, "o" if len(score) < size else "-", color=BLUE)
        ax.set(ylabel="robustness score", ylim=(0, scale["vmax"]))
        edges.append(np.array([0, 1]))
    else:
        style.add_colorbar(ax, ax.pcolormesh(*edges, score, rasterized=True, **scale))
        style.mark_choice(ax, at if isinstance(at, Choice) else None, shown)
    hatch(ax, edges, doubtful, pattern="///", label="not supported")
    hatch(ax, edges, ~grid.allowed, pattern="..", label="ruled out")
    if len(shown) == 2 and np.median(steady.confidence) < _DOUBTFUL:
        _draw_flatness(ax, grid, steady)
    if front is not None:
        _draw_pareto_set(ax, front, shown, projected=bool(grid.others))
    set_title(ax, grid)
    style.add_legend(ax)
    return ax


def _draw_flatness(ax: "Axes", grid: Slice, steady: Robustness) -> None:
    """Contours of the objectives' joint change, which owes nothing to the model's doubt."""
    from matplotlib.patheffects import AbstractPathEffect, withStroke

    varies = steady.tolerance > 0
    change = grid.on_grid(np.linalg.norm(steady.spread[:, varies] / steady.tolerance[varies], axis=1))
    values = change[np.isfinite(change)]
    is_surface = min(change.shape) > 1 and not any(column.labels for column in grid.shown)
    if not is_surface or not len(values) or np.ptp(values) <= 0.01 * values.max():
        return
    levels = np.unique([float(f"{level:.2g}") for level in np.quantile(values, [0.1, 0.35, 0.65, 0.9])])
    outline: list[AbstractPathEffect] = [withStroke(linewidth=3, foreground=DARK)]
    flattest_boldest = np.linspace(2.2, 0.6, len(levels))
    lines = ax.contour(*grid.ticks, change, levels, colors="white", linewidths=flattest_boldest)
    for artist in [lines, *ax.clabel(lines, fmt="%g")]:
        artist.set_path_effects(outline)
    ax.plot([], [], color="white", path_effects=outline, label="change, in tolerances")


def _draw_pareto_set(ax: "Axes", front: Front, shown: list[Column], *, projected: bool) -> None:
    label = "Pareto set, projected" if projected else "Pareto set"
    if len(shown) == 2:
        dots(ax, front.settings, shown, c=VERMILION, zorder=3, label=label, s=style.marker_area(len(front)) / 2)
        return
    # Under a curve, the points lie along the floor.
    table = np.column_stack([front.settings, np.full(len(front), 0.02 * ax.get_ylim()[1])])
    pair = [shown[0], Column(name="", place=-1)]
    dots(ax, table, pair, c=VERMILION, zorder=3, label=label, marker="|", linewidths=1)
