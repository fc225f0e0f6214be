import numpy as np
import pytest
from hypothesis import find, given

from jaxfront import testing


@given(testing.fronts())
def test_fronts_are_fronts(y):
    testing.assert_nondominated(y)
    testing.assert_nondominated(-y, maximize=True)
    testing.assert_same_front(y, np.vstack([y[::-1], y + 1]))


def test_point_sets_have_repeats_and_ties():
    def awkward(y):
        return len(y) > len(np.unique(y, axis=0)) > len(np.unique(y[:, 0])) > 1

    assert awkward(find(testing.point_sets(points=4, objectives=2), awkward))


@given(testing.tables())
def test_tables_fit_their_space(table):
    assert len(table.space.settings(table.x)) == len(table.y)
    assert (np.isfinite(table.y).sum(axis=0) >= 2).all()


def test_the_assertions_fail_when_they_should():
    front = np.array([[0, 1], [0.5, 0.5], [1, 0]])
    with pytest.raises(AssertionError, match="first row 3"):
        testing.assert_nondominated([*front, [0.6, 0.5]])
    with pytest.raises(AssertionError, match=r"expected point \[0.5 0.5\]"):
        testing.assert_same_front(front[[0, 2]], front)
    with pytest.raises(AssertionError, match="from the other front"):
        testing.assert_same_front(front + 0.01, front, tolerance=0.001)
    testing.assert_same_front(front + 0.01, front, tolerance=0.02)
