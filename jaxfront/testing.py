"""Hypothesis strategies and assertions, for testing optimisers of your own. Needs `pip install hypothesis`.

>>> from hypothesis import given, settings
>>> @settings(max_examples=5, database=None)
... @given(point_sets())
... def test_filtering_leaves_a_front(y):
...     assert_front_of(is_nondominated(y), y)
>>> test_filtering_leaves_a_front()
"""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial import KDTree

from jaxfront.fitting.synthetic import synthetic_model
from jaxfront.front.front import Front
from jaxfront.front.hypervolume import is_nondominated
from jaxfront.front.point_sets import Points
from jaxfront.front.point_sets import point_sets as checked_sets
from jaxfront.interface.arguments import Directions
from jaxfront.model.model import Model
from jaxfront.space.parameters import Categorical, Integer, Levels, Parameter, Real
from jaxfront.space.region import make_region
from jaxfront.space.space import Space, default_names

# A size is a number, or an inclusive (least, most).
Size = int | tuple[int, int]


class Table(NamedTuple):
    """Evaluations to give to `fit(table.x, table.y, space=table.space)`."""

    space: Space
    x: Any  # (n, d) an array, or a DataFrame if there are categories
    y: np.ndarray  # (n, m)


def _sizes(size: Size) -> st.SearchStrategy[int]:
    return st.just(int(size)) if isinstance(size, int | np.integer) else st.integers(*map(int, size))


_SEEDS = st.integers(0, 2**32 - 1)
_SHIFTS = (0.0, 0.0, 0.0, 2.0**30)  # float32 merges whole numbers from 2²⁴ up
_SCALES = (1.0, 1.0, 1e-9, 1e9, 1e-50, 1e50)  # float32 ends near 1e-45 and 1e38
_NUDGES = (0.0, 2.0**-52, 0.0, 1e-10, 1e-6)  # shares of a value: none, one rounding, and usual tolerances
_WHOLE = 2**36  # parts in the sum of a flat front's objectives
_ROUNDING = 1e-10  # of a value's size


