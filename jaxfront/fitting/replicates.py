"""Rows with one setting: tell which they are, and which of them are only copies."""

from collections.abc import Iterable

import numpy as np

_DIGITS = 9  # of a feature, so that a setting is the same however it was computed


def setting_numbers(x: np.ndarray) -> np.ndarray:
    """(n,) a number for each row of the features `x` (n, D), which rows with one setting share."""
    rounded = np.ascontiguousarray(x.round(_DIGITS) + 0.0)
    if len(np.unique(rounded[:, 0])) == len(x):
        return np.arange(len(x))
    whole_rows = rounded.view(f"V{rounded.itemsize * x.shape[1]}").ravel()
    return np.unique(whole_rows, return_inverse=True)[1]


def originals(setting: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(n,) the first row of which each row is a copy, or the row itself. `setting` (n,) is from `setting_numbers`.

    Readings of one setting may agree by chance or by rounding. They count as copies only if every reading of that
    setting stands the same multiple of times, as when a table is pasted twice.
    """
    if np.bincount(setting).max() == 1:
        return np.arange(len(y))
    order = np.lexsort([y, setting])
    new_setting = np.diff(setting[order], prepend=-1) != 0
    new_value = new_setting | (np.diff(y[order], prepend=np.nan) != 0)
    starts = np.flatnonzero(new_value)
    multiples = np.gcd.reduceat(np.diff(starts, append=len(y)), np.flatnonzero(new_setting[starts]))

    place = np.arange(len(y))
    repeat = place - starts[np.cumsum(new_value) - 1]
    original = np.empty(len(y), int)
    original[order] = order[place - repeat % multiples[np.cumsum(new_setting) - 1]]
    return original


def reruns(original: np.ndarray, columns: Iterable[np.ndarray]) -> np.ndarray:
    """(n,) whether the rows with one `original` (n,) differ in any of the `columns` (n,), and so were not pasted."""
    differs = np.zeros(len(original), bool)
    for column in columns:
        differs[original[np.abs(column - column[original]) > 0]] = True
    return differs[original]
