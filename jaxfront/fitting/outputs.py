"""From one column of a table to a calibrated `Output` that knows where it may be believed."""

from typing import NamedTuple

import numpy as np

from jaxfront.core.encoding import Encoding
from jaxfront.core.likelihood import HeldOut, noise_variance
from jaxfront.core.link import identity_link, link_slope, to_user
from jaxfront.core.minimize import CONVERGED, FAILED
from jaxfront.core.posterior import Posterior
from jaxfront.core.support import Support
from jaxfront.core.surrogate import Extrapolation
from jaxfront.core.training import unpack
from jaxfront.execution.batching import Steps
from jaxfront.fitting.calibration import Calibration, calibrate, calibrated, honest_held_out
from jaxfront.fitting.column import Column, Fit, shuffled
from jaxfront.fitting.links import apparent_limits, candidate_links
from jaxfront.fitting.priors import make_prior
from jaxfront.fitting.selection import fit_process
from jaxfront.fitting.trust import is_predictable, make_support, r_squared
from jaxfront.model.model import Output


class Recipe(NamedTuple):
    """How to fit one column."""

    name: str
    kernels: tuple[int, ...]
    search_link: bool
    calibrate: bool
    limits: tuple[float, float]
    noise_std: float | np.ndarray | None  # a number is all the noise; one per row (n,) adds to the learned noise
    earlier: Output | None  # with its `theta` moved to the present space
    precision: str
    seed: int


def fit_output(encoding: Encoding, x: np.ndarray, values: np.ndarray, recipe: Recipe) -> Steps[Output]:
    """Model `values` (n,), NaN where not measured, over features `x` (n, D)."""
    measured = np.flatnonzero(np.isfinite(values))
    order = measured[shuffled(x[measured], values[measured], recipe.seed)]
    stated = np.nan_to_num(np.broadcast_to(0.0 if recipe.noise_std is None else recipe.noise_std, len(x)))[order]
    learn_noise = not isinstance(recipe.noise_std, float)
    prior = make_prior(encoding, x[order], learn_noise=learn_noise, precision=recipe.precision)
    column = Column(x[order], np.clip(values[order], *recipe.limits), stated, prior)
    if np.ptp(column.y) <= 1e-13 * np.abs(column.y).max():
        return _constant(recipe.name, values, column)

    has_limits = bool(np.isfinite(recipe.limits).any())
    limits = recipe.limits if has_limits or not recipe.search_link else apparent_limits(column.y)
    links = candidate_links(column.y, limits, stated=has_limits, search=recipe.search_link)
    kernels, earlier = recipe.kernels, recipe.earlier
    if earlier is not None:
        links.sort(key=lambda link: abs(abs(link.width) - abs(earlier.link.width)))
        kernels = tuple(sorted(kernels, key=lambda kernel: kernel != earlier.posterior.kernel))
    fit = yield from fit_process(column, links, kernels, earlier and earlier.theta)
    if fit.trained.status == FAILED or not np.isfinite(fit.posterior.weights).all():
        raise ValueError(f"No Gaussian process could be fitted to {recipe.name!r}. Check its values and its noise_std.")

    rows = column.rows(fit.link)
    held_out, held_noise = yield from honest_held_out(column, fit, rows, recipe.calibrate)
    noise = noise_variance(unpack(fit.trained.theta, prior), rows)
    if recipe.calibrate:
        calibration = calibrate(rows, held_out, held_noise, noise, fit.posterior.variance, learned_noise=learn_noise)
    else:
        calibration = Calibration(gain=1.0, floor=0.0, noise=noise, tails=np.inf, rate=0.0)
    output = make_output(recipe.name, values, order, column, fit, held_out, calibration, limits)
    return output if learn_noise else output._replace(noise_std=float(stated[0]))


def make_output(
    name: str,
    values: np.ndarray,
    order: np.ndarray,
    column: Column,
    fit: Fit,
    held_out: HeldOut,
    calibration: Calibration,
    limits: tuple[float, float] = (-np.inf, np.inf),
) -> Output:
    """The calibrated output for a `fit` of `column`, which holds the rows `order` of the table's `values`."""
    rows = column.rows(fit.link)
    noise = noise_variance(unpack(fit.trained.theta, column.prior), rows)
    slopes = link_slope(fit.link, rows.y) / fit.link.scale
    support, surprising = make_support(fit, rows, noise, held_out, calibration, limits)
    return Output(
        name=name,
        values=values,
        link=fit.link,
        posterior=calibrated(fit.posterior, calibration),
        gain=calibration.gain,
        fitted_noise=float(np.mean(noise)),
        extrapolation=Extrapolation(float(rows.y.min()), float(rows.y.max()), calibration.rate),
        tails=calibration.tails,
        noise=float(np.mean(calibration.noise)),
        noise_std=float(abs(fit.link.scale) * np.sqrt(np.mean(calibration.noise * slopes**2))),
        held_out=HeldOut(
            _in_table_order(held_out.mean, order, len(values)),
            _in_table_order(calibration.gain * held_out.variance + calibration.floor, order, len(values)),
        ),
        r2=r_squared(column.y, to_user(fit.link, held_out.mean)),
        predictable=is_predictable(rows, held_out),
        support=support,
        support_rows=order[surprising],
        theta=fit.trained.theta,
        converged=bool(fit.trained.status == CONVERGED),
    )


def _in_table_order(part: np.ndarray, order: np.ndarray, count: int) -> np.ndarray:
    whole = np.full(count, np.nan)
    whole[order] = part
    return whole


def _constant(name: str, values: np.ndarray, column: Column) -> Output:
    """An output whose link has no scale, over a process that is nothing but its prior."""
    features = column.x.shape[1]
    posterior = Posterior._make(
        map(np.asarray, [np.int32(0), np.ones(features), 1.0, 0.0, np.zeros((1, features)), [0.0], [[0.0]]])
    )
    support = Support._make(map(np.asarray, [2.0, np.zeros((1, features)), [0.0], 0.0, 1.0, -1.0, 1.0]))
    return Output(
        name=name,
        values=values,
        link=identity_link(float(np.median(column.y)), 0.0),
        posterior=posterior,
        gain=1.0,
        fitted_noise=0.0,
        extrapolation=Extrapolation(0.0, 0.0, 0.0),
        tails=np.inf,
        noise=0.0,
        noise_std=0.0,
        held_out=HeldOut(0 * values, 0 * values),
        r2=1.0,
        predictable=True,
        support=support,
        support_rows=np.zeros(1, int),
        theta=column.prior.mean,
        converged=True,
    )
