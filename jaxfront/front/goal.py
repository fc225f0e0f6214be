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
from jaxfront.space.constraints import AtMost, Linear


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Goal:
    """m objectives, and c constraints on columns: (value − `threshold`) · `weight` ≤ 0."""

    surrogate: Surrogate
    sign: Field  # (m,)
    stretch: Field  # (m,) how much of its latent value is added to each objective
    supports: tuple[Support, ...]  # one for each output, or none to ignore support
    threshold: Field  # (c,) in the user's units
    weight: Field  # (c,) negative for a lower limit
    constrained: tuple[int | Formula, ...] = field(metadata={"static": True})  # (c,) like `Surrogate.sources`

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """Objectives (q, m) to minimise at features `x` (q, D), and margins (q, ·) to keep at or below 0."""
        judged = each_output(partial(judge, x=x), self.surrogate.posteriors, self.supports) if self.supports else []
        means = [output.mean for output in judged] or latent_means(self.surrogate, x)
        # A hair of room, so that rounding cannot put a point that a search left on a limit past it.
        room = jnp.sqrt(jnp.finfo(x.dtype).eps)
        margins = [self.constraint_margins(x, means), *(output.margins + room for output in judged)]
        latent = [jnp.zeros(len(x), x.dtype) if isinstance(s, Formula) else means[s] for s in self.surrogate.sources]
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
    logarithmic = [output is not None and is_logarithmic(output) for output in model.objective_outputs]
    sources: dict[str, tuple[int | Formula, np.ndarray]] = {
        output.name: (k, output.values) for k, output in enumerate(model.outputs)
    }
    sources |= {name: (source, y) for name, source, y in zip(model.objectives, model.sources, model.y.T, strict=True)}
    limits = [c for c in model.constraints if not isinstance(c, Linear) and c.column not in model.parameters]
    weights = [(1 if isinstance(c, AtMost) else -1) / (np.nanstd(sources[c.column][1]) or 1.0) for c in limits]
    return Goal(
        surrogate=model.surrogate,
        sign=model.sign,
        stretch=np.nanstd(model.y, axis=0) * logarithmic * stretched,
        supports=tuple(output.support for output in model.outputs if supported),
        threshold=np.array([c.value for c in limits]),
        weight=np.array(weights),
        constrained=tuple(sources[c.column][0] for c in limits),
    )


def is_logarithmic(output: Output) -> bool:
    """Whether all the measurements lie inside the bend of a one-sided link."""
    link = output.link
    return bool(np.isinf(link.end) and np.nanmax(np.abs(output.values - link.origin)) < abs(link.width))
