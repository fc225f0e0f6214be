"""Links, limits, noise, formulas, calibration and support."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel

import jaxfront as jf
from jaxfront.decide.evidence import carrying_rows

X = np.linspace(0, 1, 60)[:, None]
WIDE = np.linspace(-0.5, 1.5, 41)[:, None]
NOISE = np.random.default_rng(0).standard_normal((60, 1))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_skewed_objective_takes_a_log_link_and_keeps_its_sign(sign):
    model = jf.fit(X, sign * np.exp(8 * X + 0.1 * NOISE))
    assert model.to_frame()["link"].item() == "log-like"
    np.testing.assert_allclose(jf.predict_mean(model, X), sign * np.exp(8 * X), rtol=0.15)
    assert (sign * np.array(jf.predict(model, WIDE).interval(noise=True)) >= 0).all()
    assert jf.fit(X, np.exp(8 * X), link="identity").to_frame()["link"].item() == "identity"


def test_zeros_are_inside_their_intervals():
    model = jf.fit(X, np.maximum(10 * (X - 0.55) + 0.3 * NOISE, 0))
    assert jf.cross_validate(model).coverage > 0.9
    assert jf.predict_mean(model, WIDE).min() >= 0


def test_no_result_passes_stated_limits():
    model = jf.fit(X, np.clip(150 * X - 20 + 2 * NOISE, 0, 101), bounds=[(-1, 2)], limits={"y1": (0, 100)})
    prediction = jf.predict(model, WIDE)
    values = np.concatenate([prediction.mean, *prediction.interval(0.999, noise=True)])
    assert 0 <= values.min() <= values.max() <= 100
    assert "a little outside its limits" in repr(model)
    with pytest.raises(ValueError, match="far outside its limits"):
        jf.fit(X, 500 * X, limits={"y1": (0, 100)})


def test_noise_is_learned_stated_or_given_by_row():
    y = np.sin(4 * X) + 0.1 * NOISE
    assert jf.fit(X, y).noise_std == pytest.approx(0.1 * NOISE.std(), rel=0.15)
    assert jf.fit(X, y, noise_std=0.3).noise_std == 0.3
    by_row = np.where(np.arange(60)[:, None] % 2, 1.0, 0.01)
    model = jf.fit(X, np.sin(4 * X) + by_row * NOISE, noise_std=by_row)
    np.testing.assert_allclose(jf.predict_mean(model, X), np.sin(4 * X), atol=0.03)


def test_intervals_hold_new_measurements_and_true_values(noisy_mop2_model):
    rng = np.random.default_rng(1)
    x = rng.uniform(-2, 2, (2000, 2))
    truth, prediction = jf.problems.mop2()(x), jf.predict(noisy_mop2_model, x)
    for y, noise in ((truth, False), (truth + 0.05 * rng.standard_normal(truth.shape), True)):
        low, high = prediction.interval(noise=noise)
        assert ((low <= y) & (y <= high)).mean() > 0.92
    np.testing.assert_allclose(prediction.interval(0.5)[1], prediction.mean + 0.67449 * prediction.std, rtol=1e-5)


def test_cross_validation_predicts_each_row_from_the_others():
    y = np.sin(4 * X) + 0.05 * NOISE
    y[30] += 1
    checked = jf.cross_validate(jf.fit(X, y, outliers="keep"))
    assert checked.mean[30] == pytest.approx(np.sin(4 * X[30]), abs=0.1)
    assert checked.r2 == pytest.approx(1 - np.mean((checked.mean - y) ** 2) / y.var())


def test_calibration_changes_the_doubt_only(noisy_mop2_model, fit_mop2):
    plain, x = fit_mop2(60, noise=0.05, calibrate=False), noisy_mop2_model.x
    np.testing.assert_allclose(jf.predict_mean(plain, x), jf.predict_mean(noisy_mop2_model, x))
    assert (jf.predict(noisy_mop2_model, x).std > jf.predict(plain, x).std).all()
    np.testing.assert_array_equal(plain.noise_std, noisy_mop2_model.noise_std)


def test_a_point_that_one_row_would_carry_follows_the_others_or_says_so():
    rng = np.random.default_rng(0)
    x = np.r_[np.linspace(0, 0.4, 30), 0.45, np.linspace(0.5, 1, 29)][:, None]
    y = np.sin(14 * x) + 0.02 * rng.standard_normal(x.shape)
    assert not carrying_rows(jf.fit(x, y), x[30])
    y[30] -= 2.5
    assert jf.predict_mean(jf.fit(x, y), x[30]) == pytest.approx(np.sin(14 * 0.45), abs=0.05)
    kept = jf.fit(x, y, outliers="keep", noise_std=0.02)
    assert carrying_rows(kept, x[30])["y1"][0] == 30
    assert not carrying_rows(kept, x[10])


def test_the_default_front_stays_where_the_rows_are():
    y = np.hstack([np.sin(3 * X), np.cos(5 * X)]) + 0.03 * NOISE
    model = jf.fit(X, y, bounds=[(-3, 4)])
    assert np.abs(jf.dense_front(model).x - 0.5).max() < 0.75
    whole = jf.dense_front(model, region="bounds")
    assert not whole.supported.all()
    assert "extrapolated" in whole.summary()


def test_a_refit_finds_the_same_model(q_data):
    x, y = q_data[0], q_data[1] + 0.05 * NOISE[:25]
    again = jf.fit(x, y, start=jf.fit(x[:12], y[:12]))
    np.testing.assert_allclose(jf.predict_mean(again, x), jf.predict_mean(jf.fit(x, y), x), atol=0.02)


def test_a_formula_with_branches_is_exact():
    def cost(p):
        return jnp.where(p["x1"] > 0.5, jnp.exp(p["x1"]) ** 2, -p["x1"] / 3) + jnp.maximum(p["x1"], 0) * (p["x1"] < 1)

    prediction = jf.predict(jf.fit(X, X, known={"cost": cost}), WIDE)
    expected = np.where(WIDE > 0.5, np.exp(2 * WIDE), -WIDE / 3) + np.maximum(WIDE, 0) * (WIDE < 1)
    np.testing.assert_allclose(prediction.mean[:, 1:], expected, rtol=1e-14)
    assert not prediction.std[:, 1].any()


def test_a_masked_value_is_not_measured(q_data):
    x, y = q_data
    np.testing.assert_array_equal(jf.fit(x, np.ma.masked_greater(y, 3)).y, np.where(y > 3, np.nan, y))


def test_frames_go_by_name():
    table = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["a", "b"])
    model = jf.fit(table, pd.DataFrame({"gap": table["a"] - table["b"]}), maximize="gap")
    assert (model.parameters, model.objectives, list(model.maximize)) == (("a", "b"), ("gap",), [True])
    asked = pd.DataFrame({"note": ["x"], "B": [0.2], "a": [0.7]})
    assert jf.predict_mean(model, asked) == pytest.approx(0.5, abs=1e-3)
    with pytest.raises(ValueError, match="names 'a'"):
        jf.predict(model, asked.drop(columns="a"))


def test_as_function_is_predict_and_will_not_round(noisy_mop2_model):
    f, x = jf.as_function(noisy_mop2_model), noisy_mop2_model.x[:6]
    with pytest.raises(ValueError, match="64-bit mode is off"):
        f.mean(x)
    with jax.enable_x64(True):
        mean, variance = jax.jit(lambda f, x: (f.mean(x), jax.vmap(f.variance)(x)))(f, x)
    expected = jf.predict(noisy_mop2_model, x)
    np.testing.assert_allclose([mean, variance], [expected.mean, expected.std**2], rtol=1e-8)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kernel": "rbf"}, "kernel is 'rbf'"),
        ({"maximize": [True, False]}, "maximize has 2 entries"),
        ({"noise": "changing"}, "noise is 'changing'"),
        ({"outliers": True}, "outliers is True"),
        ({"failed": [None]}, "failed holds None"),
        ({"noise_std": -1}, "not negative"),
        ({"limits": {"y1": (5, 1)}}, r"expected \(low, high\)"),
        ({"space": {"x1": [0, 1]}}, "write the tuple"),
        ({"space": {"x1": jf.Real(0.1, 1, log=True)}}, "positive number"),
        ({"space": {"x1": ["a", "b"]}}, "whose labels are"),
        ({"known": {"c": lambda p: np.exp(p["x1"])}}, "jax.numpy"),
        ({"known": {"c": lambda p: p["z"]}}, "'z', which is not one of"),
        ({"constraints": [jf.AtMost("z", 1)]}, "'z', which is not one of"),
        ({"constraints": ["x1 < 1"]}, "expected AtMost"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(ValueError, match=cause):
        jf.fit(X, X, **options)


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (np.zeros((3, 201)), np.zeros(3), "201 columns in x, and the limit is 200"),
        (np.zeros(3), np.zeros((3, 21)), "21 columns in y, and the limit is 20"),
        (np.zeros(5_000_001), np.zeros(5_000_001), "rows, and the limit is 5,000,000"),
        (pd.DataFrame({"id": [f"run {i}" for i in range(201)]}), np.zeros(201), "201 labels"),
    ],
    ids=["parameters", "objectives", "rows", "labels"],
)
def test_sizes_past_the_limits_are_refused(x, y, cause):
    with pytest.raises(ValueError, match=cause):
        jf.fit(x, y)


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "centres"), [(400, 416), (4000, 1024)])
def test_a_table_that_few_points_cannot_stand_for(rows, centres):
    problem, rng = jf.problems.dtlz2(6, 2), np.random.default_rng(0)
    x, new = rng.random((rows, 6)), rng.random((500, 6))
    model = jf.fit(x, problem(x)[:, 0] + 0.02 * rng.standard_normal(rows), kernel="matern52")
    assert len(model.outputs[0].posterior.weights) == centres
    assert np.std(jf.predict_mean(model, new)[:, 0] - problem(new)[:, 0]) < 0.4 / rows**0.5
    assert 0.93 < jf.cross_validate(model).coverage < 0.99


@pytest.mark.slow
def test_inducing_points_that_replace_the_rows_predict_as_the_rows_would():
    problem, rng = jf.problems.dtlz2(6, 2), np.random.default_rng(0)
    x, new = rng.random((750, 6)), rng.random((500, 6))
    y = problem(x)[:, 0] + 0.05 * rng.standard_normal(750)
    model = jf.fit(x, y, bounds=[(0, 1)] * 6, kernel="se", link="identity", calibrate=False)
    ((link, process, noise),) = [(o.link, o.posterior, o.noise.variance) for o in model.outputs]
    assert 256 < len(process.weights) <= 500

    kernel = ConstantKernel(float(process.variance)) * RBF(process.lengthscale)
    centre = link.shift + link.scale * process.constant
    exact = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None).fit(x, (y - centre) / link.scale)
    (mean, std), found = link.scale * np.array(exact.predict(new, return_std=True)), jf.predict(model, new)
    np.testing.assert_allclose((found.mean[:, 0] - centre - mean) / std, 0, atol=0.01)
    np.testing.assert_allclose(found.std[:, 0], std, rtol=0.01)


def history(rows, waves):
    """An optimiser's rows: 30 all over the box, and the rest in its middle."""
    rng = np.random.default_rng(1)
    x = rng.random((rows, 3))
    x[30:] = 0.3 + 0.4 * x[30:]
    return x, np.sin(waves * x[:, 0]) * np.cos(waves * x[:, 1]) + x[:, 2] + 0.01 * rng.standard_normal(rows)


@pytest.mark.slow
@pytest.mark.parametrize("waves", [8, 30])
def test_isolated_rows_of_a_large_table_count(waves):
    x, y = history(8000, waves)
    found = jf.predict(jf.fit(x, y, bounds=[(0, 1)] * 3), x[:30])
    assert found.std.max() < 0.02
    np.testing.assert_allclose(found.mean[:, 0], y[:30], atol=0.04)


@pytest.mark.slow
def test_a_sparse_model_says_what_rests_on_one_row():
    x, y = history(1000, 19)
    lonely = np.abs(x[:30] - 0.5).sum(axis=1).argmax()
    y[lonely] = -2
    model = jf.fit(x, np.column_stack([y, x[:, 0]]), bounds=[(0, 1)] * 3, outliers="keep")
    assert len(model.outputs[0].posterior.weights) < len(x)
    front = jf.dense_front(model, candidates=x[:30])
    assert jf.choose(front, weights={"y1": 1}).rests_on == {"y1": lonely}
    assert carrying_rows(model, x[lonely])["y1"][1] == pytest.approx(jf.cross_validate(model).mean[lonely, 0], abs=1e-3)
    assert not carrying_rows(model, x[-1])
