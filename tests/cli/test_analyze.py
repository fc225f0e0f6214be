import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxfront as jf
from jaxfront.report import results

FILES = ["front.csv", "front.png", "model.npz", "report.html"]


def test_a_table_gives_a_summary_and_its_results(run, table):
    status, out, err = run("analyze", *table, "--at-least", "yield=-0.04", "--weights", "=cost=1")
    assert (status, err) == (0, "")
    assert "Dose: real, -1 to 2" in out
    assert "Dose = 0.8" in out
    folder = Path("jaxfront-results")
    assert sorted(path.name for path in folder.iterdir()) == FILES
    assert (folder / "front.png").read_bytes().startswith(b"\x89PNG")
    assert "runs.csv" in (folder / "report.html").read_text(encoding="utf-8")

    front = pd.read_csv(folder / "front.csv", converters=dict.fromkeys([1, 2], float))
    assert list(front)[:5] == ["Dose", "'=Cost", "Yield", "'=Cost std", "Yield std"]
    assert front["supported"].all()
    assert front["robustness"].between(0, 1).all()
    np.testing.assert_allclose(front["Dose"].iloc[[0, -1]], [0, 1], atol=0.02)
    np.testing.assert_array_equal(front.iloc[:, 1:3], jf.dense_front(jf.load(folder / "model.npz")).y)


def test_a_run_that_stops_leaves_every_earlier_result(run, table, monkeypatch):
    def stop(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(results, "page_text", stop)
    Path("out").mkdir()
    for name in FILES:
        Path("out", name).write_text("earlier")
    code, _, err = run("analyze", *table, "-o", "out")
    assert (code, err.count("\n")) == (1, 1)
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == dict.fromkeys(FILES, "earlier")


def test_the_table_is_never_overwritten(run, table):
    before = Path("runs.csv").rename("front.csv").read_bytes()
    status, _, err = run("analyze", "front.csv", *table[1:], "-o", ".")
    assert status == 1
    assert "would overwrite the table" in err
    assert Path("front.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["--parameters", "dosage"], "'dosage' matches none of the columns, which are 'Run', 'Dose'"),
        (["--region", "all"], "invalid choice: 'all'"),
        (["--frobnicate"], "unrecognized arguments"),
        (["-o", "runs.csv/out"], "is not a folder"),
        (["--where", "run>99"], "no row to use"),
        (["--real", "dose=2"], "is no range"),
        (["--real", "dose=2:1"], "in that order"),
        (["--integer", "dose=0:"], "needs both ends"),
        (["--integer", "dose", "--real", "dose=0:1"], "two kinds or ranges"),
        (["--limits", "yield"], "NAME=VALUE"),
        (["--limits", "yield=0:100"], "far outside its limits"),
        (["--noise", "yield=sd"], "'sd' matches none of the columns"),
        (["--constraint", "pressure<80"], "neither a column nor a sum"),
        (["--constraint", "dose=1"], "use --fixed"),
        (["--fixed", "dose=7"], "not in its space"),
        (["--fixed", "yield=1"], "matches none of the parameters"),
        (["--perturbation", "dose=much"], "not a plain number"),
        (["--encoding", "klingon"], "encoding klingon"),
        (["--seed", "-1"], "seed is -1"),
        (["--size", "0"], "size is 0"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(run, table, extra, message):
    status, _, err = run("analyze", *table, *extra)
    assert status in (1, 2)
    assert err.startswith("jaxfront: error: ")
    assert err.count("\n") == 1
    assert message in err
    assert [path.name for path in Path().iterdir()] == ["runs.csv"]


def test_the_recommendation_comes_before_the_slow_steps_and_each_note_once(run, table, monkeypatch):
    def stop(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(results, "page_text", stop)
    pd.read_csv("runs.csv").replace({"=Cost": {4.0: 400}}).to_csv("runs.csv", index=False)
    out = run("analyze", *table, "--at-most", "dose=0.3")[1]
    assert out.count("The other rows contradict") == 1
    assert out.index("Dose = 0.") < out.index("Writing the report...")
    assert "subject to Dose <= 0.3" in out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("goal", "least", "most"),
    [
        (["--target", "viscosity=65"], 0.47, 0.53),
        (["--constraint", "62<=viscosity<=68"], 0.4, 0.6),
        (["--maximize", "yield", "--at-most", "viscosity=65", "--level", "0.99"], 0.4, 0.495),
    ],
)
def test_specifications_with_a_day_that_cannot_be_set(run, goal, least, most):
    rng = np.random.default_rng(0)
    runs = pd.DataFrame({"dose": np.linspace(0, 1, 24), "day": ["Mon", "Tue"] * 12})
    runs["viscosity"] = 55 + 20 * runs.dose + np.resize([-0.2, 0.2], 24) + rng.normal(0, 0.2, 24)
    runs["yield"] = 50 + 30 * runs.dose + rng.normal(0, 0.2, 24)
    runs.to_csv("runs.csv", index=False)
    status, out, err = run("analyze", "runs.csv", "--parameters", "dose", "--uncontrolled", "day", *goal)
    assert (status, err, "day = " in out) == (0, "", False)
    assert pd.read_csv("jaxfront-results/front.csv")["dose"].between(least, most).all()
    Path("try.csv").write_text("dose\n0.5\n")
    predicted = run("predict", "jaxfront-results/model.npz", "try.csv")[1]
    assert pd.read_csv(io.StringIO(predicted))["viscosity"][0] == pytest.approx(65, abs=0.2)
