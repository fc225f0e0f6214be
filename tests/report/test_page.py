"""The report as a file, and in headless Chromium."""

import base64
import csv
import io
import json
import re
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import jaxfront as jf
from jaxfront.report import make_analysis, write_report

SCRIPT = "</script><script>alert(1)</script>"
DOSE = "$dose$ <b>x</b> " + "of_a_name_that_never_ends" * 2
KIND = "=kind"
COST = SCRIPT
GAIN = "gain &amp; $^"
LABELS = ["<script>alert(2)</script>", '$a$, "b"', "=1+1"]
FLAGS = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
A4_WIDTH = 688  # pixels between the margins
SLIP = 7  # the row of the study whose strength has lost its decimal point
# Where a chart shows a pair of values, on linear axes.
PIXEL = """(chart, [x, y]) => {
  const box = chart.querySelector(".nsewdrag").getBoundingClientRect();
  const share = (value, {range: [low, high]}) => (value - low) / (high - low);
  return [box.left + box.width * share(x, chart.layout.xaxis), box.bottom - box.height * share(y, chart.layout.yaxis)];
}"""
# Whatever is past the page's edge or cut off by its own box.
LOST = """(width) => {
  const parts = [...document.querySelectorAll("main :is(td, th, p, li, h3, select, .main-svg, svg text)")];
  const outside = ({left, right, width: own}) => own > 0 && (left < 0 || right > width + 1);
  const clipped = (part) => part.matches("td, th, p") && part.scrollWidth > part.clientWidth + 1;
  const shown = parts.filter((part) => part.checkVisibility());
  return shown.filter((part) => outside(part.getBoundingClientRect()) || clipped(part)).map((part) => part.textContent);
}"""


def written(analysis, path, **options):
    write_report(analysis, path, **options)
    text = path.read_text(encoding="utf-8")
    return text, json.loads(re.search(r'id="data">(.*?)</script>', text)[1])


def test_the_page_of_a_useless_model_says_so_first_and_shows_no_findings(useless_analysis, tmp_path):
    text, data = written(useless_analysis, tmp_path / "new" / "report.html", title=SCRIPT)
    sections = re.findall(r'<section id="(\w+)"', text)
    assert sections == ["verdict", "recommendation", "front", "validation", "assumptions"]
    assert text.index("No setting is recommended") < text.index("Best measured rows")
    assert SCRIPT not in text
    np.testing.assert_allclose(data["columns"][1]["front"], useless_analysis.front.y[:, 1], rtol=1e-5)
    assert all(point["warning"][0].startswith("Not supported") for point in data["points"])


def test_a_failure_keeps_the_old_page(useless_analysis, tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(ValueError, match="perturbation"):
        write_report(replace(useless_analysis, perturbation=-1), path)
    with pytest.raises(TypeError, match="Expected an Analysis"):
        write_report(useless_analysis.model, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.slow
def test_the_profiles_of_a_mixture_keep_its_sum_and_mark_where_runs_fail(tmp_path):
    x = np.random.default_rng(0).dirichlet([2, 2, 2], 40)
    table = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "c": x[:, 2], "y": np.where(x[:, 0] > 0.5, -999, x @ [1, 0, 0])})
    analysis = make_analysis(jf.fit_table(table, parameters=["a", "b", "c"], maximize=["y"], failed=[-999]))
    _, data = written(analysis, tmp_path / "report.html")
    (response,) = data["profiles"]["responses"]

    def steps(parameter):
        codes = np.frombuffer(base64.b64decode(parameter["codes"]), "<u2").reshape(-1, 5)
        shares = codes[codes[:, 0] < 65535] / 65534
        scales = [(parameter["low"], parameter["high"]), (0, 1), (response["low"], response["high"])]
        return [np.interp(shares[:, k], [0, 1], scale) for k, scale in enumerate(scales)]

    a, supported, _ = steps(data["profiles"]["parameters"][0])
    assert supported[a < 0.4].any()
    assert not supported[a > 0.6].any()
    # As b grows, a and c make room in proportion, and y is a.
    b, _, y = steps(data["profiles"]["parameters"][1])
    own = analysis.choice.setting
    np.testing.assert_allclose(y, own["a"] * (1 - b) / (1 - own["b"]), atol=0.05)


