import re
from dataclasses import replace

import numpy as np
import pytest

import jaxfront as jf
from jaxfront.report import make_analysis
from jaxfront.report.words import robustness_remark, verdict_of


def test_the_summary_gives_the_verdict_then_the_setting_with_its_spread_before_the_score(q_model):
    analysis = make_analysis(q_model, size=101, perturbation=0.1)
    summary = analysis.summary()
    assert summary.startswith("The model can be trusted")
    np.testing.assert_allclose(analysis.choice.x, 0.5, atol=0.01)
    # At x = ½, x² changes by δ + δ², whose root mean square is about the perturbation.
    assert summary.index("Recommended setting") < summary.index("±0.1 from imprecise") < summary.index("score 0")
    assert f"score {analysis.choice.score:.2f} of 1" in summary


def test_options_reach_the_front_the_robustness_and_the_choice(q_model):
    analysis = make_analysis(q_model, size=201, tolerance=0.5, at_most={"y2": 0.04}, weights={"y1": 1})
    assert len(analysis.front) == 201
    np.testing.assert_array_equal(analysis.robustness.tolerance, 0.5)
    np.testing.assert_allclose(analysis.choice.x, 0.8, atol=0.01)
    assert analysis.choice.score == pytest.approx(analysis.robustness.score[analysis.choice.index])
    np.testing.assert_array_equal(make_analysis(q_model, fixed={"x1": 0.25}).front.x, [[0.25]])


def test_limits_that_nothing_meets_recommend_nothing(q_model):
    summary = make_analysis(q_model, size=101, at_most={"y1": -1}).summary()
    assert "No setting is recommended" in summary
    assert "Best measured rows" in summary


def test_a_useless_model_recommends_nothing(useless_analysis):
    assert useless_analysis.verdict.trust == "no"
    assert useless_analysis.local_sensitivity is None
    for words in ("cannot predict y1 or y2", "No setting is recommended", "Best measured rows"):
        assert words in useless_analysis.summary()


def test_the_costly_parts_are_computed_once_when_first_used(q_model):
    analysis = make_analysis(q_model, size=101)
    analysis.summary()
    assert not {"robustness", "uncertainty", "sensitivity", "local_sensitivity"} & set(vars(analysis))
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
    model, front, check = q_analysis.model, q_analysis.front, q_analysis.validation
    rough = replace(model, outputs=(model.outputs[0]._replace(r2=0.3), model.outputs[1]))
    doubts = {
        "only roughly": (rough, front, check),
        "too narrow": (model, front, replace(check, coverage=np.array([0.95, 0.6]))),
        "better than any measured": (model, replace(front, y=front.y - [1, 0]), check),
    }
    for words, parts in doubts.items():
        verdict = verdict_of(*parts)
        assert verdict.trust == "partly"
        assert [words in reason for reason in verdict.reasons] == [True]
    assert verdict_of(model, replace(front, supported=~front.supported), check).trust == "no"


@pytest.mark.parametrize(
    ("index", "confidence", "words"),
    [([80, 82], [1, 1], "equally robust"), ([80, 82], [0.2, 0.9], "mostly follow"), ([9, 81], [1, 1], "0.10 to 0.90.")],
)
def test_the_remark_on_the_scores(index, confidence, words):
    index, confidence, unused = np.array(index), np.array(confidence), np.ones((2, 1))
    steady = jf.Robustness(("y",), index, confidence, index / 90 * confidence, index > 0, unused, unused, unused, ())
    assert words in robustness_remark(steady)
