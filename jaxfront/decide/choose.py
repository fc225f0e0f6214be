"""Pick one point of a front: its knee, or the best by weights, within limits."""

from collections.abc import Mapping

import numpy as np

from jaxfront.decide.caveats import explained
from jaxfront.decide.choice import Choice
from jaxfront.decide.limits import Limited, limited
from jaxfront.decide.robust_front import RobustFront, options_of
from jaxfront.execution.padding import pad
from jaxfront.front.front import Front
from jaxfront.front.hypervolume import is_nondominated
from jaxfront.front.measured import feasible_rows
from jaxfront.interface.arguments import Amounts, Ends, count
from jaxfront.interface.sizes import MAX_FRONT
from jaxfront.model.batch import over_studies
from jaxfront.model.model import Model
from jaxfront.model.specification import Specification, make_specification, specification_of, view_of
from jaxfront.model.tolerance import tolerances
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
    """One point of `front`, with what to expect of it and its nearest measured rows. By default the knee.

    With each objective scaled from 0 at the front's best to 1 at its worst, the knee has the least sum. A front that
    does not bulge towards the ideal has none, and gives the point whose worst objective is least. If nothing
    qualifies, the result is false, says why, and holds the best measured rows that the front's search allows.

    Args:
        weights: how much each objective matters; one left out does not. The choice has the least largest weighted
            objective, which unlike a weighted sum reaches concave parts. A robust front also takes "robustness".
        at_least, at_most: limits by name on objectives, other modelled columns or numeric parameters. They join the
            model's constraints. If no point of the front meets them, it is searched again within them.
        level: the probability with which the constraints and limits must hold together. The default is the front's,
            and if no setting reaches that, the likeliest is chosen. A stated level must be reached.
        min_robustness: the least `robustness` score allowed, from 0 to 1.
        supported: whether to pick only where the model may be believed.
        nearest: how many measured rows to give.
        perturbation, tolerance: as for `robustness`. Whichever is not given, the front keeps its own. A stated
            imprecision counts in the probability.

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
    limits = make_specification(front.space, front.objectives, model, at_least, at_most)
    options = options_of(front).updated(perturbation=perturbation, tolerance=tolerance)
    asked = limited(front, limits, level, options, supported=supported)
    front = asked.front
    steady = None
    if isinstance(front, RobustFront) and perturbation is None and tolerance is None:
        steady = front.robustness
    elif isinstance(front, RobustFront) or min_robustness is not None:
        if model is None:
            raise ValueError("min_robustness needs a front of a model, and this one has none.")
        steady = options.at(model, front.x)

    tests = {"is supported": front.supported} if supported else {}
    tests[f"has {asked.condition}"] = asked.met
    conditions = [str(limits)] if limits.names else []
    if min_robustness is not None and steady is not None:
        least = _share(min_robustness)
        tests[f"has a robustness of {least:g} or more"] = steady.score >= least
        conditions.append(f"robustness >= {least:g}")

    names = front.objectives
    cost = _cost(asked)
    if isinstance(front, RobustFront) and steady is not None:
        names = (*names, "robustness")
        cost = np.column_stack([cost, -(front.score if front.against == "noise" else steady.score)])
    importance = _importance(weights, names)
    rule = _rule(front, weighted=weights is not None)
    if conditions:
        rule += f" with {' and '.join(conditions)}"

    no_rows = np.zeros(0, int)
    allowed, failure = _passing(tests, len(front))
    if failure:
        notes = (failure,) if front.supported.any() and front.reaches_level else (failure, *front.notes)
        rows = no_rows if model is None else _best_rows(model, front.allowed, limits, importance)
        return Choice(front=front, rule=rule, notes=(*notes, *asked.notes), rows=rows[:nearest])
    order = _ranked(cost, front.supported | (not supported), importance, _least_scale(front, len(names)))
    index = int(order[allowed[order]][0])
    probability = None if asked.probability is None else float(asked.probability[index])
    bare = Choice(
        front=front,
        rule=rule,
        notes=asked.notes,
        rows=no_rows,
        index=index,
        probability=probability,
        limits=limits.constraints(),
        level=asked.level,
        offsets=asked.offsets,
    )
    return explained(bare, asked, nearest, steady, options)


def _cost(asked: Limited) -> np.ndarray:
    """(q, m) the front's objectives, turned so that lower is better. With constraints alone, each is the chance."""
    front = asked.front
    if asked.model is not None and asked.model.seeks_chance and asked.probability is not None:
        return np.tile(-asked.probability[:, None], len(front.objectives))
    return front.aim.cost(front.y)


def _least_scale(front: Front, size: int) -> np.ndarray:
    """(size,) a target, or what cannot be predicted, leaves differences on a front that are too small to trade for."""
    model = front.model
    if model is None or model.seeks_chance or not (model.targets or (~model.predictable).any()):
        return np.zeros(size)
    return pad(tolerances(model), size)


def _rule(front: Front, *, weighted: bool) -> str:
    if not isinstance(front, RobustFront):
        if front.model is not None and front.model.seeks_chance:
            return "the likeliest setting"
        if len(front.objectives) == 1 or len(front) == 1:
            return "the best setting"
    return "the best by the weights" if weighted else "the knee"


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
        if passes.all() and size:
            continue
        allowed = allowed & passes
        if not allowed.any():
            return allowed, f"No point of the front{passed} {test}."
        passed += f" {'and' if passed else 'that'} {test}"
    return allowed, None if size else "The front has no points."


def _ranked(
    y: np.ndarray, eligible: np.ndarray, importance: np.ndarray | None, least: np.ndarray | float = 0
) -> np.ndarray:
    """The rows of minimised `y` (q, m) from best to worst, on the scale of the `eligible` ones or the `least` (m,)."""
    extent = np.ptp(y[eligible], axis=0)
    # An objective in which the eligible rows agree still orders the others.
    scale = np.maximum(np.where(extent > 0, extent, np.ptp(y, axis=0)), least)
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
    y = model.aim.cost(model.y[rows])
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
