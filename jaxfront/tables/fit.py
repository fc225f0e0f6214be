"""From a table to a `Model`."""

from collections.abc import Mapping
from typing import Any, Unpack

from jaxfront.fitting.options import FitOptions, shows_options, with_defaults
from jaxfront.model.model import Model
from jaxfront.tables.dataset import Names, make_dataset, name_list
from jaxfront.tables.read import read_table
from jaxfront.tables.trials import is_study, study_defaults, study_table


@shows_options
def fit_table(
    table: Any,
    *,
    parameters: Names = (),
    minimize: Names = (),
    maximize: Names = (),
    log: Names = (),
    where: Names | Mapping[str, Any] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    start: Model | None = None,
    **options: Unpack[FitOptions],
) -> Model:
    """Fit a model to a table with one row for each evaluation. `model.notes` tells which rows were skipped, and why.

    Columns are named in any letter case, or by glob patterns. Objectives keep the table's order.

    Args:
        table: the path of a CSV, TSV or xlsx file, a DataFrame, or an Optuna study.
        parameters: the columns that were set. Only a study, which knows them, may leave them out.
        minimize, maximize: the objectives. A study knows these too.
        space: kinds by name, as for `fit`. A bare `Real`, `Integer`, `Levels` or `Categorical` takes its range or
            values from the column. Other parameters' kinds are inferred.
        log: parameters to put on a log scale.
        constraints: `AtMost` and `AtLeast` on any column, and `Linear` on parameters.
        where: conditions that the rows must all meet, such as "Time=28" or "pressure<80"; or values by name.
        sheet: the sheet of a workbook, where several could hold the table.
        encoding: of a text file that is not UTF-8, such as "cp1252".
        decimal: "." or ",", where numbers such as 1,250 leave it open.
        options: those of `fit`. `noise_std` may name columns.

    >>> import numpy as np, pandas as pd
    >>> x = np.linspace(-1, 2, 25)
    >>> runs = pd.DataFrame({"Run": range(25), "Dose": x, "Cost": x**2, "Yield": -((x - 1) ** 2)})
    >>> model = fit_table(runs, parameters=["dose"], maximize=["yield"], minimize=["cost"])
    >>> model.parameters, model.objectives
    (('Dose',), ('Cost', 'Yield'))
    """
    given: dict[str, Any] = {**with_defaults(options, fit_table), "start": start}
    roles: dict[str, Any] = {"parameters": parameters, "minimize": minimize, "maximize": maximize}
    if is_study(table):
        cells = study_table(table)
        roles, given["space"] = study_defaults(table, roles, given["space"], given["bounds"])
    else:
        wanted = [name for names in roles.values() for name in name_list(names)]
        cells = read_table(table, wanted, sheet=sheet, encoding=encoding, decimal=decimal)
    return make_dataset(cells, **roles, log=log, where=where, **given).fit()
