"""What to know about a chosen point before acting on it, and one verdict that agrees with it all."""

from dataclasses import replace
from typing import Literal

import numpy as np

from jaxfront.decide.choice import Choice
from jaxfront.decide.evidence import bounds_touched, carrying_rows, row_distances
from jaxfront.decide.expectation import Expectation, expectations
from jaxfront.decide.limits import Limited
from jaxfront.decide.robust_front import RobustnessOptions
from jaxfront.decide.robustness import Robustness
from jaxfront.front.front import Front
from jaxfront.front.within import level_notes
from jaxfront.interface.digits import number
from jaxfront.interface.display import percent
from jaxfront.model.model import Model
from jaxfront.model.specification import LEVEL, view_of
from jaxfront.model.support import reasons, survey
from jaxfront.space.names import per_name
from jaxfront.space.offsets import perturbation_sizes
from jaxfront.space.space import Space


def explained(
    choice: Choice, asked: Limited, nearest: int, steady: Robustness | None, options: RobustnessOptions
) -> Choice:
    """`choice` with its intervals, robustness, evidence and verdict. `steady` is of the whole front, if known."""
    front = choice.front
    index = choice.index
    assert index is not None
    setting = front.settings[index]
    touched = bounds_touched(front.space, setting)
    model = asked.model
    if model is None:
        verdict = "The function was evaluated at this setting."
        return replace(choice, notes=tuple(_bound_notes(touched)), on_bounds=touched, trust="yes", verdict=verdict)

    columns = expectations(model, setting, asked.offsets)
    objectives = columns[: len(model.objectives)]
    beyond = tuple(name for name, flag in zip(front.objectives, front.beyond_measured[index], strict=True) if flag)
    carried = carrying_rows(model, setting)
    notes = [*choice.notes, *level_notes(front)]
    if not choice.supported:
        notes += ["The model should not be believed there.", *reasons(model, survey(model, setting[None]).failures)]
    notes += [note for column in columns for note in _column_notes(column, beyond=column.name in beyond)]
    missed = [column for column in columns if _is_out_of_reach(column, front)]
    notes += [_missed_note(column) for column in missed]
    notes += [_carried_note(model, name, row, without) for name, (row, without) in carried.items()]
    if _could_improve(columns, choice.probability):
        notes += _bound_notes(touched)

    distance = row_distances(model, setting)
    closest = np.argsort(distance, kind="stable")[: min(nearest, np.isfinite(distance).sum())].tolist()
    rests_on = {name: row for name, (row, _) in carried.items()}
    rows = np.array(list(dict.fromkeys([*closest, *rests_on.values()])), int)
    if steady is None:
        steady = options.at(model, choice.x)
        index = 0
    choice = replace(
        choice,
        notes=tuple(notes),
        rows=rows,
        distance=distance[rows],
        low=np.array([column.low for column in objectives]),
        high=np.array([column.high for column in objectives]),
        columns=columns,
        spread=steady.spread[index],
        guessed=_guessed(model.space, options),
        score=float(steady.score[index]),
        on_bounds=touched,
        rests_on=rests_on,
        beyond_measured=beyond,
    )
    trust, verdict = _verdict(choice, model, asked.level, missed)
    return replace(choice, trust=trust, verdict=verdict)


def _verdict(
    choice: Choice, model: Model, level: float | None, missed: list[Expectation]
) -> tuple[Literal["yes", "partly", "no"], str]:
    """The gravest doubt decides."""
    chance = 1.0 if choice.probability is None else choice.probability
    if not choice.supported:
        return "no", "Do not rely on this setting: the measurements do not support it."
    if chance < 0.5:
        return "no", f"Do not rely on this setting: its chance of meeting the limits is only {percent(chance)}."
    if missed:
        return "partly", f"This setting misses the target of {missed[0].name!r}, which no setting was found to reach."
    doubts = []
    if chance < (level or LEVEL):
        doubts.append(f"its chance of meeting the limits is only {percent(chance)}")
    doubts += [f"{c.name!r} is very uncertain there" for c in choice.columns if c.goal and c.is_wide]
    doubts += [f"no run has measured so good a {name!r}" for name in choice.beyond_measured]
    doubts += [f"{c.name!r} is predicted poorly" for c in choice.columns if c.is_rough]
    doubts += [f"its {name!r} rests on one measurement" for name in choice.rests_on]
    if doubts:
        return "partly", f"Confirm this setting with a run before you rely on it: {doubts[0]}."
    return "yes", "The function gives these values." if model.is_function else "The measurements support this setting."


def _is_out_of_reach(column: Expectation, front: Front) -> bool:
    """Whether every point of `front` misses the column's target, so that it is not just traded away."""
    if column.target is None or front.sliced:
        return False
    nearest = np.abs(front.y[:, front.objectives.index(column.name)] - column.target).min()
    return bool(nearest > column.leeway)


def _missed_note(column: Expectation) -> str:
    return (
        f"{column.name!r} comes to {column.prediction_text}, and not to its target of {column.target:.12g}. "
        "The limits, the parameters' ranges or the end of the measurements stop it."
    )


def _could_improve(columns: tuple[Expectation, ...], probability: float | None) -> bool:
    """Whether anything is left to gain: not once every target is hit, or with limits alone, once they are met."""
    objectives = [column for column in columns if column.goal]
    if not objectives:
        return probability is not None and probability < LEVEL
    return not all(column.is_on_target for column in objectives)


def _column_notes(column: Expectation, *, beyond: bool) -> list[str]:
    notes = []
    name = column.name
    if column.is_rough:
        how = "is predicted only roughly" if column.predictable else "cannot be predicted from the parameters"
        notes.append(
            f"{name!r} {how} (held-out R² {column.r2:.2f}), so measure it: the next run may give anything from "
            f"{column.run_text}."
        )
    elif column.goal and column.is_wide:
        notes.append(
            f"The true {name!r} there may be anything from {column.interval_text}. More runs near it would narrow that."
        )
    if beyond:
        best = column.measured_high if column.prediction > column.measured_high else column.measured_low
        notes.append(
            f"Take care: its predicted {name!r} of {column.prediction_text} goes beyond the best that any run has "
            f"measured, {number(best, 6)}, so nothing confirms it."
        )
    return notes


def _carried_note(model: Model, name: str, row: int, without: float) -> str:
    return (
        f"Its {name!r} rests on one measurement, of {view_of(model, (name,)).y[row, 0]:g}, without which it would "
        f"be {without:.4g}. Repeat that measurement."
    )


def _bound_notes(touched: dict[str, str]) -> list[str]:
    places = ", ".join(f"the {side} bound of {name!r}" for name, side in touched.items())
    return [f"It sits on {places}. A better setting may lie beyond."] if touched else []


def _guessed(space: Space, options: RobustnessOptions) -> tuple[str, ...]:
    """The parameters that move by a default amount."""
    if options.offsets is not None:
        return ()
    stated = per_name(options.perturbation, space.names, "perturbation")
    sizes = perturbation_sizes(space, None)
    return tuple(name for name, given, size in zip(space.names, stated, sizes, strict=True) if given is None and size)
