"""What users type after a flag, as the values that the library takes."""

import csv
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from jaxfront.fitting.options import Kind
from jaxfront.space.names import by_name, matches
from jaxfront.space.parameters import Categorical, Integer, Levels, Parameter, Real
from jaxfront.space.space import Space
from jaxfront.tables.labels import spelled
from jaxfront.tables.numbers import readings
from jaxfront.tables.where import split_condition, typed_number

Value = TypeVar("Value")


def assignments(entries: Sequence[str], names: Sequence[str], read: Callable[[str, str], Value]) -> dict[str, Value]:
    """Entries `NAME=VALUE` by name. `read` takes the value and, for its errors, the entry."""
    values = {}
    for entry in entries:
        name, text = _split(entry, names)
        values[name] = read(text, entry)
    return values


def numbers_by_name(entries: Sequence[str], names: Sequence[str], among: str) -> dict[str, float] | None:
    """`assignments` of numbers, under the `names` themselves."""
    return by_name(assignments(entries, names, typed_number), names, among) or None


def fixed_values(entries: Sequence[str], space: Space) -> dict[str, object] | None:
    """`--fixed` as numbers and labels of `space`."""
    fixed = by_name(assignments(entries, space.names, lambda text, _: text), space.names, "parameters")
    for name, text in fixed.items():
        kind = space[name]
        fixed[name] = spelled(text, kind.labels) if isinstance(kind, Categorical) else typed_number(text, name)
    return fixed or None


def _split(entry: str, names: Sequence[str]) -> tuple[str, str]:
    if "=" in entry:
        name, sign, value = split_condition(entry, names)
        if sign in ("=", "==") and value:
            return name, value
    raise ValueError(f"{entry!r} is not of the form NAME=VALUE. Put it in quotes if it has spaces.")


def stated_space(arguments: Namespace, names: Sequence[str]) -> dict[str, Kind]:
    """What `--real`, `--integer`, `--levels` and `--categorical` state of the columns `names`."""
    flags: dict[type[Parameter], list[str]] = {
        Real: arguments.real,
        Integer: arguments.integer,
        Levels: arguments.levels,
        Categorical: arguments.categorical,
    }
    space: dict[str, Kind] = {}
    for kind, entries in flags.items():
        for entry in entries:
            name, stated = _kind(kind, entry, names)
            if space.setdefault(name, stated) != stated:
                raise ValueError(f"{name!r} is given two kinds or ranges. State each parameter once.")
    return space


def _kind(kind: type[Parameter], entry: str, names: Sequence[str]) -> tuple[str, Kind]:
    if "=" not in entry or matches(entry, names, patterns=False):
        return entry, kind
    name, text = _split(entry, names)
    if kind is Categorical:
        return name, Categorical(_listed(text))
    if kind is Levels:
        return name, Levels([typed_number(value, entry) for value in _listed(text)])
    ends, step = text.rsplit(":", 1) if text.count(":") == 2 else (text, "")
    low, high = open_range(ends, entry)
    if low is None or high is None:
        raise ValueError(f"{entry!r}: a parameter's range needs both ends, as in 30:110.")
    stated = kind(low, high)  # type: ignore[call-arg, arg-type]
    return name, replace(stated, step=typed_number(step, entry)) if step else stated  # type: ignore[arg-type]


def _listed(text: str) -> list[str]:
    return [part.strip() for part in next(csv.reader([text], skipinitialspace=True))]


def number_or_column(text: str, entry: str) -> float | str:
    """The number that `text` of `entry` spells, or else `text` as the name of a column."""
    return typed_number(text, entry) if readings(text) else text


def open_range(text: str, entry: str) -> tuple[float | None, ...]:
    """The ends in `text` of `entry`, as LOW:HIGH. One that is left out is None."""
    if text.count(":") != 1:
        raise ValueError(f"{entry!r}: {text!r} is no range. Write LOW:HIGH, as in 0:100.")
    return tuple(typed_number(end, entry) if end.strip() else None for end in text.split(":"))
