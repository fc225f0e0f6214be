from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import jaxfront as jf
from jaxfront.core import around
from jaxfront.decide import neighbours
from jaxfront.execution import programs
from jaxfront.fitting.synthetic import synthetic_model
from jaxfront.space.offsets import make_offsets
from jaxfront.space.space import space_of

TOP = np.exp(4.5)
LINE = np.linspace(1, 11, 30)[:, None]


def direct_index(model, x, offsets, tolerance):
    """The definition, with one prediction for each point and offset."""
    centre = jf.predict(model, x)
    moved = jf.predict(model, (x[:, None] + offsets).reshape(-1, x.shape[1])).mean.reshape(len(x), len(offsets), -1)
    squares = (moved - centre.mean[:, None]) ** 2 / (tolerance**2 + centre.std[:, None] ** 2)
    return TOP * np.exp(-squares.sum(axis=2) / 2).mean(axis=1)


def drawn(d, kernel, lengthscale, seed):
    space, scales = space_of([(0, 1)] * d), (lengthscale, 1.5 * lengthscale)
    return synthetic_model(space, kernels=[kernel] * 2, maximize=[False] * 2, lengthscales=scales, seed=seed)


def checked_paths(model, width, seed, samples=256, accuracy=1e-6, **options):
    rng = np.random.default_rng(seed)
    d = len(model.parameters)
    x, offsets = np.vstack([model.x[:4], rng.random((4, d))]), width * rng.uniform(-1, 1, (samples, d))
    found = jf.robustness(model, x, offsets=offsets, **options)
    expected = direct_index(model, x, offsets, found.tolerance)
    np.testing.assert_allclose(found.index, expected, atol=accuracy * TOP, rtol=0)
    return set(found.paths)


SEEDS = st.integers(0, 1000)


@given(d=st.sampled_from([2, 20]), lengthscale=st.floats(0.03, 3), reach=st.floats(0, 1), seed=SEEDS)
@example(d=20, lengthscale=0.03, reach=1, seed=0)
@example(d=2, lengthscale=3, reach=1, seed=0)
def test_the_product_is_the_direct_sum(d, lengthscale, reach, seed):
    # Offsets as wide as keep the exponents in range: up to several boxes for long length scales.
    width = reach * min(100 * lengthscale**2 / d, 10 * lengthscale / d**0.5)
    assert checked_paths(drawn(d, "se", lengthscale, seed), width, seed) == {"product"}


def test_a_factor_that_is_computed_once_gives_the_same_product(monkeypatch):
    monkeypatch.setattr(neighbours, "_FACTOR_PAYS", 0)
    assert checked_paths(drawn(2, "se", 0.3, 0), 0.1, 0) == {"product"}


@given(d=st.sampled_from([2, 20]), lengthscale=st.floats(0.002, 0.02), width=st.floats(0.3, 5), seed=SEEDS)
def test_short_length_scales_and_wide_offsets_take_the_direct_sum(d, lengthscale, width, seed):
    assert checked_paths(drawn(d, "se", lengthscale, seed), width, seed) == {"direct"}


@pytest.fixture
def eager_skeleton(monkeypatch):
    """A skeleton is tried for however few points."""
    monkeypatch.setattr(around, "SKELETON_PAYS", 0)


@pytest.mark.usefixtures("eager_skeleton")
@settings(max_examples=12)
@given(lengthscale=st.floats(0.1, 1), reach=st.floats(0.02, 0.25), tolerance=st.floats(1e-3, 1), seed=SEEDS)
def test_a_skeleton_keeps_the_index_accurate_at_every_point(lengthscale, reach, tolerance, seed):
    model = drawn(4, "matern52", lengthscale, seed)
    paths = checked_paths(model, reach * lengthscale, seed, samples=512, accuracy=1e-3, tolerance=tolerance)
    assert paths == {"direct on a skeleton"}


@pytest.mark.slow
@pytest.mark.usefixtures("eager_skeleton")
@pytest.mark.parametrize(
    ("d", "kernel", "width", "path", "accuracy"),
    [
        (2, "se", 0.05, "product on a skeleton", 1e-3),
        (20, "se", 0.2, "product", 1e-6),
        (4, "matern52", 1, "direct", 1e-6),
    ],
)
def test_a_skeleton_is_used_only_where_its_nodes_cover_the_offsets(d, kernel, width, path, accuracy):
    model = drawn(d, kernel, 0.3, 0)
    assert checked_paths(model, width, 0, samples=512, accuracy=accuracy, tolerance=0.1) == {path}


@pytest.mark.usefixtures("eager_skeleton")
@pytest.mark.parametrize("cancelling", [0, 1e2, 1e4, 1e6])
def test_weights_that_cancel_cost_a_skeleton_no_accuracy(cancelling):
    def with_twin_centres(output):
        centres = output.posterior.centres.copy()
        weights = output.posterior.weights.copy()
        centres[1] = centres[0]
        weights[:2] += [cancelling, -cancelling]
        return output._replace(posterior=output.posterior._replace(centres=centres, weights=weights))

    model = drawn(4, "matern52", 0.5, 0)
    model = replace(model, outputs=tuple(map(with_twin_centres, model.outputs)))
    assert checked_paths(model, 0.05, 0, samples=512, accuracy=1e-3, tolerance=0.1) == {"direct on a skeleton"}


