import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import ncx2, norm

import jaxfront as jf


def test_intervals_and_probabilities_follow_the_closed_form(q_model):
    # x² for a normal x is a scaled non-central χ².
    result = jf.perturbed(q_model, [0.0, 1.0], perturbation=0.1, level=0.9, at_most={"y1": 1.21, "y2": 0.01})
    expected = 0.01 * ncx2.ppf([[0.05], [0.5], [0.95]], 1, [1e-12, 100])
    np.testing.assert_allclose([result.low[:, 0], result.median[:, 0], result.high[:, 0]], expected, atol=2e-3)
    # At 1 the limits are x ≤ 1.1 and |x − 1| ≤ 0.1, which are not independent.
    np.testing.assert_allclose(result.probability, [0, norm.cdf(1) - norm.cdf(-1)], atol=3e-3)
    assert list(result.to_frame())[:3] == ["y1 low", "y1 median", "y1 high"]


@pytest.mark.parametrize("noise", [False, True])
@pytest.mark.parametrize("options", [{"perturbation": 0}, {"offsets": np.zeros((3, 2))}])
def test_without_imprecision_it_is_the_prediction(noisy_mop2_model, noise, options):
    low, high = jf.predict(noisy_mop2_model, [0.2, 0.1]).interval(0.95, noise=noise)
    limits = {"at_least": low[0], "at_most": high[0]}
    result = jf.perturbed(noisy_mop2_model, [0.2, 0.1], noise=noise, **limits, **options)
    np.testing.assert_allclose([result.low, result.high], [low, high], atol=1e-3)
    assert result.probability == pytest.approx([0.95**2])


def test_it_agrees_with_drawn_functions_at_random_settings(noisy_mop2_model):
    x = np.array([0.2, 0.1]) + np.random.default_rng(0).normal(0, 0.1, (256, 2))
    values = jf.front_uncertainty(noisy_mop2_model, draws=400, candidates=x[:1]).values(x).reshape(-1, 2)
    limit = np.median(values, axis=0) + 0.03
    result = jf.perturbed(noisy_mop2_model, [0.2, 0.1], at_most=limit)
    np.testing.assert_allclose([result.low[0], result.high[0]], np.quantile(values, [0.025, 0.975], axis=0), atol=0.02)
    assert result.probability == pytest.approx([(values <= limit).all(axis=1).mean()], abs=0.04)


def test_limits_on_or_past_what_is_possible_are_met_always_or_never():
    x = np.linspace(0, 1, 25)
    y = np.clip(130 * x - 10 + np.random.default_rng(0).normal(0, 5, 25), 0, 100)
    model = jf.fit(x, y, limits={"y1": (0, 100)})
    assert jf.perturbed(model, [0, 1], at_least=0, at_most=100).probability.tolist() == [1, 1]
    assert jf.perturbed(model, [0, 1], at_least=101).probability.tolist() == [0, 0]
    result = jf.perturbed(model, [0, 1], at_least={"x1": 1})
    assert result.probability == pytest.approx([0, 0.5], abs=1e-3)
    assert 0 <= result.low.min() < result.high.max() <= 100


def test_a_point_near_which_a_function_has_no_value_has_no_interval():
    model = jf.from_function(jnp.sqrt, [(0, 1)])
    median = jf.perturbed(model, [-1, 0.25], perturbation=0.01).median[:, 0]
    np.testing.assert_allclose(median, [np.nan, 0.5], atol=1e-3)
    assert np.isnan(jf.perturbed(model, [-1], perturbation=0.01).median).all()
