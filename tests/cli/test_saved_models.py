import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxfront as jf


@pytest.fixture
def saved(q_model, tmp_path):
    """A file of y1 = x1² and y2 = (x1 − 1)²."""
    jf.save(q_model, tmp_path / "model.npz")
    return "model.npz"


def rows(text):
    return pd.read_csv(io.StringIO(text))


def test_predictions_are_the_librarys_with_the_chance_of_any_limit(run, saved, q_model):
    Path("try.csv").write_text("Note;X1\na;0,5\nb;1,5\nc;40\n")
    status, out, err = run("predict", saved, "try.csv", "--at-most", "Y1=1")
    table = rows(out)
    expected = jf.predict(q_model, [0.5, 1.5, 40])
    assert (status, list(table)[:4]) == (0, ["x1", "y1", "y1 std", "y1 low"])
    np.testing.assert_allclose(table[["y1", "y2"]], expected.mean, atol=1e-6)
    np.testing.assert_allclose(table["y2 next high"], expected.interval(noise=True)[1][:, 1], atol=1e-4)
    assert table["probability"][:2].round(3).tolist() == [1, 0]
    assert table["supported"].tolist() == [True, True, False]
    assert "1 of 3 settings" in err


@pytest.mark.slow
def test_suggest_takes_a_model_under_any_name_and_further_limits(run, saved):
    Path(saved).rename("fitted")
    status, out, err = run("suggest", "fitted", "--at-least", "x1=0.7", "--count", "2", "--level", "0.9")
    assert status == 0
    assert rows(out)["x1"].between(0.7, 1.01).all()
    assert "2: y1 = " in err


def test_a_limit_replaces_the_models_own_on_that_side(run, q_model):
    jf.save(jf.fit(q_model.x, q_model.y, constraints=jf.Between("y1", 0.1, 0.2)), "tight.npz")
    Path("try.csv").write_text("x1\n0.1\n0.9\n")
    assert rows(run("predict", "tight.npz", "try.csv", "--at-most", "y1=1")[1])["probability"].round().tolist() == [
        0,
        1,
    ]


@pytest.mark.slow
def test_analyze_takes_the_model_in_its_own_folder_unless_it_would_change_it(run, saved):
    status, out, _ = run("analyze", saved, "-o", ".", "--at-most", "y2=0.04", "--weights", "y1=1")
    assert (status, "x1 = 0.8" in out, jf.load(saved).constraints) == (0, True, ())
    status, _, err = run("analyze", saved, "-o", ".", "--at-most", "x1=0.5")
    assert (status, "would overwrite" in err) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["analyze", "model.npz", "--maximize", "y1"], "fitted already. --maximize needs the table"),
        (["suggest", "model.npz", "--failed"], "--failed needs the table"),
        (["suggest", "model.npz", "--at-most", "purity=1"], "'purity' matches none"),
        (["suggest", "model.npz", "--at-most", "y1=1", "--at-least", "y1=2"], "Are they swapped?"),
        (["predict", "try.csv", "model.npz"], "try.csv is not a saved model"),
        (["predict", "model.npz", "try.csv"], "In the settings:"),
        (["predict", "none.npz", "try.csv"], "none.npz"),
    ],
)
def test_a_mistake_is_one_line(run, saved, arguments, message):
    Path("try.csv").write_text("dose\n1\n")
    status, out, err = run(*arguments)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_predict_names_settings_that_break_a_limit_on_the_parameters(run, saved):
    Path("try.csv").write_text("x1\n0.1\n0.9\n")
    assert "1 of 2 settings do not keep to x1 <= 0.5" in run("predict", saved, "try.csv", "--at-most", "x1=0.5")[2]
    assert run("predict", saved, "try.csv")[2] == ""


def test_the_risk_of_failure_is_one_column_from_0_to_1(run, q_data):
    x, y = q_data
    jf.save(jf.fit(x, np.where(x > 1.5, -999, y), failed=[-999]), "failing.npz")
    pd.DataFrame({"x1": np.linspace(-1, 2, 101)}).to_csv("try.csv", index=False)
    (risk,) = rows(run("predict", "failing.npz", "try.csv")[1]).filter(like="risk").to_numpy().T
    assert 0 <= risk.min() <= risk[0] < 0.1
    assert 0.9 < risk[-1] <= risk.max() <= 1
