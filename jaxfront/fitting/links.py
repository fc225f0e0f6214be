"""The links that are worth trying for a column."""

import math

import numpy as np

from jaxfront.core.link import Link, identity_link, to_latent

_SKEWED = 0.4
# In standard deviations of the column: a link that bends only its extremes, and one that bends its lower half.
_WIDTHS = (0.1, 0.6)
# The widest link is a logarithm up to this share of the farthest measurement. It is linear beyond, so that an upper
# quantile stays near the data.
_REACH = 0.3
_EDGE = 0.03  # in standard deviations: how far inside a limit a value on it stands


def apparent_limits(y: np.ndarray) -> tuple[float, float]:
    """Zero is taken for a limit of measurements `y` (n,) that have one sign and are skewed away from it."""
    skew = np.mean(((y - y.mean()) / _deviation(y)) ** 3)
    low = 0.0 if y.min() >= 0 and skew > _SKEWED else -math.inf
    high = 0.0 if y.max() <= 0 and skew < -_SKEWED else math.inf
    return low, high


def candidate_links(y: np.ndarray, limits: tuple[float, float], *, stated: bool, search: bool) -> list[Link]:
    """Links that standardise the measurements `y` (n,), plainest first. Limits that are not `stated` are optional."""
    low, high = limits
    links = [] if stated else [_standardised(identity_link(0.0, 1.0), y)]
    if np.isfinite(limits).any():
        origin, end = (low, high) if math.isfinite(low) else (high, low)
        spread = min(_deviation(y), abs(end - origin))
        # The logarithm of a value on the limit would be an infinite outlier, so such values stand a little inside.
        edge = _EDGE * spread
        links += [_bounded(y, origin, end, width * spread, edge) for width in _WIDTHS]
        nearest = np.minimum(np.abs(y - origin), np.abs(end - y)).min()
        if nearest > 0:
            edge = min(edge, nearest / 2)
        links.append(_bounded(y, origin, end, _REACH * np.abs(y - origin).max(), edge))
    return links if search else links[:1]


def _bounded(y: np.ndarray, origin: float, end: float, width: float, edge: float) -> Link:
    """The link that bends within `width` of its limits, and takes a value within `edge` of one as on it."""
    sign = math.copysign(1, end - origin)
    link = Link(shift=0.0, scale=sign, width=sign * width, origin=origin, end=end, edge=edge / width)
    return _standardised(link, y)


def _standardised(link: Link, y: np.ndarray) -> Link:
    a = to_latent(link, y) * link.scale
    return link._replace(shift=float(a.mean()), scale=link.scale * (_deviation(a) or 1.0))


def _deviation(values: np.ndarray) -> float:
    """The standard deviation, without squaring values that may be near the ends of the float's range."""
    extent = np.ptp(values)
    return float(extent * np.std((values - values.min()) / extent)) if extent else 0.0
