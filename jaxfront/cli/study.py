"""What a command works on: a table or a saved model, with the constraints that its flags state."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxfront.cli.conditions import typed_constraints
from jaxfront.cli.parser import table_flags_given
from jaxfront.cli.values import assignments, number_or_column, open_range, stated_space
from jaxfront.fitting.goals import goals_for
from jaxfront.model.model import FAILURE_RISK, Model
from jaxfront.model.specification import columns_of, range_constraint, stated_specification, view_of
from jaxfront.space.constraints import Constraint, Linear, checked_constraints, ends
from jaxfront.space.names import by_name, expand, matches
from jaxfront.storage import load
from jaxfront.tables.dataset import Dataset, make_dataset
from jaxfront.tables.read import read_table
from jaxfront.tables.table import Table
from jaxfront.tables.where import check_percent, typed_number

_VALUE_FLAGS = ("target", "fixed", "real", "levels", "limits", "at_least", "at_most", "ref")
_AMOUNT_FLAGS = ("perturbation", "tolerance", "noise")


class Study(NamedTuple):
    """A table that is still to be fitted, or a model. Both have `space` and `objectives`."""

    source: Dataset | Model
    at_least: dict[str, float]  # the limits on objectives that are kept out of the constraints
    at_most: dict[str, float]

    @property
    def parameters(self) -> Sequence[str]:
        """The names of those that can be set."""
        return self.source.parameters if isinstance(self.source, Model) else self.source.controlled

    def model(self) -> Model:
        """The model, which for a table takes a fit."""
        return self.source if isinstance(self.source, Model) else self.source.fit()


def is_model(path: Path) -> bool:
    """Whether `path` is named as a saved model is, or holds one under another name."""
    if path.suffix.lower() == ".npz":
        return True
    # Reading from a pipe would use up the table.
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"jaxfront_format.npy" in file.read(64)


def study_of(arguments: Namespace, *, whole_front: bool = False) -> Study:
    """What the flags that the commands share state. `--at-least` and `--at-most` become constraints.

    For a `whole_front`, those on objectives are kept apart: they only say which part of the front is wanted.
    """
    path = arguments.table.expanduser()
    if is_model(path):
        if given := table_flags_given(arguments):
            raise ValueError(f"{path} is a model that is fitted already. {given[0]} needs the table in its place.")
        return saved_study(path, arguments, whole_front=whole_front)

    aimed = [entry.rpartition("=")[0] for entry in arguments.target]
    wanted = [*arguments.parameters, *arguments.minimize, *arguments.maximize, *aimed]
    table = read_table(path, wanted, sheet=arguments.sheet, encoding=arguments.encoding, decimal=arguments.decimal)
    _check_percents(table, arguments)
    target = by_name(assignments(arguments.target, table.names, typed_number), table.names, "columns")
    objectives = [*expand([*arguments.minimize, *arguments.maximize], table.names), *target]
    constraints = [each for text in arguments.constraint for each in typed_constraints(text, table)]
    constrained = [each.column for each in constraints if not isinstance(each, Linear)]
    used = [*expand(arguments.parameters, table.names), *objectives, *constrained]
    at_least = _limits(arguments.at_least, table.names, used)
    at_most = _limits(arguments.at_most, table.names, used)
    apart = objectives if whole_front else []
    dataset = make_dataset(
        table,
        parameters=arguments.parameters,
        minimize=arguments.minimize,
        maximize=arguments.maximize,
        target=target,
        uncontrolled=arguments.uncontrolled,
        space=stated_space(arguments, table.names),
        log=arguments.log,
        constraints=[*constraints, *_as_constraints(at_least, at_most, apart)],
        where=arguments.where,
        limits=assignments(arguments.limits, table.names, open_range),
        noise_std=assignments(arguments.noise, table.names, number_or_column),
        noise=arguments.noise_model,
        failed=arguments.failed,
        outliers=arguments.outliers,
        mixtures=arguments.mixtures,
        seed=arguments.seed,
    )
    return Study(source=dataset, at_least=_among(at_least, apart), at_most=_among(at_most, apart))


def saved_study(path: Path, arguments: Namespace, *, whole_front: bool = False) -> Study:
    """`study_of` a saved model. A limit that the flags state takes the place of the model's own on that side."""
    model = load(path)
    columns = {name: column.values for name, column in columns_of(model).items() if name != FAILURE_RISK}
    table = Table(names=tuple(columns), columns=tuple(columns.values()), rows=np.arange(len(model.y)))
    _check_percents(table, arguments)
    typed = [each for text in arguments.constraint for each in typed_constraints(text, table)]
    at_least = _limits(arguments.at_least, table.names, table.names)
    at_most = _limits(arguments.at_most, table.names, table.names)
    restated = [*typed, *_as_constraints(at_least, at_most, ())]
    kept = [rest for own in model.constraints for rest in _not_restated(own, restated)]
    apart = model.objectives if whole_front and not model.seeks_chance else ()
    constraints = [*kept, *typed, *_as_constraints(at_least, at_most, apart)]
    model = replace(model, constraints=checked_constraints(constraints, model.space, table.names))
    if model.seeks_chance and restated:
        goals = goals_for((), (), None, stated_specification(model))
        model = replace(view_of(model, goals.objectives), **goals._asdict())
    return Study(source=model, at_least=_among(at_least, apart), at_most=_among(at_most, apart))


def _check_percents(table: Table, arguments: Namespace) -> None:
    for flag in (*_VALUE_FLAGS, *_AMOUNT_FLAGS):
        for entry in getattr(arguments, flag, ()):
            check_percent(table, entry, relative=flag in _AMOUNT_FLAGS)


def _limits(entries: Sequence[str], names: Sequence[str], used: Sequence[str]) -> dict[str, float]:
    """Entries `NAME=VALUE` under the `names` of the columns. A pattern stands for those `used`, if it fits any."""
    limits: dict[str, float] = {}
    for name, value in assignments(entries, names, typed_number).items():
        is_pattern = not matches(name, names, patterns=False)
        among = used if is_pattern and matches(name, used) else names
        limits |= dict.fromkeys(expand([name], list(dict.fromkeys(among))), value)
    return limits


def _as_constraints(at_least: dict[str, float], at_most: dict[str, float], apart: Sequence[str]) -> list[Constraint]:
    """The limits on all columns but those kept `apart`."""
    for name in at_least.keys() & at_most.keys():
        if at_least[name] > at_most[name]:
            raise ValueError(
                f"{name!r} cannot be at least {at_least[name]:g} and at most {at_most[name]:g}. Are they swapped?"
            )
    names = [name for name in at_least | at_most if name not in apart]
    return [range_constraint(name, at_least.get(name, -np.inf), at_most.get(name, np.inf)) for name in names]


def _among(limits: dict[str, float], names: Sequence[str]) -> dict[str, float]:
    return {name: value for name, value in limits.items() if name in names}


def _not_restated(own: Constraint, restated: Sequence[Constraint]) -> list[Constraint]:
    """What is left of a model's `own` constraint without the sides that are `restated`."""
    if isinstance(own, Linear):
        return [own]
    low, high = ends(own)
    for other in restated:
        if not isinstance(other, Linear) and other.column == own.column:
            low, high = np.where(np.isfinite(ends(other)), [-np.inf, np.inf], [low, high])
    return [range_constraint(own.column, low, high)] if np.isfinite([low, high]).any() else []
