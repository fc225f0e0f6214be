import jax
import numpy as np
import pytest

from jaxfront.core.dominance import is_nondominated


@pytest.mark.parametrize("m", [1, 2, 4])
def test_equals_the_definition_with_ties_infinities_and_nan(m):
    values = [-np.inf, -0.0, 0.0, 1, 2, 3, np.inf, np.nan]
    y = np.random.default_rng(m).choice(values, (3000, 6, m), p=[0.02, *[0.15] * 5, 0.13, 0.1])
    a, b = y[:, :, None], y[:, None]
    dominated = ((a <= b).all(axis=-1) & (a < b).any(axis=-1)).any(axis=1)
    np.testing.assert_array_equal(jax.jit(jax.vmap(is_nondominated))(y), ~dominated & ~np.isnan(y).any(axis=-1))


@pytest.mark.parametrize("rows", [[[0, 5], [5, 0], [6, 6]], [[0, 5, 1], [5, 0, 1], [6, 6, 1]]])
def test_ties_are_kept_across_tiles(rows):
    assert jax.jit(is_nondominated)(np.tile(rows, (5000, 1))).tolist() == [True, True, False] * 5000


@pytest.mark.parametrize("m", [2, 3])
def test_needs_no_square_array(m):
    compiled = jax.jit(is_nondominated).lower(np.zeros((50_000, m), np.float32)).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 50e6


def test_no_rows():
    assert is_nondominated(np.empty((0, 2))).shape == (0,)
