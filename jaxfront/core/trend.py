"""Explicit terms beside the stationary process: main effects and a quadratic.

A sum of terms φₚ(x) with independent standard normal coefficients adds φ(x)·φ(x') to the covariance (Rasmussen and
Williams, "Gaussian Processes for Machine Learning", 2006, section 2.7).
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxfront.core.circle import cos_and_sin
from jaxfront.core.linalg import Field, dot
from jaxfront.core.record import short_repr


@short_repr
class Trend(NamedTuple):
    """F cosines and Q products, each of affine functions of D features. A matrix's last row is the intercept.

    Attributes:
        waves: (D + 1, F) each cosine's angle, in turns.
        left: (D + 1, Q) each product's first factor.
        right: (D + 1, Q) its second, which is 1 for a linear term.
        amplitudes: (F + Q,) the factor on each term.
    """

    waves: Field
    left: Field
    right: Field
    amplitudes: Field


def trend_terms(trend: Trend, x: Array) -> Array:
    """φ (q, F + Q) at `x` (q, D)."""
    maps = jnp.concatenate([trend.waves, trend.left, trend.right], axis=1)
    waves = trend.waves.shape[1]
    angles, left, right = jnp.split(_affine(maps, x), [waves, waves + trend.left.shape[1]], axis=1)
    cosines, _ = cos_and_sin(angles)
    return jnp.concatenate([cosines, left * right], axis=1) * trend.amplitudes


def trend_sum(trend: Trend, x: Array) -> Array:
    """Σₚ φₚ (q,) at `x` (q, D). The products collapse into one quadratic form."""
    waves, products = jnp.split(trend.amplitudes, [trend.waves.shape[1]])
    cosines, _ = cos_and_sin(_affine(trend.waves, x))
    half = _affine(dot(trend.left * products, trend.right.T), x)
    return dot(cosines, waves) + jnp.sum(half[:, :-1] * x, axis=1) + half[:, -1]


def trend_around(trend: Trend, x: Array, offsets: Array) -> Array:
    """`trend_sum` (q, S) at each of `x` (q, D) plus each of `offsets` (S, D), as matrix products."""
    waves, products = jnp.split(trend.amplitudes, [trend.waves.shape[1]])
    cosines, sines = cos_and_sin(_affine(trend.waves, x))
    turned_cosines, turned_sines = cos_and_sin(dot(offsets, trend.waves[:-1]))
    curves = dot(cosines * waves, turned_cosines.T) - dot(sines * waves, turned_sines.T)

    form = dot(trend.left * products, trend.right.T)
    slope = _affine(form + form.T, x)
    centre = (jnp.sum(slope[:, :-1] * x, axis=1) + slope[:, -1]) / 2
    bend = jnp.sum(dot(offsets, form[:-1, :-1]) * offsets, axis=1)
    return curves + centre[:, None] + dot(slope[:, :-1], offsets.T) + bend


def _affine(matrix: Array, x: Array) -> Array:
    return dot(x, matrix[:-1]) + matrix[-1]
