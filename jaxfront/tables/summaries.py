"""The totals and averages that stand in a table among its evaluations."""

import re
import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from jaxfront.tables.cells import is_blank
from jaxfront.tables.numbers import readings
from jaxfront.tables.table import Table

_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?totals?:?|(std?|standard)\.?[ _]?(dev|deviation|err|error)(\.[sp]?)?:?", re.IGNORECASE
)
# These words are also the names of settings, such as a network's pooling.
_STATISTIC = re.compile(
    r"(sum|mean|average|avg|median|std|sd|sem|var|variance|r?sd|cv|min(imum)?|max(imum)?|range|count|n)[.:]?",
    re.IGNORECASE,
)
_FOOTER_ROWS = 12


def without_summaries(table: Table, parameters: Sequence[str], outputs: Sequence[str]) -> Table:
    """Without the rows that sum up others. A row that may or may not do so is an error.

    There are three signs, of which a row needs two, since each alone is also found in real evaluations: its first
    cell names a statistic; that cell is a word where the rows above have numbers or nothing, or it follows another
    summary in the footer; its numbers are a statistic of the rows above.
    """
    summary = np.zeros(len(table.rows), bool)
    footer = len(table.rows) - _FOOTER_ROWS
    used = [table[name] for name in (*parameters, *outputs)]
    data_words = set()
    for i, j in _rows_led_by_words(table, footer):
        column = table.columns[j]
        word = column[i]
        if (j, word) in data_words:
            continue
        above = np.flatnonzero(~summary[:i])
        has_results = any(readings(table[name][i]) for name in outputs)
        follows = i > 0 and i >= footer and summary[i - 1] and list(column).count(word) == 1
        named = bool(_TOTAL.fullmatch(word) or _STATISTIC.fullmatch(word))
        misplaced = follows or _holds_no_labels(column, above)
        if (named and misplaced) or ((named or misplaced) and has_results and _sums_up(used, i, above, summary)):
            summary[i] = True
        elif has_results and (follows or (_TOTAL.fullmatch(word) and not _is_setting(table, j, word, parameters))):
            raise ValueError(
                f"Row {table.rows[i]}: {word!r} may sum up other rows, or be an evaluation. "
                "Delete the row, or give it another name."
            )
        else:
            data_words.add((j, word))
    return table.without(summary, "a total or average of other rows")


def _rows_led_by_words(table: Table, footer: int) -> Iterator[tuple[int, int]]:
    """The row and column of each first filled cell that names a statistic or, in the footer, is any word."""
    found = []
    undecided = np.arange(len(table.rows))
    for j, column in enumerate(table.columns):
        blank = []
        for i, cell in zip(undecided.tolist(), column[undecided].tolist(), strict=True):
            if is_blank(cell):
                blank.append(i)
            elif isinstance(cell, str) and (i >= footer or _TOTAL.fullmatch(cell) or _STATISTIC.fullmatch(cell)):
                found.append((i, j))
        undecided = np.array(blank, int)
    return ((i, j) for i, j in sorted(found) if not readings(table.columns[j][i]))


def _holds_no_labels(column: np.ndarray, rows: np.ndarray) -> bool:
    """Whether the last `rows` of `column` are numbers or blank. The very first may be a row of units."""
    recent = rows[1:][-_FOOTER_ROWS:]
    return len(recent) > 0 and all(is_blank(cell) or readings(cell) for cell in column[recent])


def _is_setting(table: Table, j: int, word: str, parameters: Sequence[str]) -> bool:
    name = table.names[j]
    return name in table.categorical or (name in parameters and list(table.columns[j]).count(word) > 1)


def _sums_up(columns: Sequence[np.ndarray], i: int, above: np.ndarray, summary: np.ndarray) -> bool:
    """Whether one statistic of the rows `above`, or of those since the last summary, gives every number in row `i`."""
    numeric = [column for column in columns if readings(column[i])]
    claimed = np.array([_value(column[i]) for column in numeric])
    decimals = np.array([len(np.format_float_positional(value, trim="-").partition(".")[2]) for value in claimed])
    rounding = 0.5 * 10.0**-decimals + 1e-9 * np.abs(claimed)

    values = np.array([[_value(cell) for cell in column[above]] for column in numeric]).T
    since = above > max(np.flatnonzero(summary[:i]), default=-1)
    groups = [group for group in (values, values[since]) if len(group) > 2]
    return any((np.abs(found - claimed) <= rounding).all() for group in groups for found in _statistics(group))


def _statistics(values: np.ndarray) -> list[np.ndarray]:
    # A column of blanks has no statistics, and NaN then matches nothing.
    with warnings.catch_warnings(action="ignore"):
        plain = [np.nansum, np.nanmean, np.nanmedian, np.nanmin, np.nanmax, np.nanstd]
        sample = [np.nanstd, np.nanvar]
        return [f(values, axis=0) for f in plain] + [f(values, axis=0, ddof=1) for f in sample]  # type: ignore[operator]


def _value(cell: object) -> float:
    return next(iter(readings(cell).values()), np.nan)
