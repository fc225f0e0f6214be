import numpy as np
import pytest
from hypothesis import Phase, find, given, settings

from jaxfront import testing


@given(testing.fronts())
def test_fronts_are_fronts(y):
    testing.assert_nondominated(y)
    testing.assert_nondominated(-y, maximize=True)
    testing.assert_same_front(y, np.vstack([y[::-1], y + 1]))


def beats(y):
    return (y[:, None] <= y).all(axis=2) & (y[:, None] < y).any(axis=2)


def right(y):
    return ~beats(y).any(axis=0)


def in_float32(y):
    with np.errstate(over="ignore"):
        return right(y.astype(np.float32))


def without_tied_rows(y):
    return (y[:, None] <= y).all(axis=2).sum(axis=0) == 1


def with_one_of_tied_rows(y):
    return right(y) & ~np.triu((y[:, None] == y).all(axis=2), 1).any(axis=0)


def strictly(y):
    return ~(y[:, None] < y).all(axis=2).any(axis=0)


def with_a_tolerance(y):
    return ~((y[:, None] <= y + 1e-12).all(axis=2) & (y[:, None] < y - 1e-12).any(axis=2)).any(axis=0)


@given(testing.point_sets())
def test_a_right_filter_passes(y):
    testing.assert_front_of(right(y), y)
    testing.assert_front_of(y[right(-y)][::-1], y, maximize=True)
    testing.assert_same_front(y[right(y)], y, tolerance=0)


def first_example(strategy, condition, examples=100):
    return find(strategy, condition, settings=settings(max_examples=examples, phases=[Phase.generate]))


@pytest.mark.parametrize("wide", [True, False])
@pytest.mark.parametrize("wrong", [in_float32, without_tied_rows, with_one_of_tied_rows, strictly, with_a_tolerance])
def test_a_wrong_filter_is_caught_within_a_few_examples(wrong, wide):
    y = first_example(testing.point_sets(wide=wide), lambda y: (wrong(y) != right(y)).any(), examples=25)
    for kept in (wrong(y), y[wrong(y)]):
        with pytest.raises(AssertionError, match=r"is kept \d+ times; expected"):
            testing.assert_front_of(kept, y)


@pytest.mark.parametrize(
    ("strategy", "trait"),
    [
        (testing.point_sets(), lambda y: len(set(np.signbit(y[y == 0]))) == 2),
        (testing.point_sets(), lambda y: (abs(y) > 1e40).any() and (abs(y[y != 0]) < 1).any()),
        (testing.fronts(), lambda y: len(np.unique(y.astype(np.float32), axis=0)) < len(np.unique(y, axis=0))),
    ],
    ids=["signed zeros", "wide scales", "merged by float32"],
)
def test_awkward_values_are_drawn(strategy, trait):
    assert trait(first_example(strategy, trait))


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        ([[1, 1], [1, 1]], [[1 + 1e-12, 1]]),
        ([[1, 1], [1 + 1e-12, 1 - 1e-12]], [[1, 1]]),
        ([[0, 1, 5], [1, 0, 5]], [[0, 1, 5 + 1e-12], [1, 0, 5]]),
        ([[0, 1, 5], [1, 0, 5]], [[0, 1, 5.001], [1, 0, 5.001]]),
    ],
)
def test_an_objective_that_does_not_vary_is_compared_by_its_size(actual, expected):
    testing.assert_same_front(actual, expected, tolerance=1e-3)
    with pytest.raises(AssertionError):
        testing.assert_same_front(actual, expected, tolerance=0)


def test_a_front_far_from_zero_is_compared_by_its_range():
    front = 1e6 + np.array([[0, 1], [0.5, 0.5], [1, 0]])
    with pytest.raises(AssertionError):
        testing.assert_same_front(front[[0, 2]], front, tolerance=1e-3)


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


@given(testing.point_sets(points=np.int64(3), objectives=np.array([2, 2])))
def test_sizes_may_be_numpy_integers(y):
    assert y.shape == (3, 2)


def test_an_infinite_value_on_a_front_is_named():
    with pytest.raises(ValueError, match="infinite value"):
        testing.assert_same_front([[0, np.inf], [1, 2]], [[1, 2]])
