"""The one search for a Pareto front, with fixed shapes from start to finish.

A sweep finds the basins. Gradient steps carry scattered points to the front and push its ends outwards. Crossing and
mutating them finds the pieces that no gradient leads to, and points between neighbours fill the gaps.

Every round goes through the same five stages, and only two of them see the problem. `search` runs the rounds as one
loop. A caller may instead compile each stage by itself and pass those to `advance`, so that problems share the others.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxfront.core.archive import Archive, Population, merge
from jaxfront.core.domain import Box, Domain, settle
from jaxfront.core.linalg import Field
from jaxfront.core.proposals import BREED, DESCEND, FILL, SWEEP, Round, propose
from jaxfront.core.refinement import Starts, Walls, refine

# A pytree that maps features (P, D) to objectives (P, m) to minimise, and margins (P, c) to keep at or below 0.
Problem = Callable[[Array], tuple[Array, Array]]
Rows = TypeVar("Rows")
Results = TypeVar("Results")

ROWS = 1024  # the most points in one round
_CHOICES = 3  # points between neighbours for each point of the final front


class State(NamedTuple):
    """What one round hands to the next."""

    archive: Archive
    last: Population  # the points that it evaluated


class Task(NamedTuple):
    """What stays the same through a search."""

    problem: Any  # a `Problem`, or several in the form that the stages take
    domain: Domain
    resolution: Field  # (m,) see `merge`


class Stages(NamedTuple):
    """The functions of these names, or versions of them that are compiled or have more axes."""

    propose: Callable[[Box, Archive, Population, Round, Array, Array], Starts]
    descend: Callable[[Any, Walls, Starts, Array, Round], Array]
    settle: Callable[[Domain, Array], tuple[Array, Array]]
    evaluate: Callable[[Any, Array, Array, Population, Round], Population]
    merge: Callable[[Archive, Population, Array, Array], Archive]


def capacity(objectives: int) -> int:
    """The rows of the archive: a surface needs more than a curve."""
    return 256 if objectives <= 2 else 512


def sweeps(rounds: int) -> list[Round]:
    """The first rounds, which evaluate the strangers."""
    return [Round(move=SWEEP, count=ROWS, keep=64)] * rounds


def schedule(objectives: int, size: int) -> list[Round]:
    """The rounds that find a front of `size` points, after those that sweep the domain."""
    keep = capacity(objectives)
    descent = scattered_descent(objectives, starts=64, steps=24, keep=128)
    generation = Round(move=BREED, count=ROWS, keep=128)
    return [
        *[descent._replace(least_rate=descent.most_rate), generation, generation],
        *[descent, generation, generation],
        *[descent, generation, generation._replace(keep=keep // 2)],
        polish(objectives, starts=keep // 2, steps=24),
        Round(move=FILL, count=ROWS, keep=keep),
        *fills(math.ceil(_CHOICES * size / ROWS), ROWS),
    ]


def scattered_descent(objectives: int, *, starts: int, steps: int, keep: int) -> Round:
    """Steps of all lengths. A quarter of the starts seek the ends, and half of the others are new points."""
    ends = min(objectives * max(starts // (4 * objectives), 1), starts // 2)
    return Round(
        move=DESCEND,
        count=starts,
        keep=keep,
        starts=starts,
        steps=steps,
        ends=ends,
        fresh=(starts - ends) // 2,
        least_rate=0.005,
        most_rate=0.16,
        relaxed=True,
    )


def polish(objectives: int, *, starts: int, steps: int) -> Round:
    """Short steps from every point of an archive of that many `starts`: many objectives hide a point's lag."""
    return Round(
        move=DESCEND,
        count=starts,
        keep=starts,
        starts=starts,
        steps=steps,
        ends=objectives,
        least_rate=0.03,
        most_rate=0.03,
    )


def fills(rounds: int, count: int) -> list[Round]:
    """The last rounds, whose points interleave evenly between those of the archive."""
    return [Round(move=FILL, count=count, keep=0, phase=(i + 0.5) / rounds) for i in range(rounds)]


