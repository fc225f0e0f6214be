"""Verdicts in words, the same in the terminal and on the page."""

from typing import Literal, NamedTuple

import numpy as np

from jaxfront.decide.robustness import Robustness
from jaxfront.front.dense import Front
from jaxfront.model.model import Model
from jaxfront.model.tolerance import tolerances
from jaxfront.model.validation import CrossValidation

_ROUGH = 0.5  # held-out R², below which most of the variation is unexplained
_OVERCONFIDENT = 0.85  # the share of rows inside their 95% interval
_FEW = 0.05  # of the front's points
_ALIKE = 0.1  # of the top score


class Verdict(NamedTuple):
    """Whether a model can be trusted on its front."""

    trust: Literal["yes", "partly", "no"]
    headline: str
    reasons: tuple[str, ...]


def verdict_of(model: Model, front: Front, validation: CrossValidation) -> Verdict:
    """How far `front` may be believed: by cross-validation, by support, and by what it promises."""
    reasons = [*model.warnings, *model.outlier_notes, *front.notes]

    def verdict(trust: Literal["yes", "partly", "no"], headline: str) -> Verdict:
        return Verdict(trust=trust, headline=headline, reasons=tuple(dict.fromkeys(reasons)))

    blind = [output.name for output in model.outputs if not output.predictable]
    if blind:
        return verdict("no", f"Do not trust the model: it cannot predict {' or '.join(blind)}.")
    for output in model.columns:
        if output.r2 < _ROUGH:
            reasons.append(f"{output.name!r} is predicted only roughly: held-out R² is {output.r2:.2f}.")
    if not front.supported.any():
        reasons.append("Measure more rows, or leave out an objective that is predicted badly.")
        return verdict("no", "Do not trust this front: the measurements support none of its points.")
    for name, coverage in zip(model.objectives, validation.coverage, strict=True):
        if coverage < _OVERCONFIDENT:
            reasons.append(f"The 95% intervals of {name!r} are too narrow: they hold {coverage:.0%} of held-out rows.")
    gains = np.nanmin(model.y_used * model.sign, axis=0) - front.y[front.supported] * model.sign
    for own, beyond in zip(model.objective_outputs, (gains > tolerances(model)).sum(axis=0), strict=True):
        if own is not None and own.link.scale != 0 and beyond > _FEW * len(front):
            reasons.append(
                f"At {beyond:,} of {len(front):,} points, {own.name!r} is clearly better than any measured value."
            )
    if reasons:
        return verdict("partly", "Trust the model with care, and confirm your choice by measuring it.")
    return verdict("yes", "The model can be trusted on this front.")


def robustness_remark(steady: Robustness) -> str:
    """What the scores of a front's supported points do and do not tell apart."""
    score = steady.score[steady.supported]
    confidence = steady.confidence[steady.supported]
    if not len(score):
        return "The robustness scores mean nothing here: where a model knows little it is flat, and so looks robust."
    if len(score) == 1:
        return "There is no other point to compare its robustness score with."
    if np.ptp(score) <= _ALIKE * max(score.max(), _ALIKE):
        return f"All points of the front are about equally robust, with scores near {np.median(score):.2f}."
    extent = f"Robustness scores on the front run from {score.min():.2f} to {score.max():.2f}"
    # The score is the product of the index and the confidence: which factor varies more?
    index_part, confidence_part = np.log(np.maximum([steady.index[steady.supported], confidence], 1e-12)).std(axis=1)
    if confidence_part > index_part:
        return f"{extent}, and mostly follow the model's confidence. Compare the spreads first."
    return f"{extent}."
