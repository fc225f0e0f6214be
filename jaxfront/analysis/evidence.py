"""What stands behind one setting: the nearest measured rows, the bounds that it touches, a row that carries it."""

import numpy as np

from jaxfront.analysis.model import Model
from jaxfront.analysis.spaces.parameters import choices
from jaxfront.analysis.spaces.space import Space
from jaxfront.core.link import to_latent, to_user
from jaxfront.core.posterior import centre_correlation
from jaxfront.execution.tiling import run

_NEAR_BOUND = 1e-3  # of a parameter's range


def row_distances(model: Model, setting: np.ndarray) -> np.ndarray:
    """(n,) from `setting` (d,) to each row, with each parameter's range as 1 and another label as 1.

    A row in which nothing was measured is infinitely far.
    """
    squares = (model.space.encode(model.settings) - model.space.encode(setting)) ** 2
    return np.where(model.measured, np.sqrt(squares @ np.where(model.space.encoding.level < 0, 1, 0.5)), np.inf)


def bounds_touched(space: Space, setting: np.ndarray) -> dict[str, str]:
    """The parameters of `setting` (d,) that sit on their "lower" or "upper" bound. Two values have no inside."""
    unit = space.encode(setting)[space.encoding.first]
    return {
        name: "lower" if place < 0.5 else "upper"
        for name, kind, category, place in zip(space.names, space.kinds, space.categorical, unit, strict=True)
        if not category and choices(kind) > 2 and min(place, 1 - place) < _NEAR_BOUND
    }


def carrying_rows(model: Model, setting: np.ndarray) -> dict[str, tuple[int, float]]:
    """The columns whose prediction at `setting` (d,) rests on one row: that row, and the prediction without it.

    With M = WᵀW, leaving out row i moves the mean by (M c(x))ᵢ · weightᵢ / Mᵢᵢ. A sparse model's centres are not
    its rows; there the rules of support watch for the same.
    """
    x, carried = model.space.encode(setting[None]), {}
    for output in model.outputs:
        posterior, rows = output.posterior, np.flatnonzero(np.isfinite(output.values))
        precision = (posterior.root**2).sum(axis=0)
        if not output.predictable or np.count_nonzero(precision) != len(rows):
            continue
        (c,) = run(centre_correlation, posterior, x, precision=model.precision)
        pulls = posterior.root @ c @ posterior.root * posterior.weights / np.where(precision > 0, precision, np.inf)
        i = np.abs(pulls).argmax()
        if abs(pulls[i]) > output.support.pull:
            gaps = np.abs(model.space.encode(model.settings[rows]) - posterior.centres[i] * posterior.lengthscale)
            # Of several rows at that setting, it is the one that the others predict worst.
            surprise = np.abs(to_latent(output.link, output.values[rows]) - output.held_out.mean[rows])
            row = rows[np.lexsort([-surprise, gaps.max(axis=1).round(5)])[0]]
            without = to_user(output.link, posterior.constant + c @ posterior.weights - pulls[i])
            carried[output.name] = int(row), float(without)
    return carried
