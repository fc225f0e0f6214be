from dataclasses import replace

import numpy as np
import pytest
from matplotlib.path import Path

from jaxfront.core.formula import Formula
from jaxfront.interface.digits import digits_for, number
from jaxfront.plot.columns import Column, band_outline, objective_columns
from jaxfront.plot.lines import heights, marks


@pytest.mark.parametrize("sign", [(1, 1), (1, -1), (-1, -1)])
def test_the_band_holds_what_only_the_optimistic_points_dominate(sign):
    rng, sign = np.random.default_rng(0), np.array(sign)
    near = rng.random((30, 2))
    far = near + 0.3 * rng.random((30, 2))
    probes = rng.random((2000, 2)) * far.max(axis=0)
    reached, surely = ((side <= probes[:, None]).all(axis=2).any(axis=1) for side in (near, far))
    inside = Path(band_outline(near * sign, far * sign, sign)).contains_points(probes * sign)
    assert inside.any()
    np.testing.assert_array_equal(inside, reached & ~surely)


def test_a_band_with_an_empty_side():
    points, none = np.array([[0.0, 2], [2, 0], [1, 1]]), np.empty((0, 2))
    assert Path(band_outline(points, none, np.ones(2))).contains_points([[1.5, 1.5], [0.5, 0.5]]).tolist() == [1, 0]
    assert band_outline(none, none, np.ones(2)).shape == (0, 2)


def test_only_a_positive_skewed_objective_is_on_a_log_scale(q_model):
    skewed = np.geomspace(1, 1e5, 20)
    y = np.column_stack([skewed, np.linspace(1, 1e5, 20), skewed - 1])
    exact = (Formula((("parameter", 0),)),) * 3
    model = replace(q_model, objectives=tuple("abc"), y=y, sources=exact, maximize=np.array([False, True, False]))
    assert [(c.title, c.log) for c in objective_columns(model)] == [
        ("a (minimise)", True),
        ("b (maximise)", False),
        ("c (minimise)", False),
    ]


def test_parallel_axes_put_the_best_on_top_and_space_labels_evenly():
    table = np.array([[1.0, 1, 0, 7], [2, 10, 1, 7], [5, 100, 3, 7]])
    columns = [Column("a", 0, "minimise"), Column("b", 1, log=True), Column("c", 2, labels=(*"pqrs",)), Column("d", 3)]
    np.testing.assert_allclose(heights(table, table, columns).T, [[1, 0.75, 0], [0, 0.5, 1], [0, 0.5, 1], [0.5] * 3])
    assert marks(table, columns[0]) == [(1, "1"), (0, "5")]
    assert marks(table, columns[2]) == [(0, "p"), (0.5, "q"), (1, "s")]


def test_values_in_a_narrow_range_keep_their_differences():
    values = np.linspace(1e6, 1e6 + 0.01, 100)
    assert len({number(value, digits_for(values)) for value in values}) == 100
