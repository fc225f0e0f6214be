"""Settings that are written once for a block of rows, as the CSV of a sheet with merged cells has them."""

from collections.abc import Sequence

import numpy as np

from jaxfront.tables.table import Table, count_rows
from jaxfront.tables.trials import blanks


def refuse_unfilled(table: Table, parameters: Sequence[str], outputs: Sequence[str]) -> None:
    """Refuse typed parameters that are blank in most measured rows, and written only where they change."""
    measured = np.zeros(len(table.rows), bool)
    for name in outputs:
        measured |= ~blanks(table[name])
    for name in parameters:
        column = table[name][measured]
        blank = blanks(column)
        written = column[~blank]
        if len(written) < 2 or blank[0] or blank.mean() < 0.5:
            continue
        each_heads_a_block = not (~blank[:-1] & ~blank[1:]).any()
        if each_heads_a_block and (written[:-1] != written[1:]).all():
            raise ValueError(
                f"{name!r} is blank in {count_rows(table.rows[measured][blank])}, as if its cells had been merged. "
                f"Fill each value down, or leave those rows out with where='{name}!=' (--where)."
            )
