"""The logs of Optuna and Ax: what they state is honoured, or else refused."""

import numpy as np
import optuna
import pandas as pd
import pytest

import jaxfront as jf
from jaxfront.tables.dataset import Dataset

optuna.logging.set_verbosity(optuna.logging.ERROR)


@pytest.fixture
def unfitted(monkeypatch):
    """`fit_table`, stopped before the fit."""
    monkeypatch.setattr(Dataset, "fit", lambda dataset, start: dataset)
    return jf.fit_table


def optimized(objective, trials=25):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, n_trials=trials)
    return study


@pytest.fixture(scope="module")
def study():
    def objective(trial):
        rate, depth = trial.suggest_float("rate", 1e-4, 1, log=True), trial.suggest_int("depth", 1, 8)
        trial.suggest_categorical("norm", [None, "l2"])
        trial.suggest_float("drop", 0, 0.3, step=0.1)
        if trial.number == 3:
            raise optuna.TrialPruned
        return np.inf if trial.number == 5 else depth - np.log(rate), depth + np.log(rate)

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
        "drop": jf.Real(0, 0.3, step=0.1),
    }
    assert (model.objectives, model.maximize.tolist()) == (("time", "accuracy"), [False, True])
    assert model.notes == (
        "Skipped 1 row (3): the trial did not complete.",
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


def test_the_choice_none_is_a_label_in_predictions_and_in_enqueued_trials(study):
    model = jf.fit_table(study)
    np.testing.assert_allclose(jf.predict_mean(model, model.x)[:, 1], model.y[:, 1], atol=0.05)
    again = optuna.create_study()
    for settings in model.space.records(model.x[:3]):
        again.enqueue_trial(settings)
    assert [again.ask(study.trials[0].distributions).params for _ in range(3)] == [t.params for t in study.trials[:3]]


def test_a_loop_over_points_to_measure_gives_their_settings(study):
    space = {"rate": jf.Real(1e-4, 1, log=True), "depth": jf.Integer(1, 8), "norm": [None, "l2"]}
    points = jf.space_filling(space, 4)
    again = optuna.create_study()
    for point in points:
        again.enqueue_trial(dict(zip(space, point, strict=True)))
    distributions = {name: study.trials[0].distributions[name] for name in space}
    asked = [again.ask(distributions).params for _ in range(4)]
    assert asked == points.to_dict("records")
    assert list(pd.concat([points, points])) == list(space)
    assert list(jf.space_filling(space, 2, pending=asked[:2])) == list(points)[2:]


def test_a_blank_in_an_export_is_the_choice_none_only_if_that_is_stated(study, unfitted):
    roles = {"parameters": "params_*", "minimize": "time"}
    with pytest.raises(ValueError, match=r"'params_norm' has no value.*state the labels"):
        unfitted(study.trials_dataframe(), **roles)
    found = unfitted(study.trials_dataframe(), **roles, space={"norm": [None, "l2"]})
    assert found.table["norm"].tolist() == [trial.params["norm"] for trial in study.trials if trial.number != 3]


def floored(trial):
    u = trial.suggest_float("u", 0, 1)
    trial.set_constraint("floor", 0.6 - u)
    return (u - 0.5) ** 2


def test_a_studys_constraint_holds_on_the_front():
    front = jf.dense_front(jf.fit_table(optimized(floored)))
    assert front.x[0, 0] == pytest.approx(0.6, abs=0.005)


def test_constraints_of_both_forms_come_with_a_study_and_its_export(unfitted, tmp_path):
    study = optimized(floored, 3)
    listed = optuna.create_study()
    for trial in study.trials:
        trial.system_attrs = {"constraints": (np.float64(0.6 - trial.params["u"]), -1e-05)}
        listed.add_trial(trial)
    expected = [0.6 - trial.params["u"] for trial in study.trials]
    for source, count in ((study, 1), (listed, 2)):
        source.trials_dataframe().to_csv(tmp_path / "trials.csv")
        for table in (source, source.trials_dataframe(), tmp_path / "trials.csv"):
            found = unfitted(table, parameters="u", minimize="value", constraints=jf.AtMost("u", 0.9))
            own, *logged = found.constraints
            assert (own.value, logged) == (0.9, [jf.AtMost(name, 0) for name in found.outputs[1:]])
            np.testing.assert_allclose([found.table[c.column] for c in logged], [expected, [-1e-05] * 3][:count])


@pytest.mark.parametrize("violation", [lambda u: max(0, 0.6 - u), lambda u: np.inf if u < 0.6 else -1])
def test_a_constraint_that_is_zero_when_met_or_infinite_when_not_holds_too(violation):
    def objective(trial):
        u = trial.suggest_float("u", 0, 1)
        trial.set_constraint("floor", violation(u))
        return (u - 0.5) ** 2

    assert 0.6 <= jf.dense_front(jf.fit_table(optimized(objective))).x.item() < 0.7


def test_a_range_that_depends_on_other_parameters_is_refused_but_one_that_was_widened_is_not(unfitted):
    def shares(trial):
        return trial.suggest_float("b", 0, 1 - trial.suggest_float("a", 0, 1))

    def branches(trial):
        return trial.suggest_float("b", 0, 1 if trial.suggest_categorical("a", ["sgd", "adam"]) == "sgd" else 0.1)

    for objective in (shares, branches):
        with pytest.raises(ValueError, match="range of 'b' differs from trial to trial"):
            unfitted(optimized(objective))
    assert unfitted(optimized(shares), space={"b": (0, 1)}).space["b"] == jf.Real(0, 1)
    assert unfitted(optimized(branches), where="a=adam").space["b"] == jf.Real(0, 0.1)
    widened = optimized(lambda trial: trial.suggest_float("b", 0, 1 + trial.number // 10))
    assert unfitted(widened).space["b"] == jf.Real(0, 3)


def test_a_conditional_parameter_is_refused_and_a_branch_stays_in_its_branch(unfitted):
    def objective(trial):
        rate = trial.suggest_float("rate", 0, 1)
        if trial.suggest_categorical("solver", ["sgd", "adam"]) == "sgd":
            return rate + trial.suggest_float("momentum", 0, 1)
        return rate

    study = optimized(objective)
    for table, roles in ((study, {}), (study.trials_dataframe(), {"parameters": "params_*", "minimize": "value"})):
        with pytest.raises(ValueError, match=r"momentum' has no value in the completed trials.*one branch"):
            unfitted(table, **roles)
    assert len(unfitted(study, parameters=["rate", "solver"]).table.rows) == 25
    assert unfitted(study, where="solver=adam").space.kinds == (jf.Real(0, 1), jf.Categorical(["adam"]))
    for where in ("solver=sgd", "momentum!="):
        assert unfitted(study, where=where).space.kinds == (jf.Real(0, 1), jf.Categorical(["sgd"]), jf.Real(0, 1))


def test_steps_are_kept_and_one_that_changes_is_refused(unfitted):
    study = optimized(lambda t: t.suggest_int("n", 8, 16384, step=8) + t.suggest_float("x", 0, 9, step=0.001))
    assert unfitted(study).space.kinds == (jf.Integer(8, 16384, step=8), jf.Real(0, 9, step=0.001))
    study.optimize(lambda t: t.suggest_int("n", 4, 20, step=8) + t.suggest_float("x", 0, 9, step=0.001), n_trials=1)
    with pytest.raises(ValueError, match="step of 'n' changes"):
        unfitted(study)


def test_running_and_enqueued_trials_are_pending():
    study = optimized(lambda trial: (trial.suggest_int("n", 0, 26) - 13) ** 2, 0)
    distributions = {"n": optuna.distributions.IntDistribution(0, 26)}
    for n in sorted(set(range(27)) - {2, 12, 13, 14}):
        study.add_trial(optuna.trial.create_trial(params={"n": n}, distributions=distributions, value=(n - 13) ** 2))
    study.enqueue_trial({"n": 13})
    study.ask(distributions)
    study.ask()
    study.enqueue_trial({"n": 12})
    model = jf.fit_table(study)
    assert model.settings[~model.measured].ravel().tolist() == [13, 12]
    assert sorted(jf.suggest(model, 2).ravel()) == [2, 14]


def test_the_states_of_an_ax_table_count(unfitted):
    frame = pd.DataFrame(
        {
            "trial_index": range(4),
            "trial_status": ["COMPLETED", "FAILED", "COMPLETED", "RUNNING"],
            "loss": [1, 99, 3, 7],
            "x1": [0.1, 0.2, 0.3, 0.4],
        }
    )
    table = unfitted(frame, parameters="x*", minimize="loss").table
    np.testing.assert_array_equal(table.columns, [[0.1, 0.3, 0.4], [1, 3, np.nan]])
    assert table.notes[0] == "Skipped 1 row (1): the trial did not complete."
