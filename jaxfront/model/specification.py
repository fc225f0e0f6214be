"""Specifications: the ranges in which a user wants columns, and the chance that a setting meets them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from jaxfront.core.chance import Columns, Ranges, chances, joint_chance
from jaxfront.core.formula import Formula
from jaxfront.core.link import Link, to_latent, to_user
from jaxfront.core.offsets import Offsets
from jaxfront.execution.pending import Pending, ready
from jaxfront.interface.arguments import Amounts, Ends, numbers
from jaxfront.model.columns import pending_mean, pending_values
from jaxfront.model.model import FAILURE_RISK, ROUGH, Model
from jaxfront.model.passing import Passing, moved_columns
from jaxfront.model.predict import Prediction, pending_prediction
from jaxfront.space.constraints import AtLeast, AtMost, Between, ColumnConstraint, Constraint, ends, is_on_column
from jaxfront.space.names import per_name
from jaxfront.space.offsets import chance_offsets, moved_settings
from jaxfront.space.space import Space

LEVEL = 0.9  # the probability with which constraints hold by default
HOPELESS = 0.05  # a chance below which no setting is worth recommending
_FAR = 1e3  # in latent units: where an end stands that no value can reach
_FARTHEST = 1e30  # the same in a formula's units
_POINTS_AT_ONCE = 2**18


class Side(NamedTuple):
    """One end of a column's range: sign·(value − threshold) ≤ 0."""

    name: str
    sign: float  # 1 for an upper end, −1 for a lower one
    threshold: float


class ModelColumn(NamedTuple):
    """One of a model's columns."""

    source: int | Formula  # its position in the model's outputs, or its exact formula
    values: np.ndarray  # (n,) in the model's rows


class Specification(NamedTuple):
    """A range for each of c columns, infinite at an end that is not stated."""

    names: tuple[str, ...]  # (c,)
    low: np.ndarray  # (c,)
    high: np.ndarray  # (c,)

    def __str__(self) -> str:
        return " and ".join(map(str, self.constraints()))

    def constraints(self) -> tuple[ColumnConstraint, ...]:
        """One constraint for each column with a stated end."""
        ranges = zip(self.names, self.low, self.high, strict=True)
        return tuple(range_constraint(name, low, high) for name, low, high in ranges if min(-low, high) < np.inf)

    def sides(self) -> list[Side]:
        """Each end that is stated."""
        return [
            Side(name=name, sign=sign, threshold=threshold)
            for name, low, high in zip(self.names, self.low, self.high, strict=True)
            for sign, threshold in ((-1.0, low), (1.0, high))
            if np.isfinite(threshold)
        ]

    def over(self, names: tuple[str, ...]) -> "Specification":
        """The same ranges, on `names` that include their columns."""
        places = [names.index(name) for name in self.names]
        low = np.full(len(names), -np.inf)
        high = np.full(len(names), np.inf)
        low[places] = self.low
        high[places] = self.high
        return Specification(names=names, low=low, high=high)

    def contradicts(self, other: "Specification") -> bool:
        """Whether some column has no value in both."""
        names = tuple(dict.fromkeys([*self.names, *other.names]))
        first = self.over(names)
        second = other.over(names)
        return bool(np.any(np.maximum(first.low, second.low) > np.minimum(first.high, second.high)))

    def excess(self, values: np.ndarray) -> np.ndarray:
        """How far `values` (q, c) lie outside their ranges: 0 inside, NaN where a value is."""
        beyond = np.maximum(self.low - values, values - self.high)
        return np.maximum(beyond, 0)

    def holds(self, columns: Mapping[str, np.ndarray], count: int) -> np.ndarray:
        """(count,) whether all of `columns`, each (count,) by name, lie inside their ranges. NaN does not."""
        values = np.reshape([columns[name] for name in self.names], (len(self.names), count))
        return np.all((self.low <= values.T) & (self.high >= values.T), axis=1)

    def probability(self, prediction: Prediction, noise: bool = False) -> np.ndarray:
        """(q,) that all columns lie inside their ranges, given their `prediction`. Columns are independent."""
        free = np.isinf(self.low) & np.isinf(self.high) & (self.low < self.high)
        chances = ((self.excess(prediction.mean) == 0) | free).astype(float)
        stds, tails = prediction.latent_error(noise)
        for j, link in enumerate(prediction.links):
            if free[j] or link.scale == 0:
                continue
            # A function's variance may vanish at some points, and its value be missing at others.
            doubtful = stds[:, j] > 0
            latent = _latent_ends(link, self.low[j], self.high[j])
            scores = (latent - prediction.latent_mean[doubtful, j, None]) / stds[doubtful, j, None]
            below = stdtr(tails[j], scores)
            chances[doubtful, j] = below[:, 1] - below[:, 0]
        return chances.prod(axis=1)


