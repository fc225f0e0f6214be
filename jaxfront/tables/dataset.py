"""A table's columns in their roles."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Unpack

import numpy as np

from jaxfront.fitting.fit import fit_columns, space_for
from jaxfront.fitting.goals import checked_targets, refuse_two_goals
from jaxfront.fitting.markers import FAILED
from jaxfront.fitting.measurements import noise_columns
from jaxfront.fitting.options import FitOptions, constraints_in, stated_kinds, with_defaults
from jaxfront.fitting.uncontrolled import refuse_other_roles, subspace
from jaxfront.model.model import Model
from jaxfront.space.constraints import AtMost, Constraint, Linear, checked_constraints
from jaxfront.space.names import by_name, expand, listing, matches, resolve
from jaxfront.space.space import Space
from jaxfront.tables.kinds import completed_kinds, declared_labels
from jaxfront.tables.select import select
from jaxfront.tables.table import Table
from jaxfront.tables.where import Conditions, condition_list

Names = str | Iterable[str]


@dataclass(frozen=True)
class Dataset:
    """All that `fit_columns` needs. It may have too few rows to fit."""

    table: Table  # typed, with only the rows and columns that are used
    parameters: tuple[str, ...]  # (d,) with the uncontrolled factors
    objectives: tuple[str, ...]  # (m,) none if there are only constraints
    maximize: tuple[bool, ...]  # (m,)
    outputs: tuple[str, ...]  # (k,) the columns to model
    options: FitOptions  # every one

    @property
    def constraints(self) -> tuple[Constraint, ...]:
        """The user's, and those that an optimiser's log holds."""
        return constraints_in(self.options)

    @property
    def measured(self) -> np.ndarray:
        """(k,) in how many rows each output is measured."""
        return np.array([(self.table[name] > FAILED).sum() for name in self.outputs])

    @cached_property
    def space(self) -> Space:
        """The space that a model would have."""
        if not len(self.table.rows):
            self.require_ranges()
            stated = stated_kinds(self.options["space"], self.parameters)
            options = self.options | {"space": {name: stated[name] for name in self.controlled}}
            return space_for({name: self.table[name] for name in self.controlled}, options, infer=True)
        whole = space_for({name: self.table[name] for name in self.parameters}, self.options, infer=True)
        return subspace(whole, self.controlled)

    @property
    def controlled(self) -> list[str]:
        """The parameters that are set."""
        return [name for name in self.parameters if name not in (self.options["uncontrolled"] or ())]

    def require_ranges(self) -> None:
        """Refuse parameters whose range is neither stated nor shown by the rows."""
        stated = stated_kinds(self.options["space"], self.parameters)
        if unknown := [name for name in self.controlled if name not in stated and len(set(self.table[name])) < 2]:
            problem = (
                f"The table has too few rows to show the range of {listing(unknown)}. State each with "
                "--real NAME=LOW:HIGH, --integer, --levels or --categorical."
            )
            raise ValueError(" ".join([problem, *self.table.notes]))

    def fit(self, start: Model | None = None) -> Model:
        """The model of these rows."""
        if len(self.table.rows) < 2:
            found = "only one row" if len(self.table.rows) else "no row"
            raise ValueError(" ".join([f"The table has {found} to use; a model needs at least 2.", *self.table.notes]))
        return fit_columns(
            dict(zip(self.table.names, self.table.columns, strict=True)),
            parameters=self.parameters,
            objectives=self.objectives,
            maximize=self.maximize,
            start=start,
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
    log: Names = (),
    where: Conditions = (),
    **options: Unpack[FitOptions],
) -> Dataset:
    """The dataset that `fit_table`'s arguments of these names state."""
    options = with_defaults(options, make_dataset)
    inputs = expand(name_list(parameters), table.names)
    if not inputs:
        raise ValueError(
            f"Name the columns that were set with parameters= (--parameters). The columns are {listing(table.names)}."
        )
    factors = expand(name_list(options["uncontrolled"]), table.names, option="uncontrolled")
    inputs = list(dict.fromkeys([*inputs, *factors]))
    known = options["known"] or {}
    names = [*table.names, *(name for name in map(str, known) if not matches(name, table.names, patterns=False))]
    targets = checked_targets(options["target"], names)
    directions = _directions(name_list(minimize), name_list(maximize), targets, names)

    logged = [AtMost(name, 0) for name in table.constrained]
    constraints = checked_constraints([*constraints_in(options), *logged], inputs, names)
    constrained = [constraint.column for constraint in constraints if not isinstance(constraint, Linear)]
    if not directions and set(constrained) <= set(inputs):
        raise ValueError(
            "Name the objectives with minimize=, maximize= or target= (--minimize, --maximize, --target), or state "
            f"constraints on measured columns. The columns are {listing(names)}."
        )
    goals = list(dict.fromkeys([*directions, *constrained]))
    known = by_name(known, goals, "objectives and constrained columns")
    outputs = [name for name in goals if name not in inputs and name not in known]
    refuse_other_roles(factors, list(directions), constraints)
    if not outputs and not known:
        raise ValueError(
            f"Every objective is among the parameters, {listing(inputs)}, so there is nothing to model. "
            "Name as parameters only the columns that were set."
        )

    stated = stated_kinds(options["space"], inputs)
    table = select(
        table,
        parameters=inputs,
        outputs=outputs,
        others=[resolve(name, table.names) for name in noise_columns(options["noise_std"])],
        factors=factors,
        declared=declared_labels(stated),
        where=condition_list(where),
        failed=options["failed"],
    )
    for name in directions:
        if name in inputs:
            table = table.noting(f"{name!r} is a parameter too, so as an objective it is exact.")

    on_log_scale = expand(name_list(log), inputs, among="parameters")
    if on_log_scale and options["bounds"] is not None:
        raise ValueError("log= goes with space=, not with bounds=. Give the ranges as space={name: (low, high)}.")
    kinds = completed_kinds(table, stated, on_log_scale)
    return Dataset(
        table=table,
        parameters=tuple(inputs),
        objectives=tuple(directions),
        maximize=tuple(directions.values()),
        outputs=tuple(outputs),
        options=options | {"space": kinds, "constraints": constraints, "known": known, "uncontrolled": factors},
    )


def name_list(names: Names | None) -> list[str]:
    """One name, or any number of them, as a list."""
    if names is None:
        return []
    return [names] if isinstance(names, str) else [str(name) for name in names]


def _directions(
    minimize: list[str], maximize: list[str], targets: Mapping[str, float], names: Sequence[str]
) -> Mapping[str, bool]:
    """Whether each objective is maximised, in the table's order."""
    minimized = expand(minimize, names)
    maximized = expand(maximize, names)
    if both := [name for name in minimized if name in maximized]:
        raise ValueError(f"{listing(both)} cannot be both minimised and maximised. Name each objective once.")
    refuse_two_goals(targets, [*minimized, *maximized])
    return {name: name in maximized for name in names if name in {*minimized, *maximized, *targets}}
