"""Check what one study is to model, and fit any number of studies side by side."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from jaxfront.analysis.arguments import count, numbers, one_of, per_name, position
from jaxfront.analysis.fitting.formulas import parameter_formula, trace_formula
from jaxfront.analysis.fitting.outputs import Recipe, fit_output
from jaxfront.analysis.limits import MAX_OUTPUTS, MAX_VALUE, within
from jaxfront.analysis.model import KERNELS, Model, Output, checked_model
from jaxfront.analysis.predict import exact_values
from jaxfront.analysis.spaces.constraints import Constraint, Linear
from jaxfront.analysis.spaces.parameters import Categorical
from jaxfront.analysis.spaces.space import Space
from jaxfront.core.formula import Formula
from jaxfront.execution.batching import Steps, drive
from jaxfront.execution.devices import with_float64
from jaxfront.execution.precision import choose_precision


class Study(NamedTuple):
    """A model that still lacks its outputs, and the computations that give them."""

    model: Model
    computations: list[Steps[Output]]


def plan_study(
    space: Space,
    settings: np.ndarray,
    columns: Mapping[str, Any],
    objectives: Sequence[str],
    maximize: Sequence[bool],
    *,
    kernel: str = "auto",
    link: str = "auto",
    calibrate: bool = True,
    noise_std: Any = None,
    limits: Any = None,
    known: Mapping[str, Callable[..., Any]] | None = None,
    constraints: Sequence[Constraint] = (),
    start: Model | None = None,
    precision: str = "auto",
    seed: int = 0,
    notes: Sequence[str] = (),
) -> Study:
    """Check the options, which `fit` describes, against `settings` (n, d) and the other `columns` (n,)."""
    if not objectives:
        raise ValueError("There is no objective; expected at least one.")
    kernels = (0, 1) if one_of(kernel, ("auto", *KERNELS), "kernel") == "auto" else (KERNELS.index(kernel),)
    search_link = one_of(link, ("auto", "identity"), "link") == "auto"
    precision, seed = choose_precision(precision), count(seed, "seed", 2**63 - 1, least=0)

    formulas = {name: _own_formula(space, name) for name in objectives if name in space.names}
    for name, function in (known or {}).items():
        name = objectives[position(name, objectives, "known")]
        formulas[name] = trace_formula(name, function, space)
    constraints = [_spelled(c, space, [*dict.fromkeys([*space.names, *objectives, *columns])]) for c in constraints]
    constrained = [c.column for c in constraints if not isinstance(c, Linear) and c.column not in space.names]
    names = [*dict.fromkeys([*objectives, *constrained])]
    within(
        len(names),
        MAX_OUTPUTS,
        "objectives and constrained columns",
        "Each row is one setting: is y transposed?",
    )
    limits = dict(zip(names, per_name(limits, names, "limits"), strict=True))
    noise_std = dict(zip(names, _per_output_noise(noise_std, names, len(settings)), strict=True))

    values = {name: _exact_values(name, formula, settings) for name, formula in formulas.items()}
    modelled, notes = [name for name in names if name not in formulas], list(notes)
    features, computations = space.encode(settings), []
    for name in modelled:
        values[name] = _measurements(name, columns[name])
        ends = _checked_limits(name, limits[name], values[name], notes)
        noise = _checked_noise(name, noise_std[name], columns, len(settings))
        recipe = Recipe(
            name, kernels, search_link, calibrate, ends, noise, _earlier(start, name, space), precision, seed
        )
        computations.append(fit_output(space.encoding, features, values[name], recipe))
    model = Model(
        space=space,
        objectives=tuple(objectives),
        maximize=np.array(maximize, bool),
        settings=settings,
        y=np.column_stack([values[name] for name in objectives]),
        outputs=(),
        sources=tuple(formulas[name] if name in formulas else modelled.index(name) for name in objectives),
        constraints=tuple(constraints),
        precision=precision,
        notes=tuple(notes),
    )
    return Study(model, computations)


def fit_studies(studies: Sequence[Study]) -> list[Model | ValueError]:
    """Each study's model, or the error that it alone ran into."""

    def guarded(computation: Steps[Output]) -> Steps[Output | ValueError]:
        try:
            return (yield from computation)
        except ValueError as error:
            return error

    # A float32 model is fitted in float64 too, with more noise, so that its weights do not cancel.
    with with_float64():
        results = iter(drive([guarded(c) for study in studies for c in study.computations], "Fitting"))
    models: list[Model | ValueError] = []
    for study in studies:
        outputs: list[Any] = [next(results) for _ in study.computations]
        errors = [output for output in outputs if isinstance(output, ValueError)]
        models.append(errors[0] if errors else replace(study.model, outputs=tuple(outputs)))
    return models


def _own_formula(space: Space, name: str) -> Formula:
    if isinstance(space[name], Categorical):
        raise ValueError(f"{name!r} is a category, so it cannot be an objective. Give its labels values with known=.")
    return parameter_formula(space.names.index(name))


