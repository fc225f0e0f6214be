"""What a search that builds on the dense front starts from."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxfront.front.dense import Front, dense_front
from jaxfront.front.region import Region, make_region, promising_rows
from jaxfront.model.model import Model
from jaxfront.space.domain import Domain


class Scope(NamedTuple):
    """The dense front, and the region that it was found in."""

    front: Front
    domain: Domain
    listed: np.ndarray | None  # (q, d) the only settings to choose from; None if they must be searched for
    rows: np.ndarray  # (n, D) the features of measured settings to start from
    supported: bool  # whether to keep to where the model may be believed


def make_scope(
    model: Model,
    *,
    region: str,
    candidates: Any,
    fixed: Mapping[str, Any] | None,
    seed: int,
    front: Front | None = None,
) -> Scope:
    """The scope of `dense_front`'s options. Where nothing is supported, it is the region's fallback."""
    where, rows = make_region(model, region, candidates, fixed), model.space.encode(promising_rows(model))
    if front is None:
        front = dense_front(model, region=region, candidates=candidates, fixed=fixed, seed=seed)
    elif not _belongs(front, model, where):
        raise ValueError("front must be the dense_front of this model, with the same region, candidates and fixed.")
    if where.supported and not front.supported.any():
        return Scope(front, where.domain, where.fallback, rows, supported=False)
    return Scope(front, where.domain, where.listed, rows, where.supported)


def _belongs(front: Front, model: Model, where: Region) -> bool:
    if not isinstance(front, Front) or front.model is not model:
        return False
    if where.candidates is None:
        inside = bool(where.domain.contains(front.settings, slack=0.01).all())
    else:
        inside = {*map(tuple, front.settings)} <= {*map(tuple, where.candidates)}
    return bool(inside and (not where.supported or front.supported.all() or not front.supported.any()))
