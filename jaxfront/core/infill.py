"""Infill criteria of a whole model: the acquisition value of unmeasured points, and gradient steps up it."""

from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import log_ndtr

from jaxfront.core.acquisition import (
    Boxes,
    log_box_sum,
    log_expected_improvement,
    log_link_factor,
    log_parego,
    log_sms_ego,
    optimism,
)
from jaxfront.core.encoding import Encoding, decode
from jaxfront.core.formula import Formula, evaluate_formula
from jaxfront.core.linalg import Field, dot
from jaxfront.core.link import Link, to_user, user_std
from jaxfront.core.posterior import Posterior, centre_correlation, posterior_mean, posterior_moments, prior_diagonal
from jaxfront.core.refinement import Starts, Walls, refine
from jaxfront.core.scatter import Scatter, scatter_variance

# The standard deviation given to an exact column, as a share of its scale. It keeps every logarithm finite.
EXACT_STD = 1e-6


class Ehvi(NamedTuple):
    """Expected hypervolume improvement."""

    boxes: Boxes
    latent_levels: Field  # (l, m) the boxes' levels through each objective's inverse link

    def log_value(self, mean: Array, std: Array, links: Link, rough: bool) -> Array:
        """The criterion (q,) from latent moments (m, q)."""

        def log_psi(mean: Array, std: Array, link: Link, level: Array, value: Array) -> Array:
            gaussian = mean, std, level[:, None]
            factor = log_link_factor(*gaussian, value[:, None], partial(to_user, link), rough=rough)
            return log_expected_improvement(*gaussian) + factor

        levels = self.latent_levels.T, self.boxes.levels.T
        return log_box_sum(jax.vmap(log_psi)(mean, std, links, *levels), self.boxes)


class Parego(NamedTuple):
    """Expected improvement of one random scalarisation."""

    weights: Field  # (m,)
    best: Field  # () the front's lowest scalarised value
    normals: Field  # (s, m) quasi-random

    def log_value(self, mean: Array, std: Array, links: Link, rough: bool) -> Array:
        """The criterion (q,) from latent moments (m, q)."""
        draws = jax.vmap(to_user)(links, mean[:, None] + std[:, None] * self.normals.T[..., None])
        return log_parego(jnp.moveaxis(draws, 0, -1), self.weights, self.best)


class SmsEgo(NamedTuple):
    """The hypervolume that an optimistic outcome would add."""

    boxes: Boxes

    def log_value(self, mean: Array, std: Array, links: Link, rough: bool) -> Array:
        """The criterion (q,) from latent moments (m, q)."""
        optimistic = jax.vmap(to_user)(links, mean - optimism(len(mean)) * std)
        return log_sms_ego(optimistic.T, self.boxes)


Criterion = Ehvi | Parego | SmsEgo


class Fold(NamedTuple):
    """An objective that is the distance from a target."""

    link: Link  # from its source's latent value to the signed distance, in the objective's unit

    def moments(self, mean: Array, std: Array) -> tuple[Array, Array]:
        """The distance of the prediction, with the doubt of the column itself.

        An improvement on it is highest where the target is predicted and the doubt is large, so a batch spreads along
        the contour. Compare the straddle of Bryan et al., "Active Learning for Identifying Function Threshold
        Boundaries", 2005.
        """
        return abs(to_user(self.link, mean)), user_std(self.link, mean, std) + EXACT_STD


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Predictor:
    """m objectives and then c constrained columns, each turned so that lower is better, from k outputs."""

    posteriors: Posterior  # each field stacked (k, ...)
    encoding: Encoding
    gain: Field  # (m + c,) a column's latent value is this times its source's, plus `offset`
    offset: Field  # (m + c,)
    links: Link  # each field (m,): from latent values to objectives of about unit scale
    thresholds: Field  # (c,) the highest feasible latent values
    folds: tuple[Fold | None, ...]  # (m + c,) where there is one, it comes before `gain` and `offset`
    scatters: Scatter | None  # each field stacked (k, ...); None if every factor is controlled
    sources: tuple[int | Formula, ...] = field(metadata={"static": True})  # (m + c,)


class TrustRegion(NamedTuple):
    """A soft trust region (compare Eriksson et al., 2019): discounts a point by its distance from a centre.

    With many parameters nearly all of the box is far from the data, and a free search spends its budget on the
    corners, where the variance is largest. With w = (1 + distance²)^(−strength), standard deviations shrink by
    0.2 + 0.8·w and the acquisition value by w^1.5. A gain that the mean predicts still pays for a long step.
    """

    scale: Field  # (D,) from a difference of features to a distance
    strength: Field  # () 0 for no discount


