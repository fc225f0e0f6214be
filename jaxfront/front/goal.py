"""What a model asks of a setting, as a traceable problem: objectives to minimise and margins to keep."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import ndtri

from jaxfront.core.aim import Aim
from jaxfront.core.chance import Columns, joint_margin, shortfalls, unlikeliness
from jaxfront.core.formula import Formula
from jaxfront.core.linalg import Field
from jaxfront.core.offsets import Offsets
from jaxfront.core.support import EVERYWHERE, Judged, Support, judge
from jaxfront.core.surrogate import Surrogate, each_output, latent_means, objective_values
from jaxfront.model.model import Model
from jaxfront.model.output import Output
from jaxfront.model.passing import Passing
from jaxfront.model.specification import passing_of

# Of the chance of failing, so that rounding cannot put a point that a search left on the level below it.
_ROOM = 0.01
# Targets alone are met along a whole contour. Adding this share of the doubt prefers its surest part.
_TIE_BREAK = 0.1


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Goal:
    """m objectives, and the columns that must lie in their ranges with a probability."""

    surrogate: Surrogate
    aim: Aim
    stretch: Field  # (m,) how much of its latent value is added to each objective
    tie_break: Field  # (m,) how much of its latent standard deviation is added
    supports: tuple[Support, ...]  # one for each output, or none if no variance is needed
    passing: Passing | None  # None without constraints on columns
    level: Field  # () 0 for the predictions to meet the constraints
    z: Field  # () the normal quantile of `level`, or 0
    likeliest: Field  # () whether to seek the highest chance, in place of every objective

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """Objectives (q, m) to minimise at features `x` (q, D), and margins (q, ·) to keep at or below 0."""
        return self.given(x, self.judged(x))

    def judged(self, x: Array) -> list[Judged]:
        """Each output at features `x` (q, D), or none if no variance is needed."""
        if not self.supports:
            return []
        # With points of its own, an output's products need no transposing.
        return each_output(judge, self.surrogate.posteriors, self.supports, [x] * len(self.supports))

    def given(self, x: Array, judged: list[Judged]) -> tuple[Array, Array]:
        """The goal at `x`, whose outputs have been `judged` there."""
        means = [output.mean for output in judged] or latent_means(self.surrogate, x)
        # A hair of room, so that rounding cannot put a point that a search left on the edge of support past it.
        room = jnp.sqrt(jnp.finfo(x.dtype).eps)
        margins = [x[:, :0], *(output.margins + room for output in judged)]
        cost = self.aim.cost(objective_values(self.surrogate, x, means) + self.stretch * self._by_objective(x, means))
        if judged:
            cost += self.tie_break * jnp.sqrt(self._by_objective(x, [output.variance for output in judged], fill=1))
        if self.passing is not None:
            ranges = self.passing.ranges
            columns = self.passing.columns(self.surrogate, x, [(output.mean, output.variance) for output in judged])
            waived = self.likeliest & (columns.std > 0)
            margins.append(jnp.where(waived, -1, shortfalls(ranges, columns, self.z)))
            margins.append(joint_margin(ranges, columns, self.level, self.z)[:, None])
            cost = jnp.where(self.likeliest, unlikeliness(ranges, columns)[:, None], cost)
        return cost, jnp.concatenate(margins, axis=1)

    def constraint_margins(self, x: Array, latents: list[Array]) -> Array:
        """The constraints' margins (q, c) at `x` (q, D), if each output's latent value (q,) is known exactly."""
        if self.passing is None:
            return x[:, :0]
        values = self.passing.values(self.surrogate, x, latents)
        return shortfalls(self.passing.ranges, Columns(mean=values[:, None], std=0), 0)

    def _by_objective(self, x: Array, by_output: Sequence[Array], fill: float = 0) -> Array:
        """(q, m) each objective's entry (q,) of `by_output`, and `fill` for a formula."""
        filled = jnp.full(len(x), fill, x.dtype)
        return jnp.stack([filled if isinstance(s, Formula) else by_output[s] for s in self.surrogate.sources], axis=1)


def make_goal(
    model: Model,
    *,
    supported: bool,
    stretched: bool = False,
    level: float | None = None,
    offsets: Offsets | None = None,
    likeliest: bool = False,
) -> Goal:
    """The goal of `model`, confined to where it is `supported` or not.

    Its constraints hold with the probability `level` under `offsets`, or else for the predictions. If `likeliest`, it
    is the highest such probability.

    If `stretched`, an objective that spans decades has its logarithm added. That changes no point's dominance, but
    lets a search see the small values, which are all alike on a linear scale.
    """
    aim = model.aim
    outputs = model.objective_outputs
    size = np.nanstd(model.y_used, axis=0)
    logarithmic = np.array([output is not None and _is_logarithmic(output) for output in outputs])
    passing = passing_of(model, None if level is None and not likeliest else offsets)
    supports: tuple[Support, ...] = ()
    if supported:
        supports = model.supports
    elif passing is not None:
        supports = (EVERYWHERE,) * len(model.outputs)
    steered = 0.0 if level is None or likeliest else level + _ROOM * min(1 - level, level)
    return Goal(
        surrogate=model.surrogate,
        aim=aim,
        stretch=np.where(logarithmic & ~aim.has_target & stretched, size, 0),
        tie_break=np.where(aim.has_target.all() and stretched, _TIE_BREAK * size, 0),
        supports=supports,
        passing=passing,
        level=steered,
        z=ndtri(steered) if steered else 0.0,
        likeliest=np.asarray(likeliest),
    )


def _is_logarithmic(output: Output) -> bool:
    """Whether all the measurements lie inside the bend of a one-sided link."""
    link = output.link
    return bool(np.isinf(link.end) and np.nanmax(np.abs(output.used - link.origin)) < abs(link.width))
