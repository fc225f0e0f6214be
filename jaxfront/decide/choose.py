"""Pick one point of a front: its knee, or the best by weights, within limits."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from jaxfront.decide.choice import Choice
from jaxfront.decide.evidence import bounds_touched, carrying_rows, row_distances
from jaxfront.decide.robust_front import RobustFront, RobustnessOptions, options_of
from jaxfront.decide.robustness import Robustness
from jaxfront.front.dense import Front, feasible_rows
from jaxfront.front.hypervolume import is_nondominated
from jaxfront.interface.arguments import Amounts, Ends, checked_level, count
from jaxfront.interface.display import named
from jaxfront.interface.sizes import MAX_FRONT
from jaxfront.model.batch import over_studies
from jaxfront.model.model import Model
from jaxfront.model.predict import predict_settings
from jaxfront.model.specification import Specification, make_specification, specification_of, view_of
from jaxfront.model.support import reasons, survey
from jaxfront.space.names import amounts
from jaxfront.space.region import Region

_BULGE = 0.05  # of the front's extent: less than this is no knee


@over_studies
def choose(
    front: Front,
    *,
    weights: Amounts | None = None,
    at_least: Ends | None = None,
    at_most: Ends | None = None,
    level: float | None = None,
    min_robustness: float | None = None,
    supported: bool = True,
    nearest: int = 3,
    perturbation: Amounts | None = None,
    tolerance: Amounts | None = None,
) -> Choice:
    """One point of `front`, with its nearest measured rows. By default the knee.

    With each objective scaled from 0 at the front's best to 1 at its worst, the knee has the least sum. A front that
    does not bulge towards the ideal has none, and gives the point whose worst objective is least. If nothing
    qualifies, the result is false, says why, and holds the best measured rows that the front's search allows.

    Args:
        weights: how much each objective matters; one left out does not. The choice has the least largest weighted
            objective, which unlike a weighted sum reaches concave parts. A robust front also takes "robustness".
        at_least, at_most: limits by name on objectives, other modelled columns or numeric parameters.
        level: the probability with which all limits must hold together. By default the prediction must meet them.
        min_robustness: the least `robustness` score allowed, from 0 to 1.
        supported: whether to pick only where the model may be believed.
        nearest: how many measured rows to give.
        perturbation, tolerance: as for `robustness`. Whichever is not given, a robust front keeps its own.

    >>> from jaxfront import dense_front, fit
    >>> x = np.linspace(-1, 2, 25)
    >>> front = dense_front(fit(x, np.column_stack([x**2, (x - 1) ** 2])))
    >>> choose(front).x.round(2), choose(front, at_most={"y2": 0.04}, weights={"y1": 1}).x.round(2)
    (array([0.5]), array([0.8]))
    """
    if not isinstance(front, Front):
        raise TypeError(f"Expected a Front, as dense_front returns, but got {type(front).__name__}.")
    model = front.model
    nearest = count(nearest, "nearest", MAX_FRONT)
    specification = make_specification(front.space, front.objectives, model, at_least, at_most)
    if level is not None and not specification.names:
        raise ValueError(f"level is {level!r}, but no limit is stated. Give at_least or at_most too.")
    options = options_of(front).updated(perturbation=perturbation, tolerance=tolerance)
    steady = None
    if isinstance(front, RobustFront) and perturbation is None and tolerance is None:
        steady = front.robustness
    elif isinstance(front, RobustFront) or min_robustness is not None:
        if model is None:
            raise ValueError("min_robustness needs a front of a model, and this one is of a function.")
        steady = options.at(model, front.x)

    tests = {"is supported": front.supported} if supported else {}
    conditions = []
    probability = None
    if specification.names:
        met, probability = _meeting(front, specification)
        conditions.append(str(specification))
        if level is not None:
            conditions[-1] += f" at probability {checked_level(level):g}"
            met = probability >= level
        tests[f"has {conditions[-1]}"] = met
    if min_robustness is not None and steady is not None:
        least = _share(min_robustness)
        tests[f"has a robustness of {least:g} or more"] = steady.score >= least
        conditions.append(f"robustness >= {least:g}")
    rule = "the knee" if weights is None else "the best by the weights"
    if conditions:
        rule += f" with {' and '.join(conditions)}"

    names = front.objectives
    y = np.where(front.maximize, -front.y, front.y)
    if isinstance(front, RobustFront) and steady is not None:
        names = (*names, "robustness")
        y = np.column_stack([y, -(front.score if front.against == "noise" else steady.score)])
    importance = _importance(weights, names)
    no_rows = np.zeros(0, int)
    allowed, failure = _passing(tests, len(front))
    if failure:
        notes = (failure,) if front.supported.any() else (failure, *front.notes)
        rows = no_rows if model is None else _best_rows(model, front.allowed, specification, importance)
        return Choice(front=front, rule=rule, notes=notes, rows=rows[:nearest])
    order = _ranked(y, front.supported | (not supported), importance)
    index = int(order[allowed[order]][0])
    chance = None if probability is None else float(probability[index])
    bare = Choice(front=front, rule=rule, notes=(), rows=no_rows, index=index, probability=chance)
    return _explained(bare, index, nearest, steady, options)


def _meeting(front: Front, specification: Specification) -> tuple[np.ndarray, np.ndarray]:
    """Whether each point's values meet `specification` (q,), and the probability that its true values do (q,)."""
    columns = named(front.parameters, front.settings) | named(front.objectives, front.y)
    if front.model is None:
        met = specification.holds(columns, len(front))
        return met, met.astype(float)
    prediction = predict_settings(view_of(front.model, specification.names), front.settings)
    columns = named(specification.names, prediction.mean) | columns
    return specification.holds(columns, len(front)), specification.probability(prediction)


