"""JAX's primitives as the operations of a `Formula`. This alone depends on how a version of JAX traces."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from jax import lax
from jax.extend.core import ClosedJaxpr, JaxprEqn, Literal, Var
from numpy.typing import ArrayLike

from jaxfront.core.formula import OPERATIONS, Formula, Step

# Takes a step's name and arguments, appends it to a formula, and returns its position.
AddStep = Callable[..., int]

_RENAMED = {
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "neg": "negative",
    "rem": "fmod",
    "pow": "power",
    "integer_pow": "integer_power",
    "max": "maximum",
    "min": "minimum",
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "is_finite": "isfinite",
    "and": "logical_and",
    "or": "logical_or",
    "xor": "logical_xor",
    "not": "logical_not",
    "logistic": "expit",
    "erf_inv": "erfinv",
    "lgamma": "gammaln",
    "bessel_i0e": "i0e",
    "bessel_i1e": "i1e",
}
# JAX builds these functions from bits or series, so a call of one is taken whole.
_WHOLE_CALLS = ("signbit", "copysign", "sinc", "ndtr", "log_ndtr")
_ADVICE = "Write it with others, or give its values as a column. The manual's page on tables lists what works."


def from_format_1(steps: Iterable[Step]) -> Formula:
    """The formula whose `steps` a file of format 1 holds under the names of JAX's primitives."""
    return Formula(tuple(_renamed(*step) for step in steps))


def add_program(program: ClosedJaxpr, inputs: Sequence[int], add: AddStep) -> list[int]:
    """Add the equations of a traced `program` as steps after its `inputs`, and return the steps of its outputs."""
    jaxpr = program.jaxpr
    constants = [_add_constant(value, add) for value in program.consts]
    steps = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *inputs], strict=True))

    def step_of(variable: Var | Literal) -> int:
        return _add_constant(variable.val, add) if isinstance(variable, Literal) else steps[variable]

    for equation in jaxpr.eqns:
        arguments = [step_of(variable) for variable in equation.invars]
        steps.update(zip(equation.outvars, _add_equation(equation, arguments, add), strict=True))
    return [step_of(variable) for variable in jaxpr.outvars]


def _add_constant(value: ArrayLike, add: AddStep) -> int:
    _refuse_array(np.shape(value))
    return add("constant", float(np.asarray(value)))


def _add_equation(equation: JaxprEqn, arguments: list[int], add: AddStep) -> list[int]:
    options = equation.params
    result = equation.outvars[0].aval
    _refuse_array(result.shape)  # type: ignore[attr-defined]
    # Steps hold floats, so what JAX does differently for integers ("i", "u") and booleans ("b") is spelled out.
    kind = result.dtype.kind  # type: ignore[attr-defined]
    match equation.primitive.name:
        case "jit" if options["name"] in _WHOLE_CALLS:
            return [add(options["name"], *arguments)]
        case "jit":
            return add_program(options["jaxpr"], arguments, add)
        case "custom_jvp_call":
            return add_program(options["call_jaxpr"], arguments, add)
        case "convert_element_type" if kind in "iu":
            return [add("trunc", *arguments)]
        case "convert_element_type" if kind == "b":
            return [add("not_equal", *arguments, add("constant", 0.0))]
        case "convert_element_type" | "copy" | "stop_gradient" if kind != "c":
            return arguments
        case "div" if kind in "iu":
            return [add("trunc", add("divide", *arguments))]
        case "and" | "or" | "xor" | "not" if kind != "b":
            raise ValueError(f"It works on the bits of an integer. {_ADVICE}")
        case "round":
            to_even = options["rounding_method"] == lax.RoundingMethod.TO_NEAREST_EVEN
            return [add("rint" if to_even else "round_half_away", *arguments)]
        case "rsqrt":
            return [add("divide", add("constant", 1.0), add("sqrt", *arguments))]
        case "clamp":
            low, value, high = arguments
            return [add("minimum", add("maximum", value, low), high)]
        case "polynomial":
            x, *coefficients, total = arguments
            for coefficient in reversed(coefficients):
                total = add("add", add("multiply", total, x), coefficient)
            return [total]
        case "fma" | "fmuladd":
            first, second, summand = arguments
            return [add("add", add("multiply", first, second), summand)]
        case "integer_pow":
            return [add("integer_power", *arguments, options["y"])]
        case "select_n" if len(arguments) == 3:
            return [add(*_renamed("select_n", *arguments))]
        case name if _RENAMED.get(name, name) in OPERATIONS:
            return [add(*_renamed(name, *arguments))]
    raise ValueError(f"It uses a function that needs JAX's operation {equation.primitive.name!r}. {_ADVICE}")


def _renamed(primitive: str, *arguments: float) -> Step:
    if primitive == "select_n":
        condition, if_false, if_true = arguments
        return ("where", condition, if_true, if_false)
    return (_RENAMED.get(primitive, primitive), *arguments)


def _refuse_array(shape: tuple[int, ...]) -> None:
    if shape:
        raise ValueError(
            "It builds or uses an array, as jnp.sum, jnp.select and jnp.interp do. Write it on single numbers, "
            "with sum() for a total and jnp.where for each case."
        )
