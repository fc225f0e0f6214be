import re
from dataclasses import replace

import numpy as np
import pytest

import jaxfront as jf
from jaxfront.report import make_analysis
from jaxfront.report.verdict import verdict_of
from jaxfront.report.words import front_warnings, robustness_remark


def test_the_summary_gives_the_verdict_then_the_setting_then_what_to_expect(q_model):
    analysis = make_analysis(q_model, size=101, perturbation=0.1)
    summary = analysis.summary()
    assert summary.startswith("The measurements support this setting.")
    np.testing.assert_allclose(analysis.choice.x, 0.5, atol=0.01)
    # At x = ½, x² changes by δ + δ², whose root mean square is about the perturbation.
    assert summary.index("Recommended setting") < summary.index("What to expect") < summary.index("y1 by ±0.1")
    assert "guess" not in summary


def test_an_imprecision_that_nobody_stated_is_called_a_guess(q_analysis):
    assert "is a guess" in q_analysis.summary()


def test_one_objective_gives_the_best_setting_and_no_front(q_data):
    summary = make_analysis(jf.fit(q_data[0], q_data[1][:, 0])).summary()
    assert "the best setting" in summary
    assert not re.search("front|knee|balance", summary, re.IGNORECASE)


def test_options_reach_the_front_the_robustness_and_the_choice(q_model):
    analysis = make_analysis(q_model, size=201, tolerance=0.5, at_most={"y2": 0.04}, weights={"y1": 1})
    assert len(analysis.front) == 201
    np.testing.assert_array_equal(analysis.robustness.tolerance, 0.5)
    np.testing.assert_allclose(analysis.choice.x, 0.8, atol=0.01)
    assert analysis.choice.score == pytest.approx(analysis.robustness.score[analysis.choice.index])
    assert "The chance that it meets all the limits is" in analysis.summary()
    np.testing.assert_allclose([analysis.window.low, analysis.window.high], [[0.8], [1.2]], atol=0.01)
    np.testing.assert_array_equal(make_analysis(q_model, fixed={"x1": 0.25}).front.x, [[0.25]])


def test_limits_that_nothing_meets_recommend_nothing(q_model):
    analysis = make_analysis(q_model, size=101, at_most={"y1": -1})
    assert analysis.verdict.trust == "no"
    assert analysis.window is None
    assert analysis.summary().startswith("No setting is recommended: none meets what was asked.")
    assert "Best measured rows" in analysis.summary()


def test_a_useless_model_recommends_nothing(useless_analysis):
    assert useless_analysis.verdict.trust == "no"
    assert useless_analysis.local_sensitivity is None
    for words in ("cannot predict 'y1' or 'y2'", "No setting is recommended", "Best measured rows"):
        assert words in useless_analysis.summary()


def test_the_costly_parts_are_computed_once_when_first_used(q_model):
    analysis = make_analysis(q_model, size=101)
    analysis.summary()
    assert not {"robustness", "window", "uncertainty", "sensitivity", "local_sensitivity"} & set(vars(analysis))
    assert analysis.sensitivity is analysis.sensitivity


def test_rows_go_by_their_labels_and_pending_ones_are_left_out(q_data):
    y = np.where(q_data[0] == 0.5, np.nan, q_data[1])
    model = replace(jf.fit(q_data[0], y), row_labels=np.arange(100, 125))
    assert set(re.findall(r"row (\d+)", make_analysis(model, size=101, nearest=2).summary())) == {"111", "113"}


def test_the_table(q_analysis):
    table = q_analysis.to_frame()
    assert ",".join(table) == "x1,y1,y2,y1 std,y2 std,y1 spread,y2 spread,robustness,confidence,supported"
    np.testing.assert_array_equal(table["robustness"], q_analysis.robustness.score)


def test_each_doubt_lowers_the_verdict(q_analysis):
    model = q_analysis.model
    choice = q_analysis.choice
    check = q_analysis.validation
    first, second = model.outputs
    slip = first._replace(outliers=np.array([3]), expected=np.array([1.0]), outliers_kept=np.array([False]))
    # The true value is known well, but single runs cover most of the 0 to 4 that was measured.
    scattered = choice.columns[0]._replace(run_low=-1.0, run_high=1.5)
    doubts = {
        "suspicious": (replace(model, outputs=(slip, second)), choice, check),
        "did not settle": (replace(model, outputs=(first._replace(converged=False), second)), choice, check),
        "too narrow": (model, choice, replace(check, coverage=np.array([0.95, 0.6]))),
        "anything from -1.0 to 1.5": (model, replace(choice, columns=(scattered, choice.columns[1])), check),
    }
    for words, parts in doubts.items():
        verdict = verdict_of(*parts)
        assert verdict.trust == "partly"
        assert words in verdict.headline


@pytest.mark.parametrize(("beyond", "words"), [((), "is not one of those"), (("y1",), "is one of those")])
def test_a_promise_beyond_the_measurements_is_a_warning_that_places_the_recommendation(q_analysis, beyond, words):
    front = replace(q_analysis.front, y=q_analysis.front.y - [0.3, 0])
    (warning,) = front_warnings(replace(q_analysis.choice, front=front, beyond_measured=beyond))
    assert warning.startswith("Take care")
    assert words in warning


@pytest.mark.parametrize(
    ("index", "confidence", "words"),
    [([80, 82], [1, 1], "equally robust"), ([80, 82], [0.2, 0.9], "mostly follow"), ([9, 81], [1, 1], "0.10 to 0.90.")],
)
def test_the_remark_on_the_scores(q_analysis, index, confidence, words):
    index = np.array(index)
    confidence = np.array(confidence)
    score = index / 90 * confidence
    steady = replace(q_analysis.robustness, index=index, confidence=confidence, score=score, supported=index > 0)
    assert words in robustness_remark(steady)
