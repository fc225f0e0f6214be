"""Finding the columns that a user means."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

_OPTUNA_PREFIX = re.compile(r"^(params|values?|user attrs) ")
_LISTED = 60


def fold(text: str) -> str:
    """The text without its letter case, and with runs of spaces and underscores as one space."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", text).casefold()).strip()


def matches(wanted: str, names: Sequence[str], *, patterns: bool = True) -> list[str]:
    """The names that `wanted` stands for, by the strictest rule that finds any.

    A literal name wins over a pattern, so `a[1]` is a column before it is a glob.

    >>> matches("A[1]", ["a1", "a[1]"]), matches("x?", ["X1", "X2", "y"])
    (['a[1]'], ['X1', 'X2'])
    """
    folded = fold(wanted)
    rules = [
        lambda name: name == wanted,
        lambda name: fold(name) == folded,
        lambda name: _OPTUNA_PREFIX.sub("", fold(name)) == _OPTUNA_PREFIX.sub("", folded),
    ]
    if patterns:
        rules += [lambda name: fnmatchcase(name, wanted), lambda name: fnmatchcase(fold(name), folded)]
    for rule in rules:
        if found := [name for name in names if name and rule(name)]:
            return found
    return []


def resolve(wanted: str, names: Sequence[str], *, among: str = "columns") -> str:
    """The one name that `wanted` spells. `among` says what the names are, for the error."""
    found = matches(str(wanted), names, patterns=False)
    if len(found) > 1:
        raise ValueError(f"{wanted!r} could be any of the {among} {listing(found)}. Give them names that differ.")
    if not found:
        raise _unknown(wanted, names, among)
    return found[0]


def expand(wanted: Iterable[str], names: Sequence[str], *, among: str = "columns") -> list[str]:
    """Every name that the names and glob patterns in `wanted` stand for, each once, in their order."""
    chosen: list[str] = []
    for entry in map(str, wanted):
        literal = matches(entry, names, patterns=False)
        found = [entry] if literal else matches(entry, names)
        if not found:
            raise _unknown(entry, names, among)
        chosen += [resolve(name, names, among=among) for name in found]
    return list(dict.fromkeys(chosen))


def by_name(given: Mapping[Any, Any], names: Sequence[str], among: str) -> dict[str, Any]:
    """`given` under the `names` that its keys stand for. A later key wins over an earlier one."""
    if not isinstance(given, Mapping):
        raise ValueError(f"Got {given!r}; expected a mapping from the names of {among} to values.")
    return {name: value for key, value in given.items() for name in expand([key], names, among=among)}


def listing(names: Iterable[object]) -> str:
    """Names for a message: quoted, and cut short when there are very many."""
    quoted = [repr(name) for name in names if name != ""]
    more = f" and {len(quoted) - _LISTED} more" if len(quoted) > _LISTED else ""
    return ", ".join(quoted[:_LISTED]) + more


def _unknown(wanted: str, names: Sequence[str], among: str) -> ValueError:
    return ValueError(f"{wanted!r} matches none of the {among}, which are {listing(names)}.")
