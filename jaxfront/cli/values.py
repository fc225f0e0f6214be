"""What users type after a flag, as the values that the library takes."""

import csv
import re
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any

from jaxfront.space.constraints import AtLeast, AtMost, Constraint, Linear
from jaxfront.space.names import by_name, listing, matches, resolve
from jaxfront.space.parameters import Categorical, Integer, Levels, Real
from jaxfront.space.space import Space
from jaxfront.tables.dataset import Dataset, make_dataset
from jaxfront.tables.labels import spelled
from jaxfront.tables.numbers import readings
from jaxfront.tables.read import read_table
from jaxfront.tables.where import split_condition, typed_number

_FACTOR = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"


def dataset_of(arguments: Namespace) -> Dataset:
    """The table, read and selected as the flags that `analyze` and `suggest` share say."""
    a = arguments
    wanted = [*a.parameters, *a.minimize, *a.maximize]
    table = read_table(a.table, wanted, sheet=a.sheet, encoding=a.encoding, decimal=a.decimal)
    names, space = table.names, dict[str, Any]()
    for kind, entries in {Real: a.real, Integer: a.integer, Levels: a.levels, Categorical: a.categorical}.items():
        for name, stated in (_kind(kind, entry, names) for entry in entries):
            if space.setdefault(name, stated) != stated:
                raise ValueError(f"{name!r} is given two kinds or ranges. State each parameter once.")
    return make_dataset(
        table,
        parameters=a.parameters,
        minimize=a.minimize,
        maximize=a.maximize,
        space=space,
        log=a.log,
        constraints=[constraint(text, names) for text in a.constraint],
        where=a.where,
        limits=assignments(a.limits, names, _open_range),
        noise_std=assignments(
            a.noise, names, lambda text, entry: typed_number(text, entry) if readings(text) else text
        ),
        seed=a.seed,
    )


def assignments(
    entries: Sequence[str], names: Sequence[str], read: Callable[[str, str], Any] = typed_number
) -> dict[str, Any] | None:
    """Entries `NAME=VALUE` by name, or None without any. `read` takes the value and, for its errors, the entry."""
    pairs = ((*_split(entry, names), entry) for entry in entries)
    return {name: read(text, entry) for name, text, entry in pairs} or None


def numbers_by_name(entries: Sequence[str], names: Sequence[str], among: str) -> dict[str, float] | None:
    """`assignments` of numbers, under the `names` themselves."""
    return by_name(assignments(entries, names) or {}, names, among) or None


def fixed_values(entries: Sequence[str], space: Space) -> dict[str, Any] | None:
    """`--fixed` as numbers and labels of `space`."""
    fixed = by_name(assignments(entries, space.names, lambda text, _: text) or {}, space.names, "parameters")
    for name, text in fixed.items():
        kind = space[name]
        fixed[name] = spelled(text, kind.labels) if isinstance(kind, Categorical) else typed_number(text, name)
    return fixed or None


def constraint(text: str, names: Sequence[str]) -> Constraint:
    """A limit on one of the columns `names`, or on a weighted sum of them.

    >>> print(constraint("gain+ < 80", ["Gain+"]), "and", constraint("a-b - 2*b = 1", ["a", "b", "a-b"]))
    Gain+ ≤ 80 and 1·a-b + -2·b = 1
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
    return (AtMost if sign[0] == "<" else AtLeast)(resolve(left, names), value)


def _weights(total: str, names: Sequence[str]) -> dict[str, float]:
    # Names may hold signs themselves, so they are matched as they stand, the longest first.
    spellings = "|".join(re.escape(name) for name in sorted(filter(None, names), key=len, reverse=True))
    term = re.compile(rf"\s*([-+]?)\s*(?:({_FACTOR})\s*\*?\s*)??({spellings})\s*(?=[-+]|$)", re.IGNORECASE)
    weights: dict[str, float] = {}
    at = 0
    while at < len(total) or not weights:
        if not (found := term.match(total, at)):
            raise ValueError(
                f"{total!r} is neither a column nor a sum of them such as a+2*b. The columns are {listing(names)}."
            )
        name, at = resolve(found[3], names), found.end()
        weights[name] = weights.get(name, 0) + float(found[1] + (found[2] or "1"))
    return weights


def _split(entry: str, names: Sequence[str]) -> tuple[str, str]:
    name, sign, value = split_condition(entry, names) if "=" in entry else (entry, "", "")
    if sign not in ("=", "==") or not value:
        raise ValueError(f"{entry!r} is not of the form NAME=VALUE. Put it in quotes if it has spaces.")
    return name, value


def _kind(kind: Any, entry: str, names: Sequence[str]) -> tuple[str, Any]:
    if "=" not in entry or matches(entry, names, patterns=False):
        return entry, kind
    name, text = _split(entry, names)
    if kind is Categorical or kind is Levels:
        listed = [part.strip() for part in next(csv.reader([text], skipinitialspace=True))]
        return name, Categorical(listed) if kind is Categorical else Levels([typed_number(v, entry) for v in listed])
    ends = _open_range(text, entry)
    if None in ends:
        raise ValueError(f"{entry!r}: a parameter's range needs both ends, as in 30:110.")
    return name, kind(*ends)


def _open_range(text: str, entry: str) -> tuple[float | None, ...]:
    if text.count(":") != 1:
        raise ValueError(f"{entry!r}: {text!r} is no range. Write LOW:HIGH, as in 0:100.")
    return tuple(typed_number(end, entry) if end.strip() else None for end in text.split(":"))
