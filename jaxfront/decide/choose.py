"""Pick one point of a front: its knee, or the best by weights, within limits."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from jaxfront.decide.choice import Choice
from jaxfront.decide.evidence import bounds_touched, carrying_rows, row_distances
from jaxfront.decide.robust_front import RobustFront
from jaxfront.decide.robustness import Robustness, robustness
from jaxfront.front.dense import Front
from jaxfront.front.hypervolume import is_nondominated
from jaxfront.interface.arguments import checked_level, count
from jaxfront.interface.display import named
from jaxfront.interface.sizes import MAX_FRONT
from jaxfront.model.batch import over_studies
from jaxfront.model.model import Model
from jaxfront.model.predict import predict_settings
from jaxfront.model.specification import Specification, make_specification, view_of
from jaxfront.model.support import reasons, survey
from jaxfront.space.constraints import AtLeast, AtMost
from jaxfront.space.domain import make_domain
from jaxfront.space.names import amounts

_BULGE = 0.05  # of the front's extent: less than this is no knee


@over_studies
def choose(
    front: Front,
    *,
    weights: Any = None,
    at_least: Any = None,
    at_most: Any = None,
    level: float | None = None,
    min_robustness: float | None = None,
    supported: bool = True,
    nearest: int = 3,
    perturbation: Any = None,
    tolerance: Any = None,
) -> Choice:
    """One point of `front`, with its nearest measured rows. By default the knee.

    With each objective scaled from 0 at the front's best to 1 at its worst, the knee has the least sum. A front that
    does not bulge towards the ideal has none, and gives the point whose worst objective is least. If nothing
    qualifies, the result is false, says why, and holds the best measured rows.

    Args:
        weights: how much each objective matters; one left out does not. The choice has the least largest weighted
            objective, which unlike a weighted sum reaches concave parts. A robust front also takes "robustness".
        at_least, at_most: limits by name on objectives, other modelled columns or numeric parameters.
        level: the probability with which all limits must hold together. By default the prediction must meet them.
        min_robustness: the least `robustness` score allowed, from 0 to 1.
        supported: whether to pick only where the model may be believed.
        nearest: how many measured rows to give.
        perturbation, tolerance: as for `robustness`. A robust front keeps its own unless these are given.

    >>> from jaxfront import dense_front, fit
    >>> x = np.linspace(-1, 2, 25)
    >>> front = dense_front(fit(x, np.column_stack([x**2, (x - 1) ** 2])))
    >>> choose(front).x.round(2), choose(front, at_most={"y2": 0.04}, weights={"y1": 1}).x.round(2)
    (array([0.5]), array([0.8]))
    """
    if not isinstance(front, Front):
        raise TypeError(f"Expected a Front, as dense_front returns, but got {type(front).__name__}.")
    model, nearest = front.model, count(nearest, "nearest", MAX_FRONT)
    limits = make_specification(front.space, front.objectives, model, at_least, at_most)
    if level is not None and not limits.names:
        raise ValueError(f"level is {level!r}, but no limit is stated. Give at_least or at_most too.")
    own = isinstance(front, RobustFront) and perturbation is None and tolerance is None
    steady = front.robustness if own and isinstance(front, RobustFront) else None
    options = {"perturbation": perturbation, "tolerance": tolerance}

    tests = {"is supported": front.supported} if supported else {}
    rule, probability = "the knee" if weights is None else "the best by the weights", None
    if limits.names:
        met, probability = _meeting(front, limits)
        wanted = str(limits) if level is None else f"{limits} at probability {checked_level(level):g}"
        tests[f"has {wanted}"] = met if level is None else probability >= level
        rule += f" with {wanted}"
    if min_robustness is not None or (isinstance(front, RobustFront) and not own):
        if model is None:
            raise ValueError("min_robustness needs a front of a model, and this one is of a function.")
        steady = steady or robustness(model, front.x, **options)
        if min_robustness is not None:
            tests[f"has a robustness of {_share(min_robustness):g} or more"] = steady.score >= min_robustness
            rule += f" {'and' if limits.names else 'with'} robustness ≥ {min_robustness:g}"

    names, y = front.objectives, np.where(front.maximize, -front.y, front.y)
    if isinstance(front, RobustFront) and steady is not None:
        names, y = (*names, "robustness"), np.column_stack([y, -steady.score])
    importance = _importance(weights, names)
    allowed, failure = _passing(tests, len(front))
    if failure:
        notes = (failure, *(front.notes if not front.supported.any() else ()))
        if model is None:
            return Choice(front, rule, notes, np.zeros(0, int))
        return Choice(front, rule, notes, _best_rows(model, limits, importance)[:nearest])
    order = _ranked(y, front.supported | (not supported), importance)
    index = int(order[allowed[order]][0])
    chance = None if probability is None else float(probability[index])
    bare = Choice(front, rule, (), np.zeros(0, int), index, probability=chance)
    return _explained(bare, index, nearest, steady, options)


def _meeting(front: Front, limits: Specification) -> tuple[np.ndarray, np.ndarray]:
    """Whether each point's values meet `limits` (q,), and the probability that its true values do (q,)."""
    columns = named(front.parameters, front.settings) | named(front.objectives, front.y)
    prediction = front.model and predict_settings(view_of(front.model, limits.names), front.settings)
    if prediction:
        columns = named(limits.names, prediction.mean) | columns
    met = limits.excess(np.column_stack([columns[name] for name in limits.names])).sum(axis=1) == 0
    return met, limits.probability(prediction) if prediction else met.astype(float)


