"""The objectives around many points, by the fastest sum that is accurate for each."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxfront.core.covariance import SE
from jaxfront.core.formula import Formula
from jaxfront.core.link import Link, link_slope, to_user
from jaxfront.core.neighbourhood import (
    Neighbourhood,
    direct_means,
    neighbourhood_means,
    product_factor,
    skeleton,
)
from jaxfront.core.posterior import Posterior, posterior_mean
from jaxfront.core.surrogate import Surrogate, exact_value
from jaxfront.decide.offsets import Offsets
from jaxfront.execution import devices
from jaxfront.execution.tiling import run
from jaxfront.model.model import Model, Output

# Finding and checking a skeleton, its compilation included, takes about as long as this many terms of a CPU's direct
# sum. The product form and an accelerator each get through more.
SKELETON_PAYS = 2e9
_PROBES = 32
_ACCURACY = 1e-6  # of the index's range, shared among the objectives


class Path(NamedTuple):
    """How one modelled objective is summed."""

    neighbourhood: Neighbourhood
    link: Link | None  # None for the identity, which then costs nothing

    def __str__(self) -> str:
        base = "direct" if self.neighbourhood.factor is None else "product"
        return base if self.neighbourhood.mix is None else f"{base} on a skeleton"


class Around(NamedTuple):
    """A pytree that gives the objectives' changes under offsets."""

    surrogate: Surrogate
    offsets: Offsets
    paths: tuple[Path | None, ...]  # (m,) None for an exact objective

    def changes(self, x: Array) -> list[Array]:
        """Each objective's Δ (q, S) around features `x` (q, D), in the user's units."""
        return [self._change(source, path, x) for source, path in zip(self.surrogate.sources, self.paths, strict=True)]

    def _change(self, source: int | Formula, path: Path | None, x: Array) -> Array:
        if isinstance(source, Formula):
            points = self.offsets.around(x)
            moved, inside = (exact_value(self.surrogate, source, p) for p in (points, points.clip(0, 1)))
            # Offsets reach past the bounds, where a formula such as a root need not exist.
            return jnp.where(jnp.isfinite(moved), moved, inside) - exact_value(self.surrogate, source, x)[:, None]
        assert path is not None
        posterior = self.surrogate.posteriors[source]
        if self.offsets.gain is None:
            moved = neighbourhood_means(posterior, path.neighbourhood, x)
        else:
            moved = direct_means(posterior, self.offsets.around(x))
        centre = posterior_mean(posterior, x)[:, None]
        if path.link is None:
            return self.surrogate.links[source].scale * (moved - centre)
        return to_user(path.link, moved) - to_user(path.link, centre)

    @property
    def entries(self) -> int:
        """Floats in the largest intermediate of one point, for sizing tiles."""
        samples, features = self.offsets.shift.shape
        if all(path is not None and path.neighbourhood.factor is not None for path in self.paths):
            return int(samples)
        # A direct sum also holds one point's correlations for a whole tile, of 16 points or more.
        return int(samples * max([features, *(len(p.weights) // 16 for p in self.surrogate.posteriors)]))


def plan_around(model: Model, offsets: Offsets, x: np.ndarray, tolerance: np.ndarray) -> Around:
    """Choose each objective's path for features like `x` (q, D), with changes judged against `tolerance` (m,)."""
    paths = [
        output
        and Path(
            _plan(output, offsets, x, tau / len(tolerance), model.precision), output.link if output.link.width else None
        )
        for output, tau in zip(model.objective_outputs, tolerance, strict=True)
    ]
    return Around(model.surrogate, offsets, tuple(paths))


def _plan(output: Output, offsets: Offsets, x: np.ndarray, tolerance: float, precision: str) -> Neighbourhood:
    posterior, shift = output.posterior, offsets.shift
    if offsets.gain is not None or not len(x):
        return Neighbourhood(shift)
    product = posterior.kernel == SE and _largest_exponent(posterior, shift, x) < np.log(np.finfo(precision).max) / 3

    def at(nodes: np.ndarray, mix: np.ndarray | None = None) -> Neighbourhood:
        factor = run(product_factor, posterior, nodes, precision=precision) if product else None
        return Neighbourhood(nodes, factor, mix)

    whole, centres = at(shift), len(posterior.weights)
    terms = len(x) * len(shift) * centres / (2 if product else 1) / (1 if devices.on_cpu() else 100)
    if terms < SKELETON_PAYS or precision != "float64" or not tolerance:
        return whole
    # Interpolation errs most where the mean is roughest, which is at the centres with the largest weights.
    rough = (posterior.centres * posterior.lengthscale)[np.argsort(-np.abs(posterior.weights))[: _PROBES // 2]]
    probes = np.concatenate([rough, x[np.linspace(0, len(x) - 1, _PROBES - len(rough)).astype(int)]])
    truth = run(neighbourhood_means, posterior, whole, probes, precision=precision)
    slope = np.max(link_slope(output.link, truth), axis=1, keepdims=True)
    for rank in (min(centres // 2 + 64, 256),) if product else (128, 256, 512):
        if 2 * rank > len(shift):
            break
        nodes, mix, needed = run(_skeleton(rank), posterior, shift, precision=precision)
        kept = -(-int(needed) // 16) * 16
        short = at(nodes[:kept], mix[:kept])
        errors = (run(neighbourhood_means, posterior, short, probes, precision=precision) - truth) * slope / tolerance
        # exp(−u²/2) changes by at most 0.61 for each unit of u.
        error = 0.61 * np.abs(errors).mean(axis=1).max()
        if error < _ACCURACY:
            return short
        if error > 1e4 * _ACCURACY:
            break
    return whole


def _largest_exponent(posterior: Posterior, shift: np.ndarray, x: np.ndarray) -> float:
    """A bound on the exponents δ·x and ½|δ|² of the product form."""
    delta = np.abs(shift) / posterior.lengthscale
    reach = np.maximum(np.abs(x).max() / posterior.lengthscale, np.abs(posterior.centres).max(axis=0))
    return float(np.max(delta @ reach + (delta**2).sum(axis=1) / 2))


@cache
def _skeleton(rank: int) -> Callable[..., Any]:
    return lambda posterior, shift: skeleton(posterior, shift, rank=rank)
