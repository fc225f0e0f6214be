"""Ordinary constraints and names, through the public calls."""

import io

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxfront as jf
from jaxfront.core.encoding import decode
from jaxfront.execution.tiling import run
from jaxfront.report import make_analysis
from jaxfront.space.parameters import every_value
from jaxfront.space.space import space_of


@pytest.fixture(scope="module")
def q_below_half(q_data):
    return jf.fit(*q_data, constraints=[jf.AtMost("x1", 0.5)])


@pytest.mark.parametrize("constraint", [jf.AtMost("Temp", 50), jf.Linear({"TEMP": -2}, at_least=-100)], ids=str)
def test_optimize_finds_a_constraints_parameter_in_any_case(constraint):
    def f(point):
        return [(point["temp"] - 40) ** 2, (point["temp"] - 100) ** 2]

    assert 45 < jf.optimize(f, {"temp": (30, 110)}, budget=7, constraints=[constraint]).x.max() <= 50


def test_optimize_counts_no_earlier_evaluation_that_breaks_a_constraint():
    start = [[0.9, 0.9], [0.2, 0.3]], [[0, 0], [1, 1]]
    constraint = jf.Linear({"x1": 1, "x2": 1}, at_most=1)
    result = jf.optimize(sum, [(0, 1)] * 2, budget=2, start=start, constraints=constraint, ref=[2, 2])
    assert result.hypervolumes.tolist() == [0, 1]


def test_two_nearly_parallel_equalities_leave_a_segment():
    space = dict.fromkeys("abc", (0, 100))
    constraints = [jf.Linear({"a": 1, "b": 1, "c": 1}, equals=100), jf.Linear({"a": 1, "b": 1.1, "c": 1.2}, equals=110)]
    x = jf.space_filling(space, 50, constraints=constraints)
    assert stats.kstest(x[:, 0] / 50, "uniform").statistic < 0.05
    y = np.column_stack([(x[:, 0] - 10) ** 2, (x[:, 0] - 30) ** 2])
    model = jf.fit(pd.DataFrame(x, columns=list(space)), y, space=space, constraints=constraints)
    front = jf.dense_front(model).x
    suggested = jf.suggest(model, 2)
    for a, b, c in (x.T, front.T, suggested.T):
        np.testing.assert_allclose([b, c], [100 - 2 * a, a], atol=1e-9)
    np.testing.assert_allclose(front[[0, -1], 0], [10, 30], atol=0.2)
    assert (np.abs(suggested[:, 0] - 20) < 10.2).all()
    np.testing.assert_allclose(jf.sensitivity(model, samples=1024).first, 1, atol=0.1)


@pytest.mark.parametrize(("kind", "parts"), [((0, 1), 6), (jf.Real(0, 1, step=0.01), 6), (jf.Real(0, 1, step=0.05), 3)])
def test_a_first_design_fills_the_inside_of_a_simplex(kind, parts):
    space = dict.fromkeys("abcdef"[:parts], kind)
    totals = jf.space_filling(space, 20, constraints=jf.Linear(dict.fromkeys(space, 1), at_most=1)).sum(axis=1)
    assert totals.max() <= 1 + 1e-12
    assert (totals < 0.9).mean() == pytest.approx(0.9**parts, abs=0.25)


@pytest.mark.parametrize(
    ("lots", "space", "constraints", "fixed"),
    [
        (["old", "new"], {}, [], {"lot": "new"}),
        ([0, 1], {}, [], {"lot": 1}),
        ([0, 1], {"lot": (0, 1)}, [jf.AtLeast("lot", 0.9)], None),
        ([0, 1], {"lot": (0.9, 1)}, [], None),
    ],
)
def test_rows_that_the_search_rules_out_set_no_bar(lots, space, constraints, fixed):
    x = pd.DataFrame({"x": np.tile(np.linspace(0, 1, 6), 2), "lot": np.repeat(lots, 6)})
    y = np.column_stack([(x.x - 0.3) ** 2, (x.x - 0.7) ** 2]) + np.repeat([0, 0.5], 6)[:, None]
    model = jf.fit(x, y, space=space, constraints=constraints)
    for pending in (None, {"x": [0.52], "lot": lots[:1]}):
        records = model.space.records(jf.suggest(model, 3, fixed=fixed, pending=pending))
        assert all(0.29 <= record["x"] <= 0.71 for record in records)


def test_a_value_fixed_where_no_row_lies_still_gets_a_good_suggestion(mop2_model):
    assert (np.abs(jf.suggest(mop2_model, 3, fixed={"x2": 0.3})[:, 0]) < 0.75).all()


def test_a_setting_that_the_search_rules_out_is_never_optimal(q_model, q_below_half, mop2_model):
    assert jf.front_uncertainty(q_below_half, draws=4).probability_optimal([0.4, 0.9]).tolist() == [1, 0]
    listed = jf.front_uncertainty(q_model, draws=4, candidates=[0.2, 0.4])
    assert listed.probability_optimal([0.4, 0.9]).tolist() == [1, 0]
    held = jf.front_uncertainty(mop2_model, draws=4, fixed={"x2": 0.3})
    assert held.probability_optimal([[0.3, 0.3], [0, 0]]).tolist() == [1, 0]


