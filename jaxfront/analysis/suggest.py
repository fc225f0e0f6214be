"""What to measure next."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jax import Array

from jaxfront.analysis import arguments
from jaxfront.analysis.model import Model, checked_model
from jaxfront.analysis.spaces.domain import Domain, make_domain
from jaxfront.analysis.suggesting.belief import Belief
from jaxfront.analysis.suggesting.untried import MAX_COUNT, Untried, as_points, pending_settings
from jaxfront.core.outlook import Criterion, Outlook, climb, log_worth
from jaxfront.core.refinement import Starts
from jaxfront.execution.progress import progress
from jaxfront.execution.tiling import map_rows, run

METHODS = ("ehvi", "parego", "sms-ego")

_SWEEP = 256
_NEIGHBOURS = 256
_STARTS = 8
_STEPS = 24
_TIE = 1e-3  # in log worth
_BLANK_ROWS = 256


def suggest(
    model: Model,
    count: int = 1,
    *,
    method: str = "ehvi",
    ref: Any = None,
    pending: Any = None,
    candidates: Any = None,
    fixed: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Any:
    """The `count` settings (count, d) most worth measuring next; a DataFrame if there are categories.

    Improvement is measured against the model's predictions at its rows, so a lucky measurement sets no bar. It
    is weighted by the probability of meeting the model's constraints. Each point of a batch assumes that the
    earlier ones come out as predicted. No measured or pending setting is suggested again: when too few others
    are left, those come with a warning.

    Args:
        method: "ehvi" maximises the expected hypervolume improvement, "parego" the expected improvement of a
            random scalarisation, and "sms-ego" the hypervolume that an optimistic outcome would add.
        ref: the worst value of interest in each objective, (m,) or by name. The default lies a little behind
            the denoised front.
        pending: points that are being measured. Rows of the table with no objective at all count as pending.
        candidates: the only settings to choose from, as for `predict`.
        fixed: parameters to hold, by name.

    >>> from jaxfront import fit
    >>> x = np.array([-1, -0.5, 0, 1, 1.5, 2])
    >>> suggest(fit(x, np.column_stack([x**2, (x - 1) ** 2]))).round(1)
    array([[0.5]])
    """
    space, method = checked_model(model).space, arguments.one_of(method, METHODS, "method")
    count, seed = arguments.count(count, "count", MAX_COUNT), arguments.count(seed, "seed", 2**63 - 1, least=0)
    waiting = pending_settings(space, pending)
    arguments.count(len(waiting), "The number of pending points", MAX_COUNT, least=0)
    domain = make_domain(space, model.constraints, fixed)
    untried = Untried(domain, np.vstack([model.settings, waiting]), count, candidates, fixed)
    ref = checked_ref(ref, model.objectives)
    return as_points(space, best_settings(model, untried, count, method, ref, waiting, seed), count)


def checked_ref(ref: Any, objectives: tuple[str, ...]) -> np.ndarray | None:
    """`ref` (m,) in the order of `objectives`, or None."""
    if ref is None:
        return None
    point = arguments.numbers(arguments.per_name(ref, objectives, "ref"), "ref")
    if point.ndim != 1 or not np.isfinite(point).all():
        raise ValueError(f"ref is {ref!r}; expected a finite number for each of {list(objectives)}.")
    return point


def best_settings(
    model: Model, untried: Untried, count: int, method: str, ref: np.ndarray | None, pending: np.ndarray, seed: int
) -> np.ndarray:
    """Up to `count` settings (count, d), chosen one after another."""
    blank = np.all([np.isnan(output.values) for output in model.outputs] or [[False] * len(model.y)], axis=0)
    pending = np.vstack([model.settings[blank][-_BLANK_ROWS:], pending])
    belief = Belief(model, ref, room=len(pending) + count - 1)
    for setting in pending:
        belief.add(setting)
    chosen: list[np.ndarray] = []
    for _ in progress(range(count), "Suggesting"):
        if chosen:
            belief.add(chosen[-1])
        # A longer table draws afresh, so that a loop with one seed does not repeat ParEGO's weights.
        rng = np.random.default_rng([seed, len(untried.tried)])
        setting = _best(belief, belief.criterion(method, rng), untried, rng)
        if setting is None:
            break
        untried.take(setting)
        chosen.append(setting)
    return np.reshape(chosen, (-1, len(model.parameters)))


def _best(belief: Belief, criterion: Criterion, untried: Untried, rng: np.random.Generator) -> np.ndarray | None:
    """Rank many settings roughly, climb from the best few, and let the exact worth decide."""
    model, domain, aim = belief.model, untried.domain, (belief.outlook, criterion)

    def allowed(settings: np.ndarray) -> np.ndarray:
        return settings[belief.possible(settings)] if len(settings) else settings

    def worth(kernel: Any, settings: np.ndarray, tile: int) -> np.ndarray:
        values = map_rows(kernel, aim, model.space.encode(settings), precision=model.precision, tile=tile)
        return np.nan_to_num(values, nan=-np.inf)

    listed = untried.listed
    pool = allowed(untried.among(_sweep(domain, belief.settings, rng)) if listed is None else listed)
    if not len(pool):
        return None
    ranked = pool[np.argsort(-worth(_rough_worth, pool, _SWEEP), kind="stable")]
    if listed is None:
        climbed = _climbed(aim, domain, model.space.encode(ranked[:_STARTS]), model.precision)
        ranked = allowed(untried.among(np.vstack([climbed, ranked[:_STARTS]])))
    finalists = ranked[: 2 * _STARTS]
    values = worth(_exact_worth, finalists, 2 * _STARTS)
    # Near ties go to the first, so that rounding cannot decide between the halves of a symmetric problem.
    return finalists[np.argmax(values >= values.max() - _TIE)]


def _sweep(domain: Domain, front: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Settings all over the domain, and around and between the `front`'s (n, d), where narrow peaks lie."""
    space, x = domain.space, domain.sample(_SWEEP, int(rng.integers(2**31)))
    if not len(front) or not len(x):
        return domain.settings(x)
    d, shape = len(space.names), (_NEIGHBOURS, 1)
    point, mate = (space.encode(front[rng.integers(len(front), size=_NEIGHBOURS)]) for _ in range(2))
    between = point + rng.uniform(-0.2, 0.6, shape) * (mate - point)
    nudged = point + 10 ** rng.uniform(-2.5, -0.5, shape) * rng.standard_normal(point.shape)
    some = (rng.integers(d, size=shape) == np.arange(d))[:, space.encoding.source]
    crossed = np.where(some, x[rng.integers(len(x), size=_NEIGHBOURS)], point)
    near = np.choose(rng.integers(3, size=shape), [between, nudged, crossed])
    return domain.settings(np.vstack([x, domain.repair(near)]))


def _climbed(aim: tuple[Outlook, Criterion], domain: Domain, x: np.ndarray, precision: str) -> np.ndarray:
    """Settings uphill from features `x`. Whole numbers move as reals, and after rounding the reals adapt."""
    space = domain.space
    mixed = space.continuous.any() and not (space.continuous | space.categorical).all()
    for relaxed in (True, False) if mixed else (True,):
        if len(x):
            x, rate = np.resize(x, (_STARTS, x.shape[1])), np.resize([0.1, 0.03], _STARTS)
            starts = Starts._make([x, np.zeros((_STARTS, 1)), *domain.box(x, relaxed=relaxed), rate])
            x = domain.repair(run(climb, *aim, starts, domain.walls, _STEPS, precision=precision))
    return domain.settings(x)


def _rough_worth(aim: tuple[Outlook, Criterion], x: Array) -> Array:
    return log_worth(*aim, x, rough=True)


def _exact_worth(aim: tuple[Outlook, Criterion], x: Array) -> Array:
    return log_worth(*aim, x)
