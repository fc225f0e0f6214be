"""The one way in which a name that a user typed finds its column, and options that are given by name."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

import numpy as np

from jaxfront.interface.arguments import numbers
from jaxfront.interface.frames import is_series

_OPTUNA_PREFIX = re.compile(r"^(params|values?|user attrs) ")
_LISTED = 60


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    """The text without its letter case, and with runs of spaces and underscores as one space."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", text).casefold()).strip()


def matches(wanted: str, names: Sequence[str], *, patterns: bool = True) -> list[str]:
    """The names that `wanted` stands for, by the strictest rule that finds any.

    A literal name wins over a pattern, so `a[1]` is a column before it is a glob.

    >>> matches("A[1]", ["a1", "a[1]"]), matches("x?", ["X1", "X2", "y"])
    (['a[1]'], ['X1', 'X2'])
    """
    if exact := [name for name in names if name and name == wanted]:
        return exact
    folded = fold(wanted)
    bare = _OPTUNA_PREFIX.sub("", folded)
    rules = [
        lambda name: fold(name) == folded,
        lambda name: _OPTUNA_PREFIX.sub("", fold(name)) == bare,
    ]
    if patterns:
        rules += [lambda name: fnmatchcase(name, wanted), lambda name: fnmatchcase(fold(name), folded)]
    for rule in rules:
        if found := [name for name in names if name and rule(name)]:
            return found
    return []


def resolve(wanted: str, names: Sequence[str], *, among: str = "columns", option: str | None = None) -> str:
    """The one name that `wanted` spells. An error says which `option` asked, or else what the names are `among`."""
    found = matches(str(wanted), names, patterns=False)
    if len(found) > 1:
        raise ValueError(f"{wanted!r} could be any of the {among} {listing(found)}. Give them names that differ.")
    if not found:
        raise _unknown(wanted, names, among, option)
    return found[0]


def expand(
    wanted: Iterable[str], names: Sequence[str], *, among: str = "columns", option: str | None = None
) -> list[str]:
    """Every name that the names and glob patterns in `wanted` stand for, each once, in their order."""
    chosen: list[str] = []
    for entry in map(str, wanted):
        literal = matches(entry, names, patterns=False)
        found = [entry] if literal else matches(entry, names)
        if not found:
            raise _unknown(entry, names, among, option)
        chosen += [resolve(name, names, among=among) for name in found]
    return list(dict.fromkeys(chosen))


def by_name(given: Mapping[Any, Any], names: Sequence[str], among: str, option: str | None = None) -> dict[str, Any]:
    """`given` under the `names` that its keys stand for. A later key wins over an earlier pattern."""
    if not isinstance(given, Mapping):
        raise ValueError(f"Got {given!r}; expected a mapping from the names of {among} to values.")
    values = {}
    spellings: dict[str, object] = {}
    for key, value in given.items():
        for name in expand([key], names, among=among, option=option):
            values[name] = value
            if matches(str(key), names, patterns=False) and spellings.setdefault(name, key) != key:
                raise ValueError(f"{spellings[name]!r} and {key!r} both stand for {name!r}. Give it once.")
    return values


def position(name: Any, names: Sequence[str], what: str) -> int:
    """Where the name that `name` spells stands in `names`. `what` names the option, for the error."""
    return names.index(resolve(name, names, option=what))


def per_name(given: Any, names: Sequence[str], what: str, default: Any = None) -> list[Any]:
    """One entry for each name, from one value for all, a sequence or a mapping. `default` fills the gaps.

    >>> per_name({"B": 2}, ["a", "b"], "tolerance"), per_name(3, ["a", "b"], "tolerance")
    ([None, 2], [3, 3])
    """
    if is_series(given) and all(isinstance(key, str) for key in given.index):
        given = given.to_dict()
    if isinstance(given, Mapping):
        found = by_name(given, names, "columns", option=what)
        return [found.get(name, default) for name in names]
    if given is None:
        return [default] * len(names)
    if isinstance(given, str) or not (isinstance(given, Sequence) or np.ndim(given)):
        return [given] * len(names)
    if len(given) != len(names):
        raise ValueError(
            f"{what} has {len(given)} entries; expected one for each of {list(names)}, or a mapping by name."
        )
    return list(given)


def amounts(given: object, names: Sequence[str], what: str, default: np.ndarray) -> np.ndarray:
    """`per_name` for finite numbers that are not negative, with a `default` for each name."""
    entries = per_name(given, names, what)
    values = numbers([d if entry is None else entry for entry, d in zip(entries, default, strict=True)], what)
    if values.ndim != 1 or not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError(f"{what} is {given!r}; expected a finite number, zero or more, for each of {list(names)}.")
    return values


def maximize_flags(maximize: object, objectives: Sequence[str]) -> list[bool]:
    """Whether each objective is maximised, from one bool for all, one for each, or names."""
    listed = [maximize] if isinstance(maximize, str) else maximize
    if isinstance(listed, list | tuple) and all(isinstance(name, str) for name in listed):
        maximize = dict.fromkeys(listed, True)
    flags = np.asarray(per_name(maximize, objectives, "maximize", False))
    if flags.dtype != bool:
        raise ValueError(f"maximize is {maximize!r}; expected True, False, one of them per objective, or names.")
    return flags.tolist()


def checked_ref(ref: object, objectives: Sequence[str]) -> np.ndarray:
    """`ref` (m,) in the order of `objectives`."""
    point = numbers(per_name(ref, objectives, "ref"), "ref")
    if point.ndim != 1 or not np.isfinite(point).all():
        raise ValueError(f"ref is {ref!r}; expected a finite number for each of {list(objectives)}.")
    return point


def listing(names: Iterable[object]) -> str:
    """Names for a message: quoted, and cut short when there are very many."""
    quoted = [repr(name) for name in names if name != ""]
    more = f" and {len(quoted) - _LISTED} more" if len(quoted) > _LISTED else ""
    return ", ".join(quoted[:_LISTED]) + more


def _unknown(wanted: str, names: Sequence[str], among: str, option: str | None) -> ValueError:
    if option:
        return ValueError(f"{option} names {wanted!r}, which is not one of {listing(names)}.")
    return ValueError(f"{wanted!r} matches none of the {among}, which are {listing(names)}.")
