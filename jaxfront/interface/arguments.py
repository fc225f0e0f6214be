"""Checks that the public functions share: counts, probabilities and arrays."""

from collections.abc import Mapping, Sequence
from datetime import time, timedelta
from numbers import Integral
from typing import Any, Protocol

import numpy as np
from jax.errors import TracerArrayConversionError
from numpy.typing import ArrayLike

from jaxfront.interface.frames import as_pandas, is_frame, is_series, objects_of

_FLOAT32_DIGITS = 6  # every decimal of this many survives float32


class Frame(Protocol):
    """A data frame of any library."""

    @property
    def columns(self) -> object:
        """What marks it as one. Libraries differ in what it holds."""


TableLike = ArrayLike | Frame | Mapping[str, ArrayLike]
Amounts = ArrayLike | Mapping[str, float]  # one for all, one for each, or by name
Ends = Amounts | Sequence[float | None]  # None where a column has no such end
Directions = bool | str | Sequence[bool] | Sequence[str] | Mapping[str, bool] | np.ndarray

UNDER_A_TRACE = "Under jit, vmap or grad, use as_function and the kernels in jaxfront.core."


def numbers(given: object, what: str) -> np.ndarray:
    """`given` as a float64 array, which may share its memory. What is missing is NaN, and durations are seconds.

    >>> numbers([timedelta(minutes=2), None], "hold").tolist()
    [120.0, nan]
    """
    try:
        return _floats(as_pandas(given))
    except TracerArrayConversionError:
        raise ValueError(f"{what} is traced by JAX; expected numbers. {UNDER_A_TRACE}") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{what} must hold only numbers, in rows of equal length: {error}") from None


def _floats(given: Any) -> np.ndarray:
    if is_frame(given):
        columns = [_floats(column) for _, column in given.items()]
        return side_by_side(columns).reshape(given.shape)
    if is_series(given):
        if given.dtype.kind == "f":
            return _floats(given.to_numpy(f"f{given.dtype.itemsize}", na_value=np.nan))
        if given.dtype.kind in "biu":
            return given.to_numpy(float, na_value=np.nan)
        given = objects_of(given)
    if isinstance(given, np.ma.MaskedArray):
        return np.where(given.mask, np.nan, _floats(given.data))
    values = np.asarray(given)
    match values.dtype.kind:
        case "m":
            return values / np.timedelta64(1, "s")
        case "M":
            raise TypeError("it holds dates. Subtract a start, which makes them durations")
        case "c":
            raise TypeError("it holds complex numbers")
        case "f" if values.dtype == np.float32 and values.ndim <= 2 and values.size:
            table = values.reshape(len(np.atleast_1d(values)), -1)
            return side_by_side([_as_typed(column) for column in table.T]).reshape(values.shape)
        case "O" if not set(map(type, values.flat)) <= {int, float}:
            return np.array([_float(cell) for cell in values.flat]).reshape(values.shape)
    return values.astype(float, copy=False)


def _as_typed(column: np.ndarray) -> np.ndarray:
    """A float32 column (n,) as float64. If it holds only short decimals, 0.1 stays 0.1 and so meets a limit of 0.1."""
    # A look at the first few spares computed values the sort.
    for part in (column[:8], column):
        distinct, positions = np.unique(part, return_inverse=True)
        typed = np.array([float(f"{value:.{_FLOAT32_DIGITS}g}") for value in distinct.tolist()])
        if not np.array_equal(typed.astype(np.float32), distinct, equal_nan=True):
            return column.astype(float)
    return typed[positions]


def _float(cell: Any) -> float:
    if isinstance(cell, timedelta | time | np.timedelta64):
        return seconds(cell)
    # pandas's NaT is the only date that differs from itself.
    if cell is None or (hasattr(cell, "date") and cell != cell):
        return np.nan
    return float(cell)


def seconds(cell: timedelta | time | np.timedelta64) -> float:
    """A duration in seconds, or a clock time in seconds after midnight."""
    if isinstance(cell, time):
        return 3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6
    if isinstance(cell, np.timedelta64):
        return float(cell / np.timedelta64(1, "s"))
    return cell / timedelta(seconds=1)


def count(given: object, what: str, most: int, least: int = 1) -> int:
    """`given` as a whole number from `least` to `most`."""
    if not isinstance(given, Integral) or not least <= int(given) <= most:
        raise ValueError(f"{what} is {given!r}; expected a whole number from {least} to {most:,}.")
    return int(given)


def positions(index: slice | ArrayLike, size: int) -> np.ndarray:
    """The positions among `size` points that a slice, a mask, one position or several select."""
    if isinstance(index, slice):
        return np.arange(size)[index]
    chosen = np.atleast_1d(np.asarray(index))
    if not chosen.size and chosen.dtype != bool:
        return np.arange(0)
    if isinstance(index, tuple) or chosen.ndim > 1 or chosen.dtype.kind not in "biu":
        raise TypeError(
            f"Expected a slice, positions or a mask of shape ({size},), but got {index!r:.80}. "
            "For a column, use .x, .y or .to_frame()."
        )
    return np.arange(size)[chosen]


def one_of(given: object, choices: Sequence[str], what: str) -> str:
    """`given`, if it is among `choices`."""
    if not isinstance(given, str) or given not in choices:
        raise ValueError(f"{what} is {given!r}; expected one of {list(choices)}.")
    return given


def checked_level(level: object, what: str = "level") -> float:
    """`level` as a probability strictly between 0 and 1."""
    if not isinstance(level, int | float | np.floating) or not 0 < level < 1:
        raise ValueError(f"{what} is {level!r}; expected a probability between 0 and 1, such as 0.95.")
    return float(level)


def side_by_side(columns: Sequence[np.ndarray]) -> np.ndarray:
    """`columns` (q,) as one array (q, m) in which each stays contiguous: NumPy is slow across a short last axis."""
    return np.array(columns).T


def has_settings(given: object) -> bool:
    """Whether `given` is a front or a model."""
    return hasattr(given, "settings") and not is_frame(given)


def is_table(given: object) -> bool:
    """Whether `given` has rows and columns."""
    if isinstance(given, list | tuple):
        return not any(map(has_settings, given[:1])) and np.ndim(given[:1]) == 2
    return getattr(as_pandas(given), "ndim", 0) == 2
