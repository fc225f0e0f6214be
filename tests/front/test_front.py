from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy.spatial import Delaunay

import jaxfront as jf
from jaxfront.execution import devices
from jaxfront.front import search, within
from jaxfront.testing import assert_nondominated, assert_same_front


def test_is_even_has_its_ends_and_is_the_models_prediction(mop2_model):
    front = jf.dense_front(mop2_model, size=200)
    steps = np.hypot(*np.diff(front.y, axis=0).T)
    assert len(front) == 200
    assert steps.max() < 1.5 * steps.min()
    np.testing.assert_allclose(front.x[[0, -1]], [[0.707, 0.707], [-0.707, -0.707]], atol=0.02)
    prediction = jf.predict(mop2_model, front.x)
    np.testing.assert_allclose([front.y, front.std], [prediction.mean, prediction.std], atol=1e-7)
    np.testing.assert_array_equal(jf.dense_front(mop2_model, size=200).x, front.x)
    assert list(front.to_frame()) == ["x1", "x2", "y1", "y2", "y1 std", "y2 std", "supported"]


def test_fixed_and_candidates(mop2_model):
    front = jf.dense_front(mop2_model, fixed={"x2": 0.3})
    assert (front.x[:, 1] == 0.3).all()
    np.testing.assert_allclose(front.x[[0, -1], 0], [0.707, -0.707], atol=0.03)
    listed = np.random.default_rng(0).uniform(-1, 1, (50, 2))
    assert_same_front(jf.dense_front(mop2_model, candidates=listed), jf.predict_mean(mop2_model, listed))


def test_measured_front(noisy_mop2_model):
    front, y = jf.measured_front(noisy_mop2_model), noisy_mop2_model.y
    assert_same_front(front, y)
    assert {tuple(row) for row in np.hstack([front.x, front.y])} <= {
        tuple(r) for r in np.hstack([noisy_mop2_model.x, y])
    }


def test_constraints_on_a_column_an_objective_and_a_parameter(q_data):
    x, y = q_data
    table = pd.DataFrame({"x": x[:, 0], "f": y[:, 0], "g": y[:, 1], "heat": 10 * x[:, 0]})

    def ends(*constraints):
        model = jf.fit_table(table, parameters=["x"], minimize=["f", "g"], constraints=constraints)
        measured = jf.measured_front(model).x
        found = jf.dense_front(model).x[[0, -1], 0]
        assert found[0] - 0.01 <= measured.min() <= measured.max() <= found[1] + 0.01
        return found

    np.testing.assert_allclose(ends(jf.AtMost("heat", 6), jf.AtLeast("x", 0.2)), [0.2, 0.6], atol=2e-3)
    np.testing.assert_allclose(ends(jf.AtMost("g", 0.16)), [0.6, 1], atol=5e-3)
    impossible = jf.fit_table(table, parameters=["x"], minimize=["f", "g"], constraints=jf.AtMost("g", -5))
    nearest = jf.dense_front(impossible)
    assert nearest.x[:, 0] == pytest.approx([1], abs=0.05)
    assert "No setting was found that meets g <= -5" in nearest.notes[0]
    assert not jf.choose(nearest)
    with pytest.raises(ValueError, match="No setting was found that meets g <= -5"):
        jf.dense_front(impossible, level=None)


@pytest.fixture(scope="module")
def mixtures():
    x = np.random.default_rng(0).dirichlet([4, 4, 4], 50)
    return x, np.column_stack([(x[:, 0] - 1) ** 2 + x[:, 2], (x[:, 1] - 1) ** 2 + x[:, 2]])


def test_parts_sum_to_one(mixtures):
    total = jf.Linear({"x1": 1, "x2": 1, "x3": 1}, equals=1)
    model = jf.fit(*mixtures, bounds=[(0, 1)] * 3, constraints=[total, jf.Linear({"x1": 1, "x2": -1}, at_most=0.2)])
    front = jf.dense_front(model, region="bounds")
    np.testing.assert_allclose(front.x.sum(axis=1), 1, atol=1e-9)
    np.testing.assert_allclose(front.x[0], [0.6, 0.4, 0], atol=1e-3)
    assert front.y[-1, 1] < jf.predict_mean(model, [0, 1, 0])[0, 1] + 1e-3
    assert (front.x[:, 0] - front.x[:, 1]).max() <= 0.2 + 1e-9
    assert len(front) == 1000


