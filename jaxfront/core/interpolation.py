"""Interpolate a function of S offsets from its values at a few of them, the nodes.

The nodes are the pivots of a pivoted Cholesky factorisation of the offsets' correlation: each is the offset that the
earlier ones predict worst. Its factor is the Newton basis of the kernel interpolant, so further nodes correct an
interpolant and never change the work already done (Pazouki and Schaback, "Bases for kernel-based spaces", 2011).
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.linalg import solve_triangular
from jax.typing import ArrayLike

from jaxfront.core.covariance import pivoted_cholesky
from jaxfront.core.linalg import Field, dot, row_means
from jaxfront.core.posterior import Posterior

STAGE_SIZE = 32
# While an offset is predicted worse than this, a peak of the function could hide between the nodes.
LARGEST_GAP = 0.1


class Stages(NamedTuple):
    """K stages of B nodes among S offsets."""

    nodes: Field  # (K, B) positions among the offsets
    mix: Field  # (K, B, S) from the residuals at a stage's nodes to the correction at every offset
    forecast: Field  # (K, K·B, B) from the residuals at all earlier nodes to the interpolant at a stage's nodes
    gap: Field  # (K,) the largest share of the prior's standard deviation that the earlier stages leave unexplained


class _Progress(NamedTuple):
    stage: Array  # () the next one
    residuals: Array  # (q, K, B) zero for the stages that a row has not needed
    accepted: Array  # (q,)


def skeleton(posterior: Posterior, offsets: Array, *, rank: int) -> tuple[Array, Array, Array]:
    """A few of `offsets` (S, d), from which the mean at all of them can be interpolated.

    μ(x + ·) − constant lies in the kernel's Hilbert space with the same norm for every x, so one set of
    interpolation weights serves all x, with an error of at most that norm times the root of the unexplained
    variance. Returns the nodes (rank, d), the weights (rank, S), and how many nodes explain the others to rounding
    error: `rank` means that they may not.
    """
    pivots, basis, used = _newton_basis(offsets / posterior.lengthscale, posterior.kernel, rank)
    return offsets[pivots], _mix(pivots, basis, used), jnp.sum(used)


def skeleton_stages(offsets: Array, kernel: ArrayLike, *, stages: int) -> Stages:
    """The `skeleton` of `offsets` (S, d), in length-scale units, in `stages` parts, for `interpolate`."""
    pivots, basis, used = _newton_basis(offsets, kernel, stages * STAGE_SIZE)
    # Once the nodes explain everything, other offsets fill the stages: they correct nothing, but they still check.
    nodes = jnp.where(used, pivots, jnp.arange(len(pivots))).reshape(stages, STAGE_SIZE)
    basis = basis.reshape(stages, STAGE_SIZE, -1)
    mix = jax.vmap(_mix)(nodes, basis, used.reshape(nodes.shape))
    return Stages(
        nodes=nodes,
        mix=mix,
        forecast=mix.reshape(nodes.size, -1)[:, nodes].swapaxes(0, 1),
        gap=jnp.max(jnp.abs(basis[:, 0]), axis=1),
    )


def _newton_basis(offsets: Array, kernel: ArrayLike, rank: int) -> tuple[Array, Array, Array]:
    """The pivots (rank,), the basis at every offset (rank, S), and which pivots (rank,) were needed."""
    rounding = 16 * jnp.finfo(offsets.dtype).eps
    everything = jnp.ones(len(offsets), bool)
    pivots, basis, count = pivoted_cholesky(offsets, everything, kernel, rounding, rank=rank)
    return pivots, basis, jnp.arange(rank) < count


def _mix(pivots: Array, basis: Array, used: Array) -> Array:
    """The weights (R, S) that take values at the `pivots` (R,) to all offsets."""
    at_pivots = jnp.where(used, basis[:, pivots], jnp.eye(len(pivots), dtype=basis.dtype))
    return solve_triangular(at_pivots, basis, lower=False)


def interpolate(
    function: Callable[[Array | None, Array], Array],
    stages: Stages,
    *,
    unit: Array,
    allowed: Callable[[Array], Array],
) -> Array:
    """`function` / `unit` (q, S) at all offsets in float32, each row to an error that is checked.

    Each stage first tests the interpolant at its nodes, where the errors should be largest, and then corrects it.
    A row is finished once it passes. One that never does is computed exactly. There is no reverse derivative.

    Args:
        function: `function(nodes, wanted)` is the exact value at the offsets in those positions, or at all for None.
            The rows that are not `wanted` (q,) may hold anything.
        unit: (q,) positive: what each row's size and error are measured in. Both are root mean squares.
        allowed: from each row's size (q,) to the error (q,) that it may have.
    """
    stages = jax.tree.map(jnp.asarray, stages)

    def size(values: Array) -> Array:
        return jnp.sqrt(row_means(values**2))

    def unfinished(progress: _Progress) -> Array:
        return (progress.stage < len(stages.nodes)) & ~jnp.all(progress.accepted)

    def add_stage(progress: _Progress) -> _Progress:
        stage, residuals, accepted = progress
        exact = function(stages.nodes[stage], ~accepted) / unit[:, None]
        residual = exact - dot(residuals.reshape(len(unit), -1), stages.forecast[stage])
        # A finished row stays as it is, so that its result does not depend on the other rows.
        residual = jnp.where(accepted[:, None], 0, residual)
        covered = stages.gap[stage] < LARGEST_GAP
        passed = covered & (size(residual) <= allowed(size(exact)))
        return _Progress(stage=stage + 1, residuals=residuals.at[:, stage].set(residual), accepted=accepted | passed)

    start = _Progress(
        stage=jnp.int32(0),
        residuals=jnp.zeros((len(unit), *stages.nodes.shape), unit.dtype),
        accepted=jnp.zeros(len(unit), bool),
    )
    end = lax.while_loop(unfinished, add_stage, start)

    def with_exact_rows(values: Array) -> Array:
        exact = function(None, ~end.accepted) / unit[:, None]
        return jnp.where(end.accepted[:, None], values, exact.astype(values.dtype))

    return lax.cond(jnp.all(end.accepted), lambda values: values, with_exact_rows, _interpolant(stages, end))


def _interpolant(stages: Stages, progress: _Progress) -> Array:
    """The values (q, S) at all offsets, from the stages that were reached and that correct anything."""

    def from_first(count: int) -> Array:
        residuals = progress.residuals[:, :count].reshape(len(progress.residuals), -1)
        mix = stages.mix[:count].reshape(count * STAGE_SIZE, -1)
        # The weights are of order one, so this rounds the values by about a millionth of their size.
        return dot(residuals.astype(jnp.float32), mix.astype(jnp.float32))

    # One product is several times faster than a sum of one for each stage, so there are a few of fixed sizes.
    counts = [*(count for count in (1, 2, 4) if count < len(stages.nodes)), len(stages.nodes)]
    needed = jnp.minimum(progress.stage, jnp.sum(stages.gap > 0))
    return lax.switch(jnp.sum(jnp.array(counts) < needed), [partial(from_first, count) for count in counts])
