import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxfront.core.blocks import map_blocks, map_wanted

ROWS = np.arange(22.0).reshape(11, 2)


@pytest.mark.parametrize("size", [0, 4, 50])
def test_blocks_of_any_size_give_every_row(size):
    found = jax.jit(lambda rows: map_blocks(lambda pair: pair[0] * pair[1][:, None], rows, size))((ROWS, ROWS[:, 0]))
    np.testing.assert_array_equal(found, ROWS * ROWS[:, :1])


def test_wanted_rows_come_back_in_their_places():
    squares = jax.jit(lambda wanted: map_wanted(jnp.square, jnp.asarray(ROWS), 4, wanted))
    for count in range(len(ROWS) + 1):
        wanted = np.random.default_rng(count).permutation(len(ROWS)) < count
        np.testing.assert_array_equal(squares(wanted)[wanted], ROWS[wanted] ** 2)
