"""Profiles and contours, and targets in the other figures."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy.stats import norm

import jaxfront as jf
from jaxfront.space.space import Space

# These would be drawn as formulas, or left out of a legend.
PARAMETERS = ("$a$ <script>", "=$b$")
COLUMNS = ("_cost in $\\x$", "$ per $^")


@pytest.fixture(scope="module")
def model(noisy_mop2_model):
    return replace(
        noisy_mop2_model,
        space=Space(PARAMETERS, noisy_mop2_model.space.kinds),
        objectives=COLUMNS,
        outputs=tuple(
            output._replace(name=name) for output, name in zip(noisy_mop2_model.outputs, COLUMNS, strict=True)
        ),
        constraints=(jf.AtMost(COLUMNS[0], 0.7),),
    )


def axes(*shape):
    return Figure(layout="constrained").subplots(*shape)


def drawn(ax, label):
    (artist,) = [child for child in ax.get_children() if child.get_label() == label]
    return artist


def assert_names_are_text(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    texts = [text for text in figure.findobj(Text) if any(own in text.get_text() for own in PARAMETERS + COLUMNS)]
    assert texts
    assert not any(text.get_parse_math() for text in texts)


def test_a_profile_has_a_row_for_each_column_and_one_for_the_chance(model):
    profile = jf.profile(model, [0.5, 0.6])
    window = jf.window(model, [0.5, 0.6])
    grid = jf.plot.profile(profile, window=window, ax=axes(3, 2))
    trace = profile[PARAMETERS[1]]
    np.testing.assert_array_equal(
        drawn(grid[1, 1], "prediction").get_xydata()[trace.supported],
        np.column_stack([trace.values, trace.mean[:, 1]])[trace.supported],
    )
    np.testing.assert_array_equal(grid[2, 1].lines[0].get_ydata(), trace.probability)
    assert drawn(grid[0, 1], "limit").get_ydata() == [0.7, 0.7]
    assert drawn(grid[0, 1], "window").get_x() == window.low[1]
    assert grid[0, 0].get_ylim() == grid[0, 1].get_ylim()
    assert_names_are_text(grid[0, 0].figure)
    with pytest.raises(ValueError, match="expected 2 rows of 1 axes"):
        jf.plot.profile(model, [0, 0], columns=COLUMNS[0], parameters=PARAMETERS[0], ax=axes(3, 2))


def test_the_outline_is_where_the_chance_is_the_level_and_holds_the_window(model):
    ax = jf.plot.contour(model, parameters=PARAMETERS[::-1], level=0.8, size=40, ax=axes())
    outline, limit = (each for each in ax.get_children() if isinstance(each, ContourSet) and not each.filled)
    predicted = jf.predict(model, outline.get_paths()[0].vertices[:, ::-1])
    np.testing.assert_allclose(norm.cdf(0.7, predicted.mean, predicted.std)[:, 0], 0.8, atol=0.05)
    np.testing.assert_allclose(jf.predict(model, limit.allsegs[0][0][:, ::-1]).mean[:, 0], 0.7, atol=0.01)
    window = jf.window(model, level=0.8)
    corners = drawn(ax, "window").get_xy()[:, ::-1]
    np.testing.assert_array_equal([corners.min(axis=0), corners.max(axis=0)], [window.low, window.high])
    np.testing.assert_array_equal(drawn(ax, "setting").get_offsets()[0], window.setting[::-1])
    assert len(drawn(ax, "measured rows").get_offsets()) == 60
    assert_names_are_text(ax.figure)


def test_a_contour_needs_two_parameters_and_no_constraint(model, q_model):
    ax = jf.plot.contour(replace(model, constraints=()), size=20, ax=axes())
    assert ax.get_legend_handles_labels()[1] == ["measured rows"]
    with pytest.raises(ValueError, match="two parameters that vary"):
        jf.plot.contour(q_model, ax=axes())


def test_a_target_is_marked_and_its_band_is_error_bars(model):
    aimed = replace(model, targets={COLUMNS[0]: 0.5}, constraints=())
    front = jf.dense_front(aimed, size=100)
    ax = jf.plot.front(front, ax=axes())
    assert ax.get_xlabel() == f"{COLUMNS[0]} (aim at 0.5)"
    assert drawn(ax, "target").get_xdata() == [0.5, 0.5]
    assert ax.containers[0].get_label() == "95% interval"


def test_the_parallel_axes_of_one_point_span_the_rows(model):
    front = jf.dense_front(model, size=1)
    ax = jf.plot.parallel(front, ax=axes())
    least, most = np.sort(model.y[:, 0])[[0, -1]]
    assert drawn(ax, "setting").get_ydata()[0] == pytest.approx((most - front.y[0, 0]) / (most - least), abs=0.03)
    assert drawn(ax, "limit").get_ydata()[0] == pytest.approx((most - 0.7) / (most - least), abs=0.03)


def test_scores_that_are_all_low_still_fill_the_colour_scale(model):
    mesh = jf.plot.robustness_map(model, size=8, perturbation=1, tolerance=1e-3, ax=axes()).collections[0]
    assert 0 < mesh.get_clim()[1] <= mesh.get_array().max() < 0.3


def test_a_map_that_doubt_governs_shows_where_the_objectives_are_flat():
    bowl = jf.from_function(lambda x: x @ x, [(-1, 1), (-1, 1)], variance=lambda x: 1 + x[0] ** 2)
    ax = jf.plot.robustness_map(bowl, size=16, perturbation=0.01, tolerance=0.1, ax=axes())
    (lines,) = (drawn for drawn in ax.collections if isinstance(drawn, ContourSet) and not drawn.filled)
    # The slope is 2|x|, so the change is |x| / 5 tolerances.
    radii = np.linalg.norm(np.vstack(lines.allsegs[0]), axis=1)
    np.testing.assert_allclose(radii, 5 * lines.levels[0], rtol=0.05)


@pytest.mark.slow
def test_categories_and_a_mixture():
    rng = np.random.default_rng(0)
    runs = pd.DataFrame(rng.dirichlet([1, 1, 1], 60), columns=["a", "b", "c"]).assign(kind=np.resize(["$p^$", "q"], 60))
    y = runs.a + 2 * runs.b * np.where(runs.kind == "q", 1, 2)
    space = dict.fromkeys("abc", (0, 1))
    model = jf.fit(runs, {"y": y}, space=space, constraints=jf.AtMost("y", 0.8))
    window = jf.window(model)
    assert window.ranges["kind"] == ("q", "q")
    a, b = drawn(jf.plot.contour(model, window=window, ax=axes()), "window").get_xy().T
    assert (a + 2 * b).max() == pytest.approx(0.8, abs=0.02)
    setting = {"a": 0.2, "b": 0.2, "c": 0.6, "kind": "q"}
    grid = jf.plot.profile(model, setting, parameters=["kind"], ax=axes(2, 1))
    np.testing.assert_allclose(drawn(grid[0, 0], "prediction").get_ydata(), [1, 0.6], atol=0.02)
    grid[0, 0].figure.savefig(io.BytesIO(), format="png", dpi=30)
