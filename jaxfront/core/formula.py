"""An objective that is known exactly, held as data: it can be hashed, saved and loaded without running code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy import special

# ("parameter", position), ("constant", value), ("integer_power", step, exponent), or the name of one of the
# `OPERATIONS` followed by the positions of the earlier steps that it takes. In a model of a function, which is never
# saved, also ("result", a `Traced` function, position).
Step = tuple[Any, ...]


def _divide(dividend: Array, divisor: Array) -> Array:
    # XLA would multiply by the reciprocal of a constant, which makes floor(49 / 49) zero.
    return dividend / lax.optimization_barrier(divisor)


_AS_IN_NUMPY = (
    *("add", "subtract", "multiply", "negative", "fmod", "power", "square", "sqrt", "cbrt"),
    *("abs", "sign", "signbit", "copysign", "floor", "ceil", "trunc", "rint", "maximum", "minimum"),
    *("exp", "exp2", "expm1", "log", "log2", "log1p"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinc"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "isfinite"),
    *("logical_and", "logical_or", "logical_xor", "logical_not", "where"),
)
_AS_IN_SCIPY = ("expit", "erf", "erfc", "erfinv", "ndtr", "log_ndtr", "gammaln", "digamma", "i0e", "i1e")

# Saved models hold these names. One may be added, but none may change its meaning. True is 1, and false is 0.
OPERATIONS: dict[str, Callable[..., Array]] = {
    **{name: getattr(jnp, name) for name in _AS_IN_NUMPY},
    **{name: getattr(special, name) for name in _AS_IN_SCIPY},
    "divide": _divide,
    "round_half_away": lax.round,
}


@jax.tree_util.register_static
@dataclass(frozen=True)
class Formula:
    """A straight-line program over the parameters, whose last step is the result."""

    steps: tuple[Step, ...]
    variance: "Formula | None" = None  # of the true value about the result, if that is not exact


def evaluate_formula(formula: Formula, settings: Array) -> Array:
    """The formula's value (...) at `settings` (..., d), in the user's units."""
    values: list[Array] = []
    for name, *arguments in formula.steps:
        if name == "parameter":
            value = settings[..., arguments[0]]
        elif name == "result":
            function, position = arguments
            value = function(settings)[..., position]
        elif name == "constant":
            value = jnp.full(settings.shape[:-1], arguments[0], settings.dtype)
        elif name == "integer_power":
            base, exponent = arguments
            value = values[base] ** exponent
        else:
            value = OPERATIONS[name](*(values[i] for i in arguments))
        values.append(value.astype(settings.dtype))
    return values[-1]