def blank_state(*, kept: int, rows: int, features: int, objectives: int, dtype: np.dtype) -> State:
    """The state before the first round, in NumPy."""

    def blank(count: int) -> Population:
        return Population(
            x=np.zeros((count, features), dtype),
            y=np.full((count, objectives), np.nan, dtype),
            violation=np.full(count, np.inf, dtype),
        )

    archive = Archive(
        points=blank(kept),
        count=np.zeros((), np.int32),
        scale=np.ones(objectives, dtype),
        spread=np.zeros(objectives, dtype),
    )
    return State(archive=archive, last=blank(rows))


def advance(stages: Stages, task: Task, state: State, plan: Round, strangers: Field, noise: Field) -> State:
    """One round. `strangers` (P, D) lie anywhere in the domain, and `noise` is uniform, of `noise_shape`."""
    problem, domain, resolution = task
    starts = stages.propose(domain.box, state.archive, state.last, plan, strangers, noise)
    x = stages.descend(problem, domain.walls, starts, state.archive.scale, plan)
    x, inside = stages.settle(domain, x)
    found = stages.evaluate(problem, x, inside, state.last, plan)
    return State(archive=stages.merge(state.archive, found, plan.keep, resolution), last=found)


def descend(problem: Problem, walls: Walls, starts: Starts, scale: Array, plan: Round, *, tile: int) -> Array:
    """Where the `starts` end up (P, D) in this round, which in most rounds is where they are."""
    ends = _in_tiles(
        lambda part: refine(problem, part, walls, scale, plan.steps).x, starts, starts.x, plan.starts, tile
    )
    row = jnp.arange(len(ends), dtype=jnp.int32)
    moved = jnp.where(plan.starts > 0, plan.starts, len(ends))
    source = lax.rem(row, moved)
    shortfall = 1 - 0.5 ** lax.div(row, moved).astype(ends.dtype)
    return ends[source] + shortfall[:, None] * (starts.x - ends)[source]


def evaluate(problem: Problem, x: Array, inside: Array, last: Population, plan: Round, *, tile: int) -> Population:
    """The first `plan.count` features of `x` (P, D), of which those `inside` (P,) count, shaped like `last`."""
    unseen = jnp.full_like(last.y, jnp.nan), jnp.zeros_like(last.violation)
    y, violation = _in_tiles(partial(evaluate_problem, problem), x, unseen, plan.count, tile)
    counts = inside & jnp.isfinite(y).all(axis=1) & jnp.isfinite(violation)
    return Population(x=x, y=y, violation=jnp.where(counts, violation, jnp.inf))


def evaluate_problem(problem: Problem, x: Array) -> tuple[Array, Array]:
    """The objectives (P, m) at features `x` (P, D), and the violations (P,): the sums of the positive margins."""
    y, margins = problem(x)
    return y, jnp.maximum(margins, 0).sum(axis=1)


def _in_tiles(work: Callable[[Rows], Results], rows: Rows, results: Results, count: Array, tile: int) -> Results:
    """`results` with `work` done on the tiles of `rows` that hold the first `count`."""

    def one_tile(i: Array, results: Results) -> Results:
        part = jax.tree.map(lambda array: lax.dynamic_slice_in_dim(array, i * tile, tile), rows)
        put = partial(lax.dynamic_update_slice_in_dim, start_index=i * tile, axis=0)
        return jax.tree.map(put, results, work(part))

    return lax.fori_loop(0, lax.div(count + tile - 1, jnp.int32(tile)), one_tile, results)


def plain_stages(*, descent_tile: int = 64, evaluation_tile: int = 256) -> Stages:
    """The stages as they are, for use inside a larger program."""
    return Stages(
        propose=propose,
        descend=partial(descend, tile=descent_tile),
        settle=settle,
        evaluate=partial(evaluate, tile=evaluation_tile),
        merge=merge,
    )
