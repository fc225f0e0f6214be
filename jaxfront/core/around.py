"""A model's objectives around many points, by the fastest sum that is accurate for each."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxfront.core.formula import Formula
from jaxfront.core.interpolation import STAGE_SIZE, Stages, interpolate
from jaxfront.core.linalg import Field, namespace
from jaxfront.core.link import Link, to_user
from jaxfront.core.neighbourhood import (
    direct_sums,
    float32_rounding,
    product_factor,
    product_sums,
    proportional_means,
    with_trend,
)
from jaxfront.core.offsets import Offsets
from jaxfront.core.posterior import Posterior
from jaxfront.core.steadiness import Steadiness, of_scaled_changes, scale_of
from jaxfront.core.surrogate import Surrogate, exact_value

ACCURACY = 1e-3  # of the index's range, at every point
_SPREAD_ACCURACY = 0.02  # of the spread itself
_NEGLIGIBLE_SPREAD = 1e-4  # of σ

# Fewer terms than this take a CPU less time to sum directly than to compile a skeleton's loop for.
SKELETON_PAYS = 1e9
_MOST_STAGES = 10


class Path(NamedTuple):
    """How one modelled objective is summed."""

    posterior: Posterior
    link: Link
    product: Field  # () from `has_product_form`
    stages: Stages | None  # None to sum at every offset
    factor: Field = None  # (r, S + 1) the `product_factor` of `with_centre`; None to compute it in each call


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Around:
    """A pytree that gives the robustness of points under S offsets. Make one with `around`."""

    offsets: Offsets
    stacks: tuple[Path, ...]  # paths of one shape have a leading axis, and so share their code
    exact: Surrogate | None  # without its processes; None if there is no exact objective
    members: tuple[tuple[int, ...], ...] = field(metadata={"static": True})  # each stack's objectives

    def steadiness(self, x: Array, std: Array, tolerance: Array) -> Steadiness:
        """The robustness at features `x` (q, D), where the objectives have `std` (q, m) and `tolerance` (m,)."""
        sigma = scale_of(std, tolerance)
        changes = {j: change / sigma[:, j, None] for j, change in self._exact_changes(x).items()}
        for stack, objectives in zip(self.stacks, self.members, strict=True):
            sigmas = jnp.stack([sigma[:, j] for j in objectives])
            found = lax.map(lambda each: self._changes(x, *each), (stack, sigmas))
            changes.update(zip(objectives, found, strict=True))
        return of_scaled_changes([changes[j] for j in sorted(changes)], std, tolerance)

    def _changes(self, x: Array, path: Path, sigma: Array) -> Array:
        """Δ / σ (q, S), as accurate as an index with this `sigma` (q,) needs."""
        if path.stages is None:
            return _modelled_changes(path, x, self.offsets) / sigma[:, None]
        in_float32 = self._fits_float32(x, path, sigma)

        def exact(nodes: Array | None, wanted: Array) -> Array:
            if nodes is None:
                return _modelled_changes(path, x, self.offsets, wanted)
            return _modelled_changes(path, x, self.offsets.take(nodes), wanted, in_float32)

        return interpolate(exact, path.stages, unit=sigma, allowed=self._allowed_error)

    def _fits_float32(self, x: Array, path: Path, sigma: Array) -> Array:
        """() whether the nodes can be summed in float32, with errors below what `interpolate` will allow.

        Its check sees those errors too, and what fails it is summed in full precision.
        """
        posterior = path.posterior
        link = path.link
        rounding = float32_rounding(posterior, x, self.offsets.shift)
        steepest = jnp.abs(link.scale * jnp.where(link.width == 0, 1, link.width))
        for_index = rounding * steepest < self._accuracy * sigma
        # A standardised output changes by about 1 over a length scale.
        typical_change = jnp.linalg.norm(self.offsets.shift / posterior.lengthscale) / len(self.offsets.shift) ** 0.5
        for_spread = rounding < _SPREAD_ACCURACY / 10 * typical_change
        return jnp.all(for_index & for_spread)

    @property
    def _accuracy(self) -> float:
        """Each interpolated objective's share of `ACCURACY`."""
        return ACCURACY / sum(len(stack.product) for stack in self.stacks if stack.stages is not None)

    def _allowed_error(self, spread: Array) -> Array:
        """The root-mean-square error e (q,) that changes with this `spread` (q,) may have, both in units of σ.

        The slope of exp(−u²/2) is at most min(|u|, 0.61). So by Cauchy–Schwarz the index moves by at most
        e · min(spread, 0.61) of its range, and the objectives' parts add up. Since e is known only from a sample,
        this bound is held to 0.61 of `ACCURACY`.
        """
        spread = jnp.maximum(spread, _NEGLIGIBLE_SPREAD)
        for_index = self._accuracy * jnp.maximum(0.61 / spread, 1)
        return jnp.minimum(for_index, _SPREAD_ACCURACY * spread)

    def _exact_changes(self, x: Array) -> dict[int, Array]:
        """Δ (q, S) of each exact objective, by its position."""
        if self.exact is None:
            return {}
        return {
            j: _formula_changes(self.exact, source, x, self.offsets)
            for j, source in enumerate(self.exact.sources)
            if isinstance(source, Formula)
        }

    @property
    def entries(self) -> int:
        """Floats in the largest intermediate of one point, for sizing tiles."""
        samples, features = self.offsets.shift.shape
        if self.exact is not None:
            samples *= features
        elif sum(map(len, self.members)) > 2:
            # All objectives' changes are held at once.
            samples *= 2
        centres = [stack.posterior.weights.shape[1] for stack in self.stacks]
        return int(max([samples, *centres]))


