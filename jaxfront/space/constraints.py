"""What a setting must satisfy."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any


@dataclass(frozen=True)
class AtMost:
    """The predicted `column` (a measured one, an objective or a parameter) stays at or below `value`."""

    column: str
    value: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", _finite(self.value, self))

    def __str__(self) -> str:
        return f"{self.column} ≤ {self.value:g}"


@dataclass(frozen=True)
class AtLeast:
    """The predicted `column` (a measured one, an objective or a parameter) stays at or above `value`."""

    column: str
    value: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", _finite(self.value, self))

    def __str__(self) -> str:
        return f"{self.column} ≥ {self.value:g}"


@dataclass(frozen=True)
class Linear:
    """A weighted sum of parameters, in their own units, equals a value or stays within limits.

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
        object.__setattr__(self, "coefficients", {k: _finite(v, self) for k, v in self.coefficients.items()})
        for side in ("equals", "at_most", "at_least"):
            if (value := getattr(self, side)) is not None:
                object.__setattr__(self, side, _finite(value, self))

    def __str__(self) -> str:
        total = " + ".join(f"{weight:g}·{name}" for name, weight in self.coefficients.items())
        sides = {"=": self.equals, "≥": self.at_least, "≤": self.at_most}
        return " and ".join(f"{total} {sign} {value:g}" for sign, value in sides.items() if value is not None)


Constraint = AtMost | AtLeast | Linear


def _finite(value: Any, constraint: Constraint) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{constraint!r} holds {value!r}; expected a finite number.")
    return float(value)
