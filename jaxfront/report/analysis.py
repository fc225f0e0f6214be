"""Everything that a decision needs, from one model."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from jaxfront.decide.choice import Choice
from jaxfront.decide.choose import choose
from jaxfront.decide.robustness import Robustness, robustness
from jaxfront.decide.sensitivity import Sensitivity, sensitivity
from jaxfront.front.dense import Front, dense_front
from jaxfront.front.uncertainty import FrontUncertainty, front_uncertainty
from jaxfront.interface.arguments import Amounts, Ends
from jaxfront.interface.display import Displayed, frame, named
from jaxfront.model.model import Model
from jaxfront.model.validation import CrossValidation, cross_validate
from jaxfront.plot.text import digits_for, number
from jaxfront.report.words import Verdict, verdict_of

if TYPE_CHECKING:
    from pandas import DataFrame

_DRAWS = 80
_SMALL = 256_000  # points of the front times rows of the model


@dataclass(frozen=True, repr=False, eq=False)
class Analysis(Displayed):
    """A model's front and one recommended point. The rest is computed once, when first used."""

    model: Model
    front: Front
    choice: Choice
    region: str
    fixed: Mapping[str, object] | None
    perturbation: Amounts | None
    tolerance: Amounts | None
    seed: int

    @cached_property
    def robustness(self) -> Robustness:
        """Of the front's points."""
        # On a large table the offsets are the main cost, and a quarter of them gives the two digits that are shown.
        samples = 2000 if len(self.front) * self.model.entries <= _SMALL else 512
        return robustness(
            self.model, self.front.x, perturbation=self.perturbation, tolerance=self.tolerance, samples=samples
        )

    @cached_property
    def validation(self) -> CrossValidation:
        """Each row predicted from the others."""
        return cross_validate(self.model)

    @cached_property
    def verdict(self) -> Verdict:
        """Whether the model can be trusted on the front."""
        return verdict_of(self.model, self.front, self.validation)

    @cached_property
    def uncertainty(self) -> FrontUncertainty:
        """What the true front may be. Hypervolumes count from the worst values seen, however short the front is."""
        model = self.model
        y = np.concatenate([model.y_used, self.front.y]) * model.sign
        best = np.nanmin(y, axis=0)
        worst = np.nanmax(y, axis=0)
        ref = np.where(best < worst, worst, worst + 1) * model.sign
        return front_uncertainty(
            model, draws=_DRAWS, ref=ref, region=self.region, fixed=self.fixed, seed=self.seed, front=self.front
        )

    @cached_property
    def sensitivity(self) -> Sensitivity:
        """Which parameters matter over the whole space."""
        return sensitivity(self.model, fixed=self.fixed, samples=2048, seed=self.seed)

    @cached_property
    def local_sensitivity(self) -> Sensitivity | None:
        """Whose imprecision costs most at the recommended setting; None without one."""
        if not self.choice:
            return None
        return sensitivity(
            self.model,
            self.choice.x,
            perturbation=self.perturbation,
            tolerance=self.tolerance,
            samples=2048,
            seed=self.seed,
        )

    def summary(self) -> str:
        """Whether the model can be trusted, and what to set. This computes nothing more."""
        check = self.validation
        lines = [self.verdict.headline]
        lines += [
            f"  {name}: held-out R² {check.r2[j]:.2f}, {check.coverage[j]:.0%} of rows inside their 95% interval"
            for j, name in enumerate(self.model.objectives)
            if self.model.objective_outputs[j] is not None
        ]
        lines += [f"  {reason}" for reason in self.verdict.reasons]
        lines += ["", self.front.summary().splitlines()[0] + "."]
        return "\n".join([*lines, "", *self._recommendation(), *self._rows()])

    @property
    def choice_notes(self) -> list[str]:
        """What to know about the recommendation, beyond what the verdict says."""
        return [note for note in self.choice.notes if note not in self.verdict.reasons]

    @cached_property
    def _digits(self) -> dict[str, int]:
        model = self.model
        columns = named(model.parameters, model.settings) | named(model.objectives, model.y_used)
        columns |= {output.name: output.used for output in model.columns}
        return {name: digits_for(values) for name, values in columns.items()}

    def text(self, name: str, value: object) -> str:
        """A `value` of the column `name`, with as many digits as that column needs."""
        return number(value, self._digits[name])

    @property
    def measured_rows(self) -> dict[str, list[str]]:
        """The texts, by column, of the rows nearest to the recommendation, or else of the best rows."""
        rows = self.choice.nearest
        return {name: [self.text(name, value) for value in rows[name].tolist()] for name in self._digits}

    def _recommendation(self) -> list[str]:
        choice = self.choice
        i = choice.index
        if i is None or choice.low is None or choice.high is None or choice.spread is None:
            return ["No setting is recommended.", *(f"  {note}" for note in self.choice_notes)]
        lines = [f"Recommended setting ({choice.rule}):"]
        lines += [f"  {name} = {self.text(name, value)}" for name, value in choice.setting.items()]
        lines.append("What to expect:")
        for j, name in enumerate(self.model.objectives):
            value, low, high = (self.text(name, y[j]) for y in (self.front.y[i], choice.low, choice.high))
            line = f"  {name} = {value}, ±{number(choice.spread[j], 2)} from imprecise parameters"
            if low != high:
                line += f"; 95% interval {low} to {high}"
            lines.append(line)
        lines.append(f"  Robustness score {choice.score:.2f} of 1")
        if choice.probability is not None:
            lines.append(f"  It meets the limits with probability {choice.probability:.2f}.")
        return [*lines, *(f"  {note}" for note in self.choice_notes)]

    def _rows(self) -> list[str]:
        """A row to a column, since a terminal is too narrow for many parameters side by side."""
        if not len(self.choice.rows):
            return []
        labels = [f"row {label}" for label in self.model.row_labels[self.choice.rows]]
        table = frame(self.measured_rows).T.to_string(header=labels)
        heading = "Nearest measured rows:" if self.choice else "Best measured rows:"
        return ["", heading, *(f"  {line}" for line in table.splitlines())]

    def to_frame(self) -> "DataFrame":
        """The front's table, with each point's spread, robustness score and confidence before its support."""
        front = self.front.to_frame()
        steady = self.robustness
        return frame(
            dict(front.iloc[:, :-1]),
            named(self.model.objectives, steady.spread, " spread"),
            {"robustness": steady.score, "confidence": steady.confidence, "supported": self.front.supported},
        )


