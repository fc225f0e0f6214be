import numpy as np
import pytest

import jaxfront as jf


@pytest.fixture(scope="module")
def studies():
    rng = np.random.default_rng(0)
    xs = [rng.uniform(-2, 2, (n, 2)) for n in (40, 55, 1, 47)]
    ys = [jf.problems.mop2()(x) for x in xs]
    with pytest.warns(RuntimeWarning, match="Study 2: There is only one row"):
        return xs, ys, jf.fit_many(xs, ys, bounds=[(-2, 2)] * 2)


def test_each_study_gets_what_it_would_get_alone_and_a_bad_one_spoils_no_other(studies):
    xs, ys, models = studies
    fronts = jf.dense_front(models, size=50)
    robust, volumes = jf.robustness(models, fronts), jf.hypervolume(fronts, [1, 1])
    choices = jf.choose(fronts, weights=[1, 2])
    assert (models[2], fronts[2], robust[2], choices[2]) == (None,) * 4
    assert np.isnan(volumes[2])
    assert list(robust.errors) == [2]
    for i in (0, 1, 3):
        model = jf.fit(xs[i], ys[i], bounds=[(-2, 2)] * 2)
        front = jf.dense_front(model, size=50)
        np.testing.assert_allclose(fronts[i].y, front.y, atol=1e-3)
        np.testing.assert_allclose(robust[i].score, jf.robustness(model, fronts[i].x).score, atol=1e-6)
        assert choices[i].index == jf.choose(fronts[i], weights=[1, 2]).index
        assert volumes[i] == pytest.approx(jf.hypervolume(fronts[i].y, [1, 1]))
    assert list(fronts.to_frame().index.levels[0]) == [0, 1, 3]


def test_points_may_be_shared(studies):
    xs, _, models = studies
    np.testing.assert_array_equal(jf.predict_mean(models, xs[0])[1], jf.predict_mean(models[1], xs[0]))
    with pytest.raises(ValueError, match="points for 2 studies, but there are 4"):
        jf.predict(models, xs[:2])


def test_a_mistake_in_the_call_is_an_error(studies):
    xs, ys, models = studies
    with pytest.raises(ValueError, match="kernel is 'rbf'"):
        jf.fit_many(xs, ys, kernel="rbf")
    with pytest.raises(ValueError, match="region is 'all'"):
        jf.dense_front(models, region="all")
