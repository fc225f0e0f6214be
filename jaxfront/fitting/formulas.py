"""Turn a user's Python formula into a `Formula`, by tracing it with JAX."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal

from jaxfront.core.formula import OPERATIONS, Formula
from jaxfront.execution.precision import computing
from jaxfront.interface.sizes import within
from jaxfront.space.names import position
from jaxfront.space.parameters import Categorical
from jaxfront.space.space import Space

_MAX_STEPS = 5000
_ADVICE = "Write it with arithmetic and elementwise jax.numpy functions, and jnp.where in place of `if` on numbers."


class _NeedsLabel(BaseException):
    """The formula read a category that has no label yet. It must pass through the formula's own handlers."""


class _Parameters(Mapping[str, Any]):
    """What the formula is called with: traced numbers, and real labels for categories."""

    def __init__(self, space: Space, values: tuple[Any, ...], labels: dict[int, Any]) -> None:
        self._space, self._values, self._labels = space, values, labels

    def __getitem__(self, name: str) -> Any:
        j = position(name, self._space.names, "It")
        if not self._space.categorical[j]:
            return self._values[j]
        if j not in self._labels:
            raise _NeedsLabel(j)
        return self._labels[j]

    def __iter__(self) -> Iterator[str]:
        return iter(self._space.names)

    def __len__(self) -> int:
        return len(self._space.names)


def parameter_formula(j: int) -> Formula:
    """The objective that is parameter `j` itself."""
    return Formula((("parameter", j),))


def trace_formula(name: str, function: Callable[[Mapping[str, Any]], Any], space: Space) -> Formula:
    """`function`, which takes one setting by name, as a `Formula`. It is called once for each label that it reads."""
    steps: list[tuple[Any, ...]] = [("parameter", j) for j in range(len(space.names))]

    def add(*step: Any) -> int:
        steps.append(step)
        within(len(steps), _MAX_STEPS, "operations, counting each label", "Give its values as a column.")
        return len(steps) - 1

    def trace(labels: dict[int, Any]) -> int:
        try:
            traced = jax.make_jaxpr(lambda *values: function(_Parameters(space, values, labels)))
            program = traced(*np.zeros(len(space.names)))
        except _NeedsLabel as need:
            (j,) = need.args
            kind = space.kinds[j]
            assert isinstance(kind, Categorical)
            result, *others = [trace({**labels, j: label}) for label in kind.labels]
            for level, other in enumerate(others, start=1):
                result = add("select_n", add("gt", j, add("constant", level - 0.5)), result, other)
            return result
        if [aval.shape for aval in program.out_avals] != [()]:
            raise ValueError("It must return one number.")
        return _inline(program, list(range(len(space.names))), add)[0]

    try:
        with computing("float64"):
            add("mul", trace({}), add("constant", 1.0))
    except jax.errors.JAXTypeError:
        raise ValueError(f"The formula for {name!r} cannot be traced by JAX. {_ADVICE}") from None
    except (TypeError, ValueError, KeyError, AttributeError) as error:
        raise ValueError(f"The formula for {name!r} failed with {type(error).__name__}: {error}") from error
    return Formula(tuple(steps))


def _inline(program: Any, inputs: list[int], add: Callable[..., int]) -> list[int]:
    """Add a closed jaxpr's equations as steps, and return the steps that are its outputs."""

    def constant(value: Any) -> int:
        if np.ndim(value):
            raise ValueError(f"It uses an array. {_ADVICE}")
        return add("constant", float(value))

    def read(variable: Any) -> int:
        return constant(variable.val) if isinstance(variable, Literal) else known[variable]

    jaxpr = program.jaxpr
    known = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*map(constant, program.consts), *inputs], strict=True))
    for equation in jaxpr.eqns:
        name, arguments, options = equation.primitive.name, [*map(read, equation.invars)], equation.params
        if name in ("jit", "custom_jvp_call"):
            results = _inline(options.get("jaxpr", options.get("call_jaxpr")), arguments, add)
        elif name == "convert_element_type" and _keeps_value(equation):
            results = arguments
        elif name == "integer_pow":
            results = [add(name, *arguments, options["y"])]
        elif name in OPERATIONS:
            results = [add(name, *arguments)]
        else:
            raise ValueError(f"It uses the operation {name!r}. {_ADVICE}")
        known.update(zip(equation.outvars, results, strict=True))
    return [*map(read, jaxpr.outvars)]


def _keeps_value(conversion: Any) -> bool:
    kinds = conversion.invars[0].aval.dtype.kind, conversion.outvars[0].aval.dtype.kind
    return "biuf".index(kinds[0]) <= "biuf".index(kinds[1])
