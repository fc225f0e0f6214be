"""What stands behind one setting: the nearest measured rows, the bounds that it touches, a row that carries it."""

import numpy as np
from jax import Array

from jaxfront.core.link import to_latent, to_user
from jaxfront.core.posterior import Posterior, centre_correlation, posterior_mean, query
from jaxfront.execution.tiling import run
from jaxfront.model.model import Model, Output
from jaxfront.space.parameters import choices
from jaxfront.space.space import Space

_NEAR_BOUND = 1e-3  # of a parameter's range
_SUSPECTS = 64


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
    """The columns whose prediction at `setting` (d,) rests on one row: that row, and the prediction without it."""
    x, carried = model.space.encode(setting[None]), {}
    for output in (output for output in model.outputs if output.predictable and output.link.scale):
        rows = np.flatnonzero(np.isfinite(output.values))
        exact = np.count_nonzero(np.diag(output.posterior.root)) == len(rows)
        row, mean, pull = (_exact_pull if exact else _sparse_pull)(model, output, rows, x)
        if abs(pull) > output.support.pull:
            carried[output.name] = int(row), float(to_user(output.link, mean - pull))
    return carried


def _exact_pull(model: Model, output: Output, rows: np.ndarray, x: np.ndarray) -> tuple[int, float, float]:
    """Which of the measured `rows` moves the latent mean at `x` (1, D) most, that mean, and by how much.

    With M = WᵀW, centre i moves it by (M c(x))ᵢ · weightᵢ / Mᵢᵢ.
    """
    posterior = output.posterior
    precision = (posterior.root**2).sum(axis=0)
    (c,) = run(centre_correlation, posterior, x, precision=model.precision)
    pulls = posterior.root @ c @ posterior.root * posterior.weights / np.where(precision > 0, precision, np.inf)
    i = np.abs(pulls).argmax()
    gaps = np.abs(model.space.encode(model.settings[rows]) - posterior.centres[i] * posterior.lengthscale)
    # Of several rows at that setting, it is the one that the others predict worst.
    row = rows[np.lexsort([-_surprise(output, rows), gaps.max(axis=1).round(5)])[0]]
    return row, posterior.constant + c @ posterior.weights, pulls[i]


def _sparse_pull(model: Model, output: Output, rows: np.ndarray, x: np.ndarray) -> tuple[int, float, float]:
    """`_exact_pull` where the centres are not the rows, among the rows that move their own prediction most.

    A row moves the mean at x by its move at its own setting, times the slope of the regression of one on the other.
    """
    uncertain = output.held_out.variance[rows]
    suspects = np.resize(rows[np.argsort(-_surprise(output, rows) * uncertain / (uncertain + output.noise))], _SUSPECTS)
    settings = model.space.encode(model.settings[suspects])
    mean, own_means, slopes = run(_regression, output.as_fitted()[0], settings, x, precision=model.precision)
    pulls = slopes * (own_means - output.held_out.mean[suspects])
    i = np.abs(pulls).argmax()
    return suspects[i], mean[0], pulls[i]


def _regression(posterior: Posterior, rows: Array, x: Array) -> tuple[Array, Array, Array]:
    at = query(posterior, rows)
    return posterior_mean(posterior, x), at.mean(), at.covariance(x)[:, 0] / at.variance()


def _surprise(output: Output, rows: np.ndarray) -> np.ndarray:
    return np.abs(to_latent(output.link, output.values[rows]) - output.held_out.mean[rows])
