"""Round sizes up to a few buckets, so that a new size seldom compiles anything."""

import numpy as np


def bucket(size: int) -> int:
    """The padded size for `size` rows: coarse while rows are cheap, within an eighth once their cube matters.

    >>> [bucket(n) for n in (5, 40, 100, 200, 750, 2000)]
    [64, 64, 128, 208, 768, 2048]
    """
    for small in (64, 128, 208, 256):
        if size <= small:
            return small
    step = 1 << ((size - 1).bit_length() - 4)
    return -(-size // step) * step


def pad(array: np.ndarray, size: int, *, repeat: bool = False) -> np.ndarray:
    """`array` lengthened to `size` rows with zeros or, if `repeat`, with its last row."""
    if len(array) == size:
        return array
    padded = np.zeros((size, *array.shape[1:]), array.dtype)
    padded[: len(array)] = array
    if repeat and len(array):
        padded[len(array) :] = array[-1]
    return padded
