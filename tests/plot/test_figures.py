import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import QuadMesh
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.text import Text

import jaxfront as jf
from jaxfront.space.space import Space

# The first two would be drawn as formulas, and the last two are no valid ones.
NAMES = ("$a$ <script>", "=$b$", "_cost in $\\x$", "$ per $^")
PARTS = {"x1": 1, "x2": 1, "x3": 1}


@pytest.fixture
def ax():
    return Figure(layout="constrained").subplots()


@pytest.fixture(scope="module")
def model(mop2_model):
    return replace(mop2_model, space=Space(NAMES[:2], mop2_model.space.kinds), objectives=NAMES[2:])


@pytest.fixture(scope="module")
def front(model):
    return jf.dense_front(model, size=100)


def drawn(ax, label):
    (artist,) = [child for child in ax.get_children() if child.get_label() == label]
    return artist


def points(ax, label):
    return np.asarray(drawn(ax, label).get_offsets())


def only(ax, kind):
    (artist,) = [child for child in ax.get_children() if isinstance(child, kind)]
    return artist


def made_front(objectives, kinds=None):
    """A front of no model, with a log-scaled parameter and a category."""
    kinds = kinds or {"dose": jf.Real(0.01, 10, log=True), "kind": jf.Categorical(["$p^$", "<script>", "=1+1"])}
    settings = np.column_stack([np.geomspace(0.01, 10, 6), np.arange(6) % 3])[:, : len(kinds)]
    y = np.random.default_rng(0).random((6, objectives))
    names, up = tuple(f"y{j}" for j in range(objectives)), np.arange(objectives) == 1
    return jf.Front(Space(tuple(kinds), tuple(kinds.values())), names, up, settings, y, 0 * y, np.arange(6) < 4)


