"""Everything that a decision needs, from one model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from jaxfront.decide.choice import Choice
from jaxfront.decide.choose import choose
from jaxfront.decide.robustness import GROUPED_POINTS, SMALL_GROUP, Robustness, robustness
from jaxfront.decide.sensitivity import Sensitivity, sensitivity
from jaxfront.decide.window import Window, window
from jaxfront.front.dense import dense_front
from jaxfront.front.front import Front
from jaxfront.front.uncertainty import FrontUncertainty, front_uncertainty
from jaxfront.interface.arguments import Amounts, Ends
from jaxfront.interface.display import Displayed, frame, named
from jaxfront.model.model import Model, fitted_model
from jaxfront.model.specification import LEVEL, make_specification, stated_specification
from jaxfront.model.tolerance import tolerances
from jaxfront.model.validation import CrossValidation, cross_validate
from jaxfront.report.summary import summary_of
from jaxfront.report.verdict import Verdict, verdict_of

if TYPE_CHECKING:
    from pandas import DataFrame

_DRAWS = 80
_RIVALS = 2048  # settings besides the front's own among which each draw's front is found


@dataclass(frozen=True, repr=False, eq=False)
class Analysis(Displayed):
    """A model's front and one recommended point. The rest is computed once, when first used."""

    model: Model
    limited: Model  # `model`, with `at_least` and `at_most` among its constraints
    choice: Choice
    fixed: Mapping[str, object] | None
    perturbation: Amounts | None
    tolerance: Amounts | None
    level: float
    seed: int

    @property
    def front(self) -> Front:
        """The front that the recommendation was chosen from."""
        return self.choice.front

    @cached_property
    def verdict(self) -> Verdict:
        """Whether to act on the recommendation."""
        return verdict_of(self.model, self.choice, self.validation)

    @cached_property
    def validation(self) -> CrossValidation:
        """Each row predicted from the others."""
        return cross_validate(self.model)

    @cached_property
    def robustness(self) -> Robustness:
        """Of the front's points."""
        return self.robustness_at(self.front.settings)

    def robustness_at(self, settings: np.ndarray) -> Robustness:
        """Of `settings` (q, d), under this analysis's imprecision and tolerances."""
        # For many settings the offsets are the main cost, and a quarter of them gives the two digits that are shown.
        samples = 2000 if len(settings) <= GROUPED_POINTS else SMALL_GROUP
        x = self.model.space.points(settings)
        return robustness(self.model, x, perturbation=self.perturbation, tolerance=self.tolerance, samples=samples)

    @cached_property
    def window(self) -> Window | None:
        """The ranges around the recommendation in which the limits hold. None without either, or without numbers."""
        if not (self.choice and stated_specification(self.limited).names) or self.model.space.categorical.all():
            return None
        return window(self.limited, self.choice, level=self.level, seed=self.seed)

    @cached_property
    def widest_window(self) -> Window | None:
        """The window wherever there is most room: the best setting tends to lie in a corner. None without `window`."""
        if not self.window:
            return None
        return window(self.limited, level=self.level, perturbation=self.perturbation, fixed=self.fixed, seed=self.seed)

    @cached_property
    def uncertainty(self) -> FrontUncertainty:
        """What the true front may be, among the front's settings and an even sample of the others.

        Searching each draw instead would take longer than all the rest. Hypervolumes count from the worst values seen,
        however short the front is.
        """
        front = self.front
        model = front.model or self.model
        allowed = front.allowed
        cost = front.aim.cost(np.concatenate([model.y_used, front.y]))
        best = np.nanmin(cost, axis=0)
        worst = np.nanmax(cost, axis=0)
        rivals = np.vstack([front.settings, allowed.sample(_RIVALS, self.seed)])
        drawn = front_uncertainty(
            model,
            draws=_DRAWS,
            ref=front.aim.value(np.where(best < worst, worst, worst + 1)),
            region="supported" if allowed.supported_only else "bounds",
            candidates=model.space.points(rivals),
            front=front,
            seed=self.seed,
        )
        # The sample only stands in for the region, so other settings may still be asked about.
        tolerance = tolerances(model) if allowed.listed is None else drawn.tolerance
        return replace(drawn, region=allowed, tolerance=tolerance)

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
        """The verdict, what to set and what to expect. It waits for none of the costly parts."""
        return summary_of(self.limited, self.choice, self.verdict)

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
    ('The measurements support this setting.', array([0.5]))
    """
    model = fitted_model(model, "make_analysis")
    limits = make_specification(model.space, model.objectives, model, at_least, at_most)
    sought_level = LEVEL if level is None else level
    front = dense_front(
        model, size=size, region=region, fixed=fixed, level=sought_level, perturbation=perturbation, seed=seed
    )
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
        limited=replace(model, constraints=(*model.constraints, *limits.constraints())),
        choice=choice,
        fixed=fixed,
        perturbation=perturbation,
        tolerance=tolerance,
        level=sought_level,
        seed=seed,
    )