class Acquisition(NamedTuple):
    """What a search for the next point maximises."""

    predictor: Predictor
    criterion: Criterion
    trust_region: TrustRegion


def source_means(posteriors: Posterior, x: Array) -> Array:
    """Each stacked posterior's mean (q, k) at features `x` (q, D)."""
    return jax.vmap(posterior_mean, (0, None), 1)(posteriors, x)


def _log_value(acquisition: Acquisition, x: Array, *, rough: bool, shrink: Array | float) -> Array:
    """The log of the criterion times the probability of feasibility (Gardner et al., 2014), at features `x` (q, D).

    `rough` takes a link's curvature into account by one node only, which is enough to steer a search.
    `shrink` (q,) multiplies the objectives' standard deviations.
    """
    predictor = acquisition.predictor
    output_means, output_variances = jax.vmap(posterior_moments, (0, None))(predictor.posteriors, x)
    # A run must pass whatever the uncontrolled factors are, whereas an objective is their average.
    outcome_variances = output_variances
    if predictor.scatters is not None:
        outcome_variances += jax.vmap(scatter_variance, (0, 0, None))(predictor.posteriors, predictor.scatters, x)
    m = len(predictor.links.shift)
    means = []
    stds = []
    for j, (source, fold) in enumerate(zip(predictor.sources, predictor.folds, strict=True)):
        if isinstance(source, Formula):
            moments = evaluate_formula(source, decode(predictor.encoding, x)), jnp.full(len(x), EXACT_STD, x.dtype)
        else:
            moments = output_means[source], jnp.sqrt((output_variances if j < m else outcome_variances)[source])
        own_mean, own_std = moments if fold is None else fold.moments(*moments)
        means.append(own_mean)
        stds.append(own_std)
    mean = predictor.gain[:, None] * jnp.stack(means) + predictor.offset[:, None]
    std = jnp.stack(stds)
    value = acquisition.criterion.log_value(mean[:m], shrink * std[:m], predictor.links, rough)
    if len(predictor.thresholds):
        value += log_ndtr((predictor.thresholds[:, None] - mean[m:]) / std[m:]).sum(axis=0)
    return value


def exact_log_value(acquisition: Acquisition, x: Array) -> Array:
    """The log acquisition value (q,) of features `x` (q, D)."""
    return _log_value(acquisition, x, rough=False, shrink=1.0)


def guiding_log_value(acquisition: Acquisition, rows: tuple[Array, Array]) -> Array:
    """What a search climbs (q,): the rough log value of features (q, D), in the trust regions of centres (q, D)."""
    x, centres = rows
    scale, strength = acquisition.trust_region
    log_w = -strength * jnp.log1p(jnp.sum(((x - centres) * scale) ** 2, axis=1))
    return _log_value(acquisition, x, rough=True, shrink=0.2 + 0.8 * jnp.exp(log_w)) + 1.5 * log_w


def climb(acquisition: Acquisition, starts: Starts, centres: Array, walls: Walls, steps: Array) -> Array:
    """The best features (P, D) that `steps` gradient steps on `guiding_log_value` find from each start."""

    def problem(x: Array) -> tuple[Array, Array]:
        # Far from any improvement the log falls quadratically. Compressing it keeps one steep step from
        # silencing the later ones in Adam's running scale.
        return -jnp.arcsinh(guiding_log_value(acquisition, (x, centres)))[:, None], x[:, :0]

    return refine(problem, starts, walls, jnp.ones(1, starts.x.dtype), steps).x


def condition_on_mean(posterior: Posterior, slot: Array, x: Array) -> Posterior:
    """The posterior after the value at `x` (D,) turns out to be exactly as predicted.

    The mean stays. The variance loses cov(·, x)²/v(x), which is one more row of `root`, written into the first
    padded `slot`. A little noise keeps that row finite where v(x) is already zero.
    """
    whitened = dot(posterior.root, centre_correlation(posterior, x[None])[0])
    (prior,) = prior_diagonal(posterior, x[None])
    std = jnp.sqrt(jnp.maximum(prior - dot(whitened, whitened), 0) + prior * jnp.sqrt(jnp.finfo(x.dtype).eps))
    row = (-dot(whitened, posterior.root)).at[slot].set(1) / std
    centres = posterior.centres.at[slot].set(x / posterior.lengthscale)
    return posterior._replace(centres=centres, root=posterior.root.at[slot].set(row))