def range_constraint(name: str, low: float, high: float) -> ColumnConstraint:
    """The constraint that a column lies from `low` to `high`, one of which may be infinite."""
    if np.isinf(low):
        return AtMost(name, high)
    return AtLeast(name, low) if np.isinf(high) else Between(name, low, high)


def _latent_ends(link: Link, low: float, high: float) -> np.ndarray:
    """(2,) the latent values of `low` and `high`. One on or past what is physically possible is infinite."""
    if link.scale == 0:
        return np.where([low > link.shift, high >= link.shift], np.inf, -np.inf)
    floor, ceiling = sorted((link.origin, link.end)) if link.width else (-np.inf, np.inf)
    values = np.array([low, high])
    inside = (floor < values) & (values < ceiling)
    latent = to_latent(link, np.where(inside, values, to_user(link, np.zeros(1))))
    return np.where(inside, latent, np.where(values <= floor, -np.inf, np.inf))


def column_constraints(space: Space, constraints: Iterable[Constraint]) -> Specification:
    """Those of the checked `constraints` that are on measured columns or formulas. A `Region` holds the others."""
    low: dict[str, float] = {}
    high: dict[str, float] = {}
    for constraint in constraints:
        if not is_on_column(constraint, space):
            continue
        name = constraint.column
        least, most = ends(constraint)
        low[name] = max(low.get(name, least), least)
        high[name] = min(high.get(name, most), most)
        if low[name] > high[name]:
            raise ValueError(f"{name!r} cannot be at least {low[name]:g} and at most {high[name]:g}. Are they swapped?")
    return Specification(names=tuple(low), low=np.array([*low.values()]), high=np.array([*high.values()]))


def stated_specification(model: Model) -> Specification:
    """What the user asks of the columns of `model`."""
    return column_constraints(model.space, model.constraints)


def specification_of(model: Model) -> Specification:
    """What `model` asks of its columns: the user's constraints, and a low risk of failure."""
    if model.highest_risk is None:
        return stated_specification(model)
    return column_constraints(model.space, [*model.constraints, AtMost(FAILURE_RISK, model.highest_risk)])


def make_specification(
    space: Space, objectives: tuple[str, ...], model: Model | None, at_least: Ends | None, at_most: Ends | None
) -> Specification:
    """Ranges from one value per objective, or by name on any objective, modelled column or numeric parameter."""
    modelled = [] if model is None else [*(output.name for output in model.columns), *model.results, *model.known]
    numeric = [name for name, category in zip(space.names, space.categorical, strict=True) if not category]
    known = list(dict.fromkeys([*objectives, *modelled, *numeric]))
    low = _ends(at_least, "at_least", known, objectives, default=-np.inf)
    high = _ends(at_most, "at_most", known, objectives, default=np.inf)
    for name, least, most in zip(known, low, high, strict=True):
        if least > most:
            raise ValueError(f"{name!r} cannot be at least {least:g} and at most {most:g}. Are they swapped?")
    stated = np.flatnonzero((low > -np.inf) | (high < np.inf))
    return Specification(names=tuple(known[j] for j in stated), low=low[stated], high=high[stated])


def _ends(given: Ends | None, option: str, known: list[str], objectives: tuple[str, ...], default: float) -> np.ndarray:
    """The end that `option` gives each of the `known` columns."""
    values = np.full(len(known), default)
    names = known if isinstance(given, Mapping) else objectives
    for name, entry in zip(names, per_name(given, names, option), strict=True):
        if entry is None:
            continue
        value = numbers(entry, option)
        if value.ndim or np.isnan(value):
            raise ValueError(f"{option} is {entry!r} for {name!r}; expected a number.")
        values[known.index(name)] = value
    return values


def columns_of(model: Model) -> dict[str, ModelColumn]:
    """The parameters, modelled columns and objectives of `model`, by name."""
    columns = {}
    for j, name in enumerate(model.parameters):
        columns[name] = ModelColumn(source=Formula((("parameter", j),)), values=model.settings[:, j])
    for k, output in enumerate(model.outputs):
        columns[output.name] = ModelColumn(source=k, values=output.used)
    for name, result in {**model.results, **model.known}.items():
        columns[name] = ModelColumn(source=result.formula, values=result.values)
    for name, source, values in zip(model.objectives, model.sources, model.y_used.T, strict=True):
        columns[name] = ModelColumn(source=source, values=values)
    return columns


