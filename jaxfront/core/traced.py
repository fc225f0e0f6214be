"""A user's function as it was when it was traced: a source of objectives that kernels can call and differentiate."""

import math
from collections.abc import Callable
from pickle import PicklingError
from typing import NoReturn, Self

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxfront.core.linalg import dot

_BLOCK = 1024  # points at a time, which bounds the memory of a function whose width is unknown


@jax.tree_util.register_static
class Traced:
    """A function from one setting (d,) to k results, computed in its own `dtype`.

    It equals only itself and keeps the default repr, so no cache of programs can take one function for another.
    All derivatives come from `linearised`, which gives the results (k,) and their Jacobian (k, d). So both modes
    work, although a `while_loop` has only the forward one and an adjoint solver only the reverse one.
    """

    def __init__(
        self, values: Callable[[Array], list[Array]], linearised: Callable[[Array], list[Array]], dtype: str
    ) -> None:
        @jax.custom_jvp
        def results(settings: Array) -> Array:
            return _in_blocks(values, settings)[0]

        @results.defjvp
        def results_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
            y, jacobian = _in_blocks(linearised, primals[0])
            return y, dot(jacobian, tangents[0][:, :, None])[:, :, 0]

        self._results = results
        self.dtype = dtype

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise PicklingError(
            "A model from from_function cannot be pickled. Send the function, and make the model there."
        )

    def __call__(self, settings: Array) -> Array:
        """The results (..., k) at `settings` (..., d), in the dtype of the settings."""
        rows = settings.reshape(-1, settings.shape[-1])
        y = self._results(rows.astype(self.dtype))
        return y.astype(settings.dtype).reshape(*settings.shape[:-1], y.shape[1])


def _in_blocks(function: Callable[[Array], list[Array]], settings: Array) -> list[Array]:
    """`function` of each of `settings` (q, d)."""
    q, d = settings.shape
    if q <= _BLOCK:
        return jax.vmap(function)(settings)
    blocks = math.ceil(q / _BLOCK)
    # Repeats of a real setting, since a solver need not stop at any other.
    padded = jnp.pad(settings, ((0, -q % blocks), (0, 0)), mode="edge")
    parts = lax.map(jax.vmap(function), padded.reshape(blocks, -1, d))
    return [part.reshape(-1, *part.shape[2:])[:q] for part in parts]
