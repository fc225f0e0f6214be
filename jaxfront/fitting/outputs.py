"""From one column of a table to an `Output` that knows its wrong rows, its doubt, and where it may be believed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jaxfront.core.doubt import Doubt
from jaxfront.core.encoding import Encoding
from jaxfront.core.link import identity_link, to_user
from jaxfront.core.minimize import CONVERGED
from jaxfront.core.noise import Noise, latent_noise_std, user_noise_std
from jaxfront.core.posterior import Posterior
from jaxfront.core.support import Support
from jaxfront.execution.batching import Steps
from jaxfront.fitting.column import Column, Fit, make_column
from jaxfront.fitting.held_out import Validation, validate
from jaxfront.fitting.outliers import contradicted, suspect_readings, suspect_replicates
from jaxfront.fitting.process import Learned, Recipe, learn
from jaxfront.fitting.replicates import originals, reruns
from jaxfront.fitting.trust import is_predictable, make_support, r_squared
from jaxfront.model.columns import latent_moments, pending_noise
from jaxfront.model.output import Expected, Output

_ROUNDS = 3  # of setting rows aside, since a wild row hides milder ones


class Measurements(NamedTuple):
    """One column of a table of n rows, with the rows' settings."""

    encoding: Encoding
    x: np.ndarray  # (n, D) features
    setting: np.ndarray  # (n,) from `setting_numbers`
    columns: tuple[np.ndarray, ...]  # each (n,): all that the table measures
    y: np.ndarray  # (n,) NaN where not measured


class _Subset(NamedTuple):
    """Some of a table's rows, and their fit."""

    rows: np.ndarray
    learned: Learned


def fit_output(table: Measurements, recipe: Recipe) -> Steps[Output]:
    """Model the column of `table`."""
    measured = np.flatnonzero(np.isfinite(table.y))
    original = np.arange(len(table.y))
    original[measured] = measured[originals(table.setting[measured], table.y[measured])]
    rows = measured[original[measured] == measured]
    column = _column(table, rows, recipe)
    if _is_constant(column):
        return _constant(recipe.name, table.y, column)

    whole = yield from learn(table.encoding, column, recipe)
    cleaned = agreed = _Subset(rows, whole)
    if recipe.calibrate or not recipe.keep_outliers:
        # A rerun that gave the very same reading confirms it, unless readings repeat throughout the column.
        repeats = np.bincount(original)[original]
        confirmed = reruns(original, table.columns) & (repeats > np.median(repeats[rows]))
        cleaned = yield from _without_outliers(table, cleaned, recipe, suspect_readings, spared=confirmed)
        # Replicates that agree with each other stay in the fit, but are named if the other settings contradict them.
        agreed = yield from _without_outliers(table, cleaned, recipe, suspect_replicates, spared=confirmed)
    used, learned = _Subset(rows, whole) if recipe.keep_outliers else cleaned

    validation = yield from validate(learned.column, learned.process, refit=recipe.calibrate)
    predictable = yield from is_predictable(learned.column, learned.process, validation.mean, learned.structures)
    output = make_output(table.y, used, learned, validation, recipe, predictable=predictable)
    held_out = Expected._make(part[original] for part in output.held_out)
    left_out = measured[~np.isin(original[measured], used)]
    for part, values in zip(held_out, _expected(table, left_out, learned, recipe), strict=True):
        part[left_out] = values
    outliers = measured[~np.isin(original[measured], agreed.rows)]
    return output._replace(
        held_out=held_out,
        outliers=outliers,
        expected=to_user(agreed.learned.process.fit.link, _expected(table, outliers, agreed.learned, recipe).mean),
        outliers_kept=~np.isin(outliers, left_out),
    )


def _column(table: Measurements, rows: np.ndarray, recipe: Recipe) -> Column:
    return make_column(
        x=table.x[rows],
        setting=table.setting[rows],
        y=np.clip(table.y[rows], *recipe.limits),
        noise_std=_stated_noise(table, recipe)[rows],
        floor=recipe.floor,
        seed=recipe.seed,
    )


def _stated_noise(table: Measurements, recipe: Recipe) -> np.ndarray:
    return np.nan_to_num(np.broadcast_to(0.0 if recipe.noise_std is None else recipe.noise_std, len(table.y)))


def _is_constant(column: Column) -> bool:
    return bool(np.ptp(column.y) <= 1e-13 * np.abs(column.y).max())


