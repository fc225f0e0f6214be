"""A `Model` of a function: a simulator, a network, or another library's process."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress

import numpy as np

from jaxfront.core.formula import Formula
from jaxfront.core.traced import Traced
from jaxfront.fitting.goals import checked_targets, refuse_two_goals
from jaxfront.fitting.options import Kinds
from jaxfront.fitting.tracing import Tracing, UserFunction, trace
from jaxfront.interface.arguments import Directions
from jaxfront.model.columns import function_values
from jaxfront.model.model import FunctionResult, Model
from jaxfront.space.constraints import Constraint, checked_constraints
from jaxfront.space.names import expand, maximize_flags, position
from jaxfront.space.region import Region, make_region
from jaxfront.space.space import default_names, space_of

_ROWS = 256  # of the sample that gives each result its scale
_MOST_TRIED = 16384  # settings, where the function has a value at few


def from_function(
    mean: UserFunction,
    bounds: Kinds,
    *,
    variance: UserFunction | None = None,
    maximize: Directions = False,
    target: Mapping[str, float] | None = None,
    objectives: str | Sequence[str] | None = None,
    constraints: Constraint | Iterable[Constraint] | None = None,
) -> Model:
    """A `Model` of a differentiable JAX function, for every analysis that needs no measured rows or function draws.

    The model keeps the function as it is now, with all that it reads. Its `x` and `y` are an even sample of the
    function, which gives the default tolerances. Where the function is not finite, it is not supported.

    Args:
        mean: from one point (d,), with a category as its label's position, to a number, an array (k,), a tuple, or a
            dict by name. Unnamed results are called y1, y2, …
        bounds: one (low, high), or one kind such as `Integer`, per parameter; or a dict of them by name.
        variance: from one point to the variance of each result, or of some by name. By default they are exact.
        maximize: a bool, one per objective, or the names of the maximised ones.
        target: values by name. Each such objective is the distance from its value.
        objectives: names for the results. If they have names, those that are objectives; the rest can be constrained.
        constraints: a list of `AtMost`, `AtLeast`, `Between` and `Linear`, which fronts honour.

    >>> from jaxfront import robustness
    >>> model = from_function(lambda x: {"area": x[0] * x[1]}, {"width": (1, 4), "height": (1, 3)})
    >>> robustness(model, [3, 2], perturbation={"width": 0.1, "height": 0}).spread.round(2)
    array([[0.2]])
    """
    space = space_of(bounds)
    means = trace(mean, len(space.names), "The function")
    names, chosen = _names(means, objectives)
    if shared := [name for name in names if name in space.names]:
        raise ValueError(f"{shared[0]!r} names both a parameter and a result of the function. Rename one.")
    maximized = maximize_flags(maximize, chosen)
    targets = checked_targets(target, chosen)
    if maximize is not True:
        refuse_two_goals(targets, list(compress(chosen, maximized)))
    constraints = checked_constraints(constraints, space, names)
    variances = {} if variance is None else _variances(trace(variance, len(space.names), "variance"), names)
    settings, y = _sample(means.function, make_region(space, constraints))
    results = {
        name: FunctionResult(formula=_result(means.function, k, variances.get(name)), values=y[:, k])
        for k, name in enumerate(names)
    }
    return Model(
        space=space,
        objectives=chosen,
        maximize=np.array(maximized) & [name not in targets for name in chosen],
        row_labels=np.arange(len(settings)),
        settings=settings,
        y=np.column_stack([results[name].values for name in chosen]),
        outputs=(),
        sources=tuple(results[name].formula for name in chosen),
        constraints=constraints,
        precision=means.function.dtype,
        notes=(),
        results=results,
        targets=targets,
    )


def _names(means: Tracing, objectives: str | Sequence[str] | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names of all the results, and of those that are objectives."""
    if objectives is None:
        names = means.names or default_names("y", means.size)
        return names, names
    wanted = (objectives,) if isinstance(objectives, str) else tuple(map(str, objectives))
    if not wanted:
        raise ValueError("There is no objective; expected at least one.")
    if means.names is not None:
        return means.names, tuple(expand(wanted, means.names, option="objectives"))
    if not len(wanted) == len(set(wanted)) == means.size:
        raise ValueError(
            f"objectives is {list(wanted)}; expected a different name for each of the function's {means.size} "
            "results. To choose among them, return a dict by name."
        )
    return wanted, wanted


def _result(function: Traced, k: int, variance: Formula | None = None) -> Formula:
    return Formula(steps=(("result", function, k),), variance=variance)


def _variances(variances: Tracing, names: tuple[str, ...]) -> dict[str, Formula]:
    """The variance of each result that has one, by its name."""
    if variances.names is not None:
        names = tuple(names[position(name, names, "variance")] for name in variances.names)
    elif variances.size != len(names):
        raise ValueError(f"variance returns {variances.size} values; expected one for each of {list(names)}.")
    return {name: _result(variances.function, k) for k, name in enumerate(names)}


def _sample(function: Traced, region: Region) -> tuple[np.ndarray, np.ndarray]:
    """Even settings (n, d) of `region` at which all the results (n, k) are finite."""
    for count in (_ROWS, _MOST_TRIED):
        settings = region.sample(count, seed=0)
        y = function_values(function, settings).get()
        rows = np.flatnonzero(np.isfinite(y).all(axis=1))[:_ROWS]
        if 4 * len(rows) >= _ROWS:
            break
    if not len(rows):
        raise ValueError("The function is not finite at any of the points tried inside bounds. Narrow them.")
    return settings[rows], y[rows]
