"""What stands behind one setting: the nearest measured rows, the bounds that it touches, a row that carries it."""

import numpy as np

from jaxfront.analysis.model import Model
from jaxfront.analysis.spaces.parameters import choices
from jaxfront.analysis.spaces.space import Space
from jaxfront.core.link import to_user
from jaxfront.core.support import row_pulls
from jaxfront.execution.tiling import run

_NEAR_BOUND = 1e-3  # of a parameter's range
# A row is named once it moves the prediction by this share of what would make the setting unsupported.
_NOTABLE_PULL = 0.5


def row_distances(model: Model, setting: np.ndarray) -> np.ndarray:
    """(n,) from `setting` (d,) to each row, with each parameter's range as 1 and another label as 1."""
    squares = (model.space.encode(model.settings) - model.space.encode(setting)) ** 2
    return np.sqrt(squares @ np.where(model.space.encoding.level < 0, 1, 0.5))


def bounds_touched(space: Space, setting: np.ndarray) -> dict[str, str]:
    """The parameters of `setting` (d,) that sit on their "lower" or "upper" bound. Two values have no inside."""
    unit = space.encode(setting)[space.encoding.first]
    return {
        name: "lower" if place < 0.5 else "upper"
        for name, kind, category, place in zip(space.names, space.kinds, space.categorical, unit, strict=True)
        if not category and choices(kind) > 2 and min(place, 1 - place) < _NEAR_BOUND
    }


def carrying_rows(model: Model, setting: np.ndarray, means: np.ndarray) -> dict[str, tuple[int, float]]:
    """Columns whose prediction rests on one row: that row, and the prediction without it.

    `means` (k,) are the outputs' latent means at `setting` (d,).
    """
    x, carried = model.space.encode(setting[None]), {}
    for output, mean in zip(model.outputs, means, strict=True):
        if output.predictable and output.support.surprise.any():
            (pulls,) = run(row_pulls, output.posterior, output.support, x, precision=model.precision)
            strongest = np.abs(pulls).argmax()
            if abs(pulls[strongest]) > _NOTABLE_PULL * output.support.pull:
                without = float(to_user(output.link, mean - pulls[strongest]))
                carried[output.name] = int(output.support_rows[strongest]), without
    return carried
