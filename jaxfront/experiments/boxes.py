"""Cut the region that a front leaves undominated into disjoint boxes."""

import numpy as np

from jaxfront.core.acquisition import Boxes
from jaxfront.front.hypervolume import contributing


def undominated_boxes(y: np.ndarray, ref: np.ndarray, *, limit: int) -> Boxes:
    """Disjoint boxes that cover all below ref (m,) that no row of y (n, m) dominates, objectives minimised.

    A front of n points needs n + 1 boxes for two objectives, 2n + 1 for three, and O(n^⌊m/2⌋) in general.
    Above `limit`, the boxes with the deepest upper corners are kept: time and memory stay O(n · limit · m²),
    and an improvement summed over them is a lower bound.

    After Lacour, Klamroth and Fonseca (2017), each box hangs from one local upper bound u, a corner of the undominated
    region. Objective k of u comes from a defining point zᵏ, and the box is the product over j of
    (max of zᵏⱼ over k < j, uⱼ].
    """
    front = contributing(y, ref)
    n, m = front.shape
    # In ranks no two points tie, which the update rule needs. Rank n is ref, and −1 is −∞.
    order = np.argsort(front, axis=0, kind="stable")
    levels = np.vstack([np.take_along_axis(front, order, axis=0), ref])
    log_depth = np.log(levels - levels[0] + 0.1 * (ref - levels[0])) if n else np.zeros((1, m))
    axes = np.arange(m)
    diagonal = np.eye(m, dtype=bool)

    defining = np.where(diagonal, n, -1).astype(np.int32)[None]  # (corners, k, j): zᵏⱼ, with u on the diagonal
    for point in np.argsort(order, axis=0)[order[:, 0]]:
        hit = (point < defining[:, axes, axes]).all(axis=1)
        parents = defining[hit]
        # Lowering objective j to the point's gives a corner only if the other defining points stay below it.
        parent, j = np.nonzero(point > np.where(diagonal, -1, parents).max(axis=1))
        children = parents[parent]
        children[np.arange(len(j)), j] = point
        defining = np.concatenate([defining[~hit], children])
        if len(defining) > limit:
            depth = log_depth[defining[:, axes, axes], axes].sum(axis=1)
            defining = defining[np.argpartition(-depth, limit)[:limit]]

    upper = defining[:, axes, axes]
    lower = np.where(axes[:, None] < axes, defining, -1).max(axis=1)
    has_volume = ((lower < 0) | (levels[lower, axes] < levels[upper, axes])).all(axis=1)
    return Boxes(levels=levels, lower=lower[has_volume], upper=upper[has_volume])
