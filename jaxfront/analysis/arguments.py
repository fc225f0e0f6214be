"""Checks that the public functions share: options by name, counts and arrays."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np


def position(name: Any, names: Sequence[str], what: str) -> int:
    """Where `name` stands in `names`, in any letter case if that is unambiguous. `what` names the option."""
    if name in names:
        return names.index(name)
    alike = [i for i, known in enumerate(names) if known.casefold() == str(name).strip().casefold()]
    if len(alike) != 1:
        raise ValueError(f"{what} names {name!r}, which is not one of {list(names)}.")
    return alike[0]


def per_name(given: Any, names: Sequence[str], what: str, default: Any = None) -> list[Any]:
    """One entry for each name, from one value for all, a sequence or a mapping. `default` fills the gaps.

    >>> per_name({"B": 2}, ["a", "b"], "tolerance"), per_name(3, ["a", "b"], "tolerance")
    ([None, 2], [3, 3])
    """
    if is_series(given) and all(isinstance(key, str) for key in given.index):
        given = given.to_dict()
    if isinstance(given, Mapping):
        found = {position(name, names, what): value for name, value in given.items()}
        return [found.get(i, default) for i in range(len(names))]
    if given is None:
        return [default] * len(names)
    if isinstance(given, str) or not (isinstance(given, Sequence) or np.ndim(given)):
        return [given] * len(names)
    if len(given) != len(names):
        raise ValueError(
            f"{what} has {len(given)} entries; expected one for each of {list(names)}, or a mapping by name."
        )
    return list(given)


def amounts(given: Any, names: Sequence[str], what: str, default: np.ndarray) -> np.ndarray:
    """`per_name` for finite numbers that are not negative, with a `default` for each name."""
    entries = per_name(given, names, what)
    values = numbers([d if entry is None else entry for entry, d in zip(entries, default, strict=True)], what)
    if values.ndim != 1 or not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError(f"{what} is {given!r}; expected a finite number, zero or more, for each of {list(names)}.")
    return values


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