def test_the_hull_of_the_rows(mixtures):
    x, y = mixtures
    front = jf.dense_front(jf.fit(x[:, :2], y), region="hull")
    assert (Delaunay(x[:, :2]).find_simplex(front.x, tol=1e-9) >= 0).all()
    assert jf.hypervolume(front.y, [2, 2]) > jf.hypervolume(y, [2, 2])


def mixed_table(rows=60):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"dose": 10 ** rng.uniform(-2, 1, rows), "passes": rng.integers(1, 9, rows)})
    table["catalyst"] = rng.choice(["P1", "None", "P3"], rows)
    table["gain"] = np.log(table["dose"]) + 2 * (table["catalyst"] == "None") - (table["passes"] - 5.2) ** 2 / 8
    return table


def test_a_mixed_space_gives_settings_that_can_be_set():
    price = {"P1": 1.0, "None": 1.5, "P3": 9.0}
    known = {"cost": lambda p: price[p["catalyst"]] * jnp.sqrt(p["dose"])}
    names = {"parameters": ["dose", "passes", "catalyst"], "maximize": ["gain"], "minimize": ["cost"]}
    model = jf.fit_table(mixed_table(), **names, known=known)
    front = jf.dense_front(model)
    assert model.space["dose"].log
    assert front.x["passes"].dtype.kind == "i"
    assert set(front.x["passes"]) == {5}
    assert set(front.x["catalyst"]) == {"P1", "None"}
    assert front.x["dose"].between(model.space["dose"].low, model.space["dose"].high).all()
    np.testing.assert_allclose(front.y[:, 1], front.x["catalyst"].map(price) * np.sqrt(front.x["dose"]))
    assert set(jf.dense_front(model, fixed={"catalyst": "P3"}).x["catalyst"]) == {"P3"}


def test_a_small_discrete_space_is_enumerated(mop2_model):
    space = {"x1": jf.Integer(-2, 2), "x2": [-0.7, 0.1, 0.7]}
    model = jf.fit(mop2_model.x, mop2_model.y, space=space)
    every = [(a, b) for a in range(-2, 3) for b in space["x2"]]
    assert_same_front(jf.dense_front(model, region="bounds"), jf.predict_mean(model, every))


@pytest.mark.parametrize(
    ("problem", "share"),
    [(jf.problems.zdt3(10), 0.999), pytest.param(jf.problems.dtlz2(6, 3), 0.97, marks=pytest.mark.slow)],
    ids=repr,
)
def test_the_front_of_a_function(problem, share):
    front = jf.pareto_front(problem, problem.bounds)
    assert_nondominated(front)
    np.testing.assert_allclose(front.y, problem(front.x), atol=1e-12)
    assert jf.hypervolume(front, problem.ref) > share * problem.hypervolume


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ZDT2, 20 parameters", "ZDT3", "DTLZ2", "DTLZ7", "Kursawe"])
def test_has_at_least_the_hypervolume_of_nsga2(name):
    from bench.fronts import CASES, ratio

    assert ratio(*CASES[name], seed=0) >= 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": 0}, "size is 0"),
        ({"region": "all"}, "region is 'all'"),
        ({"fixed": {"x1": 9}}, "not in its space"),
        ({"fixed": {"z": 0}}, "'z', which is not one of"),
        ({"candidates": [[0, 0]], "fixed": {"x1": 1}}, "None of the 1 candidates"),
        ({"candidates": [[0, 0, 0]]}, "a column for each"),
    ],
)
def test_bad_options(mop2_model, options, cause):
    with pytest.raises(ValueError, match=cause):
        jf.dense_front(mop2_model, **options)


