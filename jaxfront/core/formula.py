"""An objective that is known exactly, held as data: it can be hashed, saved and loaded without running code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

# A step is ("parameter", position), ("constant", value), ("integer_pow", step, exponent), or one of these,
# under the name of its JAX primitive, followed by the earlier steps that it takes.
OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(jnp, name) for name in ("abs", "sign", "floor", "ceil", "sqrt", "cbrt", "square")},
    **{name: getattr(jnp, name) for name in ("exp", "exp2", "expm1", "log", "log1p", "pow")},
    **{name: getattr(jnp, name) for name in ("sin", "cos", "tan", "asin", "acos", "atan", "atan2")},
    **{name: getattr(jnp, name) for name in ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh")},
    "add": jnp.add,
    "sub": jnp.subtract,
    "mul": jnp.multiply,
    "div": jnp.divide,
    "neg": jnp.negative,
    "max": jnp.maximum,
    "min": jnp.minimum,
    "eq": jnp.equal,
    "ne": jnp.not_equal,
    "lt": jnp.less,
    "le": jnp.less_equal,
    "gt": jnp.greater,
    "ge": jnp.greater_equal,
    "and": jnp.logical_and,
    "or": jnp.logical_or,
    "not": jnp.logical_not,
    "select_n": lambda which, no, yes: jnp.where(which, yes, no),
}


@jax.tree_util.register_static
@dataclass(frozen=True)
class Formula:
    """A straight-line program over the parameters, whose last step is the result."""

    steps: tuple[tuple[Any, ...], ...]


def evaluate_formula(formula: Formula, settings: Array) -> Array:
    """The formula's value (...) at `settings` (..., d), in the user's units."""
    values: list[Array] = []
    for name, *arguments in formula.steps:
        if name == "parameter":
            value = settings[..., arguments[0]]
        elif name == "constant":
            value = jnp.full(settings.shape[:-1], arguments[0], settings.dtype)
        elif name == "integer_pow":
            value = values[arguments[0]] ** arguments[1]
        else:
            value = OPERATIONS[name](*(values[i] for i in arguments))
        values.append(value.astype(settings.dtype))
    return values[-1]
