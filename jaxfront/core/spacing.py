"""An even few of the many points of a front. These functions take NumPy or JAX arrays and return the same kind."""

from collections.abc import Callable
from functools import reduce
from typing import TypeVar

from jax import Array, lax

from jaxfront.core.linalg import Field, namespace

Carry = TypeVar("Carry")


def even_subset(y: Field, mask: Field, size: int) -> Field:
    """The positions (size,) of evenly spaced rows of the front `y` (n, m) where `mask` (n,), its ends included.

    The rows must be distinct, and `size` at most n. If they are fewer than `size`, they all come first.
    """
    xp = namespace(y)
    low = xp.where(mask[:, None], y, xp.inf).min(axis=0)
    shifted = xp.where(mask[:, None], y - low, 0)
    extent = shifted.max(axis=0)
    unit = shifted / xp.where(extent > 0, extent, 1)
    if y.shape[1] == 2 and size > 1:
        return _along_curve(unit, mask, size)
    return _farthest_first(unit, mask, size)


def _along_curve(unit: Field, mask: Field, size: int) -> Field:
    xp = namespace(unit)
    order = xp.argsort(xp.where(mask, unit[:, 0] - unit[:, 1], xp.inf))
    lengths = xp.hypot(*xp.diff(unit[order], axis=0).T) * mask[order[1:]]
    # A jump between two pieces of the front counts as one step, however long it is.
    lengths = _repeated(lambda _, lengths: xp.minimum(lengths, lengths.sum() / (size - 1)), 8, lengths)
    arc = xp.cumsum(lengths)
    steps = xp.arange(size)
    places = xp.searchsorted(arc - lengths / 2, arc[-1] * steps.astype(arc.dtype) / (size - 1))
    # Where two places round to one row, the later ones move up.
    skipped = xp.maximum.accumulate(places - steps)
    return order[xp.minimum(skipped, xp.maximum(mask.sum() - size, 0)) + steps]


def _farthest_first(unit: Field, mask: Field, size: int) -> Field:
    """Farthest-first traversal (Gonzalez, 1985), after the best row in each objective."""
    xp = namespace(unit)
    m = unit.shape[1]
    columns = unit.T.copy()
    best = xp.where(mask, columns, xp.inf).argmin(axis=1)

    def choose(i: Field, state: tuple[Field, Field]) -> tuple[Field, Field]:
        rows, distance = state
        end = best[i % m]
        row = xp.where((i < m) & (distance[end] >= 0), end, distance.argmax())
        distance = xp.minimum(distance, ((columns - columns[:, row, None]) ** 2).sum(axis=0))
        return _put(rows, i, row), _put(distance, row, -1)

    distance = xp.where(mask, xp.inf, -2).astype(unit.dtype)
    return _repeated(choose, size, (xp.zeros(size, best.dtype), distance), like=unit)[0]


def _repeated(step: Callable[[Field, Carry], Carry], count: int, first: Carry, like: Field = None) -> Carry:
    if isinstance(first if like is None else like, Array):
        return lax.fori_loop(0, count, step, first)
    return reduce(lambda carry, i: step(i, carry), range(count), first)


def _put(array: Field, position: Field, value: Field) -> Field:
    if isinstance(array, Array):
        return array.at[position].set(value)
    array[position] = value
    return array
