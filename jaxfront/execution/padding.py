"""Round sizes up to a few buckets, so that a new size seldom compiles anything."""

import math

import numpy as np


def bucket(size: int) -> int:
    """The padded size for `size` rows: coarse while rows are cheap, within an eighth once their cube matters.

    >>> [bucket(n) for n in (5, 40, 100, 200, 750, 2000)]
    [64, 64, 128, 208, 768, 2048]
    """
    for small in (64, 128, 208, 256):
        if size <= small:
            return small
    step = power_of_two_below(size - 1) // 8
    return math.ceil(size / step) * step


def power_of_two_below(size: int) -> int:
    """The largest power of two that is at most the positive `size`."""
    return 1 << (size.bit_length() - 1)


def pad(array: np.ndarray, size: int, *, repeat: bool = False) -> np.ndarray:
    """`array` lengthened to `size` rows with zeros or, if `repeat`, with its last row."""
    if len(array) == size:
        return array
    padded = np.zeros((size, *array.shape[1:]), array.dtype)
    padded[: len(array)] = array
    if repeat and len(array):
        padded[len(array) :] = array[-1]
    return padded
