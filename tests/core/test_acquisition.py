import jax
import jax.numpy as jnp
import moocore
import numpy as np
import pytest
from scipy import integrate, special, stats

from jaxfront.core import acquisition
from jaxfront.core.acquisition import Boxes
from jaxfront.experiments.boxes import undominated_boxes


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64(True):
        yield


log_ehvi = jax.jit(acquisition.log_ehvi)


def front_and_boxes(m):
    front = np.random.default_rng(m).dirichlet(np.ones(m), 6)
    return front, undominated_boxes(front, np.ones(m), limit=1000)


def normal_draws(m, count=4096):
    return special.ndtri(stats.qmc.Sobol(m, rng=0).random(count))


def improvements(front, outcomes):
    volume = moocore.Hypervolume(np.ones(front.shape[1]))
    return np.array([volume(np.vstack([front, y])) for y in outcomes]) - volume(front)


@pytest.mark.parametrize("m", [2, 3, 4, 5])
def test_ehvi_matches_monte_carlo(m):
    front, boxes = front_and_boxes(m)
    rng = np.random.default_rng(0)
    mean, std = rng.uniform(0, 0.4, (2, m)), rng.uniform(0.05, 0.3, (2, m))
    expected = [improvements(front, mu + sigma * normal_draws(m)).mean() for mu, sigma in zip(mean, std, strict=True)]
    np.testing.assert_allclose(np.exp(log_ehvi(mean, std, boxes)), expected, rtol=0.01)


def test_ehvi_of_a_certain_point_is_its_improvement_and_padding_changes_nothing():
    boxes = undominated_boxes(np.eye(5), np.full(5, 2.0), limit=1000)
    padded = Boxes(*(np.pad(part, ((0, 3), (0, 0))) for part in boxes))
    np.testing.assert_allclose(np.exp(log_ehvi(np.zeros((1, 5)), np.full((1, 5), 1e-9), padded)), 1, rtol=1e-6)


def test_expected_improvement_and_its_slope_match_quadrature_far_into_the_tail():
    a = np.array([-1e6, -300, -30, -8, -5.001, -4.999, -2, 0, 1, 6])

    def moment(a, power):
        scale = max(1, -a)
        density = lambda v: (v / scale) ** power * np.exp((a - v / scale / 2) * v / scale) / scale  # noqa: E731
        return integrate.quad(density, 0, 60)[0]

    mass, first = np.vectorize(moment)(a, [[0], [1]])
    value, slope = jax.jit(jax.vmap(jax.value_and_grad(acquisition.log_expected_improvement, 2), (None, None, 0)))(
        0.0, 1.0, a
    )
    np.testing.assert_allclose(value, stats.norm.logpdf(a) + np.log(first), rtol=1e-9)
    np.testing.assert_allclose(slope, mass / first, rtol=1e-8)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_where_improvement_underflows_the_gradient_leads_back_to_the_front(dtype):
    _, boxes = front_and_boxes(2)
    boxes = boxes._replace(levels=boxes.levels.astype(dtype))
    mean, std = np.array([[0.9, 0.9], [50, 50], [1e3, 1e3]], dtype), np.full((3, 2), 1e-3, dtype)
    value = log_ehvi(mean, std, boxes)
    by_mean, by_std = jax.jit(jax.grad(lambda *args: log_ehvi(*args, boxes).sum(), (0, 1)))(mean, std)
    assert value.dtype == dtype
    assert np.isfinite([*value, *by_mean.ravel(), *by_std.ravel()]).all()
    assert (np.exp(value) == 0).all()
    assert (by_mean.sum(axis=1) < 0).all()
    assert (by_std.sum(axis=1) > 0).all()
    assert (log_ehvi(mean + dtype(0.01) * np.sign(by_mean), std, boxes) > value).all()


