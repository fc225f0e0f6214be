import moocore
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from jaxfront.experiments.boxes import undominated_boxes


def corners(boxes):
    axes = np.arange(boxes.levels.shape[1])
    return np.where(boxes.lower < 0, -np.inf, boxes.levels[boxes.lower, axes]), boxes.levels[boxes.upper, axes]


def sphere(n, m):
    y = np.abs(np.random.default_rng(0).normal(size=(n, m)))
    return y / np.linalg.norm(y, axis=1, keepdims=True)


@given(arrays(int, st.tuples(st.integers(0, 14), st.integers(1, 5)), elements=st.integers(0, 4), fill=st.nothing()))
def test_each_undominated_cell_is_in_exactly_one_box(y):
    m = y.shape[1]
    lower, upper = corners(undominated_boxes(y.astype(float), np.full(m, 4.0), limit=10_000))
    cells = np.indices((6,) * m).reshape(m, -1).T[:, None] - 0.5
    undominated = ~(y < cells).all(axis=-1).any(axis=1) & (cells[:, 0] < 4).all(axis=1)
    np.testing.assert_array_equal(((lower < cells) & (cells < upper)).all(axis=-1).sum(axis=1), undominated)


@pytest.mark.parametrize(("m", "count"), [(2, 51), (3, 101)])
def test_boxes_are_few(m, count):
    assert len(undominated_boxes(sphere(50, m), np.full(m, 1.1), limit=10_000).upper) == count


def test_above_the_limit_the_boxes_are_some_of_the_exact_ones_and_hold_more_than_their_share():
    y, ref = sphere(40, 6), np.full(6, 1.1)
    exact, bounded = (undominated_boxes(y, ref, limit=limit) for limit in (100_000, 500))
    assert len(bounded.upper) == 500 < len(exact.upper) / 3
    assert {*map(tuple, np.hstack(corners(bounded)))} < {*map(tuple, np.hstack(corners(exact)))}

    def volume(boxes):
        lower, upper = corners(boxes)
        return (upper - np.maximum(lower, 0)).prod(axis=1).sum()

    assert volume(exact) == pytest.approx(ref.prod() - moocore.hypervolume(y, ref))
    assert volume(bounded) / volume(exact) > 500 / len(exact.upper)
