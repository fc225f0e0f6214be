"""An Optuna study as a table, with the directions and the space that only the study knows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxfront.space.names import by_name, expand
from jaxfront.space.parameters import Categorical, Integer, Levels, Parameter, Real
from jaxfront.tables.dataset import name_list
from jaxfront.tables.table import Table, objects

_MAX_LEVELS = 1000  # a finer grid is taken as a range


def is_study(given: Any) -> bool:
    """Whether `given` is an Optuna study, without importing Optuna."""
    return hasattr(given, "get_trials") and hasattr(given, "directions")


def study_table(study: Any) -> Table:
    """The completed trials, by their numbers: parameters, values and user attributes under their own names."""
    trials, objectives = study.get_trials(deepcopy=False), _objectives(study)
    # Optuna's own export would read a choice of None as a blank.
    rows = [
        {**trial.user_attrs, **dict(zip(objectives, trial.values or (), strict=False)), **trial.params}
        for trial in trials
    ]
    parameters = dict.fromkeys(name for trial in trials for name in trial.params)
    if shared := [name for name in objectives if name in parameters]:
        raise ValueError(f"The study has both a parameter and a metric called {shared[0]!r}. Rename the metric.")
    names = tuple(dict.fromkeys([*parameters, *objectives, *(name for row in rows for name in row)]))
    columns = tuple(objects([_cell(row.get(name, "")) for row in rows]) for name in names)
    table = Table(names, columns, np.array([trial.number for trial in trials], dtype=int))
    unfinished = np.array([trial.state.name != "COMPLETE" for trial in trials], dtype=bool)
    if unfinished.all():
        raise ValueError("The study has no COMPLETE trial; a model needs at least 2.")
    return table.without(unfinished, "the trial is not COMPLETE")


def study_defaults(
    study: Any, roles: Mapping[str, Any], space: Mapping[str, Any] | None, bounds: Any
) -> tuple[dict[str, Any], dict[str, Any]]:
    """`fit_table`'s roles and space, with what the user left open taken from the study."""
    distributions: dict[str, list[Any]] = {}
    for trial in study.get_trials(deepcopy=False):
        for name, distribution in trial.distributions.items():
            distributions.setdefault(name, []).append(distribution)
    parameters = expand(name_list(roles["parameters"]), [*distributions], among="parameters") or [*distributions]
    minimize, maximize = name_list(roles["minimize"]), name_list(roles["maximize"])
    if not minimize and not maximize:
        for name, direction in zip(_objectives(study), study.directions, strict=True):
            (maximize if direction.name == "MAXIMIZE" else minimize).append(name)
    bounded = (
        by_name(bounds, parameters, "parameters") if isinstance(bounds, Mapping) else parameters * (bounds is not None)
    )
    kinds = {name: _kind(distributions[name]) for name in parameters if name not in bounded}
    roles = {"parameters": parameters, "minimize": minimize, "maximize": maximize}
    return roles, kinds | by_name(space or {}, parameters, "parameters")


def _objectives(study: Any) -> list[str]:
    count = len(study.directions)
    return study.metric_names or (["value"] if count == 1 else [f"values_{j}" for j in range(count)])


def _cell(value: Any) -> Any:
    return value if isinstance(value, str | int | float) else str(value)


def _kind(distributions: list[Any]) -> Parameter:
    """The kind that covers a parameter's distributions, whose ranges may change between trials."""
    first = distributions[0]
    if hasattr(first, "choices"):
        return Categorical(first.choices)
    low, high = min(d.low for d in distributions), max(d.high for d in distributions)
    if first.step not in (None, 1) and (steps := round((high - low) / first.step)) < _MAX_LEVELS:
        return Levels([float(f"{value:.12g}") for value in np.linspace(low, high, steps + 1)])
    return Integer(low, high, first.log) if first.step == 1 and not low % 1 else Real(low, high, first.log)
