"""The front of a model within a region, and what stands in for it where the region has nothing to offer."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from jaxfront.core.offsets import Offsets
from jaxfront.front.among import front_among
from jaxfront.front.front import Front
from jaxfront.front.goal import make_goal
from jaxfront.front.search import Search, plan_search
from jaxfront.front.spacing import front_rows
from jaxfront.front.widening import widened_problem
from jaxfront.front.zoom import zoomed_in
from jaxfront.interface.arguments import TableLike, checked_level, one_of
from jaxfront.interface.display import percent
from jaxfront.model.model import Model, checked_model, fitted_model
from jaxfront.model.specification import (
    HOPELESS,
    chance,
    specification_of,
    stated_specification,
)
from jaxfront.model.validation import held_out_prediction
from jaxfront.space.region import Region, make_region

_STARTING_ROWS = 1024
_NEARLY = 0.95  # of the highest chance: the settings that count as the likeliest


def model_region(
    model: Model,
    region: str = "bounds",
    *,
    candidates: TableLike | None = None,
    fixed: Mapping[str, object] | None = None,
    level: float | None = None,
    offsets: Offsets | None = None,
) -> Region:
    """The region of `model` that `dense_front`'s options of these names state."""
    checked_model(model)
    one_of(region, ("supported", "bounds", "hull"), "region")
    allowed = make_region(model.space, model.constraints, fixed=fixed, candidates=candidates)
    allowed = replace(allowed, level=None if level is None else checked_level(level), offsets=offsets)
    if region == "hull":
        return allowed.within_hull_of(fitted_model(model, "region='hull'").settings)
    return replace(allowed, supported_only=region == "supported")


def front_in(
    model: Model, region: Region, *, size: int = 1000, seed: int = 0, found: np.ndarray | None = None
) -> Front:
    """`dense_front` within a `region`. `found` (q, d) are the settings of its first search, if that has run."""
    front = _front_of(model, region, size, seed, found)
    if region.supported_only and not len(front):
        front = _front_of(model, _measured_settings(model, region), size, seed)
        source = "measured settings" if region.candidates is None else "candidates"
        note = f"No setting is supported, so this is the front of the {source}, denoised."
        front = replace(front, notes=(note, *front.notes))
    if not len(front):
        wanted = " and ".join(map(str, model.constraints))
        if model.failed.any():
            wanted = " and ".join(filter(None, [wanted, "a low risk of failure"]))
        if not wanted:
            raise ValueError("No setting was found at which every formula has a value. Narrow the space.")
        advice = "Try region='bounds', or relax them." if region.supported_only else "Relax them."
        raise ValueError(f"No setting was found that meets {wanted}. {advice}")
    front = replace(front, region=region)
    return replace(front, notes=(*level_notes(front), *front.notes))


def level_notes(front: Front) -> list[str]:
    """A note if `front` is of the likeliest settings, since none reaches its level."""
    if front.reaches_level or front.model is None or front.probability is None or front.level is None:
        return []
    highest = front.probability.max()
    which = "this is one" if len(front) == 1 else "these are the best"
    wanted = stated_specification(front.model)
    missed = f"No setting was found that meets {wanted} with a chance of {percent(front.level)}"
    if highest < HOPELESS:
        return [f"{missed}. Even the likeliest has {percent(highest)}. Widen the limits."]
    advice = "Measure more runs there, or widen the limits."
    return [f"{missed}, so {which} of the likeliest, at {percent(highest)}. {advice}"]


def searched_region(model: Model, region: Region, front: Front) -> Region:
    """The settings that `front_in` chose its `front` from: `region`, unless it had to ask for less."""
    if region.supported_only and not front.supported.any():
        region = _measured_settings(model, region)
    chances = chance(model, front.settings, region.offsets)
    if region.level is not None and chances.max() < region.level:
        region = replace(region, level=min(_NEARLY * chances.max(), chances.min()))
    return region


def _measured_settings(model: Model, region: Region) -> Region:
    """What stands in for a `region` of which nothing is supported."""
    return replace(region, candidates=region.nearest(model.settings[model.measured]), supported_only=False)


def starting_features(model: Model) -> np.ndarray:
    """(n, D) where searches start: at the rows, or for a large table an even sample of them and the measured front."""
    if len(model.y) <= _STARTING_ROWS:
        return model.space.encode(np.unique(model.settings, axis=0))
    stride = -(-len(model.y) // _STARTING_ROWS)
    best = front_rows(model.aim.cost(model.y_used[:20_000]), 256)
    return model.space.encode(np.concatenate([model.settings[::stride], model.settings[best]]))


def _front_of(model: Model, region: Region, size: int, seed: int, found: np.ndarray | None = None) -> Front:
    """The front in `region`, or of its likeliest settings if none reaches its level. It may be empty."""

    def contenders(region: Region, *, likeliest: bool = False) -> np.ndarray:
        if region.supported_only and model.blind:
            return model.settings[:0]
        if region.listed is not None:
            return region.listed
        search = model_search(model, region, size, seed, likeliest=likeliest)
        # No process resolves what is too fine for a search, but a function may.
        is_exact = not model.outputs and len(model.objectives) > 1
        return zoomed_in(search, search.settings()) if is_exact else search.settings()

    if not model.seeks_chance:
        settings = contenders(region) if found is None else found
        if region.level is None or not specification_of(model).names:
            return front_among(model, region, settings, size)
        if len(settings) and len(front := front_among(model, region, settings, size)):
            return front
    best = front_among(model, region, contenders(region, likeliest=True), size, likeliest=True)
    chances = chance(model, best.settings, region.offsets) if best.probability is None else best.probability
    highest = chances.max(initial=0)
    if model.seeks_chance or highest < HOPELESS:
        return best
    # The search for the likeliest setting may have found a narrow part that does reach the level.
    lower = region if region.level is None or highest >= region.level else replace(region, level=_NEARLY * highest)
    return front_among(model, lower, np.vstack([contenders(lower), best.settings]), size)


def model_search(model: Model, region: Region, size: int, seed: int, *, likeliest: bool) -> Search:
    """The search for the front of `model` in `region`, or else for its `likeliest` setting."""
    goal = make_goal(
        model,
        supported=region.supported_only,
        stretched=True,
        level=region.level,
        offsets=region.offsets,
        likeliest=likeliest,
    )
    resolution = np.zeros(len(model.objectives))
    if region.supported_only and not likeliest:
        # Twice the typical std at a held-out row is the difference that the model can just tell.
        held_out = held_out_prediction(model)
        resolution = 2 * np.nanmedian(held_out.std + goal.stretch * held_out.latent_std, axis=0)
    return plan_search(
        widened_problem(model, goal),
        region,
        starting_features(model),
        size=size,
        seed=seed,
        precision=model.precision,
        entries=model.entries,
        resolution=resolution,
    )
