"""What to expect of each column that matters at one setting."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from jaxfront.core.chance import chances
from jaxfront.core.offsets import Offsets
from jaxfront.interface.digits import digits_for, estimate_text, range_text
from jaxfront.model.model import ROUGH, Model
from jaxfront.model.specification import columns_at, passing_of, specification_of, stated_specification, view_of
from jaxfront.model.support import survey

_WIDE = 0.5  # of the range of all measurements
_NEAR = 0.01  # of the same


class Expectation(NamedTuple):
    """One objective or constrained column at one setting, in the user's units. Both ranges hold with 95%."""

    name: str
    goal: str | None  # "maximise", "minimise" or "aim at 65"; None for a column that is only constrained
    prediction: float
    run_low: float  # the range of the next run, with its noise and the uncontrolled factors
    run_high: float
    low: float  # the interval of the true value
    high: float
    scatter: float  # the standard deviation that uncontrolled factors cause, which both ranges include
    measured_low: float  # the range of all measurements
    measured_high: float
    r2: float | None  # of held-out rows; None for a formula
    predictable: bool
    at_least: float | None
    at_most: float | None
    target: float | None
    probability: float | None  # that its true value meets `at_least` and `at_most`; None without either

    @property
    def is_rough(self) -> bool:
        """Whether the model leaves most of this column's variation unexplained."""
        return self.r2 is not None and (not self.predictable or self.r2 < ROUGH)

    @property
    def is_wide(self) -> bool:
        """Whether the model is so unsure that its interval covers much of all that was ever measured."""
        doubt = (self.high - self.low) ** 2 - (2 * 1.96 * self.scatter) ** 2
        return self.r2 is not None and doubt > (_WIDE * (self.measured_high - self.measured_low)) ** 2 > 0

    @property
    def leeway(self) -> float:
        """How far a prediction may lie from a target and still hit it: as far as runs scatter, or a small share."""
        return max((self.run_high - self.run_low) / 2, _NEAR * (self.measured_high - self.measured_low))

    @property
    def is_on_target(self) -> bool:
        """Whether it has a target and hits it."""
        return self.target is not None and abs(self.prediction - self.target) <= self.leeway

    @property
    def prediction_text(self) -> str:
        """The prediction, with the digits that the range of a run warrants."""
        return estimate_text(self.prediction, self.run_high - self.run_low, self._digits)

    @property
    def run_text(self) -> str:
        """The range of the next run, such as "800 to 2,050"."""
        return range_text(self.run_low, self.run_high, self._digits)

    @property
    def interval_text(self) -> str:
        """The same for the true value."""
        return range_text(self.low, self.high, self._digits)

    @property
    def _digits(self) -> int:
        return digits_for(np.array([self.measured_low, self.measured_high]))

    @property
    def wanted(self) -> str:
        """Its limits in words, such as "62 to 68"; empty without any."""
        if self.at_least is None:
            return "" if self.at_most is None else f"at most {self.at_most:.12g}"
        return (
            f"at least {self.at_least:.12g}" if self.at_most is None else f"{self.at_least:.12g} to {self.at_most:.12g}"
        )


def expectations(model: Model, setting: np.ndarray, offsets: Offsets | None) -> tuple[Expectation, ...]:
    """The objectives and then the other constrained columns at `setting` (d,). Their chances count the `offsets`."""
    stated = stated_specification(model)
    names = tuple(dict.fromkeys([*model.objectives, *stated.names]))
    limits = stated.over(names)
    view = view_of(model, names)
    prediction = survey(view, setting[None]).prediction
    (low,), (high,) = prediction.interval()
    (run_low,), (run_high,) = prediction.interval(noise=True)
    goals = {} if model.seeks_chance else dict(zip(model.objectives, model.goals, strict=True))
    own_chances = _own_chances(model, setting, offsets)
    return tuple(
        Expectation(
            name=name,
            goal=goals.get(name),
            prediction=float(prediction.mean[0, j]),
            run_low=float(run_low[j]),
            run_high=float(run_high[j]),
            low=float(low[j]),
            high=float(high[j]),
            scatter=float(prediction.scatter[0, j]),
            measured_low=float(np.nanmin(view.y[:, j])),
            measured_high=float(np.nanmax(view.y[:, j])),
            r2=None if output is None else output.r2,
            predictable=output is None or output.predictable,
            at_least=_stated(limits.low[j]),
            at_most=_stated(limits.high[j]),
            target=model.targets.get(name) if name in goals else None,
            probability=own_chances.get(name),
        )
        for j, (name, output) in enumerate(zip(names, view.objective_outputs, strict=True))
    )


def _own_chances(model: Model, setting: np.ndarray, offsets: Offsets | None) -> Mapping[str, float]:
    passing = passing_of(model, offsets)
    if passing is None:
        return {}
    each = chances(passing.ranges, columns_at(model, passing, setting[None]))[0].mean(axis=0)
    return dict(zip(specification_of(model).names, each.tolist(), strict=True))


def _stated(end: float) -> float | None:
    return float(end) if np.isfinite(end) else None
