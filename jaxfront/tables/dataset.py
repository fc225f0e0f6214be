"""A table's columns in their roles, with every option under the table's spelling of the names."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from jaxfront.fitting.fit import fit_columns
from jaxfront.model.model import Model
from jaxfront.space.constraints import AtLeast, AtMost, Constraint, Linear
from jaxfront.space.inference import make_space
from jaxfront.space.names import by_name, expand, listing, matches, resolve
from jaxfront.space.space import Space
from jaxfront.tables.kinds import completed_kinds, declared_labels
from jaxfront.tables.select import select
from jaxfront.tables.table import Table

Names = str | Iterable[str]


@dataclass(frozen=True)
class Dataset:
    """All that `fit_columns` needs. It may have too few rows to fit."""

    table: Table  # typed, with only the rows and columns that are used
    parameters: tuple[str, ...]  # (d,)
    objectives: tuple[str, ...]  # (m,)
    maximize: tuple[bool, ...]  # (m,)
    outputs: tuple[str, ...]  # (k,) the columns to model
    stated: dict[str, Any]  # the kinds that the user gave
    constraints: tuple[Constraint, ...]
    options: dict[str, Any]

    @property
    def measured(self) -> np.ndarray:
        """(k,) in how many rows each output is measured."""
        return np.array([np.isfinite(self.table[name]).sum() for name in self.outputs])

    @cached_property
    def space(self) -> Space:
        """The space that a model would have."""
        if not len(self.table.rows):
            self.require_ranges()
        summed = [name for c in self.constraints if isinstance(c, Linear) for name in c.coefficients]
        columns = {name: self.table[name] for name in self.parameters}
        return make_space(columns, self.options.get("bounds"), self.stated, infer=True, summed=summed)

    def require_ranges(self) -> None:
        """Refuse parameters whose range is neither stated nor shown by the rows."""
        if unknown := [name for name in self.parameters if name not in self.stated and len(set(self.table[name])) < 2]:
            problem = (
                f"The table has too few rows to show the range of {listing(unknown)}. State each with "
                "--real NAME=LOW:HIGH, --integer, --levels or --categorical."
            )
            raise ValueError(" ".join([problem, *self.table.notes]))

    def fit(self) -> Model:
        """The model of these rows."""
        if len(self.table.rows) < 2:
            found = "no row" if not len(self.table.rows) else "only one row"
            raise ValueError(" ".join([f"The table has {found} to use; a model needs at least 2.", *self.table.notes]))
        return fit_columns(
            dict(zip(self.table.names, self.table.columns, strict=True)),
            parameters=self.parameters,
            objectives=self.objectives,
            maximize=self.maximize,
            space=self.stated,
            constraints=self.constraints,
            notes=self.table.notes,
            row_labels=self.table.rows,
            **self.options,
        )


def make_dataset(
    table: Table,
    *,
    parameters: Names,
    minimize: Names = (),
    maximize: Names = (),
    space: Any = None,
    log: Names = (),
    constraints: Constraint | Sequence[Constraint] | None = None,
    where: Names | Mapping[str, Any] = (),
    **options: Any,
) -> Dataset:
    """The dataset that `fit_table`'s arguments of these names state."""
    known = [str(name) for name in options.get("known") or ()]
    names = [*table.names, *(name for name in known if not matches(name, table.names, patterns=False))]
    inputs = expand(name_list(parameters), table.names)
    if not inputs:
        raise ValueError(
            f"Name the columns that were set with parameters= (--parameters). The columns are {listing(table.names)}."
        )
    directions = _directions(name_list(minimize), name_list(maximize), names)
    listed = [constraints] if isinstance(constraints, Constraint) else constraints or ()
    spelled = [_spelled(constraint, inputs, names) for constraint in listed]
    goals = [*dict.fromkeys([*directions, *(c.column for c in spelled if isinstance(c, AtMost | AtLeast))])]
    options = _spelled_options(options, inputs, goals, table.names)
    outputs = [name for name in goals if name not in inputs and name not in (options.get("known") or ())]
    if not outputs and not known:
        raise ValueError(
            f"Every objective is among the parameters, {listing(inputs)}, so there is nothing to model. "
            "Name as parameters only the columns that were set."
        )

    if isinstance(space, Space):
        space = dict(zip(space.names, space.kinds, strict=True))
    space = by_name(space or {}, inputs, "parameters")
    noise = options.get("noise_std")
    noise = noise.values() if isinstance(noise, Mapping) else noise if isinstance(noise, list) else [noise]
    if isinstance(where, Mapping):
        where = [f"{name}={value}" for name, value in where.items()]
    table = select(
        table,
        parameters=inputs,
        outputs=outputs,
        others=[entry for entry in noise if isinstance(entry, str)],
        declared=declared_labels(space),
        where=name_list(where),
    )
    for name in directions:
        if name in inputs:
            table = table.noting(f"{name!r} is a parameter too, so as an objective it is exact.")
    space = completed_kinds(table, space, expand(name_list(log), inputs, among="parameters"), options.get("bounds"))
    roles = tuple(inputs), tuple(directions), tuple(directions.values()), tuple(outputs)
    return Dataset(table, *roles, space, tuple(spelled), options)


def name_list(names: Names | None) -> list[str]:
    """One name, or any number of them, as a list."""
    return [names] if isinstance(names, str) else [] if names is None else [str(name) for name in names]


def _directions(minimize: list[str], maximize: list[str], names: Sequence[str]) -> dict[str, bool]:
    """Whether each objective is maximised, in the table's order."""
    down, up = expand(minimize, names), expand(maximize, names)
    if both := [name for name in down if name in up]:
        raise ValueError(f"{listing(both)} cannot be both minimised and maximised. Name each objective once.")
    if not down and not up:
        raise ValueError(
            "Name the objectives with minimize= or maximize= (--minimize, --maximize). "
            f"The columns are {listing(names)}."
        )
    return {name: name in up for name in names if name in down or name in up}


def _spelled(constraint: Any, parameters: Sequence[str], names: Sequence[str]) -> Any:
    if isinstance(constraint, Linear):
        return replace(constraint, coefficients=by_name(constraint.coefficients, parameters, "parameters"))
    if isinstance(constraint, AtMost | AtLeast):
        return replace(constraint, column=resolve(constraint.column, names))
    return constraint


def _spelled_options(
    options: dict[str, Any], parameters: Sequence[str], goals: Sequence[str], columns: Sequence[str]
) -> dict[str, Any]:
    def column(entry: Any) -> Any:
        return resolve(entry, columns) if isinstance(entry, str) else entry

    options = dict(options)
    if isinstance(options.get("bounds"), Mapping):
        options["bounds"] = by_name(options["bounds"], parameters, "parameters")
    for option in ("known", "limits", "noise_std"):
        if isinstance(options.get(option), Mapping):
            options[option] = by_name(options[option], goals, "objectives and constrained columns")
    match options.get("noise_std"):
        case Mapping() as noise:
            options["noise_std"] = {name: column(entry) for name, entry in noise.items()}
        case list() | tuple() as noise:
            options["noise_std"] = [column(entry) for entry in noise]
        case str() as noise:
            options["noise_std"] = column(noise)
    return options
