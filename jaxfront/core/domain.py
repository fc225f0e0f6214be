"""Where a search may go, in features, and moving points onto settings that can really be set."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxfront.core.covariance import squared_distances
from jaxfront.core.linalg import Field, dot
from jaxfront.core.refinement import Walls, project

_PROJECTION_STEPS = 120
_HULL_STEPS = 30


class Box(NamedTuple):
    """The ranges of D features, and how each may move."""

    lower: Field  # (D,)
    upper: Field  # (D,)
    parameter: Field  # (D,) the first feature of its parameter, which the labels of a category share
    continuous: Field  # (D,) whether gradient steps always move it
    relaxed: Field  # (D,) whether they move it when steps and levels are taken for reals
    in_hull: Field  # (D,) whether it must stay in the convex hull of the walls' vertices


class Grid(NamedTuple):
    """The values of the discrete features."""

    steps: Field  # (D,) the number of equal steps of the parameter from feature 0 to 1; 0 if it has none
    growth: Field  # (D,) log(high / low) on a log scale, and otherwise 0
    levels: Field  # (D, L) the features of its levels, then infinities
    is_label: Field  # (D,)
    turn: Field  # (D,) when it is rounded among the discrete features in sums, from 0; D for the others
    tied: Field  # () how many of those there are


class Domain(NamedTuple):
    """The features that a search may visit."""

    box: Box
    walls: Walls
    grid: Grid | None = None  # None if every feature is continuous


def settle(domain: Domain, x: Array) -> tuple[Array, Array]:
    """Features (P, D) that can be set, near `x` (P, D), and whether each (P,) is in the domain.

    `x` must lie in the box, and in a hull but for its steps.
    """
    box, walls, grid = domain
    inside = jnp.ones(len(x), bool)
    if len(walls.bound):
        x = _onto_sums(domain, x)
    if grid is not None:
        x = jnp.clip(_rounded(grid, box, x), box.lower, box.upper)
    if len(walls.bound):
        excess = dot(x, walls.matrix.T) - walls.bound
        inside &= (jnp.where(walls.equal, jnp.abs(excess), excess) <= _tolerance(x)).all(axis=1)
    if grid is not None and walls.vertices is not None:
        steps = jnp.where((box.in_hull & (grid.steps > 0)).any(), _HULL_STEPS, 0)
        inside &= ~_outside_hull(x * box.in_hull, walls.vertices * box.in_hull, steps)
    return x, inside


def _tolerance(x: Array) -> float:
    return max(1e-7, 30 * float(jnp.finfo(x.dtype).eps))


def _onto_sums(domain: Domain, x: Array) -> Array:
    """Discrete features are rounded one at a time, and the others make up for each rounding."""
    box, walls, grid = domain
    if grid is None:
        return project(x, box.lower, box.upper, walls, _PROJECTION_STEPS)

    def hold_next(held: Array, x: Array) -> Array:
        rounded = jnp.clip(_rounded(grid, box, x), box.lower, box.upper)
        lower = jnp.where(grid.turn < held, rounded, box.lower)
        upper = jnp.where(grid.turn < held, rounded, box.upper)
        return project(x, lower, upper, walls, _PROJECTION_STEPS)

    return lax.fori_loop(0, grid.tied + 1, hold_next, x)


def _rounded(grid: Grid, box: Box, x: Array) -> Array:
    """The nearest step, level or label for each feature of `x` (P, D)."""
    is_log = grid.growth > 0
    growth = jnp.where(is_log, grid.growth, 1)
    share = jnp.where(is_log, jnp.expm1(growth * x) / jnp.expm1(growth), x)
    share = jnp.round(share * grid.steps) / jnp.maximum(grid.steps, 1)
    stepped = jnp.where(is_log, jnp.log1p(share * jnp.expm1(growth)) / growth, share)

    position = jnp.arange(x.shape[1])
    level = grid.levels[position, jnp.argmin(jnp.abs(x[..., None] - grid.levels), axis=2)]

    highest = jnp.zeros_like(x).at[:, box.parameter].max(x)[:, box.parameter]
    last = jnp.zeros(x.shape, position.dtype).at[:, box.parameter].max(jnp.where(x == highest, position, 0))
    label = last[:, box.parameter] == position

    x = jnp.where(grid.steps > 0, stepped, x)
    x = jnp.where(jnp.isfinite(level), level, x)
    return jnp.where(grid.is_label, label, x)


def _outside_hull(x: Array, vertices: Array, steps: Array) -> Array:
    """(P,) whether a plane was found between each point and the `vertices` (n, D), within so many `steps`.

    Each step moves weight from the worst vertex in a mixture to the best one, which brings it nearer to the point.
    Mitchell, Demyanov and Malozemov, "Finding the Point of a Polyhedron Closest to the Origin", 1974.
    """
    rows = jnp.arange(len(x))

    def approach(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        weights, separated = state
        normal = x - dot(weights, vertices)
        heights = dot(normal, vertices.T)
        best = heights.argmax(axis=1)
        worst = jnp.where(weights > 0, heights, jnp.inf).argmin(axis=1)
        clearance = jnp.sum(normal * (x - vertices[best]), axis=1)
        separated |= clearance > _tolerance(x) * jnp.linalg.norm(normal, axis=1)
        edge = vertices[best] - vertices[worst]
        share = jnp.sum(normal * edge, axis=1) / (jnp.sum(edge**2, axis=1) + jnp.finfo(x.dtype).tiny)
        share = jnp.clip(share, 0, weights[rows, worst])
        return weights.at[rows, worst].add(-share).at[rows, best].add(share), separated

    nearest = squared_distances(x, vertices).argmin(axis=1)
    weights = jax.nn.one_hot(nearest, len(vertices), dtype=x.dtype)
    return lax.fori_loop(0, steps, approach, (weights, jnp.zeros(len(x), bool)))[1]
