"""Run the search of `core.search` in a region, with each stage as a program of its own.

The arrays stay on the device from the first round to the last. The stages that do not see the problem are compiled
once for all tables.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import moocore
import numpy as np
from jax import Array

from jaxfront.core.archive import Archive, Population
from jaxfront.core.proposals import SWEEP, Round, noise_shape
from jaxfront.core.refinement import Starts, Walls
from jaxfront.core.search import ROWS, Problem, Stages, State, Task, advance, blank_state, capacity, plain_stages
from jaxfront.core.search import schedule as full_schedule
from jaxfront.execution import devices
from jaxfront.execution.padding import widened_features
from jaxfront.execution.precision import cast, computing
from jaxfront.execution.programs import compiled
from jaxfront.execution.tiling import tile_rows
from jaxfront.front.spacing import front_rows
from jaxfront.space.domain import domain_of
from jaxfront.space.region import Region
from jaxfront.space.sobol import latin_hypercube

_LEAST_SWEEP = 1536


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Widened:
    """A problem that takes `widened_features`."""

    problem: Problem
    features: int = field(metadata={"static": True})

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """The problem at the features that it has."""
        return self.problem(x[:, : self.features])


def search_front(
    problem: Problem,
    region: Region,
    starts: np.ndarray,
    *,
    size: int,
    seed: int,
    precision: str,
    entries: int,
    resolution: np.ndarray,
    schedule: Callable[[int, int], list[Round]] = full_schedule,
) -> np.ndarray:
    """Settings (≤ size, d) evenly spaced on the front of `problem`, or none if nothing feasible was found.

    `starts` (n, D) are promising features. `entries` sizes the tiles. A gain below `resolution` (m,) in one objective
    does not justify the whole range of another, so the front ends before such a tail.
    """
    features = len(region.space.encoding.source)
    m = len(resolution)
    rng = np.random.default_rng(seed)
    starts = region.project(starts)
    sweeps = math.ceil((len(starts) + _LEAST_SWEEP) / ROWS)
    sweep = region.space.encode(region.sample(sweeps * ROWS - len(starts), seed, latin_hypercube))
    pool = widened_features(rng.permutation(np.concatenate([sweep, starts])))

    task = Task(problem=Widened(problem, features), domain=domain_of(region), resolution=resolution)
    rounds = [Round(move=SWEEP, count=ROWS, keep=64)] * sweeps + schedule(m, size)
    blank = blank_state(kept=capacity(m), rows=ROWS, features=pool.shape[1], objectives=m, dtype=np.dtype(precision))
    tile = min(256, tile_rows(256, entries)) if devices.on_cpu() else min(ROWS, tile_rows(2 * ROWS, entries))
    stages = plain_stages(descent_tile=min(tile, 64) if devices.on_cpu() else min(tile, 256), evaluation_tile=tile)
    found = run_rounds(stages, task, blank, rounds, pool=pool, rng=rng, precision=precision)

    found = feasible_front(found)
    x = found.x[front_rows(found.y, size), :features]
    return np.unique(region.decode(region.project(x)), axis=0)


def run_rounds(
    stages: Stages,
    task: Task,
    state: State,
    rounds: Sequence[Round],
    *,
    pool: np.ndarray,
    rng: np.random.Generator,
    precision: str,
) -> Population:
    """The last archive and the points of the rounds that keep none. Sweeps go through the `pool` (n, D) in order."""
    programs = _programs(stages)
    *rows, features = state.last.x.shape
    shape = noise_shape(rows[-1], features, len(task.resolution))
    unkept = []
    with computing(precision), jax.default_device(devices.own_device()):
        task, state = devices.place(cast((task, state), precision), (devices.own_device(),))
        for i, plan in enumerate(rounds):
            strangers = pool.take(np.arange(i * rows[-1], (i + 1) * rows[-1]), axis=0, mode="wrap")
            inputs = cast((plan, strangers, rng.random(shape, np.dtype(precision))), precision)
            state = advance(programs, task, state, *inputs)
            if not plan.keep:
                unkept.append(state.last)
        parts = devices.fetch([state.archive.points, *unkept])
    return Population(
        x=np.concatenate([part.x for part in parts], axis=-2),
        y=np.concatenate([part.y for part in parts], axis=-2),
        violation=np.concatenate([part.violation for part in parts], axis=-1),
    )


def _programs(stages: Stages) -> Stages:
    """`stages` compiled. The rounds are on the host, so a stage that has nothing to do is not even called."""
    programs = Stages._make(map(compiled, stages))

    def descend(problem: Problem, walls: Walls, starts: Starts, scale: Array, plan: Round) -> Array:
        return programs.descend(problem, walls, starts, scale, plan) if plan.starts else starts.x

    def merge(archive: Archive, found: Population, keep: Array, resolution: Array) -> Archive:
        return programs.merge(archive, found, keep, resolution) if keep else archive

    return programs._replace(descend=descend, merge=merge)


def feasible_front(found: Population) -> Population:
    """The distinct feasible points that nothing in `found` dominates."""
    rows = np.flatnonzero(found.violation == 0)
    if len(rows):
        rows = rows[moocore.is_nondominated(found.y[rows])]
    return Population._make(array[rows] for array in found)
