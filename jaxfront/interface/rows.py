"""Points to measure, for a space with categories. Importing this imports pandas."""

from collections.abc import Iterator

import pandas as pd


class Rows(pd.DataFrame):
    """A DataFrame whose loop gives its rows, as an array's does. Whatever is derived from it is a plain DataFrame.

    So `for point in suggest(model)` means the same with and without categories. The names are in `.columns`.

    >>> list(Rows({"n": [3], "solvent": ["water"]}))
    [(3, 'water')]
    """

    def __iter__(self) -> Iterator[tuple[object, ...]]:
        return self.itertuples(index=False, name=None)
