"""What must hold of every model and every table."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxfront as jf
from jaxfront import testing
from jaxfront.space.region import make_region

# Each number of features compiles its own programs, so these keep to two.
TWO_NUMBERS = testing.spaces(parameters=2).filter(lambda space: not space.categorical.any())
MODELS = testing.models(space=TWO_NUMBERS)
TABLES = testing.tables(space=testing.spaces(parameters=2, mixed=False), rows=(12, 40), objectives=2)


@settings(max_examples=max(settings().max_examples // 2, 1))
@given(MODELS)
def test_a_front_is_nondominated_inside_the_space_and_the_models_prediction(model):
    front = jf.dense_front(model, size=50)
    testing.assert_nondominated(front)
    assert make_region(model.space).contains(front.settings).all()
    np.testing.assert_allclose(front.y, jf.predict_mean(model, front.x), atol=1e-8)


@given(MODELS, st.floats(0, 10))
def test_the_index_stays_in_range_and_is_at_its_top_without_perturbation(model, size):
    found = jf.robustness(model, model.x, perturbation=size, samples=64)
    for values, top in ((found.index, np.exp(4.5)), (found.by_objective, np.exp(4.5)), (found.score, 1)):
        assert ((values >= 0) & (values <= top)).all()
    np.testing.assert_allclose(jf.robustness(model, model.x, perturbation=0, samples=64).index, np.exp(4.5))


@given(TABLES, st.sampled_from([1e-7, 1.0, 3e5]), st.sampled_from([-1, 1]), st.integers(0, 99))
def test_results_follow_scale_signs_and_order(table, scale, sign, seed):
    rows, before = np.random.default_rng(seed).permutation(len(table.y)), copy.deepcopy(table)
    plain = jf.predict(jf.fit(table.x, table.y), table.x)
    x, y = table.x[:, ::-1] * [scale, 2], table.y[:, ::-1] * [sign, scale]
    changed = jf.predict(jf.fit(x[rows], y[rows]), x)
    unit = np.nanstd(table.y, axis=0)
    np.testing.assert_allclose((changed.mean / [sign, scale])[:, ::-1] / unit, plain.mean / unit, atol=1e-3)
    np.testing.assert_allclose((changed.std / [1, scale])[:, ::-1] / unit, plain.std / unit, atol=1e-3)
    np.testing.assert_array_equal(table.x, before.x)
    np.testing.assert_array_equal(table.y, before.y)


def test_a_model_does_not_share_the_callers_arrays(q_data):
    x, y = (part.copy() for part in q_data)
    model = jf.fit(x, y)
    x[:], y[:] = 0, 0
    np.testing.assert_array_equal(np.hstack([model.x, model.y]), np.hstack(q_data))
    with pytest.raises(ValueError, match="read-only"):
        model.y[0] = 0


@given(testing.spaces(parameters=(1, 5)), st.integers(0, 99))
def test_samples_can_be_set_and_survive_the_round_trips(space, seed):
    region = make_region(space)
    found = region.sample(16, seed)
    assert region.contains(found).all()
    np.testing.assert_allclose(space.decode(space.encode(found)), found, rtol=1e-12)
    np.testing.assert_array_equal(space.settings(space.points(found)), found)
