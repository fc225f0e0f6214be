"""The recommendation as text for a terminal."""

from jaxfront.decide.choice import Choice
from jaxfront.decide.expectation import Expectation
from jaxfront.interface.digits import number
from jaxfront.interface.display import frame
from jaxfront.model.model import Model
from jaxfront.report.verdict import Verdict
from jaxfront.report.words import chance_sentences, column_digits, fit_text, front_warnings, rule_text

_FACTOR_DIGITS = 6


def summary_of(model: Model, choice: Choice, verdict: Verdict) -> str:
    """The verdict, the setting and what to expect of it, the caveats, and the measured rows to compare with."""
    digits = column_digits(model)
    paragraphs = [[verdict.headline, *_indented(chance_sentences(model, choice))]]
    if choice:
        setting = [f"{name} = {number(value, digits[name])}" for name, value in choice.setting.items()]
        expected = [_expected(column) for column in choice.columns]
        paragraphs.append([f"Recommended setting ({rule_text(choice)}):", *_indented(setting)])
        paragraphs.append(["What to expect (19 runs in 20 fall in the range):", *_indented(expected)])
        caveats = [*verdict.reasons, *choice.imprecision_notes]
        if caveats:
            paragraphs.append(["Before you act:", *_indented(caveats)])
    else:
        paragraphs[0] += _indented(list(verdict.reasons))
    front = choice.front
    if len(front) > 1 and front.supported.any():
        paragraphs.append([front.summary().splitlines()[0] + ".", *_indented(front_warnings(choice))])
    if len(choice.rows):
        paragraphs.append(_rows(model, choice))
    return "\n\n".join("\n".join(lines) for lines in paragraphs)


def measured_rows(model: Model, choice: Choice) -> dict[str, list[str]]:
    """The texts, by column, of the rows nearest to the recommendation, or else of the best rows."""
    rows = choice.nearest
    digits = column_digits(model)
    names = [name for name in (*model.parameters, *model.uncontrolled, *digits) if name in rows]
    return {name: [number(value, digits.get(name, _FACTOR_DIGITS)) for value in rows[name].tolist()] for name in names}


def _expected(column: Expectation) -> str:
    prediction = column.prediction_text
    run = column.run_text
    parts = [
        f"{column.name} = {prediction}" if run == prediction else f"{column.name}: next run {run}, around {prediction}"
    ]
    if column.target is not None:
        parts.append(f"target {column.target:.12g}")
    if column.wanted:
        parts.append(f"wanted {column.wanted}")
    return "; ".join([*parts, fit_text(column.r2, column.predictable)])


def _rows(model: Model, choice: Choice) -> list[str]:
    """A row to a column, since a terminal is too narrow for many parameters side by side."""
    labels = [f"row {label}" for label in model.row_labels[choice.rows]]
    table = frame(measured_rows(model, choice)).T.to_string(header=labels)
    return ["Nearest measured rows:" if choice else "Best measured rows:", *_indented(table.splitlines())]


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
