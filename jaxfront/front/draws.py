"""Functions drawn from a model, in batches that share their waves."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np
from jax import Array
from scipy.special import ndtri

from jaxfront.core.doubt import Doubt, extrapolation_std, widened
from jaxfront.core.linalg import Field
from jaxfront.core.paths import Paths, conditioning, draw_paths, queried_paths, spectrum
from jaxfront.core.posterior import Posterior, query
from jaxfront.core.search import evaluate_problem
from jaxfront.core.surrogate import objective_values
from jaxfront.execution import devices
from jaxfront.execution.padding import widened_features
from jaxfront.execution.programs import Effort
from jaxfront.execution.tiling import map_rows, resident, run
from jaxfront.front.goal import Goal, make_goal
from jaxfront.front.widening import shares_programs, widened_parts
from jaxfront.model.model import Model
from jaxfront.model.output import Output
from jaxfront.space.sobol import sobol

# Sharing waves makes a batch's values at common points one matrix product. Each batch has new ones, so the error of
# having few averages out over the draws.
BATCH = 40
_WAVES = 256

Frequencies = tuple[Field, ...]  # (k,) each (F, D), for all draws of a batch


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class DrawnGoal:
    """A goal with one draw of each output in place of its mean, and with no regard to support."""

    goal: Goal
    paths: tuple[Paths, ...]  # (k,)
    beyond: Array  # (k,) standard normal: how each draw errs where the mean goes beyond every measurement

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """Objectives (q, m) to minimise at `widened_features` `x`, and margins (q, ·) to keep at or below 0."""
        goal = self.goal
        surrogate = goal.surrogate
        if surrogate.encoding is not None:
            x = x[:, : len(surrogate.encoding.source)]

        def drawn(posterior: Posterior, paths: Paths, doubt: Doubt, beyond: Array) -> Array:
            at = query(posterior, x)
            return queried_paths(at, paths) + beyond * extrapolation_std(doubt, at.mean())

        latents = [*map(drawn, surrogate.posteriors, self.paths, surrogate.doubts, self.beyond)]
        return goal.aim.cost(objective_values(surrogate, x, latents)), goal.constraint_margins(x, latents)


class Draws(NamedTuple):
    """What differs between the draws of a batch, each array with a leading axis of `BATCH`."""

    amplitudes: tuple[Field, ...]  # (k,) as in `Paths`
    weights: tuple[Field, ...]  # (k,)
    coefficients: tuple[Field, ...]  # (k,)
    beyond: Field  # (BATCH, k)


class DrawBatch(NamedTuple):
    """S draws of a goal. Arrays have an axis for the draws, unless they say otherwise."""

    goal: Goal
    frequencies: Frequencies
    draws: Draws
    size: int  # S, the number of those draws that count
    precision: str

    def at_common(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Objectives (S, q, m) to minimise and violations (S, q) at features `x` (q, D) that all draws share."""
        shared = self.goal, self.frequencies, self.draws
        tile = 256 if devices.on_cpu() else 4096
        y, violation = map_rows(_at_common, shared, widened_features(x), precision=self.precision, tile=tile)
        return y.swapaxes(0, 1)[: self.size], violation.T[: self.size]


def draw_batches(model: Model, draws: int, seed: int) -> Iterator[DrawBatch]:
    """`draws` draws of `model`, by pathwise conditioning (Wilson et al., 2020).

    More draws with the same seed begin with the same ones.
    """
    features = len(model.space.encoding.source)
    goal = make_goal(model, supported=False)
    posteriors = [_with_doubt(output) for output in model.outputs]
    shared = shares_programs(model)
    if shared:
        goal, posteriors = widened_parts((goal, posteriors))
    goal = resident(goal, model.precision)
    common = [run(conditioning, posterior, precision=model.precision, effort=Effort.LEAST) for posterior in posteriors]
    for start in range(0, draws, BATCH):
        rng = np.random.default_rng([seed, start])
        paths = []
        for posterior, (slack, residue) in zip(posteriors, common, strict=True):
            unit = sobol(_WAVES, 1 + features, int(rng.integers(2**62)))
            waves = spectrum(posterior.kernel, residue, unit[:, 0], ndtri(unit[:, 1:]))
            if shared:
                frequencies: Field = widened_features(np.asarray(waves.frequencies))
                waves = waves._replace(frequencies=frequencies)
            wave_noise = rng.standard_normal((BATCH, 2, _WAVES))
            centre_noise = rng.standard_normal((BATCH, len(posterior.centres)))
            trend_noise = posterior.trend and rng.standard_normal((BATCH, len(posterior.trend.amplitudes)))
            noises = wave_noise, centre_noise, trend_noise
            paths.append(
                run(draw_paths, posterior, slack, waves, *noises, precision=model.precision, effort=Effort.LEAST)
            )
        own = Draws(
            amplitudes=tuple(path.amplitudes for path in paths),
            weights=tuple(path.weights for path in paths),
            coefficients=tuple(path.coefficients for path in paths),
            beyond=rng.standard_normal((BATCH, len(paths))),
        )
        yield DrawBatch(
            goal=goal,
            frequencies=tuple(path.frequencies for path in paths),
            draws=own,
            size=min(BATCH, draws - start),
            precision=model.precision,
        )


def _with_doubt(output: Output) -> Posterior:
    """The process with its variance widened everywhere by as much as at a typical held-out row."""
    typical = max(np.nanmedian(output.held_out.variance), np.finfo(float).eps)
    posterior = output.posterior
    return posterior._replace(variance=posterior.variance * widened(output.doubt, typical) / typical)


def drawn_goal(goal: Goal, frequencies: Frequencies, draw: Draws) -> DrawnGoal:
    """One `draw` of a batch as a problem."""
    paths = tuple(map(Paths, frequencies, draw.amplitudes, draw.weights, draw.coefficients))
    return DrawnGoal(goal=goal, paths=paths, beyond=draw.beyond)


def _at_common(shared: tuple[Goal, Frequencies, Draws], x: Array) -> tuple[Array, Array]:
    goal, frequencies, draws = shared
    return jax.vmap(lambda draw: evaluate_problem(drawn_goal(goal, frequencies, draw), x), out_axes=1)(draws)
