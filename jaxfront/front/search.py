"""Run the search of `core.search` in a region, with each stage as a program of its own.

The arrays stay on the device from the first round to the last. The stages that do not see the problem are compiled
once for all tables.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import jax
import moocore
import numpy as np
from jax import Array

from jaxfront.core.archive import Archive, Population
from jaxfront.core.proposals import Round, noise_shape
from jaxfront.core.refinement import Starts, Walls
from jaxfront.core.search import (
    ROWS,
    Problem,
    Stages,
    State,
    Task,
    advance,
    blank_state,
    capacity,
    plain_stages,
    sweeps,
)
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
    pool = make_pool(region, starts, ROWS, seed)
    task = Task(problem=Widened(problem, features), domain=domain_of(region), resolution=resolution)
    rounds = sweeps(len(pool) // ROWS) + schedule(m, size)
    blank = blank_state(kept=capacity(m), rows=ROWS, features=pool.shape[1], objectives=m, dtype=np.dtype(float))
    tile = min(256, tile_rows(256, entries)) if devices.on_cpu() else min(ROWS, tile_rows(2 * ROWS, entries))
    stages = plain_stages(descent_tile=min(tile, 64) if devices.on_cpu() else min(tile, 256), evaluation_tile=tile)
    parts = run_rounds(stages, task, blank, rounds, pool=pool, seed=seed, precision=precision)

    x, y, violation = map(np.concatenate, zip(*parts, strict=True))
    rows = feasible_front(y, violation)
    rows = rows[front_rows(y[rows], size)]
    return np.unique(region.decode(region.project(x[rows, :features])), axis=0)


def make_pool(region: Region, starts: np.ndarray, rows: int, seed: int) -> np.ndarray:
    """`starts` (n, D) among points all over the `region`, as `widened_features` for whole sweeps of so many `rows`."""
    starts = region.project(starts)
    size = rows * math.ceil((len(starts) + _LEAST_SWEEP) / rows)
    sweep = region.space.encode(region.sample(size - len(starts), seed, latin_hypercube))
    pool = np.random.default_rng(seed).permutation(np.concatenate([sweep, starts]))
    return widened_features(np.resize(pool, (size, pool.shape[1])))


def run_rounds(
    stages: Stages,
    task: Task,
    state: State,
    rounds: Sequence[Round],
    *,
    pool: np.ndarray,
    seed: int,
    precision: str,
) -> list[Population]:
    """The last archive and the points of the rounds that keep none. Sweeps go through the `pool` (n, D) in order."""
    programs = _programs(stages)
    rng = np.random.default_rng(seed)
    rows, features = state.last.x.shape
    shape = noise_shape(rows, features, len(task.resolution))
    unkept = []
    with computing(precision), jax.default_device(devices.own_device()):
        task, state = devices.place(cast((task, state), precision), (devices.own_device(),))
        for i, plan in enumerate(rounds):
            strangers = pool[i * rows % len(pool) :][:rows]
            inputs = cast((plan, strangers, rng.random(shape, np.dtype(precision))), precision)
            state = advance(programs, task, state, *inputs)
            if not plan.keep:
                unkept.append(state.last)
        return devices.fetch([state.archive.points, *unkept])


def _programs(stages: Stages) -> Stages:
    """`stages` compiled. The rounds are on the host, so a stage that has nothing to do is not even called."""
    programs = Stages._make(map(compiled, stages))

    def descend(problem: Problem, walls: Walls, starts: Starts, scale: Array, plan: Round) -> Array:
        return programs.descend(problem, walls, starts, scale, plan) if plan.starts else starts.x

    def merge(archive: Archive, found: Population, keep: Array, resolution: Array) -> Archive:
        return programs.merge(archive, found, keep, resolution) if keep else archive

    return programs._replace(descend=descend, merge=merge)


def feasible_front(y: np.ndarray, violation: np.ndarray) -> np.ndarray:
    """The positions of the distinct non-dominated rows of `y` (n, m) among those with no `violation` (n,)."""
    rows = np.flatnonzero((violation == 0) & np.isfinite(y @ np.ones(y.shape[1])))
    return rows[moocore.is_nondominated(y[rows])] if len(rows) else rows
