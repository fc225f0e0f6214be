import copy
import pickle
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental.ode import odeint
from scipy.stats import norm

import jaxfront as jf
from jaxfront.fitting.tracing import trace

LINE = [(-1, 2)]


def parabolas(x):
    return {"near": x[0] ** 2, "far": (x[0] - 1) ** 2, "load": 3 * x[0]}


def doubt(x):
    return {"far": 0.01 * (1 + x[0] ** 2)}


@pytest.fixture(scope="module")
def model():
    return jf.from_function(
        parabolas, {"a": (-1, 2)}, variance=doubt, objectives=["near", "Far"], constraints=jf.AtMost("load", 2.4)
    )


@pytest.fixture(scope="module")
def front(model):
    return jf.dense_front(model)


def test_predictions_are_the_functions_values(model):
    prediction = jf.predict(model, {"a": [0.0, 2.0]})
    assert model.objectives == ("near", "far")
    np.testing.assert_allclose(prediction.mean, [[0, 1], [4, 1]])
    np.testing.assert_allclose(prediction.std, [[0, 0.1], [0, 0.05**0.5]])
    assert "Model of a function: minimise near, minimise far" in repr(model)


@pytest.mark.slow
def test_the_front_keeps_a_constraint_on_a_result_that_is_no_objective(front):
    np.testing.assert_allclose(front.x[[0, -1], 0], [0, 0.8], atol=0.005)
    assert front.x.max() <= 0.8
    assert front.supported.all()


@pytest.mark.slow
def test_a_choice_has_an_interval_and_no_rows(front):
    choice = jf.choose(front, at_most={"load": 1.5}, weights={"far": 1})
    np.testing.assert_allclose(choice.x, [0.5], atol=0.005)
    np.testing.assert_allclose(choice.high - choice.y, [0, 1.96 * 0.0125**0.5], atol=0.001)
    assert choice.nearest.empty
    assert "measured" not in repr(choice)
    assert not len(jf.choose(front, at_most={"near": -1}).rows)


def test_robustness_is_the_papers_formula(model):
    offsets = np.linspace(-0.2, 0.2, 9)
    found = jf.robustness(model, [0.5], offsets=offsets[:, None], tolerance=0.1)
    changes = np.array([(0.5 + offsets) ** 2, (offsets - 0.5) ** 2]).T - 0.25
    sigma = np.sqrt([0.01, 0.01 + 0.0125])
    np.testing.assert_allclose(found.index, np.exp(4.5 - ((changes / sigma) ** 2).sum(axis=1) / 2).mean())
    np.testing.assert_allclose(found.confidence, 0.1 / sigma[1])


def test_the_variance_counts_in_the_chance_of_meeting_a_limit(model):
    outcome = jf.perturbed(model, [0.0], perturbation=1e-9, at_most={"far": 1.1})
    np.testing.assert_allclose(outcome.probability, norm.cdf(1), rtol=1e-6)


def test_a_missing_value_fails_a_limit_and_one_without_variance_is_certain():
    model = jf.from_function(jnp.sqrt, LINE, variance=lambda x: jnp.maximum(x - 1, 0))
    outcome = jf.perturbed(model, [[0.0], [0.5], [2.0]], perturbation=1e-9, at_most={"y1": 2**0.5})
    np.testing.assert_allclose(outcome.probability, [0.5, 1, 0.5], atol=0.001)


def test_a_window_and_a_profile_follow_the_function(model):
    window = jf.window(model)
    np.testing.assert_allclose([window.low[0], window.high[0]], [-1, 0.8], atol=0.02)
    assert "load = 1.5" in repr(jf.profile(model, [0.5]))


@pytest.mark.slow
def test_a_target_is_hit_and_a_doubtful_constraint_holds_at_its_level():
    model = jf.from_function(
        parabolas,
        LINE,
        variance=lambda x: {"load": 0.09},
        maximize=True,
        target={"far": 2.25},
        objectives=["far", "load"],
        constraints=jf.AtMost("load", 0),
    )
    np.testing.assert_allclose(jf.dense_front(model).x[[0, -1], 0], [-0.5, -0.1 * norm.ppf(0.9)], atol=0.005)


