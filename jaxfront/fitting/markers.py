"""The cell values that mark a failed run: those that the user states, and numbers that can only be such a code."""

import re
from collections.abc import Mapping, Set
from numbers import Real

import numpy as np

from jaxfront.fitting.options import FailedOption
from jaxfront.interface.arguments import numbers

FAILED = -np.finfo(float).max  # stands for a failed run in a column of numbers

_NINES = re.compile(r"-?9{2,}(\.9+)?|-9")
_LEAST_OTHERS = 4  # distinct values, without which nothing can look out of place
_FAR = 3.0  # times the range of the other values
# How many of the lowest and of the highest values may be out of place, the most first.
_ENDS = ((2, 2), (2, 1), (1, 2), (2, 0), (0, 2), (1, 1), (1, 0), (0, 1))


def failed_cells(cells: np.ndarray, stated: FailedOption) -> np.ndarray:
    """Which `cells` hold one of the words that are `stated`, in any letter case."""
    words, _ = _words_and_codes(stated)
    if not words or cells.dtype.kind not in "OU":
        return np.zeros(cells.shape, bool)
    return np.reshape([str(cell).strip().casefold() in words for cell in cells.ravel()], cells.shape).astype(bool)


def failed_numbers(values: np.ndarray, stated: FailedOption) -> np.ndarray:
    """Which `values` are `FAILED` or one of the numbers that are `stated`, also as float32 rounds them."""
    _, codes = _words_and_codes(stated)
    with np.errstate(over="ignore"):
        rounded = np.array(codes, np.float32)
    marked = np.isin(values, [FAILED, *codes, *rounded[np.isfinite(rounded)]])
    return marked | np.isnan(values) if np.isnan(codes).any() else marked


def without_failures(
    columns: Mapping[str, np.ndarray], setting: np.ndarray, stated: FailedOption, notes: list[str]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """`columns` (n,) with NaN for the numbers that mark a failed run, and the rows (n,) that hold one.

    Codes that are apparent count too, and each adds to `notes`, unless the user has `stated` a number or an empty list.
    `setting` (n,) is from `setting_numbers`.
    """
    words, codes = _words_and_codes(stated)
    detect = stated is None or (bool(words) and np.isnan(codes).all())
    undo = "state failed=[] (a bare --failed)" if stated is None else "add the real code, or inf for none, to failed="
    cleaned = {}
    failed = np.zeros(len(setting), bool)
    for name, column in columns.items():
        values = numbers(column, repr(name))
        marked = failed_numbers(values, stated)
        for marker in _apparent_markers(values[~marked], setting[~marked]) if detect else []:
            notes.append(
                f"{name!r} is {marker:g} in {np.count_nonzero(values == marker):,} of its rows, which is read as the "
                f"code for a failed run. If it is a measurement, {undo}."
            )
            marked |= values == marker
        cleaned[name] = np.where(marked, np.nan, values)
        failed |= marked
    return cleaned, failed


def _apparent_markers(values: np.ndarray, setting: np.ndarray) -> list[float]:
    """The lowest and highest of `values` (n,) that look like codes for a failed run, and not like measurements."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    # A value that recurs at one setting is a copy, or a measurement that was confirmed.
    positions = range(len(distinct))
    for i in [*positions[:2], *positions[-2:]]:
        counts[i] = len(np.unique(setting[values == distinct[i]]))
    for low, high in _ENDS:
        middle = slice(low, max(len(distinct) - high, 0))
        others = distinct[middle]
        if len(others) < 2 or counts[middle].sum() < _LEAST_OTHERS:
            continue
        ends = [*range(low), *range(len(distinct) - high, len(distinct))]
        markers = [i for i in ends if _is_marker(distinct[i], counts[i], others)]
        if markers == ends and len(others) >= _LEAST_OTHERS:
            return distinct[ends].tolist()
        # Nines need less to stand out: a scale of few steps will do, and a mistyped cell does not hide them.
        nines = [i for i in markers if _is_nines(distinct[i])]
        if not any(counts[i] > 1 for i in nines):
            continue
        slips = [i for i in ends if counts[i] == 1 and _gap(distinct[i], others) > _FAR * np.ptp(others)]
        if {*nines, *slips} == {*ends}:
            return distinct[nines].tolist()
    return []


def _is_marker(value: float, count: int, others: np.ndarray) -> bool:
    """Whether `value`, which stands at `count` settings, is out of place beside the sorted `others`."""
    # A zero is a result, and so is any percentage.
    if 0 <= value <= 100:
        return False
    gap = _gap(value, others)
    extent = others[-1] - others[0]
    only_negative = value < 0 <= others[0] and (gap > 1 or bool((others % 1).any()))
    if _is_nines(value):
        return only_negative or gap > (extent if count > 1 else _FAR * extent)
    # Another number is a code only if it recurs exactly.
    return bool(count > 1 and ((only_negative and value % 1 == 0) or gap > _FAR * extent))


def _gap(value: float, others: np.ndarray) -> float:
    return max(others[0] - value, value - others[-1])


def _is_nines(value: float) -> bool:
    """Whether `value` is written with nines alone, in float64 or in the float32 that it may have come from."""
    with np.errstate(over="ignore"):
        single = np.float32(value)
    return bool(_NINES.fullmatch(np.format_float_positional(single if float(single) == value else value, trim="-")))


def _words_and_codes(stated: FailedOption) -> tuple[list[str], list[float]]:
    """The words and the numbers among the markers. A blank is both the empty word and the number NaN."""
    words: list[str] = []
    codes = []
    markers = list(stated) if isinstance(stated, Set) else stated
    for marker in np.ravel(np.array([] if markers is None else markers, object)):
        if isinstance(marker, bool) or not isinstance(marker, str | Real):
            raise ValueError(
                f"failed holds {marker!r}; expected the words or numbers that mark a failed run, or '' for a blank."
            )
        text = str(marker).strip().casefold()
        if not text:
            words.append(text)
        try:
            codes.append(float(text or "nan"))
        except ValueError:
            words.append(text)
    return words, codes
