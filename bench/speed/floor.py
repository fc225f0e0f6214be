"""How far the robustness map is from the machine's floor: its products and exponentials, each at their best rate."""

from functools import partial

import numpy as np

from bench.harness import Row, Work
from bench.speed.common import Case
from bench.speed.robustness import POINTS, ours

OBJECTIVES = 2
SAMPLES = 2000
CENTRES = 128
NODES = 64
# For each point and objective: the mean at the nodes, its interpolation to every offset, and the variance.
MULTIPLICATIONS = POINTS * OBJECTIVES * (CENTRES * NODES + NODES * SAMPLES + CENTRES**2)
EXPONENTIALS = POINTS * OBJECTIVES * (SAMPLES + 2 * CENTRES + NODES)


def floor() -> Work:
    import jax
    import jax.numpy as jnp

    from jaxfront.core.exponential import decay

    jax.config.update("jax_enable_x64", True)
    side = 1000
    square = jnp.ones((side, side))
    block = jnp.asarray(np.random.default_rng(0).random((256, 1000)))
    exponentials = round(EXPONENTIALS / block.size)

    @jax.jit
    def both(square: jax.Array, block: jax.Array) -> tuple[jax.Array, jax.Array]:
        products = jax.lax.fori_loop(0, round(MULTIPLICATIONS / side**3), lambda _, a: a @ square, square)
        return products, jax.lax.fori_loop(0, exponentials, lambda _, a: decay(a), block)

    return Work(lambda: jax.block_until_ready(both(square, block)), id)


ROWS = [
    Row(
        name="Robustness map against the floor",
        target=None,
        ours=partial(ours, Case(750), "se"),
        peers={"floor": floor},
        # The floor computes no map. The map's own row checks ours.
        agree=lambda *_: True,
    )
]
