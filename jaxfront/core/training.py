"""Hyperparameters that maximise the marginal likelihood times a prior.

The optimiser sees one vector θ (g + 3,): a log length scale for each of g parameters, then the rest of `Hyper`.
The one-hot columns of a category share their parameter's length scale.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxfront.core.likelihood import HeldOut, Hyper, Rows, exact_posterior, information, solve
from jaxfront.core.linalg import Field, dot
from jaxfront.core.minimize import Evaluation, minimize
from jaxfront.core.posterior import Posterior
from jaxfront.core.sparse import Inducing, collapsed_bound


class Prior(NamedTuple):
    """A Gaussian prior on θ, with bounds."""

    mean: Field  # (g + 3,)
    precision: Field  # (g + 3, g + 3)
    lower: Field  # (g + 3,)
    upper: Field  # (g + 3,)
    tie: Field  # (d + 3,) the entry of θ behind each entry of `Hyper`


class Training(NamedTuple):
    """One run of the optimiser."""

    kernel: Field  # ()
    prior: Prior
    start: Field  # (g + 3,)
    evaluations: Field  # () at most; 1 only evaluates the start
    tolerance: Field  # () stop when a step promises less log likelihood than this


class Trained(NamedTuple):
    """Where a run ended."""

    theta: Field  # (g + 3,)
    loss: Field  # () minus the log of likelihood times prior
    curvature: Field  # (g + 3, g + 3) of the loss
    evaluations: Field  # ()
    status: Field  # () see `minimize`


def unpack(theta: Field, prior: Prior) -> Hyper:
    """The hyperparameters that θ stands for."""
    flat = theta[prior.tie]
    return Hyper(flat[:-3], flat[-3], flat[-2], flat[-1])


def _penalty(theta: Array, prior: Prior) -> Array:
    return dot(theta - prior.mean, dot(prior.precision, theta - prior.mean)) / 2


def train_exact(training: Training, rows: Rows) -> tuple[Trained, HeldOut, Posterior]:
    """Fit an exact process to `rows`, in one compiled loop. Inputs near the unit box and standardised y suit it."""
    kernel, prior, start, evaluations, tolerance = training

    def loss(theta: Array) -> tuple[Array, object]:
        value, solved = solve(unpack(theta, prior), rows, kernel)
        return _penalty(theta, prior) - value, solved

    def evaluate(theta: Array) -> Evaluation:
        (value, solved), gradient = jax.value_and_grad(loss, has_aux=True)(theta)
        tie = jax.nn.one_hot(prior.tie, len(theta), dtype=theta.dtype)
        curvature = dot(tie.T, dot(information(unpack(theta, prior), rows, kernel, solved), tie))
        return Evaluation(value, gradient, curvature + prior.precision, solved)

    theta, best, count, status = minimize(
        evaluate, start, prior.lower, prior.upper, evaluations=evaluations, tolerance=tolerance
    )
    posterior, held_out = exact_posterior(unpack(theta, prior), rows, kernel, best.extra)
    return Trained(theta, best.value, best.curvature, count, status), held_out, posterior


def train_sparse(training: Training, blocks: Rows, inducing: Inducing, curvature: Array) -> Trained:
    """Fit the collapsed bound on `blocks` of rows. `curvature` (g + 3, g + 3) may come from a subset."""
    kernel, prior, start, evaluations, tolerance = training

    def loss(theta: Array) -> Array:
        return _penalty(theta, prior) - collapsed_bound(unpack(theta, prior), blocks, inducing, kernel)

    def evaluate(theta: Array) -> Evaluation:
        return Evaluation(*jax.value_and_grad(loss)(theta), curvature, jnp.zeros(()))

    theta, best, count, status = minimize(
        evaluate, start, prior.lower, prior.upper, evaluations=evaluations, tolerance=tolerance
    )
    return Trained(theta, best.value, curvature, count, status)
