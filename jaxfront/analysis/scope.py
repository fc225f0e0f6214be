"""Where a search other than `dense_front`'s may look, by the same options and rules."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxfront.analysis.front import Front, dense_front
from jaxfront.analysis.model import Model
from jaxfront.analysis.region import ENUMERATED, allowed_candidates, promising_rows
from jaxfront.analysis.spaces.domain import Domain, make_domain


class Scope(NamedTuple):
    """The settings open to a search."""

    front: Front  # of the predictions
    domain: Domain
    listed: np.ndarray | None  # (q, d) the only settings to choose from; None if they must be searched for
    rows: np.ndarray  # (n, D) the features of measured settings to start from
    supported: bool  # whether to keep to where the model may be believed


def make_scope(model: Model, *, region: str, candidates: Any, fixed: Mapping[str, Any] | None, seed: int) -> Scope:
    """The scope of `dense_front`'s options. Where nothing is supported, it is the measured settings."""
    front = dense_front(model, region=region, candidates=candidates, fixed=fixed, seed=seed)
    domain = make_domain(model.space, model.constraints, fixed)
    if region == "hull":
        domain = domain.hull_of(model.settings)
    listed = domain.every_setting(ENUMERATED) if candidates is None else allowed_candidates(candidates, domain, fixed)
    rows = promising_rows(model)
    supported = region == "supported" and bool(front.supported.any())
    if region == "supported" and not supported and candidates is None:
        listed = np.unique(np.concatenate([front.settings, rows[domain.contains(rows, slack=0.01)]]), axis=0)
    return Scope(front, domain, listed, model.space.encode(rows), supported)
