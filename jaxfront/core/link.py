"""The smooth increasing map from a process's latent value to the user's units.

With a = shift + scale·z, it is a itself or

    y = origin + width · (softplus(a) − softplus(a − span)),    span = (end − origin) / width

which is logarithmic within about one `width` of a limit and linear beyond. A wide link with one limit is a
logarithm, a wide one with two a logit, and a narrow one leaves all but the extremes alone. These functions
take NumPy or JAX arrays and return the same kind.
"""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from jaxfront.core.linalg import Field, namespace


class Link(NamedTuple):
    """All fields are scalars, so a change of link compiles nothing."""

    shift: Field
    scale: Field  # has the sign of `width`; 0 for a constant output
    width: Field  # 0 for the identity; negative when `origin` is an upper limit
    origin: Field  # the limit at a = −∞
    end: Field  # the limit at a = +∞, which may be infinite
    edge: Field  # in widths: a measurement this near a limit counts as on it


def _span(link: Link, xp: ModuleType) -> Field:
    return xp.minimum((link.end - link.origin) / xp.where(link.width == 0, 1, link.width), 1e30)


def _softplus(a: Field) -> Field:
    # NaN stands for "not measured", which NumPy's logaddexp would warn of.
    with np.errstate(invalid="ignore"):
        return namespace(a).logaddexp(a, 0)


def to_user(link: Link, z: Field) -> Field:
    """The value in the user's units of the latent `z`."""
    xp = namespace(z)
    a = link.shift + link.scale * z
    if xp is np and link.width == 0:
        return a
    span = _span(link, xp)
    share = _softplus(a) - _softplus(a - span)
    bounded = xp.where(share >= span, link.end, link.origin + link.width * share)
    return xp.where(link.width == 0, a, bounded)


def to_latent(link: Link, y: Field) -> Field:
    """The inverse of `to_user`. Values on or past a limit map to the link's `edge`."""
    xp = namespace(y)
    if xp is np and link.width == 0:
        return (y - link.shift) / (link.scale or 1)
    identity = link.width == 0
    span = _span(link, xp)
    share = xp.clip((y - link.origin) / xp.where(identity, 1, link.width), link.edge, span - link.edge)
    share = xp.where(identity, 1, share)
    a = share + xp.log(-xp.expm1(-share)) - xp.log(-xp.expm1(share - span))
    return (xp.where(identity, y, a) - link.shift) / xp.where(link.scale == 0, 1, link.scale)


def link_slope(link: Link, z: Field) -> Field:
    """dy/dz at the latent `z`."""
    xp = namespace(z)
    if xp is np and link.width == 0:
        return np.full_like(z, link.scale)
    a = link.shift + link.scale * z
    span = _span(link, xp)
    inside = xp.exp(-_softplus(-a) - _softplus(a - span)) * -xp.expm1(-span)
    return link.scale * xp.where(link.width == 0, 1, link.width * inside)


def user_std(link: Link, mean: Field, std: Field) -> Field:
    """A latent standard deviation in the user's units: half the width of the central 68%."""
    xp = namespace(mean)
    if xp is np and link.width == 0:
        return link.scale * std
    half_width = (to_user(link, mean + std) - to_user(link, mean - std)) / 2
    return xp.where(link.width == 0, link.scale * std, half_width)


def user_quantile(link: Link, z: Field, side: int) -> Field:
    """`to_user` for an interval's lower (`side` −1) or upper (+1) end.

    The end reaches a limit once the interval holds the latent value of a measurement on that limit.
    """
    xp = namespace(z)
    y = to_user(link, z)
    limit = xp.where(side * link.width > 0, link.end, link.origin)
    return xp.where(xp.abs(y - limit) < xp.abs(link.width) * link.edge, limit, y)


def identity_link(shift: Field, scale: Field) -> Link:
    """y = shift + scale·z."""
    return Link(shift=shift, scale=scale, width=0.0, origin=0.0, end=float("inf"), edge=0.0)
