"""The front of each of many drawn functions: the one search, with a leading axis for the draws of a batch.

Each draw proposes a few points of its own, and all draws are evaluated at the points of all. That costs only a matrix
product, and the support is judged once for each point. It helps most where the draws are alike, which is where their
fronts must be the most precise.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxfront.core.archive import Archive, Population, merge
from jaxfront.core.domain import Box, Domain, settle
from jaxfront.core.proposals import BREED, DESCEND, FILL, SWEEP, Round, propose
from jaxfront.core.refinement import Starts, Walls
from jaxfront.core.search import Problem, Stages, Task, blank_state, descend, evaluate, fills
from jaxfront.execution import devices
from jaxfront.front.draws import BATCH, DrawBatch, Draws, Frequencies, drawn_goal
from jaxfront.front.front import Front
from jaxfront.front.goal import Goal, make_goal
from jaxfront.front.search import feasible_front, make_pool, run_rounds
from jaxfront.front.widening import widened_problem
from jaxfront.front.within import starting_features
from jaxfront.model.model import Model
from jaxfront.model.specification import chance
from jaxfront.model.support import survey
from jaxfront.space.domain import domain_of
from jaxfront.space.region import Region

_OWN = 32  # points that each draw proposes in a round
_STARTS = 16
_ROWS = BATCH * _OWN
_FROM_FRONT = 500  # points of the predictions' front in the sweep
_REPORTED = 4  # last rounds whose points all count: a draw is too rough for its archive to stand for them
_CHUNK = 4096


class _Problems(NamedTuple):
    """The draws of one batch."""

    goal: Goal
    frequencies: Frequencies
    draws: Draws
    gate: Problem  # whose margins, on support and the chance of passing, hold for all draws


class DrawSearch:
    """The search of one region, for one batch of draws after another."""

    def __init__(self, model: Model, region: Region, front: Front, seed: int):
        """`front` is that of the model's predictions."""
        self.model = model
        self.region = region
        self.seed = seed
        gate = make_goal(model, supported=region.supported_only, level=region.level, offsets=region.offsets)
        if region.level is None:
            # Each draw then meets the constraints by its own values alone.
            gate = replace(gate, passing=None)
        self.gate = widened_problem(model, gate)
        if region.listed is None:
            known = model.space.encode(front.settings[:: len(front) // _FROM_FRONT + 1])
            self.pool = make_pool(region, np.concatenate([known, starting_features(model)]), _ROWS, seed)
        else:
            self.pool = model.space.encode(_open(model, region, region.listed))

    def fronts(self, batch: DrawBatch) -> list[np.ndarray]:
        """Each draw's feasible front (k, m), to minimise. It is empty where there is none."""
        return self._searched(batch) if self.region.listed is None else self._ranked(batch)

    def _ranked(self, batch: DrawBatch) -> list[np.ndarray]:
        fronts = [np.empty((0, len(self.model.objectives)))] * batch.size
        for start in range(0, len(self.pool), _CHUNK):
            values = zip(fronts, *batch.at_common(self.pool[start : start + _CHUNK]), strict=True)
            fronts = [_front(np.vstack([y, new]), np.append(np.zeros(len(y)), excess)) for y, new, excess in values]
        return fronts

    def _searched(self, batch: DrawBatch) -> list[np.ndarray]:
        model = self.model
        m = len(model.objectives)
        problems = _Problems(goal=batch.goal, frequencies=batch.frequencies, draws=batch.draws, gate=self.gate)
        rounds = _schedule(m, parameters=int(np.count_nonzero(np.ptp(self.region.ranges, axis=0))))
        kept = max(plan.keep for plan in rounds)
        blank = blank_state(kept=kept, rows=_ROWS, features=self.pool.shape[1], objectives=m, dtype=np.dtype(float))
        state = jax.tree.map(lambda array: np.broadcast_to(array, (BATCH, *array.shape)), blank)
        parts = run_rounds(
            Stages(
                propose=_propose,
                descend=partial(_descend, together=4 if devices.on_cpu() else BATCH),
                settle=_settle,
                evaluate=_evaluate,
                merge=_merge,
            ),
            Task(problem=problems, domain=domain_of(self.region), resolution=np.zeros(m)),
            state._replace(last=state.last._replace(x=blank.last.x)),
            [Round(move=SWEEP, count=_ROWS, keep=_STARTS + m)] * (len(self.pool) // _ROWS) + rounds,
            reported=_REPORTED,
            pool=self.pool,
            seed=self.seed,
            precision=model.precision,
        )
        y = np.concatenate([part.y for part in parts], axis=1)
        violation = np.concatenate([part.violation for part in parts], axis=1)
        return list(map(_front, y[: batch.size], violation))


def _open(model: Model, region: Region, settings: np.ndarray) -> np.ndarray:
    """Those `settings` (q, d) that the region's rules on support and on the chance of passing allow."""
    allowed = np.ones(len(settings), bool)
    if region.supported_only:
        allowed &= survey(model, settings).supported
    if region.level is not None:
        allowed &= chance(model, settings, region.offsets) >= region.level
    return settings[allowed]


def _schedule(objectives: int, *, parameters: int) -> list[Round]:
    """The rounds after the sweep. With up to two `parameters` the points of all draws lie too close to need steps.

    Steps that followed the gate's margins would cost the square of the rows each. So they ignore it, and the points
    halfway are tried too, for those that end outside.
    """
    keep = 32 if objectives <= 2 else 64
    generation = Round(move=BREED, count=_ROWS, keep=keep)
    if parameters <= 2:
        return [generation, generation._replace(keep=2 * keep), *fills(1, _ROWS)]
    descent = Round(
        move=DESCEND,
        count=_ROWS,
        keep=keep,
        starts=_STARTS,
        steps=16,
        ends=min(objectives, _STARTS // 2),
        least_rate=0.013,
        most_rate=0.3,
        relaxed=True,
    )
    return [
        *[descent._replace(fresh=_STARTS // 2, least_rate=0.1), generation],
        *[descent, generation],
        *[descent._replace(starts=_OWN, least_rate=0.02, most_rate=0.1, relaxed=False), generation],
        Round(move=FILL, count=_ROWS, keep=2 * keep),
        *fills(2, _ROWS),
    ]


def _front(y: np.ndarray, violation: np.ndarray) -> np.ndarray:
    return y[feasible_front(y, violation)]


_SHARED_POINTS = Population(x=None, y=0, violation=0)


def _propose(box: Box, archives: Archive, last: Population, plan: Round, strangers: Array, noise: Array) -> Starts:
    def own(draw: Array, archive: Archive, last: Population, strangers: Array, noise: Array) -> Starts:
        # Draws that are alike then fill different places.
        share = plan._replace(count=_OWN, phase=(draw + plan.phase) / BATCH)
        return propose(box, archive, last, share, strangers, noise)

    inputs = strangers.reshape(BATCH, _OWN, -1), noise.reshape(BATCH, _OWN, -1)
    return jax.vmap(own, (0, 0, _SHARED_POINTS, 0, 0))(jnp.arange(BATCH, dtype=noise.dtype), archives, last, *inputs)


def _descend(problems: _Problems, walls: Walls, starts: Starts, scales: Array, plan: Round, *, together: int) -> Array:
    def own(inputs: tuple[Draws, Starts, Array]) -> Array:
        draw, starts, scale = inputs
        return descend(partial(_drawn, problems, draw), walls, starts, scale, plan, tile=_STARTS)

    return lax.map(own, (problems.draws, starts, scales), batch_size=together)


def _settle(domain: Domain, x: Array) -> tuple[Array, Array]:
    settled, inside = settle(domain, x.reshape(_ROWS, -1))
    return settled.reshape(x.shape), inside.reshape(BATCH, _OWN)


def _evaluate(problems: _Problems, x: Array, inside: Array, last: Population, plan: Round) -> Population:
    def own(draw: Draws, last: Population) -> Population:
        return evaluate(partial(_gated, problems, draw), x.reshape(_ROWS, -1), inside.ravel(), last, plan, tile=256)

    return jax.vmap(own, (0, _SHARED_POINTS), _SHARED_POINTS)(problems.draws, last)


def _merge(archives: Archive, found: Population, keep: Array, resolution: Array) -> Archive:
    return jax.vmap(merge, (0, _SHARED_POINTS, None, None))(archives, found, keep, resolution)


def _drawn(problems: _Problems, draw: Draws, x: Array) -> tuple[Array, Array]:
    return drawn_goal(problems.goal, problems.frequencies, draw)(x)


def _gated(problems: _Problems, draw: Draws, x: Array) -> tuple[Array, Array]:
    """`_drawn`, with the margins of the gate too."""
    y, margins = _drawn(problems, draw, x)
    return y, jnp.concatenate([margins, problems.gate(x)[1]], axis=1)
