"""A whole model as one pytree: its processes, their links and its exact objectives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from jaxfront.core.doubt import Doubt, true_variance
from jaxfront.core.encoding import Encoding, decode
from jaxfront.core.formula import Formula, evaluate_formula
from jaxfront.core.link import Link, to_user, user_std
from jaxfront.core.noise import Noise, user_noise_std
from jaxfront.core.posterior import Posterior, posterior_mean, posterior_moments
from jaxfront.core.scatter import Scatter, scatter_variance

Result = TypeVar("Result")


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Surrogate:
    """k modelled outputs and m objectives over D features."""

    posteriors: tuple[Posterior, ...]  # (k,)
    links: tuple[Link, ...]  # (k,)
    doubts: tuple[Doubt, ...]  # (k,)
    encoding: Encoding
    sources: tuple[int | Formula, ...] = field(metadata={"static": True})  # (m,) an output's position, or exact
    scatters: tuple[Scatter, ...] = ()  # (k,), or none if every factor is controlled


def each_output(function: Callable[..., Result], *records: Sequence[object]) -> list[Result]:
    """`function` of each output's entries in `records`. Outputs of one shape share its code, and so compile once."""
    calls = list(zip(*records, strict=True))
    shapes = {tuple(map(jnp.shape, jax.tree.leaves(call))) for call in calls}
    if len(calls) < 2 or len(shapes) > 1:
        return [function(*call) for call in calls]
    stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *calls)
    results = jax.vmap(function)(*stacked)
    return [jax.tree.map(itemgetter(k), results) for k in range(len(calls))]


def latent_means(surrogate: Surrogate, x: Array) -> list[Array]:
    """Each output's latent mean (q,) at features `x` (q, D)."""
    return [posterior_mean(posterior, x) for posterior in surrogate.posteriors]


def exact_value(surrogate: Surrogate, formula: Formula, x: Array) -> Array:
    """An exact objective (...) at features `x` (..., D)."""
    return evaluate_formula(formula, decode(surrogate.encoding, x))


def objective_values(surrogate: Surrogate, x: Array, latents: Sequence[Array]) -> Array:
    """The objectives (q, m), in the user's units and signs, at `x` (q, D) given each output's latent value (q,)."""
    values = each_output(to_user, surrogate.links, latents)
    columns = [
        exact_value(surrogate, source, x) if isinstance(source, Formula) else values[source]
        for source in surrogate.sources
    ]
    return jnp.stack(columns, axis=-1)


def objective_stds(surrogate: Surrogate, x: Array, moments: Sequence[tuple[Array, Array]] = ()) -> Array:
    """The objectives' standard deviations (q, m) at features `x` (q, D), in the user's units.

    `moments` are each output's latent mean and variance there, if they are known.
    """

    def modelled(k: int) -> Array:
        mean, variance = moments[k] if moments else posterior_moments(surrogate.posteriors[k], x)
        return user_std(surrogate.links[k], mean, _true_std(surrogate, k, x, mean, variance))

    stated = [_stated_std(surrogate, source, x) for source in surrogate.sources]
    return _by_objective(surrogate, x, modelled) + jnp.stack(stated, axis=-1)


def _stated_std(surrogate: Surrogate, source: int | Formula, x: Array) -> Array:
    """(q,) the standard deviation that a formula comes with at features `x` (q, D); 0 for any other `source`."""
    if not isinstance(source, Formula) or source.variance is None:
        return jnp.zeros(len(x), x.dtype)
    # Rounding can make a variance negative, and a root of zero has no gradient.
    return jnp.sqrt(jnp.maximum(exact_value(surrogate, source.variance, x), jnp.finfo(x.dtype).tiny))


def latent_std(surrogate: Surrogate, source: int | Formula, x: Array, moments: Sequence[tuple[Array, Array]]) -> Array:
    """The true value's latent standard deviation (q,) at features `x` (q, D), given each output's mean and variance."""
    if isinstance(source, Formula):
        return _stated_std(surrogate, source, x)
    return _true_std(surrogate, source, x, *moments[source])


def _true_std(surrogate: Surrogate, k: int, x: Array, mean: Array, variance: Array) -> Array:
    return jnp.sqrt(true_variance(surrogate.doubts[k], mean, variance) + _scatter(surrogate, k, x))


def _scatter(surrogate: Surrogate, k: int, x: Array) -> Array | float:
    """The latent variance (q,) that uncontrolled factors give output `k` at features `x` (q, D)."""
    return scatter_variance(surrogate.posteriors[k], surrogate.scatters[k], x) if surrogate.scatters else 0.0


def objective_noise_stds(surrogate: Surrogate, noises: Sequence[Noise], x: Array) -> Array:
    """The noise (q, m) of a measurement of each objective at features `x` (q, D), given each output's `noises`."""

    def modelled(k: int) -> Array:
        variance, stated, log_level = noises[k]
        level = 1 if log_level is None else jnp.exp(posterior_mean(log_level, x))
        # A root of zero has no gradient.
        learned = variance * level + _scatter(surrogate, k, x) + jnp.finfo(x.dtype).eps ** 2
        return user_noise_std(surrogate.links[k], posterior_mean(surrogate.posteriors[k], x), learned, stated)

    return _by_objective(surrogate, x, modelled)


def _by_objective(surrogate: Surrogate, x: Array, modelled: Callable[[int], Array]) -> Array:
    """(q, m) `modelled` of each objective's output, and 0 for an exact objective."""
    columns = [jnp.zeros(len(x), x.dtype) if isinstance(s, Formula) else modelled(s) for s in surrogate.sources]
    return jnp.stack(columns, axis=-1)