@pytest.mark.slow
def test_a_large_front_is_thinned_to_stay_under_7_mb(q_analysis, tmp_path):
    x, candidates = np.split(np.random.default_rng(0).random((1060, 20)), [60])
    # The objectives have a constant sum, so every candidate is on the front and no search is needed.
    model = jf.fit(x, (x[:, :4] - 0.5) @ np.column_stack([np.eye(4), -np.ones(4)]), kernel="se")
    choice = jf.choose(jf.dense_front(model, candidates=candidates, region="bounds"), supported=False)
    analysis = replace(q_analysis, model=model, limited=model, choice=choice)
    _, data = written(analysis, tmp_path / "report.html")
    assert len(analysis.front) == 1000
    assert 100 <= len(data["numbers"]) < 1000
    assert data["numbers"][data["recommended"]] == analysis.choice.index + 1
    assert (tmp_path / "report.html").stat().st_size < 7e6


@pytest.fixture(scope="module")
def analyses(q_model, useless_analysis):
    """Makes each analysis when it is first asked for."""

    def trade_off():
        x = q_model.x[:, 0]
        return jf.fit(x, {"near": (x - 0.1) ** 2, "left": x**2, "right": (x - 1) ** 2})

    def hostile():
        dose = np.geomspace(0.01, 10, 30)
        kind = np.arange(30) % 3
        table = {DOSE: dose, KIND: np.array(LABELS)[kind], COST: np.log(dose) + kind, GAIN: np.log(dose) + 3 * kind}
        return jf.fit_table(pd.DataFrame(table), parameters=[DOSE, KIND], minimize=[COST], maximize=[GAIN])

    makers = {
        "q": lambda: make_analysis(q_model, size=201),
        "three": lambda: make_analysis(trade_off(), size=50),
        "hostile": lambda: make_analysis(hostile(), size=20),
        "study": lambda: make_analysis(study(maximize=["strength"], constraints=[jf.Between("viscosity", 60, 70)])),
        "limits alone": lambda: make_analysis(study(constraints=[jf.Between("viscosity", 60, 70)])),
        "useless": lambda: useless_analysis,
    }
    return cache(lambda name: makers[name]())


def study(**goals):
    """25 noisy runs. Strength is flat at a time of 80, and one of its cells is wrong."""
    rng = np.random.default_rng(0)
    time, temp = (grid.ravel() for grid in np.meshgrid(np.linspace(70, 110, 5), np.linspace(150, 190, 5)))
    strength = 60 - (time - 80) ** 2 / 40 + rng.normal(0, 0.3, 25)
    strength[SLIP] *= 10
    viscosity = temp - 105 + rng.normal(0, 1, 25)
    table = pd.DataFrame({"time": time, "temp": temp, "strength": strength.round(1), "viscosity": viscosity})
    return jf.fit_table(table, parameters=["time", "temp"], **goals)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH.")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=[f"--{flag}" for flag in FLAGS.split()])


@pytest.fixture
def opened(browser, analyses, tmp_path_factory):
    """Opens the report of an analysis offline. Any request, dialog, error or warning fails the test."""
    contexts = []
    faults = []

    def open_report(name, address="", **device):
        path = tmp_path_factory.getbasetemp() / f"{name}.html"
        if not path.exists():
            write_report(analyses(name), path, title=SCRIPT)
        context = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"], **device)
        contexts.append(context)
        page = context.new_page()
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(path.as_uri() + address)
        page.wait_for_selector("body[data-ready]")
        return page, analyses(name)

    yield open_report
    for context in contexts:
        context.close()
    assert faults == []


def hover(page, chart, x, y):
    """The lines of the label that appears over the values `x` and `y`."""
    page.locator(chart).scroll_into_view_if_needed()
    page.mouse.move(0, 0)
    page.wait_for_selector(f"{chart} .hovertext", state="detached")
    page.mouse.move(*page.locator(chart).evaluate(PIXEL, [x, y]), steps=2)
    return page.wait_for_selector(f"{chart} .hovertext").text_content()


def click(page, x, y):
    """Clicks the front at the values `x` and `y`, and returns the index of the point that this picks."""
    before = page.locator("#picked h3").text_content()
    # Plotly takes two clicks within 300 ms for a double click, and a click goes to the point last hovered over.
    page.wait_for_timeout(350)
    hover(page, "#front-chart", x, y)
    page.mouse.down()
    page.mouse.up()
    page.locator("#picked h3").filter(has_not_text=before).wait_for()
    return picked(page)


def picked(page):
    return int(shown(page, "number")[0]) - 1


