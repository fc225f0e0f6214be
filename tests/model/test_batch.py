import numpy as np
import pandas as pd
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
    with pytest.raises(ValueError, match="xs is one table"):
        jf.fit_many(xs[0], ys[0])
    with pytest.raises(ValueError, match="region is 'all'"):
        jf.dense_front(models, region="all")


def test_a_slice_keeps_its_errors(studies):
    models = studies[2]
    assert models[1:].errors == jf.cross_validate(models[1:]).errors == {1: models.errors[2]}
    assert list(jf.cross_validate(list(models)).errors) == [2]


def test_any_fault_stays_with_its_study(q_data):
    x, y = q_data
    lists = pd.DataFrame({"layers": [[8, 4]] * len(x)})
    with pytest.warns(RuntimeWarning, match=r"Study 1: x has \[8, 4\] for 'layers'"):
        models = jf.fit_many([x, lists, [[10**400]] * len(x)], [y] * 3)
    assert list(models.errors) == [1, 2]
    with pytest.warns(RuntimeWarning, match="Study 0: x must hold only numbers"):
        assert jf.predict_mean([models[0]] * 2, [[[1], [2, 3]], x])[1].shape == y.shape


def test_every_study_reads_an_iterator_of_constraints(q_data):
    limit = jf.AtMost("y1", 0.5)
    models = jf.fit_many([q_data[0]] * 2, [q_data[1]] * 2, constraints=iter([limit]))
    assert [model.constraints for model in models] == [(limit,)] * 2
