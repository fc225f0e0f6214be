"""The links that are worth trying for a column."""

import math

import numpy as np

from jaxfront.core.link import Link, identity_link, link_slope, to_latent

P = dict(skew=0.4, widths=(0.1, 0.6, 30), edge=0.03)


def candidate_links(y: np.ndarray, limits: tuple[float, float], search: bool) -> list[Link]:
    """Links that standardise the measurements `y` (n,) and keep predictions within `limits`, plainest first.

    Without limits, a column of one sign that is skewed away from zero may also be held on its side of zero.
    """
    low, high = limits
    plain = [] if np.isfinite(limits).any() else [_standardised(identity_link(0.0, 1.0), y)]
    if plain:
        skew = np.mean(to_latent(plain[0], y) ** 3)
        if search and y.min() >= 0 and skew > P["skew"]:
            low = 0.0
        elif search and y.max() <= 0 and skew < -P["skew"]:
            high = 0.0
        else:
            return plain
    origin, end = (low, high) if math.isfinite(low) else (high, low)
    return plain + [_bounded(y, origin, end, width) for width in P["widths"][: None if search else 1]]


def _bounded(y: np.ndarray, origin: float, end: float, width: float) -> Link:
    """The link that bends over `width` standard deviations of `y`."""
    spread = min(_deviation(y), abs(end - origin))
    gaps = np.minimum(np.abs(y - origin), np.abs(end - y))
    # The logarithm of a value on the limit would be an infinite outlier, so such values stand a little inside.
    edge = P["edge"] * spread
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
