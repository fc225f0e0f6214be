"""What stands behind one setting: the nearest measured rows, the bounds that it touches, a row that carries it."""

from typing import NamedTuple

import numpy as np
from jax import Array

from jaxfront.core.linalg import nearest
from jaxfront.core.link import to_latent, to_user
from jaxfront.core.posterior import Posterior, centre_correlation, posterior_mean, query
from jaxfront.execution.padding import widened_features, widened_posteriors
from jaxfront.execution.programs import Effort
from jaxfront.execution.tiling import run
from jaxfront.fitting.replicates import setting_numbers
from jaxfront.model.model import Model
from jaxfront.model.output import Output
from jaxfront.space.parameters import choices
from jaxfront.space.space import Space

_NEAR_BOUND = 1e-3  # of a parameter's range
_SUSPECTS = 64  # rows of a sparse model whose influence is computed
_CARRIES = 0.5  # standard deviations of the measurements, by which one row may move a prediction


class _Influence(NamedTuple):
    """How one row bears on a prediction, in latent units."""

    row: int
    mean: float  # the prediction from all rows
    shift: float  # the part of it that goes when the row is left out


def row_distances(model: Model, setting: np.ndarray) -> np.ndarray:
    """(n,) from `setting` (d,) to each row, with each parameter's range as 1 and another label as 1.

    A row in which nothing was measured is infinitely far.
    """
    squares = (model.space.encode(model.settings) - model.space.encode(setting)) ** 2
    # Another label changes two one-hot features.
    weights = np.where(model.space.encoding.level < 0, 1, 0.5)
    return np.where(model.measured, np.sqrt(squares @ weights), np.inf)


def bounds_touched(space: Space, setting: np.ndarray) -> dict[str, str]:
    """The parameters of `setting` (d,) that sit on their "lower" or "upper" bound. Two values have no inside."""
    unit = space.encode(setting)[space.encoding.first]
    return {
        name: "lower" if place < 0.5 else "upper"
        for name, kind, category, place in zip(space.names, space.kinds, space.categorical, unit, strict=True)
        if not category and choices(kind) > 2 and min(place, 1 - place) < _NEAR_BOUND
    }


def carrying_rows(model: Model, setting: np.ndarray) -> dict[str, tuple[int, float]]:
    """The columns whose prediction at `setting` (d,) rests on one row: that row, and the prediction without it."""
    x = model.space.encode(setting[None])
    carried = {}
    for output in model.columns:
        if not (output.predictable and output.link.scale):
            continue
        rows = np.flatnonzero(np.isfinite(output.used))
        settings = setting_numbers(model.space.encode(model.settings[rows]))
        readings = np.bincount(settings)
        alone = rows[readings[settings] == 1]
        if not len(alone):
            continue
        exact = np.count_nonzero(np.diag(output.posterior.root)) >= len(readings)
        largest_influence = _exact_influence if exact else _sparse_influence
        row, mean, shift = largest_influence(model, output, alone, x)
        if abs(shift) > max(_CARRIES, np.sqrt(output.held_out.noise[row])):
            carried[output.name] = int(row), float(to_user(output.link, mean - shift))
    return carried


def _exact_influence(model: Model, output: Output, rows: np.ndarray, x: np.ndarray) -> _Influence:
    """The largest leave-one-out influence of any of `rows` on the latent mean at `x` (1, D).

    With M = WᵀW, centre i moves the mean by (M c(x))ᵢ · weightᵢ / Mᵢᵢ.
    """
    posterior = output.posterior
    precision = (posterior.root**2).sum(axis=0)
    (c,) = run(
        centre_correlation,
        widened_posteriors(posterior),
        widened_features(x),
        precision=model.precision,
        effort=Effort.LEAST,
    )
    influences = posterior.root @ c @ posterior.root * posterior.weights / np.where(precision > 0, precision, np.inf)
    scaled = model.space.encode(model.settings[rows]) / posterior.lengthscale
    centres = nearest(scaled, posterior.centres[precision > 0])
    i = np.abs(influences[centres]).argmax()
    return _Influence(row=rows[i], mean=posterior.constant + c @ posterior.weights, shift=influences[centres[i]])


def _sparse_influence(model: Model, output: Output, rows: np.ndarray, x: np.ndarray) -> _Influence:
    """`_exact_influence` where the centres are not the rows, among the rows that move their own prediction most.

    A row moves the mean at x by its move at its own setting, times the slope of the regression of one on the other.
    """
    expected, variance, noise = (part[rows] for part in output.held_out)
    error = np.abs(to_latent(output.link, output.values[rows]) - expected)
    own_shifts = error * variance / (variance + noise)
    suspects = np.resize(rows[np.argsort(-own_shifts)], _SUSPECTS)
    features = model.space.encode(model.settings[suspects])
    mean, own_means, slopes = run(_regression, output.posterior, features, x, precision=model.precision)
    influences = slopes * (own_means - output.held_out.mean[suspects])
    i = np.abs(influences).argmax()
    return _Influence(row=suspects[i], mean=mean[0], shift=influences[i])


def _regression(posterior: Posterior, rows: Array, x: Array) -> tuple[Array, Array, Array]:
    at = query(posterior, rows)
    return posterior_mean(posterior, x), at.mean(), at.covariance(x)[:, 0] / at.variance()
