"""The objectives around many points, by the fastest sum that is accurate for each."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxfront.core.covariance import SE
from jaxfront.core.formula import Formula
from jaxfront.core.interpolation import LARGEST_GAP, STAGE_SIZE, Stages, interpolate, skeleton_stages
from jaxfront.core.linalg import Field
from jaxfront.core.link import Link, to_user
from jaxfront.core.neighbourhood import (
    Neighbourhood,
    direct_means,
    neighbourhood_means,
    product_factor,
)
from jaxfront.core.posterior import Posterior, posterior_mean
from jaxfront.core.steadiness import Steadiness, steadiness
from jaxfront.core.surrogate import Surrogate, exact_value
from jaxfront.execution import devices
from jaxfront.execution.tiling import run
from jaxfront.model.model import Model, Output
from jaxfront.space.offsets import Offsets

ACCURACY = 1e-3  # of the index's range, at every point
_SPREAD_ACCURACY = 0.02  # of the spread itself
_NEGLIGIBLE_SPREAD = 1e-4  # of σ

# Fewer terms than this take a CPU less time to sum directly than to compile a skeleton's loop for.
SKELETON_PAYS = 5e8
_PRODUCT_SPEEDUP = 20
_ACCELERATOR_SPEEDUP = 1000
_MOST_STAGES = 10
# The product form is so cheap that a skeleton helps only if nearly every point will pass, which takes a gap this small.
_PRODUCT_GAP = 1e-4


class Path(NamedTuple):
    """How one modelled objective is summed."""

    factor: Field  # (r, S) from `product_factor`; None for the direct sum
    stages: Stages | None  # None to sum at every offset
    link: Link | None  # None for the identity, which then costs nothing

    def __str__(self) -> str:
        name = "direct" if self.factor is None else "product"
        return name if self.stages is None else f"{name} on a skeleton"


class Around(NamedTuple):
    """A pytree that gives the robustness of points under S offsets."""

    surrogate: Surrogate
    offsets: Offsets
    paths: tuple[Path | None, ...]  # (m,) None for an exact objective

    def steadiness(self, x: Array, std: Array, tolerance: Array) -> Steadiness:
        """The robustness at features `x` (q, D), where the objectives have `std` (q, m) and `tolerance` (m,)."""
        sigma = jnp.hypot(tolerance, std)
        changes = [self._changes(j, x, sigma[:, j]) for j in range(len(self.paths))]
        return steadiness(changes, std, tolerance)

    def _changes(self, objective: int, x: Array, sigma: Array) -> Array:
        """Δ (q, S) in the user's units, as accurate as an index with this `sigma` (q,) needs."""
        source = self.surrogate.sources[objective]
        if isinstance(source, Formula):
            return self._formula_changes(source, x)
        path = self.paths[objective]
        assert path is not None
        exact = partial(self._modelled_changes, source, path)
        if path.stages is None:
            return exact(x, None)
        # Only a constant objective has σ = 0.
        unit = jnp.where(sigma > 0, sigma, 1)
        return interpolate(exact, path.stages, x, unit=unit, allowed=self._allowed_error)

    def _allowed_error(self, spread: Array) -> Array:
        """The root-mean-square error e (q,) that changes with this `spread` (q,) may have, both in units of σ.

        The slope of exp(−u²/2) is at most min(|u|, 0.61). So by Cauchy–Schwarz the index moves by at most
        e · min(spread, 0.61) of its range, and the objectives' parts add up. Since e is known only from a sample,
        this bound is held to 0.61 of `ACCURACY`.
        """
        interpolated = sum(path is not None and path.stages is not None for path in self.paths)
        spread = jnp.maximum(spread, _NEGLIGIBLE_SPREAD)
        for_index = ACCURACY / interpolated * jnp.maximum(0.61 / spread, 1)
        return jnp.minimum(for_index, _SPREAD_ACCURACY * spread)

    def _formula_changes(self, formula: Formula, x: Array) -> Array:
        value = partial(exact_value, self.surrogate, formula)
        points = self.offsets.around(x)
        moved = value(points)
        # Offsets reach past the bounds, where a formula such as a root need not exist.
        moved = jnp.where(jnp.isfinite(moved), moved, value(points.clip(0, 1)))
        change = moved - value(x)[:, None]
        # To lose the value altogether is the largest change there is.
        return jnp.where(jnp.isnan(change), jnp.inf, change)

    def _modelled_changes(self, output: int, path: Path, x: Array, nodes: Array | None) -> Array:
        """The exact Δ (q, ·) at the offsets in the positions `nodes`, or at all of them."""
        posterior = self.surrogate.posteriors[output]
        chosen = slice(None) if nodes is None else nodes
        offsets = self.offsets.take(chosen)
        if path.factor is None:
            moved = direct_means(posterior, offsets.around(x))
        else:
            moved = neighbourhood_means(posterior, Neighbourhood(offsets.shift, path.factor[:, chosen]), x)
        centre = posterior_mean(posterior, x)[:, None]
        if path.link is None:
            return self.surrogate.links[output].scale * (moved - centre)
        return to_user(path.link, moved) - to_user(path.link, centre)

    @property
    def entries(self) -> int:
        """Floats in the largest intermediate of one point, for sizing tiles."""
        samples, features = self.offsets.shift.shape
        if all(path is not None and path.factor is not None for path in self.paths):
            return int(samples)
        # A direct sum also holds one point's correlations for a whole tile, of 16 points or more.
        centres = max((len(posterior.weights) for posterior in self.surrogate.posteriors), default=0)
        return int(samples * max(features, centres // 16))


def plan_around(model: Model, offsets: Offsets, x: np.ndarray) -> Around:
    """Choose each objective's path for features like `x` (q, D)."""
    paths = [
        None if output is None else _plan(output, offsets, x, model.precision) for output in model.objective_outputs
    ]
    return Around(surrogate=model.surrogate, offsets=offsets, paths=tuple(paths))


def _plan(output: Output, offsets: Offsets, x: np.ndarray, precision: str) -> Path:
    posterior = output.posterior
    factor = None
    if _has_product_form(posterior, offsets, x, precision):
        factor = run(product_factor, posterior, offsets.shift, precision=precision)
    return Path(
        factor=factor,
        stages=_useful_stages(posterior, offsets, x, precision, product=factor is not None),
        link=output.link if output.link.width else None,
    )


def _has_product_form(posterior: Posterior, offsets: Offsets, x: np.ndarray, precision: str) -> bool:
    """Whether the kernel factorises, with the exponents δ·x and ½|δ|² well inside the float's range."""
    if posterior.kernel != SE or offsets.gain is not None or not len(x):
        return False
    delta = np.abs(offsets.shift) / posterior.lengthscale
    reach = np.maximum(np.abs(x).max() / posterior.lengthscale, np.abs(posterior.centres).max(axis=0))
    largest = np.max(delta @ reach + (delta**2).sum(axis=1) / 2)
    return bool(largest < np.log(np.finfo(precision).max) / 3)


def _useful_stages(
    posterior: Posterior, offsets: Offsets, x: np.ndarray, precision: str, *, product: bool
) -> Stages | None:
    """A skeleton, if it is likely to save time. Accuracy does not rest on this choice."""
    samples = len(offsets.shift)
    centres = len(posterior.weights)
    work = float(len(x) * samples * centres)
    count = min(samples // (4 * STAGE_SIZE), _MOST_STAGES)
    if product:
        work /= _PRODUCT_SPEEDUP
        # Mixing in a node costs as much as summing over a centre.
        count = min(count, max(centres // (2 * STAGE_SIZE), 2))
    if not devices.on_cpu():
        work /= _ACCELERATOR_SPEEDUP
    # The first stage has nothing to test.
    if work <= SKELETON_PAYS or count < 2:
        return None
    stages: Stages = run(_stages_kernel(count), posterior, offsets.widest(x), precision=precision)
    return stages if stages.gap[-1] < (_PRODUCT_GAP if product else LARGEST_GAP) else None


@cache
def _stages_kernel(count: int) -> Callable[[Posterior, Array], Stages]:
    return partial(skeleton_stages, stages=count)
