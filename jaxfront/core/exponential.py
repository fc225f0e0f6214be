"""The exponential that most of a prediction's time goes to."""

import math

import jax
import jax.numpy as jnp
from jax import Array, lax

# The Taylor series of 2ᵗ, whose remainder for |t| ≤ ½ is below the rounding of a float64.
_SERIES = [math.log(2) ** power / math.factorial(power) for power in range(13)]
_BIAS = 1023  # of a float64's exponent
_MANTISSA = 52  # bits


@jax.custom_jvp
@jax.jit
def decay(u: Array) -> Array:
    """exp(−u) for u ≥ 0, with a relative error of a few (1 + u) roundings."""
    if u.dtype != jnp.float64:
        return jnp.exp(-u)
    return lax.platform_dependent(u, cpu=_by_series, default=lambda u: jnp.exp(-u))


decay.defjvps(lambda tangent, value, _: -value * tangent)


def _by_series(u: Array) -> Array:
    """2ᵏ · 2ᵗ for a whole k. XLA's own float64 exponential is one long chain, which leaves a CPU waiting."""
    power = jnp.maximum(u * -math.log2(math.e), -_BIAS)
    k = jnp.floor(power + 0.5)
    # Estrin's scheme: each pass joins neighbouring terms, so that its products do not wait for each other.
    t = power - k
    terms: list[float | Array] = list(_SERIES)
    while len(terms) > 1:
        joined = [low + high * t for low, high in zip(terms[::2], terms[1::2], strict=False)]
        terms = joined + terms[2 * len(joined) :]
        t = t * t
    # Adding 2⁵² leaves k + bias in the lowest bits, from where a shift makes it the exponent. k = −bias gives 0.
    bits = lax.bitcast_convert_type(k + (2.0**_MANTISSA + _BIAS), jnp.int64)
    return terms[0] * lax.bitcast_convert_type(bits << _MANTISSA, jnp.float64)
