"""Ordinary inputs that break tools of this kind, mostly as changes to Q: x² and (x − 1)² on [−1, 2]."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxfront as jf
from jaxfront.testing import assert_nondominated

POINTS = np.linspace(-0.9, 1.9, 11)[:, None]


def assert_q_front(front, column=0):
    assert front.supported.all()
    assert_nondominated(front)
    x = np.sort(front.x[:, column])
    np.testing.assert_allclose(x[[0, -1]], [0, 1], atol=0.01)
    assert np.diff(x).max() < 0.005


def test_q(q_model):
    front = jf.dense_front(q_model)
    assert_q_front(front)
    assert len(front) == 1000
    assert jf.hypervolume(front.y, [1, 1]) == pytest.approx(5 / 6, abs=1e-3)
    assert q_model.converged


def test_a_maximised_objective_keeps_its_sign(q_data):
    x, y = q_data
    front = jf.dense_front(jf.fit(x, y * [1, -1], maximize=[False, True]))
    assert_q_front(front)
    np.testing.assert_allclose(front.y[:, 1], -((front.x[:, 0] - 1) ** 2), atol=1e-3)


def test_results_follow_the_units(q_data, q_model):
    units = np.array([1e6, 1e-9])
    model = jf.fit(q_data[0], q_data[1] * units)
    scaled, plain = jf.predict(model, POINTS), jf.predict(q_model, POINTS)
    np.testing.assert_allclose(scaled.mean / units, plain.mean, atol=1e-6)
    np.testing.assert_allclose(scaled.std / units, plain.std, rtol=1e-2)
    np.testing.assert_allclose(model.noise_std / units, q_model.noise_std, rtol=1e-2)
    np.testing.assert_allclose(jf.robustness(model, POINTS).score, jf.robustness(q_model, POINTS).score, atol=1e-5)
    assert_q_front(jf.dense_front(model))


def test_each_objective_uses_the_rows_that_have_it(q_data, q_model):
    y = q_data[1].copy()
    y[::3, 1] = np.nan
    model, kept = jf.fit(q_data[0], y), np.isfinite(y[:, 1])
    alone = jf.fit(q_data[0][kept], y[kept, 1], bounds=[(-1, 2)])
    expected = np.column_stack([jf.predict_mean(q_model, POINTS)[:, 0], jf.predict_mean(alone, POINTS)])
    np.testing.assert_allclose(jf.predict_mean(model, POINTS), expected, atol=1e-9)
    assert_q_front(jf.dense_front(model))
    assert np.isnan(jf.cross_validate(model).mean[::3, 1]).all()


def test_a_constant_objective(q_data):
    model = jf.fit(q_data[0], np.column_stack([q_data[1][:, 0], np.full(25, 0.3)]))
    prediction, front = jf.predict(model, POINTS), jf.dense_front(model)
    assert (prediction.mean[:, 1] == 0.3).all()
    assert not prediction.std[:, 1].any()
    np.testing.assert_allclose(front.x, [[0]], atol=0.01)
    both, alone = jf.robustness(model, POINTS), jf.robustness(jf.fit(q_data[0], q_data[1][:, 0]), POINTS)
    np.testing.assert_allclose(both.score, alone.score)
    assert np.isfinite(both.to_frame().to_numpy(float)).all()


def test_a_constant_parameter(q_data):
    front = jf.dense_front(jf.fit(np.column_stack([np.full(25, 7.5), q_data[0]]), q_data[1]))
    assert_q_front(front, column=1)
    assert (front.x[:, 0] == 7.5).all()


@pytest.mark.parametrize("noise", [0, 0.05])
def test_a_row_repeated_30_times(q_data, noise):
    rows = np.r_[:25, [10] * 30]
    y = q_data[1][rows] + noise * np.random.default_rng(0).standard_normal((55, 2)) * (np.arange(55) >= 25)[:, None]
    model = jf.fit(q_data[0][rows], y)
    assert model.converged
    np.testing.assert_allclose(jf.predict_mean(model, POINTS), np.hstack([POINTS, POINTS - 1]) ** 2, atol=1e-3 + noise)


def test_variances_of_exact_lines():
    x = np.linspace(0, 1, 40)[:, None]
    model = jf.fit(x, np.hstack([3 * x, 1 - 2 * x]))
    together = jf.predict(model, x).std
    assert ((together >= 0) & (together < 1e-2)).all()
    np.testing.assert_allclose([jf.predict(model, point).std[0] for point in x], together, rtol=1e-3)


@pytest.mark.usefixtures("x64")
def test_the_gradient_of_a_matern_mean_at_a_data_point(q_data):
    model, point = jf.fit(*q_data, kernel="matern52"), q_data[0][10]
    slope = jax.jit(jax.jacrev(jf.as_function(model).mean))(jnp.asarray(point))[:, 0]
    np.testing.assert_allclose(
        slope, np.subtract(*jf.predict_mean(model, [point + 1e-3, point - 1e-3])) / 2e-3, rtol=1e-3
    )


def test_float32_input_gives_the_float64_answer(q_data):
    assert not jax.config.jax_enable_x64
    x, y = (jnp.asarray(part) for part in q_data)
    found = jf.predict(jf.fit(x, y), jnp.asarray(POINTS))
    expected = jf.predict(jf.fit(np.array(x, float), np.array(y, float)), POINTS.round(6))
    assert found.mean.dtype == np.float64
    np.testing.assert_array_equal(found.mean, expected.mean)
    assert not jax.config.jax_enable_x64


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        ([[0.0]], [[1.0, 2]], "only one row"),
        (np.empty((0, 1)), np.empty((0, 2)), "no rows"),
        ([0.0, 1, 2], [1.0, 2], "3 rows but y has 2"),
        ([0.0, np.nan, 2], [1.0, 2, 3], "'x1' is nan in row 1"),
        ([0.0, 1, np.inf], [1.0, 2, 3], "'x1' is inf in row 2"),
        ([0.0, 1, 2], [[1.0, np.nan]] * 3, "'y2' was never measured"),
        ([0.0, 1, 2], [1.0, np.inf, 3], "'y1' is inf in row 1"),
        ([0.0, 1, 2], ["a", "b", "c"], "only numbers"),
    ],
)
def test_unusable_data_name_the_cause(x, y, cause):
    with pytest.raises(ValueError, match=cause):
        jf.fit(x, y)


@pytest.mark.parametrize(
    ("low", "high"), [([-2, -2], [2, 2]), ([0, 0.2], [1, 20]), ([5, 0], [6, 1]), ([0, 0, 0], [1, 1, 1])]
)
def test_lows_then_highs_names_the_layout(low, high):
    x = np.random.default_rng(0).uniform(low, high, (20, len(low)))
    with pytest.raises(ValueError, match=r"one \(low, high\) per parameter"):
        jf.fit(x, x, bounds=[low, high])


def test_rows_outside_the_bounds_are_used_but_the_front_stays_inside(q_data):
    model = jf.fit(*q_data, bounds=[(0.2, 1.9)])
    np.testing.assert_allclose(jf.predict_mean(model, [-1.0]), [[1, 4]], atol=1e-3)
    assert jf.dense_front(model).x.min() == 0.2


def test_pure_noise_is_supported_nowhere(q_data):
    model = jf.fit(q_data[0], np.column_stack([q_data[1][:, 0], np.random.default_rng(0).standard_normal(25)]))
    front = jf.dense_front(model)
    assert list(model.predictable) == [True, False]
    assert "predicts nothing about 'y2'" in repr(model)
    assert "predicts nothing about 'y2'" in repr(front)
    assert np.isin(front.x, q_data[0]).all()
    assert not front.supported.any()
    assert not jf.dense_front(model, region="bounds").supported.any()
    assert not jf.robustness(model, POINTS).supported.any()
