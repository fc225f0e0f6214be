import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from jaxfront import fit, measured_front
from jaxfront.front import volume_estimate
from jaxfront.front.hypervolume import hypervolume, is_nondominated, reference_point

nan, inf = np.nan, np.inf


def point_sets(elements, max_rows=7):
    return arrays(float, st.tuples(st.integers(0, max_rows), st.integers(1, 6)), elements=elements, fill=st.nothing())


# Quarters add and multiply exactly, tie often, and fall on both sides of the reference at 2.
quarters = st.integers(-4, 9).map(lambda k: k / 4)


def sphere(n, m):
    y = np.abs(np.random.default_rng(0).normal(size=(n, m)))
    return y / np.linalg.norm(y, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("y", "ref", "expected"),
    [
        ([[1, 3], [2, 2]], (4.5, 4.5), 7.75),
        ([[1, 3], [3, 1], [0, 5]], (4, 4), 5),
        ([[1, 3], [3, 1], [0, inf]], (4, 4), 5),
        ([[5, 1], [4, 0]], (4, 4), 0),
        ([], (4, 4), 0),
        ([], None, 0),
        (np.empty((0, 3)), None, 0),
        ([[nan, 1]], None, 0),
        ([[-inf, 1], [1, 0]], (4, 4), inf),
        ([[-inf, 4], [1, 0]], (4, 4), 12),
        ([[4], [1], [3], [1]], 5, 4),
        (np.eye(5), 2, 31),
    ],
)
def test_known_volumes(y, ref, expected):
    assert hypervolume(y, ref) == expected
    assert hypervolume(y, ref, approximate=True) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("maximize", [False, True, [False, True]])
def test_default_ref_follows_the_signs(maximize):
    sign = np.where(maximize, -1, 1)
    y = sign * np.array([[1, 3], [2, 2], [3, 1]])
    assert hypervolume(y, maximize=maximize) == pytest.approx(1.84)
    np.testing.assert_allclose(reference_point(y, maximize=maximize), sign * np.array([3.2, 3.2]))


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([[1, 2], [3, 6], [nan, 99]], [1.2, 2.4]),
        ([[1, 2]], [1.1, 2.1]),
        ([[1, 3], [3, 1], [0, inf]], [3.3, 3.2]),
        ([[[0, 1], [1, 0]], [[2, 3], [3, 2]]], [3.3, 3.3]),
    ],
)
def test_reference_point(y, expected):
    np.testing.assert_allclose(reference_point(y), expected)


def test_only_complete_rows_count_in_any_order():
    y = np.array([[nan, nan], [1, 2], [2, 1], [0, nan]])
    for order in map(list, itertools.permutations(range(4))):
        assert is_nondominated(y[order]).tolist() == [i in (1, 2) for i in order]
        assert hypervolume(y[order], (3, 3)) == 3


def test_ties_are_all_kept():
    mask = is_nondominated(np.tile([[0, 5], [5, 0], [6, 6]], (5000, 1)))
    assert mask.tolist() == [True, True, False] * 5000
    assert is_nondominated([[4], [1], [3], [1]]).tolist() == [False, True, False, True]


