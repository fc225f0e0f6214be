import itertools
import subprocess
import sys

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import jaxfront as jf
from jaxfront.core.link import to_user
from jaxfront.execution.padding import bucket

OTHER_METHODS = [pytest.param(method, marks=pytest.mark.slow) for method in ("parego", "sms-ego")]


def q(x):
    x = np.asarray(x, float).reshape(-1, 1)
    return x, np.hstack([x**2, (x - 1) ** 2])


@pytest.fixture(scope="module")
def gap_model():
    """Q without its points between 0.25 and 0.875. The point that adds most is at 0.5625."""
    x = np.linspace(-1, 2, 25)
    return jf.fit(*q(x[(x < 0.3) | (x > 0.8)]))


@pytest.mark.parametrize("method", ["ehvi", OTHER_METHODS[1]])
def test_the_suggestion_fills_the_gap_in_the_front(gap_model, method):
    np.testing.assert_allclose(jf.suggest(gap_model, method=method), [[0.5625]], atol=0.01)


@pytest.mark.parametrize("method", ["ehvi", *OTHER_METHODS])
def test_a_batch_of_32_is_distinct_and_improves_the_front(q_data, q_model, method):
    x = jf.suggest(q_model, 32, method=method)
    assert x.shape == (32, 1)
    assert np.diff(np.sort(np.append(x, q_data[0]))).min() > 1e-6
    assert ((x >= -1) & (x <= 2)).all()
    before, after = (5 / 6 - jf.hypervolume(q(rows)[1], (1, 1)) for rows in (q_data[0], np.append(q_data[0], x)))
    assert after < 0.5 * before


def test_scale_and_sign_of_the_objectives_change_nothing(q_data, q_model):
    x, y = q_data
    expected = jf.suggest(q_model, 3)
    np.testing.assert_allclose(jf.suggest(jf.fit(x, y * [1e6, 1e-9]), 3), expected, atol=1e-4)
    np.testing.assert_allclose(jf.suggest(jf.fit(x, y * [1, -1], maximize=[False, True]), 3), expected, atol=1e-4)


def test_pending_points_and_blank_rows_are_taken_as_measured(gap_model):
    batch = jf.suggest(gap_model, 2)
    np.testing.assert_array_equal(jf.suggest(gap_model, pending=batch[:1]), batch[1:])
    for nothing in ([], batch[:0], pd.DataFrame({"x1": []})):
        np.testing.assert_array_equal(jf.suggest(gap_model, pending=nothing), batch[:1])
    assert np.ptp(batch) > 0.1
    blank = jf.fit(np.vstack([gap_model.x, batch[:1]]), np.vstack([gap_model.y, [np.nan] * 2]))
    np.testing.assert_allclose(jf.suggest(blank), batch[1:], atol=0.01)


def test_a_batch_does_not_crowd_where_the_model_is_unsure():
    model = jf.fit(*q([-1, -0.9, -0.8, -0.7]), bounds=[(-1, 6)], noise_std=0)
    assert np.diff(np.sort(jf.suggest(model, 4), axis=0), axis=0).min() > 0.05


def test_ref_says_which_part_of_the_front_matters(q_model):
    assert 0 < jf.suggest(q_model, ref={"y2": 1, "y1": 0.04}).item() < 0.2
    assert 0.4 < jf.suggest(q_model, ref=(-5, -5)).item() < 0.6


def test_a_lucky_measurement_sets_no_bar(gap_model):
    x, y = q(np.repeat(np.append(gap_model.x, 0.9), 2))
    y = y + 0.02 * np.random.default_rng(0).standard_normal(y.shape)
    noise = np.full(y.shape, 0.02)
    y[-1], noise[-1] = (0, 0), 10
    assert 0.4 < jf.suggest(jf.fit(x, y, noise_std=noise), ref=(1, 1)).item() < 0.7


@pytest.mark.parametrize("limits", [None, {"y1": (0, None), "y2": (None, 0)}])
def test_candidates_come_in_the_order_of_monte_carlo_under_any_link(limits):
    x, y = q([-1, -0.6, 0.1, 0.8, 1.7, 2])
    model = jf.fit(x, y * [1, -1], maximize=[False, True], limits=limits, noise_std=0.1, calibrate=False)
    assert limits is None or all(output.link.width for output in model.outputs)
    candidates, ref = np.linspace(-0.45, 1.45, 9)[:, None], (1.5, -1.5)
    front, predicted = jf.predict_mean(model, x), jf.predict(model, candidates)
    normals = special.ndtri(stats.qmc.Sobol(2, rng=0).random(1024))
    latent = predicted.latent_mean[:, None] + predicted.latent_std[:, None] * normals
    draws = np.stack([to_user(link, latent[..., j]) for j, link in enumerate(predicted.links)], -1)
    sets = np.concatenate([np.broadcast_to(front, (9, 1024, 6, 2)), draws[:, :, None]], axis=2)
    order = np.argsort(-jf.hypervolume(sets, ref, maximize=[False, True]).mean(axis=1))
    for rank in range(6):
        best = jf.suggest(model, candidates=candidates[np.sort(order[rank:])], ref=ref)
        np.testing.assert_array_equal(best, candidates[order[rank : rank + 1]])


