"""Data frames of any library. They become pandas's here, so that no other module has to tell them apart."""

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import narwhals as nw
    import pandas as pd


def as_pandas(given: Any) -> Any:
    """A frame or series of polars, pyarrow or another library as one of pandas. Anything else is returned as it is.

    >>> import polars as pl
    >>> as_pandas(pl.DataFrame({"dose": [1, None]}))["dose"].tolist()
    [1.0, nan]
    """
    tabular = hasattr(type(given), "columns") or hasattr(type(given), "to_numpy")
    if not tabular or is_frame(given) or is_series(given):
        return given
    import narwhals as nw
    import pandas as pd

    if _is_instance(given, "pyarrow", "RecordBatch"):
        # narwhals knows only pyarrow's tables.
        given = sys.modules["pyarrow"].table(given)
    wrapped = nw.from_native(given, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    if isinstance(wrapped, nw.DataFrame):
        return pd.DataFrame({name: _series(wrapped[name]) for name in wrapped.columns})
    return _series(wrapped) if isinstance(wrapped, nw.Series) else given


def is_frame(given: object) -> bool:
    """Whether `given` is a pandas DataFrame, without importing pandas."""
    return _is_instance(given, "pandas", "DataFrame")


def is_series(given: object) -> bool:
    """Whether `given` is a pandas Series, without importing pandas."""
    return _is_instance(given, "pandas", "Series")


def _is_instance(given: object, library: str, name: str) -> bool:
    return isinstance(given, getattr(sys.modules.get(library), name, ()))


def objects_of(series: "pd.Series") -> np.ndarray:
    """The cells (n,) as objects, with None for each of pandas's ways to say that one is missing."""
    cells = np.array(series.to_numpy(object))
    cells[series.isna().to_numpy()] = None
    return cells


def _series(column: "nw.Series[Any]") -> "pd.Series":
    # Not `to_pandas`, for which polars needs pyarrow.
    import narwhals as nw
    import pandas as pd

    name = column.name or None
    if column.dtype.is_integer() or column.dtype.is_float():
        return pd.Series(column.to_numpy(), name=name)
    is_category = column.dtype in (nw.Categorical, nw.Enum)
    return pd.Series(column.to_list(), name=name, dtype="category" if is_category else object)
