"""Cosines and sines that vectorise on a CPU, where XLA's own do not."""

import math

import jax
import jax.numpy as jnp
from jax import Array


@jax.custom_jvp
def cos_and_sin(turns: Array) -> tuple[Array, Array]:
    """cos and sin of 2π·`turns` to 1e-10, by Taylor series of the half angle."""
    half = math.pi * (turns - jnp.floor(turns + 0.5))
    cosine = _series(-half * half, first=0)
    sine = _series(-half * half, first=1) * half
    return 1 - 2 * sine * sine, 2 * sine * cosine


@cos_and_sin.defjvp
def _cos_and_sin_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    cosine, sine = cos_and_sin(*primals)
    angle = 2 * math.pi * tangents[0]
    return (cosine, sine), (-sine * angle, cosine * angle)


def _series(z: Array, first: int) -> Array:
    """Σₖ zᵏ / (2k + first)! for k up to 7."""
    total = jnp.full_like(z, 1 / math.factorial(14 + first))
    for power in range(12 + first, -1, -2):
        total = total * z + 1 / math.factorial(power)
    return total
