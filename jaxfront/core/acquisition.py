"""Acquisition functions: expected hypervolume improvement, ParEGO and SMS-EGO.

Objectives are minimised and independent. Every acquisition is a logarithm that stays finite and keeps a
useful gradient where the improvement itself underflows. Log probabilities of feasibility add to any of them.
The logarithms follow Ament et al. (2023), "Unexpected Improvements to Expected Improvement".
"""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import erfc, logsumexp

from jaxfront.core.linalg import Field
from jaxfront.core.record import short_repr

_TAIL = 5.0  # standard deviations
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)


@short_repr
class Boxes(NamedTuple):
    """Disjoint boxes that cover the undominated region below the reference point.

    Corners are indices into `levels`, so that work on a level is shared by all boxes that touch it. A padded
    box has `lower` equal to `upper`.

    Attributes:
        levels: (l, m) each objective's values on the front, and its reference.
        lower: (b, m) each box's lower corner, with −1 for −∞.
        upper: (b, m) its upper corner.
    """

    levels: Field
    lower: Field
    upper: Field


def _log_h_and_slope(a: Array) -> tuple[Array, Array]:
    # In the tail φ(a) + aΦ(a) cancels. With t = −a, Laplace's continued fraction is Φ/φ = 1/(t + 1/s), where
    # s = t + 2/(t + 3/(t + …)). Hence h/φ = 1/(1 + ts), and the slope Φ/h is s.
    t = jnp.maximum(-a, _TAIL)
    s = t
    for k in range(12, 1, -1):
        s = t + k / s
    body = jnp.maximum(a, -_TAIL)
    cdf = erfc(-body / math.sqrt(2)) / 2
    h = jnp.exp(-(body**2) / 2) / math.sqrt(2 * math.pi) + body * cdf
    in_tail = a < -_TAIL
    factor = jnp.where(in_tail, 1 / (math.sqrt(2 * math.pi) * (1 + t * s)), h)
    return jnp.log(factor) - jnp.where(in_tail, t**2 / 2, 0), jnp.where(in_tail, s, cdf / h)


@jax.custom_jvp
def _log_h(a: Array) -> Array:
    """log h(a), where h(a) = E (a − N(0, 1))₊ = φ(a) + aΦ(a)."""
    return _log_h_and_slope(a)[0]


@_log_h.defjvp
def _log_h_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    value, slope = _log_h_and_slope(*primals)
    return value, slope * tangents[0]


def log_expected_improvement(mean: Array, std: Array, level: Array) -> Array:
    """log E (level − Z)₊ for Z ~ N(mean, std²), elementwise. `std` must be positive."""
    return jnp.log(std) + _log_h((level - mean) / std)


def log_link_factor(
    mean: Array, std: Array, level: Array, value: Array, link: Callable[[Array], Array], rough: bool = False
) -> Array:
    """What to add to `log_expected_improvement` to get log E (value − g(Z))₊, for an increasing `link` g.

    `level` is g⁻¹(value), or any level far beyond Z's reach if `value` is outside g's range. With
    u = (level − Z)/std and a = (level − mean)/std, the factor is the mean of the secant
    (value − g(Z))/(level − Z) under the density ∝ u·φ(u − a), u > 0. Gauss-Legendre nodes cover the interval
    where that density has its mass, for any a; `rough` takes one node near its mean instead. Both are exact
    for a linear link and as std → 0.
    """

    def secant(u: Array) -> Array:
        # A shorter secant would be lost in rounding, and differs little from this one.
        step = jnp.maximum(std * u, jnp.finfo(u.dtype).eps ** (1 / 3))
        return (value - link(level - step)) / step

    a = (level - mean) / std
    if rough:
        root = jnp.abs(a) + jnp.sqrt(a**2 + 8)
        factor = secant(jnp.where(a > 0, root / 2, 4 / root))
    else:
        above = jnp.maximum(a, 0)
        below = jnp.minimum(a, 0)
        nodes, weights = (jnp.asarray(v, a.dtype).reshape(-1, *[1] * a.ndim) for v in (_NODES, _WEIGHTS))
        low = -jnp.minimum(above, _TAIL)
        high = _TAIL**2 / (jnp.sqrt(_TAIL**2 + below**2) - below)
        s = low + (high - low) * (nodes + 1) / 2  # u − above
        weights = weights * (above + s) * jnp.exp(s * (below - s / 2))
        factor = jnp.sum(weights * secant(above + s), axis=0) / jnp.sum(weights, axis=0)
    return jnp.log(jnp.maximum(factor, jnp.finfo(a.dtype).tiny ** 0.25))


