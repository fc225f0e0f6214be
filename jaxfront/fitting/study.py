"""Check what one study is to model, and fit any number of studies side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from jaxfront.core.formula import Formula
from jaxfront.execution.batching import Steps, drive
from jaxfront.execution.devices import with_float64
from jaxfront.execution.precision import choose_precision
from jaxfront.fitting.formulas import parameter_formula, trace_formula
from jaxfront.fitting.measurements import checked_limits, checked_measurements, checked_noise, per_output_noise
from jaxfront.fitting.options import FitOptions, constraints_in
from jaxfront.fitting.outputs import Recipe, fit_output
from jaxfront.interface.arguments import count, one_of
from jaxfront.interface.sizes import MAX_OUTPUTS, within
from jaxfront.model.model import KERNELS, Model, Output, checked_model
from jaxfront.model.predict import exact_values
from jaxfront.model.specification import column_constraints
from jaxfront.space.constraints import Constraint, checked_constraints
from jaxfront.space.names import per_name, position
from jaxfront.space.parameters import Categorical
from jaxfront.space.space import Space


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
    options: FitOptions,
    *,
    start: Model | None = None,
    notes: Sequence[str] = (),
    row_labels: np.ndarray | None = None,
) -> Study:
    """Check the `options`, none of which is missing, against `settings` (n, d) and the other `columns` (n,)."""
    if not objectives:
        raise ValueError("There is no objective; expected at least one.")
    kernel = one_of(options["kernel"], ("auto", *KERNELS), "kernel")
    kernels = (0, 1) if kernel == "auto" else (KERNELS.index(kernel),)
    search_link = one_of(options["link"], ("auto", "identity"), "link") == "auto"
    precision = choose_precision(options["precision"])
    seed = count(options["seed"], "seed", 2**63 - 1, least=0)
    constraints: Sequence[Constraint] = constraints_in(options)

    formulas = {name: _own_formula(space, name) for name in objectives if name in space.names}
    for name, function in (options["known"] or {}).items():
        name = objectives[position(name, objectives, "known")]
        formulas[name] = trace_formula(name, function, space)
    constraints = checked_constraints(constraints, space, [*objectives, *columns])
    constrained = column_constraints(space, constraints).names
    names = [*dict.fromkeys([*objectives, *constrained])]
    within(
        len(names),
        MAX_OUTPUTS,
        "objectives and constrained columns",
        "Each row is one setting: is y transposed?",
    )
    limits = dict(zip(names, per_name(options["limits"], names, "limits"), strict=True))
    noise_std = dict(zip(names, per_output_noise(options["noise_std"], names, len(settings)), strict=True))

    labels = np.arange(len(settings)) if row_labels is None else np.array(row_labels, int)
    values = {name: _exact_values(name, formula, settings, labels) for name, formula in formulas.items()}
    modelled, notes = [name for name in names if name not in formulas], list(notes)
    features, computations = space.encode(settings), []
    for name in modelled:
        values[name] = checked_measurements(name, columns[name], labels)
        ends = checked_limits(name, limits[name], values[name], labels, notes)
        noise = checked_noise(name, noise_std[name], columns, len(settings))
        recipe = Recipe(
            name, kernels, search_link, options["calibrate"], ends, noise, _earlier(start, name, space), precision, seed
        )
        computations.append(fit_output(space.encoding, features, values[name], recipe))
    model = Model(
        space=space,
        objectives=tuple(objectives),
        maximize=np.array(maximize, bool),
        row_labels=labels,
        settings=settings,
        y=np.column_stack([values[name] for name in objectives]),
        outputs=(),
        sources=tuple(formulas[name] if name in formulas else modelled.index(name) for name in objectives),
        constraints=tuple(constraints),
        precision=precision,
        notes=tuple(notes),
    )
    return Study(model, computations)


def fit_studies(studies: Sequence[Study]) -> list[Model | Exception]:
    """Each study's model, or the error that it alone ran into."""

    def guarded(computation: Steps[Output]) -> Steps[Output | Exception]:
        try:
            return (yield from computation)
        except Exception as error:
            return error

    # A float32 model is fitted in float64 too, with more noise, so that its weights do not cancel.
    with with_float64():
        results = iter(drive([guarded(c) for study in studies for c in study.computations], "Fitting"))
    models: list[Model | Exception] = []
    for study in studies:
        outputs: list[Any] = [next(results) for _ in study.computations]
        errors = [output for output in outputs if isinstance(output, Exception)]
        models.append(errors[0] if errors else replace(study.model, outputs=tuple(outputs)))
    return models


def _own_formula(space: Space, name: str) -> Formula:
    if isinstance(space[name], Categorical):
        raise ValueError(f"{name!r} is a category, so it cannot be an objective. Give its labels values with known=.")
    return parameter_formula(space.names.index(name))


def _exact_values(name: str, formula: Formula, settings: np.ndarray, labels: np.ndarray) -> np.ndarray:
    values = exact_values(formula, settings)
    if not np.isfinite(values).all():
        row = np.isfinite(values).argmin()
        raise ValueError(
            f"The formula for {name!r} gives {values[row]} in row {labels[row]}; expected a finite number."
        )
    return values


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
