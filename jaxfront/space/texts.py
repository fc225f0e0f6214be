"""A setting as a person reads it."""

import numpy as np

from jaxfront.space.space import Space

_DIGITS = 5


def value_texts(space: Space, setting: np.ndarray) -> list[str]:
    """(d,) the labels and numbers of `setting` (d,), with more digits where a range is narrow and far from 0."""
    (record,) = space.as_records(setting[None])
    extents = np.ptp(space.ranges, axis=0)
    sizes = np.abs(setting) / np.where(extents > 0, extents, np.inf)
    digits = _DIGITS + np.log10(np.maximum(sizes, 1)).astype(int)
    pairs = zip(record.values(), digits, strict=True)
    return [f"{value:.{count}g}" if isinstance(value, float) else str(value) for value, count in pairs]
