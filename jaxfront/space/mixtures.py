"""Parameters that are the parts of a mixture: they have the same sum in every row, to rounding."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.linalg import qr

from jaxfront.space.constraints import Constraint, Linear, checked_constraints
from jaxfront.space.region import make_region
from jaxfront.space.space import Space

_SAMPLE = 2000  # rows that propose the sums, which all rows must then keep
_SPARE_ROWS = 2  # distinct rows beyond the number of parts, without which a sum could be chance
_DEPENDENT = 0.05  # of the parts' typical spread: the most that a sum may vary
_MOST_DECIMALS = 6


def mixtures(columns: Mapping[str, np.ndarray]) -> list[Linear]:
    """The sums that the parameters in `columns` (n,) keep."""
    names = [name for name, column in columns.items() if _could_be_part(column)]
    if len(names) < 2:
        return []
    x = np.column_stack([columns[name] for name in names]).astype(float)
    found = []
    for parts in _dependent_sets(np.unique(x[:_SAMPLE], axis=0)):
        total = _common_total(x[:, parts])
        if total is not None:
            found.append(Linear({names[j]: 1 for j in parts}, equals=total))
    return found


def is_stated(mixture: Linear, space: Space, constraints: Sequence[Constraint]) -> bool:
    """Whether one of the `constraints` is on the parts' plain sum. A weighted one, such as a budget, is not."""
    sums = [rule for rule in checked_constraints(constraints, space) if isinstance(rule, Linear)]
    weights = [{rule.coefficients.get(name, 0) for name in mixture.coefficients} for rule in sums]
    return any(len(distinct) == 1 and 0 not in distinct for distinct in weights)


def can_keep(mixture: Linear, space: Space, constraints: Sequence[Constraint]) -> bool:
    """Whether the ranges of `space` and the `constraints` leave room for the sum."""
    try:
        return make_region(space, [*constraints, mixture]).ties is not None
    except ValueError:
        return False


def _could_be_part(column: np.ndarray) -> bool:
    return column.dtype.kind in "fiu" and bool(np.isfinite(column).all() and column.min() >= 0 and np.ptp(column) > 0)


def _dependent_sets(x: np.ndarray) -> list[np.ndarray]:
    """Sets of columns of `x` (n, d) in which one falls by just as much as the others rise."""
    centred = x - x.mean(axis=0)
    scale = np.abs(centred).max(axis=0)
    scale[scale == 0] = 1
    triangle, order = qr(centred / scale, mode="r", pivoting=True)
    diagonal = np.abs(np.diag(triangle))
    rank = int(np.count_nonzero(diagonal > _DEPENDENT * diagonal[0]))
    if not rank or len(x) < rank + 1 + _SPARE_ROWS:
        return []
    independent = order[:rank]
    sets = []
    for j in order[rank:]:
        slopes = np.linalg.lstsq(centred[:, independent] / scale[independent], centred[:, j])[0] / scale[independent]
        sets.append(np.sort([j, *independent[np.abs(slopes + 1) < 0.5]]))
    return [parts for parts in sets if len(parts) > 1]


def _common_total(parts: np.ndarray) -> float | None:
    """The roundest number that rounding the `parts` (n, k) could have moved to each row's sum, if there is one."""
    sums = parts.sum(axis=1)
    size = float(np.median(sums))
    if size <= 0:
        return None
    digits = -int(np.floor(np.log10(size)))
    decimals = range(digits, digits + _MOST_DECIMALS)
    written = next((d for d in decimals if np.allclose(parts, parts.round(d), rtol=0, atol=1e-7 * size)), decimals.stop)
    slack = min(parts.shape[1] * 10.0**-written / 2, _DEPENDENT * np.ptp(parts, axis=0).max()) + 1e-7 * size
    # Where most rows agree exactly, nothing was rounded that a rounder total could explain.
    exact = np.mean(np.abs(sums - size) <= 1e-7 * size) == 1
    totals = (round(size, d) for d in range(written if exact else digits, decimals.stop + 1))
    return next((total for total in totals if np.abs(sums - total).max() <= slack), None)