def around(surrogate: Surrogate, offsets: Offsets, paths: Mapping[int, Path]) -> Around:
    """The sums of `surrogate` under `offsets`, given the path of each modelled objective by its position."""
    # The variance is no part of the sums.
    paths = {j: path._replace(posterior=path.posterior._replace(root=None)) for j, path in paths.items()}
    alike: dict[object, list[int]] = {}
    for j, path in paths.items():
        leaves, structure = jax.tree.flatten(path)
        # A loop over a stack would copy each factor in every call.
        kind = (structure, *map(jnp.shape, leaves)) if path.factor is None else j
        alike.setdefault(kind, []).append(j)

    def stacked(objectives: list[int]) -> Path:
        stack = namespace(offsets.shift).stack
        return jax.tree.map(lambda *leaves: stack(leaves), *(paths[j] for j in objectives))

    exact = None
    if len(paths) < len(surrogate.sources):
        exact = replace(surrogate, posteriors=(), links=(), doubts=())
    return Around(
        offsets=offsets,
        stacks=tuple(map(stacked, alike.values())),
        exact=exact,
        members=tuple(map(tuple, alike.values())),
    )


def stage_count(terms: float, samples: int) -> int:
    """How many stages a skeleton of `samples` offsets should have, for a sum of so many `terms`; 0 if none pays."""
    count = min(samples // (4 * STAGE_SIZE), _MOST_STAGES)
    # The first stage has nothing to test.
    return count if terms > SKELETON_PAYS and count > 1 else 0


def with_centre(offsets: Offsets) -> Offsets:
    """`offsets` and a last one of zero, so that the centre needs no code of its own. NumPy or JAX."""
    return jax.tree.map(lambda part: namespace(part).pad(part, ((0, 1), (0, 0))), offsets)


def _formula_changes(surrogate: Surrogate, formula: Formula, x: Array, offsets: Offsets) -> Array:
    value = partial(exact_value, surrogate, formula)
    points = offsets.around(x)
    moved = value(points)
    # Offsets reach past the bounds, where a formula such as a root need not exist.
    moved = jnp.where(jnp.isfinite(moved), moved, value(points.clip(0, 1)))
    change = moved - value(x)[:, None]
    # To lose the value altogether is the largest change there is.
    return jnp.where(jnp.isnan(change), jnp.inf, change)


def _modelled_changes(
    path: Path, x: Array, offsets: Offsets, wanted: Array | None = None, in_float32: Array | None = None
) -> Array:
    """Δ (q, R) under all these `offsets`, for the points that are `wanted` (q,) or for all."""
    posterior = path.posterior
    link = path.link
    offsets = with_centre(offsets)
    shifts = offsets.shift

    def by_product() -> Array:
        return product_sums(posterior, x, shifts, product_factor(posterior, shifts))

    def directly() -> Array:
        sums = partial(direct_sums, posterior, x, shifts, wanted)
        if in_float32 is None or x.dtype == jnp.float32:
            return sums()
        return lax.cond(in_float32, partial(sums, dtype=jnp.float32), sums)

    def kernel_sums() -> Array:
        if path.factor is None:
            return lax.cond(path.product, by_product, directly)
        return product_sums(posterior, x, shifts, path.factor)

    if offsets.gain is None:
        means = posterior.constant + with_trend(posterior, x, shifts, kernel_sums())
    else:
        means = proportional_means(posterior, x, offsets, wanted)
    values = lax.cond(link.width == 0, lambda: link.scale * means, lambda: to_user(link, means))
    return values[:, :-1] - values[:, -1:]
