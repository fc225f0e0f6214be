"""Kinds of parameter that a user states in part, completed from the table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from jaxfront.fitting.options import Kind
from jaxfront.space.parameters import (
    Categorical,
    Integer,
    Levels,
    Parameter,
    Real,
    inferred_parameter,
    stated_parameter,
)
from jaxfront.tables.select import Declared
from jaxfront.tables.table import Table


def declared_labels(kinds: Mapping[str, Kind]) -> Declared:
    """Which of the stated parameters are categories, and with which labels."""
    declared: dict[str, Sequence[object] | None] = {}
    for name, entry in kinds.items():
        if isinstance(entry, type):
            declared[name] = () if entry is Categorical else None
        else:
            kind = stated_parameter(name, entry)
            declared[name] = kind.labels if isinstance(kind, Categorical) else None
    return declared


def completed_kinds(table: Table, stated: Mapping[str, Kind], log: Sequence[str]) -> dict[str, Kind]:
    """`stated` with each bare kind given its column's range or values, and with those in `log` on a log scale."""
    kinds: dict[str, Kind] = {name: entry for name, entry in stated.items() if not isinstance(entry, type)}
    for name in dict.fromkeys([*stated, *log]):
        try:
            if name not in kinds and len(table.rows):
                kinds[name] = _from_column(stated.get(name), table[name])
            if name in kinds and name in log:
                kind = stated_parameter(name, kinds[name])
                if isinstance(kind, Categorical):
                    raise ValueError("a category has no log scale.")
                kinds[name] = replace(kind, log=True)
        except ValueError as error:
            raise ValueError(f"Parameter {name!r}: {error}") from None
    return kinds


def _from_column(kind: Kind | None, column: np.ndarray) -> Parameter:
    if kind is None or kind is Categorical:
        return inferred_parameter(column)
    if kind is Levels:
        return Levels(column.tolist())
    if kind is Real:
        return Real(column.min().item(), column.max().item())
    if kind is Integer:
        return Integer(column.min().item(), column.max().item())
    raise ValueError(f"{kind!r} is no kind of parameter; expected Real, Integer, Levels or Categorical.")
