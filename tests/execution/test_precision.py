from dataclasses import replace

import jax
import numpy as np
import pytest

import jaxfront as jf
from jaxfront.execution.precision import choose_precision


@pytest.mark.parametrize("noise", [0, 0.05])
def test_float32_is_close_to_float64(fit_mop2, noise):
    single, double = fit_mop2(60, noise, precision="float32"), fit_mop2(60, noise)
    x, unrounded = np.random.default_rng(0).uniform(-1.5, 1.5, (200, 2)), replace(single, precision="float64")
    found, expected = jf.predict(single, x), jf.predict(unrounded, x)
    np.testing.assert_allclose([found.mean, found.std], [expected.mean, expected.std], atol=1e-4)
    np.testing.assert_allclose(jf.robustness(single, x).score, jf.robustness(unrounded, x).score, atol=1e-3)
    # The higher noise floor makes it another model, which must still be about as good.
    assert np.std(found.mean - jf.predict_mean(double, x)) < 0.01
    volumes = [jf.hypervolume(jf.problems.mop2()(jf.dense_front(m).x), [1, 1]) for m in (single, double)]
    assert volumes[0] == pytest.approx(volumes[1], abs=1e-3)
    assert jax.jit(jf.as_function(single).mean)(x).dtype == np.float32


def test_a_tpu_gets_float32(monkeypatch):
    assert choose_precision() == "float64"
    monkeypatch.setattr(jax, "default_backend", lambda: "tpu")
    assert choose_precision() == "float32"


@pytest.mark.usefixtures("x64")
def test_a_callers_strict_promotion_rules_change_nothing(q_data):
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        model = jf.fit(q_data[0], q_data[1][:, 0])
        found, f = jf.predict_mean(model, [0.5]), jf.as_function(model)
        slopes = jax.jacrev(jax.jit(lambda x: f.mean(x) + f.variance(x)))(np.array([0.5]))
    np.testing.assert_allclose([found, slopes], [[[0.25]], [[1]]], atol=1e-3)


def test_public_calls_work_while_the_caller_debugs_or_traces(q_model):
    def height():
        return jf.predict(q_model, [0.5]).mean[0, 0]

    with jax.disable_jit():
        assert height() == pytest.approx(0.25, abs=1e-3)
    assert jax.jit(jax.grad(lambda a: a * height()))(1.0) == pytest.approx(0.25, abs=1e-3)


def test_a_traced_value_is_sent_to_the_kernels(q_model):
    with pytest.raises(ValueError, match=r"x is traced by JAX.*as_function"):
        jax.grad(lambda x: jf.predict(q_model, x).mean.sum())(np.ones(1))
    with pytest.raises(ValueError, match=r"reads a value that is traced.*jaxfront\.core"):
        jax.grad(lambda a: jf.pareto_front(lambda x: a * x, [(0, 1)]).y.sum())(1.0)
