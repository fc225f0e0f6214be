"""The kinds of parameter: which values each can be set to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from jaxfront.interface.arguments import numbers
from jaxfront.interface.sizes import MAX_LABELS, within

_MAX_DECIMALS = 22  # float64 holds no higher power of ten exactly
_MAX_STEPS = 2**50  # beyond this, float64 cannot tell neighbouring values apart
_CODED = ([-1, 0, 1], [-2, -1, 0, 1, 2])  # the levels of response-surface designs, which stand for quantities


@dataclass(frozen=True, repr=False)
class Real:
    """Any number from `low` to `high`. With `log`, it is modelled, searched and perturbed on a log scale.

    With `step`, only low, low + step, low + 2·step and so on can be set, and `high` becomes the last of these.

    >>> Real(0, 1, step=0.3)
    Real(low=0.0, high=0.9, log=False, step=0.3)
    """

    low: float
    high: float
    log: bool = False
    step: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        _store_range(self, float)

    def __repr__(self) -> str:
        return _range_repr(self, default_step=None)

    def __str__(self) -> str:
        if self.low == self.high:
            return f"constant {self.low:g}"
        return f"real, {_range_text(self, default_step=None)}"


@dataclass(frozen=True, repr=False)
class Integer:
    """A whole number from `low` to `high`, both included. `log` and `step` are as for `Real`."""

    low: int
    high: int
    log: bool = False
    step: int = field(default=1, kw_only=True)

    def __post_init__(self) -> None:
        _store_range(self, int)

    def __repr__(self) -> str:
        return _range_repr(self, default_step=1)

    def __str__(self) -> str:
        return f"integer, {_range_text(self, default_step=1)}"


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
        text = "levels " + ", ".join(f"{value:g}" for value in self.values)
        return f"{text}, log scale" if self.log else text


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
    if kind.step is None and number is float:
        return
    step = numbers(kind.step, "step")
    if step.ndim or not 0 < step < math.inf or number(step) != step:
        expected = "a whole number" if number is int else "a finite number"
        raise ValueError(f"{kind!r} needs {expected} above 0 as its step.")
    object.__setattr__(kind, "step", number(step))
    if number is float and np.abs(ends).max() > _MAX_STEPS * step:
        raise ValueError(f"{kind!r} has a step too fine for floating-point numbers. Leave it out.")
    steps = np.floor((ends[1] - ends[0]) / step + 1e-7)
    if steps == 0 and ends[0] < ends[1]:
        raise ValueError(f"{kind!r} has a step that is longer than its range.")
    object.__setattr__(kind, "high", number(value_at(kind, steps)))


def _range_repr(kind: Real | Integer, default_step: int | None) -> str:
    step = "" if kind.step == default_step else f", step={kind.step!r}"
    return f"{type(kind).__name__}(low={kind.low!r}, high={kind.high!r}, log={kind.log!r}{step})"


def _range_text(kind: Real | Integer, default_step: int | None) -> str:
    text = f"{kind.low:.7g} to {kind.high:.7g}"
    if kind.step != default_step:
        text += f" in steps of {kind.step:.7g}"
    return f"{text}, log scale" if kind.log else text


def choices(kind: Parameter) -> float:
    """How many values the parameter can take; infinite for a range of reals without a step."""
    match kind:
        case Levels():
            return len(kind.values)
        case Categorical():
            return len(kind.labels)
    if kind.low == kind.high:
        return 1
    if kind.step is None:
        return math.inf
    return round((kind.high - kind.low) / kind.step) + 1


def value_at(kind: Parameter, index: ArrayLike) -> np.ndarray:
    """The values at `index` among those of a parameter with finitely many. A category's value is its index.

    >>> value_at(Real(0, 1, step=0.1), np.array([3, 7])).tolist()
    [0.3, 0.7]
    """
    match kind:
        case Levels():
            return np.array(kind.values)[np.asarray(index, int)]
        case Categorical():
            return np.asarray(index, float)
        case Integer():
            return kind.low + kind.step * np.asarray(index, float)
    values = kind.low + (kind.step or 0.0) * np.asarray(index, float)
    if kind.step is None or decimals(kind) == _MAX_DECIMALS:
        return values
    return np.round(values, decimals(kind)) + 0.0


def decimals(kind: Parameter) -> int:
    """How many decimal places the parameter's values have. For a range of reals, more than anybody types."""
    if isinstance(kind, Categorical | Integer):
        return 0
    if isinstance(kind, Levels):
        places = max(map(_decimal_places, kind.values))
    elif kind.step is not None:
        places = max(_decimal_places(kind.low), _decimal_places(kind.step))
    else:
        places = 10 - Decimal(max(-kind.low, kind.high)).adjusted()
    return min(max(places, 0), _MAX_DECIMALS)


def _decimal_places(number: float) -> int:
    return -int(Decimal(repr(number)).as_tuple().exponent)


def value_range(kind: Parameter) -> tuple[float, float]:
    """The lowest and the highest value; for a category, the positions of its first and last label."""
    if isinstance(kind, Categorical):
        return 0.0, len(kind.labels) - 1.0
    return float(kind.low), float(kind.high)


def nearest_index(kind: Parameter, values: np.ndarray) -> np.ndarray:
    """The index of the value that is nearest to each of `values`, for a parameter with finitely many."""
    match kind:
        case Levels():
            levels = np.array(kind.values)
            halfway = np.sqrt(levels[1:] * levels[:-1]) if kind.log else (levels[1:] + levels[:-1]) / 2
            return np.searchsorted(halfway, values)
        case Categorical():
            return np.round(values)
    steps = np.round((values - kind.low) / (kind.step or 1))
    return np.clip(steps, 0, choices(kind) - 1)


def every_value(kind: Parameter) -> np.ndarray:
    """The values of a parameter with finitely many; for a category, its labels' positions."""
    return value_at(kind, np.arange(choices(kind)))


def nearest_value(kind: Parameter, values: np.ndarray) -> np.ndarray:
    """The values that can really be set and are nearest to `values`."""
    if isinstance(kind, Real) and kind.step is None:
        return np.clip(values, kind.low, kind.high)
    return value_at(kind, nearest_index(kind, values))


def stated_parameter(name: str, entry: object) -> Parameter:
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

    Text is a category, two distinct numbers are levels, and whole numbers are integers, unless they are the coded
    levels of a design. A positive column that spans two decades, with half of its distinct values in the lowest tenth
    of its range, is on a log scale.

    >>> inferred_parameter(np.array([1.0, 10, 100, 1000]))
    Integer(low=1, high=1000, log=True)
    """
    if column.dtype == object:
        return Categorical(sorted(dict.fromkeys(column), key=str))
    values = np.unique(column)
    low = values[0]
    high = values[-1]
    if len(values) == 2 and len(column) > 3:
        return Levels(values.tolist())
    if len(values) < 3 or values.tolist() in _CODED:
        return Real(low, high)
    log = bool(allow_log and 0 < 100 * low <= high and np.median(values) - low <= 0.105 * (high - low))
    whole = not (values % 1).any() and max(-low, high) < 2**53
    return Integer(low, high, log) if whole else Real(low, high, log)
