"""From one column of a table to a calibrated `Output` that knows where it may be believed."""

from typing import NamedTuple

import numpy as np

from jaxfront.analysis.fitting.calibration import honest_held_out, widening
from jaxfront.analysis.fitting.column import Column, shuffled
from jaxfront.analysis.fitting.links import candidate_links
from jaxfront.analysis.fitting.priors import make_prior
from jaxfront.analysis.fitting.selection import fit_process
from jaxfront.analysis.fitting.trust import is_predictable, make_support, r_squared
from jaxfront.analysis.model import Output
from jaxfront.core.encoding import Encoding
from jaxfront.core.likelihood import HeldOut, noise_variance
from jaxfront.core.link import identity_link, link_slope, to_user
from jaxfront.core.minimize import CONVERGED, FAILED
from jaxfront.core.posterior import Posterior
from jaxfront.core.support import Support
from jaxfront.core.training import unpack
from jaxfront.execution.batching import Steps


class Recipe(NamedTuple):
    """How to fit one column."""

    name: str
    kernels: tuple[int, ...]
    search_link: bool
    calibrate: bool
    limits: tuple[float, float]
    noise_std: (
        float | np.ndarray | None
    )  # a number is all the noise; one per row (n,) adds to the learned noise
    earlier: Output | None  # with its `theta` moved to the present space
    precision: str
    seed: int


def fit_output(encoding: Encoding, x: np.ndarray, values: np.ndarray, recipe: Recipe) -> Steps[Output]:
    """Model `values` (n,), NaN where not measured, over features `x` (n, D)."""
    measured = np.flatnonzero(np.isfinite(values))
    order = measured[shuffled(x[measured], values[measured], recipe.seed)]
    stated = np.nan_to_num(np.broadcast_to(0.0 if recipe.noise_std is None else recipe.noise_std, len(x)))[
        order
    ]
    learn_noise = not isinstance(recipe.noise_std, float)
    prior = make_prior(encoding, x[order], learn_noise=learn_noise, precision=recipe.precision)
    column = Column(x[order], np.clip(values[order], *recipe.limits), stated, prior)
    if np.ptp(column.y) <= 1e-13 * np.abs(column.y).max():
        return _constant(recipe.name, values, column)

    links, kernels, earlier = (
        candidate_links(column.y, recipe.limits, recipe.search_link),
        recipe.kernels,
        recipe.earlier,
    )
    if earlier is not None:
        links.sort(key=lambda link: abs(abs(link.width) - abs(earlier.link.width)))
        kernels = tuple(sorted(kernels, key=lambda kernel: kernel != earlier.posterior.kernel))
    fit = yield from fit_process(column, links, kernels, earlier and earlier.theta)
    if fit.trained.status == FAILED or not np.isfinite(fit.posterior.weights).all():
        raise ValueError(
            f"No Gaussian process could be fitted to {recipe.name!r}. Check its values and its noise_std."
        )

    rows = column.rows(fit.link)
    held_out, held_noise = yield from honest_held_out(column, fit, rows, recipe.calibrate)
    scores = (rows.y - held_out.mean) / np.sqrt(held_out.variance + held_noise)
    factor = widening(scores) if recipe.calibrate else 1.0
    # Scaling signal and noise alike leaves the mean as it is. A noise that the user states stays as stated.
    noise = np.asarray(noise_variance(unpack(fit.trained.theta, prior), rows))
    typical = noise * factor**2 if learn_noise else noise
    user_noise = np.sqrt(np.mean(typical * (link_slope(fit.link, rows.y) / fit.link.scale) ** 2)) * abs(
        fit.link.scale
    )
    r2 = r_squared(column.y, to_user(fit.link, held_out.mean))
    support, surprising = make_support(fit, rows, noise, factor)
    return Output(
        name=recipe.name,
        values=values,
        link=fit.link,
        posterior=fit.posterior._replace(variance=fit.posterior.variance * factor**2),
        noise=float(np.mean(typical)),
        noise_std=float(user_noise if learn_noise else stated[0]),
        held_out=HeldOut._make(
            _in_table_order(part, order, len(x)) for part in (held_out.mean, held_out.variance * factor**2)
        ),
        calibration=factor,
        r2=r2,
        predictable=is_predictable(fit, rows, held_out),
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
    support = Support._make(map(np.asarray, [2.0, np.zeros((1, features)), [0.0], 1.0, -1.0, 1.0]))
    return Output(
        name=name,
        values=values,
        link=identity_link(float(np.median(column.y)), 0.0),
        posterior=posterior,
        noise=0.0,
        noise_std=0.0,
        held_out=HeldOut._make([0 * values, 0 * values]),
        calibration=1.0,
        r2=1.0,
        predictable=True,
        support=support,
        support_rows=np.zeros(1, int),
        theta=column.prior.mean,
        converged=True,
    )
