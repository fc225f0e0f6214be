"""The settings that are still free to try, and a space-filling choice among them."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxfront.front.region import allowed_candidates
from jaxfront.interface import arguments
from jaxfront.space.constraints import Constraint
from jaxfront.space.domain import Domain, make_domain
from jaxfront.space.space import Space, space_of

MAX_COUNT = 1000
_ENUMERATED = 4096


class Untried:
    """A domain or a list of candidates, less what has been measured, is pending or was chosen."""

    def __init__(
        self,
        domain: Domain,
        tried: np.ndarray,
        count: int,
        *,
        candidates: Any = None,
        fixed: Mapping[str, Any] | None = None,
        failed: np.ndarray | None = None,
    ):
        """`count` more settings are wanted after the `tried` ones (n, d), of which some may have `failed` (n,)."""
        self.domain, self.tried = domain, tried
        self._outcomes = (domain.space.encode(tried), failed) if failed is not None and failed.any() else None
        self._keys = set(self._keyed(tried))
        # Any space that is not listed is at least half free, so samples find what is left.
        limit = max(_ENUMERATED, 2 * (len(self._keys) + count))
        listed = domain.every_setting(limit) if candidates is None else allowed_candidates(candidates, domain, fixed)
        self.listed = None if listed is None else self.among(listed)  # (q, d) all that is left, if it is few

    def _keyed(self, settings: np.ndarray) -> list[bytes]:
        # Reals within a millionth of their range count as one, so a setting survives a trip through a file.
        space = self.domain.space
        reals = np.rint(1e6 * space.encode(settings)[:, space.encoding.first])
        return [row.tobytes() for row in np.where(space.continuous, reals, settings) + 0.0]

    def among(self, settings: np.ndarray) -> np.ndarray:
        """The distinct untried ones of `settings` (q, d), in their order."""
        first: dict[bytes, int] = {}
        for row, key in enumerate(self._keyed(settings)):
            if key not in self._keys:
                first.setdefault(key, row)
        return settings[list(first.values())]

    def safest(self, settings: np.ndarray) -> np.ndarray:
        """Those of `settings` (q, d) whose nearest tried setting did not fail, or all if there are none.

        A search held to these bisects the edge of a failing region, and never goes between two failures.
        """
        if self._outcomes is None:
            return settings
        tried, failed = self._outcomes
        safe = ~failed[nearest(self.domain.space.encode(settings), tried)]
        return settings[safe] if safe.any() else settings

    def take(self, setting: np.ndarray) -> None:
        """Count `setting` (d,) as tried."""
        self._keys.update(self._keyed(setting[None]))
        self.tried = np.vstack([self.tried, setting])
        if self.listed is not None:
            self.listed = self.listed[(self.listed != setting).any(axis=1)]


def nearest(x: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The position (q,) among `others` (n, D) of the nearest to each of `x` (q, D)."""
    return ((others**2).sum(axis=1) - 2 * x @ others.T).argmin(axis=1)


def starting_rows(space: Space) -> int:
    """How many evaluations to spread over `space` before a model is worth asking."""
    d = len(space.names)
    return min(2 * (d + 1), d + 10)


def space_filling(
    bounds: Any,
    count: int | None = None,
    *,
    pending: Any = None,
    constraints: Sequence[Constraint] = (),
    candidates: Any = None,
    fixed: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Any:
    """`count` distinct points (count, d) that cover a space evenly, for when there are too few rows to fit.

    Args:
        bounds: one (low, high) per parameter, or kinds by name as for `fit`'s `space`.
        count: by default, as many as a first model needs: 2(d + 1), and at most d + 10.
        pending: points that are measured or under way. The new ones go where these are not.
        constraints: those on parameters are met.
        candidates, fixed: as for `suggest`.

    >>> space_filling([(0, 1), (10, 20)]).shape
    (6, 2)
    """
    space, seed = space_of(bounds), arguments.count(seed, "seed", 2**63 - 1, least=0)
    count = arguments.count(starting_rows(space) if count is None else count, "count", MAX_COUNT)
    domain = make_domain(space, [constraints] if isinstance(constraints, Constraint) else constraints, fixed)
    untried = Untried(domain, pending_settings(space, pending), count, candidates=candidates, fixed=fixed)
    return as_points(space, spread_settings(untried, count, seed), count)


def spread_settings(untried: Untried, count: int, seed: int) -> np.ndarray:
    """Up to `count` untried settings (count, d) that fill the gaps between the tried ones."""
    space, domain = untried.domain.space, untried.domain
    tried = space.encode(untried.tried)
    if untried.listed is not None:
        pool = untried.listed[np.random.default_rng(seed).permutation(len(untried.listed))]
        return pool[_farthest(space.encode(pool), tried, count)]
    # Each tried point stands in for the nearest of a Sobol sequence, so asking one at a time continues it.
    wanted = len(tried) + count
    sequence = domain.settings(domain.sample(max(256, 4 * wanted), seed))
    x, free = space.encode(sequence[:wanted]), np.ones(len(sequence), bool)
    for point in tried[: len(x)]:
        free[np.where(free[: len(x)], ((x - point) ** 2).sum(axis=1), np.inf).argmin()] = False
    return untried.among(np.vstack([sequence[free], sequence[~free]]))[:count]


def _farthest(x: np.ndarray, tried: np.ndarray, count: int) -> list[int]:
    gaps, chosen = np.full(len(x), np.inf), list[int]()
    for point in tried:
        gaps = np.minimum(gaps, ((x - point) ** 2).sum(axis=1))
    for _ in range(min(count, len(x))):
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, ((x - x[chosen[-1]]) ** 2).sum(axis=1))
    return chosen


def pending_settings(space: Space, pending: Any) -> np.ndarray:
    """Checked settings (p, d) of `pending`, which may be None or empty."""
    if pending is None or (isinstance(pending, Sequence) and not pending):
        return np.empty((0, len(space.names)))
    return space.settings(pending, "pending")


def as_points(space: Space, settings: np.ndarray, count: int) -> Any:
    """`settings` for the user, with a warning if they are fewer than the `count` asked for."""
    if len(settings) < count:
        warnings.warn(
            f"The space is used up: {count} settings were asked for, and only {len(settings)} that meet the "
            "constraints are not yet measured or pending. Widen the space or the candidates to get more.",
            stacklevel=3,
        )
    return space.points(settings)
