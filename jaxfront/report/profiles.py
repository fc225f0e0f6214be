"""The profiles through every point of the page, packed for `curves.js`.

Each parameter has an array (points, steps, 2 + 3·responses) of 16-bit codes. A step holds the parameter's value,
whether the step is supported, and for each response the prediction and the two ends of the next run's range. A code
divides the stated range from `low` to `high` evenly, on the column's axis.
"""

import base64

import numpy as np

from jaxfront.decide.paths import even_values, path_along
from jaxfront.plot.columns import varying_columns
from jaxfront.report.shown import PROFILE_STEPS, Shown

MISSING = 2**16 - 1


def profile_data(shown: Shown) -> dict[str, list[dict[str, object]]] | None:
    """The parameters with their codes, and the scales of the responses. None if no response can be predicted."""
    view = shown.view
    drawn = shown.learned
    if not drawn:
        return None
    varied = sorted(varying_columns(view.space), key=lambda column: column.place)
    paths = [_paths(shown, column.place) for column in varied]
    settings = np.concatenate(paths, axis=1)
    exists = np.isfinite(settings).all(axis=2)
    prediction, supported = shown.outlook(settings[exists])
    low, high = prediction.interval(noise=True)

    codes = np.full((*exists.shape, 2 + 3 * len(drawn)), MISSING, "<u2")
    codes[exists, 1] = supported * (MISSING - 1)
    responses = []
    for k, j in enumerate(drawn):
        values = np.column_stack([prediction.mean[:, j], low[:, j], high[:, j]])
        log = shown.responses[j].log and not (values <= 0).any()
        codes[exists, 2 + 3 * k : 5 + 3 * k], scale = _encoded(values, log=log)
        responses.append({"column": j, **scale})

    parameters = []
    parts = np.split(codes, np.cumsum([path.shape[1] for path in paths])[:-1], axis=1)
    for column, path, part in zip(varied, paths, parts, strict=True):
        part[..., 0], scale = _encoded(path[..., column.place], log=column.log)
        packed = base64.b64encode(part.tobytes()).decode()
        parameters.append({"column": shown.position(column.name), "steps": path.shape[1], "codes": packed, **scale})
    return {"parameters": parameters, "responses": responses}


def _paths(shown: Shown, j: int) -> np.ndarray:
    """(p, steps, d) along parameter `j` through each point, and NaN after the end of a path that is shorter."""
    region = shown.region
    settings = shown.settings
    values = even_values(region.space.kinds[j], region.ranges[:, j], PROFILE_STEPS)
    if region.ties is not None and j in region.ties.parameters:
        paths = np.full((len(settings), len(values) + 1, settings.shape[1]), np.nan)
        for path, setting in zip(paths, settings, strict=True):
            found = path_along(region, setting, j, len(values))
            path[: len(found)] = found
        return paths
    paths = np.repeat(settings[:, None], len(values) + 1, axis=1)
    paths[:, 1:, j] = values
    paths[..., j] = np.sort(paths[..., j], axis=1)
    return paths


def _encoded(values: np.ndarray, *, log: bool) -> tuple[np.ndarray, dict[str, object]]:
    """The codes of `values`, and the scale that reads them."""
    places = np.log10(values) if log else values
    known = np.isfinite(places)
    low = float(places[known].min())
    high = float(places[known].max())
    codes = np.rint((places - low) / ((high - low) or 1) * (MISSING - 1))
    return np.where(known, codes, MISSING), {"low": low, "high": high, "log": bool(log)}