def shown(page, field, within="#picked"):
    return page.locator(f"{within} [data-field={field}]").all_text_contents()


def numbers(page, field, within="#picked"):
    return [float(part) for text in shown(page, field, within) for part in text.strip("±").split(" to ")]


def ranges(page):
    return page.locator("#front-chart").evaluate("({layout}) => [...layout.xaxis.range, ...layout.yaxis.range]")


def choose_option(page, menu, label):
    page.select_option(menu, label=label)
    page.locator("#front-chart .infolayer", has_text=label).wait_for()


@pytest.mark.slow
def test_the_first_screen_says_what_to_set_what_to_expect_and_the_chance(opened):
    page, analysis = opened("study")
    choice = analysis.choice
    last = page.locator("#recommendation .forecast").last.bounding_box()
    assert last["y"] + last["height"] < page.viewport_size["height"]
    assert page.locator("#verdict h2").all_text_contents() == [analysis.verdict.headline]
    chance = re.search(r"all the limits is (?:over )?([\d.]+)%", page.locator("#verdict").text_content())
    assert float(chance[1]) == pytest.approx(100 * choice.probability, abs=0.5)
    np.testing.assert_allclose(numbers(page, "setting", "#recommendation"), choice.x, rtol=1e-3)
    runs = [end for column in choice.columns for end in (column.run_low, column.run_high)]
    np.testing.assert_allclose(numbers(page, "next", "#recommendation"), runs, atol=0.06)
    assert "That is a guess" in page.locator("#imprecision").text_content()
    assert not re.search("knee|confidence|Point 1|1 points", page.locator("main").inner_text())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["study", "limits alone"])
def test_the_window_is_where_the_truth_meets_the_limits(opened, name):
    page, analysis = opened(name)
    cells = page.locator("#window table").first.locator("td").all_text_contents()
    assert cells[::4] == ["time", "temp"]
    low, _, high = map(float, cells[5:])
    np.testing.assert_allclose([low, high], analysis.window.ranges["temp"], rtol=1e-3)
    # The truth passes from 165 to 175, and the noise of 1 must cost some of that.
    assert 165 <= low < 168
    assert 172 < high <= 175
    assert "(%): 100" in hover(page, "#map-chart", 85, 170)
    assert "(%): 0" in hover(page, "#map-chart", 85, 185)


@pytest.mark.slow
def test_the_map_shows_where_an_objective_is_flat(opened):
    page, _ = opened("study")
    page.select_option("#layer", label="shift of strength (±)")
    page.locator("#map-chart .infolayer", has_text="shift").wait_for()
    flat, steep = (float(hover(page, "#map-chart", time, 165).split(": ")[-1]) for time in (80, 105))
    # The slope at 105 is 1.25, and the imprecision is 2.5% of a range of 40.
    assert flat < 0.2
    assert steep == pytest.approx(1.25, rel=0.15)


@pytest.mark.slow
def test_measured_and_suspicious_rows_show_themselves_on_hover(opened):
    page, analysis = opened("study")
    model = analysis.model
    assert [outlier.row for outlier in model.outliers] == [SLIP]
    label = hover(page, "#map-chart", *model.x[4])
    for words in ("Row 4", "time: 110", "temp: 150", f"strength: {model.y[4, 0]:g}"):
        assert words in label
    label = hover(page, "#map-chart", *model.x[SLIP])
    for words in (f"Row {SLIP}", "Suspicious strength", "leaves it out", f"strength: {model.y[SLIP, 0]:g}"):
        assert words in label
    assert ranges(page)[3] < 70
    chart = "[data-validation='0']"
    assert hover(page, chart, model.y[4, 0], analysis.validation.mean[4, 0]).startswith("Row ")


