"""From the rows of a file to a `Table`: which row is the header, and what stands under it."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from jaxfront.space.names import matches
from jaxfront.tables.cells import objects
from jaxfront.tables.numbers import readings
from jaxfront.tables.table import Table, count_rows

HEAD_ROWS = 100  # in which the header and the separator are looked for

Rows = dict[int, list[object]]  # the rows that are not empty, by their number in the file


def header_row(rows: Rows, wanted: Sequence[str]) -> int:
    """The number of the first row with the most `wanted` names, and then the most different words."""
    return max(
        islice(rows, HEAD_ROWS),
        key=lambda number: (names_found(rows[number], wanted), len(set(_words(rows[number])))),
    )


def names_found(row: Sequence[object], wanted: Sequence[str]) -> int:
    """How many of the `wanted` names and patterns stand in `row`. A pattern does not match a number."""
    texts = [str(cell) for cell in row]
    words = _words(row)
    return sum(bool(matches(name, texts, patterns=False) or matches(name, words)) for name in wanted)


def _words(row: Sequence[object]) -> list[str]:
    return [str(cell) for cell in row if cell != "" and not readings(cell)]


def table_under_header(rows: Rows, wanted: Sequence[str], file_name: str) -> Table:
    """The table in `rows`, whose header is known by the `wanted` names."""
    if not rows:
        raise ValueError(f"{file_name} is empty. A header and a row for each evaluation were expected.")
    header = header_row(rows, wanted)
    names = tuple(str(cell) for cell in rows[header])
    if len(names) == 1 and (len(wanted) != 1 or not matches(wanted[0], names, patterns=False)):
        raise ValueError(
            f"{file_name} has one column, {names[0][:80]!r}. Separate columns by commas, semicolons or tabs."
        )
    body = {number: cells for number, cells in rows.items() if number > header}
    for number, cells in body.items():
        if any(cell != "" for cell in cells[len(names) :]):
            raise ValueError(
                f"{file_name}, row {number}: {len(cells)} cells stand under {len(names)} column names. "
                "A decimal comma, or text that holds the separator, needs quotation marks around it."
            )
    columns = [objects([row[j] if j < len(row) else "" for row in body.values()]) for j in range(len(names))]
    table = Table(names=names, columns=tuple(columns), rows=np.array(list(body), dtype=int))

    if above := [number for number in rows if number < header]:
        table = table.noting(f"Skipped {count_rows(above)}: above the header.")
    named = max((j for j, name in enumerate(names, 1) if name), default=0)
    if short := [number for number, cells in body.items() if 1 < len(cells) < named]:
        table = table.noting(f"Took the last cells of {count_rows(short)} as blank: shorter than the header.")
    return table
