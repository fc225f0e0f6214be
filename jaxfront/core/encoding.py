"""Settings in the user's units, and the features that the processes see.

A setting has one number per parameter; a category's is the position of its label. Features lie in the unit box:
a number becomes one feature, on a linear or a log scale, and a category one feature per label.
These functions take NumPy or JAX arrays and return the same kind.
"""

from typing import Any, NamedTuple

from jaxfront.core.linalg import Field, namespace


class Encoding(NamedTuple):
    """How each of D features follows from d parameters."""

    source: Field  # (D,) the parameter
    level: Field  # (D,) the position of the label; −1 for a number
    log: Field  # (D,) whether `low` and `span` are logarithms
    low: Field  # (D,) the value at 0
    span: Field  # (D,) the change from 0 to 1; 0 for a constant
    first: Field  # (d,) each parameter's first feature


def encode(encoding: Encoding, settings: Any) -> Any:
    """Features (..., D) of `settings` (..., d)."""
    xp = namespace(settings)
    value = settings[..., encoding.source]
    warped = xp.where(encoding.log, xp.log(xp.where(encoding.log, value, 1)), value)
    unit = xp.where(encoding.span == 0, 0, (warped - encoding.low) / xp.where(encoding.span == 0, 1, encoding.span))
    return xp.where(encoding.level < 0, unit, value == encoding.level)


def decode(encoding: Encoding, features: Any) -> Any:
    """Settings (..., d) of `features` (..., D)."""
    xp = namespace(features)
    warped = encoding.low + encoding.span * features
    value = xp.where(encoding.log, xp.exp(xp.where(encoding.log, warped, 0)), warped)
    same_parameter = encoding.source == encoding.source[encoding.first][:, None]
    position = xp.sum(xp.where(same_parameter, (features * encoding.level)[..., None, :], 0), axis=-1)
    return xp.where(encoding.level[encoding.first] < 0, value[..., encoding.first], position)
