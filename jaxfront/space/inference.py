"""The space of a table: what the user states, and for the rest what the columns suggest."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxfront.interface.arguments import numbers
from jaxfront.interface.sizes import MAX_VALUE
from jaxfront.space.names import expand, per_name
from jaxfront.space.parameters import (
    Categorical,
    Levels,
    Parameter,
    Real,
    inferred_parameter,
    stated_parameter,
)
from jaxfront.space.space import LAYOUT, Space, stated_bounds

_WRITTEN_NUMBER = re.compile(r"[-+$€£]*\d[\d.,:/ -]*[%€]?")  # also times and dates


def make_space(
    columns: Mapping[str, np.ndarray], bounds: Any, space: Any, *, infer: bool, summed: Sequence[str]
) -> Space:
    """The space of the parameters in `columns` (n,).

    `space` wins over `bounds`, and both over the data. Numbers that neither states are reals over their range,
    unless `infer`. The parameters in `summed` stand in a linear constraint, so they keep a linear scale.
    """
    names = list(columns)
    if isinstance(bounds, Space):
        space = space or bounds
        bounds = None
    if isinstance(space, Space):
        space = dict(zip(space.names, space.kinds, strict=True))
    entries = per_name(space, names, "space")
    ranges = _ranges(bounds, columns)
    linear = expand(summed, names, option="A linear constraint")
    kinds = []
    for j, (name, column) in enumerate(columns.items()):
        kind = ranges[j] if entries[j] is None else stated_parameter(name, entries[j])
        if not isinstance(kind, Categorical) and (kind is not None or column.dtype != object):
            column = _finite(name, column)
        if kind is not None:
            _check_stated(name, kind, entries[j], column)
        elif infer:
            kind = inferred_parameter(column, allow_log=name not in linear)
        elif column.dtype == object:
            _refuse_written_numbers(name, column)
            kind = inferred_parameter(column)
        else:
            kind = Real(column.min(), column.max())
        kinds.append(kind)
    return Space(names=tuple(names), kinds=tuple(kinds))


def _finite(name: str, column: np.ndarray) -> np.ndarray:
    values = numbers(column, f"The parameter {name!r}")
    if (wrong := ~(np.abs(values) <= MAX_VALUE)).any():
        raise ValueError(
            f"The parameter {name!r} is {values[wrong][0]} in row {wrong.argmax()} of x; expected a finite number "
            f"within ±{MAX_VALUE:g}. Only objectives may hold NaN."
        )
    return values


def _refuse_written_numbers(name: str, column: np.ndarray) -> None:
    """As categories, cells such as "12%" or "0:10:00" that hardly repeat would say nothing."""
    cells = set(map(str, column))
    if len(cells) > max(2, len(column) / 2) and all(map(_WRITTEN_NUMBER.fullmatch, cells)):
        raise ValueError(
            f"The parameter {name!r} holds cells such as {str(column[0])!r}, and most rows have their own. Convert "
            "them to numbers, or let fit_table read them. If they are categories, state them with space=."
        )


def _ranges(bounds: Any, columns: Mapping[str, np.ndarray]) -> list[Parameter | None]:
    names = list(columns)
    if bounds is None or isinstance(bounds, Mapping):
        pairs = per_name(bounds, names, "bounds")
        return [
            None if pair is None else stated_parameter(name, tuple(pair) if np.shape(pair) == (2,) else pair)
            for name, pair in zip(names, pairs, strict=True)
        ]
    if len(names) == 1 and np.shape(np.asarray(bounds, dtype=object)) == (2,):
        bounds = [bounds]
    kinds = stated_bounds(bounds)
    if len(kinds) != len(names):
        raise ValueError(f"bounds has {len(kinds)} entries for the {len(names)} parameters {names}. {LAYOUT}")
    if len(names) == 2 and not any(isinstance(entry, Parameter) for entry in bounds):
        # Only with two parameters do both layouts have the same shape; the data tell them apart.
        x = np.column_stack([_finite(name, column) for name, column in columns.items()])
        box = np.asarray(bounds, float)
        as_given, transposed = (((x >= low) & (x <= high)).all(axis=1).mean() for low, high in (box.T, box))
        if as_given < 0.5 and transposed > 0.9:
            raise ValueError(f"Most rows lie outside bounds={box.tolist()}, but inside its transpose. {LAYOUT}")
    return list(kinds)


def _check_stated(name: str, kind: Parameter, entry: Any, column: np.ndarray) -> None:
    if isinstance(kind, Categorical):
        return
    if kind.low == kind.high and np.ptp(column):
        raise ValueError(
            f"{name!r} is stated as the one value {kind.low:g}, but it varies in the data. State its range, and hold "
            f"it with dense_front(model, fixed={{{name!r}: {kind.low:g}}})."
        )
    pair = isinstance(kind, Levels) and isinstance(entry, list | np.ndarray) and len(entry) == 2
    if pair and ((column > kind.low) & (column < kind.high)).any():
        raise ValueError(
            f"{name!r} is given as the list {entry}, which means just those two values, but the data lie between "
            f"them. For a range write the tuple ({kind.low:g}, {kind.high:g}); for two values, Levels({list(entry)})."
        )
