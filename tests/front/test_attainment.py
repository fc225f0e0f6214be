import moocore
import numpy as np
import pytest

from jaxfront.front.attainment import make_attainment


def random_fronts(m, draws, points, seed=0):
    rng = np.random.default_rng(seed)
    shells = np.abs(rng.standard_normal((draws, points, m)))
    shells *= rng.uniform(0.6, 1.05, (draws, 1, 1)) / np.linalg.norm(shells, axis=2, keepdims=True)
    return list(shells + rng.uniform(0, 0.1, (draws, 1, m)))


def reached(front, grid):
    mask = np.zeros(len(grid), bool)
    for point in front:
        mask |= (point <= grid).all(axis=1)
    return mask


@pytest.mark.parametrize("m", [1, 2, 3])
def test_vorobev_equals_a_brute_force_grid(m):
    # On multiples of 1/20 the cells of the grid below are exact. Some points lie past the ref, and one front is empty.
    fronts = [np.round(front * 20) / 20 for front in random_fronts(m, 15, 6)] + [np.empty((0, m))]
    grid = (np.indices((20,) * m).reshape(m, -1).T + 0.5) / 20
    masks = np.array([reached(front, grid) for front in fronts])
    levels = [masks.sum(axis=0) >= k for k in range(1, 17)]
    attainment = make_attainment(fronts, np.ones(m))
    for k, level in enumerate(levels, 1):
        np.testing.assert_array_equal(reached(attainment.surface(k / 16), grid), level)
    expectation = min(levels, key=lambda level: abs(level.mean() - masks.mean()))
    threshold, deviation = attainment.vorobev()
    np.testing.assert_array_equal(reached(attainment.surface(threshold), grid), expectation)
    assert deviation == pytest.approx((masks != expectation).mean())


def test_dense_fronts_of_two_objectives_agree_with_moocore():
    fronts, ref = random_fronts(2, 41, 150), np.ones(2)
    points, sets = np.concatenate(fronts), np.repeat(np.arange(41), 150)
    attainment = make_attainment(fronts, ref)
    threshold, deviation = attainment.vorobev()
    exact = moocore.eaf(points, sets, percentiles=[100 * threshold - 0.5])[:, :2]
    volumes = [moocore.hypervolume(front, ref) for front in fronts]
    assert moocore.hypervolume(attainment.surface(threshold), ref) == pytest.approx(
        moocore.hypervolume(exact, ref), 1e-3
    )
    assert moocore.hypervolume(exact, ref) == pytest.approx(np.mean(volumes), rel=0.02)
    # The symmetric difference of two regions is twice their union less each of them.
    unions = [moocore.hypervolume(np.concatenate([exact, front]), ref) for front in fronts]
    expected = 2 * np.mean(unions) - np.mean(volumes) - moocore.hypervolume(exact, ref)
    assert deviation == pytest.approx(expected, rel=2e-3)


def test_dense_fronts_of_three_objectives_agree_with_random_points():
    fronts, grid = random_fronts(3, 20, 40), np.random.default_rng(1).random((30_000, 3))
    masks = np.array([reached(front, grid) for front in fronts])
    attainment = make_attainment(fronts, np.ones(3))
    threshold, deviation = attainment.vorobev()
    expectation = masks.mean(axis=0) >= threshold - 1e-9
    assert moocore.hypervolume(attainment.surface(threshold), np.ones(3)) == pytest.approx(
        expectation.mean(), abs=0.008
    )
    assert deviation == pytest.approx((masks != expectation).mean(), abs=0.004)


def test_fronts_that_are_all_empty_reach_nothing():
    attainment = make_attainment([np.empty((0, 2))] * 3, np.ones(2))
    assert attainment.surface(0.5).shape == (0, 2)
    assert attainment.vorobev()[1] == 0
