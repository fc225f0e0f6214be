import jax
import moocore
import numpy as np
import pytest

from jaxfront.core.archive import Population, merge
from jaxfront.core.search import blank_state
from jaxfront.core.spacing import even_subset

pytestmark = pytest.mark.usefixtures("x64")


def merged(y, violation=0.0, keep=64):
    blank = blank_state(kept=64, rows=len(y), features=1, objectives=y.shape[1], dtype=np.dtype(float)).archive
    found = Population(x=np.arange(len(y), dtype=float)[:, None], y=y, violation=violation + np.zeros(len(y)))
    archive = jax.device_get(jax.jit(merge)(blank, found, keep, np.zeros(y.shape[1])))
    return archive.points.x[: archive.count, 0].astype(int)


@pytest.mark.parametrize("units", [(1, 1, 1), (1e-9, 1, 1e12)])
def test_with_room_for_all_it_is_the_feasible_front_in_any_units(units):
    rng = np.random.default_rng(0)
    y, violation = rng.integers(20, size=(200, 3)) * np.array(units, float), 1.0 * (rng.random(200) < 0.3)
    expected = y[violation == 0][moocore.is_nondominated(y[violation == 0])]
    np.testing.assert_array_equal(np.unique(y[merged(y, violation)], axis=0), np.unique(expected, axis=0))


def test_without_room_it_keeps_the_ends_and_leaves_no_wide_gap():
    t = np.linspace(0, 1, 200)
    rows = np.sort(merged(np.column_stack([t, 1 - t, 0 * t]), keep=17))
    assert rows[[0, -1]].tolist() == [0, 199]
    assert np.diff(rows).max() <= 2 * 200 / 16


def test_while_nothing_is_feasible_it_keeps_the_least_infeasible():
    rng = np.random.default_rng(0)
    violation = 1 + rng.random(200)
    assert set(merged(rng.random((200, 3)), violation)) == {violation.argmin()}


@pytest.mark.parametrize("m", [2, 3])
def test_an_even_subset_is_the_same_in_numpy_and_jax_and_keeps_to_the_mask(m):
    rng = np.random.default_rng(0)
    y, mask = rng.dirichlet(np.ones(m), 300), rng.random(300) < 0.8
    rows = even_subset(y, mask, 20)
    np.testing.assert_array_equal(jax.jit(even_subset, static_argnums=2)(y, mask, 20), rows)
    assert mask[rows].all()
    assert len(set(rows)) == 20
    np.testing.assert_array_equal(y[rows].min(axis=0), y[mask].min(axis=0))
