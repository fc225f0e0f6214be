"""The report as a file, and in headless Chromium."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxfront as jf
from jaxfront.report import make_analysis, write_report

SCRIPT = "</script><script>alert(1)</script>"
DOSE, KIND, COST, GAIN = "$dose$ <b>x</b>", "=kind", SCRIPT, "gain &amp; $^"
LABELS = ["<script>alert(2)</script>", "$a$", "=1+1"]
FLAGS = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
# Where plotly has drawn the clickable point of this index.
CENTRE = """(index) => {
  const trace = [...document.querySelectorAll("#front-chart .scatterlayer .trace")]
    .find((trace) => trace.__data__[0].trace.customdata?.includes(index));
  const place = trace.__data__[0].trace.customdata.indexOf(index);
  const box = trace.querySelectorAll(".point")[place].getBoundingClientRect();
  return [box.x + box.width / 2, box.y + box.height / 2];
}"""


def test_the_page_of_a_useless_model_says_so_first_and_shows_no_findings(useless_analysis, tmp_path):
    write_report(useless_analysis, tmp_path / "new" / "report.html", title=SCRIPT)
    page = (tmp_path / "new" / "report.html").read_text(encoding="utf-8")
    assert re.findall(r'<section id="(\w+)"', page) == [
        "verdict",
        "recommendation",
        "front",
        "validation",
        "assumptions",
    ]
    assert page.index("Do not trust the model") < page.index("No setting is recommended")
    assert SCRIPT not in page
    data = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])
    np.testing.assert_allclose(data["columns"][1]["front"], useless_analysis.front.y[:, 1])
    assert all(point["warning"][0].startswith("Not supported") for point in data["points"])


def test_a_failure_keeps_the_old_page(useless_analysis, tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(ValueError, match="perturbation"):
        write_report(replace(useless_analysis, perturbation=-1), path)
    with pytest.raises(TypeError, match="Expected an Analysis"):
        write_report(useless_analysis.model, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH.")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=[f"--{flag}" for flag in FLAGS.split()])


@pytest.fixture
def opened(browser, tmp_path):
    """Opens the report of an analysis offline. Any request, dialog, error or warning fails the test."""
    context, faults, path = browser.new_context(offline=True), [], tmp_path / "report.html"
    page = context.new_page()
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))

    def open_report(analysis, **options):
        write_report(analysis, path, **options)
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    context.close()
    assert faults == []


def click(page, index):
    page.locator("#front-chart").scroll_into_view_if_needed()
    # Plotly takes two clicks within 300 ms for a double click, and a click goes to the point last hovered over.
    page.wait_for_timeout(500)
    page.mouse.move(*page.evaluate(CENTRE, index))
    page.wait_for_selector(f"#front-chart .hovertext:has-text('Point {index + 1},')")
    page.mouse.down()
    page.mouse.up()
    page.wait_for_selector(f"#picked-number:text-is('{index + 1}')")


def shown(page, field):
    return page.locator(f"#picked [data-field={field}]").all_text_contents()


def numbers(page, field):
    return [float(part) for text in shown(page, field) for part in text.strip("±").split(" to ")]


@pytest.mark.slow
def test_a_click_on_a_point_shows_that_point(opened, q_model):
    analysis = make_analysis(q_model, size=21)
    page, front, steady = opened(analysis), analysis.front, analysis.robustness
    assert page.locator("#picked-tag").text_content() == "recommended"
    recommended = page.locator("#recommendation").inner_text()
    for i in (3, 17):
        click(page, i)
        np.testing.assert_allclose(numbers(page, "setting"), front.x[i], rtol=1e-3)
        np.testing.assert_allclose(numbers(page, "value"), front.y[i], rtol=1e-3)
        np.testing.assert_allclose(
            numbers(page, "interval"), np.ravel(jf.predict(q_model, front.x[i]).interval(), "F"), rtol=1e-3
        )
        np.testing.assert_allclose(numbers(page, "spread"), steady.spread[i], rtol=0.05)
        assert shown(page, "score") + shown(page, "confidence") == [
            f"{steady.score[i]:.2f}",
            f"{steady.confidence[i]:.2f}",
        ]
    page.locator("#slider").press("Home")
    np.testing.assert_allclose(numbers(page, "value"), front.y[0], rtol=1e-3)
    assert page.locator("#recommendation").inner_text() == recommended


@pytest.mark.slow
def test_names_and_labels_stay_text(opened):
    dose, kind = np.geomspace(0.01, 10, 30), np.arange(30) % 3
    table = {DOSE: dose, KIND: np.array(LABELS)[kind], COST: np.log(dose) + kind, GAIN: np.log(dose) + 3 * kind**0.5}
    model = jf.fit_table(pd.DataFrame(table), parameters=[DOSE, KIND], minimize=[COST], maximize=[GAIN])
    page = opened(make_analysis(model, size=20), title=SCRIPT)
    assert page.title() == page.locator("h1").text_content() == SCRIPT
    assert page.locator("script").count() == 3
    assert page.locator("#horizontal option").all_text_contents() == [COST, GAIN, DOSE, KIND]
    assert page.locator("#front-chart .xtitle").text_content() == f"{COST} (minimise)"
    assert page.locator("#front-chart .ytitle").text_content() == f"{GAIN} (maximise)"
    assert DOSE in page.locator("#sensitivity .ytick").all_text_contents()
    page.select_option("#horizontal", label=DOSE)
    page.select_option("#vertical", label=KIND)
    assert page.locator("#front-chart .xtitle").text_content() == DOSE
    assert sorted(page.locator("#front-chart .ytick").all_text_contents()) == sorted(LABELS)
    assert shown(page, "setting")[1] in LABELS


@pytest.mark.slow
@pytest.mark.parametrize("objectives", [1, 5])
def test_other_numbers_of_objectives(opened, q_data, objectives):
    analysis = make_analysis(jf.fit(q_data[0], (q_data[0] - np.linspace(0, 1, objectives)) ** 2), size=10)
    page = opened(analysis)
    assert page.locator("#validation .plot-container").count() == objectives
    click(page, len(analysis.front) - 1)
    np.testing.assert_allclose(numbers(page, "value"), analysis.front.y[-1], rtol=1e-3)


@pytest.mark.slow
def test_an_unsupported_point_can_be_picked_and_is_marked(opened, useless_analysis):
    page = opened(useless_analysis)
    click(page, len(useless_analysis.front) - 1)
    assert shown(page, "warning") == ["Not supported: do not rely on these numbers."]
