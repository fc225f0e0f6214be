"""Kinds of parameter that a user states in part, completed from the table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jaxfront.space.parameters import (
    Categorical,
    Integer,
    Levels,
    Parameter,
    Real,
    inferred_parameter,
    stated_parameter,
)
from jaxfront.tables.table import Table


def declared_labels(space: Mapping[str, Any]) -> dict[str, Sequence[Any] | None]:
    """For each stated parameter its labels (none if the table is to give them), or None if it is a number."""
    kinds = {name: entry if isinstance(entry, type) else stated_parameter(name, entry) for name, entry in space.items()}
    return {
        name: () if kind is Categorical else kind.labels if isinstance(kind, Categorical) else None
        for name, kind in kinds.items()
    }


def completed_kinds(table: Table, space: Mapping[str, Any], log: Sequence[str], bounds: Any) -> dict[str, Any]:
    """`space` with each bare kind given its column's range or values, and with those in `log` on a log scale."""
    kinds = {name: entry for name, entry in space.items() if not isinstance(entry, type)}
    if log and bounds is not None:
        raise ValueError("log= goes with space=, not with bounds=. Give the ranges as space={name: (low, high)}.")
    for name in [*space, *log]:
        try:
            if name not in kinds and len(table.rows):
                kinds[name] = _from_column(space.get(name), table[name])
            if name in kinds and name in log:
                kind = stated_parameter(name, kinds[name])
                if isinstance(kind, Categorical):
                    raise ValueError("a category has no log scale.")
                kinds[name] = replace(kind, log=True)
        except ValueError as error:
            raise ValueError(f"Parameter {name!r}: {error}") from None
    return kinds


def _from_column(kind: type | None, column: np.ndarray) -> Parameter:
    if kind is None or kind is Categorical:
        return inferred_parameter(column)
    if kind is Levels:
        return Levels(column.tolist())
    if kind is Real or kind is Integer:
        return kind(column.min().item(), column.max().item())
    raise ValueError(f"{kind.__name__} is no kind of parameter; expected Real, Integer, Levels or Categorical.")
