"""The one setting that a profile passes through, or that a window lies around."""

from dataclasses import replace

import numpy as np

from jaxfront.decide.choice import Choice
from jaxfront.interface.arguments import TableLike
from jaxfront.model.model import Model
from jaxfront.model.specification import columns_of
from jaxfront.space.constraints import AtLeast, AtMost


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
    """`model`, and if `x` is a `Choice`, with the limits on columns that it was chosen under among its constraints."""
    if not isinstance(x, Choice):
        return model
    known = columns_of(model)
    columns = [column for column in x.columns if column.name in known]
    floors = [AtLeast(column.name, column.at_least) for column in columns if column.at_least is not None]
    ceilings = [AtMost(column.name, column.at_most) for column in columns if column.at_most is not None]
    return replace(model, constraints=(*model.constraints, *floors, *ceilings)) if floors or ceilings else model


def setting_text(model: Model, setting: np.ndarray) -> str:
    """`setting` (d,) as "temp = 80, solvent = water"."""
    (record,) = model.space.as_records(setting[None])
    return ", ".join(f"{name} = {value_text(value)}" for name, value in record.items())


def value_text(value: object) -> str:
    """A number to five digits, or a label."""
    return f"{value:.5g}" if isinstance(value, float) else str(value)
