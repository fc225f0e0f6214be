"""Hyperparameters that maximise the marginal likelihood times a prior.

The optimiser sees one vector θ (p,), from which a `Prior` picks the entries of `Hyper`. So the one-hot columns of a
category can share their parameter's length scale.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxfront.core.likelihood import HeldOut, Hyper, Rows, exact_posterior, log_marginal_likelihood, solve
from jaxfront.core.linalg import Field, dot, namespace
from jaxfront.core.minimize import Evaluation, minimize
from jaxfront.core.posterior import Posterior
from jaxfront.core.record import short_repr
from jaxfront.core.score import Slopes, score
from jaxfront.core.sparse import Inducing, collapsed_bound
from jaxfront.core.trend import Trend


@short_repr
class TrendPrior(NamedTuple):
    """A trend of P terms whose log variances are `offset` + `loading` · θ.

    Attributes:
        terms: the terms, with amplitudes of 1.
        offset: (P,) the log variances at θ = 0.
        loading: (P, p) their slopes in θ.
    """

    terms: Trend
    offset: Field
    loading: Field


@short_repr
class Prior(NamedTuple):
    """A Gaussian prior on θ, with bounds.

    Attributes:
        mean: (p,) the likeliest θ.
        precision: (p, p) the inverse of its covariance; zeros give maximum likelihood.
        lower: (p,) the least that each entry may be.
        upper: (p,) the most.
        tie: (d + 3,) the entries of θ behind the length scales, the variance, the noise and the constant.
        reading: () the entry behind `Hyper.log_reading`; None for rows without `Readings`.
        trend: how θ sets `Hyper.trend`; None without a trend.
    """

    mean: Field
    precision: Field
    lower: Field
    upper: Field
    tie: Field
    reading: Field = None
    trend: TrendPrior | None = None


@short_repr
class Training(NamedTuple):
    """One run of the optimiser.

    Attributes:
        kernel: () `SE` or `MATERN52`.
        prior: the prior and the bounds on θ.
        start: (p,) the first θ.
        evaluations: () of the likelihood, at most; 1 only evaluates the start.
        tolerance: () stop when a step promises less log likelihood than this.
    """

    kernel: Field
    prior: Prior
    start: Field
    evaluations: Field = 100
    tolerance: Field = 0.02


@short_repr
class Trained(NamedTuple):
    """Where a run ended.

    Attributes:
        theta: (p,) the best θ.
        loss: () minus the log of likelihood times prior.
        curvature: (p, p) an approximate Hessian of the loss.
        evaluations: () how often the likelihood was computed.
        status: () `CONVERGED`, `OUT_OF_STEPS` or `FAILED`, as for `minimize`.
    """

    theta: Field
    loss: Field
    curvature: Field
    evaluations: Field
    status: Field


def unpack(theta: Field, prior: Prior) -> Hyper:
    """The hyperparameters that θ stands for."""
    flat = theta[prior.tie]
    trend = None
    if prior.trend is not None:
        terms, offset, loading = prior.trend
        log_variances = offset + (loading * theta).sum(axis=1)
        trend = terms._replace(amplitudes=namespace(theta).exp(log_variances / 2))
    return Hyper(
        log_lengthscale=flat[:-3],
        log_variance=flat[-3],
        log_noise=flat[-2],
        constant=flat[-1],
        log_reading=None if prior.reading is None else theta[prior.reading],
        trend=trend,
    )


def slopes_of(prior: Prior) -> Slopes:
    """The derivatives of `unpack`, which do not depend on θ."""
    each = jnp.eye(len(prior.mean), dtype=prior.mean.dtype)
    tied = each[prior.tie]
    return Slopes(
        log_lengthscale=tied[:-3],
        log_variance=tied[-3],
        log_noise=tied[-2],
        constant=tied[-1],
        log_reading=None if prior.reading is None else each[prior.reading],
        log_terms=None if prior.trend is None else prior.trend.loading,
    )


def _penalty(theta: Array, prior: Prior) -> Array:
    return dot(theta - prior.mean, dot(prior.precision, theta - prior.mean)) / 2


def train_exact(training: Training, rows: Rows) -> tuple[Trained, HeldOut, Posterior]:
    """Fit an exact process to `rows`, in one compiled loop. Inputs near the unit box and standardised y suit it."""
    kernel, prior, start, evaluations, tolerance = training
    slopes = slopes_of(prior)

    def evaluate(theta: Array) -> Evaluation:
        hyper = unpack(theta, prior)
        value, solved = solve(hyper, rows, kernel)
        gradient, information = score(hyper, rows, kernel, solved, slopes)
        return Evaluation(
            value=_penalty(theta, prior) - value,
            gradient=dot(prior.precision, theta - prior.mean) - gradient,
            curvature=prior.precision + information,
            extra=solved,
        )

    theta, best, count, status = minimize(
        evaluate, start, prior.lower, prior.upper, evaluations=evaluations, tolerance=tolerance
    )
    posterior, held_out = exact_posterior(unpack(theta, prior), rows, kernel, best.extra)
    trained = Trained(theta=theta, loss=best.value, curvature=best.curvature, evaluations=count, status=status)
    return trained, held_out, posterior


def mode_tangent(theta: Array, kernel: Array, problem: tuple[Prior, Rows], change: tuple[Prior, Rows]) -> Array:
    """How the optimum `theta` (p,) of `train_exact` moves with a small `change` of its prior and its rows.

    The loss's gradient stays zero, and an entry on a bound stays there, so the implicit function theorem applies:
    Blondel et al., "Efficient and Modular Implicit Differentiation", 2022.
    """
    on_lower = theta <= problem[0].lower
    free = ~on_lower & (theta < problem[0].upper)

    def loss(theta: Array, prior: Prior, rows: Rows) -> Array:
        return _penalty(theta, prior) - log_marginal_likelihood(unpack(theta, prior), rows, kernel)

    def condition(theta: Array, prior: Prior, rows: Rows) -> Array:
        bound = jnp.where(on_lower, prior.lower, prior.upper)
        return jnp.where(free, jax.grad(loss)(theta, prior, rows), theta - bound)

    _, push = jax.jvp(partial(condition, theta), problem, change)
    return -jnp.linalg.solve(jax.jacfwd(condition)(theta, *problem), push)


def train_sparse(training: Training, blocks: Rows, inducing: Inducing, curvature: Array) -> Trained:
    """Fit the collapsed bound on `blocks` of rows. `curvature` (p, p) may come from a subset."""
    kernel, prior, start, evaluations, tolerance = training

    def loss(theta: Array) -> Array:
        return _penalty(theta, prior) - collapsed_bound(unpack(theta, prior), blocks, inducing, kernel)

    def evaluate(theta: Array) -> Evaluation:
        value, gradient = jax.value_and_grad(loss)(theta)
        return Evaluation(value=value, gradient=gradient, curvature=curvature, extra=jnp.zeros(()))

    theta, best, count, status = minimize(
        evaluate, start, prior.lower, prior.upper, evaluations=evaluations, tolerance=tolerance
    )
    return Trained(theta=theta, loss=best.value, curvature=curvature, evaluations=count, status=status)
