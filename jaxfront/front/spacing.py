"""Pick an even few of the non-dominated rows of a table."""

import numpy as np

from jaxfront.core.spacing import even_subset
from jaxfront.front.hypervolume import is_nondominated


def front_rows(y: np.ndarray, size: int) -> np.ndarray:
    """The positions of at most `size` evenly spaced non-dominated rows of minimised `y`, sorted by objectives."""
    rows = np.flatnonzero(is_nondominated(y))
    if len(rows) > size:
        rows = rows[even_subset(y[rows], np.ones(len(rows), bool), size)]
    return rows[np.lexsort(y[rows].T[::-1])]
