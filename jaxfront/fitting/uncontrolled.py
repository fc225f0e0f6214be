"""Blocks and noise factors: fit them like parameters, then average each process over them.

The process is split as f(x, u) = f̄(x) + g(x, u), where g has a mean of zero over the factors' values in the rows: the
functional analysis of variance of Kaufman and Sain, "Bayesian Functional ANOVA Modeling Using Gaussian Process Prior
Distributions", 2010. The model keeps f̄ as its process and the variance of g as its `Scatter`, so no analysis needs
to know of u.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.linalg import cholesky, solve_triangular

from jaxfront.core.covariance import correlation
from jaxfront.core.linalg import Field
from jaxfront.core.posterior import Posterior, prior_correlation
from jaxfront.core.scatter import Scatter
from jaxfront.core.trend import Trend, trend_terms
from jaxfront.execution.padding import bucket, pad
from jaxfront.execution.tiling import run
from jaxfront.model.model import FAILURE_RISK
from jaxfront.model.output import Output
from jaxfront.space.constraints import Constraint, Linear
from jaxfront.space.names import expand, listing
from jaxfront.space.space import Space

_MOST_CONDITIONS = 256
_RANK = 8  # of a `Scatter`; the rest goes into its floor
_JITTER = 1e-12  # for each centre


class Separated(NamedTuple):
    """A study of n rows. Its model has only the parameters, while its processes see those and then the factors."""

    space: Space
    settings: np.ndarray  # (n, d)
    factors: dict[str, np.ndarray]  # each (n,)
    whole: Space
    features: np.ndarray  # (n, D + U) in `whole`


class Conditions(NamedTuple):
    """S values of the factors' U features."""

    features: Field  # (S, U)
    shares: Field  # (S,) of the rows; they sum to 1


class _Prior(NamedTuple):
    """The pieces of a process's prior correlation, at its r centres."""

    whole: Field  # (r, r)
    controlled: Field  # (r, r) the stationary part in x alone
    factors: Field  # (r + S, r + S) the same in u alone, at the centres and then the conditions
    terms: Field  # (r, P) the trend's
    typical_terms: Field  # (r, P) the same at the factors' mean
    basis_terms: Field  # (D + 1, S + 1, P) at each unit vector x and at 0, under each condition and at their mean


def factor_names(uncontrolled: str | Sequence[str] | None, parameters: Sequence[str]) -> list[str]:
    """The option `uncontrolled`, under the spelling of `parameters`."""
    wanted = [uncontrolled] if isinstance(uncontrolled, str) else uncontrolled or ()
    names = expand(wanted, parameters, option="uncontrolled")
    if names and len(names) == len(parameters):
        raise ValueError(f"Every parameter is uncontrolled ({listing(names)}); expected at least one that is set.")
    return names


def separated(space: Space, settings: np.ndarray, uncontrolled: str | Sequence[str] | None) -> Separated:
    """The rows' `settings` (n, ·) in `space`, with the `uncontrolled` columns set apart."""
    factors = factor_names(uncontrolled, space.names)
    if not factors:
        return Separated(space=space, settings=settings, factors={}, whole=space, features=space.encode(settings))
    parameters = [name for name in space.names if name not in factors]
    whole = subspace(space, [*parameters, *factors])
    settings = settings[:, [space.names.index(name) for name in whole.names]]
    return Separated(
        space=subspace(space, parameters),
        settings=settings[:, : len(parameters)].copy(),
        factors={name: column for name, column in whole.columns(settings).items() if name in factors},
        whole=whole,
        features=whole.encode(settings),
    )


def subspace(space: Space, names: Sequence[str]) -> Space:
    """The parameters `names` of `space`, in that order."""
    return Space(names=tuple(names), kinds=tuple(space.kinds[space.names.index(name)] for name in names))


def refuse_other_roles(factors: Sequence[str], objectives: Sequence[str], constraints: Sequence[Constraint]) -> None:
    """What nobody sets can be neither optimised nor constrained."""
    constrained = [name for c in constraints for name in (c.coefficients if isinstance(c, Linear) else [c.column])]
    for name in factors:
        if name in objectives or name in constrained:
            raise ValueError(
                f"{name!r} is uncontrolled, so it cannot be an objective or be constrained. "
                "To use only some of its values, keep those rows with where= (--where)."
            )


def conditions_of(features: np.ndarray) -> Conditions:
    """The distinct values among the rows' `features` (n, U) of the factors, or an even sample of many."""
    values, counts = np.unique(features, axis=0, return_counts=True)
    if len(values) > _MOST_CONDITIONS:
        ranks = (np.arange(_MOST_CONDITIONS) + 0.5) * len(features) / _MOST_CONDITIONS
        values = values[np.searchsorted(np.cumsum(counts), ranks)]
        counts = np.ones(_MOST_CONDITIONS, int)
    size = bucket(len(values))
    return Conditions(features=pad(values, size), shares=pad(counts / counts.sum(), size))


def averaged(output: Output, conditions: Conditions) -> Output:
    """`output`, whose last features are the factors', as a function of the others."""
    posterior, scatter, has_effect = _split(output.posterior, conditions)
    noise = output.noise
    if noise.log_level is not None:
        noise = noise._replace(log_level=_split(noise.log_level, conditions)[0])
    # A column that the factors alone explain says nothing about what to set.
    predictable = output.predictable and (has_effect or not output.link.scale or output.name == FAILURE_RISK)
    return output._replace(posterior=posterior, noise=noise, scatter=scatter, predictable=predictable)


