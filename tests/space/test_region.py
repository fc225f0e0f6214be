import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import linprog

import jaxfront as jf
from jaxfront.space.region import make_region
from jaxfront.space.space import space_of


def total(names, **sides):
    return jf.Linear(dict.fromkeys(names, 1), **sides)


def random_sums(rng, space, point):
    """Constraints that `point` meets or nearly meets, with their (weights, low, high)."""
    constraints = []
    rows = []
    for _ in range(rng.integers(1, 5)):
        weights = rng.integers(-3, 4, len(point)) / np.ptp(space.ranges, axis=0).clip(None, 1)
        weights[rng.integers(len(point))] += 0.5
        value = weights @ point + rng.choice([0, 0, 0.3, -1, 5])
        side = rng.choice(["equals", "at_most", "at_least"])
        constraints.append(jf.Linear(dict(zip(space.names, weights, strict=True)), **{side: value}))
        rows.append((weights, -np.inf if side == "at_most" else value, np.inf if side == "at_least" else value))
    return constraints, *map(np.array, zip(*rows, strict=True))


def meet(settings, matrix, low, high):
    sums = settings @ matrix.T
    return ((low - 1e-8 <= sums) & (sums <= high + 1e-8)).all(axis=1)


def test_a_region_of_reals_is_empty_just_where_linprog_says():
    rng = np.random.default_rng(0)
    outcomes = []
    for _ in range(80):
        space = space_of([(0, 10.0 ** rng.integers(-3, 3)) for _ in range(rng.integers(2, 7))])
        corner_or_inside = rng.uniform(-0.5, 1.5, len(space.names)).clip(0, 1)
        constraints, matrix, low, high = random_sums(rng, space, corner_or_inside * space.ranges[1])
        bound = np.concatenate([high, -low])
        stated = np.isfinite(bound)
        solved = linprog(0 * matrix[0], np.vstack([matrix, -matrix])[stated], bound[stated], bounds=space.ranges.T)
        region = make_region(space, constraints)
        outcomes.append(solved.success)
        if not solved.success:
            with pytest.raises(ValueError, match=r"No (setting|value)"):
                region.sample(8, 0)
            continue
        projected = region.decode(region.project(rng.uniform(-0.2, 1.2, (32, len(space.names)))))
        found = np.vstack([region.sample(32, 0), projected])
        assert len(found) == 64
        assert meet(found, matrix, low, high).all()
    assert 0.2 < np.mean(outcomes) < 0.9


def test_a_discrete_region_is_what_brute_force_finds():
    rng = np.random.default_rng(0)
    values = [range(9), [0, 0.25, 0.5, 0.75, 1], [-1, 0.5, 2, 7], [4, 8, 12]]
    space = space_of([jf.Integer(0, 8), jf.Real(0, 1, step=0.25), jf.Levels(values[2]), jf.Integer(4, 12, step=4)])
    every = np.array(list(itertools.product(*values)))
    sizes = []
    for _ in range(25):
        constraints, *rows = random_sums(rng, space, rng.choice(every))
        expected = every[meet(every, *rows)].tolist()
        region = make_region(space, constraints)
        sizes.append(len(expected))
        if expected:
            assert region.listed.tolist() == expected
            assert all(setting in expected for setting in region.sample(4, 0).tolist())
            continue
        with pytest.raises(ValueError, match=r"No (setting|value)"):
            region.every_setting(1000)
        with pytest.raises(ValueError, match=r"No (setting|value)"):
            region.sample(4, 0)
    assert 0 in sizes
    assert max(sizes) > 50