@pytest.mark.parametrize("kind", [np.linspace(0, 1, 11), jf.Real(0, 1, step=0.1)], ids=["levels", "steps"])
@pytest.mark.parametrize("typed", [np.arange(11) / 10, np.arange(11) * 0.1, np.float32(np.arange(11) / 10)])
def test_values_that_differ_by_rounding_are_one_setting(kind, typed):
    model = jf.fit(typed, np.column_stack([typed**2, (typed - 1) ** 2]), space={"x1": kind})
    with pytest.warns(UserWarning, match="used up"):
        assert not len(jf.suggest(model))


def test_names_are_found_in_any_spelling_and_order():
    x = np.random.default_rng(0).random((20, 2))
    y = x @ [1, 10]
    assert jf.predict(jf.fit(x, y), {"X2": 0.9, "X1": 0.1}).mean.item() == pytest.approx(9.1, abs=0.01)
    model = jf.fit(pd.DataFrame(x, columns=["Flow rate", "b"]), y)
    steady = jf.robustness(model, {"flow_rate": 0.5, "B": 0.5}, perturbation={"flow_rate": 0.1, "b": 0})
    assert steady.spread.item() == pytest.approx(0.1, rel=0.02)


def test_a_robust_front_keeps_the_options_that_are_not_given_again(q_data, q_model):
    options = {"perturbation": 0.5, "distribution": "uniform", "tolerance": 0.2, "samples": 256}
    front = jf.robust_front(q_model, candidates=q_data[0], **options)
    for change in ({"tolerance": 1.0}, {"perturbation": 0.1}):
        choice = jf.choose(front, **change)
        expected = jf.robustness(q_model, choice.x, **options | change)
        np.testing.assert_allclose([choice.score, *choice.spread], [*expected.score, *expected.spread[0]])


@pytest.mark.parametrize("precision", ["float64", "float32"])
@pytest.mark.parametrize(
    "kind",
    [
        jf.Integer(1, 1000, log=True),
        jf.Integer(3, 52),
        jf.Real(0.1, 30, step=0.1),
        jf.Levels([0.001, 0.01, 0.1, 0.3, 10, 700], log=True),
    ],
    ids=str,
)
def test_a_traced_search_sees_each_value_exactly(kind, precision):
    space = space_of([kind])
    values = every_value(kind)[:, None]
    decoded = run(decode, space.encoding, space.encode(values), precision=precision)
    np.testing.assert_array_equal(decoded, values.astype(precision))


def test_a_formula_with_a_threshold_has_the_same_value_in_the_search():
    n = np.array([1, 3, 30, 100, 300, 1000])
    known = {"cost": lambda p: p["x1"] + jnp.where(p["x1"] > 10, 1000, 0)}
    model = jf.fit(n, -np.log(n), space={"x1": jf.Integer(1, 1000, log=True)}, known=known)
    sure = jf.front_uncertainty(model, draws=4, region="bounds")
    assert sure.values([10, 11])[0, :, 1].tolist() == [10, 1011]
    assert jf.suggest(model, ref={"y1": 0, "cost": 500}, candidates=[2, 10, 11]).item() == 10


def test_an_inferred_log_scale_says_how_to_undo_it():
    table = pd.DataFrame({"dose": np.geomspace(0.01, 100, 12)}).assign(gain=lambda t: np.sqrt(t.dose))
    names = {"parameters": ["dose"], "maximize": ["gain"]}
    with pytest.raises(ValueError, match=r"inferred.*space=\{'dose': \(0, 100\)\}"):
        jf.predict(jf.fit_table(table, **names), [0])
    assert np.isfinite(jf.predict_mean(jf.fit_table(table, **names, space={"dose": (0, 100)}), [0])).all()


@pytest.mark.parametrize(("constraints", "expected"), [([], [850, 800, 710]), (jf.AtMost("x1", 4), [850, 540, 330])])
def test_the_best_measured_rows_of_one_objective_come_in_order(constraints, expected):
    y = np.array([540, 330, 120, 850, 200, 710, 800, 90])
    model = jf.fit(np.arange(8), y, maximize=True, constraints=constraints)
    analysis = make_analysis(model, at_most={"x1": 99}, min_robustness=1)
    assert analysis.choice.nearest["y1"].tolist() == expected
    assert b"Best measured rows" in analysis.summary().encode("cp1252")


def test_the_best_measured_rows_are_feasible_and_as_fixed(q_below_half):
    front = jf.dense_front(q_below_half)
    assert jf.choose(front, at_most={"y2": -1}, nearest=99).nearest["x1"].max() == 0.5
    held = jf.dense_front(q_below_half, fixed={"x1": 0.25})
    assert jf.choose(held, at_most={"y2": -1}).nearest["x1"].tolist() == [0.25]


def test_results_can_be_printed_to_a_windows_console(q_data):
    x, y = q_data
    constraints = [jf.AtLeast("y1", 0.01), jf.AtMost("y2", 9), jf.Linear({"x1": -2}, at_least=-3, at_most=3)]
    model = jf.fit(x, y, constraints=constraints)
    limits = {"at_least": {"y1": 0.1}, "at_most": {"y2": 0.5}}
    front = jf.dense_front(model, candidates=x)
    results = [model, front, jf.choose(front, min_robustness=0, **limits), jf.choose(front, at_most=-1)]
    results += [jf.perturbed(model, [0.5], **limits), jf.robustness(model, x), jf.sensitivity(model, samples=64)]
    results += [jf.cross_validate(model), jf.predict(model, x), jf.front_uncertainty(model, draws=4, candidates=x)]
    stream = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    print(*results, file=stream)
    stream.seek(0)
    assert "subject to y1 >= 0.01" in stream.read()
