"""The rules for when a fitted process may be believed at all, and where."""

import numpy as np

from jaxfront.analysis.fitting.column import Fit
from jaxfront.core.likelihood import HeldOut, Rows
from jaxfront.core.support import Support
from jaxfront.execution.padding import pad

# The default tolerance is the larger of the noise and this share of the measurements' standard deviation.
TOLERANCE_SHARE = 0.1
_WATCHED_ROWS = 8
P = dict(q=0.9, z=2.5, pull=2.0, r2=0.1, tau=1.0)


def r_squared(measured: np.ndarray, predicted: np.ndarray) -> float:
    """The share of the variance of `measured` (n,) that `predicted` (n,) explains; 1 for a constant."""
    extent = np.ptp(measured)
    if not extent:
        return 1.0
    return float(
        1 - np.mean(((measured - predicted) / extent) ** 2) / np.var((measured - measured[0]) / extent)
    )


def is_predictable(fit: Fit, rows: Rows, held_out: HeldOut) -> bool:
    """Whether held-out predictions beat the average by more than chance would."""
    return r_squared(rows.y, held_out.mean) > P["r2"]


def make_support(fit: Fit, rows: Rows, noise: np.ndarray, factor: float) -> tuple[Support, np.ndarray]:
    """The support of `fit` once its stds are widened by `factor`, and which rows it watches."""
    n = len(rows.y)
    residual, variance = rows.y - fit.held_out.mean[:n], fit.held_out.variance[:n]
    tolerance = max(TOLERANCE_SHARE, factor * np.sqrt(np.median(noise)))
    believed = max(P["tau"] * tolerance, factor * np.sqrt(np.quantile(variance, P["q"])))

    scores = np.abs(residual) / np.sqrt(variance + noise)
    watched = np.argsort(-scores)[:_WATCHED_ROWS]
    surprise = np.where(scores > P["z"], residual / (noise * factor**2), 0)[watched]

    # Far inside a link's bend every latent value means the same: the limit.
    link, low, high = fit.link, -1e30, 1e30
    if link.width != 0:
        ends = rows.y.min() - 1, rows.y.max() + 1
        low = ends[0] if link.width > 0 or np.isfinite(link.end) else low
        high = ends[1] if link.width < 0 or np.isfinite(link.end) else high
    support = [
        believed**2,
        pad(rows.x[watched], _WATCHED_ROWS),
        pad(surprise, _WATCHED_ROWS),
        P["pull"] * max(believed, tolerance),
        low,
        high,
    ]
    return Support._make(map(np.asarray, support)), pad(watched, _WATCHED_ROWS)
