import io
import json
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given

import jaxfront as jf
from jaxfront import testing

FORMAT_1 = Path(__file__).with_name("fixtures") / "format-1.npz"


def assert_same_model(found, expected):
    assert repr(found) == repr(expected)
    assert (found.space, found.constraints, found.sources) == (expected.space, expected.constraints, expected.sources)
    np.testing.assert_array_equal(found.y, expected.y)
    intervals = [jf.predict(model, expected.x).interval(noise=True) for model in (found, expected)]
    np.testing.assert_array_equal(*intervals)


@given(model=testing.models(space=testing.spaces(parameters=1)))
def test_a_loaded_model_predicts_the_same(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model"
    jf.save(model, path)
    assert_same_model(jf.load(path), model)


def test_format_1_opens_whole(tmp_path):
    """The fixture has every kind of parameter and constraint, a link, a formula and a constrained column."""
    model = jf.load(FORMAT_1)
    assert model.parameters == ("temp", "dose", "passes", "level", "catalyst")
    assert model.space["catalyst"] == jf.Categorical(["None", "P1"])
    assert [str(c) for c in model.constraints] == ["heat <= 9", "passes >= 2", "1·temp + 2·passes <= 110"]
    expected = np.array(json.loads(FORMAT_1.with_suffix(".json").read_text()))
    prediction = jf.predict(model, model.x[:3])
    np.testing.assert_allclose([prediction.mean, prediction.std, *prediction.interval(noise=True)], expected, rtol=1e-6)
    np.testing.assert_allclose(
        prediction.mean[:, 1], model.x["dose"][:3] ** 0.5 * (1 + (model.x["catalyst"][:3] == "P1"))
    )
    jf.save(model, tmp_path / "again.npz")
    assert_same_model(jf.load(tmp_path / "again.npz"), model)


@pytest.mark.parametrize("kind", ["exact", "sparse", "float32"])
def test_format_1_predicts_as_it_did(kind, tmp_path):
    expected = json.loads(FORMAT_1.with_name("format-1-expected.json").read_text())[kind]
    model = jf.load(FORMAT_1.with_name(f"format-1-{kind}.npz"))
    assert (model.summary().splitlines()[0], model.precision) == (expected["summary"], expected["precision"])
    assert [len(output.posterior.weights) for output in model.outputs] == expected["centres"]
    assert [model.x.sum(), np.nansum(model.y)] == pytest.approx([expected["sum_x"], expected["sum_y"]])
    prediction = jf.predict(model, expected["x"])
    found = [prediction.mean, prediction.std, *prediction.interval(noise=True)]
    tolerance = 1e-4 if kind == "float32" else 1e-8
    np.testing.assert_allclose(found, [expected["mean"], expected["std"], *expected["interval"]], atol=tolerance)
    jf.save(model, tmp_path / "again.npz")
    assert_same_model(jf.load(tmp_path / "again.npz"), model)
    assert jf.fit(model.x[:30], model.y[:30], start=model).converged


def test_format_2_opens_whole():
    model = jf.load(FORMAT_1.with_name("format-2.npz"))
    assert [outlier.row for outlier in model.outliers] == [3]
    np.testing.assert_array_equal(model.failed, model.x[:, 0] > 0.85)
    found = jf.predict(model, [[0.2, 0.3], [0.9, 1.4]])
    expected = json.loads(FORMAT_1.with_name("format-2.json").read_text())
    np.testing.assert_allclose([found.mean, found.std, found.noise_std, *found.interval(noise=True)], expected, 1e-6)


def test_format_2_keeps_outliers_failures_and_varying_noise(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.random((60, 2))
    y = x + 0.05 * rng.standard_normal((60, 2))
    y[3, 0] = 50
    y[x[:, 0] > 0.9, 1] = -999
    model = jf.fit(x, y, noise="varying", noise_std=[None, np.full(60, 0.01)], space={"x1": jf.Real(0, 1, step=0.001)})
    jf.save(model, tmp_path / "model.npz")
    loaded = jf.load(tmp_path / "model.npz")
    assert_same_model(loaded, model)
    assert (loaded.outliers, loaded.options, loaded.highest_risk) == (model.outliers, model.options, model.highest_risk)
    assert [outlier.row for outlier in loaded.outliers] == [3]
    np.testing.assert_array_equal(loaded.failed, x[:, 0] > 0.9)
    np.testing.assert_array_equal(loaded.outputs[1].stated_noise, 0.01)


def test_a_formula_is_saved_as_data(q_data, tmp_path):
    model = jf.fit(*q_data, known={"cost": lambda p: jnp.where(p["x1"] > 0, p["x1"] ** 3, jnp.inf > 0)})
    jf.save(model, tmp_path / "model.npz")
    assert_same_model(jf.load(tmp_path / "model.npz"), model)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def changed(**arrays):
    with np.load(FORMAT_1) as saved:
        np.savez(buffer := io.BytesIO(), **{**saved, **arrays})
    return buffer.getvalue()


def test_damaged_foreign_and_newer_files(tmp_path):
    whole, path, trapped = FORMAT_1.read_bytes(), tmp_path / "model.npz", tmp_path / "ran"
    np.savez(foreign := io.BytesIO(), weights=np.ones(3))
    flipped = whole[: len(whole) // 2] + bytes(200) + b"\xff" * 200 + whole[len(whole) // 2 + 400 :]
    damaged = [b"", b"a,b\n1,2\n", whole[:-100], flipped, foreign.getvalue(), changed(array2=np.zeros((2, 2)))]
    damaged += [changed(description=np.array(Trap(trapped))), changed(description='{"record": "eval", "fields": {}}')]
    for content in damaged:
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged, or is not a model"):
            jf.load(path)
    assert not trapped.exists()
    path.write_bytes(changed(jaxfront_format=3))
    with pytest.raises(ValueError, match=r"format 3.*Upgrade jaxfront"):
        jf.load(path)
