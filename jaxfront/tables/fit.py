"""From a table to a `Model`."""

from collections.abc import Mapping
from typing import Literal, Unpack

from jaxfront.fitting.options import FitOptions, constraints_in, shows_options, stated_kinds, with_defaults
from jaxfront.model.model import Model
from jaxfront.space.constraints import ColumnConstraint
from jaxfront.space.names import by_name, expand, resolve
from jaxfront.space.parameters import Categorical
from jaxfront.tables.dataset import Dataset, Names, make_dataset, name_list
from jaxfront.tables.read import Source, read_table
from jaxfront.tables.studies import (
    OptunaStudy,
    covering_kind,
    narrowed,
    study_directions,
    study_distributions,
    study_table,
)
from jaxfront.tables.where import Conditions, condition_list, keep_where, split_condition


@shows_options
def fit_table(
    table: Source | OptunaStudy,
    *,
    parameters: Names = (),
    minimize: Names = (),
    maximize: Names = (),
    log: Names = (),
    where: Conditions = (),
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    start: Model | None = None,
    **options: Unpack[FitOptions],
) -> Model:
    """Fit a model to a table with one row for each evaluation. `model.notes` tells which rows were skipped, and why.

    Columns are named in any letter case, or by glob patterns. Objectives keep the table's order.

    Args:
        table: the path of a CSV, TSV or xlsx file, a data frame, or an Optuna study.
        parameters: the columns that were set. Only a study, which knows them, may leave them out.
        minimize, maximize: the objectives. A study knows these too. `target` names further ones. With none, the goal
            is the highest chance of meeting the `constraints`.
        log: parameters to put on a log scale.
        where: conditions that the rows must all meet, such as "Time=28" or "pressure<80"; or values by name.
        sheet: the sheet of a workbook, where several could hold the table.
        encoding: of a text file that is not UTF-8, such as "cp1252".
        decimal: "." or ",", where numbers such as 1,250 leave it open.
        start, options: as for `fit`. In `space`, a bare `Real`, `Integer`, `Levels` or `Categorical` takes its range
            or values from the column, and what is left out is inferred. `target`, `uncontrolled`, `noise_std` and
            `constraints` may name any column.

    >>> import numpy as np, pandas as pd
    >>> x = np.linspace(-1, 2, 25)
    >>> runs = pd.DataFrame({"Run": range(25), "Dose": x, "Cost": x**2, "Yield": -((x - 1) ** 2)})
    >>> model = fit_table(runs, parameters=["dose"], maximize=["yield"], minimize=["cost"])
    >>> model.parameters, model.objectives
    (('Dose',), ('Cost', 'Yield'))
    """
    options = with_defaults(options, fit_table)
    parameters = name_list(parameters)
    minimize = name_list(minimize)
    maximize = name_list(maximize)
    if isinstance(table, OptunaStudy):
        dataset = _study_dataset(table, parameters, minimize, maximize, log, condition_list(where), options)
    else:
        named = [*parameters, *name_list(options["uncontrolled"]), *minimize, *maximize, *_goal_columns(options)]
        cells = read_table(table, named, sheet=sheet, encoding=encoding, decimal=decimal)
        dataset = make_dataset(
            cells, parameters=parameters, minimize=minimize, maximize=maximize, log=log, where=where, **options
        )
    return dataset.fit(start)


def _goal_columns(options: FitOptions) -> list[str]:
    """The columns that targets and constraints name, which help to find the header and the sheet."""
    targets = options["target"] if isinstance(options["target"], Mapping) else ()
    constrained = [c.column for c in constraints_in(options) if isinstance(c, ColumnConstraint)]
    return [str(name) for name in (*targets, *constrained) if name not in (options["known"] or ())]


def _study_dataset(
    study: OptunaStudy,
    parameters: list[str],
    minimize: list[str],
    maximize: list[str],
    log: Names,
    where: list[str],
    options: FitOptions,
) -> Dataset:
    """The dataset of `study`, which supplies whatever the user left open."""
    table = study_table(study)
    # The conditions come first, since a branch of the search has only some of the parameters.
    for condition in where:
        table = keep_where(table, condition)
    distributions = study_distributions(study, table)
    if not distributions:
        raise ValueError(" ".join(["No completed trial with parameters is left.", *table.notes]))
    parameters = expand(parameters, list(distributions), among="parameters") or list(distributions)
    if not minimize and not maximize and not options["target"]:
        directions = study_directions(study)
        minimize = [name for name in directions if not directions[name]]
        maximize = [name for name in directions if directions[name]]

    kinds = stated_kinds(options["space"], parameters)
    bounds = options["bounds"]
    if bounds is None or isinstance(bounds, Mapping):
        bounded = by_name(bounds or {}, parameters, "parameters")
        splits = [split_condition(condition, table.names) for condition in where]
        filtered = [resolve(name, table.names) for name, _, value in splits if value]
        for name in parameters:
            if name not in kinds and name not in bounded:
                kind = covering_kind(name, distributions[name])
                # A label that the conditions leave out may belong to another branch.
                if name in filtered or (where and isinstance(kind, Categorical)):
                    kind = narrowed(kind, table, name)
                kinds[name] = kind
    options = options | {"space": kinds}
    return make_dataset(table, parameters=parameters, minimize=minimize, maximize=maximize, log=log, **options)