def _exact_values(name: str, formula: Formula, settings: np.ndarray) -> np.ndarray:
    values = exact_values(formula, settings)
    if not np.isfinite(values).all():
        row = np.isfinite(values).argmin()
        raise ValueError(f"The formula for {name!r} gives {values[row]} in row {row}; expected a finite number.")
    return values


def _spelled(constraint: Any, space: Space, names: list[str]) -> Constraint:
    """`constraint` under the model's spelling of its names."""
    if not isinstance(constraint, Constraint):
        raise ValueError(f"constraints holds {constraint!r}; expected AtMost, AtLeast or Linear.")
    if isinstance(constraint, Linear):
        weights = per_name(constraint.coefficients, space.names, "A linear constraint")
        involved = {name: weight for name, weight in zip(space.names, weights, strict=True) if weight}
        spelled: Constraint = replace(constraint, coefficients=involved)
    else:
        spelled = replace(constraint, column=names[position(constraint.column, names, "A constraint")])
        involved = {spelled.column: 1} if spelled.column in space.names else {}
    for name in involved:
        kind = space[name]
        if isinstance(kind, Categorical):
            raise ValueError(f"The constraint {spelled} is on the category {name!r}. Use fixed= or candidates=.")
        if kind.log and len(involved) > 1:
            raise ValueError(f"The constraint {spelled} needs {name!r} on a linear scale. Drop its log=True.")
    return spelled


def _measurements(name: str, column: Any) -> np.ndarray:
    values = numbers(column, repr(name)).copy()
    if (wrong := np.abs(values) > MAX_VALUE).any():
        raise ValueError(
            f"{name!r} is {values[wrong][0]} in row {wrong.argmax()}; expected a number within ±{MAX_VALUE:g}, "
            "or NaN for 'not measured'."
        )
    if (measured := np.isfinite(values).sum()) < 2:
        state = "was never measured" if not measured else "is measured in only one row"
        raise ValueError(f"{name!r} {state}; a model needs at least 2 rows, and a useful one many more.")
    values.setflags(write=False)
    return values


def _checked_limits(name: str, given: Any, values: np.ndarray, notes: list[str]) -> tuple[float, float]:
    ends = numbers((None, None) if given is None else given, f"The limits of {name!r}")
    if ends.shape != (2,) or ends[0] >= ends[1]:
        raise ValueError(
            f"The limits of {name!r} are {given!r}; expected (low, high), with None for no limit, "
            f"as in limits={{{name!r}: (0, 100)}}."
        )
    low, high = np.where(np.isnan(ends), (-np.inf, np.inf), ends).tolist()
    excess = np.nan_to_num(np.maximum(low - values, values - high))
    if excess.max() > 0.25 * (np.nanmax(values) - np.nanmin(values)):
        raise ValueError(
            f"{name!r} is {values[excess.argmax()]:g} in row {excess.argmax()}, far outside its limits "
            f"({low:g}, {high:g}). Limits say what is possible; for what is wanted, use AtMost or AtLeast."
        )
    if outside := np.count_nonzero(excess > 0):
        notes.append(f"{name!r} lies a little outside its limits in {outside} rows, which count as on the limit.")
    return low, high


def _per_output_noise(given: Any, names: list[str], rows: int) -> list[Any]:
    if not isinstance(given, Mapping | str | None):
        table = np.asarray(given, dtype=object)
        if table.shape == (rows, len(names)):
            return list(table.T)
        if table.shape == (rows,) and rows != len(names):
            return [table] * len(names)
    return per_name(given, names, "noise_std")


def _checked_noise(name: str, given: Any, columns: Mapping[str, Any], rows: int) -> float | np.ndarray | None:
    if given is None:
        return None
    if isinstance(given, str):
        given = columns[[*columns][position(given, [*columns], "noise_std")]]
    noise = numbers(given, f"noise_std of {name!r}")
    if noise.shape not in ((), (rows,)) or (noise < 0).any() or (noise > MAX_VALUE).any():
        raise ValueError(f"noise_std of {name!r} must be one number or one per row, finite and not negative.")
    return noise if noise.ndim else None if np.isnan(noise) else float(noise)


def _earlier(start: Model | None, name: str, space: Space) -> Output | None:
    """The output of `start` called `name`, with its length scales in the features of `space`."""
    if start is None:
        return None
    if checked_model(start).parameters != space.names:
        raise ValueError(f"start is a model of {list(start.parameters)}, but the parameters are {list(space.names)}.")
    old, new = (s.encoding.span[s.encoding.first] for s in (start.space, space))
    shift = np.log(np.where(old > 0, old, 1) / np.where(new > 0, new, 1))
    moved = (o._replace(theta=o.theta + np.pad(shift, (0, 3))) for o in start.outputs if o.name == name)
    return next(moved, None)
