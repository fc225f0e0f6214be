"""The map over two parameters through the recommended setting, as JSON for `charts.js`."""

from typing import NamedTuple

import numpy as np

from jaxfront.decide.paths import even_values, moved
from jaxfront.model.specification import chance
from jaxfront.report.charts import listed
from jaxfront.report.shown import Shown

_GRID = 43  # values of each parameter; the shifts, which cost far more, take every second one
_THINNEST = 0.1  # the share of the grid that the constraints on parameters must leave
_FLAT = 0.5  # standard deviations of a response's measurements


def map_data(shown: Shown) -> dict[str, object] | None:
    """The chance, each response and each objective's shift, over the two numeric parameters that matter most.

    None without a recommendation, or without two such parameters.
    """
    analysis = shown.analysis
    view = shown.view
    if shown.recommended is None or not shown.learned or len(pair := _leading_pair(shown)) < 2:
        return None
    x, y = (even_values(view.space.kinds[j], shown.region.ranges[:, j], _GRID) for j in pair)
    values = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    settings, possible = moved(shown.region, shown.settings[shown.recommended], pair, values)
    fine = _Grid(x=x, y=y, possible=possible.reshape(len(y), len(x)))
    sparse = np.outer(_every_second(y), _every_second(x))
    coarse = _Grid(
        x=x[_every_second(x)],
        y=y[_every_second(y)],
        possible=fine.possible[np.ix_(_every_second(y), _every_second(x))],
    )
    if coarse.possible.mean() < _THINNEST:
        return None

    layers = []
    if shown.probability is not None:
        chances = chance(analysis.limited, settings[possible], analysis.perturbation)
        layers.append(fine.layer("chance of meeting the limits (%)", np.round(100 * chances, 1), 3))
    prediction, supported = shown.outlook(settings[possible])
    # The map opens on its first layer, which should not be a flat one.
    swing = np.ptp(np.nan_to_num(prediction.mean), axis=0) / np.maximum(np.nanstd(view.y, axis=0), 1e-300)
    for j in sorted(shown.learned, key=lambda j: swing[j] < _FLAT):
        name = view.objectives[j]
        layers.append(fine.layer(name, prediction.mean[:, j], shown.digits[name]))
    spread = analysis.robustness_at(settings[possible & sparse.ravel()]).spread
    for j in shown.learned:
        if j < spread.shape[1]:
            layers.append(coarse.layer(f"shift of {view.objectives[j]} (±)", spread[:, j], 3))
    hatched = values[possible][~supported & sparse.ravel()[possible]]
    return {
        "axes": [shown.position(view.parameters[j]) for j in pair],
        "layers": layers,
        "unsupported": {"x": listed(hatched[:, 0]), "y": listed(hatched[:, 1])},
    }


class _Grid(NamedTuple):
    x: np.ndarray  # (k,)
    y: np.ndarray  # (l,)
    possible: np.ndarray  # (l, k) whether the constraints on parameters hold

    def layer(self, name: str, values: np.ndarray, digits: int) -> dict[str, object]:
        """`values`, one for each possible cell, with gaps in the others."""
        cells = np.full(self.possible.shape, np.nan)
        cells[self.possible] = values
        rows = [listed(row, digits) for row in cells]
        return {"name": name, "x": listed(self.x), "y": listed(self.y), "values": rows, "digits": digits}


def _leading_pair(shown: Shown) -> list[int]:
    """The positions of up to two numeric parameters that are free to move, and that matter most."""
    analysis = shown.analysis
    names = shown.view.parameters
    low, high = analysis.front.allowed.ranges
    free = (low < high) & ~shown.view.space.categorical
    ranked = [names.index(name) for name in analysis.sensitivity.ranking]
    return sorted([j for j in ranked if free[j]][:2])


def _every_second(values: np.ndarray) -> np.ndarray:
    """(k,) a mask that keeps both ends, and all of a few values."""
    kept = np.arange(len(values)) % 2 == 0
    kept[-1] = True
    return kept | (len(values) <= _GRID // 2)