def _share(min_robustness: object) -> float:
    if not isinstance(min_robustness, int | float | np.floating) or not 0 <= min_robustness <= 1:
        raise ValueError(f"min_robustness is {min_robustness!r}; expected a score from 0 to 1.")
    return float(min_robustness)


def _importance(weights: Amounts | None, names: tuple[str, ...]) -> np.ndarray | None:
    if weights is None:
        return None
    importance = amounts(weights, names, "weights", np.zeros(len(names)))
    if not importance.any():
        given = dict(weights) if isinstance(weights, Mapping) else weights
        raise ValueError(f"weights is {given!r}; expected a weight above 0 for one or more of {list(names)}.")
    return importance / importance.max()


def _passing(tests: dict[str, np.ndarray], size: int) -> tuple[np.ndarray, str | None]:
    """Which of `size` points pass all the tests, and if none does, the first test that leaves none."""
    allowed = np.ones(size, bool)
    passed = ""
    for test, passes in tests.items():
        allowed = allowed & passes
        if not allowed.any():
            return allowed, f"No point of the front{passed} {test}."
        passed += f" {'and' if passed else 'that'} {test}"
    return allowed, None if size else "The front has no points."


def _ranked(y: np.ndarray, eligible: np.ndarray, importance: np.ndarray | None) -> np.ndarray:
    """The rows of minimised `y` (q, m) from best to worst, on the scale of the `eligible` ones."""
    extent = np.ptp(y[eligible], axis=0)
    # An objective in which the eligible rows agree still orders the others.
    scale = np.where(extent > 0, extent, np.ptp(y, axis=0))
    unit = (y - y[eligible].min(axis=0)) / np.where(scale > 0, scale, np.inf)
    total = unit.sum(axis=1)
    if importance is not None:
        return np.lexsort([total, (unit * importance).max(axis=1)])
    ends = [total[eligible][column == 0].min() for column in unit[eligible].T[extent > 0]]
    if total[eligible].min() < min(ends, default=0) - _BULGE:
        return np.argsort(total, kind="stable")
    return np.lexsort([total, unit.max(axis=1)])


def _best_rows(model: Model, region: Region, specification: Specification, importance: np.ndarray | None) -> np.ndarray:
    """The complete, feasible rows: first those that come nearest to `specification`, and among them by the rule.

    If no row's measurements meet the constraints on columns, the rows that come nearest to them stand in.
    """
    complete = model.measured & np.isfinite(model.y_used).all(axis=1)
    rows = np.flatnonzero(complete & feasible_rows(model, region))
    if not len(rows):
        rows = np.flatnonzero(complete & region.admits(model.settings))
    if not len(rows):
        return rows
    constraints = specification_of(model)
    misses = np.array([_miss(model, specification), _miss(model, constraints)])[:, rows]
    closest = (misses == misses[:, np.lexsort(misses)[:1]]).all(axis=0)
    y = model.y[rows] * model.sign
    best = is_nondominated(np.where(closest[:, None], y, np.nan))
    if importance is not None and importance[: y.shape[1]].any():
        ranks = [np.argsort(_ranked(y, best, importance[: y.shape[1]]))]
    else:
        ranks = [np.argsort(_ranked(y, best, None)), ~best]
    return rows[np.lexsort([*ranks, *misses])]


def _miss(model: Model, specification: Specification) -> np.ndarray:
    """(n,) how far each row is from meeting `specification`, in standard deviations of its columns."""
    if not specification.names:
        return np.zeros(len(model.y))
    values = view_of(model, specification.names).y
    scale = np.nanstd(values, axis=0)
    excess = specification.excess(values) / np.where(scale > 0, scale, 1)
    return np.nan_to_num(excess.sum(axis=1), nan=np.inf)


def _explained(
    choice: Choice, index: int, nearest: int, steady: Robustness | None, options: RobustnessOptions
) -> Choice:
    """`choice` with its intervals, robustness and evidence. `steady` is of the whole front, if that is known."""
    model = choice.front.model
    setting = choice.front.settings[index]
    touched = bounds_touched(choice.front.space, setting)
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
    rests_on = {name: row for name, (row, _) in carried.items()}
    rows = np.array(list(dict.fromkeys([*closest, *rests_on.values()])), int)
    if steady is None:
        steady = options.at(model, choice.x)
        index = 0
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
        rests_on=rests_on,
    )
