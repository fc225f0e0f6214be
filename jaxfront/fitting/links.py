"""The links that are worth trying for a column."""

import math

import numpy as np

from jaxfront.core.link import Link, identity_link, link_slope, to_latent

_SKEWED = 0.4
# In standard deviations of the column: a link that bends only its extremes, one that bends its lower half, and one
# that is a logarithm or a logit throughout.
_WIDTHS = (0.1, 0.6, 30)
_EDGE = 0.03


def apparent_limits(y: np.ndarray) -> tuple[float, float]:
    """Zero is taken for a limit of measurements `y` (n,) that have one sign and are skewed away from it."""
    skew = np.mean(((y - y.mean()) / _deviation(y)) ** 3)
    return 0.0 if y.min() >= 0 and skew > _SKEWED else -math.inf, 0.0 if y.max() <= 0 and skew < -_SKEWED else math.inf


def candidate_links(y: np.ndarray, limits: tuple[float, float], *, stated: bool, search: bool) -> list[Link]:
    """Links that standardise the measurements `y` (n,), plainest first. Limits that are not `stated` are optional."""
    low, high = limits
    links = [] if stated else [_standardised(identity_link(0.0, 1.0), y)]
    if np.isfinite(limits).any():
        origin, end = (low, high) if math.isfinite(low) else (high, low)
        links += [_bounded(y, origin, end, width) for width in _WIDTHS]
    return links if search else links[:1]


def _bounded(y: np.ndarray, origin: float, end: float, width: float) -> Link:
    """The link that bends over `width` standard deviations of `y`."""
    spread = min(_deviation(y), abs(end - origin))
    gaps = np.minimum(np.abs(y - origin), np.abs(end - y))
    # The logarithm of a value on the limit would be an infinite outlier, so such values stand a little inside.
    edge = _EDGE * spread
    if gaps.min() > 0 and width > 1:
        edge = min(edge, gaps.min() / 2)
    signed = math.copysign(width * spread, end - origin)
    return _standardised(Link(0.0, math.copysign(1, signed), signed, origin, end, edge / abs(signed)), y)


def _standardised(link: Link, y: np.ndarray) -> Link:
    a = to_latent(link, y) * link.scale
    return link._replace(shift=float(a.mean()), scale=link.scale * (_deviation(a) or 1.0))


def _deviation(values: np.ndarray) -> float:
    """The standard deviation, without squaring values that may be near the ends of the float's range."""
    extent = np.ptp(values)
    return float(extent * np.std((values - values.min()) / extent)) if extent else 0.0


def log_jacobian(link: Link, y: np.ndarray) -> float:
    """Σ log dz/dy: added to the likelihood of the latent values, it gives the likelihood of `y`."""
    return -float(np.sum(np.log(link_slope(link, to_latent(link, y)))))
