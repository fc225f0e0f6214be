"""Search again in a smaller box, where a Pareto set is too small for the steps of the first search."""

import numpy as np

from jaxfront.execution.padding import widened_features
from jaxfront.front.search import Search

# Shares of the box.
_SMALL = 0.03  # a search strays further from a set that spans less
_RESOLVED = 1e-5  # a search places its points to a few millionths
_MARGIN = 1e-3  # around a set that is not resolved
_MOST_ZOOMS = 4


def zoomed_in(search: Search, settings: np.ndarray) -> np.ndarray:
    """The `settings` (q, d) that `search` has found or, if they span little, better ones from closer searches."""
    found = [settings]
    for _ in range(_MOST_ZOOMS):
        closer = _around(search, found[-1])
        if closer is None:
            break
        search = closer
        found.append(search.settings())
        if np.array_equal(found[-1], found[-2]):
            break
    # A full front would only be roughened by the coarser searches' points. But those may have the better steps or
    # labels, on which no search closes in.
    if len(found[-1]) == search.size and search.region.space.continuous.all():
        return found[-1]
    return np.unique(np.vstack(found), axis=0)


def _around(search: Search, settings: np.ndarray) -> Search | None:
    """`search` within a small box around `settings` (q, d). None unless they span little of its present box."""
    domain = search.task.domain
    box = domain.box
    free = box.continuous & (box.lower < box.upper)
    if not len(settings) or not free.any():
        return None
    x = widened_features(search.region.space.encode(settings))
    sides = box.upper - box.lower
    span = (np.ptp(x, axis=0)[free] / sides[free]).max()
    if span > _SMALL:
        return None

    margin = sides * (span if span > _RESOLVED else _MARGIN)
    lower = np.where(box.continuous, np.maximum(x.min(axis=0) - margin, box.lower), box.lower)
    upper = np.where(box.continuous, np.minimum(x.max(axis=0) + margin, box.upper), box.upper)
    shrink = np.divide(upper - lower, sides, out=np.ones_like(sides), where=free)
    scale = shrink[free].max()
    rounds = [
        plan._replace(least_rate=scale * plan.least_rate, most_rate=scale * plan.most_rate) for plan in search.rounds
    ]
    return search._replace(
        task=search.task._replace(domain=domain._replace(box=box._replace(lower=lower, upper=upper))),
        pool=lower + shrink * (search.pool - box.lower),
        rounds=tuple(rounds),
    )
