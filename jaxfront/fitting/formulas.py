"""Turn a user's Python formula into a `Formula`, by tracing it with JAX."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxfront.core.formula import Formula, Step
from jaxfront.execution.precision import computing
from jaxfront.fitting.primitives import add_program
from jaxfront.interface.sizes import within
from jaxfront.space.names import resolve
from jaxfront.space.parameters import Categorical
from jaxfront.space.space import Space

_MAX_STEPS = 5000


class _NeedsLabel(BaseException):
    """The formula read a category that has no label yet. It must pass through the formula's own handlers."""


class _Setting(Mapping[str, object]):
    """What the formula is called with: traced numbers, and real labels for categories."""

    def __init__(self, space: Space, values: Sequence[Array], labels: Mapping[int, object]) -> None:
        self._space = space
        self._values = values
        self._labels = labels

    def __getitem__(self, name: str) -> object:
        j = self._space.names.index(resolve(name, self._space.names, option="It"))
        kind = self._space.kinds[j]
        if not isinstance(kind, Categorical):
            return self._values[j]
        if j not in self._labels:
            raise _NeedsLabel(j, kind.labels)
        return self._labels[j]

    def __iter__(self) -> Iterator[str]:
        return iter(self._space.names)

    def __len__(self) -> int:
        return len(self._space.names)


def parameter_formula(j: int) -> Formula:
    """The objective that is parameter `j` itself."""
    return Formula((("parameter", j),))


def trace_formula(name: str, function: Callable[[Mapping[str, Any]], object], space: Space) -> Formula:
    """`function`, which takes one setting by name, as a `Formula`. It is called once for each label that it reads."""
    parameters = range(len(space.names))
    steps: list[Step] = [("parameter", j) for j in parameters]

    def add(*step: object) -> int:
        steps.append(step)
        within(len(steps), _MAX_STEPS, "operations, counting each label", "Give its values as a column.")
        return len(steps) - 1

    def trace(labels: dict[int, object]) -> int:
        try:
            traced = jax.make_jaxpr(lambda *values: function(_Setting(space, values, labels)))
            program = traced(*np.zeros(len(parameters)))
        except _NeedsLabel as need:
            j, choices = need.args
            result, *others = [trace({**labels, j: label}) for label in choices]
            # A setting holds a category as the position of its label.
            for level, other in enumerate(others, start=1):
                reached = add("greater", j, add("constant", level - 0.5))
                result = add("where", reached, other, result)
            return result
        if [output.shape for output in program.out_avals] != [()]:
            raise ValueError("It must return one number.")
        return add_program(program, parameters, add)[0]

    try:
        with computing("float64"):
            result = trace({})
        # The result must be the last step, also where the formula returns a parameter as it is.
        add("multiply", result, add("constant", 1.0))
    except jax.errors.JAXTypeError:
        raise ValueError(
            f"The formula for {name!r} cannot be traced by JAX. Use jax.numpy in place of math and numpy, "
            "and jnp.where in place of `if`, `min` and `max` on numbers."
        ) from None
    except (TypeError, ValueError, KeyError, AttributeError) as error:
        raise ValueError(f"The formula for {name!r} failed with {type(error).__name__}: {error}") from error
    return Formula(tuple(steps))
