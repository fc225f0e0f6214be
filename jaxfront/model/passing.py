"""A specification in the form that a search can trace."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
from jax import Array

from jaxfront.core.chance import Columns, Ranges
from jaxfront.core.formula import Formula
from jaxfront.core.linalg import Field, namespace
from jaxfront.core.offsets import Offsets
from jaxfront.core.surrogate import Surrogate, exact_value, latent_means, latent_std


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Passing:
    """The ranges of c columns of a model. It is a pytree, so a change of limits compiles nothing."""

    ranges: Ranges
    doubted: Field  # (c,) false for a column that is taken as predicted
    offsets: Offsets | None  # the stated imprecision
    sources: tuple[int | Formula, ...] = field(metadata={"static": True})  # (c,) like `Surrogate.sources`

    def columns(self, surrogate: Surrogate, x: Array, moments: Sequence[tuple[Array, Array]]) -> Columns:
        """The columns at features `x` (q, D), given each output's latent mean and variance (q,) there."""
        centre = self.values(surrogate, x, [mean for mean, _ in moments])
        stds = [latent_std(surrogate, source, x, moments) for source in self.sources]
        std = jnp.stack(stds, axis=-1) * self.doubted
        if self.offsets is None:
            return Columns(mean=centre[:, None], std=std)
        points = self.offsets.around(x).reshape(-1, x.shape[1])
        moved = self.values(surrogate, points, latent_means(surrogate, points))
        return moved_columns(centre, std, moved)

    def values(self, surrogate: Surrogate, x: Array, latents: Sequence[Array]) -> Array:
        """(q, c) in the units of `ranges` at features `x` (q, D), given each output's latent value (q,)."""
        columns = [exact_value(surrogate, s, x) if isinstance(s, Formula) else latents[s] for s in self.sources]
        return jnp.stack(columns, axis=-1)


def moved_columns(centre: Field, std: Field, moved: Field) -> Columns:
    """The columns with values `moved` (q·S, c) under the offsets. They keep the `std` of their `centre` (q, c)."""
    xp = namespace(centre)
    moved = moved.reshape(len(centre), len(moved) // max(len(centre), 1) or 1, centre.shape[1])
    # Offsets reach past the bounds, where a formula need not exist.
    return Columns(mean=xp.where(xp.isfinite(moved), moved, centre[:, None]), std=std)
