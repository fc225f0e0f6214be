"""Limits that a user states on columns, and the probability that a setting meets them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, stdtr, stdtrit

from jaxfront.core.formula import Formula
from jaxfront.core.link import to_latent, to_user
from jaxfront.interface.arguments import numbers
from jaxfront.model.model import Model
from jaxfront.model.predict import Prediction
from jaxfront.model.tails import error_quantile
from jaxfront.space.names import per_name
from jaxfront.space.space import Space


class Specification(NamedTuple):
    """Limits on c columns, infinite where none is stated."""

    names: tuple[str, ...]  # (c,)
    low: np.ndarray  # (c,)
    high: np.ndarray  # (c,)

    def __str__(self) -> str:
        return " and ".join(
            f"{name} {sign} {value:g}"
            for name, low, high in zip(self.names, self.low, self.high, strict=True)
            for sign, value in (("≥", low), ("≤", high))
            if np.isfinite(value)
        )

    def over(self, names: tuple[str, ...]) -> "Specification":
        """The same limits, on `names` that include their columns."""
        low, high = np.tile([[-np.inf], [np.inf]], len(names))
        places = [names.index(name) for name in self.names]
        low[places], high[places] = self.low, self.high
        return Specification(names, low, high)

    def excess(self, values: np.ndarray) -> np.ndarray:
        """How far `values` (q, c) lie past their limits: 0 inside, NaN where a value is."""
        return np.maximum(np.maximum(self.low - values, values - self.high), 0)

    def probability(self, prediction: Prediction, noise: bool = False) -> np.ndarray:
        """(q,) that all the limits hold, given a `prediction` of their columns. Columns are independent."""
        free = np.isinf(self.low) & np.isinf(self.high) & (self.low < self.high)
        chances = ((self.excess(prediction.mean) == 0) | free).astype(float)
        stds = np.hypot(prediction.latent_std, noise * prediction.latent_noise_std)
        for j, link in enumerate(prediction.links):
            if free[j] or link.scale == 0 or not stds[:, j].any():
                continue
            # A limit on or past what is physically possible is met always or never.
            floor, ceiling = sorted((link.origin, link.end)) if link.width else (-np.inf, np.inf)
            limits = np.array([self.low[j], self.high[j]])
            inside = (floor < limits) & (limits < ceiling)
            latent = to_latent(link, np.where(inside, limits, to_user(link, np.zeros(1))))
            latent = np.where(inside, latent, np.where(limits <= floor, -np.inf, np.inf))
            scores = (latent - prediction.latent_mean[:, j, None]) / stds[:, j, None]
            below = _error_probability(scores, prediction.tails[j] if noise else np.inf)
            chances[:, j] = below[:, 1] - below[:, 0]
        return chances.prod(axis=1)


def _error_probability(scores: np.ndarray, tails: float) -> np.ndarray:
    """The inverse of `error_quantile`."""
    if np.isinf(tails):
        return ndtr(scores)
    return stdtr(tails, scores * stdtrit(tails, 0.9) / error_quantile(0.9, tails))


def make_specification(
    space: Space, objectives: tuple[str, ...], model: Model | None, at_least: Any, at_most: Any
) -> Specification:
    """Limits from one value per objective, or by name on any objective, modelled column or numeric parameter."""
    numeric = [name for name, category in zip(space.names, space.categorical, strict=True) if not category]
    known = [*dict.fromkeys([*objectives, *(o.name for o in (model.outputs if model else ())), *numeric])]
    ends = np.tile([[-np.inf], [np.inf]], len(known))
    for end, what, given in zip(ends, ("at_least", "at_most"), (at_least, at_most), strict=True):
        names = known if isinstance(given, Mapping) else objectives
        for name, entry in zip(names, per_name(given, names, what), strict=True):
            if entry is not None:
                value = numbers(entry, what)
                if value.ndim or np.isnan(value):
                    raise ValueError(f"{what} is {entry!r} for {name!r}; expected a number.")
                end[known.index(name)] = value
    for name, low, high in zip(known, *ends, strict=True):
        if low > high:
            raise ValueError(f"{name!r} cannot be at least {low:g} and at most {high:g}. Are they swapped?")
    stated = np.flatnonzero((ends[0] > -np.inf) | (ends[1] < np.inf))
    return Specification(tuple(known[j] for j in stated), *ends[:, stated])


def view_of(model: Model, names: tuple[str, ...]) -> Model:
    """`model` with the columns `names` as its objectives, to predict them and to read their measurements."""
    columns: dict[str, tuple[int | Formula, np.ndarray]] = {
        name: (Formula((("parameter", j),)), model.settings[:, j]) for j, name in enumerate(model.parameters)
    }
    columns |= {output.name: (k, output.values) for k, output in enumerate(model.outputs)}
    columns |= dict(zip(model.objectives, zip(model.sources, model.y.T, strict=True), strict=True))
    sources, values = zip(*(columns[name] for name in names), strict=True)
    return replace(
        model, objectives=names, sources=sources, y=np.column_stack(values), maximize=np.zeros(len(names), bool)
    )
