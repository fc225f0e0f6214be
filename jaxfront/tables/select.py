"""From a table's cells to the typed columns of the rows that are evaluations."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jaxfront.space.names import fold
from jaxfront.tables.labels import holds_words, labels
from jaxfront.tables.numbers import is_blank, numbers, readings
from jaxfront.tables.table import Table, count_rows, objects
from jaxfront.tables.where import keep_where

_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average", "avg", "median", "std", "stdev", "sd"}
_SECOND_HEADERS = 3


def select(
    table: Table,
    *,
    parameters: Sequence[str],
    outputs: Sequence[str],
    others: Sequence[str] = (),
    declared: Mapping[str, Sequence[Any] | None] | None = None,
    where: Sequence[str] = (),
) -> Table:
    """The named columns, typed, for the rows that have every parameter.

    Numbers are floats, NaN where blank; categories are object arrays of labels. `declared` overrides a
    parameter's inferred type: its labels (empty to take the table's), or None for numbers. The result may have no rows.
    """
    declared = declared or {}
    categories = {name for name, stated in declared.items() if stated is not None}
    table = replace(table, categorical=table.categorical | categories)
    names = tuple(dict.fromkeys([*parameters, *outputs, *others]))
    table = _without_summaries(_without_second_headers(_finished(table), names, outputs))
    for condition in where:
        table = keep_where(table, condition)

    columns = [_parameter(table, name, declared) if name in parameters else _output(table, name) for name in names]
    table = replace(table, names=names, columns=tuple(columns))
    for name in parameters:
        if table[name].dtype == object:
            hint = " (pandas reads 'None' as blank unless keep_default_na=False)" * table.from_frame
            table = table.without(table[name] == "", f"the parameter {name!r} is blank{hint}")
        else:
            table = table.without(~np.isfinite(table[name]), f"the parameter {name!r} is blank or infinite")
    for name in outputs:
        if (infinite := np.isinf(table[name])).any():
            table = table.noting(f"Took {name!r} as not measured in {count_rows(table.rows[infinite])}: infinite.")
            table = _with_column(table, name, np.where(infinite, np.nan, table[name]))
    if outputs and (blank := np.all([np.isnan(table[name]) for name in outputs], axis=0)).any():
        table = table.noting(f"Nothing is measured in {count_rows(table.rows[blank])}: taken as pending, not fitted.")
    return table


def _parameter(table: Table, name: str, declared: Mapping[str, Sequence[Any] | None]) -> np.ndarray:
    if declared[name] is not None if name in declared else holds_words(table, name):
        return labels(table, name, declared.get(name))
    advice = f"Correct the cell or, if these are categories, state space={{{name!r}: Categorical}} (--categorical)."
    return numbers(table, name, advice=advice)


def _output(table: Table, name: str) -> np.ndarray:
    cells = table[name]
    if cells.dtype == object:
        # Python writes a missing measurement as None. In a parameter that word may be a real setting.
        table = _with_column(table, name, objects(["" if cell == "None" else cell for cell in cells]))
    return numbers(table, name)


def _with_column(table: Table, name: str, cells: np.ndarray) -> Table:
    pairs = zip(table.names, table.columns, strict=True)
    return replace(table, columns=tuple(cells if other == name else column for other, column in pairs))


def _finished(table: Table) -> Table:
    """Without the failed, pruned and running trials of an Optuna or Ax export."""
    folded = [fold(name) for name in table.names]
    from_optuna = any(name.startswith("params ") for name in folded)
    for status, done in [("state", "complete")] * from_optuna + [("trial status", "completed")]:
        if status in folded:
            # An enum prints as TrialState.COMPLETE.
            states = [str(cell).rpartition(".")[2].lower() for cell in table.columns[folded.index(status)]]
            if done in states or from_optuna or "trial index" in folded:
                unfinished = np.array([state != done for state in states], dtype=bool)
                table = table.without(unfinished, f"the trial is not {done.upper()}")
    return table


def _without_second_headers(table: Table, names: Sequence[str], outputs: Sequence[str]) -> Table:
    """Without leading rows of units or types, and without the header where joined files repeat it."""
    if all(table[name].dtype == object for name in names):
        table = table.without(np.all([table[name] == name for name in names], axis=0), "a repeated header")
    numeric = [table[name] for name in names if name in outputs or not holds_words(table, name)]
    leading = 0
    while leading < min(_SECOND_HEADERS, len(table.rows) - 1):
        cells = [column[leading] for column in numeric]
        if all(map(_is_empty, cells)) or any(readings(cell) and not _is_empty(cell) for cell in cells):
            break
        leading += 1
    return table.without(np.arange(len(table.rows)) < leading, "text in place of numbers, as in a row of units")


def _is_empty(cell: Any) -> bool:
    return bool(is_blank(cell) or (isinstance(cell, float) and np.isnan(cell)))


def _without_summaries(table: Table) -> Table:
    """Without the totals and averages under a table, known by a word that its column holds only there."""
    end = len(table.rows)
    while end > 1:
        filled = ((column, column[end - 1]) for column in table.columns if not _is_empty(column[end - 1]))
        column, cell = next(filled, (table.rows, ""))
        if fold(str(cell)).rstrip(":") not in _SUMMARIES or list(column).count(cell) > 1:
            break
        end -= 1
    return table.without(np.arange(len(table.rows)) >= end, "a total or average under the table")