def test_matplotlib_and_pandas_wait_until_a_plot_is_drawn_and_pyplot_until_one_has_no_axes():
    script = """
import sys, numpy as np, jaxfront as jf, jaxfront.report
from jaxfront.space.space import space_of
assert not {"matplotlib", "pandas", "plotly", "jinja2"} & set(sys.modules)
from matplotlib.figure import Figure
y = np.eye(2)
front = jf.Front(space_of([(0, 1)] * 2), ("a", "b"), np.zeros(2, bool), y, y, y, np.ones(2, bool))
jf.plot.front(front, ax=Figure().subplots())
assert "matplotlib.pyplot" not in sys.modules
import matplotlib; matplotlib.use("agg")
assert jf.plot.front(front).figure is sys.modules["matplotlib.pyplot"].gcf()
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("name", sorted({*jf.plot.__all__} - {"contour", "profile"}))
def test_each_figure_returns_its_axes_and_shows_names_as_text(name, model, front, ax):
    source = model if name in ("robustness_map", "cross_validation", "sensitivity") else front
    options = {"robustness_map": {"size": 8}, "objective_space": {"x": model.x}}.get(name, {})
    assert getattr(jf.plot, name)(source, ax=ax, **options) is ax
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
    texts = [text for text in ax.figure.findobj(Text) if any(own in text.get_text() for own in NAMES)]
    assert texts
    assert not any(text.get_parse_math() for text in texts)


def test_the_front_beside_the_measurements(model, front, ax):
    choice, truth = jf.choose(front), np.eye(2)
    jf.plot.front(front, objectives=NAMES[:1:-1], truth=truth, choice=choice, ax=ax)
    assert ax.get_xlabel() == f"{NAMES[3]} (minimise)"
    expected = {"modelled front": front.y, "measured rows": model.y, "true front": truth, "choice": choice.y[None]}
    for label, y in (expected | {"measured front": model.y[jf.is_nondominated(model.y)]}).items():
        np.testing.assert_array_equal(np.unique(points(ax, label), axis=0), np.unique(y[:, ::-1], axis=0))
    assert Path(drawn(ax, "95% interval").get_xy()).contains_points(front.y[5:-5, ::-1]).all()


def test_error_bars_are_the_intervals(model, ax):
    few = jf.dense_front(model, size=5)
    jf.plot.front(few, band="noise", ax=ax)
    ends = np.stack(jf.predict(model, few.x).interval(noise=True), axis=1)
    for j, bars in enumerate(ax.containers[0][2]):
        np.testing.assert_allclose(np.array(bars.get_segments())[..., j], ends[..., j])


@pytest.mark.slow
def test_the_band_of_the_draws(model, front, ax):
    uncertainty = jf.front_uncertainty(model, draws=40)
    jf.plot.front(front, band=uncertainty, ax=ax)
    assert (
        Path(drawn(ax, "95% band of the true front").get_xy()).contains_points(uncertainty.attainment(0.5)).mean() > 0.9
    )
    with pytest.raises(ValueError, match="exactly two objectives"):
        jf.plot.front(front, band=uncertainty, objectives=NAMES[1:3], ax=ax)


@pytest.mark.parametrize("objectives", [1, 3, 6])
def test_any_number_of_objectives_with_a_category_a_log_scale_and_unsupported_points(objectives):
    front, figure = made_front(objectives), Figure()
    values, settings, lines = figure.subplots(1, 3)
    jf.plot.front(front, ax=values), jf.plot.pareto_set(front, ax=settings), jf.plot.parallel(front, ax=lines)
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    shown = front.y[:, :2] if objectives > 1 else np.hstack([front.settings[:, :1], front.y])
    np.testing.assert_array_equal(points(values, "Pareto front"), shown[:4])
    np.testing.assert_array_equal(points(settings, "modelled, not supported"), front.settings[4:])
    assert settings.get_xscale() == "log"
    assert [text.get_text() for text in settings.get_yticklabels()] == ["$p^$", "<script>", "=1+1"]
    assert np.shape(drawn(lines, "not supported").get_segments()) == (2, max(objectives, 3), 2)


def test_a_lone_parameter_is_drawn_against_an_objective(ax):
    jf.plot.pareto_set(made_front(2, {"dose": jf.Real(0, 10)}), ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("dose", "y0 (minimise)")


def test_objective_space_colours_supported_points_on_a_fixed_scale(model, front, ax):
    x = np.concatenate([model.x, [[9, 9]]])
    jf.plot.objective_space(front, x=x, perturbation=0.2, ax=ax)
    off, on = (points for points in ax.collections if points.get_array() is not None)
    assert off.get_clim() == on.get_clim() == (0, 1)
    steady = jf.robustness(model, x, perturbation=0.2)
    np.testing.assert_allclose(off.get_array(), np.sort(steady.score[steady.supported]))
    np.testing.assert_allclose(on.get_array(), jf.robustness(model, front.x, perturbation=0.2).score)
    assert len(points(ax, "not supported")) == np.sum(~steady.supported) > 0


def test_each_cell_of_the_map_has_the_score_and_support_of_its_centre(model, ax):
    jf.plot.robustness_map(model, parameters=NAMES[1::-1], size=8, ax=ax)
    mesh = only(ax, QuadMesh)
    corners = np.asarray(mesh.get_coordinates())
    centres = ((corners[1:, 1:] + corners[:-1, :-1]) / 2).reshape(-1, 2)
    steady = jf.robustness(model, centres[:, ::-1])
    np.testing.assert_allclose(mesh.get_array().ravel(), steady.score, atol=1e-6)
    assert mesh.get_clim() == (0, 1)
    (veil,) = only(ax, ContourSet).get_paths()
    np.testing.assert_array_equal(veil.contains_points(centres), ~steady.supported)


def test_a_slice_passes_through_the_stated_setting_or_the_knee(model, front):
    for at, value in (({NAMES[1]: 0.5}, 0.5), ([0, -1], -1), (None, jf.choose(front).x[1])):
        ax = jf.plot.robustness_map(model, parameters=NAMES[0], at=at, front=front, size=8, ax=Figure().subplots())
        x, score = ax.lines[0].get_data()
        np.testing.assert_allclose(score, jf.robustness(model, np.column_stack([x, 0 * x + value])).score)
        assert ax.get_ylim() == (0, 1)
        assert NAMES[1] in ax.get_title()


@pytest.mark.slow
def test_a_map_of_a_mixture_keeps_the_total_and_is_blank_past_it(ax):
    x = np.random.default_rng(0).dirichlet([1, 1, 1], 50)
    model = jf.fit(x, x @ [1, 2, 5] + 9 * x[:, 2] ** 2, bounds=[(0, 1)] * 3, constraints=jf.Linear(PARTS, equals=1))
    jf.plot.robustness_map(model, at=x[0], size=5, samples=64, ax=ax)
    a, b = np.meshgrid(np.linspace(0, 1, 5), np.linspace(0, 1, 5))
    scores = ax.collections[0].get_array()
    np.testing.assert_array_equal(scores.mask, a + b > 1)
    recipes = np.stack([a, b, 1 - a - b], axis=-1)[a + b <= 1]
    np.testing.assert_allclose(scores.compressed(), jf.robustness(model, recipes, samples=64).score, rtol=1e-3)
    assert drawn(ax, "ruled out").get_hatch()


def test_a_map_over_a_log_scale_and_a_category(ax):
    dose, kind = np.geomspace(0.01, 10, 30), np.resize(["$p^$", "q", "r"], 30)
    y = np.log(dose) ** 2 * np.where(kind == "q", 1, 3)
    model = jf.fit(pd.DataFrame({"dose": dose, "kind": kind}), y, space={"dose": jf.Real(0.01, 10, log=True)})
    jf.plot.robustness_map(model, size=4, ax=ax).figure.savefig(io.BytesIO(), format="png", dpi=30)
    cells = {"dose": np.tile([0.01, 0.1, 1, 10], 3), "kind": np.repeat(["$p^$", "q", "r"], 4)}
    np.testing.assert_allclose(only(ax, QuadMesh).get_array().ravel(), jf.robustness(model, cells).score, atol=1e-6)
    assert ax.get_xscale() == "log"


def test_parallel_lines_take_the_robustness_on_a_fixed_scale(model, front, ax):
    steady = jf.robustness(model, front.x)
    lines = jf.plot.parallel(front, color=steady, ax=ax).collections[0]
    np.testing.assert_array_equal(lines.get_array(), steady.score)
    assert lines.get_clim() == (0, 1)


def test_cross_validation_shows_the_worst_objective(model, ax):
    check = jf.cross_validate(model)
    j = check.r2.argmin()
    jf.plot.cross_validation(model, ax=ax)
    assert ax.get_xlabel() == f"{model.objectives[j]}, measured"
    inside = points(ax, "inside 95% interval")
    assert len(inside) == round(check.coverage[j] * len(model.y))
    assert {*map(tuple, inside)} <= {*zip(model.y[:, j], check.mean[:, j], strict=True)}


def test_sensitivity_bars_are_sorted_and_left_out_for_an_unpredictable_objective(ax):
    first, total = np.array([[0.1, 0.6], [0.9, 0.1]]), np.array([[0.4, 0.9], [0.9, 0.1]])
    known = np.array([True, False])
    jf.plot.sensitivity(
        jf.Sensitivity(("_a", "b"), ("p", "q"), first, total, total, (), (), known, 1, False, ()), ax=ax
    )
    assert [text.get_text() for text in ax.get_yticklabels()] == ["q", "p"]
    np.testing.assert_allclose([bars.datavalues for bars in ax.containers], [[0.9, 0.4], [0.6, 0.1], [0, 0], [0, 0]])
    assert [text.get_text().strip() for text in ax.get_legend().get_texts()] == ["_a", "b (not predictable)"]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("front", {"objectives": ["cost", "gain"]}, "objectives names 'cost'"),
        ("front", {"objectives": NAMES[2]}, "expected 2 different names"),
        ("front", {"band": "wide"}, "band is 'wide'"),
        ("front", {"truth": np.eye(3)}, "truth has shape"),
        ("pareto_set", {"parameters": NAMES[:1] * 2}, "expected 2 different names"),
        ("parallel", {"color": "blue"}, "color names 'blue'"),
    ],
)
def test_a_bad_option_is_named_and_draws_nothing(name, options, message, front, ax):
    with pytest.raises(ValueError, match=message):
        getattr(jf.plot, name)(front, ax=ax, **options)
    assert not ax.has_data()


def test_the_wrong_kind_of_source(model, ax):
    with pytest.raises(TypeError, match="Expected a Front"):
        jf.plot.front(model, ax=ax)
    with pytest.raises(ValueError, match="front of a model"):
        jf.plot.objective_space(made_front(2), ax=ax)


def test_a_wrong_cell_is_named_in_the_validation_plot_and_squeezes_no_plot(q_data):
    x, y = q_data[0], q_data[1].copy()
    y[5, 0] = 500
    model = jf.fit(x, y)
    validation = jf.plot.cross_validation(model, "y1", ax=Figure().subplots())
    assert [text.get_text() for text in validation.texts] == ["row 5: 500\nexpected 0.1406"]
    assert validation.get_xlim()[1] < 6
    assert jf.plot.front(jf.dense_front(model), ax=Figure().subplots()).get_xlim()[1] < 6