def log_box_sum(log_psi: Array, boxes: Boxes) -> Array:
    """log EHVI (q,) = log Σ_boxes Πⱼ [Ψⱼ(upperⱼ) − Ψⱼ(lowerⱼ)], after Yang et al. (2019).

    `log_psi` (m, l, q) is log Ψⱼ(t) = log E (t − Yⱼ)₊ at each of the boxes' levels t.
    """
    objectives = jnp.arange(len(log_psi))[:, None]
    top = log_psi[objectives, boxes.upper.T]
    bottom = log_psi[objectives, boxes.lower.T]
    # The floor keeps a box that is thinner than rounding from taking the logarithm to −∞.
    share = -jnp.expm1(jnp.minimum(bottom - top, -jnp.finfo(top.dtype).eps))
    share = jnp.where(boxes.lower.T[..., None] < 0, 1, share)
    is_real = (boxes.lower != boxes.upper).all(axis=1)[:, None]
    return logsumexp(jnp.sum(top, axis=0) + jnp.log(math.prod(share)), axis=0, where=is_real)


def log_ehvi(mean: Array, std: Array, boxes: Boxes) -> Array:
    """The log expected hypervolume improvement (q,) of Gaussian objectives with `mean` and `std` (q, m).

    >>> below_one = Boxes(levels=np.ones((1, 2)), lower=np.array([[-1, -1]]), upper=np.array([[0, 0]]))
    >>> value = jax.jit(log_ehvi)(np.array([[-1.0, -2.0]]), np.full((1, 2), 0.01), below_one)
    >>> round(math.exp(value.item()), 3)
    6.0
    """
    levels = boxes.levels.T[..., None]
    return log_box_sum(log_expected_improvement(mean.T[:, None], std.T[:, None], levels), boxes)


def _log_positive_part(x: Array, softness: float) -> Array:
    """log (x + √(x² + 4·softness²))/2: log x well above `softness`, and still rising far below zero."""
    return math.log(softness) + jnp.arcsinh(x / (2 * softness))


def chebyshev(y: Field, weights: Field) -> Field:
    """ParEGO's (Knowles, 2006) scalarisation (...) of y (..., m), scaled to about [0, 1]: maxⱼ wⱼyⱼ + 0.05 Σⱼ wⱼyⱼ."""
    weighted = y * weights
    return weighted.max(axis=-1) + 0.05 * weighted.sum(axis=-1)


def log_parego(draws: Array, weights: Array, best: Array) -> Array:
    """The log expected improvement (q,) on `best` of the scalarisation, from posterior `draws` (s, q, m)."""
    return logsumexp(_log_positive_part(best - chebyshev(draws, weights), 1e-6), axis=0) - math.log(len(draws))


def optimism(m: int) -> float:
    """The standard deviations α by which SMS-EGO lowers each of m means: (2Φ(−α))ᵐ = ½."""
    return -NormalDist().inv_cdf(0.5 * 0.5 ** (1 / m))


def log_sms_ego(optimistic: Array, boxes: Boxes) -> Array:
    """SMS-EGO's criterion (q,): the log hypervolume that each `optimistic` outcome (q, m) would add.

    After Ponweiser et al. (2008). An outcome that adds none is ranked lower the further it is from the undominated
    region. Objectives should be scaled to about [0, 1].
    """
    objectives = jnp.arange(optimistic.shape[1])[:, None]
    levels = boxes.levels.T
    y = optimistic.T[:, None]
    upper = levels[objectives, boxes.upper.T][..., None]
    lower = jnp.where(boxes.lower.T < 0, -jnp.inf, levels[objectives, boxes.lower.T])[..., None]
    gain = jnp.sum(math.prod(jnp.maximum(upper - jnp.maximum(lower, y), 0)), axis=0)
    is_real = (boxes.lower != boxes.upper).all(axis=1)[:, None]
    distance = jnp.min(jnp.maximum(y - upper, 0).sum(axis=0), axis=0, where=is_real, initial=jnp.inf)
    return _log_positive_part(gain - distance, 1e-9)
