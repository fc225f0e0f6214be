"""The whole loop: evaluate, fit, suggest, and again."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from jaxfront.execution.progress import progress
from jaxfront.experiments.design import MAX_SEED, filling_settings, starting_rows
from jaxfront.experiments.optimization import Optimization
from jaxfront.experiments.suggest import METHODS, best_settings
from jaxfront.experiments.untried import Untried
from jaxfront.fitting.goals import checked_targets
from jaxfront.fitting.options import FitOptions, Kinds, with_defaults
from jaxfront.interface import arguments
from jaxfront.interface.arguments import Amounts, Directions
from jaxfront.space.constraints import Constraint, checked_constraints
from jaxfront.space.names import checked_ref, maximize_flags, resolve
from jaxfront.space.space import space_of

MAX_BUDGET = 100_000
_FAILURES_IN_A_ROW = 10

# Not `warnings`, which a filter can turn into errors that would end the run.
_log = logging.getLogger(__name__)


def optimize(
    f: Callable[[Any], Any],
    bounds: Kinds,
    *,
    budget: int,
    ref: Amounts | None = None,
    maximize: Directions = False,
    objectives: Sequence[str] | None = None,
    constraints: Constraint | Sequence[Constraint] = (),
    method: str = "ehvi",
    initial: int | None = None,
    start: Optimization | tuple[Any, Any] | None = None,
    callback: Callable[[Optimization], object] | None = None,
    seed: int = 0,
    **options: Any,
) -> Optimization:
    """Spend `budget` evaluations of `f` on finding its Pareto front.

    No evaluation is lost. One that raises or is not finite is logged and recorded as failed, and the search keeps
    out of where failures are likely; ten in a row end the run. Ctrl-C ends it too, and returns what was done.
    Any error that does leave this function carries the evaluations so far as `error.result`.

    Args:
        f: from one point (d,) to its objectives (m,), or to values by name. It need not be JAX.
        bounds: one (low, high) or one kind per parameter. Given by name, `f` gets a dict by name.
        budget: evaluations in all, including those of `start`.
        ref, method: as for `suggest`.
        maximize, constraints, **options: as for `fit`, `target` among them.
        objectives: which of the names that `f` returns are objectives; by default all.
        initial: how many successful evaluations fill the space first. The default is that of `space_filling`.
        start: an earlier result, or earlier evaluations (x, y), to go on from.
        callback: called with the result so far after each evaluation, for instance to save it.

    >>> result = optimize(lambda x: [x[0] ** 2, (x[0] - 1) ** 2], [(-1, 2)], budget=12, ref=[1, 1])
    >>> result.y.shape, float(result.hypervolumes[-1].round(1))
    ((12, 2), 0.8)
    """
    space = space_of(bounds)
    method = arguments.one_of(method, METHODS, "method")
    budget = arguments.count(budget, "budget", MAX_BUDGET)
    seed = arguments.count(seed, "seed", MAX_SEED, least=0)
    if initial is None:
        initial = min(starting_rows(space), max(budget // 2, 4))
    initial = arguments.count(initial, "initial", MAX_BUDGET, least=2)
    with_defaults(cast(FitOptions, options), optimize)
    if options.get("uncontrolled"):
        raise ValueError("optimize sets every parameter, so none is uncontrolled. Use fit_table and suggest in a loop.")
    if not callable(f):
        raise ValueError(f"f is {type(f).__name__}; expected a function of one point. For a table, use suggest.")
    by_name = isinstance(bounds, Mapping) or bounds is space

    def with_goals(run: Optimization) -> Optimization:
        """The first values tell how many objectives there are, so only then can the goals be checked."""
        if run.objectives or not run.measured:
            return run
        returned = list(run.measured)
        wanted = [objectives] if isinstance(objectives, str) else objectives or returned
        names = tuple(resolve(name, returned, option="objectives") for name in wanted)
        targets = checked_targets(options.get("target"), names)
        return replace(
            run,
            objectives=names,
            maximize=np.array(maximize_flags(maximize, names)) & [name not in targets for name in names],
            stated_ref=None if ref is None else checked_ref(ref, names),
            constraints=checked_constraints(run.constraints, space, returned),
        )

    nothing = np.empty((0, len(space.names)))
    run = Optimization(
        space=space,
        settings=nothing,
        measured={},
        objectives=(),
        maximize=np.zeros(0, bool),
        stated_ref=None,
        constraints=checked_constraints(constraints, space),
        options=options | {"seed": seed},
    )
    region = run.region
    run = with_goals(_resumed(run, start))
    earlier = len(run.settings)
    model = None
    try:
        for _ in progress(range(earlier, budget), "Optimising"):
            untried = Untried(region, run.settings, 1)
            if np.count_nonzero(~run.failed) < initial:
                chosen = filling_settings(untried, 1, seed)
            else:
                # A plain process steers as well, and is quicker to fit. To a search a lone good value is a lead.
                plain = {"calibrate": False, "trends": False, "noise": options.get("noise", "constant")}
                model = run.fitted(start=model, outliers="keep", **plain)
                chosen = best_settings(model, untried, 1, method=method, ref=run.stated_ref, pending=nothing, seed=seed)
            if not len(chosen):
                return _ended(run, "The space is used up")
            run, error = _evaluated(run, f, chosen, by_name=by_name)
            run = with_goals(run)
            if callback is not None:
                callback(run)
            recent = run.failed[earlier:][-_FAILURES_IN_A_ROW:]
            if recent.all() and (len(recent) == _FAILURES_IN_A_ROW or len(run.settings) == budget):
                if error is not None and not run.measured:
                    raise error
                if len(run.settings) < budget:
                    return _ended(run, f"{len(recent)} evaluations in a row failed")
    except KeyboardInterrupt:
        return _ended(run, "Interrupted")
    except BaseException as error:
        error.result = run  # type: ignore[attr-defined]
        error.add_note(f"The {len(run.settings)} evaluations so far are in this error's .result, for start=.")
        raise
    return run


def _resumed(run: Optimization, start: Any) -> Optimization:
    if start is None:
        return run
    if isinstance(start, Optimization):
        settings = run.space.settings(start.space.columns(start.settings), "start")
        return run.with_rows(settings, start.measured, start.notes)
    if not isinstance(start, tuple | list) or len(start) != 2:
        raise ValueError(f"start is {type(start).__name__}; expected an earlier result of optimize, or (x, y).")
    settings = run.space.settings(start[0], "The x of start")
    return run.with_rows(settings, run.named_values(start[1], len(settings), "The y of start"))


def _evaluated(
    run: Optimization, f: Callable[[Any], Any], chosen: np.ndarray, *, by_name: bool
) -> tuple[Optimization, Exception | None]:
    """`run` with one more evaluation, and what that raised."""
    (values,) = run.space.as_records(chosen)
    row = np.array(list(values.values()), object if run.space.categorical.any() else float)
    measured = {}
    error = None
    try:
        returned = f(dict(values) if by_name else row)
        if returned is None:
            raise ValueError("f returned None; expected its objectives. Is a return statement missing?")
        # One bare NaN stands for a failure of every objective.
        if not (isinstance(returned, float) and np.isnan(returned)):
            measured = run.named_values(returned, 1, "What f returned")
    except Exception as raised:
        error = raised
    if measured and all(np.isfinite(value).all() for value in measured.values()):
        return run.with_rows(chosen, measured), None
    cause = "a value is not finite" if error is None else f"{type(error).__name__}: {error}"
    note = f"Evaluation {len(run.settings) + 1} at {values} failed ({cause})."
    _log.warning(note)
    return run.with_rows(chosen, measured, (note,)), error


def _ended(run: Optimization, reason: str) -> Optimization:
    note = f"{reason} after {len(run.settings)} evaluations. The result holds them all, and start= goes on from it."
    _log.warning(note)
    return replace(run, notes=(*run.notes, note))