def _without_outliers(
    table: Measurements,
    subset: _Subset,
    recipe: Recipe,
    suspects: Callable[[Column, Fit], np.ndarray],
    spared: np.ndarray,
) -> Steps[_Subset]:
    """`subset` without those of its `suspects` that the others contradict, unless they are `spared` (n,)."""
    rows, learned = subset
    for _ in range(_ROUNDS):
        suspected = rows[suspects(learned.column, learned.process.fit)]
        suspected = suspected[~spared[suspected]]
        if not len(suspected):
            break
        others = _column(table, np.setdiff1d(rows, suspected), recipe)
        if _is_constant(others):
            break
        without = yield from learn(table.encoding, others, recipe)
        expected = _expected(table, suspected, without, recipe)
        wrong = contradicted(without.column, without.process.fit, table.y[suspected], expected, without.doubt)
        if not wrong.any():
            break
        rows = np.setdiff1d(rows, suspected[wrong])
        learned = without if wrong.all() else (yield from learn(table.encoding, _column(table, rows, recipe), recipe))
    return _Subset(rows, learned)


def _expected(table: Measurements, rows: np.ndarray, learned: Learned, recipe: Recipe) -> Expected:
    """What `learned` expects of `rows`, which it has not seen."""
    if not len(rows):
        return Expected(*np.zeros((3, 0)))
    fit = learned.process.fit
    x = table.x[rows]
    mean, variance = latent_moments(fit.posterior, x, "float64")
    noise = pending_noise(learned.noise, x, "float64").get()
    noise_std = latent_noise_std(fit.link, mean, noise, _stated_noise(table, recipe)[rows])
    return Expected(mean, variance, noise_std**2)


def make_output(
    values: np.ndarray, rows: np.ndarray, learned: Learned, validation: Validation, recipe: Recipe, *, predictable: bool
) -> Output:
    """The output for what was `learned` from the `rows` of the table's `values` (n,)."""
    column = learned.column
    fit = learned.process.fit
    level = learned.level
    noise = learned.noise
    doubt = learned.doubt if recipe.calibrate else Doubt()

    setting = column.setting
    mean = validation.mean[setting]
    held_noise = (validation.noise + column.floor) * (1 if level is None else level.held_out)
    held_out = np.full((3, len(values)), np.nan)
    held_out[:, rows] = Expected(
        mean=mean,
        variance=validation.variance[setting],
        noise=latent_noise_std(fit.link, mean, held_noise[setting], column.noise_std) ** 2,
    )
    each = user_noise_std(fit.link, fit.held_out.mean[setting], noise.variance * column.level[setting], noise.stated)
    return Output(
        name=recipe.name,
        values=values,
        link=fit.link,
        posterior=fit.posterior,
        doubt=doubt,
        tails=learned.tails if recipe.calibrate and recipe.learn_noise else np.inf,
        noise=noise if recipe.learn_noise else noise._replace(variance=0.0),
        noise_std=float(np.hypot.reduce(each) / np.sqrt(len(each))) if recipe.learn_noise else noise.stated,
        held_out=Expected(*held_out),
        r2=r_squared(column.y, to_user(fit.link, mean)),
        predictable=predictable,
        support=make_support(column, fit, learned.limits),
        converged=bool(fit.trained.status == CONVERGED),
        limits=recipe.limits,
        stated_noise=recipe.noise_std,
    )


def _constant(name: str, values: np.ndarray, column: Column) -> Output:
    """An output whose link has no scale, over a process that is nothing but its prior."""
    features = column.x.shape[1]
    posterior = Posterior(
        kernel=np.asarray(0, np.int32),
        lengthscale=np.ones(features),
        variance=np.asarray(1.0),
        constant=np.asarray(0.0),
        centres=np.zeros((1, features)),
        weights=np.zeros(1),
        root=np.zeros((1, 1)),
    )
    return Output(
        name=name,
        values=values,
        link=identity_link(float(np.median(column.y)), 0.0),
        posterior=posterior,
        doubt=Doubt(),
        tails=np.inf,
        noise=Noise(variance=0.0, stated=0.0),
        noise_std=0.0,
        held_out=Expected(0 * values, 0 * values, 0 * values),
        r2=1.0,
        predictable=True,
        support=Support(variance=np.asarray(2.0), low=np.asarray(-1.0), high=np.asarray(1.0)),
        converged=True,
    )
