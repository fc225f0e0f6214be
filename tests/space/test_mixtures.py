import numpy as np
import pytest

from jaxfront import Linear
from jaxfront.space.mixtures import mixtures


def found(x):
    return mixtures(dict(zip("abcdefgh", np.transpose(x), strict=False)))


def test_two_mixtures_beside_a_free_parameter():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.dirichlet([1] * 3, 30).round(2), 50 * rng.random(30), 80 * rng.dirichlet([1] * 2, 30)])
    assert sorted(found(x), key=str) == [
        Linear({"a": 1, "b": 1, "c": 1}, equals=1),
        Linear({"e": 1, "f": 1}, equals=80),
    ]


def test_a_lattice_with_a_rounded_centroid():
    x = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5], [0.33, 0.33, 0.33]]
    assert found(x) == [Linear({"a": 1, "b": 1, "c": 1}, equals=1)]


def test_a_trace_part_counts():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(20, 60, 20).round(1), rng.uniform(0.1, 0.5, 20).round(2)
    assert found(np.column_stack([a, b, 100 - a - b])) == [Linear({"a": 1, "b": 1, "c": 1}, equals=100)]


@pytest.mark.parametrize("rows", [2, 3, 5, 8, 30])
def test_free_parameters_have_no_sum(rows):
    rng = np.random.default_rng(rows)
    assert not any(found(rng.random((rows, 4)).round(2)) for _ in range(100))


def test_a_sum_that_is_only_nearly_kept_or_is_weighted_is_no_mixture():
    rng = np.random.default_rng(0)
    parts = rng.dirichlet([1] * 3, 30)
    assert not found((parts * rng.uniform(0.97, 1.03, (30, 1))).round(3))
    assert not found(parts * [1, 2, 1])