def test_a_small_space_is_used_up():
    grid = np.array(list(itertools.product(range(3), repeat=2)))
    x, left = np.delete(grid, [2, 4], axis=0), {(0, 2), (1, 1)}
    model = jf.fit(x, np.column_stack([x.sum(axis=1), (x[:, 0] - 2) ** 2]), bounds=[jf.Integer(0, 2)] * 2)
    assert set(map(tuple, jf.suggest(model, 2))) == left
    with pytest.warns(UserWarning, match="used up: 5 settings were asked for, and only 2"):
        assert sorted(map(tuple, jf.suggest(model, 5))) == sorted(left)
    with pytest.warns(UserWarning, match="used up"):
        assert jf.suggest(model, pending=[*left]).shape == (0, 2)


def test_a_constant_objective_leaves_the_other_to_decide(q_data):
    x = q_data[0]
    model = jf.fit(x, np.hstack([(x - 0.31) ** 2, np.full_like(x, 7)]))
    np.testing.assert_allclose(jf.suggest(model), [[0.31]], atol=0.01)


@pytest.mark.slow
def test_one_objective(q_data):
    x = q_data[0]
    np.testing.assert_allclose(jf.suggest(jf.fit(x, -((x - 0.31) ** 2), maximize=True)), [[0.31]], atol=0.01)


@pytest.mark.slow
def test_constraints_on_a_measured_column_hold_and_lead_out_of_an_infeasible_table(q_data):
    def fitted(x):
        table = pd.DataFrame(np.hstack([x, q(x)[1], 100 * x]), columns=["x", "a", "b", "pressure"])
        limit = [jf.AtLeast("pressure", 60)]
        return jf.fit_table(table, parameters=["x"], minimize=["a", "b"], space={"x": (-1, 2)}, constraints=limit)

    x = jf.suggest(fitted(q_data[0]), 5)
    assert ((x > 0.595) & (x < 1.01)).all()
    assert jf.suggest(fitted(q_data[0][:12])).item() > 0.595


@pytest.mark.slow
def test_a_mixed_space_with_a_mixture_and_a_formula():
    space = {"a": (0, 1), "b": (0, 1), "dose": jf.Real(0.01, 10, log=True), "n": jf.Integer(1, 8), "c": ["P", "Q"]}
    mixture = jf.Linear({"a": 1, "b": 1}, equals=1)
    x = jf.space_filling(space, 30, constraints=[mixture])
    y = pd.DataFrame({"gain": np.log(x.dose) + x.n / 4 - 9 * (x.a - 0.3) ** 2 + 3 * (x.c == "Q")})
    known, constraints = {"cost": lambda p: p["dose"] * p["n"]}, [mixture, jf.AtMost("cost", 20)]
    model = jf.fit(x, y, space=space, maximize=["gain"], known=known, constraints=constraints)
    batch = jf.suggest(model, 4)
    assert list(batch.columns) == list(space)
    assert batch.n.dtype.kind == "i"
    assert not batch.duplicated().any()
    assert (batch.c == "Q").all()
    assert (batch.dose * batch.n <= 20).all()
    np.testing.assert_allclose(batch.a + batch.b, 1, atol=1e-9)
    np.testing.assert_allclose(batch.a, 0.3, atol=0.2)
    held = jf.suggest(model, 2, fixed={"c": "P", "n": 3}, pending=batch)
    assert held[["c", "n"]].to_numpy().tolist() == [["P", 3]] * 2


@pytest.mark.slow
def test_float32_finds_the_same_gap(gap_model):
    model = jf.fit(gap_model.x, gap_model.y, precision="float32")
    np.testing.assert_allclose(jf.suggest(model, 2)[:1], [[0.5625]], atol=0.03)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's peak memory as Linux reports it")
def test_five_objectives_take_under_2_gb():
    script = """
import numpy as np, jaxfront as jf
problem = jf.problems.dtlz2(7, 5)
x = jf.space_filling(problem.bounds, 80)
best = jf.suggest(jf.fit(x, problem(x), bounds=problem.bounds))
gain = jf.hypervolume(problem(np.vstack([x, best])), 2) - jf.hypervolume(problem(x), 2)
print(gain, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    gain, kilobytes = map(float, subprocess.check_output([sys.executable, "-c", script]).split())
    assert gain > 0
    assert kilobytes < 2e6


@pytest.mark.slow
def test_a_growing_table_is_traced_only_when_it_crosses_a_bucket():
    problem, traced_at, model = jf.problems.mop2(), set(), None
    x = jf.space_filling(problem.bounds, 52)

    def listener(event, duration, **details):
        if event == "/jax/core/compile/jaxpr_trace_duration":
            traced_at.add(len(x))

    jax.monitoring.register_event_duration_secs_listener(listener)
    try:
        while len(x) < 76:
            model = jf.fit(x, problem(x), bounds=problem.bounds, start=model)
            x = np.vstack([x, jf.suggest(model)])
        jax.jit(lambda: 0)()
    finally:
        jax.monitoring.unregister_event_duration_listener(listener)
    # Earlier tests may have traced either bucket. The last trace is this test's own, and shows that it would see one.
    assert traced_at - {52, 65} == {76}
    assert bucket(52) == bucket(64) < bucket(65) == bucket(75)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 0}, "count is 0"),
        ({"count": 10**6}, "from 1 to 1,000"),
        ({"method": "ucb"}, "sms-ego"),
        ({"ref": (1, 1, 1)}, "ref has 3 entries"),
        ({"ref": {"y1": 1}}, "finite number for each"),
        ({"pending": [[np.nan]]}, "pending has nan"),
        ({"candidates": np.ones((3, 2))}, "candidates has shape"),
    ],
)
def test_bad_options_are_named(q_model, options, message):
    with pytest.raises(ValueError, match=message):
        jf.suggest(q_model, **options)