def _share(min_robustness: Any) -> float:
    if not isinstance(min_robustness, int | float | np.floating) or not 0 <= min_robustness <= 1:
        raise ValueError(f"min_robustness is {min_robustness!r}; expected a score from 0 to 1.")
    return float(min_robustness)


def _importance(weights: Any, names: tuple[str, ...]) -> np.ndarray | None:
    if weights is None:
        return None
    importance = amounts(weights, names, "weights", np.zeros(len(names)))
    if not importance.any():
        given = dict(weights) if isinstance(weights, Mapping) else weights
        raise ValueError(f"weights is {given!r}; expected a weight above 0 for one or more of {list(names)}.")
    return importance / importance.max()


def _passing(tests: dict[str, np.ndarray], size: int) -> tuple[np.ndarray, str | None]:
    """Which of `size` points pass all the tests, and if none does, the first test that leaves none."""
    allowed, passed = np.ones(size, bool), ""
    for test, passes in tests.items():
        allowed = allowed & passes
        if not allowed.any():
            return allowed, f"No point of the front{passed} {test}."
        passed += f" {'and' if passed else 'that'} {test}"
    return allowed, None if size else "The front has no points."


def _ranked(y: np.ndarray, eligible: np.ndarray, importance: np.ndarray | None) -> np.ndarray:
    """The rows of minimised `y` (q, m) from best to worst, on the scale of the `eligible` ones."""
    extent = np.ptp(y[eligible], axis=0)
    unit = (y - y[eligible].min(axis=0)) / np.where(extent > 0, extent, np.inf)
    total = unit.sum(axis=1)
    if importance is not None:
        return np.lexsort([total, (unit * importance).max(axis=1)])
    ends = [total[eligible][column == 0].min() for column in unit[eligible].T[extent > 0]]
    if total[eligible].min() < min(ends, default=0) - _BULGE:
        return np.argsort(total, kind="stable")
    return np.lexsort([total, unit.max(axis=1)])


def _best_rows(model: Model, limits: Specification, importance: np.ndarray | None) -> np.ndarray:
    """The complete rows, best first: nearest to the constraints, then to `limits`, then on their front, by rule."""
    rows = np.flatnonzero(np.isfinite(model.y).all(axis=1))
    if not len(rows):
        return rows
    sides = [{c.column: c.value for c in model.constraints if isinstance(c, side)} for side in (AtLeast, AtMost)]
    constraints = make_specification(model.space, model.objectives, model, *sides)
    outside = ~make_domain(model.space, model.constraints).within_walls(model.settings[rows], 0.01)
    misses = [_miss(model, limits)[rows], _miss(model, constraints)[rows], outside]
    first = np.lexsort(misses)[0]
    y, closest = model.y[rows] * model.sign, np.all([miss == miss[first] for miss in misses], axis=0)
    best = is_nondominated(np.where(closest[:, None], y, np.nan))
    weights = None if importance is None or not importance[: y.shape[1]].any() else importance[: y.shape[1]]
    return rows[np.lexsort([np.argsort(_ranked(y, best, weights)), ~best, *misses])]


def _miss(model: Model, limits: Specification) -> np.ndarray:
    """(n,) how far each row is from meeting `limits`, in standard deviations of their columns."""
    if not limits.names:
        return np.zeros(len(model.y))
    values = view_of(model, limits.names).y
    scale = np.nanstd(values, axis=0)
    return np.nan_to_num((limits.excess(values) / np.where(scale > 0, scale, 1)).sum(axis=1), nan=np.inf)


def _explained(choice: Choice, index: int, nearest: int, steady: Robustness | None, options: dict[str, Any]) -> Choice:
    """`choice` with its intervals, robustness and evidence."""
    front, setting = choice.front, choice.front.settings[index]
    model, touched = front.model, bounds_touched(front.space, setting)
    notes = []
    if touched:
        places = ", ".join(f"the {side} bound of {name!r}" for name, side in touched.items())
        notes.append(f"It sits on {places}. A better setting may lie beyond.")
    if model is None:
        return replace(choice, notes=tuple(notes), on_bounds=touched)

    seen = survey(model, setting[None])
    if not choice.supported:
        notes += ["The model should not be believed there.", *reasons(model, seen.failures)]
    carried = carrying_rows(model, setting)
    notes += [
        f"Its {name!r} rests on one measurement, of {view_of(model, (name,)).y[row, 0]:g}, without which it would "
        f"be {without:.4g}. Repeat that measurement."
        for name, (row, without) in carried.items()
    ]
    distance = row_distances(model, setting)
    closest = np.argsort(distance, kind="stable")[: min(nearest, np.isfinite(distance).sum())].tolist()
    rows = np.array([*dict.fromkeys([*closest, *(row for row, _ in carried.values())])])
    if steady is None:
        steady, index = robustness(model, choice.x, **options), 0
    low, high = seen.prediction.interval()
    return replace(
        choice,
        notes=tuple(notes),
        rows=rows,
        distance=distance[rows],
        low=low[0],
        high=high[0],
        spread=steady.spread[index],
        score=float(steady.score[index]),
        on_bounds=touched,
        rests_on={name: row for name, (row, _) in carried.items()},
    )