@st.composite
def point_sets(draw: st.DrawFn, *, points: Size = (0, 30), objectives: Size = (1, 4), wide: bool = True) -> np.ndarray:
    """Finite objectives (n, m) with ties, repeated rows, near-ties that float32 merges, and zeros of both signs.

    If `wide`, each objective has its own scale, from 1e-50 to 1e50, and may lie far from zero. Otherwise all values
    are between −10 and 10.
    """
    n = draw(_sizes(points))
    m = draw(_sizes(objectives))
    values = st.integers(-3, 3).map(float) | st.integers(-10_000, 10_000).map(lambda k: k / 1024)
    y = draw(arrays(float, (n, m), elements=values, fill=st.nothing()))
    if wide:
        y += draw(arrays(float, m, elements=st.sampled_from(_SHIFTS), fill=st.nothing()))
        y *= draw(arrays(float, m, elements=st.sampled_from(_SCALES), fill=st.nothing()))
    for _ in range(draw(st.integers(min(n // 2, 1), n // 2))):
        # A tie changes an answer only on a front, which may be a minimised or a maximised one.
        best = np.flatnonzero(is_nondominated(y, maximize=draw(st.booleans())))
        original = draw(st.sampled_from(best.tolist()))
        copy = (original + draw(st.integers(1, n - 1))) % n
        steps = draw(arrays(int, m, elements=st.sampled_from([1, -1, 0]), fill=st.nothing()))
        y[copy] = y[original] * (1 + draw(st.sampled_from(_NUDGES)) * steps)
    negative = draw(arrays(bool, (n, m)))
    return np.where(y == 0, np.where(negative, -0.0, 0.0), y)


@st.composite
def fronts(draw: st.DrawFn, *, points: Size = (1, 30), objectives: Size = (2, 4)) -> np.ndarray:
    """Non-dominated minimised objectives (n, m) between 0 and 1, on a concave, flat or convex surface.

    Rows may tie, or lie closer than float32 can tell.
    """
    n = draw(_sizes(points))
    m = draw(_sizes(objectives))
    weights = draw(arrays(int, (n, m), elements=st.integers(1, 50), fill=st.nothing()))
    parts = weights * _WHOLE // weights.sum(axis=1, keepdims=True)
    for copy in draw(st.lists(st.integers(1, n - 1), max_size=n // 2)) if n > 1 else []:
        parts[copy] = parts[draw(st.integers(0, copy - 1))] + draw(st.integers(-1, 1))
    # Of rows with exactly the same sum, none dominates another.
    parts[:, -1] += _WHOLE - parts.sum(axis=1)
    return (parts / _WHOLE) ** draw(st.sampled_from([1.0, 0.5, 2.0]))


@st.composite
def _parameters(draw: st.DrawFn, mixed: bool) -> Parameter:
    low = draw(st.integers(-5, 5))
    width = draw(st.integers(1, 9))
    scale = draw(st.sampled_from([1.0, 1e-3, 1e3]))
    kinds: list[Parameter] = [Real(scale * low, scale * (low + width))]
    if mixed:
        kinds += [
            Real(scale, scale * 10**width, log=True),
            Integer(low, low + width),
            Levels([scale * (low + k * k) for k in range(width + 1)]),
            Categorical(list("abcd"[: 2 + width % 3])),
        ]
    return draw(st.sampled_from(kinds))


@st.composite
def spaces(draw: st.DrawFn, *, parameters: Size = (1, 4), mixed: bool = True) -> Space:
    """Spaces of reals and, if `mixed`, of log-scaled reals, integers, levels and categories."""
    d = draw(_sizes(parameters))
    return Space(names=default_names("x", d), kinds=tuple(draw(_parameters(mixed)) for _ in range(d)))


@st.composite
def tables(
    draw: st.DrawFn,
    *,
    space: st.SearchStrategy[Space] | None = None,
    rows: Size = (5, 40),
    objectives: Size = (2, 3),
    blanks: bool = True,
) -> Table:
    """Smooth objectives at settings of a `space`, at several scales and noise levels, with NaN if `blanks`."""
    made = draw(spaces() if space is None else space)
    n = draw(_sizes(rows))
    m = draw(_sizes(objectives))
    seed = draw(_SEEDS)
    rng = np.random.default_rng(seed)
    settings = make_region(made).sample(n, seed)
    features = made.encode(settings)
    y = np.sin(features @ rng.normal(0, 2, (features.shape[1], m)) + rng.uniform(0, 6, m))
    y += draw(st.sampled_from([0, 0.01, 0.2])) * rng.standard_normal((n, m))
    if blanks and draw(st.booleans()):
        y[2:][rng.random(y[2:].shape) < 0.2] = np.nan
    return Table(space=made, x=made.points(settings), y=y * draw(st.sampled_from([1, 1e-6, 1e6])))


@st.composite
def models(
    draw: st.DrawFn,
    *,
    space: st.SearchStrategy[Space] | None = None,
    objectives: Size = 2,
    kernels: tuple[str, ...] = ("se", "matern52"),
    lengthscales: tuple[float, float] = (0.2, 1.0),
) -> Model:
    """Models of 20 rows with drawn hyperparameters, which need no fitting. `lengthscales` are shares of a range."""
    made = draw(spaces() if space is None else space)
    m = draw(_sizes(objectives))
    return synthetic_model(
        made,
        kernels=[draw(st.sampled_from(kernels)) for _ in range(m)],
        maximize=[draw(st.booleans()) for _ in range(m)],
        lengthscales=lengthscales,
        seed=draw(_SEEDS),
    )


def assert_nondominated(front: Points, *, maximize: Directions = False) -> None:
    """Fail if a row of `front`, a `Front` or objectives (n, m), holds NaN or is dominated by another."""
    y, aim, _ = checked_sets(front, maximize)
    if len(rows := np.flatnonzero(~is_nondominated(y))):
        first = aim.value(y[rows[0]])
        raise AssertionError(f"{len(rows)} of {len(y)} rows are dominated or NaN, first row {rows[0]}: {first}.")


def assert_front_of(kept: Points, y: Points, *, maximize: Directions = False) -> None:
    """Fail unless `kept` is exactly the non-dominated rows of `y` (n, m), in any order, with every tied row.

    `kept` holds those rows (q, m), or is a mask (n,) of them.
    """
    values, aim, _ = checked_sets(y, maximize)
    given = aim.value(values)
    mask = np.asarray(kept.y if isinstance(kept, Front) else kept)
    if mask.dtype == bool:
        if mask.shape != (len(given),):
            raise AssertionError(f"The mask has shape {mask.shape}, but there are {len(given)} rows.")
        rows = given[mask]
    else:
        own, own_aim, _ = checked_sets(kept, False, columns_if_empty=len(aim.sign))
        rows = own_aim.value(own)
    actual = Counter(map(tuple, rows.tolist()))
    expected = Counter(map(tuple, given[is_nondominated(values)].tolist()))
    for row in expected | actual:
        if actual[row] != expected[row]:
            raise AssertionError(f"The row {list(row)} is kept {actual[row]} times; expected {expected[row]}.")


def assert_same_front(
    actual: Points, expected: Points, *, tolerance: float = 1e-9, maximize: Directions = False
) -> None:
    """Fail unless each non-dominated point of one set has one of the other's within `tolerance`.

    Order, repeats and dominated rows do not count. `tolerance` is a share of each objective's range over both fronts,
    or of its size where it varies in neither by more than rounding.
    """
    sets = [checked_sets(front, maximize) for front in (actual, expected)]
    first, second = (aim.value(y[is_nondominated(y)]) for y, aim, _ in sets)
    if not len(first) and not len(second):
        return
    if first.shape[1] != second.shape[1] or not len(first) or not len(second):
        raise AssertionError(f"The fronts have shapes {first.shape} and {second.shape}.")
    both = np.concatenate([first, second])
    if np.isinf(both).any():
        raise ValueError(
            "A non-dominated point has an infinite value, so distances have no scale. Leave such rows out."
        )
    size = np.abs(both).max(axis=0)
    varies = np.maximum(np.ptp(first, axis=0), np.ptp(second, axis=0)) > _ROUNDING * size
    unit = np.where(varies, np.ptp(both, axis=0), np.where(size > 0, size, 1))
    for name, own, other in (("actual", first, second), ("expected", second, first)):
        # Subtracting first is exact for near values, whereas a division could merge them.
        tree = KDTree((other - both[0]) / unit)
        gaps, _ = tree.query((own - both[0]) / unit, p=np.inf)
        if gaps.max() > tolerance:
            raise AssertionError(f"The {name} point {own[gaps.argmax()]} is {gaps.max():.3g} from the other front.")
