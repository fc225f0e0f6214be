"""The totals and averages that stand in a table among its evaluations."""

import re
import warnings
from collections.abc import Sequence

import numpy as np

from jaxfront.tables.cells import is_blank
from jaxfront.tables.numbers import plain_numbers, readings
from jaxfront.tables.table import Table

_TOTAL = re.compile(
    r"((grand|sub)[ -]?)?totals?:?|(std?|standard)\.?[ _]?(dev|deviation|err|error)(\.[sp]?)?:?", re.IGNORECASE
)
# These words are also the names of settings, such as a network's pooling.
_STATISTIC = re.compile(
    r"((overall|grand|column|%) ?)?"
    r"(sum|mean|average|avg|median|std|sem?|var|variance|r?sd|s\.d|σ|cv|min(imum)?|max(imum)?|range|count|n)"
    r"\.?( values?| of .+| ?\(.+\))?:?",
    re.IGNORECASE,
)
_FOOTER_ROWS = 12
_COINCIDENCE = 1e-4  # a match that is less likely than this is not taken for chance


def without_summaries(table: Table, parameters: Sequence[str], outputs: Sequence[str]) -> Table:
    """Without the rows that sum up others. A row that may or may not do so is an error.

    There are three signs, of which a row needs two, since each alone is also found in real evaluations:
    its first cell names a statistic; that word is out of place; its numbers are a statistic of the rows above.
    """
    summary = np.zeros(len(table.rows), bool)
    candidates = dict(_rows_led_by_words(table))
    last_plain_row = max(set(range(len(table.rows))) - candidates.keys(), default=-1)
    labels = set()
    for i, j in candidates.items():
        word = table.columns[j][i]
        # A label may stand in most rows of a long table, and is judged once.
        if (j, word) not in labels:
            summary[i] = _is_summary(table, i, j, summary, parameters, outputs, trailing=i > last_plain_row)
            if not summary[i] and np.count_nonzero(table.columns[j] == word) > _FOOTER_ROWS:
                labels.add((j, word))
    table = table.without(summary, "a total or average of other rows")
    _refuse_unnamed_total(table, [*parameters, *outputs])
    _refuse_unnamed_statistic(table, parameters, outputs)
    return table


def _is_summary(
    table: Table,
    i: int,
    j: int,
    summary: np.ndarray,
    parameters: Sequence[str],
    outputs: Sequence[str],
    *,
    trailing: bool,
) -> bool:
    """Whether row `i`, whose first cell is a word in column `j`, is one. `summary` (n,) tells of the rows above."""
    name = table.names[j]
    column = table.columns[j]
    word = column[i]
    is_total = bool(_TOTAL.fullmatch(word))
    named = _names_a_statistic(word)
    unique = np.count_nonzero(column == word) == 1

    # Evaluations go on under a subtotal, which is known by its word coming again.
    follows = unique and i >= max(_footer(table), 1) and summary[i - 1] and column[i - 1] not in column[i:]
    # The first row may hold units.
    recent = column[:i][~summary[:i]][1:][-_FOOTER_ROWS:]
    among_numbers = len(recent) > 0 and all(is_blank(cell) or readings(cell) for cell in recent)
    among_run_numbers = among_numbers and name not in parameters and any(map(readings, recent))
    # Amid the table, "max" may be a setting that lacks its number, or a remark in a column that is mostly empty.
    misplaced = follows or among_run_numbers or (among_numbers and (is_total or trailing))
    if named and misplaced:
        return True
    if not any(readings(table[output][i]) for output in outputs):
        return False

    others = [table[other] for other in (*parameters, *outputs) if other != name and not is_blank(table[other][i])]
    # A label that comes up again and again is bound to stand beside the largest value so far.
    computed = (named or misplaced) and _sums_up(others, i, summary, extremes=unique)
    # A single number may be a statistic by chance.
    if computed and (len(others) > 1 or is_total):
        return True
    is_setting = name in table.categorical or (name in parameters and not unique)
    doubtful = follows or is_total or (computed and not among_numbers)
    if doubtful and not is_setting:
        raise ValueError(
            f"Row {table.rows[i]}: {word!r} may sum up other rows, or be an evaluation. "
            "Delete the row, or give it another name."
        )
    return False


def _refuse_unnamed_total(table: Table, names: Sequence[str]) -> None:
    """A spreadsheet's AutoSum puts no word beside its totals."""
    if len(table.rows) <= 4:
        return
    numeric = [table[name] for name in names if readings(table[name][-1])]
    if len(numeric) < max(2, len(names)):
        return
    for column in numeric:
        last = _value(column[-1])
        # A total exceeds each of its parts, so a look at a few spares most tables the sum.
        if last <= 0 or any(_value(cell) >= last for cell in column[:-1][:_FOOTER_ROWS]):
            return
        if not np.isclose(last, np.nansum(_values(column[:-1])), rtol=1e-4, atol=0):
            return
    raise ValueError(
        f"Row {table.rows[-1]} holds the totals of the rows above. Delete it or, if it is an evaluation, move it up."
    )


