"""An Optuna study as a table, with the directions and the space that only the study knows."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, Protocol, runtime_checkable

import numpy as np

from jaxfront.space.parameters import Categorical, Integer, Parameter, Real
from jaxfront.tables.cells import objects
from jaxfront.tables.labels import labels
from jaxfront.tables.table import Table
from jaxfront.tables.trials import with_states, with_usable_constraints

# Optuna is not a dependency, so its trials and distributions have no types here.
Trial = Any
Distribution = Any


@runtime_checkable
class OptunaStudy(Protocol):
    """What is read of an `optuna.Study`."""

    @property
    def directions(self) -> Sequence[Any]:
        """One for each objective."""

    @property
    def metric_names(self) -> list[str] | None:
        """The objectives' names, if they were given."""

    def get_trials(self, deepcopy: bool = True) -> Sequence[Trial]:
        """Every trial, by its number."""


def study_table(study: OptunaStudy) -> Table:
    """The trials by their numbers: parameters, values, constraints and user attributes under their own names."""
    trials = study.get_trials(deepcopy=False)
    if not any(trial.state.name == "COMPLETE" for trial in trials):
        raise ValueError("The study has no COMPLETE trial; a model needs at least 2.")
    objectives = list(study_directions(study))
    parameters = dict.fromkeys(name for trial in trials for name in trial.params)
    constraints = dict.fromkeys(name for trial in trials for name in _constraints(trial))
    if shared := [name for name in (*objectives, *constraints) if name in parameters]:
        raise ValueError(f"The study has both a parameter and a metric called {shared[0]!r}. Rename the metric.")

    # Optuna's own export would write a choice of None as a blank.
    rows = [_row(trial, objectives, parameters) for trial in trials]
    names = tuple(dict.fromkeys([*parameters, *objectives, *constraints, *(name for row in rows for name in row)]))
    table = Table(
        names=names,
        columns=tuple(objects([_cell(row.get(name, "")) for row in rows]) for name in names),
        rows=np.array([trial.number for trial in trials], dtype=int),
        constrained=tuple(constraints),
    )
    return with_usable_constraints(with_states(table, [trial.state.name for trial in trials]))


def study_directions(study: OptunaStudy) -> dict[str, bool]:
    """Whether each objective is maximised."""
    count = len(study.directions)
    names = study.metric_names or (["value"] if count == 1 else [f"values_{j}" for j in range(count)])
    return {name: direction.name == "MAXIMIZE" for name, direction in zip(names, study.directions, strict=True)}


def study_distributions(study: OptunaStudy, table: Table) -> dict[str, list[Distribution]]:
    """The distributions of each parameter of the completed trials in `table`. A range may change between trials."""
    numbers = set(table.rows.tolist())
    distributions = defaultdict(list)
    for trial in study.get_trials(deepcopy=False):
        if trial.number in numbers and trial.state.name == "COMPLETE":
            for name, distribution in trial.distributions.items():
                distributions[name].append(distribution)
    return distributions


def covering_kind(name: str, distributions: Sequence[Distribution]) -> Parameter:
    """The kind that covers a parameter's `distributions`."""
    first = distributions[0]
    if hasattr(first, "choices"):
        if not all(choice is None or isinstance(choice, str | int | float) for choice in first.choices):
            raise ValueError(f"The choices of {name!r} are {first.choices}; expected texts, numbers or None.")
        if "" in first.choices:
            raise ValueError(f"{name!r} has the choice '', which cannot be told from a blank. Give it a name.")
        return Categorical(first.choices)

    low = min(distribution.low for distribution in distributions)
    high = max(distribution.high for distribution in distributions)
    if not all(_on_one_grid(first, other) for other in distributions):
        raise ValueError(f"The step of {name!r} changes between trials. State the values to use with space=.")
    if _is_dependent([(distribution.low, distribution.high) for distribution in distributions]):
        raise ValueError(
            f"The range of {name!r} differs from trial to trial, so it may depend on other parameters. Fit one branch "
            f"with where=, or state the whole range with space={{{name!r}: ...}} and the rule with constraints=."
        )
    if isinstance(low, int):
        return Integer(low, high, log=first.log, step=first.step)
    return Real(low, high, log=first.log, step=first.step)


def narrowed(kind: Parameter, table: Table, name: str) -> Parameter:
    """`kind` with only the labels or the range that the rows of `table` have, for a model of one branch."""
    if isinstance(kind, Categorical):
        present = labels(table, name, kind.labels).tolist()
        return Categorical([label for label in kind.labels if label in present])
    assert isinstance(kind, Real | Integer)
    values = [cell for cell in table[name] if cell != ""]
    return replace(kind, low=min(values), high=max(values))


def _row(trial: Trial, objectives: Sequence[str], parameters: Mapping[str, None]) -> dict[str, object]:
    attributes = {name: value for name, value in trial.user_attrs.items() if name not in parameters}
    if trial.state.name != "COMPLETE":
        # An enqueued trial has its settings here until it asks for them.
        return attributes | trial.system_attrs.get("fixed_params", {}) | trial.params
    return attributes | dict(zip(objectives, trial.values, strict=True)) | _constraints(trial) | trial.params


def _constraints(trial: Trial) -> dict[str, float]:
    """The values that are at most 0 in a feasible trial."""
    # Before Optuna 5 there is only the list that a sampler's `constraints_func` returned.
    listed = dict(enumerate(trial.system_attrs.get("constraints") or ()))
    return {f"constraint_{key}": value for key, value in getattr(trial, "constraints", listed).items()}


def _cell(value: object) -> object:
    if isinstance(value, np.generic):
        value = value.item()
    return value if isinstance(value, str | int | float) else str(value)


def _on_one_grid(first: Distribution, other: Distribution) -> bool:
    if first.step != other.step:
        return False
    return first.step is None or abs(math.remainder(other.low - first.low, first.step)) < 1e-8 * first.step


def _is_dependent(ranges: Sequence[tuple[float, float]]) -> bool:
    """Whether a range comes back or most trials have their own. One that a user changed stays for a run of trials."""
    runs = len(list(groupby(ranges)))
    return runs > len(set(ranges)) or runs > max(2, len(ranges) / 2)