@pytest.mark.slow
@pytest.mark.parametrize("bound", [1e4, 1e6, 1e9])
def test_a_pareto_set_that_is_a_speck_in_its_box(bound):
    front = jf.pareto_front(lambda x: ((x**2).sum(), ((x - 1) ** 2).sum()), [(-bound, bound)] * 2)
    # The set is the diagonal from 0 to 1.
    assert len(front) == 1000
    np.testing.assert_allclose(front.x[[0, -1]], [[0, 0], [1, 1]], atol=0.02)
    np.testing.assert_allclose(front.x[:, 0], front.x[:, 1], atol=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("sense", ["at_most", "equals"])
def test_a_speck_of_a_pareto_set_on_a_linear_constraint(sense):
    model = jf.from_function(
        lambda x: ((x**2).sum(), ((x - 1) ** 2).sum()),
        {"a": (-1e6, 1e6), "b": (-1e6, 1e6)},
        constraints=[jf.Linear({"a": 1, "b": -1}, **{sense: -1})],
    )
    front = jf.dense_front(model)
    np.testing.assert_allclose(front.x[[0, -1]], [[-0.5, 0.5], [0.5, 1.5]], atol=0.02)
    np.testing.assert_allclose(np.diff(front.x), 1, atol=0.02)


def test_a_pareto_set_of_one_corner_is_listed_once():
    front = jf.pareto_front(lambda x: (x[0] + x[1], 2 * x[0] + x[1]), [(0, 1)] * 2)
    np.testing.assert_array_equal(front.x, [[0, 0]])


def test_a_function_that_jax_cannot_trace():
    with pytest.raises(ValueError, match="cannot be traced"):
        jf.pareto_front(lambda x: np.exp(x), [(0, 1)])


@pytest.fixture
def front_and_trips(monkeypatch):
    trips, fetch = [], devices.fetch

    def counted(tree):
        trips.append(tree)
        with jax.transfer_guard_device_to_host("allow"):
            return fetch(tree)

    def searched(model, **options):
        monkeypatch.setattr(devices, "fetch", counted)
        trips.clear()
        with jax.transfer_guard_device_to_host("disallow"):
            return jf.dense_front(model, **options), len(trips)

    return searched


@pytest.mark.parametrize("size", [1000, 3000])
def test_the_search_stays_on_the_device(mop2_model, front_and_trips, size):
    front, trips = front_and_trips(mop2_model, size=size)
    assert (len(front), trips) == (size, 2)


@pytest.mark.slow
def test_objectives_and_constraints_add_no_trips_to_the_host(q_data, front_and_trips):
    x = q_data[0]
    y = (x - np.linspace(0, 1, 5)) ** 2 + 0.02 * np.random.default_rng(0).standard_normal((len(x), 5))
    model = jf.fit(x, y, constraints=[jf.AtMost("y1", 0.5), jf.AtMost("y5", 0.5)])
    for options in ({}, {"level": None}, {"perturbation": 0.01}):
        front, trips = front_and_trips(model, **options)
        assert front.reaches_level
        assert (front.y[:, [0, 4]] <= 0.5).all()
        assert trips == 2
    tight = replace(model, constraints=(jf.Between("y1", 0.25, 0.26), jf.AtMost("y5", 0.5)))
    front, trips = front_and_trips(tight)
    assert not front.reaches_level
    assert trips == 5


@pytest.mark.slow
def test_a_functions_results_add_no_trips_to_the_host(front_and_trips):
    model = jf.from_function(lambda x: (x - jnp.linspace(0, 1, 6)) ** 2, [(-1, 2)], variance=lambda x: jnp.ones(6))
    front, trips = front_and_trips(model)
    assert (len(front), trips) == (1000, 2)


def test_tables_of_different_widths_share_the_searchs_programs(q_model, mop2_model):
    searches = [
        within.model_search(model, within.model_region(model), 9, 0, likeliest=False) for model in (q_model, mop2_model)
    ]
    first, second = (jax.tree.map(np.shape, search.task) for search in searches)
    assert jax.tree.flatten(first) == jax.tree.flatten(second)


@pytest.mark.slow
def test_on_an_accelerator_the_studies_of_a_batch_are_searched_together(q_data, monkeypatch):
    x, centres = q_data[0], [0.5, 1, 1.5]
    models = [jf.fit(x, np.hstack([x**2, (x - centre) ** 2]), kernel="se") for centre in centres]
    models.append(replace(models[0], constraints=(jf.AtMost("x1", -5),)))
    sizes, stacked = [], search._stacked
    monkeypatch.setattr(search, "_stacked", lambda searches: sizes.append(len(searches)) or stacked(searches))
    monkeypatch.setattr(devices, "on_cpu", lambda: False)
    with pytest.warns(RuntimeWarning, match="1 failed"):
        fronts = jf.dense_front(models, size=50)
    assert sizes == [3]
    assert fronts[3] is None
    for front, centre in zip(fronts, centres, strict=False):
        assert len(front) == 50
        np.testing.assert_allclose(front.x[[0, -1], 0], [0, centre], atol=0.01)
