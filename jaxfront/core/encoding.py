"""Settings in the user's units, and the features that the processes see.

A setting has one number per parameter; a category's is the position of its label. Features lie in the unit box:
a number becomes one feature, on a linear or a log scale, and a category one feature per label.
These functions take NumPy or JAX arrays and return the same kind.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxfront.core.linalg import Field, namespace


class Encoding(NamedTuple):
    """How each of D features follows from d parameters."""

    source: Field  # (D,) the parameter
    level: Field  # (D,) the position of the label; −1 for a number
    log: Field  # (D,) whether `low` and `span` are logarithms
    low: Field  # (D,) the value at 0
    span: Field  # (D,) the change from 0 to 1; 0 for a constant
    first: Field  # (d,) each parameter's first feature
    decimal_scale: Field  # (D,) the power of ten that turns the parameter's values into whole numbers


def box_encoding(bounds: Array) -> Encoding:
    """The encoding of real parameters on linear scales, between `bounds` (d, 2)."""
    low, high = bounds.T
    each = jnp.arange(len(bounds), dtype=jnp.int32)
    return Encoding(
        source=each,
        level=jnp.full_like(each, -1),
        log=jnp.zeros(len(bounds), bool),
        low=low,
        span=high - low,
        first=each,
        decimal_scale=jnp.ones_like(low),
    )


def encode(encoding: Encoding, settings: Field) -> Field:
    """Features (..., D) of `settings` (..., d)."""
    xp = namespace(settings)
    value = settings[..., encoding.source]
    warped = xp.where(encoding.log, xp.log(xp.where(encoding.log, value, 1)), value)
    constant = encoding.span == 0
    unit = xp.where(constant, 0, (warped - encoding.low) / xp.where(constant, 1, encoding.span))
    return xp.where(encoding.level < 0, unit, value == encoding.level)


def decode(encoding: Encoding, features: Field) -> Field:
    """Settings (..., d) of `features` (..., D).

    A value such as 10 or 0.3 comes back exactly from its feature, since a formula may compare it with a threshold.
    """
    xp = namespace(features)
    warped = encoding.low + encoding.span * features
    value = xp.where(encoding.log, xp.exp(xp.where(encoding.log, warped, 0)), warped)

    size = xp.abs(encoding.low) + encoding.span
    rounding = 2 * xp.finfo(value.dtype).eps * xp.where(encoding.log, (1 + size) * value, size)
    # XLA would multiply by the reciprocal of a divisor that is the same in every row, which is not exact.
    scale = encoding.decimal_scale + 0 * value
    decimal = xp.round(value * scale) / scale + 0.0
    exact = xp.where(xp.abs(decimal - value) <= rounding, decimal, value)
    value = _with_slope_of(value, exact) if xp is jnp else exact

    same_parameter = encoding.source == encoding.source[encoding.first][:, None]
    position = xp.sum(xp.where(same_parameter, (features * encoding.level)[..., None, :], 0), axis=-1)
    return xp.where(encoding.level[encoding.first] < 0, value[..., encoding.first], position)


@jax.custom_jvp
def _with_slope_of(smooth: Array, rounded: Array) -> Array:
    """`rounded`, with the derivatives of `smooth`."""
    return rounded


@_with_slope_of.defjvp
def _with_slope_of_jvp(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    return _with_slope_of(*primals), tangents[0]
