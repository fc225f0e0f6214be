"""From a table's cells to the typed columns of the rows that are evaluations."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from jaxfront.fitting.inputs import seconds_note
from jaxfront.fitting.markers import FAILED, failed_cells, failed_numbers
from jaxfront.fitting.options import FailedOption
from jaxfront.tables.blocks import refuse_unfilled
from jaxfront.tables.cells import SECONDS, Uncalculated, is_blank
from jaxfront.tables.labels import categorical_advice, holds_words, labels
from jaxfront.tables.numbers import numbers, readings, unit
from jaxfront.tables.summaries import without_summaries
from jaxfront.tables.table import Table, count_rows
from jaxfront.tables.trials import blanks, refuse_conditional
from jaxfront.tables.where import keep_where

_SECOND_HEADERS = 3

# For each stated parameter its labels (none if the table is to give them), or None if it is a number.
Declared = Mapping[str, Sequence[object] | None]


def select(
    table: Table,
    *,
    parameters: Sequence[str],
    outputs: Sequence[str],
    others: Sequence[str] = (),
    factors: Sequence[str] = (),
    declared: Declared,
    where: Sequence[str] = (),
    failed: FailedOption = None,
) -> Table:
    """The named columns, typed, for the rows that have every parameter. The result may have no rows.

    Numbers are floats: NaN where blank, and `FAILED` for a cell that is `failed`.
    Categories are object arrays of labels. `factors` are the parameters that nobody sets.
    """
    names = tuple(dict.fromkeys([*parameters, *outputs, *others]))
    categories = {name for name, stated in declared.items() if stated is not None}
    table = replace(table, categorical=table.categorical | categories)
    if table.running is None:
        table = _without_second_headers(table, names, outputs)
        table = without_summaries(table, parameters, outputs)
    for condition in where:
        table = keep_where(table, condition)

    table = _typed(table, names, parameters, declared, failed)
    for name in factors:
        table = _with_planned_runs_filled(table, name, outputs)
    refuse_conditional(table, parameters)
    refuse_unfilled(table, parameters, outputs)
    for name in parameters:
        table = table.without(blanks(table[name]), _blank_reason(table, name))
    for name in outputs:
        if (infinite := np.isinf(table[name])).any():
            table = table.noting(f"Took {name!r} as not measured in {count_rows(table.rows[infinite])}: infinite.")
            table = table.with_column(name, np.where(infinite, np.nan, table[name]))
    if outputs and (blank := np.all([np.isnan(table[name]) for name in outputs], axis=0)).any():
        table = table.noting(f"Nothing is measured in {count_rows(table.rows[blank])}: taken as pending, not fitted.")
    return table


def _with_planned_runs_filled(table: Table, factor: str, outputs: Sequence[str]) -> Table:
    """Nobody knows the day of a run that is still to come. It is not fitted, so any value will do."""
    column = table[factor]
    blank = blanks(column)
    planned = blank & np.all([np.isnan(table[name]) for name in outputs], axis=0)
    if not planned.any():
        return table
    stand_in = np.zeros(1, column.dtype) if blank.all() else column[~blank][:1]
    return table.with_column(factor, np.where(planned, stand_in, column))


def _typed(
    table: Table, names: tuple[str, ...], parameters: Sequence[str], declared: Declared, failed: FailedOption
) -> Table:
    columns = []
    for name in names:
        table.require_values(name)
        column = _parameter(table, name, declared) if name in parameters else _output(table, name, failed)
        columns.append(column)
        # All of a column's numbers have one unit, so the first tells it.
        if column.dtype != object and any(unit(cell) == SECONDS for cell in table[name][~np.isnan(column)][:1]):
            table = table.noting(seconds_note(name))
    return replace(table, names=names, columns=tuple(columns))


def _parameter(table: Table, name: str, declared: Declared) -> np.ndarray:
    is_category = declared[name] is not None if name in declared else holds_words(table, name)
    if is_category:
        return labels(table, name, declared.get(name))
    return numbers(table, name, advice=f"Correct the cell or, if these are categories, {categorical_advice(name)}.")


def _output(table: Table, name: str, failed: FailedOption) -> np.ndarray:
    cells = table[name]
    marked = failed_cells(cells, failed)
    if cells.dtype == object:
        # Python writes a missing measurement as None. In a parameter that word may be a real setting.
        blank = [mark or cell == "None" for cell, mark in zip(cells, marked, strict=True)]
        table = table.with_column(name, np.where(blank, "", cells))
    advice = "Correct the cell or, if it marks a failed run, say so with failed= (--failed)."
    values = numbers(table, name, advice=advice)
    values = np.where(marked | failed_numbers(values, failed), FAILED, values)
    # What a running trial has reported so far is not its result.
    return values if table.running is None else np.where(table.running, np.nan, values)


def _blank_reason(table: Table, name: str) -> str:
    reason = f"the parameter {name!r} is blank"
    if table[name].dtype != object:
        return f"{reason} or infinite"
    if table.from_frame:
        return f"{reason} (pandas reads 'None' as blank unless keep_default_na=False)"
    return reason


def _without_second_headers(table: Table, names: Sequence[str], outputs: Sequence[str]) -> Table:
    """Without leading rows of units or types, and without the header where joined files repeat it."""
    if all(table[name].dtype == object for name in names):
        table = table.without(np.all([table[name] == name for name in names], axis=0), "a repeated header")
    categories = [name for name in names if name not in outputs and holds_words(table, name)]
    numeric = [table[name] for name in names if name not in categories]

    def is_second_header(i: int) -> bool:
        cells = [column[i] for column in numeric if not is_blank(column[i])]
        if not cells or any(readings(cell) or isinstance(cell, Uncalculated) for cell in cells):
            return False
        # A row with a label that later rows have too is an evaluation, whose words are mistakes.
        return not any(table[name][i] != "" and table[name][i] in table[name][_SECOND_HEADERS:] for name in categories)

    leading = 0
    while leading < min(_SECOND_HEADERS, len(table.rows) - 1) and is_second_header(leading):
        leading += 1
    return table.without(np.arange(len(table.rows)) < leading, "text in place of numbers, as in a row of units")
