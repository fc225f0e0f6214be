"""What users type after a flag, as the values that the library takes."""

import csv
import re
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from jaxfront.fitting.options import Kind
from jaxfront.space.constraints import AtLeast, AtMost, Constraint, Linear
from jaxfront.space.names import by_name, listing, matches, resolve
from jaxfront.space.parameters import Categorical, Integer, Levels, Parameter, Real
from jaxfront.space.space import Space
from jaxfront.tables.dataset import Dataset, make_dataset
from jaxfront.tables.labels import spelled
from jaxfront.tables.numbers import readings
from jaxfront.tables.read import read_table
from jaxfront.tables.where import check_percent, split_condition, typed_number

Value = TypeVar("Value")

_VALUE_FLAGS = ("constraint", "fixed", "real", "levels", "limits", "at_least", "at_most", "ref")
_AMOUNT_FLAGS = ("perturbation", "tolerance", "noise")
_FACTOR = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*\*?\s*", re.IGNORECASE)


def dataset_of(arguments: Namespace) -> Dataset:
    """The table, read and selected as the flags that `analyze` and `suggest` share say."""
    table = read_table(
        arguments.table,
        [*arguments.parameters, *arguments.minimize, *arguments.maximize],
        sheet=arguments.sheet,
        encoding=arguments.encoding,
        decimal=arguments.decimal,
    )
    for flag in (*_VALUE_FLAGS, *_AMOUNT_FLAGS):
        for entry in getattr(arguments, flag, ()):
            check_percent(table, entry, relative=flag in _AMOUNT_FLAGS)
    return make_dataset(
        table,
        parameters=arguments.parameters,
        minimize=arguments.minimize,
        maximize=arguments.maximize,
        space=_space(arguments, table.names),
        log=arguments.log,
        constraints=[constraint(text, table.names) for text in arguments.constraint],
        where=arguments.where,
        limits=assignments(arguments.limits, table.names, _open_range),
        noise_std=assignments(arguments.noise, table.names, _number_or_column),
        noise=arguments.noise_model,
        failed=arguments.failed,
        outliers=arguments.outliers,
        mixtures=arguments.mixtures,
        seed=arguments.seed,
    )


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


def constraint(text: str, names: Sequence[str]) -> Constraint:
    """A limit on one of the columns `names`, or on a weighted sum of them.

    >>> print(constraint("gain+ < 80", ["Gain+"]), "and", constraint("a-b - 2*b = 1", ["a", "b", "a-b"]))
    Gain+ <= 80 and 1·a-b + -2·b = 1
    """
    left, sign, right = split_condition(text, names)
    if sign == "!=":
        raise ValueError(f"{text!r}: a constraint takes <=, >= or =. To leave rows out, use --where.")
    value = typed_number(right, text)
    if not matches(left, names, patterns=False):
        side = {"<": "at_most", ">": "at_least", "=": "equals"}[sign[0]]
        return Linear(_weights(left, names), **{side: value})
    if sign[0] == "=":
        raise ValueError(f"{text!r}: a single column takes <= or >=. To hold a parameter, use --fixed.")
    column = resolve(left, names)
    return AtMost(column, value) if sign[0] == "<" else AtLeast(column, value)


def _weights(total: str, names: Sequence[str]) -> dict[str, float]:
    """The weight of each column in a sum such as `a - 2*b`."""
    weights: dict[str, float] = {}
    rest = total.strip()
    while rest or not weights:
        # Names may hold signs themselves, so the longest term that spells one is taken.
        ends = [len(rest), *(sign.start() for sign in reversed(list(re.finditer(r"[-+]", rest))))]
        for end in ends:
            if term := _term(rest[:end], names):
                break
        else:
            raise ValueError(
                f"{total!r} is neither a column nor a sum of them such as a+2*b. The columns are {listing(names)}."
            )
        name, weight = term
        weights[name] = weights.get(name, 0) + weight
        rest = rest[end:]
    return weights


def _term(text: str, names: Sequence[str]) -> tuple[str, float] | None:
    """The column and weight in a term such as `- 2*b`, if it is one."""
    sign = -1.0 if text.startswith("-") else 1.0
    unsigned = re.sub(r"^[-+]", "", text).strip()
    splits = [(text.strip(), 1.0), (unsigned, sign)]
    if factor := _FACTOR.match(unsigned):
        splits.append((unsigned[factor.end() :], sign * float(factor[1])))
    for name, weight in splits:
        if matches(name, names, patterns=False):
            return resolve(name, names), weight
    return None


def _split(entry: str, names: Sequence[str]) -> tuple[str, str]:
    if "=" in entry:
        name, sign, value = split_condition(entry, names)
        if sign in ("=", "==") and value:
            return name, value
    raise ValueError(f"{entry!r} is not of the form NAME=VALUE. Put it in quotes if it has spaces.")


def _space(arguments: Namespace, names: Sequence[str]) -> dict[str, Kind]:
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
    low, high = _open_range(ends, entry)
    if low is None or high is None:
        raise ValueError(f"{entry!r}: a parameter's range needs both ends, as in 30:110.")
    stated = kind(low, high)  # type: ignore[call-arg, arg-type]
    return name, replace(stated, step=typed_number(step, entry)) if step else stated  # type: ignore[arg-type]


def _listed(text: str) -> list[str]:
    return [part.strip() for part in next(csv.reader([text], skipinitialspace=True))]


def _number_or_column(text: str, entry: str) -> float | str:
    return typed_number(text, entry) if readings(text) else text


def _open_range(text: str, entry: str) -> tuple[float | None, ...]:
    if text.count(":") != 1:
        raise ValueError(f"{entry!r}: {text!r} is no range. Write LOW:HIGH, as in 0:100.")
    return tuple(typed_number(end, entry) if end.strip() else None for end in text.split(":"))
