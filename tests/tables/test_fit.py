import numpy as np
import pandas as pd
import pytest

import jaxfront as jf


@pytest.fixture
def runs(q_data):
    x, y = q_data
    return pd.DataFrame({"Run": range(25), "Yield": -y[:, 1], "Dose": x[:, 0], "Cost": y[:, 0], "Cost SD": 0.01})


def test_a_file_gives_the_model_of_its_arrays(runs, tmp_path):
    runs.to_csv(tmp_path / "runs.csv", sep=";", decimal=",", index=False)
    model = jf.fit_table(tmp_path / "runs.csv", parameters=["dose"], minimize=["cost"], maximize=["yield"])
    direct = jf.fit(runs[["Dose"]], runs[["Yield", "Cost"]], maximize=[True, False])
    assert (model.parameters, model.objectives) == (("Dose",), ("Yield", "Cost"))
    assert model.maximize.tolist() == [True, False]
    np.testing.assert_array_equal(jf.predict_mean(model, runs), jf.predict_mean(direct, runs))


def test_formulas_constraints_limits_and_noise_reach_the_model(runs):
    model = jf.fit_table(
        runs,
        parameters="dose",
        maximize="yield",
        minimize=["price", "dose"],
        known={"Price": lambda p: 3 * p["dose"]},
        constraints=jf.AtMost("cost", 0.25),
        limits={"yield": (None, 0)},
        noise_std={"cost": "cost sd"},
    )
    assert model.objectives == ("Yield", "Dose", "Price")
    assert [output.name for output in model.outputs] == ["Yield", "Cost"]
    assert model.constraints == (jf.AtMost("Cost", 0.25),)
    assert model.outputs[1].noise_std >= 0.0099
    assert jf.predict(model, [1.0]).interval()[1][0, 0] <= 0
    np.testing.assert_allclose(jf.predict_mean(model, [0.5])[0], [-0.25, 0.5, 1.5], atol=0.02)


def test_coded_levels_are_real_and_other_round_levels_are_named():
    levels = np.tile([-1, 0, 1], 8)
    design = pd.DataFrame({"a": levels, "temp": 85 + 5 * np.sort(levels), "y": np.arange(24.0)})
    model = jf.fit_table(design, parameters=["a", "temp"], minimize="y")
    assert model.space.kinds == (jf.Real(-1, 1), jf.Integer(80, 90))
    (note,) = model.notes
    assert "Only whole numbers are tried for 'temp'" in note
    stated = jf.fit_table(design, parameters=["a", "temp"], minimize="y", space={"a": jf.Integer, "temp": jf.Integer})
    assert (stated.space["a"], stated.notes) == (jf.Integer(-1, 1), ())


def test_a_table_of_replicates_that_predicts_nothing_is_told_to_try_new_settings():
    x = np.repeat(np.linspace(0, 1, 6), 4)
    y = np.repeat([3, 0, 2, 3, 0, 2], 4) + np.random.default_rng(0).normal(0, 0.1, 24)
    (warning,) = jf.fit(x, y).warnings
    assert "24 rows repeat only 6 settings" in warning
