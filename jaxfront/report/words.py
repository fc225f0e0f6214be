"""Numbers and findings in plain words, the same in the terminal and on the page."""

import numpy as np

from jaxfront.decide.choice import Choice
from jaxfront.decide.robustness import Robustness
from jaxfront.interface.digits import digits_for
from jaxfront.interface.display import percent
from jaxfront.model.model import ROUGH, Model
from jaxfront.model.specification import columns_of, stated_specification, view_of
from jaxfront.model.support import survey

_GOOD = 0.8  # held-out R²
_ALIKE = 0.1  # of the top score


def column_digits(model: Model) -> dict[str, int]:
    """How many significant digits each column needs, by name."""
    return {name: digits_for(column.values) for name, column in columns_of(model).items()}


def fit_text(r2: float | None, predictable: bool) -> str:
    """How well a column is predicted. A formula has no `r2`."""
    if r2 is None:
        return "known exactly"
    if not predictable:
        return f"not predictable (R² {r2:.2f})"
    grade = "well" if r2 >= _GOOD else "fairly well" if r2 >= ROUGH else "poorly"
    return f"predicted {grade} (R² {r2:.2f})"


def rule_text(choice: Choice) -> str:
    """How the recommendation was chosen."""
    return choice.rule.replace("the knee", "the best balance of the objectives", 1)


def run_chance(model: Model, settings: np.ndarray) -> np.ndarray:
    """(q,) that one run at each of `settings` (q, d), with its noise, is measured within all the limits."""
    limits = stated_specification(model)
    return limits.probability(survey(view_of(model, limits.names), settings).prediction, noise=True)


def chance_sentences(model: Model, choice: Choice) -> list[str]:
    """The recommendation's chance of meeting the limits on the columns of `model`, if there are any."""
    if choice.index is None or choice.probability is None or not stated_specification(model).names:
        return []
    sentences = [f"The chance that it meets all the limits is {percent(choice.probability)}."]
    (single,) = run_chance(model, choice.front.settings[[choice.index]])
    # Without this, a range that crosses a limit would seem to contradict the chance.
    if single < choice.probability - 0.01:
        sentences.append(
            "That is for the average of many runs. A single run scatters, and measures within them with a chance of "
            f"{percent(single)}."
        )
    return sentences


def front_warnings(choice: Choice) -> list[str]:
    """What to know about the other points of the front."""
    front = choice.front
    if len(front) == 1 or not front.supported.any():
        return []
    known = {*choice.notes, *(front.model.warnings if front.model else ())}
    warnings = [note for note in front.notes if note not in known]
    for warning in front.warnings:
        among = any(repr(name) in warning for name in choice.beyond_measured)
        verdict = f" The recommended setting is {'one' if among else 'not one'} of those points." if choice else ""
        warnings.append(warning + verdict)
    return warnings


def robustness_remark(steady: Robustness) -> str:
    """What the scores of a front's supported points do and do not tell apart. There is at least one."""
    score = steady.score[steady.supported]
    confidence = steady.confidence[steady.supported]
    if np.ptp(score) <= _ALIKE * max(score.max(), _ALIKE):
        return f"All points are about equally robust, with scores near {np.median(score):.2f}."
    extent = f"Here the scores run from {score.min():.2f} to {score.max():.2f}"
    # The score is the product of the index and the confidence: which factor varies more?
    factors = np.array([steady.index[steady.supported], confidence]).clip(1e-12)
    index_part, confidence_part = np.log(factors).std(axis=1)
    if confidence_part > index_part:
        return f"{extent}, and mostly follow how sure the model is. Compare the shifts first."
    return f"{extent}."