@pytest.mark.slow
def test_a_click_picks_a_point_and_a_click_on_the_star_the_recommendation(opened):
    page, analysis = opened("q")
    front = analysis.front
    recommendation = page.locator("#recommendation").inner_text()
    i = click(page, *front.y[30])
    assert abs(i - 30) <= 1
    np.testing.assert_allclose(numbers(page, "setting"), front.x[i], rtol=1e-3)
    np.testing.assert_allclose(numbers(page, "value"), front.y[i], rtol=1e-3)
    low, high = jf.predict(analysis.model, front.x[i]).interval(noise=True)
    next_run = numbers(page, "next")
    np.testing.assert_allclose([next_run[0], next_run[-1]], [low[0, 0], high[0, 1]], rtol=1e-3)
    np.testing.assert_allclose(numbers(page, "shift"), analysis.robustness.spread[i], rtol=0.05)
    assert page.locator("#recommendation").inner_text() == recommendation
    # The star covers its neighbours.
    assert click(page, *front.y[analysis.choice.index + 2]) == analysis.choice.index
    assert shown(page, "tag") == ["(recommended)"]
    choose_option(page, "#horizontal", "x1")
    page.check("#whole")
    page.wait_for_url("**whole=1")
    assert hover(page, "#front-chart", -0.5, 2.25).startswith("Row 4")


@pytest.mark.slow
def test_the_profiles_pass_through_the_picked_point(opened):
    page, analysis = opened("hostile")
    for key in ("Home", "End"):
        page.locator("#slider").press(key)
        point = analysis.front.x.iloc[[picked(page)]]
        trace = jf.profile(analysis.model, point)[KIND]
        group = page.locator(".profile").first
        for k, dot in enumerate(group.locator(".dot").all()):
            dot.hover(force=True)
            label, value = re.fullmatch(
                r"At =kind (.*): (\S+?)(?:,.*| \(.*)?", group.locator("output").inner_text()
            ).groups()
            assert label == analysis.model.space.kinds[1].labels[k]
            assert float(value) == pytest.approx(trace.mean[k, 0], abs=0.01)
        assert k == 2


@pytest.mark.slow
def test_typed_limits_filter_the_front(opened):
    page, analysis = opened("q")
    y = analysis.front.y
    status = page.locator("#filter-status")
    page.get_by_label("y2 at most").fill("0.04")
    assert status.text_content().startswith(f"{(y[:, 1] <= 0.04).sum()} of 201 points")
    assert picked(page) == np.flatnonzero(y[:, 1] <= 0.04)[0]
    page.get_by_label("y1 at most").fill("0,5")
    assert "“0,5” is ignored" in status.text_content()
    page.get_by_label("y1 at most").fill("0.5")
    assert status.text_content().startswith("No point")
    assert page.locator("#picked-outside").is_visible()
    page.click("#clear")
    status.filter(has_text="All 201 points").wait_for()


@pytest.mark.slow
def test_resetting_new_axes_gives_their_own_full_view(opened):
    page, _ = opened("q")
    choose_option(page, "#horizontal", "x1")
    page.check("#whole")
    page.wait_for_url("**whole=1")
    page.locator("#front-chart .xtick", has_text="1.5").wait_for()
    whole = ranges(page)
    assert whole[0] < -1
    assert whole[1] > 2
    chart = page.locator("#front-chart")
    chart.scroll_into_view_if_needed()
    page.mouse.move(*chart.evaluate(PIXEL, [1.2, 3]))
    page.mouse.down()
    page.mouse.move(*chart.evaluate(PIXEL, [1.8, 2]), steps=3)
    page.mouse.up()
    zoomed = ranges(page)
    assert zoomed[0] > 1
    page.locator("#slider").press("Home")
    assert ranges(page) == zoomed
    chart.locator("[data-title='Reset axes']").click()
    assert ranges(page) == pytest.approx(whole)


@pytest.mark.slow
def test_back_and_links_restore_the_controls_and_the_chart(opened):
    page, analysis = opened("q")
    page.locator("#slider").press("Home")
    choose_option(page, "#horizontal", "x1")
    page.get_by_label("y1 at least").fill("0.81")
    page.locator("#picked [data-action=link]").click()
    page.locator("#picked output", has_text="Copied").wait_for()
    link = page.evaluate("navigator.clipboard.readText()")
    linked = picked(page)

    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("body[data-ready]")
    assert (picked(page), page.input_value("#horizontal"), page.input_value("#least-0")) == (linked, "2", "0.81")
    assert page.locator("#front-chart .xtitle").text_content() == "x1"
    page.go_back()
    page.go_back()
    page.locator("#front-chart .xtitle", has_text="y1").wait_for()
    assert (picked(page), page.input_value("#horizontal"), page.input_value("#least-0")) == (0, "0", "")
    assert page.input_value("#slider") == "0"

    other, _ = opened("q", link[link.index("#") :])
    assert picked(other) == linked != analysis.choice.index
    assert other.locator("#front-chart .xtitle").text_content() == "x1"


