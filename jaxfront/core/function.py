"""A fitted model as a JAX function, for the user's own `jit`, `vmap` and `grad`."""

from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
from jax import Array
from numpy.typing import ArrayLike

from jaxfront.core.encoding import encode
from jaxfront.core.linalg import Field
from jaxfront.core.promotion import usual_promotion
from jaxfront.core.record import short_repr
from jaxfront.core.surrogate import Surrogate, latent_means, objective_stds, objective_values


@short_repr
@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ModelFunction:
    """A pytree. Its methods take settings (..., d) in the user's units, with a category as its label's position.

    Attributes:
        surrogate: each modelled output's posterior over the unit box, and the conversions to and from the user's units.
        status: (k,) how each modelled output's fit ended: `CONVERGED`, `OUT_OF_STEPS` or `FAILED`.
        precision: the name of its float.
    """

    surrogate: Surrogate
    status: Field
    precision: str = field(metadata={"static": True})

    @usual_promotion()
    def mean(self, x: ArrayLike) -> Array:
        """(..., m) as `predict(...).mean`."""
        surrogate, features, shape = self._prepared(x)
        return objective_values(surrogate, features, latent_means(surrogate, features)).reshape(shape)

    @usual_promotion()
    def variance(self, x: ArrayLike) -> Array:
        """(..., m) the square of `predict(...).std`."""
        surrogate, features, shape = self._prepared(x)
        return objective_stds(surrogate, features).reshape(shape) ** 2

    def __call__(self, x: ArrayLike) -> Array:
        return self.mean(x)

    def _prepared(self, x: ArrayLike) -> tuple[Surrogate, Array, tuple[int, ...]]:
        if self.precision == "float64" and not jax.enable_x64.value:
            raise ValueError(
                "This model is float64, but JAX's 64-bit mode is off, and rounding it to float32 would give wrong "
                'values. Call jax.config.update("jax_enable_x64", True) first, or fit with precision="float32".'
            )
        settings = jnp.asarray(x, self.precision)
        d = len(self.surrogate.encoding.first)
        if settings.shape[-1:] != (d,):
            raise ValueError(f"x has shape {settings.shape}; expected (..., {d}), one value for each parameter.")
        surrogate = jax.tree.map(jnp.asarray, self.surrogate)
        features = encode(surrogate.encoding, settings.reshape(-1, d))
        result_shape = (*settings.shape[:-1], len(surrogate.sources))
        return surrogate, features, result_shape
