"""Conditions such as `Time=28` or `pressure <= 80`, and the rows that meet them."""

import operator
import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from jaxfront.space.names import fold, listing, matches, resolve
from jaxfront.tables.cells import objects
from jaxfront.tables.labels import holds_words, spelled
from jaxfront.tables.numbers import numbers, readings
from jaxfront.tables.table import Table

_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}

Conditions = str | Iterable[str] | Mapping[str, object] | None


def condition_list(where: Conditions) -> list[str]:
    """One condition, any number of them, or values by name, as a list of conditions."""
    if isinstance(where, Mapping):
        return [f"{name}={value}" for name, value in where.items()]
    return [where] if isinstance(where, str) else list(where or ())


def split_condition(condition: str, names: Sequence[str] = ()) -> tuple[str, str, str]:
    """The name, sign and value of a condition. A name among `names` may itself hold a sign.

    >>> split_condition("size<5um >= 3", ["size<5um"])
    ('size<5um', '>=', '3')
    """
    splits = [
        (unquoted(condition[: sign.start()]), sign[0], unquoted(condition[sign.end() :]))
        for sign in re.finditer("|".join(_COMPARISONS), condition)
    ]
    if not splits:
        raise ValueError(f"{condition!r} is no condition. Write a name, one of = != < <= > >=, and a value: 'Time=28'.")
    return next((split for split in splits[::-1] if matches(split[0], names, patterns=False)), splits[0])


def keep_where(table: Table, condition: str) -> Table:
    """The rows that meet the condition. A blank cell differs from every value, and equals an empty one: `name=`."""
    wanted, sign, value = split_condition(condition, table.names)
    name = resolve(wanted, table.names)
    table.require_values(name)
    check_percent(table, condition)
    compare = _COMPARISONS[sign]
    words = table[name].dtype == object and holds_words(table, name)
    if (words or not value) and compare not in (operator.eq, operator.ne):
        raise ValueError(f"{condition!r}: {sign} needs a column of numbers and a number. Use = or !=.")
    if words:
        texts = objects([str(cell) for cell in table[name]])
        present = list(dict.fromkeys(texts))
        label = str(spelled(value, present))
        if value and label not in present:
            raise ValueError(f"{condition!r}: {name!r} never is {value!r}. It holds {listing(present)}.")
        met = compare(texts, label)
    elif value:
        column = numbers(table, name)
        limit = typed_number(value, condition)
        # A computed 0.1 + 0.2 is shown, and typed, as 0.3.
        met = compare(np.where(np.isclose(column, limit, rtol=1e-14, atol=0), limit, column), limit)
    else:
        met = compare(np.isnan(numbers(table, name)), True)
    return table.without(~met, f"not {condition}")


def check_percent(table: Table, entry: str, *, relative: bool = False) -> None:
    """Refuse an entry such as `a<=20%`, whose number is read as 20, where it may have meant something else.

    That is so if the column is not written in percent and either holds fractions or takes a `relative` amount.
    """
    if not re.search(r"[<>=].*\d\s*%", entry):
        return
    wanted, _, value = split_condition(entry, table.names)
    names = matches(wanted, table.names) or [name for name in table.names if name and fold(name) in fold(wanted)]
    cells = [cell for name in names for cell in set(table[name].tolist())]
    if "%" not in value or any("%" in str(text) for text in (*names, *cells)):
        return
    if relative or not any(abs(number) > 1 for cell in cells for number in readings(cell).values()):
        raise ValueError(
            f"{entry!r}: {wanted!r} is not written in percent, so {value!r} could mean two things. "
            "Give a plain number in the column's own units."
        )


def typed_number(text: str, context: str) -> float:
    """A number that a user typed inside `context`, with a decimal point or an unmistakable comma."""
    values = readings(text.strip())
    if not values or ("," in text and len(set(values.values())) > 1):
        raise ValueError(f"{context!r}: {text!r} is not a plain number. Write it like 1250 or 0.5.")
    return next(iter(values.values()))


def unquoted(text: str) -> str:
    """`text` without the spaces and the quotes around it."""
    return re.sub(r"""^(["'`])(.*)\1$""", r"\2", text.strip())
