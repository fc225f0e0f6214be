"""What a search that builds on the dense front starts from."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxfront.analysis.front import Front, dense_front
from jaxfront.analysis.model import Model
from jaxfront.analysis.region import make_region, promising_rows
from jaxfront.analysis.spaces.domain import Domain


class Scope(NamedTuple):
    """The dense front, and the region that it was found in."""

    front: Front
    domain: Domain
    listed: np.ndarray | None  # (q, d) the only settings to choose from; None if they must be searched for
    rows: np.ndarray  # (n, D) the features of measured settings to start from
    supported: bool  # whether to keep to where the model may be believed


def make_scope(model: Model, *, region: str, candidates: Any, fixed: Mapping[str, Any] | None, seed: int) -> Scope:
    """The scope of `dense_front`'s options. Where nothing is supported, it is the region's fallback."""
    front = dense_front(model, region=region, candidates=candidates, fixed=fixed, seed=seed)
    where, rows = make_region(model, region, candidates, fixed), model.space.encode(promising_rows(model))
    if where.supported and not front.supported.any():
        return Scope(front, where.domain, where.fallback, rows, supported=False)
    return Scope(front, where.domain, where.listed, rows, where.supported)
