"""The operating window: ranges of the parameters throughout which the constraints hold."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxfront.core.offsets import Offsets
from jaxfront.decide.choice import Choice
from jaxfront.decide.largest_box import Verified, largest_box
from jaxfront.decide.setting import level_of, offsets_of, one_setting, setting_text, under_limits_of
from jaxfront.decide.window_problem import WindowProblem, column_margins, probability_of
from jaxfront.interface.arguments import Amounts, TableLike
from jaxfront.interface.display import Displayed, frame, percent
from jaxfront.model.batch import over_studies
from jaxfront.model.model import Model, checked_model
from jaxfront.model.specification import specification_of
from jaxfront.space.region import Region, make_region
from jaxfront.space.sobol import latin_hypercube
from jaxfront.space.texts import value_texts

if TYPE_CHECKING:
    from pandas import DataFrame

_SAMPLES = 1536  # settings among which a window without `x` starts
_ENOUGH = 32  # of them that pass; with fewer, the search closes in on the likeliest
_PARENTS = 16
_GENERATION = 256
_GENERATIONS = 16
_COMPARED = 256  # starts whose room is measured


@dataclass(frozen=True, repr=False, eq=False)
class Window(Displayed):
    """Ranges of d parameters, at every setting within which the constraints hold with at least `probability`.

    Where `level` is not reached it is false, and `low` and `high` are both the one setting of that `probability`.
    """

    model: Model
    low: np.ndarray  # (d,) with a category as the position of its label, which is held
    high: np.ndarray  # (d,)
    probability: float  # the lowest within the ranges
    level: float  # that was asked for
    offsets: Offsets | None  # the stated imprecision, which `probability` counts
    found: bool  # whether it is reached
    setting: np.ndarray  # (d,) `x` if one was given, or else the middle
    notes: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.found

    @property
    def parameters(self) -> tuple[str, ...]:
        """(d,) the parameters' names."""
        return self.model.parameters

    @property
    def ranges(self) -> dict[str, tuple[Any, Any]]:
        """Each parameter's (low, high) by name, as plain numbers and labels."""
        low, high = self.model.space.as_records(np.array([self.low, self.high]))
        return {name: (low[name], high[name]) for name in low}

    def summary(self) -> str:
        """The ranges and their probability, or why there are none."""
        if not self.found:
            return "\n".join(["No window.", *self.notes])
        chance = percent(self.probability)
        if not chance.startswith("over"):
            chance = f"at least {chance}"
        lines = [f"Window in which every setting has {specification_of(self.model)}, with a chance of {chance}:"]
        lows = value_texts(self.model.space, self.low)
        highs = value_texts(self.model.space, self.high)
        for name, low, high in zip(self.parameters, lows, highs, strict=True):
            lines.append(f"  {name}: {low}" if low == high else f"  {name}: {low} to {high}")
        return "\n".join([*lines, *self.notes])

    def to_frame(self) -> "DataFrame":
        """One row for each parameter: its low, its value in `setting`, and its high."""
        space = self.model.space
        records = space.as_records(np.array([self.low, self.setting, self.high]))
        cell = object if space.categorical.any() else float
        low, setting, high = (np.array(list(record.values()), cell) for record in records)
        return frame({"parameter": space.names, "low": low, "setting": setting, "high": high}).set_index("parameter")

    def __repr__(self) -> str:
        return self.summary()


@over_studies
def window(
    model: Model,
    x: TableLike | Choice | None = None,
    *,
    level: float | None = None,
    perturbation: Amounts | None = None,
    fixed: Mapping[str, object] | None = None,
    seed: int = 0,
) -> Window:
    """The widest ranges throughout which the model's constraints hold with probability `level`: its design space.

    Widest means that the product of the widths is largest, on each parameter's own scale. The ranges keep to bounds,
    steps and linear constraints. A category is held at one label. Under an equality, as in a mixture, one parameter
    makes up the sum, and its range is what the others imply.

    Args:
        x: a setting that the window must hold, as for `predict`, or what `choose` returns, whose limits then
            count as constraints. Without it, the window lies wherever there is most room.
        level: by default that of a choice `x`, or else 0.9.
        perturbation: how imprecisely the parameters are set, as for `robustness`. By default what a choice `x` stated.
        fixed: parameters to hold, by name. By default, those that were fixed in the front of a choice `x`.

    >>> from jaxfront import AtMost, fit
    >>> x = np.linspace(0, 1, 20)
    >>> window(fit(x, {"loss": (x - 0.4) ** 2}, constraints=AtMost("loss", 0.04))).high.round(2)
    array([0.6])
    """
    level = level_of(x, level)
    model = under_limits_of(x, checked_model(model))
    if not specification_of(model).names:
        raise ValueError(
            "A window is where the constraints on measured columns hold, and the model has none. "
            "Fit it with some, such as constraints=[AtLeast('yield', 80)] (--at-least yield=80)."
        )
    offsets = offsets_of(x, model, perturbation)
    given = None if x is None else one_setting(model, x)
    if fixed is None and isinstance(x, Choice):
        fixed = {name: x.setting[name] for name in x.front.allowed.fixed}
    region = make_region(model.space, model.constraints, fixed=fixed)
    start = _roomiest(model, region, level, offsets, seed) if given is None else _within(model, region, given)

    margin = column_margins(model, start[None], level, offsets)[0, 0]
    if margin > 0:
        probability = probability_of(margin, level)
        note = _shortfall(model, start, probability, level, given=given is not None)
        return Window(
            model=model,
            low=start,
            high=start,
            probability=probability,
            level=level,
            offsets=offsets,
            found=False,
            setting=start,
            notes=(note, *model.warnings),
        )

    problem = WindowProblem(model=model, region=region, setting=start, level=level, offsets=offsets)
    problem, verified = _widest(problem, pinned=given is not None, seed=seed)
    low, high = problem.ranges(verified.box)
    if given is None:
        start = region.nearest(problem.settings(verified.box.mean(axis=0)[None]))[0]
    notes = [*_filler_notes(problem), *_edge_notes(region, start, low, high), *model.warnings]
    return Window(
        model=model,
        low=low,
        high=high,
        probability=max(probability_of(verified.worst[0], level), level),
        level=level,
        offsets=offsets,
        found=True,
        setting=start,
        notes=tuple(notes),
    )


