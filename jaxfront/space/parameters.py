"""The kinds of parameter: which values each can be set to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxfront.interface.arguments import numbers
from jaxfront.interface.sizes import MAX_LABELS, within


@dataclass(frozen=True)
class Real:
    """Any number from `low` to `high`. With `log`, it is modelled, searched and perturbed on a log scale."""

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        _store_range(self, float)

    def __str__(self) -> str:
        return f"constant {self.low:g}" if self.low == self.high else f"real, {_range_text(self)}"


@dataclass(frozen=True)
class Integer:
    """A whole number from `low` to `high`, both included."""

    low: int
    high: int
    log: bool = False

    def __post_init__(self) -> None:
        _store_range(self, int)

    def __str__(self) -> str:
        return f"integer, {_range_text(self)}"


@dataclass(frozen=True)
class Levels:
    """One of a few numbers. Unlike categories, near levels are taken to behave alike."""

    values: Sequence[float]
    log: bool = False

    def __post_init__(self) -> None:
        values = np.unique(numbers(self.values, "Levels"))
        if not len(values) or not np.isfinite(values).all() or (self.log and values[0] <= 0):
            raise ValueError(f"Levels got {self.values!r}; expected finite numbers, positive on a log scale.")
        object.__setattr__(self, "values", tuple(values.tolist()))

    @property
    def low(self) -> float:
        """The lowest level."""
        return self.values[0]

    @property
    def high(self) -> float:
        """The highest level."""
        return self.values[-1]

    def __str__(self) -> str:
        return "levels " + ", ".join(f"{value:g}" for value in self.values) + ", log scale" * self.log


@dataclass(frozen=True)
class Categorical:
    """One of some labels, which have no order. Labels are text, numbers, booleans or None."""

    labels: Sequence[Any]

    def __post_init__(self) -> None:
        labels = [label.item() if isinstance(label, np.generic) else label for label in self.labels]
        plain = all(label is None or (isinstance(label, str | int | float) and label == label) for label in labels)
        if isinstance(self.labels, str) or not labels or not plain:
            raise ValueError(f"Categorical got {self.labels!r}; expected a list of texts or numbers.")
        object.__setattr__(self, "labels", tuple(dict.fromkeys(labels)))
        within(len(self.labels), MAX_LABELS, "labels in one category", "Is it an identifier, not a parameter?")

    def __str__(self) -> str:
        return "category: " + ", ".join(map(str, self.labels))


Parameter = Real | Integer | Levels | Categorical


def _store_range(kind: Real | Integer, number: type) -> None:
    ends = numbers([kind.low, kind.high], type(kind).__name__)
    if ends.shape != (2,) or not np.isfinite(ends).all() or ends[0] > ends[1]:
        raise ValueError(f"{kind!r} needs a finite low and a finite high, in that order.")
    if kind.log and ends[0] <= 0:
        raise ValueError(f"{kind!r} is on a log scale, so its low must be above 0.")
    if number is int and (ends % 1).any():
        raise ValueError(f"{kind!r} needs whole numbers. Use Real or Levels for others.")
    object.__setattr__(kind, "low", number(ends[0]))
    object.__setattr__(kind, "high", number(ends[1]))


def _range_text(kind: Real | Integer) -> str:
    return f"{kind.low:.7g} to {kind.high:.7g}" + ", log scale" * kind.log


def choices(kind: Parameter) -> float:
    """How many values the parameter can take; infinite for a range of reals."""
    match kind:
        case Real():
            return 1 if kind.low == kind.high else math.inf
        case Integer():
            return kind.high - kind.low + 1
        case Levels():
            return len(kind.values)
    return len(kind.labels)


def every_value(kind: Parameter) -> np.ndarray:
    """The values of a parameter with finitely many; for a category, its labels' positions."""
    if isinstance(kind, Levels):
        return np.array(kind.values)
    return np.arange(choices(kind), dtype=float) + (0 if isinstance(kind, Categorical) else kind.low)


def nearest_value(kind: Parameter, values: np.ndarray) -> np.ndarray:
    """The values that can really be set and are nearest to `values`."""
    match kind:
        case Real():
            return np.clip(values, kind.low, kind.high)
        case Integer():
            return np.clip(np.round(values), kind.low, kind.high)
        case Levels():
            levels = np.array(kind.values)
            halfway = np.sqrt(levels[1:] * levels[:-1]) if kind.log else (levels[1:] + levels[:-1]) / 2
            return levels[np.searchsorted(halfway, values)]
    return np.round(values)


def stated_parameter(name: str, entry: Any) -> Parameter:
    """What a user's entry stands for: a (low, high) tuple is a range, and a list gives levels or labels."""
    if isinstance(entry, Parameter):
        return entry
    try:
        if isinstance(entry, tuple) and len(entry) == 2 and not any(isinstance(end, str) for end in entry):
            return Real(*entry)
        if isinstance(entry, list | tuple | range | np.ndarray):
            numeric = all(isinstance(v, int | float | np.number) and not isinstance(v, bool) for v in entry)
            return Levels(list(entry)) if numeric else Categorical(list(entry))
    except ValueError as error:
        raise ValueError(f"Parameter {name!r}: {error}") from None
    raise ValueError(
        f"Parameter {name!r} is given as {entry!r}; expected (low, high), a list of its values, "
        "or a Real, Integer, Levels or Categorical."
    )


def inferred_parameter(column: np.ndarray, *, allow_log: bool = True) -> Parameter:
    """The kind that a table's column suggests.

    Text is a category, two distinct numbers are levels, and whole numbers are integers. A positive column that spans
    two decades, with half of its distinct values in the lowest tenth of its range, is on a log scale.

    >>> inferred_parameter(np.array([1.0, 10, 100, 1000]))
    Integer(low=1, high=1000, log=True)
    """
    if column.dtype == object:
        return Categorical(sorted(dict.fromkeys(column), key=str))
    values = np.unique(column)
    low, high = values[0], values[-1]
    if len(values) < 3:
        return Levels(values.tolist()) if len(values) == 2 and len(column) > 3 else Real(low, high)
    log = bool(allow_log and 0 < 100 * low <= high and np.median(values) - low <= 0.105 * (high - low))
    whole = not (values % 1).any() and max(-low, high) < 2**53
    return Integer(low, high, log) if whole else Real(low, high, log)
