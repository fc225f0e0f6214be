"""Run the search of `core.search` in a region, with each stage as a program of its own.

The arrays stay on the device from the first round to the last. The stages that do not see the problem are compiled
once for all tables.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import moocore
import numpy as np
from jax import Array

from jaxfront.core.archive import Archive, Population, merge
from jaxfront.core.domain import Domain, settle
from jaxfront.core.linalg import Field
from jaxfront.core.proposals import BREED, FILL, SWEEP, Round, noise_shape, propose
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
    descend,
    evaluate,
    plain_stages,
    sweeps,
)
from jaxfront.core.search import schedule as full_schedule
from jaxfront.execution import devices
from jaxfront.execution.padding import power_of_two_below, widened_features
from jaxfront.execution.precision import cast, computing
from jaxfront.execution.programs import Effort, compiled
from jaxfront.execution.tiling import compile_ahead, tile_rows
from jaxfront.front.spacing import front_rows
from jaxfront.space.domain import domain_of
from jaxfront.space.region import Region
from jaxfront.space.sobol import latin_hypercube

_LEAST_SWEEP = 1536
_MOST_STUDIES = 64  # in one program
_TILE = 256
_DESCENT_TILE = 64
# Even for a large table, the best code takes half as long again to compile and runs no faster. The least effort would
# save little, and make the whole search half as slow again.
_EFFORT = Effort.LOW


class Search(NamedTuple):
    """One search, ready to run."""

    task: Task
    pool: np.ndarray  # (n, width) the features of its sweeps
    rounds: tuple[Round, ...]
    region: Region
    size: int
    seed: int
    precision: str
    entries: int  # floats in the largest intermediate of one point

    def settings(self) -> np.ndarray:
        """Settings (≤ size, d) evenly spaced on the front, or none if nothing feasible was found."""
        # A CPU is fastest on what fits its cache.
        tile = min(_TILE if devices.on_cpu() else ROWS, tile_rows(2 * ROWS, self.entries))
        stages = plain_stages(descent_tile=min(tile, _DESCENT_TILE), evaluation_tile=tile)
        state = _blank(self)
        self._compile_ahead(stages, state)
        return _thinned(self, _run(self, stages, self.task, state, self.pool))

    def _compile_ahead(self, stages: Stages, state: State) -> None:
        """Start to compile the later stages of a round while the first one compiles, the slowest first."""
        ahead = partial(compile_ahead, precision=self.precision, effort=_EFFORT)
        problem, domain, resolution = self.task
        archive, last = state
        plan = self.rounds[0]
        starts = Starts(x=last.x, anchor=last.y, lower=last.x, upper=last.x, rate=last.violation)
        ahead(stages.descend, problem, domain.walls, starts, archive.scale, plan)
        ahead(stages.evaluate, problem, last.x, np.ones(ROWS, bool), last, plan)
        ahead(stages.merge, archive, last, plan.keep, resolution)


def plan_search(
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
) -> Search:
    """The search for `size` points of the front of `problem`, which takes `widened_features`.

    `starts` (n, D) are promising features. A gain below `resolution` (m,) in one objective does not justify the whole
    range of another, so the front ends before such a tail.
    """
    m = len(resolution)
    pool = make_pool(region, starts, ROWS, seed)
    rounds = sweeps(len(pool) // ROWS) + schedule(m, size)
    if not (region.space.continuous | region.space.categorical).all():
        # Between neighbours there are only a few settings on the steps, and the best lie off the line.
        rounds += [Round(move=move, count=ROWS, keep=capacity(m)) for move in (BREED, FILL, BREED, BREED)]
    return Search(
        task=Task(problem=problem, domain=domain_of(region), resolution=resolution),
        pool=pool,
        rounds=tuple(rounds),
        region=region,
        size=size,
        seed=seed,
        precision=precision,
        entries=entries,
    )


def search_together(searches: Sequence[Search]) -> list[np.ndarray]:
    """The `settings` of each search. Those of the same shapes run as one, under `vmap`."""
    alike: dict[object, list[int]] = {}
    for i, search in enumerate(searches):
        leaves, structure = jax.tree.flatten((search.task, search.pool))
        key = structure, *map(np.shape, leaves), search.rounds, search.seed, search.precision
        alike.setdefault(key, []).append(i)
    groups = []
    for members in alike.values():
        room = devices.tile_entries() // (_TILE * max(searches[members[0]].entries, 1))
        size = power_of_two_below(min(max(room, 1), _MOST_STUDIES))
        groups += [members[start : start + size] for start in range(0, len(members), size)]
    results = devices.each_on_one_device([partial(_stacked, [searches[i] for i in group]) for group in groups])
    found = dict(zip(chain(*groups), chain(*results), strict=True))
    return [found[i] for i in range(len(searches))]


def _stacked(searches: list[Search]) -> list[np.ndarray]:
    first = searches[0]
    padded = searches + [first] * (power_of_two_below(2 * len(searches) - 1) - len(searches))
    arguments = [(search.task, _blank(search), search.pool) for search in padded]
    tile = min(_TILE, tile_rows(_TILE, first.entries))
    stages = Stages(
        propose=partial(_vmapped, propose, (0, 0, 0, None, 0, None)),
        descend=partial(_vmapped, descend, (0, 0, 0, 0, None), tile=min(tile, _DESCENT_TILE)),
        settle=partial(_vmapped, settle, 0),
        evaluate=partial(_vmapped, evaluate, (0, 0, 0, 0, None), tile=tile),
        merge=partial(_vmapped, merge, (0, 0, None, 0)),
    )
    parts = _run(first, stages, *jax.tree.map(lambda *leaves: np.stack(leaves), *arguments))
    return [_thinned(search, jax.tree.map(itemgetter(i), parts)) for i, search in enumerate(searches)]


def _vmapped(stage: Callable[..., Any], axes: int | tuple[int | None, ...], *arguments: Any, **tile: int) -> Any:
    return jax.vmap(partial(stage, **tile), axes)(*arguments)


def _blank(search: Search) -> State:
    m = len(search.task.resolution)
    return blank_state(kept=capacity(m), rows=ROWS, features=search.pool.shape[1], objectives=m, dtype=np.dtype(float))


def _run(search: Search, stages: Stages, task: Task, state: State, pool: np.ndarray) -> list[Population]:
    reported = len(search.rounds) - [plan.keep for plan in search.rounds].index(0)
    return run_rounds(
        stages, task, state, search.rounds, reported=reported, pool=pool, seed=search.seed, precision=search.precision
    )


def _thinned(search: Search, parts: list[Population]) -> np.ndarray:
    """The settings (≤ size, d) of an even subset of the front of `parts`, put exactly onto the sums."""
    region = search.region
    x, y, violation = map(np.concatenate, zip(*parts, strict=True))
    x = x[:, : len(region.space.encoding.source)]
    rows = feasible_front(y, violation)
    if region.hull is not None and region.hull.has_steps:
        # The device may take a point just outside for one inside, which would hide those behind it.
        rows = np.flatnonzero(violation == 0)
        rows = rows[np.unique(x[rows], axis=0, return_index=True)[1]]
        rows = rows[region.hull.contains(x[rows])]
    rows = rows[front_rows(y[rows], search.size)]
    return np.unique(region.decode(region.project(x[rows])), axis=0)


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
    reported: int,
    pool: np.ndarray,
    seed: int,
    precision: str,
) -> list[Population]:
    """The last archive and the points of the last `reported` rounds. Sweeps go through the `pool` (n, D) in order."""
    programs = _programs(stages, precision, descends=any(plan.starts for plan in rounds))
    rng = np.random.default_rng(seed)
    rows, features = state.last.x.shape[-2:]
    shape = noise_shape(rows, features, task.resolution.shape[-1])
    visited = []
    with computing(precision), jax.default_device(devices.own_device()):
        task, state = devices.place(cast((task, state), precision), (devices.own_device(),))
        for i, plan in enumerate(rounds):
            strangers = pool[..., i * rows % pool.shape[-2] :, :][..., :rows, :]
            inputs = cast((plan, strangers, rng.random(shape, np.dtype(precision))), precision)
            state = advance(programs, task, state, *inputs)
            if i >= len(rounds) - reported:
                visited.append(state.last)
        return devices.fetch([state.archive.points, *visited])


def _programs(stages: Stages, precision: str, *, descends: bool) -> Stages:
    """`stages` compiled. The rounds are on the host, so a stage that has nothing to do is not even called."""
    programs = Stages._make(compiled(stage, effort=_EFFORT) for stage in stages)

    def descend(problem: Problem, walls: Walls, starts: Starts, scale: Array, plan: Round) -> Array:
        if descends and plan.move == SWEEP:
            compile_ahead(stages.descend, problem, walls, starts, scale, plan, precision=precision, effort=_EFFORT)
        return programs.descend(problem, walls, starts, scale, plan) if plan.starts else starts.x

    def settle(domain: Domain, x: Array) -> tuple[Field, Field]:
        if domain.grid is None and not domain.walls.bound.size:
            return x, np.ones(x.shape[:-1], bool)
        return programs.settle(domain, x)

    def merge(archive: Archive, found: Population, keep: Array, resolution: Array) -> Archive:
        return programs.merge(archive, found, keep, resolution) if keep else archive

    return programs._replace(descend=descend, settle=settle, merge=merge)


def feasible_front(y: np.ndarray, violation: np.ndarray) -> np.ndarray:
    """The positions of the distinct non-dominated rows of `y` (n, m) among those with no `violation` (n,)."""
    rows = np.flatnonzero((violation == 0) & np.isfinite(y @ np.ones(y.shape[1])))
    return rows[moocore.is_nondominated(y[rows])] if len(rows) else rows
