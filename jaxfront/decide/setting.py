"""The one setting that a profile passes through, or that a window lies around."""

from dataclasses import replace

import numpy as np

from jaxfront.core.offsets import Offsets
from jaxfront.decide.choice import Choice
from jaxfront.interface.arguments import Amounts, TableLike, checked_level
from jaxfront.model.model import Model
from jaxfront.model.specification import LEVEL, columns_of
from jaxfront.space.constraints import AtLeast, AtMost
from jaxfront.space.offsets import chance_offsets
from jaxfront.space.texts import value_texts


def one_setting(model: Model, x: TableLike | Choice) -> np.ndarray:
    """The checked setting (d,) of one point, as `predict` takes it, or of a `Choice`."""
    if isinstance(x, Choice):
        if not x:
            raise ValueError(f"x is a choice in which nothing qualified, so it has no setting. {' '.join(x.notes)}")
        x = x.setting
    settings = model.space.settings(x)
    if len(settings) != 1:
        raise ValueError(f"x has {len(settings):,} points; expected one setting, or what choose returns.")
    return model.space.snapped(settings)[0]


def under_limits_of(x: object, model: Model) -> Model:
    """`model`, and if `x` is a `Choice`, with the limits that it was chosen under among its constraints."""
    if not isinstance(x, Choice):
        return model
    floors = [AtLeast(column.name, column.at_least) for column in x.columns if column.at_least is not None]
    ceilings = [AtMost(column.name, column.at_most) for column in x.columns if column.at_most is not None]
    on_parameters = [limit for limit in x.limits if limit.column in model.parameters]
    known = columns_of(model)
    added = [limit for limit in (*floors, *ceilings, *on_parameters) if limit.column in known]
    added = [limit for limit in added if limit not in model.constraints]
    return replace(model, constraints=(*model.constraints, *added)) if added else model


def level_of(x: object, level: float | None) -> float:
    """The stated `level`, or else that which the `Choice` `x` was made at, or else the default."""
    if level is None and isinstance(x, Choice):
        level = x.level
    return LEVEL if level is None else checked_level(level)


def offsets_of(x: object, model: Model, perturbation: Amounts | None = None) -> Offsets | None:
    """The imprecision that a chance counts: the stated `perturbation`, or else that of the `Choice` `x`."""
    if perturbation is None and isinstance(x, Choice):
        return x.offsets
    return chance_offsets(model.space, perturbation=perturbation)


def setting_text(model: Model, setting: np.ndarray) -> str:
    """`setting` (d,) as "temp = 80, solvent = water"."""
    texts = value_texts(model.space, setting)
    return ", ".join(f"{name} = {text}" for name, text in zip(model.parameters, texts, strict=True))
