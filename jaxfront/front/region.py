"""Where a search of a model may look, by `dense_front`'s options."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxfront.front.spacing import front_rows
from jaxfront.interface.arguments import one_of
from jaxfront.model.model import Model
from jaxfront.space.domain import Domain, make_domain

ENUMERATED = 50_000  # a discrete space up to this size is listed, not searched
_SEEDS = 1024


@dataclass(frozen=True)
class Region:
    """The settings open to a search."""

    domain: Domain
    supported: bool  # whether to keep to where the model may be believed
    listed: np.ndarray | None  # (q, d) the only settings to choose from; None if they must be searched for
    candidates: np.ndarray | None  # (q, d) the user's own list
    rows: np.ndarray  # (n, d) the measured settings

    @property
    def fallback(self) -> np.ndarray:
        """The settings to choose from where nothing is supported: the candidates, or else the measured ones."""
        if self.candidates is not None:
            return self.candidates
        domain, inside = self.domain, self.domain.contains(self.rows, slack=0.01)
        rows = self.rows[inside] if inside.any() else self.rows
        if not domain.contains(rows).all():
            rows = domain.settings(domain.repair(domain.space.encode(rows)))
        return np.unique(rows, axis=0)


def make_region(model: Model, region: str, candidates: Any, fixed: Mapping[str, Any] | None) -> Region:
    """The region that `dense_front`'s options of these names state."""
    domain = make_domain(model.space, model.constraints, fixed)
    if one_of(region, ("supported", "bounds", "hull"), "region") == "hull":
        domain = domain.hull_of(model.settings)
    allowed = None if candidates is None else allowed_candidates(candidates, domain, fixed)
    listed = domain.every_setting(ENUMERATED) if allowed is None else allowed
    return Region(domain, region == "supported", listed, allowed, model.settings[model.measured])


def allowed_candidates(candidates: Any, domain: Domain, fixed: Mapping[str, Any] | None) -> np.ndarray:
    """The distinct candidates that agree with what is fixed and meet the constraints on parameters."""
    if domain.vertices is not None:
        raise ValueError("candidates= already says where to look; leave region='hull' out.")
    settings = np.unique(domain.space.settings(candidates, "candidates"), axis=0)
    # The user vouches that a candidate can be set, so only limits narrower than the space's own apply.
    whole = make_domain(domain.space)
    low, high = (
        np.where(domain.low > whole.low, domain.low, -np.inf),
        np.where(domain.high < whole.high, domain.high, np.inf),
    )
    held = (domain.low == domain.high) & (whole.low < whole.high)
    inside = np.where(held, settings == domain.low, (settings >= low) & (settings <= high)).all(axis=1)
    inside &= domain.within_walls(settings, 1e-6)
    if not inside.any():
        raise ValueError(f"None of the {len(settings):,} candidates meets the constraints and fixed={fixed}.")
    return settings[inside]


def promising_rows(model: Model) -> np.ndarray:
    """The rows' settings, or for a large table an even sample of them with the measured front."""
    if len(model.y) <= _SEEDS:
        return np.unique(model.settings, axis=0)
    stride = -(-len(model.y) // _SEEDS)
    return np.concatenate([model.settings[::stride], model.settings[front_rows(model.y[:20_000] * model.sign, 256)]])