@pytest.mark.parametrize(
    ("parts", "sides"),
    [(6, {"at_most": 1}), (7, {"equals": 1}), (7, {"at_least": 1 - 1e-6, "at_most": 1}), (40, {"at_most": 1})],
)
def test_samples_of_a_simplex_are_uniform(parts, sides):
    space = space_of([(0, 1)] * parts)
    x = make_region(space, total(space.names, **sides)).sample(2048, 0)
    pieces = parts + (sides == {"at_most": 1})
    for count in (1, parts // 2, pieces - 1):
        assert stats.kstest(x[:, :count].sum(axis=1), stats.beta(count, pieces - count).cdf).statistic < 0.04


def test_samples_of_whole_numbers_reach_the_ends_as_often_as_the_middle():
    space = space_of([jf.Integer(0, 3)] * 10)
    x = make_region(space, total(space.names, at_most=25)).sample(1024, 0)
    np.testing.assert_allclose(np.bincount(x.astype(int).ravel()) / x.size, 0.25, atol=0.02)


def test_inequalities_that_leave_only_a_face_are_equalities():
    space = space_of({"a": (0, 1), "b": (0, 1), "c": (0, 1)})
    x = make_region(space, [total("abc", at_most=1), total("ab", at_least=1)]).sample(64, 0)
    np.testing.assert_allclose(x[:, 0] + x[:, 1], 1, atol=1e-12)
    assert not x[:, 2].any()
    assert stats.kstest(x[:, 0], "uniform").statistic < 0.03


def test_a_trace_ingredient_counts_in_its_total():
    space = space_of({"trace": (0, 1e-6), "a": (0, 1e4), "b": (0, 1e4)})
    x = make_region(space, total(space.names, equals=1e4)).sample(64, 0)
    np.testing.assert_allclose(x.sum(axis=1), np.full(64, 1e4), rtol=1e-13)
    assert stats.kstest(x[:, 0] / 1e-6, "uniform").statistic < 0.1


def test_projection_onto_a_simplex_is_the_nearest_point():
    space = space_of([(0, 1)] * 5)
    x = np.random.default_rng(0).random((50, 5))
    descending = -np.sort(-x, axis=1)
    shift = ((descending.cumsum(axis=1) - 1) / np.arange(1, 6)).max(axis=1, keepdims=True)
    found = make_region(space, total(space.names, equals=1)).project(x)
    np.testing.assert_allclose(found, np.maximum(x - shift, 0), atol=1e-12)


def test_parts_in_steps_keep_their_total():
    space = space_of({"a": jf.Integer(0, 10), "b": jf.Real(0, 10, step=0.1), "c": jf.Real(0, 2.5, step=0.05)})
    found = make_region(space, [total("abc", equals=10), jf.AtLeast("a", 1.5)]).sample(256, 0)
    assert len(found) == 256
    assert found[:, 0].min() == 2
    assert all(len(repr(value)) <= 4 for value in found.ravel().tolist())
    np.testing.assert_allclose(found.sum(axis=1), 10)


def test_whole_numbers_that_rounding_never_finds():
    space = space_of({"a": jf.Integer(0, 5000), "b": jf.Integer(0, 5000), "t": (0, 1)})
    found = make_region(space, jf.Linear({"a": 10007, "b": 9973}, equals=10007 * 1234 + 9973 * 77)).sample(4, 0)
    assert found[:, :2].tolist() == [[1234, 77]] * len(found)
    with pytest.raises(ValueError, match="No setting"):
        make_region(space, jf.Linear({"a": 2, "b": 4}, equals=1001)).sample(4, 0)


def test_fixed_values_that_use_up_a_total():
    space = space_of({"a": (0, 1), "b": (0, 1), "c": (0, 1)})
    region = make_region(space, total("abc", equals=0.3), fixed={"A": 0.1, "B": 0.2})
    assert region.sample(2, 0).tolist() == [[0.1, 0.2, 0]] * 2
    with pytest.raises(ValueError, match=r"1·c = 0.3 and fixed=\{'a': 0.4\}"):
        make_region(space, total("abc", equals=0.3), fixed={"a": 0.4}).sample(2, 0)


def test_a_level_counts_as_the_number_that_was_typed():
    space = space_of({"x": np.linspace(0, 1, 11)})
    assert len(make_region(space, [jf.AtMost("x", 0.3)]).listed) == 4
    assert len(make_region(space, fixed={"x": 0.7}, candidates=[0.6, 0.7]).listed) == 1


def test_candidates_may_pass_the_bounds_but_no_constraint():
    region = make_region(space_of({"x": (0, 4)}), jf.AtMost("x", 5), candidates=[3, 4.5, 6])
    assert region.listed.tolist() == [[3], [4.5]]


def test_rows_count_if_a_total_is_off_only_by_their_digits():
    space = space_of({"a": (0, 1), "b": (0, 1), "year": jf.Integer(2020, 2025)})
    rows = np.array([[0.333, 0.666, 2020], [0.3, 0.6, 2020], [0.5, 0.5, 2021], [1.2, -0.2, 2020]])
    region = make_region(space, total("ab", equals=1), fixed={"year": 2020})
    assert region.admits(rows).tolist() == [True, False, False, False]
    assert not make_region(space, total("ab", at_most=0.995)).admits(rows)[0]


def test_candidates_may_miss_a_total_by_their_digits_unless_they_are_a_grid():
    def kept(candidates, kind=(0, 1), equals=1):
        space = space_of(dict.fromkeys("abc", kind))
        return make_region(space, total("abc", equals=equals), candidates=candidates).listed.tolist()

    recipes = [[0.33, 0.33, 0.33], [0.5, 0.5, 0], [0.67, 0.17, 0.17]]
    assert kept([*recipes, [0.5, 0.4, 0]]) == recipes
    assert kept([[0.333, 0.333, 0.333], [0.5, 0.495, 0.001]]) == [[0.333, 0.333, 0.333]]
    grid = list(itertools.product([0.32, 0.33, 0.34], repeat=3))
    np.testing.assert_allclose(np.sum(kept([*grid, *np.multiply(grid, 2)]), axis=1), [1] * 6)
    assert kept([[100, 100, 100], [100, 100, 99], [101, 100, 100]], jf.Integer(0, 300), 300) == [[100, 100, 100]]
    assert make_region(space_of(dict.fromkeys("abc", (0, 1))), total("abc", equals=1)).admits(np.array(recipes)).all()
