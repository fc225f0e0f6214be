"""First designs: settings that cover a region evenly, before there is a model."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from jaxfront.experiments.untried import MAX_COUNT, Untried, as_points, pending_settings
from jaxfront.fitting.options import Kinds
from jaxfront.interface import arguments
from jaxfront.interface.arguments import TableLike
from jaxfront.space.constraints import Constraint, checked_constraints, is_on_column
from jaxfront.space.names import listing
from jaxfront.space.region import make_region
from jaxfront.space.space import Space, space_of

MAX_SEED = 2**63 - 1


def starting_rows(space: Space) -> int:
    """How many evaluations should cover `space` before a model is asked."""
    d = len(space.names)
    return min(2 * (d + 1), d + 10)


def space_filling(
    bounds: Kinds,
    count: int | None = None,
    *,
    pending: TableLike | None = None,
    constraints: Constraint | Iterable[Constraint] = (),
    candidates: TableLike | None = None,
    fixed: Mapping[str, object] | None = None,
    seed: int = 0,
) -> Any:
    """`count` distinct points (count, d) that cover a space evenly, for when there are too few rows to fit.

    Args:
        bounds: one (low, high) per parameter, or kinds by name as for `fit`'s `space`.
        count: by default, as many as a first model needs: 2(d + 1), and at most d + 10.
        pending: points that are measured or under way. The new ones go where these are not.
        constraints: those on parameters are met, and the points are uniform over what they leave.
        candidates, fixed: as for `suggest`.

    >>> space_filling([(0, 1), (10, 20)]).shape
    (6, 2)
    """
    space = space_of(bounds)
    seed = arguments.count(seed, "seed", MAX_SEED, least=0)
    count = arguments.count(starting_rows(space) if count is None else count, "count", MAX_COUNT)
    constraints = checked_constraints(constraints, space)
    if unmet := [str(constraint) for constraint in constraints if is_on_column(constraint, space)]:
        warnings.warn(
            f"The points need not meet {listing(unmet)}: without a model, only constraints on the parameters "
            f"({listing(space.names)}) can be met.",
            stacklevel=2,
        )
    region = make_region(space, constraints, fixed=fixed, candidates=candidates)
    untried = Untried(region, pending_settings(space, pending), count)
    return as_points(space, filling_settings(untried, count, seed), count)


def filling_settings(untried: Untried, count: int, seed: int) -> np.ndarray:
    """Up to `count` untried settings (count, d) that fill the gaps between the tried ones."""
    region = untried.region
    tried = region.space.encode(untried.tried)
    # Farthest-first would crowd the faces of sums, as most of a polytope's corners lie on them.
    if untried.listed is not None and (region.candidates is not None or region.ties is None):
        pool = np.random.default_rng(seed).permutation(untried.listed)
        return pool[_farthest_first(region.space.encode(pool), tried, count)]

    # Each tried point stands in for the nearest of a Sobol sequence, so asking one at a time continues it.
    wanted = len(tried) + count
    sequence = region.sample(max(256, 4 * wanted), seed)
    x = region.space.encode(sequence[:wanted])
    free = np.ones(len(sequence), bool)
    for point in tried[: len(x)]:
        distances = ((x - point) ** 2).sum(axis=1)
        free[np.where(free[: len(x)], distances, np.inf).argmin()] = False
    pool = np.vstack([sequence[free], sequence[~free]])
    if untried.listed is not None:
        pool = np.vstack([pool, untried.listed])
    return untried.among(pool)[:count]


def _farthest_first(x: np.ndarray, tried: np.ndarray, count: int) -> list[int]:
    """The positions of up to `count` of `x` (q, D), each as far as can be from the earlier ones and `tried` (n, D)."""
    gaps = np.full(len(x), np.inf)
    for point in tried:
        gaps = np.minimum(gaps, ((x - point) ** 2).sum(axis=1))
    chosen: list[int] = []
    for _ in range(min(count, len(x))):
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, ((x - x[chosen[-1]]) ** 2).sum(axis=1))
    return chosen
