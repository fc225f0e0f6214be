"""Check what one study is to model, and fit any number of studies side by side."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from jaxfront.core.covariance import KERNELS, MATERN52, SE
from jaxfront.core.formula import Formula
from jaxfront.execution.batching import Steps, drive
from jaxfront.execution.devices import with_float64
from jaxfront.execution.precision import choose_precision
from jaxfront.fitting.failures import fit_failures, highest_risk
from jaxfront.fitting.formulas import parameter_formula, trace_formula
from jaxfront.fitting.goals import goals_for
from jaxfront.fitting.markers import without_failures
from jaxfront.fitting.measurements import checked_limits, checked_measurements, checked_noise, per_output_noise
from jaxfront.fitting.options import FitOptions, constraints_in
from jaxfront.fitting.outputs import Measurements, fit_output
from jaxfront.fitting.process import Earlier, Recipe
from jaxfront.fitting.replicates import setting_numbers
from jaxfront.fitting.uncontrolled import (
    Conditions,
    averaged,
    conditions_of,
    refuse_other_roles,
    separated,
)
from jaxfront.interface.arguments import count, one_of
from jaxfront.interface.sizes import MAX_OUTPUTS, within
from jaxfront.model.columns import exact_values
from jaxfront.model.model import FAILURE_RISK, FunctionResult, Model, checked_model
from jaxfront.model.output import Output
from jaxfront.model.specification import column_constraints
from jaxfront.space.constraints import checked_constraints
from jaxfront.space.names import matches, per_name, position
from jaxfront.space.parameters import Categorical
from jaxfront.space.space import Space


class Study(NamedTuple):
    """A model that still lacks its outputs, and the computations that give them."""

    model: Model
    computations: list[Steps[Output]]
    any_failed: bool  # if so, the last computation gives the risk of failure
    conditions: Conditions | None  # of the uncontrolled factors, over which each output is then averaged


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
    trends: bool = True,
) -> Study:
    """Check the `options`, none of which is missing, against `settings` (n, d) and the other `columns` (n,)."""
    space, settings, factors, whole, features = separated(space, settings, options["uncontrolled"])
    if start is not None and checked_model(start).parameters != space.names:
        raise ValueError(f"start is a model of {list(start.parameters)}, but the parameters are {list(space.names)}.")
    if factors or (start is not None and start.uncontrolled):
        start = None  # an averaged process has no length scales of the factors to start from

    common = _common_recipe(options)._replace(trends=trends)
    given = [*objectives, *columns]
    known = [name for name in map(str, options["known"] or ()) if not matches(name, given, patterns=False)]
    constraints = checked_constraints(constraints_in(options), whole, [*given, *known])
    refuse_other_roles(list(factors), objectives, constraints)
    wanted = column_constraints(space, constraints)
    goals = goals_for(objectives, maximize, options["target"], wanted)
    objectives = goals.objectives
    names = [*dict.fromkeys([*objectives, *wanted.names])]
    formulas = _formulas(space, names, options)
    within(len(names), MAX_OUTPUTS, "objectives and constrained columns", "Each row is one setting: is y transposed?")
    limits = dict(zip(names, per_name(options["limits"], names, "limits"), strict=True))
    noise_std = dict(zip(names, per_output_noise(options["noise_std"], names, len(settings)), strict=True))
    labels = np.arange(len(settings)) if row_labels is None else np.array(row_labels, int)

    notes = list(notes)
    notes += [
        f"{name!r} is the same in every row, so nothing is known of the scatter that it causes."
        for name, column in factors.items()
        if len(set(column)) == 1
    ]
    modelled = [name for name in names if name not in formulas]
    setting = setting_numbers(features)
    values, failed = without_failures({name: columns[name] for name in modelled}, setting, options["failed"], notes)
    if any_failed := bool(failed.any()):
        _check_failures(values, failed, names)
    values = {name: checked_measurements(name, column, labels) for name, column in values.items()}

    table = Measurements(whole.encoding, features, setting, columns=tuple(values.values()), y=np.zeros(0))
    computations = []
    for name, y in values.items():
        recipe = common._replace(
            name=name,
            limits=checked_limits(name, limits[name], y, labels, notes),
            noise_std=checked_noise(name, noise_std[name], columns, failed & np.isnan(y)),
            earlier=_earlier(start, name, space),
        )
        if recipe.noise == "varying" and not recipe.learn_noise:
            raise ValueError(f"noise='varying', but noise_std states all the noise of {name!r}. Drop one of them.")
        computations.append(fit_output(table._replace(y=y), recipe))
    if any_failed:
        has_value = _measured(values.values()).any(axis=0)
        outcome = np.where(failed | has_value, failed, np.nan)
        recipe = common._replace(earlier=_earlier(start, FAILURE_RISK, space))
        computations.append(fit_failures(table._replace(y=outcome), recipe))
        runs = "1 run" if failed.sum() == 1 else f"{failed.sum():,} runs"
        notes.append(f"{runs} failed. Fronts and suggestions keep out of where runs are likely to fail.")

    values |= {name: _exact_values(name, formula, settings, labels) for name, formula in formulas.items()}
    model = Model(
        space=space,
        objectives=objectives,
        maximize=goals.maximize,
        targets=goals.targets,
        optimised=goals.optimised,
        uncontrolled=factors,
        known={name: FunctionResult(formulas[name], values[name]) for name in formulas if name not in objectives},
        row_labels=labels,
        settings=settings,
        y=np.column_stack([values[name] for name in objectives]),
        outputs=(),
        sources=tuple(formulas[name] if name in formulas else modelled.index(name) for name in objectives),
        constraints=tuple(constraints),
        precision=common.precision,
        notes=tuple(notes),
        options={
            "kernel": options["kernel"],
            "link": options["link"],
            "calibrate": common.calibrate,
            "noise": common.noise,
            "outliers": options["outliers"],
            "seed": common.seed,
        },
    )
    conditions = None
    if factors:
        ran = failed | _measured(values[name] for name in modelled or names).any(axis=0)
        conditions = conditions_of(features[ran, len(space.encoding.source) :])
    return Study(model=model, computations=computations, any_failed=any_failed, conditions=conditions)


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
        return [_finished(study, [next(results) for _ in study.computations]) for study in studies]


def _finished(study: Study, results: list[Output | Exception]) -> Model | Exception:
    outputs = []
    for result in results:
        if isinstance(result, Exception):
            return result
        outputs.append(result if study.conditions is None else averaged(result, study.conditions))
    risk = highest_risk(outputs[-1]) if study.any_failed else None
    return replace(study.model, outputs=tuple(outputs), highest_risk=risk)


def _measured(columns: Iterable[np.ndarray]) -> np.ndarray:
    """(k, n) whether each of k `columns` has a value in each row."""
    stacked = np.array(list(columns))
    return np.isfinite(stacked)


def _check_failures(values: Mapping[str, np.ndarray], failed: np.ndarray, names: Sequence[str]) -> None:
    """Refuse a table of which too little is left beside its `failed` rows (n,)."""
    measured = _measured(values.values())
    if not measured[:, ~failed].any():
        raise ValueError("Every run is marked as failed, in one column or another; expected some that succeeded.")
    for name, rows in zip(values, measured.sum(axis=1), strict=True):
        if rows < 2:
            raise ValueError(
                f"{name!r} is measured in {rows} of {len(failed):,} rows, of which {failed.sum():,} are marked as "
                "failed; a model needs at least 2 measurements."
            )
    if FAILURE_RISK in names:
        raise ValueError(f"{FAILURE_RISK!r} is the model's own name for where runs fail. Rename that column.")


def _common_recipe(options: FitOptions) -> Recipe:
    """The checked options that hold for every column."""
    kernel = one_of(options["kernel"], ("auto", *KERNELS), "kernel")
    return Recipe(
        kernels=(SE, MATERN52) if kernel == "auto" else (KERNELS.index(kernel),),
        search_link=one_of(options["link"], ("auto", "identity"), "link") == "auto",
        calibrate=bool(options["calibrate"]),
        noise=one_of(options["noise"], ("auto", "constant", "varying"), "noise"),
        keep_outliers=one_of(options["outliers"], ("drop", "keep"), "outliers") == "keep",
        precision=choose_precision(options["precision"]),
        seed=count(options["seed"], "seed", 2**63 - 1, least=0),
    )


def _formulas(space: Space, names: Sequence[str], options: FitOptions) -> dict[str, Formula]:
    """Those of the columns `names` that need no model: parameters, and those that are `known`."""
    formulas = {}
    for name in names:
        if name not in space.names:
            continue
        if isinstance(space[name], Categorical):
            raise ValueError(
                f"{name!r} is a category, so it cannot be an objective. Give its labels values with known=."
            )
        formulas[name] = parameter_formula(space.names.index(name))
    for given, function in (options["known"] or {}).items():
        name = names[position(given, names, "known")]
        formulas[name] = trace_formula(name, function, space)
    return formulas


def _exact_values(name: str, formula: Formula, settings: np.ndarray, labels: np.ndarray) -> np.ndarray:
    values = exact_values(formula, settings)
    if not np.isfinite(values).all():
        row = np.isfinite(values).argmin()
        raise ValueError(
            f"The formula for {name!r} gives {values[row]} in row {labels[row]}; expected a finite number."
        )
    return values


def _earlier(start: Model | None, name: str, space: Space) -> Earlier | None:
    """What `start` found for the column `name`, with its length scales in the features of `space`."""
    if start is None:
        return None
    output = next((output for output in start.outputs if output.name == name), None)
    if output is None or not output.link.scale:
        return None
    posterior = output.posterior
    old, new = (s.encoding.span[s.encoding.first] for s in (start.space, space))
    stretch = np.where(old > 0, old, 1) / np.where(new > 0, new, 1)
    return Earlier(
        link=output.link,
        kernel=int(posterior.kernel),
        lengthscale=posterior.lengthscale[start.space.encoding.first] * stretch,
        variance=float(posterior.variance),
        noise=output.noise.variance,
        constant=float(posterior.constant),
    )