@pytest.mark.slow
def test_names_and_labels_stay_text_on_the_page_and_in_a_spreadsheet(opened):
    page, analysis = opened("hostile", "#point=-3&horizontal=<b>")
    assert page.title() == page.locator("h1").text_content() == SCRIPT
    assert page.locator("script").count() == 3
    assert page.locator("#horizontal option").all_text_contents() == [COST, GAIN, DOSE, KIND]
    assert page.locator("#front-chart .ytitle").text_content() == f"{GAIN} (maximise)"
    assert page.locator(".profile figcaption").first.text_content() == DOSE
    choose_option(page, "#vertical", KIND)
    assert page.locator("#front-chart .xtitle").text_content().startswith(COST)
    assert sorted(page.locator("#front-chart .ytick").all_text_contents()) == sorted(LABELS)

    page.click("summary")
    page.get_by_label(KIND, exact=True).select_option(label="=1+1")
    with page.expect_download() as download:
        page.locator("#picked [data-action=download]").click()
    header, row = csv.reader(io.StringIO(download.value.path().read_text(encoding="utf-8-sig")))
    assert header[:3] == [DOSE, f"'{KIND}", COST]
    assert row[1] == "'=1+1"
    assert float(row[2]) == pytest.approx(analysis.front.y[picked(page), 0], rel=1e-3)
    page.locator("#picked [data-action=copy]").click()
    page.locator("#picked output", has_text="Copied").wait_for()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert list(csv.reader(io.StringIO(copied), delimiter="\t")) == [header, row]


@pytest.mark.slow
def test_three_objectives_open_on_the_strongest_trade_off_coloured_by_the_third(opened):
    page, analysis = opened("three")
    correlation = np.corrcoef(analysis.front.y.T)
    assert correlation[1, 2] < correlation[0, 2] < 0 < correlation[0, 1]
    titles = [page.locator(f"#front-chart .{title}").text_content() for title in ("xtitle", "ytitle", "cbtitle")]
    assert titles == ["left (minimise)", "right (minimise)", "near"]
    fills = page.locator("#front-chart .point").evaluate_all("(points) => points.map((point) => point.style.fill)")
    assert len(set(fills)) > 20


@pytest.mark.slow
@pytest.mark.parametrize("name", ["hostile", "study"])
def test_nothing_is_lost_on_a4_or_in_the_dark(opened, name):
    page, _ = opened(name, color_scheme="dark")
    # In one step, since a resize replaces the ticks.
    colours = """[
        getComputedStyle(document.body).backgroundColor,
        getComputedStyle(document.querySelector("#front-chart .xtick text")).fill,
    ]"""
    page.wait_for_selector("#front-chart .xtick text")
    assert page.evaluate(colours) == ["rgb(22, 24, 27)", "rgb(232, 232, 232)"]
    # A browser prints before Plotly has resized anything, so the paper is narrow here while the window is not.
    page.emulate_media(media="print")
    page.evaluate(f"document.body.style.cssText = 'margin: 0; width: {A4_WIDTH}px'")
    assert page.evaluate(LOST, A4_WIDTH) == []
    assert page.evaluate(colours) == ["rgb(255, 255, 255)", "rgb(28, 28, 28)"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["hostile", "study"])
def test_nothing_is_lost_on_a_phone_and_a_swipe_scrolls(opened, name):
    page, _ = opened(name, **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate(LOST, 360) == []
    page.locator("#front-chart").scroll_into_view_if_needed()
    before = ranges(page)
    top = page.evaluate("scrollY")
    box = page.locator("#front-chart .nsewdrag").bounding_box()
    touch = page.context.new_cdp_session(page)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 5, "touchEnd"]):
        finger = {"x": box["x"] + 50 + 3 * step, "y": box["y"] + box["height"] - 10 - 25 * step}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [] if kind == "touchEnd" else [finger]})
    assert page.evaluate("scrollY") > top + 50
    assert ranges(page) == before


@pytest.mark.slow
def test_a_tap_picks_an_unsupported_point_which_is_marked(opened):
    page, analysis = opened("useless", **PHONE)
    chart = page.locator("#front-chart")
    chart.scroll_into_view_if_needed()
    page.touchscreen.tap(*chart.evaluate(PIXEL, analysis.front.y[-1].tolist()))
    page.wait_for_url("**#point=*")
    assert picked(page) > 0
    assert shown(page, "warning")[0].startswith("Not supported")
