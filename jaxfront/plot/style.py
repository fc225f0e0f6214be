"""The look that all figures share. Colours are Okabe and Ito's and viridis, which colour-blind readers tell apart."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxfront.decide.choice import Choice
from jaxfront.front.front import Front
from jaxfront.plot.columns import Column, table_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable
    from matplotlib.collections import PathCollection
    from matplotlib.colorbar import Colorbar

BLUE = "#0072B2"
ORANGE = "#E69F00"
VERMILION = "#D55E00"
GREEN = "#009E73"
GREY = "#999999"
DARK = "#444444"
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # a `$` in the user's text starts no formula
LIMIT: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 0.9, "zorder": 1}
TARGET: dict[str, Any] = {"color": GREEN, "linewidth": 1.2, "zorder": 1}
_CHARACTER = 0.075  # inches
_LOW_SCORE = 0.3
DENSE = 40  # more points than this read as a curve


def axes_for(ax: "Axes | None", size: tuple[float, float] = (6.4, 4.8)) -> "Axes":
    """`ax`, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=size, layout="constrained")[1]


def checked_front(front: object) -> Front:
    """`front`, or an error that says how to get one."""
    if not isinstance(front, Front):
        raise TypeError(f"Expected a Front, as dense_front returns, but got {type(front).__name__}.")
    return front


def set_axes(ax: "Axes", columns: Sequence[Column]) -> None:
    """Name and scale the horizontal axis, then the vertical one."""
    for axis, set_scale, column in zip((ax.xaxis, ax.yaxis), (ax.set_xscale, ax.set_yscale), columns, strict=False):
        axis.set_label_text(column.title, **PLAIN)
        if column.log:
            set_scale("log")
        if column.labels:
            slant = slant_for(ax, column.labels) if axis is ax.xaxis else {}
            axis.set_ticks(range(len(column.labels)), column.labels, **PLAIN, **slant)


def mark_aims(ax: "Axes", columns: Sequence[Column]) -> None:
    """Lines at the target and the limits of the horizontal and the vertical column. Far ones stay out of view."""
    view = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    for draw, key, column in zip((ax.axvline, ax.axhline), view, columns, strict=False):
        low, high = column.scaled(view[key])
        for label, value in column.aims:
            if 2 * low - high < column.scaled(value) < 2 * high - low:
                draw(value, label=once(ax, label), **(TARGET if label == "target" else LIMIT))


def once(ax: "Axes", label: str) -> str | None:
    """`label`, unless the legend of `ax` has it already."""
    return None if label in ax.get_legend_handles_labels()[1] else label


def slant_for(ax: "Axes", labels: Sequence[str]) -> dict[str, Any]:
    """The text options that keep `labels` along the horizontal axis from running into each other."""
    crowded = _CHARACTER * max(map(_widest_line, labels)) * len(labels) > _inches_wide(ax)
    return {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}


def _widest_line(text: str) -> int:
    return max(map(len, text.split("\n")))


def _inches_wide(ax: "Axes") -> float:
    return ax.bbox.width / ax.figure.dpi


def along(table: np.ndarray, columns: Sequence[Column]) -> np.ndarray:
    """(len(columns), q) the coordinates of the rows of `table`."""
    return table[:, [column.place for column in columns]].T


def dots(ax: "Axes", table: np.ndarray, columns: Sequence[Column], **look: Any) -> "PathCollection":
    """A marker for each row of `table`. Thousands become one image, which keeps a vector file small."""
    x, y = along(table, columns)
    look.setdefault("linewidths", 0)
    return ax.scatter(x, y, rasterized=len(table) > 5000, **look)


def marker_area(count: int) -> float:
    """In square points, so that a few markers are seen and many do not hide each other."""
    return float(np.clip(400 / np.sqrt(max(count, 1)), 2, 40))


def chosen_row(choice: Choice | None) -> np.ndarray | None:
    """(1, d + m) the chosen point; None if there is none."""
    if not isinstance(choice, Choice | None):
        raise TypeError(f"choice is a {type(choice).__name__}; expected a Choice, as choose returns.")
    if choice is None or choice.index is None:
        return None
    return table_of(choice.front)[[choice.index]]


def mark_choice(ax: "Axes", choice: Choice | None, columns: Sequence[Column]) -> None:
    """A star on the chosen point, if there is one."""
    row = chosen_row(choice)
    if row is not None:
        mark_setting(ax, row, columns, label="choice")


def mark_setting(ax: "Axes", row: np.ndarray, columns: Sequence[Column], *, label: str) -> None:
    """A star on `row` (1, ·)."""
    dots(ax, row, columns, marker="*", s=220, c=VERMILION, edgecolor="white", linewidths=1, zorder=6, label=label)


def score_scale(scores: np.ndarray) -> dict[str, Any]:
    """The colours of robustness `scores`: from 0 to 1, or to their highest if most are too low to be told apart."""
    highest = float(np.nanmax(scores, initial=0))
    few_high = np.sum(scores >= _LOW_SCORE) <= np.isfinite(scores).sum() / 10
    return {"cmap": "viridis", "vmin": 0, "vmax": highest if highest > 0 and few_high else 1}


def add_colorbar(ax: "Axes", artist: "ScalarMappable", label: str = "robustness score") -> "Colorbar":
    """The scale of `artist`'s colours, beside `ax`."""
    bar = ax.figure.colorbar(artist, ax=ax)
    bar.set_label(label, **PLAIN)
    return bar


def add_legend(ax: "Axes", columns: int = 3) -> None:
    """Under the axes, where it hides no point, in at most so many `columns`."""
    from matplotlib.transforms import ScaledTranslation

    if not ax.get_legend_handles_labels()[0]:
        return
    slanted = [_widest_line(text.get_text()) for text in ax.get_xticklabels() if text.get_rotation()]
    drop = 0.45 + 0.6 * _CHARACTER * max(slanted, default=0)
    legend = ax.legend(
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -drop, ax.figure.dpi_scale_trans),
        ncols=int(np.clip(_inches_wide(ax) / 1.3, 1, columns)),
        frameon=False,
        fontsize="small",
        columnspacing=1,
    )
    for text in legend.get_texts():
        text.set(**PLAIN)
