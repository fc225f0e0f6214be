"""What a setting must satisfy."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import TypeGuard

from jaxfront.space.names import by_name, matches, resolve
from jaxfront.space.parameters import Categorical
from jaxfront.space.space import Space


@dataclass(frozen=True)
class AtMost:
    """The `column` (a measured one, an objective or a parameter) stays at or below `value`."""

    column: str
    value: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", _finite(self.value, self))

    def __str__(self) -> str:
        return f"{self.column} <= {self.value:.12g}"


@dataclass(frozen=True)
class AtLeast:
    """The `column` (a measured one, an objective or a parameter) stays at or above `value`."""

    column: str
    value: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", _finite(self.value, self))

    def __str__(self) -> str:
        return f"{self.column} >= {self.value:.12g}"


@dataclass(frozen=True)
class Between:
    """The `column` (a measured one, an objective or a parameter) stays from `low` to `high`.

    >>> print(Between("viscosity", 62, 68))
    62 <= viscosity <= 68
    """

    column: str
    low: float
    high: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "low", _finite(self.low, self))
        object.__setattr__(self, "high", _finite(self.high, self))
        if self.low > self.high:
            raise ValueError(
                f"{self.column!r} cannot be at least {self.low:.12g} and at most {self.high:.12g}. Are they swapped?"
            )

    def __str__(self) -> str:
        return f"{self.low:.12g} <= {self.column} <= {self.high:.12g}"


@dataclass(frozen=True)
class Linear:
    """A weighted sum of parameters, in their own units, equals a value or stays within a range.

    >>> print(Linear({"a": 1, "b": 2}, equals=1))
    1·a + 2·b = 1
    """

    coefficients: Mapping[str, float]
    _: KW_ONLY
    equals: float | None = None
    at_most: float | None = None
    at_least: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.coefficients, Mapping) or not any(self.coefficients.values()):
            raise ValueError(f"{self!r} needs a mapping from parameters to coefficients, not all zero.")
        if (self.equals is None) == (self.at_most is None and self.at_least is None):
            raise ValueError(f"{self!r} needs either equals, or one or both of at_most and at_least.")
        coefficients = {name: _finite(weight, self) for name, weight in self.coefficients.items()}
        object.__setattr__(self, "coefficients", coefficients)
        for side in ("equals", "at_most", "at_least"):
            if (value := getattr(self, side)) is not None:
                object.__setattr__(self, side, _finite(value, self))

    def __str__(self) -> str:
        total = " + ".join(f"{weight:g}·{name}" for name, weight in self.coefficients.items())
        sides = {"=": self.equals, ">=": self.at_least, "<=": self.at_most}
        return " and ".join(f"{total} {sign} {value:.12g}" for sign, value in sides.items() if value is not None)


ColumnConstraint = AtMost | AtLeast | Between
Constraint = ColumnConstraint | Linear


def ends(constraint: ColumnConstraint) -> tuple[float, float]:
    """The lowest and the highest value that `constraint` allows; infinite where it states none."""
    if isinstance(constraint, Between):
        return constraint.low, constraint.high
    if isinstance(constraint, AtMost):
        return -math.inf, constraint.value
    return constraint.value, math.inf


def checked_constraints(
    constraints: Constraint | Iterable[Constraint] | None,
    parameters: Space | Sequence[str],
    columns: Iterable[str] | None = None,
) -> tuple[Constraint, ...]:
    """One constraint or any number of them, under the spelling of `parameters` and of the other `columns`.

    Given a `Space`, this also checks that each parameter is of a kind that can be constrained. While `columns` are not
    known, a name that spells no parameter is left as it is.

    >>> checked_constraints(AtMost("Flow_Rate", 5), ["flow rate"], ["yield"])
    (AtMost(column='flow rate', value=5.0),)
    """
    if constraints is None:
        return ()
    if isinstance(constraints, str) or not isinstance(constraints, Iterable):
        constraints = [constraints]
    names = parameters.names if isinstance(parameters, Space) else parameters
    others = None if columns is None else list(columns)
    spelled = tuple(_spelled(constraint, names, others) for constraint in constraints)
    if isinstance(parameters, Space):
        for constraint in spelled:
            _check_kinds(constraint, parameters)
    return spelled


def is_on_column(constraint: Constraint, space: Space) -> TypeGuard[ColumnConstraint]:
    """Whether a checked `constraint` is on a measured column or a formula, rather than on parameters."""
    return not isinstance(constraint, Linear) and constraint.column not in space.names


def _spelled(constraint: Constraint, parameters: Sequence[str], columns: Sequence[str] | None) -> Constraint:
    if not isinstance(constraint, Constraint):
        raise ValueError(f"constraints holds {constraint!r}; expected AtMost, AtLeast, Between or Linear.")
    if isinstance(constraint, Linear):
        weights = by_name(constraint.coefficients, parameters, "parameters", option="A linear constraint")
        return replace(constraint, coefficients={name: weights[name] for name in parameters if weights.get(name)})
    if columns is None and not matches(str(constraint.column), parameters, patterns=False):
        return constraint
    names = list(dict.fromkeys([*parameters, *(columns or ())]))
    return replace(constraint, column=resolve(constraint.column, names, option="A constraint"))


def _check_kinds(constraint: Constraint, space: Space) -> None:
    involved = list(constraint.coefficients) if isinstance(constraint, Linear) else [constraint.column]
    for name, kind in zip(space.names, space.kinds, strict=True):
        if name not in involved:
            continue
        if isinstance(kind, Categorical):
            raise ValueError(f"The constraint {constraint} is on the category {name!r}. Use fixed= or candidates=.")
        if kind.log and len(involved) > 1:
            raise ValueError(f"The constraint {constraint} needs {name!r} on a linear scale. Drop its log=True.")


def _finite(value: object, constraint: Constraint) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{constraint!r} holds {value!r}; expected a finite number.")
    return float(value)