def view_of(model: Model, names: tuple[str, ...]) -> Model:
    """`model` with the columns `names` as its objectives, to predict them and to read their measurements."""
    columns = columns_of(model)
    return replace(
        model,
        objectives=names,
        sources=tuple(columns[name].source for name in names),
        y=np.column_stack([columns[name].values for name in names]),
        maximize=np.zeros(len(names), bool),
        optimised=model.objectives if model.optimised is None else model.optimised,
    )


def chance(model: Model, settings: np.ndarray, perturbation: Amounts | Offsets | None = None) -> np.ndarray:
    """(q,) the probability that the true values at `settings` (q, d) meet all of the constraints on columns together.

    It counts the model's doubt, the uncontrolled factors, and the `perturbation` if one is stated: as for `robustness`,
    or as offsets. It is 1 without constraints. Where runs have failed, a low risk of failure is one of them.
    """
    if not isinstance(perturbation, Offsets):
        perturbation = chance_offsets(model.space, perturbation=perturbation)
    return pending_chance(model, settings, perturbation).get()


def pending_chance(model: Model, settings: np.ndarray, offsets: Offsets | None) -> Pending[np.ndarray]:
    """`chance`, yet to be fetched."""
    passing = passing_of(model, offsets)
    if passing is None:
        return ready(np.ones(len(settings)))
    return measure_columns(lambda ranges, columns: joint_chance(chances(ranges, columns)), model, passing, settings)


def measure_columns(
    measure: Callable[[Ranges, Columns], np.ndarray], model: Model, passing: Passing, settings: np.ndarray
) -> Pending[np.ndarray]:
    """(q,) a `measure` of the columns of `passing` at each of `settings` (q, d), in bounded memory."""

    def measured(part: np.ndarray) -> Pending[np.ndarray]:
        return Pending(partial(measure, passing.ranges), (_pending_columns(model, passing, part),))

    count = -(-len(settings) * _offset_count(passing) // _POINTS_AT_ONCE)
    if count == 0:
        return ready(np.zeros(0))
    if count == 1:
        return measured(settings)
    return ready(np.concatenate([measured(part).get() for part in np.array_split(settings, count)]))


def passing_of(model: Model, offsets: Offsets | None = None) -> Passing | None:
    """The traceable form of `specification_of(model)`; None if that is empty."""
    specification = specification_of(model)
    if not specification.names:
        return None
    columns = columns_of(model)
    ranges = []
    for name, low, high in zip(*specification, strict=True):
        source, values = columns[name]
        if isinstance(source, Formula):
            ranges.append([max(low, -_FARTHEST), min(high, _FARTHEST), np.nanstd(values) or 1.0])
        else:
            ranges.append([*_latent_ends(model.outputs[source].link, low, high).clip(-_FAR, _FAR), 1.0])
    return Passing(
        ranges=Ranges._make(np.array(ranges).T),
        # Failures that the parameters hardly explain strike at random, and no setting is sure to escape them.
        doubted=np.array([name != FAILURE_RISK or model.outputs[-1].r2 >= ROUGH for name in specification.names]),
        offsets=offsets,
        sources=tuple(columns[name].source for name in specification.names),
    )


def columns_at(model: Model, passing: Passing, settings: np.ndarray) -> Columns:
    """`passing.columns` on the host, at `settings` (q, d), by the programs that predictions have compiled."""
    return _pending_columns(model, passing, settings).get()


def _pending_columns(model: Model, passing: Passing, settings: np.ndarray) -> Pending[Columns]:
    def finish(prediction: Prediction, moved: list[np.ndarray]) -> Columns:
        std = prediction.latent_std * passing.doubted
        if passing.offsets is None:
            return Columns(mean=prediction.latent_mean[:, None], std=std)
        return moved_columns(prediction.latent_mean, std, np.column_stack(moved))

    prediction = pending_prediction(view_of(model, specification_of(model).names), settings)
    if passing.offsets is None:
        return Pending(finish, (prediction, []))
    moved = moved_settings(model.space, passing.offsets, settings)
    features = model.space.encode(moved)
    values = [
        pending_values(source, moved)
        if isinstance(source, Formula)
        else pending_mean(model.outputs[source].posterior, features, model.precision)
        for source in passing.sources
    ]
    return Pending(finish, (prediction, values))


def _offset_count(passing: Passing) -> int:
    return 1 if passing.offsets is None else len(passing.offsets.shift)
