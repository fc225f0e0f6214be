"""An optimiser's log as a table: which trials count, and what they were constrained by."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxfront.space.names import fold, listing
from jaxfront.tables.cells import objects
from jaxfront.tables.numbers import numbers
from jaxfront.tables.table import Table, count_rows

# Optuna's states, and then Ax's.
_COMPLETE = {"COMPLETE", "COMPLETED"}
_RUNNING = {"RUNNING", "WAITING", "STAGED", "CANDIDATE"}

_EXPORTED_CONSTRAINTS = "system_attrs_constraints"
_LISTED_NUMBER = re.compile(r"-?\b(?:inf|nan|\d[-+.\de]*)\b")  # as in (0.5, np.float64(-1e-05))


def as_trials(table: Table) -> Table:
    """An export of Optuna or Ax with the states and constraints that it holds. Any other table stays as it is."""
    columns = dict(zip(map(fold, table.names), table.columns, strict=True))
    if any(name.startswith("params ") for name in columns) and "state" in columns:
        return _with_exported_constraints(with_states(table, _states(columns["state"])))
    if "trial status" in columns:
        states = _states(columns["trial status"])
        if "trial index" in columns or "COMPLETED" in states:
            return with_states(table, states)
    return table


def with_states(table: Table, states: Sequence[str]) -> Table:
    """Without the trials that failed or were pruned, and with those that have not ended marked."""
    complete = np.array([state in _COMPLETE for state in states], dtype=bool)
    running = np.array([state in _RUNNING for state in states], dtype=bool)
    return replace(table, running=running).without(~complete & ~running, "the trial did not complete")


def with_usable_constraints(table: Table) -> Table:
    """With 1 for violated and -1 for met in each constraint whose values are no distance from its limit.

    A model would not see an infinite violation, and would scatter around a 0 that every feasible trial has.
    """
    for name in table.constrained:
        values = numbers(table, name)
        if np.isinf(values).any() or ((values == 0).any() and not (values < 0).any()):
            signs = np.select([values > 0, values <= 0], [1.0, -1.0], np.nan)
            table = table.with_column(name, signs)
            table = table.noting(f"{name!r} is infinite or never negative: took it as 1 where violated, and else -1.")
    return table


def refuse_conditional(table: Table, parameters: Sequence[str]) -> None:
    """Refuse a log of typed columns in which completed trials lack a parameter.

    To skip those trials would fit one branch of the search and present it as the whole.
    """
    if table.running is None:
        return
    lacking = {name: blanks(table[name]) & ~table.running for name in parameters}
    if conditional := [name for name in parameters if lacking[name].any()]:
        first = conditional[0]
        raise ValueError(
            f"{first!r} has no value in the completed trials of {count_rows(table.rows[lacking[first]])}, and a model "
            "needs every parameter in every trial. If it is conditional, fit one branch at a time, as with "
            f"where='{first}!=' (--where), or leave {listing(conditional)} out of the parameters. If a blank "
            "stands for the choice None, state the labels with space=."
        )


def blanks(column: np.ndarray) -> np.ndarray:
    """(n,) where a column of cells or labels is empty, or one of floats is not finite."""
    return column == "" if column.dtype == object else ~np.isfinite(column)


def _states(cells: np.ndarray) -> list[str]:
    # An enum prints as TrialState.COMPLETE.
    return [str(cell).rpartition(".")[2].upper() for cell in cells]


def _with_exported_constraints(table: Table) -> Table:
    """`set_constraint` gives each constraint a column. A sampler's `constraints_func` gives one column of lists."""
    if _EXPORTED_CONSTRAINTS in table.names:
        lists = [_LISTED_NUMBER.findall(str(cell)) for cell in table[_EXPORTED_CONSTRAINTS]]
        for j in range(max(map(len, lists), default=0)):
            cells = objects([float(values[j]) if j < len(values) else "" for values in lists])
            table = table.with_column(f"{_EXPORTED_CONSTRAINTS}:{j}", cells)
    constrained = tuple(name for name in table.names if name.startswith(f"{_EXPORTED_CONSTRAINTS}:"))
    return with_usable_constraints(replace(table, constrained=constrained))
