"""Points to measure, for a space with categories. Importing this imports pandas."""

from collections.abc import Iterator
from typing import Any

import pandas as pd


class Rows(pd.DataFrame):
    """A DataFrame whose loop gives its rows, as an array's does. Whatever is derived from it is a plain DataFrame.

    So `for point in suggest(model)` means the same with and without categories. The names are in `.columns`.

    >>> list(Rows({"n": [3], "solvent": ["water"]}))
    [(3, 'water')]
    """

    def __iter__(self) -> Iterator[tuple[object, ...]]:
        return self.itertuples(index=False, name=None)

    def to_string(self, *arguments: Any, **options: Any) -> str | None:
        """As for a plain DataFrame. pandas prints a frame by looping over it, and expects the columns' names."""
        return pd.DataFrame(self).to_string(*arguments, **options)
