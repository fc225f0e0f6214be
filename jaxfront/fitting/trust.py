"""The rules for when a fitted process may be believed at all, and where."""

import numpy as np

from jaxfront.core.likelihood import HeldOut, Rows
from jaxfront.core.link import Link, to_latent, to_user
from jaxfront.core.support import Support
from jaxfront.execution.padding import pad
from jaxfront.fitting.calibration import Calibration
from jaxfront.fitting.column import Fit
from jaxfront.model.tolerance import TOLERANCE_SHARE

_WATCHED_ROWS = 8
_OUTLYING = 3.5  # held-out standard deviations, beyond which a row contradicts its neighbours
_PULL = 0.5  # standard deviations of the measurements, by which one such row may move a prediction


def r_squared(measured: np.ndarray, predicted: np.ndarray) -> float:
    """The share of the variance of `measured` (n,) that `predicted` (n,) explains; 1 for a constant."""
    extent = np.ptp(measured)
    if not extent:
        return 1.0
    return float(1 - np.mean(((measured - predicted) / extent) ** 2) / np.var((measured - measured[0]) / extent))


def is_predictable(rows: Rows, held_out: HeldOut) -> bool:
    """Whether the latent held-out R² is more than pure noise reaches 99 times in 100."""
    return r_squared(rows.y, held_out.mean) > min(0.05 + 6 / len(rows.y), 0.8)


def make_support(
    fit: Fit, rows: Rows, noise: np.ndarray, held_out: HeldOut, calibration: Calibration, limits: tuple[float, float]
) -> tuple[Support, np.ndarray]:
    """The support of `fit`, with its fitted `noise` (n,), once it is calibrated; and which rows it watches."""
    n, skill = len(rows.y), r_squared(rows.y, held_out.mean)
    residual, variance = rows.y - fit.held_out.mean[:n], fit.held_out.variance[:n]
    # The fitted process may be as uncertain as the tolerance, or as it was at nine held-out rows in ten.
    tolerance = max(TOLERANCE_SHARE**2, np.median(noise))
    usual = calibration.gain * max(tolerance, np.quantile(variance, 0.9)) + calibration.floor
    # A model that predicted those rows badly must stay nearer to them, by its explained over unexplained variance.
    believed = min(usual, calibration.floor + max(tolerance, skill / max(1 - skill, 1e-9) / 2))

    scores = np.abs(rows.y - held_out.mean) / np.sqrt(held_out.variance + noise)
    # Among few rows each one brings news, so it takes more to be a contradiction.
    watched = np.argpartition(-scores, min(_WATCHED_ROWS, n) - 1)[:_WATCHED_ROWS]
    surprise = np.where(scores > _OUTLYING * (1 + 20 / n), residual / (noise * calibration.gain), 0)[watched]

    support = Support(
        variance=np.asarray(believed),
        rows=pad(rows.x[watched], _WATCHED_ROWS),
        surprise=pad(surprise, _WATCHED_ROWS),
        floor=np.asarray(calibration.floor),
        pull=np.asarray(max(_PULL, np.sqrt(tolerance))),
        low=_believed_end(fit.link, rows.y.min(), limits[0], -1),
        high=_believed_end(fit.link, rows.y.max(), limits[1], 1),
    )
    return support, pad(watched, _WATCHED_ROWS)


def _believed_end(link: Link, last: float, limit: float, side: int) -> np.ndarray:
    """The latent value halfway from the `last` measurement to the limit on that `side`, or a little past one on it.

    A limit bends predictions away from the impossible, but one that needs the bend is an extrapolation all the same.
    """
    if np.isinf(limit):
        return np.asarray(side * 1e30)
    halfway = to_latent(link, (to_user(link, np.asarray(last)) + limit) / 2)
    return np.asarray(side * max(side * halfway, side * last + 0.2))
