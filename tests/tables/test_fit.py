import numpy as np
import optuna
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


@pytest.fixture(scope="module")
def study():
    def objective(trial):
        rate, depth = trial.suggest_float("rate", 1e-4, 1, log=True), trial.suggest_int("depth", 1, 8)
        trial.suggest_categorical("norm", [None, "l2"])
        trial.suggest_float("drop", 0, 0.3, step=0.1)
        if trial.number == 3:
            raise optuna.TrialPruned
        return np.inf if trial.number == 5 else depth - np.log(rate), depth + np.log(rate)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(directions=["minimize", "maximize"], sampler=optuna.samplers.RandomSampler(0))
    with pytest.warns(optuna.exceptions.ExperimentalWarning):
        study.set_metric_names(["time", "accuracy"])
    study.optimize(objective, n_trials=20)
    return study


def test_an_optuna_study_brings_its_space_and_directions(study):
    model = jf.fit_table(study)
    assert dict(zip(model.parameters, model.space.kinds, strict=True)) == {
        "rate": jf.Real(1e-4, 1, log=True),
        "depth": jf.Integer(1, 8),
        "norm": jf.Categorical([None, "l2"]),
        "drop": jf.Levels([0, 0.1, 0.2, 0.3]),
    }
    assert (model.objectives, model.maximize.tolist()) == (("time", "accuracy"), [False, True])
    assert model.notes == (
        "Skipped 1 row (3): the trial is not COMPLETE.",
        "Took 'time' as not measured in 1 row (5): infinite.",
    )
    done = [trial for trial in study.trials if trial.number != 3]
    np.testing.assert_array_equal(model.y[:, 1], [trial.values[1] for trial in done])
    labels = model.space.columns(model.settings)["norm"]
    assert labels.tolist() == [trial.params["norm"] for trial in done]


def test_an_exported_study_is_matched_by_name(study, tmp_path):
    study.trials_dataframe().to_csv(tmp_path / "trials.csv")
    model = jf.fit_table(tmp_path / "trials.csv", parameters=["rate", "depth"], minimize="time", maximize="accuracy")
    assert model.parameters == ("params_rate", "params_depth")
    assert dict(zip(model.objectives, model.maximize, strict=True)) == {"values_time": False, "values_accuracy": True}
    times = model.y[:, model.objectives.index("values_time")]
    assert (len(times), times[0]) == (19, study.trials[0].values[0])
