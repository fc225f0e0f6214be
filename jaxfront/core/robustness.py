"""The robustness of any function's settings, as one traceable call."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxfront.core.steadiness import Steadiness, root, steadiness


def robustness(f: Callable[[Array], Array], x: ArrayLike, offsets: ArrayLike, tolerance: ArrayLike) -> Steadiness:
    """How little `f` changes when each setting in `x` is moved by the `offsets`. All are in the caller's units.

    Args:
        f: any traceable function from (d,) to (m,). If it has a method `variance` of the same shapes, as a fitted
            model does, that uncertainty widens the tolerance and lowers the confidence.
        x: settings (..., d).
        offsets: (S, d) a sample of the errors with which a setting is made.
        tolerance: (m,) or one for all: the change in each objective that starts to matter.

    >>> offsets = jnp.array([[-0.1], [0.1]])
    >>> found = robustness(lambda x: x**2, jnp.array([[0.0], [1.0]]), offsets, tolerance=0.1)
    >>> [round(float(score), 2) for score in found.score]
    [1.0, 0.14]
    """
    x = jnp.asarray(x)
    x = x.astype(jnp.result_type(x, 0.0))
    offsets = jnp.asarray(offsets, x.dtype)

    def at_one(setting: Array) -> Steadiness:
        centre = f(setting)
        changes = jax.vmap(f)(setting + offsets) - centre
        std = root(f.variance(setting)) if hasattr(f, "variance") else jnp.zeros_like(centre)
        tau = jnp.broadcast_to(jnp.asarray(tolerance, centre.dtype), centre.shape)
        return steadiness([change[None] for change in changes.T], std[None], tau)

    # One neighbourhood at a time bounds the memory, also under a gradient.
    found = lax.map(jax.checkpoint(at_one, prevent_cse=False), x.reshape(-1, x.shape[-1]))
    return jax.tree.map(lambda part: part.reshape(x.shape[:-1] + part.shape[2:]), found)
