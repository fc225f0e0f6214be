from dataclasses import replace

import numpy as np
import pytest

import jaxfront as jf


def with_score(y, score):
    return np.column_stack([y, -score])


@pytest.fixture(scope="module")
def front(mop2_model):
    return jf.robust_front(mop2_model, size=500, region="bounds", samples=256)


@pytest.mark.slow
def test_it_holds_the_predictions_and_scores_of_its_points_and_none_is_beaten(mop2_model, front):
    assert 100 < len(front) <= 500
    np.testing.assert_allclose(front.y, jf.predict_mean(mop2_model, front.x), atol=1e-9)
    np.testing.assert_allclose(front.score, jf.robustness(mop2_model, front.x, samples=256).score, atol=1e-9)
    assert jf.is_nondominated(with_score(front.y, front.score)).all()
    assert front.to_frame()["robustness"].tolist() == front.score.tolist()


@pytest.mark.slow
def test_it_matches_a_grid_and_adds_steadier_points_behind_the_front(mop2_model, front):
    grid = np.stack(np.meshgrid(*[np.linspace(-2, 2, 81)] * 2), axis=-1).reshape(-1, 2)
    plain = jf.dense_front(mop2_model, region="bounds")
    on_grid, on_plain = (
        with_score(jf.predict_mean(mop2_model, x), jf.robustness(mop2_model, x, samples=256).score)
        for x in (grid, plain.x)
    )
    found, best, ordinary = (
        jf.hypervolume(y, [1.1, 1.1, 0]) for y in (with_score(front.y, front.score), on_grid, on_plain)
    )
    assert found > 0.99 * best
    assert found > ordinary
    assert not jf.is_nondominated(front.y).all()


def test_among_candidates_it_is_exact_and_keeps_to_constraints(mop2_model):
    x = np.random.default_rng(0).uniform(-2, 2, (200, 2))
    y, score = jf.predict_mean(mop2_model, x), jf.robustness(mop2_model, x, perturbation=0.2, samples=256).score
    kept = jf.is_nondominated(np.where(y[:, :1] <= 0.8, with_score(y, score), np.nan))
    model = replace(mop2_model, constraints=(jf.AtMost("y1", 0.8),))
    found = jf.robust_front(model, candidates=x, region="bounds", level=None, perturbation=0.2, samples=256)
    assert sorted(found.x.tolist()) == sorted(x[kept].tolist())


def test_choose_counts_robustness_as_an_objective(mop2_model):
    x = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    front = jf.robust_front(mop2_model, candidates=x, region="bounds", samples=256)
    assert jf.choose(front, weights={"robustness": 1}, supported=False).score == front.score.max()
    assert jf.choose(front, min_robustness=0.4, weights={"y1": 1}, supported=False).index == np.argmax(
        front.score >= 0.4
    )


@pytest.mark.slow
def test_a_wide_basin_is_found_beside_a_better_narrow_one():
    x = np.linspace(0, 1, 60)
    y = -np.exp(-(((x - 0.2) / 0.05) ** 2)) - 0.9 * np.exp(-(((x - 0.7) / 0.2) ** 2))
    model = jf.fit(x, np.column_stack([y, np.ones(60)]))
    assert jf.choose(jf.dense_front(model)).x == pytest.approx([0.2], abs=0.01)
    assert jf.choose(jf.robust_front(model), min_robustness=0.7).x == pytest.approx([0.7], abs=0.01)


@pytest.mark.slow
def test_a_model_that_learned_nothing_has_no_supported_robust_point():
    rng = np.random.default_rng(0)
    front = jf.robust_front(jf.fit(rng.random((40, 2)), rng.standard_normal((40, 2))), samples=256)
    assert not front.supported.any()
    assert "say nothing" in front.summary()
    assert not jf.choose(front)
