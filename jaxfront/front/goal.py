"""What a model asks of a setting, as a traceable problem: objectives to minimise and margins to keep."""

from dataclasses import dataclass, field, replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxfront.core.formula import Formula
from jaxfront.core.linalg import Field
from jaxfront.core.support import Support, judge
from jaxfront.core.surrogate import Surrogate, each_output, latent_means, objective_values
from jaxfront.model.model import Model, Output
from jaxfront.model.specification import columns_of, specification_of


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Goal:
    """m objectives, and c constraints on columns: (value − `threshold`) · `weight` ≤ 0."""

    surrogate: Surrogate
    sign: Field  # (m,)
    stretch: Field  # (m,) how much of its latent value is added to each objective
    supports: tuple[Support, ...]  # one for each output, or none to ignore support
    threshold: Field  # (c,) in the user's units
    weight: Field  # (c,) negative for a lower threshold
    constrained: tuple[int | Formula, ...] = field(metadata={"static": True})  # (c,) like `Surrogate.sources`

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """Objectives (q, m) to minimise at features `x` (q, D), and margins (q, ·) to keep at or below 0."""
        judged = []
        if self.supports:
            judged = each_output(partial(judge, x=x), self.surrogate.posteriors, self.supports)
        means = [output.mean for output in judged] or latent_means(self.surrogate, x)
        # A hair of room, so that rounding cannot put a point that a search left on the edge of support past it.
        room = jnp.sqrt(jnp.finfo(x.dtype).eps)
        margins = [self.constraint_margins(x, means), *(output.margins + room for output in judged)]
        zeros = jnp.zeros(len(x), x.dtype)
        latent = [zeros if isinstance(source, Formula) else means[source] for source in self.surrogate.sources]
        values = objective_values(self.surrogate, x, means) + self.stretch * jnp.stack(latent, axis=1)
        return self.sign * values, jnp.concatenate(margins, axis=1)

    def constraint_margins(self, x: Array, latents: list[Array]) -> Array:
        """The constraints' margins (q, c) at `x` (q, D), given each output's latent value (q,)."""
        if not self.constrained:
            return jnp.zeros((len(x), 0), x.dtype)
        values = objective_values(replace(self.surrogate, sources=self.constrained), x, latents)
        return (values - self.threshold) * self.weight


def make_goal(model: Model, *, supported: bool, stretched: bool = False) -> Goal:
    """The goal of `model`, confined to where it is `supported` or not.

    If `stretched`, an objective that spans decades has its logarithm added. That changes no point's dominance, but
    lets a search see the small values, which are all alike on a linear scale.
    """
    stretch = np.zeros(len(model.objectives))
    if stretched:
        logarithmic = [output is not None and _is_logarithmic(output) for output in model.objective_outputs]
        stretch = np.where(logarithmic, np.nanstd(model.y_used, axis=0), 0)
    columns = columns_of(model)
    sides = specification_of(model).sides()
    return Goal(
        surrogate=model.surrogate,
        sign=model.sign,
        stretch=stretch,
        supports=tuple(output.support for output in model.outputs if supported),
        threshold=np.array([side.threshold for side in sides]),
        weight=np.array([side.sign / (np.nanstd(columns[side.name].values) or 1.0) for side in sides]),
        constrained=tuple(columns[side.name].source for side in sides),
    )


def _is_logarithmic(output: Output) -> bool:
    """Whether all the measurements lie inside the bend of a one-sided link."""
    link = output.link
    return bool(np.isinf(link.end) and np.nanmax(np.abs(output.used - link.origin)) < abs(link.width))