def _refuse_unnamed_statistic(table: Table, parameters: Sequence[str], outputs: Sequence[str]) -> None:
    """A mean or a deviation above or below the table is known by its digits, whatever word stands beside it."""
    count = len(table.rows)
    if count <= 4 or not outputs:
        return
    settings = np.column_stack([_values(table[name]) for name in parameters])
    values = np.column_stack([settings, *(_values(table[name]) for name in outputs)])
    for i in (0, *range(max(_footer(table), 4), count)):
        # A row without a setting is skipped anyway.
        if any(table[name][i] == "" or table[name][i] != table[name][i] for name in parameters):
            continue
        filled = np.flatnonzero(np.isfinite(values[i]))
        others = slice(0, i) if i else slice(1, None)
        # A look at one column spares most rows the rest.
        if len(filled) < 2 or not _statistic_in(values[i, filled[-1:]], values[others, filled[-1:]]):
            continue
        claimed = values[i, filled]
        name = _statistic_in(claimed, values[others, filled])
        if not name or _is_on_grid(settings[i], settings[others]):
            continue
        digit = 2 * _rounding(claimed)
        spread = np.nanstd(values[others, filled], axis=0)
        shares = digit / np.fmax(spread, digit)
        chance = shares.prod()
        if chance < _COINCIDENCE:
            raise ValueError(
                f"Row {table.rows[i]} holds the {name} of the rows {'above' if i else 'below'}. "
                "Delete it or, if it is an evaluation, move it among the others."
            )


def _is_on_grid(setting: np.ndarray, others: np.ndarray) -> bool:
    """Whether each number in `setting` (d,) occurs in `others` (n, d) or is their middle, as in a design's centre."""
    middle = (np.fmin.reduce(others) + np.fmax.reduce(others)) / 2
    on_grid = (others == setting).any(axis=0) | np.isclose(setting, middle, atol=0)
    return bool(on_grid[np.isfinite(setting)].all())


def _names_a_statistic(word: str) -> bool:
    return bool(_TOTAL.fullmatch(word) or _STATISTIC.fullmatch(word))


def _footer(table: Table) -> int:
    return len(table.rows) - _FOOTER_ROWS


def _rows_led_by_words(table: Table) -> list[tuple[int, int]]:
    """The row and column of each first filled cell that names a statistic or, in the footer, is any word."""
    footer = _footer(table)
    found = []
    undecided = np.arange(len(table.rows))
    for j, column in enumerate(table.columns):
        blank = []
        for i, cell in zip(undecided.tolist(), column[undecided].tolist(), strict=True):
            if is_blank(cell):
                blank.append(i)
            elif isinstance(cell, str) and (_names_a_statistic(cell) or (i >= footer and not readings(cell))):
                found.append((i, j))
        undecided = np.array(blank, int)
    return sorted(found)


def _sums_up(columns: Sequence[np.ndarray], i: int, summary: np.ndarray, *, extremes: bool) -> bool:
    """Whether one statistic of the rows above, or of those since the last `summary`, gives every number in row `i`."""
    claimed = np.array([_value(column[i]) for column in columns])
    if not np.isfinite(claimed).all():
        return False
    above = np.flatnonzero(~summary[:i])
    values = np.column_stack([_values(column[above]) for column in columns])
    since = above > max(np.flatnonzero(summary[:i]), default=-1)
    groups = [group for group in (values, values[since]) if len(group) > 1]
    return any(_statistic_in(claimed, group, extremes=extremes) for group in groups)


def _statistic_in(claimed: np.ndarray, values: np.ndarray, *, extremes: bool = False) -> str | None:
    """The name of a statistic of `values` (n, k) that gives every digit of `claimed` (k,)."""
    rounding = _rounding(claimed)
    statistics = _statistics(values, extremes)
    return next((name for name, found in statistics.items() if (np.abs(found - claimed) <= rounding).all()), None)


def _rounding(values: np.ndarray) -> np.ndarray:
    """Half of the last digit of each of `values` (k,)."""
    decimals = np.array([len(np.format_float_positional(value, trim="-").partition(".")[2]) for value in values])
    return 0.5 * 10.0**-decimals + 1e-9 * np.abs(values)


def _statistics(values: np.ndarray, extremes: bool) -> dict[str, np.ndarray]:
    # A column of blanks has no statistics, and NaN then matches nothing.
    with warnings.catch_warnings(action="ignore"):
        mean = np.nanmean(values, axis=0)
        deviation = np.nanstd(values, axis=0, ddof=1)
        statistics = {
            "sum": np.nansum(values, axis=0),
            "mean": mean,
            "median": np.nanmedian(values, axis=0),
            "deviation": deviation,
            "population deviation": np.nanstd(values, axis=0),
            "relative deviation": 100 * deviation / mean,
            "standard error": deviation / np.sqrt(np.isfinite(values).sum(axis=0)),
            "variance": deviation**2,
        }
        if extremes:
            statistics |= {"minimum": np.nanmin(values, axis=0), "maximum": np.nanmax(values, axis=0)}
    return statistics


def _values(cells: np.ndarray) -> np.ndarray:
    plain = plain_numbers(cells) if cells.dtype == object else cells
    return np.array([_value(cell) for cell in cells]) if plain is None else plain


def _value(cell: object) -> float:
    return next(iter(readings(cell).values()), np.nan)
