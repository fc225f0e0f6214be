"""The cell values that mark a failed run: those that the user states, and numbers that can only be such a code."""

import re
from collections.abc import Mapping
from numbers import Real

import numpy as np

from jaxfront.fitting.options import FailedOption
from jaxfront.interface.arguments import numbers

FAILED = -np.finfo(float).max  # stands for a failed run in a column of numbers

_NINES = re.compile(r"-?9{2,}(\.9+)?|-9")
_LEAST_OTHERS = 4  # distinct values, without which nothing can look out of place
_FAR = 3.0  # times the range of the other values


def failed_cells(cells: np.ndarray, stated: FailedOption) -> np.ndarray:
    """Which `cells` hold one of the words that are `stated`, in any letter case."""
    words, _ = _words_and_codes(stated)
    if not words or cells.dtype.kind not in "OU":
        return np.zeros(cells.shape, bool)
    return np.reshape([str(cell).strip().casefold() in words for cell in cells.ravel()], cells.shape).astype(bool)


def without_failures(
    columns: Mapping[str, np.ndarray], stated: FailedOption, notes: list[str]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """`columns` (n,) with NaN for the numbers that mark a failed run, and the rows (n,) that hold one.

    Unless the user has `stated` the markers, those that are apparent count, and each adds to `notes`.
    """
    _, codes = _words_and_codes(stated)
    cleaned = {}
    failed = np.zeros(1, bool)
    for name, column in columns.items():
        values = numbers(column, repr(name))
        apparent = _apparent_markers(values) if stated is None else []
        for marker in apparent:
            notes.append(
                f"{name!r} is {marker:g} in {np.count_nonzero(values == marker):,} of its rows, which is read as the "
                f"code for a failed run. If it is a measurement, state failed=[] (a bare --failed)."
            )
        marked = np.isin(values, [FAILED, *codes, *apparent])
        if np.isnan(codes).any():
            marked |= np.isnan(values)
        cleaned[name] = np.where(marked, np.nan, values)
        failed = failed | marked
    return cleaned, failed


def _apparent_markers(values: np.ndarray) -> list[float]:
    """The lowest and highest of `values` (n,) that look like codes for a failed run, and not like measurements."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    # There may be a code at each end, or two at one.
    for low, high in ((2, 0), (0, 2), (1, 1), (1, 0), (0, 1)):
        others = distinct[low : len(distinct) - high]
        ends = [*range(low), *range(len(distinct) - high, len(distinct))]
        if len(others) >= _LEAST_OTHERS and all(_is_marker(distinct[i], counts[i], others) for i in ends):
            return distinct[ends].tolist()
    return []


def _is_marker(value: float, count: int, others: np.ndarray) -> bool:
    """Whether `value`, which stands `count` times, is out of place beside the sorted `others`."""
    gap = max(others[0] - value, value - others[-1])
    extent = others[-1] - others[0]
    only_negative = value < 0 <= others[0] and (gap > 1 or bool((others % 1).any()))
    if _NINES.fullmatch(np.format_float_positional(value, trim="-")):
        return only_negative or gap > (extent if count > 1 else _FAR * extent)
    # A zero is a result. Another round number is a code only if it recurs exactly.
    recurs = count > 1 and value != 0 and value % 1 == 0
    return bool(recurs and (only_negative or gap > _FAR * extent))


def _words_and_codes(stated: FailedOption) -> tuple[list[str], list[float]]:
    """The words and the numbers among the markers. A blank is the number NaN."""
    words = []
    codes = []
    for marker in np.ravel(np.array([] if stated is None else stated, object)):
        if isinstance(marker, bool) or not isinstance(marker, str | Real):
            raise ValueError(f"failed holds {marker!r}; expected the words or numbers that mark a failed run.")
        text = str(marker).strip().casefold()
        try:
            codes.append(float(text or "nan"))
        except ValueError:
            words.append(text)
    return words, codes
