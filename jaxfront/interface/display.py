"""How results show themselves in a terminal and a notebook."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


class Displayed:
    """A result with a `summary` in words and a table from `to_frame`."""

    def summary(self) -> str:
        """A few lines that say what this is."""
        raise NotImplementedError

    def to_frame(self) -> "pd.DataFrame":
        """The result as a pandas DataFrame."""
        raise NotImplementedError

    def __repr__(self) -> str:
        table = self.to_frame().to_string(max_rows=8, max_cols=12, float_format="{:.4g}".format)
        return f"{self.summary()}\n{table}"

    def _repr_html_(self) -> str:
        table = self.to_frame().to_html(max_rows=10, float_format="{:.4g}".format)
        return f'<div class="tex2jax_ignore mathjax_ignore"><pre>{escape(self.summary())}</pre>{table}</div>'


def frame(*groups: Mapping[str, object]) -> "pd.DataFrame":
    """A DataFrame of the columns in `groups`. A name that an earlier group has taken gets a trailing underscore."""
    import pandas as pd

    columns: dict[str, object] = {}
    for group in groups:
        for name, values in group.items():
            while name in columns:
                name += "_"
            # Left to infer a type, pandas would turn the label None into NaN.
            has_none = isinstance(values, np.ndarray) and values.dtype == object and None in values.tolist()
            columns[name] = pd.Series(values, dtype=object) if has_none else values
    return pd.DataFrame(columns)


def named(names: tuple[str, ...], values: np.ndarray, suffix: str = "") -> dict[str, np.ndarray]:
    """The columns of `values` (q, m) under `names` plus `suffix`."""
    return {name + suffix: column for name, column in zip(names, values.T, strict=True)}


def percent(probability: float) -> str:
    """A probability in words that never claim certainty.

    >>> [percent(p) for p in (0.0001, 0.9, 0.995, 1.0)]
    ['under 1%', '90%', '99.5%', 'over 99.9%']
    """
    if probability < 0.01:
        return "under 1%"
    if probability > 0.999:
        return "over 99.9%"
    return f"{probability:.1%}" if probability > 0.99 else f"{probability:.0%}"


def series(words: Sequence[str]) -> str:
    """One or more `words` as a sentence lists them.

    >>> series(["day"]), series(["day", "lot", "oven"])
    ('day', 'day, lot and oven')
    """
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
