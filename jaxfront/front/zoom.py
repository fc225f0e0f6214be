"""Search again in a smaller box, where a Pareto set is too small for the steps of the first search."""

import numpy as np

from jaxfront.execution.padding import widened_features
from jaxfront.front.search import Search

_SMALL = 1e-3  # of the box. A search places its points to a few millionths
_MOST_ZOOMS = 3


def zoomed_in(search: Search, settings: np.ndarray) -> np.ndarray:
    """The `settings` (q, d) that `search` has found, and those of closer searches around them if they span little."""
    found = [settings]
    for _ in range(_MOST_ZOOMS):
        closer = _around(search, found[-1])
        if closer is None:
            break
        search = closer
        found.append(search.settings())
        if np.array_equal(found[-1], found[-2]):
            break
    return np.unique(np.vstack(found), axis=0)


def _around(search: Search, settings: np.ndarray) -> Search | None:
    """`search` within a small box around `settings` (q, d). None unless they span little of its present box."""
    domain = search.task.domain
    box = domain.box
    has_walls = len(domain.walls.bound) or domain.walls.vertices is not None
    if has_walls or not len(settings) or not (box.continuous & (box.lower < box.upper)).any():
        return None
    x = widened_features(search.region.space.encode(settings))
    margin = _SMALL * (box.upper - box.lower)
    if (np.ptp(x, axis=0) > margin)[box.continuous].any():
        return None

    lower = np.where(box.continuous, np.maximum(x.min(axis=0) - margin, box.lower), box.lower)
    upper = np.where(box.continuous, np.minimum(x.max(axis=0) + margin, box.upper), box.upper)
    shrink = np.divide(upper - lower, box.upper - box.lower, out=np.ones_like(margin), where=margin > 0)
    scale = shrink[box.continuous & (margin > 0)].max()
    rounds = [
        plan._replace(least_rate=scale * plan.least_rate, most_rate=scale * plan.most_rate) for plan in search.rounds
    ]
    return search._replace(
        task=search.task._replace(domain=domain._replace(box=box._replace(lower=lower, upper=upper))),
        pool=lower + shrink * (search.pool - box.lower),
        rounds=tuple(rounds),
    )
