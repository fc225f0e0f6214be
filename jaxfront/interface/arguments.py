"""Checks that the public functions share: counts, probabilities and arrays."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike


class Frame(Protocol):
    """A data frame of any library."""

    @property
    def columns(self) -> object:
        """What marks it as one. Libraries differ in what it holds."""


TableLike = ArrayLike | Frame | Mapping[str, ArrayLike]
Amounts = ArrayLike | Mapping[str, float]  # one for all, one for each, or by name
Directions = bool | str | Sequence[bool] | Sequence[str] | Mapping[str, bool] | np.ndarray


def numbers(given: Any, what: str) -> np.ndarray:
    """`given` as a float64 array, which may share its memory. What is masked is NaN."""
    try:
        if isinstance(given, np.ma.MaskedArray):
            return np.ma.filled(given.astype(float), np.nan)
        return given.to_numpy(float, na_value=np.nan) if hasattr(given, "to_numpy") else np.asarray(given, float)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{what} must hold only numbers, in rows of equal length: {error}") from None


def count(given: Any, what: str, most: int, least: int = 1) -> int:
    """`given` as a whole number from `least` to `most`."""
    if not isinstance(given, Integral) or not least <= int(given) <= most:
        raise ValueError(f"{what} is {given!r}; expected a whole number from {least} to {most:,}.")
    return int(given)


def one_of(given: Any, choices: Sequence[str], what: str) -> str:
    """`given`, if it is among `choices`."""
    if not isinstance(given, str) or given not in choices:
        raise ValueError(f"{what} is {given!r}; expected one of {list(choices)}.")
    return given


def is_frame(given: Any) -> bool:
    """Whether `given` is a DataFrame, without importing pandas."""
    return hasattr(given, "columns")


def is_series(given: Any) -> bool:
    """Whether `given` is a Series, without importing pandas."""
    return hasattr(given, "to_frame") and hasattr(given, "index")


def side_by_side(columns: Sequence[np.ndarray]) -> np.ndarray:
    """`columns` (q,) as one array (q, m) in which each stays contiguous: NumPy is slow across a short last axis."""
    return np.array(columns).T


def has_settings(y: Any) -> bool:
    """Whether `y` is a front or a model."""
    return hasattr(y, "settings") and not is_frame(y)


def is_table(y: Any) -> bool:
    """Whether `y` has rows and columns."""
    return getattr(y, "ndim", 0) == 2 or (isinstance(y, list | tuple) and np.ndim(y[:1]) == 2)


def checked_level(level: Any, what: str = "level") -> float:
    """`level` as a probability strictly between 0 and 1."""
    if not isinstance(level, int | float | np.floating) or not 0 < level < 1:
        raise ValueError(f"{what} is {level!r}; expected a probability between 0 and 1, such as 0.95.")
    return float(level)
