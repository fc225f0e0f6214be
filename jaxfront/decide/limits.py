"""The limits that `choose` is given, as further constraints of the front's model."""

from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np

from jaxfront.core.offsets import Offsets
from jaxfront.decide.robust_front import RobustFront, RobustnessOptions, robust_front_in
from jaxfront.front.front import Front
from jaxfront.front.within import front_in
from jaxfront.interface.arguments import checked_level
from jaxfront.interface.display import named, percent
from jaxfront.model.model import Model
from jaxfront.model.predict import predict_settings
from jaxfront.model.specification import HOPELESS, Specification, chance, stated_specification, view_of
from jaxfront.space.constraints import is_on_column
from jaxfront.space.region import Region

_LEAST_ROBUST = 200  # points of a robust front that is searched again


class Limited(NamedTuple):
    """A front of q points under its model's constraints and the limits."""

    front: Front
    model: Model | None  # the front's, with the limits among its constraints
    met: np.ndarray  # (q,)
    condition: str  # what `met` means, in words
    probability: np.ndarray | None  # (q,) of meeting them all; None if there are none
    level: float | None = None
    offsets: Offsets | None = None
    notes: tuple[str, ...] = ()


def limited(
    front: Front, limits: Specification, level: float | None, options: RobustnessOptions, *, supported: bool
) -> Limited:
    """Which points of `front` meet the `limits` too. If no usable one does, it is searched again within them."""
    model = front.model
    constrained = model is not None and bool(stated_specification(model).names)
    if level is not None and not (limits.names or constrained):
        raise ValueError(f"level is {level!r}, but no limit is stated. Give at_least or at_most too.")
    insists = level is not None
    level = front.level if level is None else checked_level(level)
    if model is None:
        met = _holds(front, limits)
        probability = met.astype(float) if limits.names else None
        return Limited(front=front, model=None, met=met, condition=str(limits), probability=probability)

    if limits.contradicts(stated_specification(model)):
        condition = f"{limits}, which the model's constraints rule out"
        return Limited(front=front, model=model, met=np.zeros(len(front), bool), condition=condition, probability=None)
    if limits.names:
        model = replace(model, constraints=(*model.constraints, *limits.constraints()))
    offsets = options.chance_offsets(model.space)
    same_chance = not constrained or (level == front.level and _same(offsets, front.allowed.offsets))
    if not limits.names and same_chance:
        return _as_found(front, insists=insists)._replace(offsets=offsets)

    probability = chance(model, front.settings, offsets)
    if level is None:
        met = _holds(front, limits)
    else:
        met = (probability >= level) & _holds(front, _on_parameters(limits, model))
    condition = _condition(model, limits, level)
    result = Limited(
        front=front, model=model, met=met, condition=condition, probability=probability, level=level, offsets=offsets
    )
    usable = front.supported | (not supported)
    if (met & usable).any() or not usable.any() or front.level is None or front.sliced:
        return result

    try:
        searched = _searched_again(front, model, replace(front.allowed, level=level, offsets=offsets), options)
    except ValueError as nothing:
        return result._replace(notes=(str(nothing),))
    again = _as_found(searched, insists=insists)
    if not again.met.any():
        return result._replace(notes=searched.notes)
    note = f"No point of the given front has {condition}, so the front was searched again."
    return again._replace(condition=condition, offsets=offsets, notes=(note,) if len(front) > 1 else ())


def _as_found(front: Front, *, insists: bool) -> Limited:
    """`front` under what it was searched for. Its likeliest settings qualify, unless one `insists` on its level."""
    assert front.model is not None
    met = np.ones(len(front), bool)
    least = None
    if front.probability is not None and front.level is not None:
        least = front.level if insists else min(HOPELESS, front.level)
        met = front.probability >= least
    condition = _condition(front.model, stated_specification(front.model), least)
    return Limited(
        front=front, model=front.model, met=met, condition=condition, probability=front.probability, level=front.level
    )


def _searched_again(front: Front, model: Model, region: Region, options: RobustnessOptions) -> Front:
    """The front of the same kind for `model`, in what its constraints on parameters leave of `region`."""
    on_parameters = tuple(c for c in model.constraints if not is_on_column(c, model.space))
    if on_parameters != region.constraints:
        region = region.narrowed(on_parameters, model.settings)
    if isinstance(front, RobustFront):
        return robust_front_in(model, region, options, against=front.against, size=max(len(front), _LEAST_ROBUST))
    return replace(front_in(model, region), perturbation=options.perturbation)


def _condition(model: Model, limits: Specification, level: float | None) -> str:
    on_columns = stated_specification(model)
    wanted = " and ".join(filter(None, [str(_on_parameters(limits, model)), str(on_columns)]))
    return f"{wanted} with a chance of {percent(level)}" if level is not None and on_columns.names else wanted


def _on_parameters(limits: Specification, model: Model) -> Specification:
    kept = np.flatnonzero([name in model.parameters for name in limits.names])
    return Specification(names=tuple(limits.names[j] for j in kept), low=limits.low[kept], high=limits.high[kept])


def _holds(front: Front, limits: Specification) -> np.ndarray:
    """(q,) whether the front's own values meet `limits`, and the predictions of the columns that it does not hold."""
    columns = named(front.parameters, front.settings) | named(front.objectives, front.y)
    others = tuple(name for name in limits.names if name not in columns)
    if others and front.model is not None:
        columns |= named(others, predict_settings(view_of(front.model, others), front.settings).mean)
    return limits.holds(columns, len(front))


def _same(first: Offsets | None, second: Offsets | None) -> bool:
    a = jax.tree.leaves(first)
    b = jax.tree.leaves(second)
    return len(a) == len(b) and all(map(np.array_equal, a, b))
