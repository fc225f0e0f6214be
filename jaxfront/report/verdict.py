"""The one verdict on a recommendation, the same in the terminal and on the page."""

from typing import Literal, NamedTuple

from jaxfront.decide.choice import Choice
from jaxfront.decide.expectation import Expectation
from jaxfront.model.model import Model
from jaxfront.model.validation import CrossValidation

_OVERCONFIDENT = 0.85  # the share of rows inside their 95% interval
_SCATTERED = 0.5  # of the range of all measurements


class Verdict(NamedTuple):
    """Whether to act on a recommendation: at once, after a confirming run, or not."""

    trust: Literal["yes", "partly", "no"]
    headline: str
    reasons: tuple[str, ...]  # what to know before acting, or why nothing is recommended


def verdict_of(model: Model, choice: Choice, validation: CrossValidation) -> Verdict:
    """The verdict of `choice`, unless the table as a whole gives a reason for more care."""
    if not choice:
        return _refusal(model, choice)
    # The choice's own notes speak of the columns that are predicted badly.
    explained = [repr(column.name) for column in choice.columns if column.is_rough]
    warnings = [warning for warning in model.warnings if not any(name in warning for name in explained)]
    reasons = [*(note for note in choice.notes if note not in model.warnings), *warnings, *model.outlier_notes]
    doubts = []
    if model.outliers:
        doubts.append("the table has suspicious measurements")
    if not model.converged:
        doubts.append("the fit did not settle")
    for name, coverage in zip(model.objectives, validation.coverage, strict=True):
        if coverage < _OVERCONFIDENT:
            doubts.append(f"the range given for {name!r} may be too narrow")
            reasons.append(f"The ranges of {name!r} should hold 95% of the runs, but hold {coverage:.0%} of past ones.")
    cautions = [f"Confirm this setting with a run before you rely on it: {doubt}." for doubt in doubts]
    cause = f" as {' and '.join(model.uncontrolled)} may change" if model.uncontrolled else " at this setting"
    cautions += [
        f"Expect scatter{cause}: {column.name!r} may be anything from {column.run_text}."
        for column in choice.columns
        if _is_scattered(column)
    ]
    if choice.trust == "yes" and cautions:
        return Verdict(trust="partly", headline=cautions[0], reasons=tuple(reasons))
    return Verdict(trust=choice.trust, headline=choice.verdict, reasons=tuple(reasons))


def _is_scattered(column: Expectation) -> bool:
    """Whether the range of an objective's next run covers much of all that was ever measured."""
    if column.goal is None or column.r2 is None:
        return False
    return column.run_high - column.run_low > _SCATTERED * (column.measured_high - column.measured_low) > 0


def _refusal(model: Model, choice: Choice) -> Verdict:
    reasons = [*choice.notes]
    if model.blind:
        cause = f"the model cannot predict {' or '.join(map(repr, model.blind))}"
        reasons = model.warnings
    elif not choice.front.supported.any():
        cause = "the measurements support none"
        reasons.append("Measure more rows, or leave out an objective that is predicted badly.")
    else:
        cause = "none meets what was asked"
    return Verdict(
        trust="no", headline=f"No setting is recommended: {cause}.", reasons=(*reasons, *model.outlier_notes)
    )