def test_sobol_indices_of_a_weighted_sum():
    indices = jf.sensitivity(jf.from_function(lambda x: x[0] + 3 * x[1], [(0, 1), (0, 1)]), samples=1024)
    np.testing.assert_allclose(indices.first, [[0.1, 0.9]], atol=0.01)


@pytest.mark.parametrize(
    "call",
    [jf.cross_validate, jf.measured_front, jf.suggest, jf.front_uncertainty, partial(jf.dense_front, region="hull")],
)
def test_a_call_that_needs_rows_or_draws_says_so(model, call):
    with pytest.raises(ValueError, match=r"needs (measured rows|a process to draw).*from_function"):
        call(model)


def test_its_front_can_be_pickled_and_a_copy_keeps_the_model(model, front):
    sent = pickle.loads(pickle.dumps(front))
    assert sent.model is None
    assert sent.to_frame().equals(front.to_frame())
    assert jf.choose(sent).index == jf.choose(front).index
    assert copy.copy(front).model is model
    np.testing.assert_array_equal(jf.predict(copy.deepcopy(front).model, front.x).mean, front.y)
    with pytest.raises(pickle.PicklingError, match="from_function"):
        pickle.dumps(model)


def test_it_cannot_be_saved(model, tmp_path):
    with pytest.raises(ValueError, match="cannot be saved"):
        jf.save(model, tmp_path / "model.npz")
    assert not list(tmp_path.iterdir())


class Pair(NamedTuple):
    z: float
    a: float


@pytest.mark.parametrize(
    ("function", "names", "expected"),
    [
        (lambda x: 2 * x[0], ("y1",), [3]),
        (lambda x: (2 * x, 7, x[0] > 1), ("y1", "y2", "y3"), [3, 7, 1]),
        (lambda x: Pair(z=x[0], a=-x[0]), ("z", "a"), [1.5, -1.5]),
        (jax.tree_util.Partial(jnp.dot, np.float32([[2], [4]])), ("y1", "y2"), [3, 6]),
    ],
    ids=["number", "tuple", "named tuple", "pytree"],
)
def test_results_come_in_any_form(function, names, expected):
    model = jf.from_function(function, LINE)
    assert model.objectives == names
    np.testing.assert_array_equal(jf.predict_mean(model, [1.5]), [expected])


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda x: np.sin(x), {}, "cannot be traced"),
        (lambda x: x[0] if x[0] > 0 else 0.0, {}, "cannot be traced"),
        (lambda x: x[:, 0], {}, r"failed on one point.*\(1,\).*IndexError"),
        (lambda x: jnp.ones((2, 2)) * x, {}, r"shape \(2, 2\)"),
        (lambda x: None, {}, "returns NoneType"),
        (lambda x: 1j * x, {}, "complex"),
        (lambda x: jnp.log(x - 5), {}, "not finite"),
        (lambda x: jax.pure_callback(np.sin, jax.ShapeDtypeStruct(x.shape, x.dtype), x), {}, "no derivative"),
        (lambda x: x, {"objectives": ["a", "b"]}, "each of the function's 1 results"),
        (lambda x: x, {"objectives": "x1"}, "both a parameter and a result"),
        (lambda x: x, {"variance": lambda x: (x, x)}, "variance returns 2 values"),
        (parabolas, {"objectives": "cost"}, "'cost', which is not one of 'near'"),
    ],
)
def test_a_bad_function_gets_a_clear_error(function, options, message):
    with pytest.raises(ValueError, match=message):
        jf.from_function(function, LINE, **options)


def test_the_same_computation_shares_its_programs_and_a_changed_weight_counts():
    weights = np.ones(2000)

    def make():
        return jf.from_function(lambda x: jnp.sum(weights * x), LINE)

    first = make()
    assert make().sources == first.sources
    weights[1234] = 2
    second = make()
    assert jf.predict_mean(second, [1.0]) == 2001
    # At a size that has not been compiled yet, too.
    assert (jf.predict_mean(first, np.ones((5000, 1))) == 2000).all()


def test_arrays_in_an_inner_program_and_random_keys_tell_functions_apart():
    def make(weight, seed):
        weights = np.full(2000, weight)
        keys = jax.random.split(jax.random.key(seed), 100)
        inner = jax.jit(lambda x: jnp.sum(weights * x) + jax.random.key_data(keys).sum())
        return trace(inner, 1, "f").function

    first = make(1.0, 0)
    assert make(1.0, 0) is first
    assert make(2.0, 0) is not first
    assert make(1.0, 1) is not first


