import jax
import numpy as np
import pytest

from jaxfront.core.link import Link, identity_link, link_slope, to_latent, to_user, user_quantile, user_std

LINKS = {
    "identity": identity_link(3.0, 2.0),
    "above 0": Link(0.5, 1.5, 4.0, 0.0, np.inf, 1e-6),
    "below 7": Link(0.5, -1.5, -4.0, 7.0, -np.inf, 1e-6),
    "between": Link(1.0, 2.0, 0.07, 0.1, 0.3, 1e-6),
}
Z = np.linspace(-4, 4, 33)


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize("link", LINKS.values(), ids=LINKS)
def test_is_increasing_and_invertible_with_the_stated_slope_in_numpy_and_jax(link):
    y = to_user(link, Z)
    assert (np.diff(y) > 0).all()
    np.testing.assert_allclose(to_latent(link, y), Z, atol=1e-8)
    values, slopes = jax.jit(jax.vmap(jax.value_and_grad(to_user, 1), (None, 0)))(link, Z)
    np.testing.assert_allclose(values, y, rtol=1e-12)
    np.testing.assert_allclose(link_slope(link, Z), slopes, rtol=1e-8)
    np.testing.assert_allclose(user_std(link, Z, 1e-5), 1e-5 * slopes, rtol=1e-5)


def test_a_wide_link_is_a_logarithm():
    np.testing.assert_allclose(to_user(Link(-30.0, 1.0, np.exp(30), 0.0, np.inf, 0.0), Z), np.exp(Z))


def test_never_passes_a_limit_and_an_interval_reaches_it():
    link = LINKS["between"]._replace(edge=0.1)
    y = to_user(link, np.linspace(-500, 500, 10_001))
    assert y.min() >= 0.1
    assert y.max() <= 0.3
    on_limits = to_latent(link, np.array([0.1, 0.3]))
    assert user_quantile(link, on_limits - 0.01, -1)[0] == 0.1
    assert user_quantile(link, on_limits + 0.01, -1)[0] > 0.1
    assert user_quantile(link, on_limits + 0.01, 1)[1] == 0.3
