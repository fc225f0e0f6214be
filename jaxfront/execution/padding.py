"""Round sizes up to a few buckets, so that a new size seldom compiles anything."""

import math

import jax
import numpy as np

from jaxfront.core.posterior import Posterior
from jaxfront.core.trend import Trend
from jaxfront.execution.precision import Tree

_NARROWEST = 8  # features
_TERMS = 48  # holds the cosines of that many parameters, and also their quadratic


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


def width(features: int) -> int:
    """The padded number of `features`, for work so small that compiling would take longer than the padding does.

    >>> [width(d) for d in (1, 8, 9, 20, 100)]
    [8, 8, 16, 24, 104]
    """
    return _multiple(features, _NARROWEST)


def _multiple(size: int, step: int) -> int:
    return max(math.ceil(size / step), 1) * step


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


def widened_features(x: np.ndarray, fill: float = 0.0) -> np.ndarray:
    """`x` (..., D) with `fill` in further features, up to `width(D)`."""
    x = np.asarray(x)
    wide = np.full((*x.shape[:-1], width(x.shape[-1])), fill, x.dtype)
    wide[..., : x.shape[-1]] = x
    return wide


def widened_posteriors(tree: Tree) -> Tree:
    """`tree` with each of its posteriors over `widened_features`, where it predicts what it did before."""

    def is_posterior(node: object) -> bool:
        return isinstance(node, Posterior)

    return jax.tree.map(lambda node: _widened(node) if is_posterior(node) else node, tree, is_leaf=is_posterior)


def _widened(posterior: Posterior) -> Posterior:
    return posterior._replace(
        lengthscale=widened_features(posterior.lengthscale, fill=1),
        centres=widened_features(posterior.centres),
        trend=None if posterior.trend is None else widened_trend(posterior.trend),
    )


def widened_trend(trend: Trend) -> Trend:
    """`trend` over `widened_features`, with terms of no amplitude after its cosines and after its products."""

    def affine(matrix: np.ndarray) -> np.ndarray:
        features = len(matrix) - 1
        terms = matrix.shape[1]
        wide = np.zeros((width(features) + 1, _multiple(terms, _TERMS)), matrix.dtype)
        wide[:features, :terms] = matrix[:-1]
        wide[-1, :terms] = matrix[-1]
        return wide

    cosines = trend.waves.shape[1]
    parts = trend.amplitudes[:cosines], trend.amplitudes[cosines:]
    return Trend(
        waves=affine(trend.waves),
        left=affine(trend.left),
        right=affine(trend.right),
        amplitudes=np.concatenate([pad(part, _multiple(len(part), _TERMS)) for part in parts]),
    )
