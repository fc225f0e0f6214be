"""The paper's robustness index, from the changes in the objectives around each point."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from jaxfront.core.exponential import decay
from jaxfront.core.linalg import Field, row_means
from jaxfront.core.record import short_repr

TOP_INDEX = math.exp(4.5)


@short_repr
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Steadiness:
    """The robustness of settings (...) in m objectives.

    Attributes:
        index: (...) the paper's r over all objectives, from 0 to e^4.5 ≈ 90.
        confidence: (...) from 0 to 1: how small the model's uncertainty is beside the tolerance.
        by_objective: (..., m) the index of each objective alone.
        spread: (..., m) the root-mean-square change, in the objective's units.
    """

    index: Field
    confidence: Field
    by_objective: Field
    spread: Field

    @property
    def score(self) -> Field:
        """(...) from 0 to 1: index / e^4.5 · confidence, the one to rank by."""
        return self.index / TOP_INDEX * self.confidence


def root(square: Array) -> Array:
    """The square root, with a slope of 0 at 0, where an infinite one would turn a whole gradient into NaN."""
    zero = square == 0
    return jnp.where(zero, 0, jnp.sqrt(jnp.where(zero, 1, square)))


def steadiness(changes: Sequence[Array], std: Array, tolerance: Array) -> Steadiness:
    """The paper's index r = r_s / r_u from each objective's changes Δ (q, S), its `std` (q, m) and τ (m,).

        σⱼ²        = τⱼ² + stdⱼ²
        index      = e^4.5 · meanₛ exp(−½ Σⱼ Δⱼₛ² / σⱼ²)
        confidence = Πⱼ τⱼ / σⱼ

    An objective with σ = 0 counts as constant: it adds nothing to the sum and a factor of 1.
    """
    sigma = scale_of(std, tolerance)
    return of_scaled_changes([change / sigma[:, j, None] for j, change in enumerate(changes)], std, tolerance)


def scale_of(std: Array, tolerance: Array) -> Array:
    """σ (q, m), or 1 where that is 0."""
    std = jnp.where(_varies(std, tolerance), std, 1)
    # As `hypot`, whose second derivative is wrong where both are equal.
    unit = jax.lax.stop_gradient(tolerance + std)
    return unit * jnp.sqrt((tolerance / unit) ** 2 + (std / unit) ** 2)


def _varies(std: Array, tolerance: Array) -> Array:
    return (tolerance != 0) | (std != 0)


def of_scaled_changes(scaled: Sequence[Array], std: Array, tolerance: Array) -> Steadiness:
    """`steadiness` from each objective's Δ / `scale_of` (q, S), which may be in a shorter float."""
    varies = _varies(std, tolerance)
    sigma = scale_of(std, tolerance)
    squares = [change**2 for change in scaled]
    densities = [decay(jnp.where(varies[:, j, None], square / 2, 0)) for j, square in enumerate(squares)]
    joint_density = math.prod(densities[1:], start=densities[0])

    def over_offsets(blocks: list[Array]) -> Array:
        return jnp.stack([row_means(block).astype(sigma.dtype) for block in blocks], axis=1)

    return Steadiness(
        index=TOP_INDEX * row_means(joint_density).astype(sigma.dtype),
        confidence=jnp.prod(jnp.where(varies, tolerance / sigma, 1), axis=1),
        by_objective=TOP_INDEX * over_offsets(densities),
        spread=sigma * root(over_offsets(squares)),
    )