def make_analysis(
    model: Model,
    *,
    region: str = "supported",
    fixed: Mapping[str, object] | None = None,
    perturbation: Amounts | None = None,
    tolerance: Amounts | None = None,
    size: int = 1000,
    seed: int = 0,
    weights: Amounts | None = None,
    at_least: Ends | None = None,
    at_most: Ends | None = None,
    level: float | None = None,
    min_robustness: float | None = None,
    supported: bool = True,
    nearest: int = 3,
) -> Analysis:
    """Find the front of `model` and recommend one point. What only the report needs is left for later.

    `region`, `fixed` and `size` are as for `dense_front`, `perturbation` and `tolerance` as for `robustness`, and
    the other options as for `choose`.

    >>> from jaxfront import fit
    >>> x = np.linspace(-1, 2, 25)
    >>> analysis = make_analysis(fit(x, np.column_stack([x**2, (x - 1) ** 2])))
    >>> analysis.verdict.headline, analysis.choice.x.round(2)
    ('The model can be trusted on this front.', array([0.5]))
    """
    front = dense_front(model, size=size, region=region, fixed=fixed, seed=seed)
    choice = choose(
        front,
        weights=weights,
        at_least=at_least,
        at_most=at_most,
        level=level,
        min_robustness=min_robustness,
        supported=supported,
        nearest=nearest,
        perturbation=perturbation,
        tolerance=tolerance,
    )
    return Analysis(
        model=model,
        front=front,
        choice=choice,
        region=region,
        fixed=fixed,
        perturbation=perturbation,
        tolerance=tolerance,
        seed=seed,
    )
