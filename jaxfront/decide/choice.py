"""The result of `choose`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from jaxfront.core.offsets import Offsets
from jaxfront.decide.expectation import Expectation
from jaxfront.front.front import Front
from jaxfront.interface.display import Displayed, frame, named, percent, series
from jaxfront.space.constraints import ColumnConstraint
from jaxfront.space.texts import value_texts

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, repr=False, eq=False)
class Choice(Displayed):
    """One point of a front, with the measured rows nearest to it.

    When nothing qualifies it is false, `index`, `x` and `y` are None, and the rows are the best measured ones.
    """

    front: Front  # the one given, unless none of its points met the limits and it was searched again
    rule: str  # what was asked for, in words
    notes: tuple[str, ...]  # the caveats to know before acting on it, or why nothing qualifies
    rows: np.ndarray  # (k,) positions among the model's rows, nearest or best first
    index: int | None = None  # the position in the front
    distance: np.ndarray | None = None  # (k,) to each of `rows`, with a parameter's range as 1
    low: np.ndarray | None = None  # (m,) the 95% interval of the true value
    high: np.ndarray | None = None  # (m,)
    probability: float | None = None  # that the true values meet all constraints and limits, if there are any
    limits: tuple[ColumnConstraint, ...] = ()  # those given to `choose`, on columns and on parameters
    level: float | None = None  # the probability that was asked for
    offsets: Offsets | None = None  # the stated imprecision, which `probability` counts
    columns: tuple[Expectation, ...] = ()  # the objectives, then the other constrained columns
    spread: np.ndarray | None = None  # (m,) the root-mean-square change under imprecision and uncontrolled factors
    guessed: tuple[str, ...] = ()  # the parameters whose imprecision was not stated, and is a guess
    score: float | None = None  # of robustness, from 0 to 1
    on_bounds: dict[str, str] = field(default_factory=dict)  # "lower" or "upper", by parameter
    rests_on: dict[str, int] = field(default_factory=dict)  # the one row that carries a column's prediction
    beyond_measured: tuple[str, ...] = ()  # the objectives predicted to be clearly better than every measurement
    trust: Literal["yes", "partly", "no"] = "no"  # whether to act on it: at once, after a confirming run, or not
    verdict: str = "No setting is recommended."  # `trust` as a sentence, with its main reason

    @property
    def found(self) -> bool:
        """Whether any point qualified."""
        return self.index is not None

    def __bool__(self) -> bool:
        return self.found

    @property
    def x(self) -> Any:
        """(d,) the parameters: an array, or a DataFrame of one row if there are categories."""
        if self.index is None:
            return None
        points = self.front.space.points(self.front.settings[[self.index]])
        return points[0] if isinstance(points, np.ndarray) else points

    @property
    def setting(self) -> dict[str, Any]:
        """The parameters by name, as plain numbers and labels. Empty when nothing qualifies."""
        if self.index is None:
            return {}
        return self.front.space.as_records(self.front.settings[[self.index]])[0]

    @property
    def y(self) -> np.ndarray | None:
        """(m,) the objectives."""
        return None if self.index is None else self.front.y[self.index]

    @property
    def std(self) -> np.ndarray | None:
        """(m,) their standard deviations."""
        return None if self.index is None else self.front.std[self.index]

    @property
    def supported(self) -> bool:
        """Whether the model may be believed there."""
        return self.index is not None and bool(self.front.supported[self.index])

    @property
    def nearest(self) -> "DataFrame":
        """The measured `rows` as a DataFrame, indexed by their position. Empty for a front without a model."""
        model = self.front.model
        if model is None:
            return frame()
        measured = named(model.objectives, model.y[self.rows])
        measured |= {output.name: output.values[self.rows] for output in model.columns}
        measured = {name: values[self.rows] for name, values in model.uncontrolled.items()} | measured
        distance = {} if self.distance is None else {"distance": self.distance}
        return frame(model.space.columns(model.settings[self.rows]) | measured, distance).set_axis(self.rows)

    def summary(self) -> str:
        """The setting, what to expect of it, and what to know before acting on it."""
        if self.index is None:
            return "\n".join(["Nothing qualifies.", *self.notes])
        texts = value_texts(self.front.space, self.front.settings[self.index])
        values = (f"{name} = {text}" for name, text in zip(self.front.parameters, texts, strict=True))
        lines = [f"Choice of {self.rule}: {', '.join(values)}"]
        if self.front.model is None:
            outcome = zip(self.front.objectives, self.front.y[self.index], strict=True)
            return "\n".join([*lines, *(f"  {name} = {value:.4g}" for name, value in outcome), *self.notes])
        lines += [f"  {_column_line(column)}" for column in self.columns]
        if self.probability is not None:
            lines.append(f"Its chance of meeting all the limits is {percent(self.probability)}.")
        return "\n".join([*lines, *self.imprecision_notes, self.verdict, *self.notes])

    @property
    def imprecision_notes(self) -> list[str]:
        """A sentence on how far imprecise parameters move the objectives, which says whether their size is a guess."""
        if self.spread is None or not self.spread.any():
            return []
        spreads = zip(self.front.objectives, self.spread, strict=True)
        moves = ", ".join(
            f"{name} by ±{float(f'{spread:.2g}'):g}" if np.isfinite(spread) else f"{name} to where it has no value"
            for name, spread in spreads
        )
        causes = ["Imprecise parameters", *(() if self.front.model is None else self.front.model.uncontrolled)]
        note = f"{series(causes)} move {moves}."
        if self.guessed:
            note += f" The imprecision of {', '.join(self.guessed)} is a guess: state it with perturbation=."
        return [note]

    def to_frame(self) -> "DataFrame":
        """The chosen row of the front's table; no row when nothing qualifies."""
        return self.front.to_frame().iloc[[] if self.index is None else [self.index]]

    def _shown(self) -> Displayed:
        if not len(self.rows):
            return _Shown(text=self.summary(), table=self.to_frame())
        heading = "Nearest measured rows:" if self.found else "Best measured rows:"
        return _Shown(text=f"{self.summary()}\n{heading}", table=self.nearest)

    def __repr__(self) -> str:
        return repr(self._shown())

    def _repr_html_(self) -> str:
        return self._shown()._repr_html_()


@dataclass(frozen=True, repr=False)
class _Shown(Displayed):
    text: str
    table: "DataFrame"

    def summary(self) -> str:
        return self.text

    def to_frame(self) -> "DataFrame":
        return self.table


def _column_line(column: Expectation) -> str:
    """The range of the next run comes first, since that is what its reader will see."""
    parts = [f"{column.name} = {column.prediction:.4g}"]
    if column.r2 is not None and column.run_low < column.run_high:
        parts = [
            f"{column.name}: the next run {column.run_text}",
            f"predicted {column.prediction_text} (95%: {column.interval_text})",
            f"held-out R² {column.r2:.2f}",
        ]
    elif column.low < column.high:
        parts[0] += f" (95%: {column.interval_text})"
    if column.target is not None:
        parts.append(f"target {column.target:.12g}")
    if column.probability is not None:
        parts.append(f"wanted {column.wanted}, with a chance of {percent(column.probability)}")
    return "; ".join(parts)