def halved_until_small(x):
    return lax.while_loop(lambda value: value > 1, lambda value: value / 2, 3 * x[0] ** 2)


def decayed(x):
    return odeint(lambda y, t, rate: -rate * y, jnp.ones(()), jnp.array([0.0, 1.0]), x[0])[-1]


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(
    ("function", "slope"),
    [(halved_until_small, 1.5), pytest.param(decayed, -np.exp(-1), marks=pytest.mark.slow)],
    ids=["only forward", "only reverse"],
)
def test_a_function_with_one_mode_of_differentiation_gets_both(function, slope):
    f = jf.as_function(jf.from_function(function, LINE))
    for mode in (jax.jacfwd, jax.jacrev):
        np.testing.assert_allclose(jax.jit(mode(f))(np.ones(1)), [[slope]], rtol=1e-6)


@pytest.mark.slow
def test_a_float32_network_that_refuses_float64():
    def network(x):
        hidden = lax.scan(lambda h, w: (jax.nn.relu(h + w * x[0]), None), jnp.zeros((), "float32"), np.float32([1, 1]))
        return hidden[0], (x[0] - 1) ** 2

    model = jf.from_function(network, LINE)
    assert model.precision == "float32"
    np.testing.assert_allclose(jf.dense_front(model).y[[0, -1]], [[0, 1], [2, 0]], atol=0.02)


@pytest.mark.slow
def test_where_the_function_has_no_value_it_is_neither_chosen_nor_robust():
    model = jf.from_function(lambda x: jnp.where(x[0] > 0.7, jnp.nan, (x - jnp.arange(2)) ** 2), LINE)
    np.testing.assert_allclose(jf.dense_front(model).x[[0, -1], 0], [0, 0.7], atol=0.01)
    steady = jf.robustness(model, [[0.2], [0.7], [1.5]], perturbation=0.01, tolerance=10)
    np.testing.assert_allclose(steady.score, [1, 0.5, np.nan], atol=0.01)
    assert steady.supported.tolist() == [True, True, False]
    assert "to where it has no value" in str(jf.choose(jf.dense_front(model)[-1], perturbation=0.01))
    robust = jf.robust_front(model, size=50)
    assert np.isfinite(robust.score).all()
    assert 0.65 < robust.x.max() <= 0.7


@pytest.mark.slow
@pytest.mark.usefixtures("x64")
def test_a_tinygp_process_goes_through_every_analysis_and_plot():
    from matplotlib.figure import Figure

    tinygp = pytest.importorskip("tinygp")
    problem = jf.problems.mop2()
    x = jf.space_filling(problem.bounds, 64)
    kernel = 0.1 * tinygp.kernels.Matern32(1.5, tinygp.kernels.L2Distance())
    process = tinygp.GaussianProcess(kernel, x, diag=1e-4, mean=1.0)
    y = np.asarray(problem(x))

    def mean(point):
        return [process.predict(column, point[None]) for column in y.T]

    def variance(point):
        return [process.predict(column, point[None], return_var=True)[1] for column in y.T]

    model = jf.from_function(mean, problem.bounds, variance=variance)
    prediction = jf.predict(model, x[:5] / 2)
    np.testing.assert_allclose(prediction.std[:, 0] ** 2, process.predict(y[:, 0], x[:5] / 2, return_var=True)[1])
    front = jf.dense_front(model)
    assert jf.hypervolume(problem(front.x), problem.ref) > 0.9 * problem.hypervolume
    robust = jf.robust_front(model, candidates=x, samples=64)
    assert robust.score.max() > jf.robustness(model, front.x, samples=64).score.max()

    ax = jf.plot.front(front, ax=Figure().subplots())
    assert "measured rows" not in ax.get_legend_handles_labels()[1]
    jf.plot.pareto_set(front, ax=Figure().subplots())
    jf.plot.objective_space(robust, x=x, ax=Figure().subplots())
    jf.plot.robustness_map(model, size=8, samples=64, ax=Figure().subplots())
