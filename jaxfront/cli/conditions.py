"""Constraints as users type them: "pressure<=80", "62<=viscosity<=68", "a+2*b=1", "b<=c"."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from jaxfront.space.constraints import AtLeast, AtMost, Between, Constraint, Linear
from jaxfront.space.names import listing, matches, resolve
from jaxfront.tables.numbers import readings
from jaxfront.tables.table import Table
from jaxfront.tables.where import check_percent, split_condition, typed_number, unquoted

_SIGN = re.compile(r"<=|>=|=<|=>|!=|==|[=<>≤≥]")
_FACTOR = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*\*?\s*", re.IGNORECASE)


class _Sum(NamedTuple):
    """One side of a comparison."""

    text: str
    weights: dict[str, float]  # by column
    constant: float


def typed_constraints(text: str, table: Table) -> tuple[Constraint, ...]:
    """What one or two comparisons of the columns of `table`, of weighted sums of them and of numbers state.

    Names may hold signs themselves, so the first reading is taken in which every side makes sense.
    """
    found = list(_SIGN.finditer(text))
    for signs in [*combinations(found[::-1], 1), *combinations(found, 2)]:
        cuts = [0, *(end for sign in signs for end in sign.span()), len(text)]
        parts = [unquoted(text[start:stop]) for start, stop in zip(cuts[::2], cuts[1::2], strict=True)]
        # A column may be called 450, as a wavelength is. It is read so only where a name usually stands.
        named = len(parts) - 2
        sides = [_side(part, text, table.names, names_first=i == named) for i, part in enumerate(parts)]
        if all(sides):
            pairs = zip(pairwise(filter(None, sides)), signs, strict=True)
            return _joined(text, [_compared(left, sign[0], right, text, table) for (left, right), sign in pairs])
    split_condition(text)
    unknown = (part for part in _SIGN.split(text) if _side(unquoted(part), text, table.names) is None)
    raise ValueError(
        f"In {text!r}, {next(unknown, text).strip()!r} is neither a column nor a sum of them such as a+2*b, "
        f"nor a number. The columns are {listing(table.names)}."
    )


def _compared(left: _Sum, sign: str, right: _Sum, text: str, table: Table) -> Linear:
    """`left` `sign` `right`, with every column on one side and the numbers on the other."""
    if sign == "!=":
        raise ValueError(f"{text!r}: a constraint takes <=, >= or =. To leave rows out, use --where.")
    direction = bool({*sign} & {*">≥"}) - bool({*sign} & {*"<≤"})
    if not left.weights:
        left, right = right, left
        direction = -direction
    check_percent(table, f"{left.text}={right.text}")
    weights = {name: left.weights.get(name, 0) - right.weights.get(name, 0) for name in left.weights | right.weights}
    if not any(weights.values()):
        raise ValueError(f"{text!r} depends on no column. The columns are {listing(table.names)}.")
    side = {-1: "at_most", 0: "equals", 1: "at_least"}[direction]
    return Linear(weights, **{side: right.constant - left.constant + 0.0})


def _joined(text: str, comparisons: list[Linear]) -> tuple[Constraint, ...]:
    """The `comparisons`, where two ends of one sum are one range, and a sum of one column is a limit on it."""
    first = comparisons[0]
    last = comparisons[-1]
    if len(comparisons) == 2 and first.coefficients == last.coefficients:
        lows = [each.at_least for each in comparisons if each.at_least is not None]
        highs = [each.at_most for each in comparisons if each.at_most is not None]
        if len(lows) != 1 or len(highs) != 1 or lows > highs:
            raise ValueError(f"{text!r} is no range. Write the lower end first, as in 62<=viscosity<=68.")
        comparisons = [Linear(first.coefficients, at_least=lows[0], at_most=highs[0])]
    return tuple(_simplest(text, comparison) for comparison in comparisons)


def _simplest(text: str, total: Linear) -> Constraint:
    if list(total.coefficients.values()) != [1]:
        return total
    (column,) = total.coefficients
    if total.at_least is not None and total.at_most is not None:
        return Between(column, total.at_least, total.at_most)
    if total.at_least is not None:
        return AtLeast(column, total.at_least)
    if total.at_most is not None:
        return AtMost(column, total.at_most)
    raise ValueError(
        f"{text!r}: a single column takes <= or >=. To hold a parameter, use --fixed; to aim at a value, --target."
    )


def _side(part: str, text: str, names: Sequence[str], *, names_first: bool = False) -> _Sum | None:
    """The number, column or sum such as `a - 2*b + 1` that `part` of the constraint `text` spells, if any."""
    if readings(part) and not (names_first and matches(part, names, patterns=False)):
        return _Sum(text=part, weights={}, constant=typed_number(part, text))
    weights: dict[str, float] = {}
    constant = 0.0
    rest = part
    while rest:
        # The longest term that spells a name is taken.
        ends = [len(rest), *(sign.start() for sign in reversed(list(re.finditer(r"[-+]", rest))))]
        term = next(((end, *reading) for end in ends for reading in _terms(rest[:end], names)), None)
        if term is None:
            return None
        end, name, weight = term
        if name is None:
            constant += weight
        else:
            weights[name] = weights.get(name, 0) + weight
        rest = rest[end:]
    return _Sum(text=part, weights=weights, constant=constant) if part else None


def _terms(text: str, names: Sequence[str]) -> Iterator[tuple[str | None, float]]:
    """The ways to read a term such as `- 2*b` as a column and its weight. A number has no column."""
    sign = -1.0 if text.startswith("-") else 1.0
    unsigned = re.sub(r"^[-+]", "", text).strip()
    splits = [(text.strip(), 1.0), (unsigned, sign)]
    factor = _FACTOR.match(unsigned)
    if factor:
        splits.append((unsigned[factor.end() :], sign * float(factor[1])))
    for name, weight in splits:
        if matches(name, names, patterns=False):
            yield resolve(name, names), weight
    if factor and factor[1] == unsigned:
        yield None, sign * float(unsigned)