def _widest(problem: WindowProblem, *, pinned: bool, seed: int) -> tuple[WindowProblem, Verified]:
    """The variant of `problem` whose box is largest, and that box."""

    def solved(variant: WindowProblem) -> tuple[WindowProblem, Verified]:
        return variant, largest_box(variant, variant.points(variant.setting[None])[0], pinned=pinned, seed=seed)

    variants = problem.variants()
    if len(variants) == 1:
        return solved(problem)
    # An imprecision costs many predictions at each setting, and narrows all the variants alike.
    plain = [solved(replace(variant, offsets=None)) for variant in variants]
    best, verified = max(plain, key=lambda pair: pair[0].log_volume(pair[1].box))
    return (best, verified) if problem.offsets is None else solved(replace(best, offsets=problem.offsets))


def _within(model: Model, region: Region, setting: np.ndarray) -> np.ndarray:
    """`setting` (d,) on the steps and sums of `region`, which it may miss by as much as a recorded row does."""
    if not region.admits(setting[None])[0]:
        wanted = " and ".join(filter(None, ["the parameters' ranges", str(region)]))
        raise ValueError(f"x is {setting_text(model, setting)}, which does not keep to {wanted}.")
    return region.nearest(setting[None])[0]


def _roomiest(model: Model, region: Region, level: float, offsets: Offsets | None, seed: int) -> np.ndarray:
    """The setting (d,) with most room around it that passes, or else the likeliest.

    Its room is the number of sampled settings that pass and lie nearer than any that fails.
    """
    rows = model.settings[:: 1 + len(model.settings) // _GENERATION]
    settings = np.vstack([region.sample(_SAMPLES, seed, latin_hypercube), region.nearest(rows)])
    margins = column_margins(model, settings, level, offsets)
    if np.count_nonzero(margins[:, 0] <= 0) < _ENOUGH:
        return _likeliest(model, region, settings, margins, level, offsets, seed)
    x = model.space.encode(settings)
    passing = np.flatnonzero(margins[:, 0] <= 0)
    starts = passing[np.argsort(margins[passing].max(axis=1))][:: 1 + len(passing) // _COMPARED]
    squares = (x**2).sum(axis=1)
    distances = squares[starts, None] + squares - 2 * x[starts] @ x.T
    to_failure = np.delete(distances, passing, axis=1).min(axis=1, initial=np.inf, keepdims=True)
    return settings[starts[(distances < to_failure).sum(axis=1).argmax()]]


def _likeliest(
    model: Model,
    region: Region,
    settings: np.ndarray,
    margins: np.ndarray,
    level: float,
    offsets: Offsets | None,
    seed: int,
) -> np.ndarray:
    """The setting (d,) that is likeliest to pass, by an evolution strategy from `settings` (q, d) and their margins."""
    rng = np.random.default_rng(seed)
    for radius in np.geomspace(0.2, 0.003, _GENERATIONS):
        # Where the probability is too near 0 or 1 to tell settings apart, the nearest limit does.
        best = np.lexsort([margins[:, 1:].max(axis=1), margins[:, 0]])[:_PARENTS]
        x = np.resize(model.space.encode(settings[best]), (_GENERATION, len(model.space.encoding.source)))
        children = region.decode(region.project(x + radius * rng.standard_normal(x.shape)))
        settings = np.vstack([settings[best], children])
        margins = np.vstack([margins[best], column_margins(model, children, level, offsets)])
    return settings[np.lexsort([margins[:, 1:].max(axis=1), margins[:, 0]])[0]]


def _shortfall(model: Model, setting: np.ndarray, probability: float, level: float, *, given: bool) -> str:
    wanted = specification_of(model)
    where = setting_text(model, setting)
    # Rounding up would make a near miss read as the level itself.
    chance = percent(np.floor(100 * probability) / 100)
    if given:
        return (
            f"At {where}, the chance of {wanted} is {chance}, below {percent(level)}. "
            "Leave x out to look elsewhere, or lower the level."
        )
    return (
        f"No setting has {wanted} with a chance of {percent(level)}. The likeliest is {where}, with {chance}. "
        "Measure more near it, relax the constraints, or lower the level."
    )


def _filler_notes(problem: WindowProblem) -> list[str]:
    names = [problem.model.parameters[j] for j in problem.fillers]
    return [f"Set the others freely, and let {' and '.join(names)} make up the sum."] if names else []


def _edge_notes(region: Region, setting: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[str]:
    """A note if `setting` (d,) has no room on some side, unless a bound is what stops it."""
    near = 0.01 * (high - low)
    lowest, highest = region.ranges
    at_edge = ((setting - low <= near) & (low > lowest)) | ((high - setting <= near) & (high < highest))
    names = np.array(region.space.names)[at_edge & (low < high)]
    if not len(names):
        return []
    return [f"The setting lies at the window's edge in {', '.join(names)}. Its middle leaves room on both sides."]
