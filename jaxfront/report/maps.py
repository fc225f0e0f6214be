"""The map over two parameters through the recommended setting, as JSON for `charts.js`."""

import numpy as np

from jaxfront.decide.paths import even_values, moved
from jaxfront.model.specification import chance
from jaxfront.model.support import survey
from jaxfront.plot.columns import varying_columns
from jaxfront.report.charts import listed
from jaxfront.report.shown import Shown

_GRID = 43  # values of each parameter; the shifts, which cost far more, take every second one
_THINNEST = 0.1  # the share of the grid that the constraints on parameters must leave


def map_data(shown: Shown) -> dict[str, object] | None:
    """The chance, each response and each objective's shift, over the two numeric parameters that matter most.

    None without a recommendation, or without two such parameters.
    """
    analysis = shown.analysis
    space = shown.view.space
    numeric = {column.name for column in varying_columns(space) if not column.labels}
    if shown.recommended is None or len(numeric) < 2:
        return None
    free = [name for name in analysis.sensitivity.ranking if name in numeric - set(analysis.front.allowed.fixed)]
    pair = sorted(map(space.names.index, free[:2]))
    if len(pair) < 2:
        return None
    x, y = (even_values(space.kinds[j], shown.region.ranges[:, j], _GRID) for j in pair)
    values = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    settings, possible = moved(shown.region, shown.settings[shown.recommended], pair, values)
    coarse = possible & np.outer(_every_second(y), _every_second(x)).ravel()
    if possible.mean() < _THINNEST or not coarse.any():
        return None

    def layer(name: str, cells: np.ndarray, known: np.ndarray, digits: int) -> dict[str, object]:
        grid = np.full(len(settings), np.nan)
        grid[cells] = known
        rows, columns = (_every_second(y), _every_second(x)) if cells is coarse else (slice(None), slice(None))
        return {
            "name": name,
            "x": listed(x[columns]),
            "y": listed(y[rows]),
            "values": [listed(row, digits) for row in grid.reshape(len(y), len(x))[rows][:, columns]],
            "digits": digits,
        }

    layers = []
    if shown.probability is not None:
        chances = chance(analysis.limited, settings[possible], analysis.perturbation)
        layers.append(layer("chance of meeting the limits (%)", possible, np.round(100 * chances, 1), 3))
    seen = survey(shown.view, settings[possible])
    modelled = [
        j for j, name in enumerate(shown.view.objectives) if shown.view.predictable[j] and name not in space.names
    ]
    for j in modelled:
        name = shown.view.objectives[j]
        layers.append(layer(name, possible, seen.prediction.mean[:, j], shown.digits[name]))
    spread = analysis.robustness_at(settings[coarse]).spread
    for j in modelled:
        if j < spread.shape[1]:
            layers.append(layer(f"shift of {shown.view.objectives[j]} (±)", coarse, spread[:, j], 3))
    if not layers:
        return None
    unsupported = values[possible][~seen.supported & coarse[possible]]
    return {
        "axes": [shown.position(space.names[j]) for j in pair],
        "layers": layers,
        "unsupported": {"x": listed(unsupported[:, 0]), "y": listed(unsupported[:, 1])},
    }


def _every_second(values: np.ndarray) -> np.ndarray:
    """(k,) a mask that keeps both ends, and all of a few values."""
    kept = np.arange(len(values)) % 2 == 0
    kept[-1] = True
    return kept | (len(values) <= _GRID // 2)