def _split(posterior: Posterior, conditions: Conditions) -> tuple[Posterior, Scatter, bool]:
    """The process f̄, the variance of g, and whether f̄ varies over the centres by more than its doubt.

    f̄ and g get independent priors from the pieces of the fitted one: ρ·kₓ and kₓ·(centred kᵤ), where ρ is the mean of
    kᵤ, each with its part of the trend. If their sum differs from the fitted prior by Δ at the centres, then
    M = WᵀW becomes M' = (M⁻¹ + Δ)⁻¹ and the weights w become w − M'Δw.
    """
    shares = conditions.shares
    r, features = posterior.centres.shape
    d = features - conditions.features.shape[1]
    prior: _Prior = run(_prior, posterior, conditions, precision="float64")

    to_mean = prior.factors[:, r:] @ shares
    rho = to_mean[r:] @ shares
    centred = prior.factors - to_mean[:, None] - to_mean + rho
    mean_terms = np.einsum("bsp,s->bp", prior.basis_terms[:, :-1], shares)
    # A term's mean over the factors differs from its value at their mean by a constant.
    deviations = prior.terms - prior.typical_terms - (mean_terms[-1] - prior.basis_terms[-1, -1])
    k_mean = rho * prior.controlled + prior.typical_terms @ prior.typical_terms.T
    k_rest = prior.controlled * centred[:r, :r] + deviations @ deviations.T

    change = k_mean + k_rest - prior.whole + _JITTER * r * prior.whole.max() * np.eye(r)
    factor = cholesky(np.eye(r) + posterior.root @ change @ posterior.root.T, lower=True)
    root = solve_triangular(factor, posterior.root, lower=True)
    weights = posterior.weights - root.T @ (root @ (change @ posterior.weights))
    used = np.diag(root) != 0
    if not used.any():
        used[:] = True

    # Under each condition, the trend's part of g is affine in x.
    at_basis = (prior.basis_terms[:, :-1] - mean_terms[:, None]) @ (deviations.T @ weights)
    slopes = np.vstack([at_basis[:-1] - at_basis[-1], at_basis[-1]])
    effects = np.vstack([weights[:, None] * centred[:r, r:], slopes]) * np.sqrt(shares)
    x = posterior.centres[:, :d] * posterior.lengthscale[:d]
    at_centres = np.column_stack([prior.controlled, x, np.ones(r)])[used] @ effects
    _, sizes, directions = np.linalg.svd(at_centres, full_matrices=False)
    effects = pad(directions[:_RANK] @ effects.T, _RANK).T
    floor = posterior.variance * _doubt(k_rest, root, used).diagonal().mean() + (sizes[_RANK:] ** 2).sum() / used.sum()

    doubt = posterior.variance * _doubt(k_mean, root, used)
    mean = Posterior(
        kernel=posterior.kernel,
        lengthscale=posterior.lengthscale[:d],
        variance=np.asarray(posterior.variance * rho),
        constant=posterior.constant,
        centres=posterior.centres[:, :d],
        weights=rho * weights,
        root=np.sqrt(rho) * root,
        trend=posterior.trend and _trend_at(posterior.trend, shares @ conditions.features, 1 / np.sqrt(rho)),
    )
    scatter = Scatter(weights=effects[:r], slopes=effects[r:], floor=max(float(floor), 0.0))
    return mean, scatter, bool(np.var((k_mean @ weights)[used]) > doubt.diagonal().mean() - doubt.mean())


def _doubt(k: np.ndarray, root: np.ndarray, used: np.ndarray) -> np.ndarray:
    """The posterior covariance at the `used` centres of the part of a process whose prior there is `k` (r, r)."""
    explained = root @ k[:, used]
    return k[np.ix_(used, used)] - explained.T @ explained


def _trend_at(trend: Trend, factors: np.ndarray, scale: float) -> Trend:
    """`scale` times `trend`, with its last features held at `factors` (U,)."""

    def held(matrix: np.ndarray) -> np.ndarray:
        d = len(matrix) - 1 - len(factors)
        return np.vstack([matrix[:d], factors @ matrix[d:-1] + matrix[-1]])

    return Trend(
        waves=held(trend.waves), left=held(trend.left), right=held(trend.right), amplitudes=scale * trend.amplitudes
    )


def _prior(posterior: Posterior, conditions: Conditions) -> _Prior:
    d = posterior.centres.shape[1] - conditions.features.shape[1]
    centres = posterior.centres * posterior.lengthscale
    typical = conditions.shares @ conditions.features
    x = posterior.centres[:, :d]
    u = jnp.vstack([posterior.centres[:, d:], conditions.features / posterior.lengthscale[d:]])

    def terms(x: Array, u: Array) -> Array:
        """(q, P) at `x` (q, D) and `u`, which is (q, U) or (U,)."""
        points = jnp.hstack([x, jnp.broadcast_to(u, (len(x), len(typical)))])
        return points[:, :0] if posterior.trend is None else trend_terms(posterior.trend, points)

    under_each = jax.vmap(terms, in_axes=(None, 0), out_axes=1)
    return _Prior(
        whole=prior_correlation(posterior, centres, centres),
        controlled=correlation(x, x, posterior.kernel),
        factors=correlation(u, u, posterior.kernel),
        terms=terms(centres[:, :d], centres[:, d:]),
        typical_terms=terms(centres[:, :d], typical),
        basis_terms=under_each(jnp.eye(d + 1, d), jnp.vstack([conditions.features, typical])),
    )