def test_tables_of_up_to_eight_features_share_their_programs(monkeypatch):
    model = drawn(4, "matern52", 0.3, 0)
    jf.robustness(drawn(2, "se", 0.3, 0), [0.5] * 2, samples=256)
    monkeypatch.delattr(programs._Slot, "_loaded_or_built")
    x = np.random.default_rng(0).random((100, 4))
    assert jf.robustness(model, x, samples=256).paths == ("direct", "direct")
    np.testing.assert_array_equal(jf.predict_mean(model, x), jf.predict(model, x).mean)


def test_a_skeleton_follows_a_link_and_relative_offsets(monkeypatch):
    model = jf.fit(LINE, np.exp(LINE / 2), limits={"y1": (0, None)}, kernel="matern52")
    x = np.linspace(1, 11, 16)
    # Any index would pass under this tolerance, so only the spread is at stake.
    options = {"perturbation": 0.05, "relative": "x1", "samples": 512, "tolerance": 1e3}
    exact = jf.robustness(model, x, **options)
    monkeypatch.setattr(around, "SKELETON_PAYS", 0)
    found = jf.robustness(model, x, **options)
    assert model.outputs[0].link.width
    assert (exact.paths, found.paths) == (("direct",), ("direct on a skeleton",))
    np.testing.assert_allclose(found.spread, exact.spread, rtol=0.02)


@pytest.fixture(scope="module")
def line():
    return jf.fit(LINE, np.hstack([3 * LINE, -LINE]))


def test_the_closed_form_of_a_line(line):
    found, std = jf.robustness(line, [6.0], perturbation=0.2, tolerance=[0.5, 0.4]), jf.predict(line, [6.0]).std[0]
    ratios = (np.array([0.6, 0.2]) / np.hypot([0.5, 0.4], std)) ** 2
    np.testing.assert_allclose(found.spread, [[0.6, 0.2]], rtol=5e-3)
    np.testing.assert_allclose(found.by_objective, [TOP / np.sqrt(1 + ratios)], rtol=2e-3)
    np.testing.assert_allclose(found.index, TOP / np.sqrt(1 + ratios.sum()), rtol=2e-3)


def test_many_offsets_are_one_mean(line):
    offsets = np.linspace(0, 0.5, 4501)[:, None]
    found = jf.robustness(line, [6.0], offsets=offsets)
    np.testing.assert_allclose(found.index, direct_index(line, np.array([[6.0]]), offsets, found.tolerance), rtol=1e-6)
    np.testing.assert_allclose(found.spread, np.sqrt(np.mean(offsets**2)) * np.array([[3, 1]]), rtol=1e-3)


def test_confidence_discounts_what_was_not_measured(noisy_mop2_model):
    model, x = noisy_mop2_model, [[0.0, 0.0], [9.0, 9.0]]
    found = jf.robustness(model, x, tolerance="noise")
    np.testing.assert_array_equal(found.tolerance, model.noise_std)
    expected = np.prod(model.noise_std / np.hypot(model.noise_std, jf.predict(model, x).std), axis=1)
    np.testing.assert_allclose(found.confidence, expected)
    np.testing.assert_allclose(found.score, found.index / TOP * expected)
    assert found.index[1] > found.index[0]
    assert found.score[1] < found.score[0]
    assert list(found.supported) == [True, False]


def test_defaults_and_kinds_of_perturbation(line):
    def spread(**options):
        return jf.robustness(line, [[2.0], [8.0]], **options).spread[:, 1]

    np.testing.assert_allclose(jf.robustness(line, [6.0]).tolerance, 0.1 * line.y.std(axis=0))
    np.testing.assert_allclose(spread(), 0.25, rtol=5e-3)
    np.testing.assert_allclose(spread(perturbation={"x1": 0.1}, distribution="uniform"), 0.1, rtol=5e-3)
    np.testing.assert_allclose(spread(perturbation=0.05, relative="x1"), [0.1, 0.4], rtol=5e-3)


def test_a_log_scale_moves_by_shares_and_a_category_never():
    space = space_of({"dose": jf.Real(1, 1000, log=True), "kind": ["a", "b"]})
    shift = make_offsets(space, perturbation=0.1).shift
    assert (shift[:, 0] * np.log(1000)).std() == pytest.approx(0.1, rel=5e-3)
    assert not shift[:, 1:].any()
    with pytest.raises(ValueError, match="category cannot be perturbed"):
        make_offsets(space, perturbation={"kind": 1})


def test_changes_are_in_the_users_units_under_a_link_and_for_a_formula():
    model = jf.fit(LINE, np.exp(LINE / 2), known={"cost": lambda p: 4 * p["x1"]}, limits={"y1": (0, None)})
    x, offsets = np.array([[3.0], [9.0]]), np.linspace(-0.3, 0.3, 7)[:, None]
    found = jf.robustness(model, x, offsets=offsets)
    assert found.paths[1] == "exact"
    assert model.outputs[0].link.width
    np.testing.assert_allclose(found.index, direct_index(model, x, offsets, found.tolerance))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"perturbation": -1}, "zero or more"),
        ({"perturbation": {"z": 1}}, "'z', which is not one of"),
        ({"tolerance": 0}, "above 0"),
        ({"tolerance": "loose"}, "noise"),
        ({"samples": 10**9}, "from 1 to 100,000"),
        ({"offsets": np.zeros((3, 2))}, "a column for each"),
    ],
)
def test_bad_options(line, options, cause):
    with pytest.raises(ValueError, match=cause):
        jf.robustness(line, [6.0], **options)
