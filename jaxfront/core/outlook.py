"""What a model expects of unmeasured points, and the search for the one most worth measuring."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import log_ndtr

from jaxfront.core import acquisition
from jaxfront.core.acquisition import Boxes
from jaxfront.core.encoding import Encoding, decode
from jaxfront.core.formula import Formula, evaluate_formula
from jaxfront.core.linalg import dot
from jaxfront.core.link import Link, to_user
from jaxfront.core.posterior import Posterior, centre_correlation, posterior_mean, posterior_moments
from jaxfront.core.refinement import Starts, Walls, refine

# The spread given to an exact column, as a share of its scale. It keeps every logarithm finite.
EXACT_STD = 1e-6


class Ehvi(NamedTuple):
    """Expected hypervolume improvement."""

    boxes: Boxes
    latent_levels: Any  # (l, m) the boxes' levels through each objective's inverse link

    def log_value(self, mean: Array, std: Array, links: Link, rough: bool) -> Array:
        """The criterion (q,) from latent moments (m, q)."""

        def log_psi(mean: Array, std: Array, link: Link, level: Array, value: Array) -> Array:
            gaussian = mean, std, level[:, None]
            factor = acquisition.log_link_factor(*gaussian, value[:, None], partial(to_user, link), rough=rough)
            return acquisition.log_expected_improvement(*gaussian) + factor

        levels = self.latent_levels.T, self.boxes.levels.T
        return acquisition.log_box_sum(jax.vmap(log_psi)(mean, std, links, *levels), self.boxes)


class Parego(NamedTuple):
    """Expected improvement of one random scalarisation."""

    weights: Any  # (m,)
    best: Any  # () the front's lowest scalarised value
    normals: Any  # (s, m) quasi-random

    def log_value(self, mean: Array, std: Array, links: Link, rough: bool) -> Array:
        """The criterion (q,) from latent moments (m, q)."""
        draws = jax.vmap(to_user)(links, mean[:, None] + std[:, None] * self.normals.T[..., None])
        return acquisition.log_parego(jnp.moveaxis(draws, 0, -1), self.weights, self.best)


class SmsEgo(NamedTuple):
    """The hypervolume that an optimistic outcome would add."""

    boxes: Boxes

    def log_value(self, mean: Array, std: Array, links: Link, rough: bool) -> Array:
        """The criterion (q,) from latent moments (m, q)."""
        optimistic = jax.vmap(to_user)(links, mean - acquisition.optimism(len(mean)) * std)
        return acquisition.log_sms_ego(optimistic.T, self.boxes)


Criterion = Ehvi | Parego | SmsEgo


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Outlook:
    """m objectives and then c constrained columns, each turned so that lower is better, from k outputs."""

    posteriors: Posterior  # each field stacked (k, ...)
    encoding: Encoding
    gain: Any  # (m + c,) a column's latent value is this times its source's, plus `offset`
    offset: Any  # (m + c,)
    links: Link  # each field (m,): from latent values to objectives of about unit scale
    limits: Any  # (c,) the highest feasible latent values
    sources: tuple[int | Formula, ...] = field(metadata={"static": True})  # (m + c,)


class Leash(NamedTuple):
    """Discounts a point by its distance from a setting on the front.

    With many parameters nearly all of the box is far from the data, and an unleashed search spends its budget on
    the corners, where the variance is largest. With w = (1 + distance²)^(−strength), standard deviations shrink
    by 0.2 + 0.8·w and the worth by w^1.5. A gain that the mean predicts still pays for a long step.
    """

    scale: Any  # (D,) from a difference of features to a distance
    strength: Any  # () 0 for no leash


def source_means(posteriors: Posterior, x: Array) -> Array:
    """Each stacked posterior's mean (q, k) at features `x` (q, D)."""
    return jax.vmap(posterior_mean, (0, None), 1)(posteriors, x)


def log_worth(
    outlook: Outlook, criterion: Criterion, x: Array, *, rough: bool = False, shrink: Array | float = 1.0
) -> Array:
    """The log of the criterion times the probability of feasibility (q,), at features `x` (q, D).

    `rough` takes a link's curvature into account by one node only, which is enough to steer a search.
    `shrink` (q,) multiplies the objectives' standard deviations.
    """
    means, variances = jax.vmap(posterior_moments, (0, None))(outlook.posteriors, x)
    stds = jnp.sqrt(variances)
    moments = [
        (evaluate_formula(source, decode(outlook.encoding, x)), jnp.full(len(x), EXACT_STD, x.dtype))
        if isinstance(source, Formula)
        else (means[source], stds[source])
        for source in outlook.sources
    ]
    mean, std = map(jnp.stack, zip(*moments, strict=True))
    mean, m = outlook.gain[:, None] * mean + outlook.offset[:, None], len(outlook.links.shift)
    value = criterion.log_value(mean[:m], shrink * std[:m], outlook.links, rough)
    if len(outlook.limits):
        value += log_ndtr((outlook.limits[:, None] - mean[m:]) / std[m:]).sum(axis=0)
    return value


class Aim(NamedTuple):
    """All that a search needs."""

    outlook: Outlook
    criterion: Criterion
    leash: Leash


def exact_worth(aim: Aim, x: Array) -> Array:
    """The log worth (q,) of features `x` (q, D)."""
    return log_worth(aim.outlook, aim.criterion, x)


def search_worth(aim: Aim, rows: tuple[Array, Array]) -> Array:
    """What a search climbs (q,): the rough log worth of features (q, D), leashed to their homes (q, D)."""
    x, home = rows
    log_w = -aim.leash.strength * jnp.log1p(jnp.sum(((x - home) * aim.leash.scale) ** 2, axis=1))
    return log_worth(aim.outlook, aim.criterion, x, rough=True, shrink=0.2 + 0.8 * jnp.exp(log_w)) + 1.5 * log_w


def climb(aim: Aim, starts: Starts, homes: Array, walls: Walls, steps: Array) -> Array:
    """The best features (P, D) that `steps` gradient steps on `search_worth` find from each start."""

    def problem(x: Array) -> tuple[Array, Array]:
        # Far from any improvement the log falls quadratically. Compressing it keeps one steep step from
        # silencing the later ones in Adam's running scale.
        return -jnp.arcsinh(search_worth(aim, (x, homes)))[:, None], x[:, :0]

    return refine(problem, starts, walls, jnp.ones(1, starts.x.dtype), steps).x


def believe(posterior: Posterior, slot: Array, x: Array) -> Posterior:
    """The posterior after the value at `x` (D,) turns out to be exactly as predicted.

    The mean stays. The variance loses cov(·, x)²/v(x), which is one more row of `root`, written into the first
    padded `slot`. A little noise keeps that row finite where v(x) is already zero.
    """
    whitened = dot(posterior.root, centre_correlation(posterior, x[None])[0])
    spread = jnp.sqrt(jnp.maximum(1 - dot(whitened, whitened), 0) + jnp.sqrt(jnp.finfo(x.dtype).eps))
    row = (-dot(whitened, posterior.root)).at[slot].set(1) / spread
    centres = posterior.centres.at[slot].set(x / posterior.lengthscale)
    return posterior._replace(centres=centres, root=posterior.root.at[slot].set(row))