LINKS = {
    "exp": (jnp.exp, np.log),
    "negated exp": (lambda z: 1.5 - jnp.exp(-z), lambda y: -np.log(1.5 - y)),
    "logistic": (lambda z: 1.2 * jax.nn.sigmoid(z), lambda y: special.logit(y / 1.2)),
}


@pytest.mark.parametrize("name", LINKS)
def test_ehvi_under_a_link_matches_monte_carlo(name):
    link, inverse = LINKS[name]
    front, boxes = front_and_boxes(3)
    mean = inverse(np.array([[0.2, 0.3, 0.25], [0.5, 0.4, 0.1], [0.2, 0.3, 0.25]]))
    std = np.array([[0.5, 0.3, 0.4], [1, 0.2, 0.6], [1e-9] * 3])

    @jax.jit
    def linked(mean, std):
        latent = (mean.T[:, None], std.T[:, None], inverse(boxes.levels).T[..., None])
        factor = acquisition.log_link_factor(*latent, boxes.levels.T[..., None], link)
        return acquisition.log_box_sum(acquisition.log_expected_improvement(*latent) + factor, boxes)

    outcomes = np.asarray(link(mean[:, None] + std[:, None] * normal_draws(3)))
    np.testing.assert_allclose(np.exp(linked(mean, std)), [improvements(front, y).mean() for y in outcomes], rtol=0.01)


def test_link_factor_matches_the_log_normal_closed_form():
    a, std = np.meshgrid([-30, -8, -3, -1, 0, 1, 3, 8, 1000], [1e-3, 0.1, 0.5, 1, 2])
    a = np.minimum(a, 20 / std)
    level = a * std
    first, second = level + special.log_ndtr(a), std**2 / 2 + special.log_ndtr(a - std)
    factor = jax.jit(acquisition.log_link_factor, static_argnums=4)(0.0, std, level, np.exp(level), jnp.exp)
    value = jax.jit(acquisition.log_expected_improvement)(0.0, std, level) + factor
    np.testing.assert_allclose(value, first + np.log(-np.expm1(second - first)), atol=1e-4)


def test_a_reference_beyond_the_links_range_counts_in_full():
    args = (0.0, 1.0, jnp.asarray(40.0))
    value = jax.jit(acquisition.log_expected_improvement)(*args)
    value += jax.jit(acquisition.log_link_factor, static_argnums=4)(*args, 3.0, jax.nn.sigmoid)
    assert np.exp(value) == pytest.approx(3 - 0.5, rel=1e-4)


@pytest.mark.parametrize("m", [2, 5])
def test_parego_is_the_mean_improvement_of_the_scalarisation_and_ranks_hopeless_points(m):
    weights, best = np.random.default_rng(m).dirichlet(np.ones(m)), 0.2
    draws = np.array([0.3, 5, 6])[:, None] + 0.2 * normal_draws(m, 256)[:, None]
    weighted = draws[:, 0] * weights
    expected = np.maximum(best - weighted.max(axis=1) - 0.05 * weighted.sum(axis=1), 0).mean()
    value = jax.jit(acquisition.log_parego)(draws, weights, best)
    assert np.exp(value[0]) == pytest.approx(expected, rel=1e-6)
    assert value[0] > value[1] > value[2] > -np.inf


@pytest.mark.parametrize("m", [2, 5])
def test_sms_ego_is_the_improvement_and_ranks_dominated_points(m):
    front, boxes = front_and_boxes(m)
    boxes = Boxes(*(np.pad(part, ((0, 3), (0, 0))) for part in boxes))
    outcomes = front[0] + np.array([-0.2, -0.01, 0.2, 0.3, 5])[:, None]
    value = np.asarray(jax.jit(acquisition.log_sms_ego)(outcomes, boxes))
    np.testing.assert_allclose(np.exp(value[:2]), improvements(front, outcomes[:2]), rtol=1e-6)
    assert (np.diff(value) < 0).all()
    assert (2 * stats.norm.cdf(-acquisition.optimism(m))) ** m == pytest.approx(0.5)
