"""Results as CSV that a spreadsheet opens safely."""

from typing import TYPE_CHECKING

from jaxfront.tables.numbers import readings

if TYPE_CHECKING:
    import pandas as pd


def csv_text(frame: "pd.DataFrame") -> str:
    """A DataFrame as CSV. Floats read back exactly, and text cannot become a formula.

    >>> import pandas as pd
    >>> print(csv_text(pd.DataFrame({"=a": ["@b"], "c": [-0.1], "d": [None]})), end="")
    '=a,c,d
    '@b,-0.1,None
    """
    guarded = frame.apply(lambda column: column if column.dtype.kind in "biuf" else column.map(_as_text))
    return guarded.rename(columns=_as_text).to_csv(index=False, lineterminator="\n")


def _as_text(cell: object) -> object:
    if cell is None:
        return "None"
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula and not readings(cell) else cell