@pytest.mark.parametrize("m", [2, 3])
def test_a_large_front_needs_no_square_array(m):
    y = sphere(50_000, m)
    tracemalloc.start()
    mask, volume = is_nondominated(y), hypervolume(y, 1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert mask.all()
    assert volume == pytest.approx(1 - np.pi / (2 * m), rel=0.01)
    assert peak < 20 * y.nbytes


def test_a_batch_shares_one_ref():
    y = np.random.default_rng(0).random((2, 3, 8, 3))
    y[0, 1, :4] = nan
    ref, volumes, masks = reference_point(y), hypervolume(y), is_nondominated(y)
    assert volumes.shape == (2, 3)
    for index in np.ndindex(2, 3):
        assert volumes[index] == pytest.approx(hypervolume(y[index], ref))
        np.testing.assert_array_equal(masks[index], is_nondominated(y[index]))


def test_a_dataframe_goes_by_name():
    y = pd.DataFrame({"cost": [1, 2, 3], "yield": pd.array([1, 2, None], dtype="Int64")})
    assert hypervolume(y, {"yield": 0, "cost": 4}, maximize=["yield"]) == 5
    assert is_nondominated(y, maximize={"yield": True}).tolist() == [True, True, False]


def test_fronts_and_sets_of_any_sizes_make_a_batch(q_data):
    x, y = q_data
    front = measured_front(fit(x, y * [1, -1], maximize=["y2"]))
    assert hypervolume(front, {"y2": -1, "y1": 1}) == hypervolume(y, 1)
    np.testing.assert_array_equal(hypervolume([front, None], (1, -1)), [hypervolume(y, 1), nan])
    assert hypervolume([[[1, 3], [2, 2]], [], np.array([[4, 4]])], 4.5).tolist() == [7.75, 0, 0.25]
    with pytest.raises(ValueError, match="directions"):
        hypervolume([front, y])


def test_hours_of_work_are_refused_and_the_approximation_is_offered():
    with pytest.raises(ValueError, match=r"500 non-dominated points with 10 objectives.*approximate=True"):
        hypervolume(sphere(500, 10), 1.1)
    few = sphere(15, 10)
    assert hypervolume(np.vstack([few + k / 1000 for k in range(40)]), 1.1) == hypervolume(few, 1.1)
    scale = np.logspace(-6, 6, 10)
    assert hypervolume(few * scale, 1.1 * scale, approximate=True) == pytest.approx(hypervolume(few, 1.1), rel=0.01)


@pytest.mark.parametrize(("blocks", "n"), [(2, 40), (4, 6), (10, 2)])
def test_an_estimate_is_within_one_percent(blocks, n):
    """Every combination of points from sets of three objectives has the product of their volumes."""
    part = sphere(n, 3)
    y = np.array([np.concatenate(rows) for rows in itertools.product(part, repeat=blocks)])
    scale = np.logspace(-3, 3, 3 * blocks)
    found = hypervolume(y * scale, 1.1 * scale, approximate=True)
    assert found == pytest.approx(hypervolume(part, 1.1) ** blocks, rel=0.01)


def test_an_estimate_that_would_take_too_long_is_refused(monkeypatch):
    monkeypatch.setattr(volume_estimate, "_MAX_LOOKUPS", 1e5)
    with pytest.raises(ValueError, match="500 non-dominated points with 10 objectives cannot be estimated to 1%"):
        hypervolume(sphere(500, 10), 1.1, approximate=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hypervolume([1, 2]), r"shape \(2,\).*one point"),
        (lambda: hypervolume([[1, 2], [3]]), "equal length"),
        (lambda: hypervolume([[1, "a"]]), "only numbers"),
        (lambda: hypervolume([[1, 2]], (3, 3, 3)), "ref has 3 entries"),
        (lambda: hypervolume([[1, 2]], (3, nan)), "finite"),
        (lambda: hypervolume([[1, 2]], {"cost": 3}), "ref names 'cost'"),
        (lambda: hypervolume(np.ones((2, 100))), "transposed"),
        (lambda: is_nondominated([[1, 2]], maximize=[0, 1]), "True, False"),
        (lambda: is_nondominated([[1, 2]], maximize="yield"), "yield"),
        (lambda: reference_point([[1, inf]]), "column 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@given(point_sets(st.sampled_from([-inf, -0.0, 0.0, 1.0, 2.0, 3.0, inf, nan]), max_rows=25))
def test_dominance_equals_its_definition(y):
    dominated = ((y[:, None] <= y).all(axis=-1) & (y[:, None] < y).any(axis=-1)).any(axis=0)
    np.testing.assert_array_equal(is_nondominated(y), ~dominated & ~np.isnan(y).any(axis=1))


@given(point_sets(quarters))
def test_volume_equals_inclusion_exclusion(y):
    subsets = (rows for k in range(1, len(y) + 1) for rows in itertools.combinations(y, k))
    expected = sum(-((-1) ** len(rows)) * np.maximum(2 - np.max(rows, axis=0), 0).prod() for rows in subsets)
    assert hypervolume(y, 2) == expected


@given(point_sets(quarters, max_rows=16), quarters, st.randoms(use_true_random=False))
def test_volume_is_monotone_and_ignores_order_copies_and_translation(y, shift, random):
    y.flags.writeable = False
    n, m = y.shape
    volume = hypervolume(y, 2)
    assert hypervolume(y[1:], 2) <= volume <= hypervolume(y - 0.25, 2)
    assert hypervolume(y[random.sample(range(n), n)][:, random.sample(range(m), m)], 2) == volume
    assert hypervolume(np.vstack([y, y[::2]]), 2) == volume
    assert hypervolume(y + shift * np.arange(m), 2 + shift * np.arange(m)) == volume
    assert hypervolume(-y, -2, maximize=True) == volume
