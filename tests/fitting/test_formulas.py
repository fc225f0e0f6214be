"""A traced formula gives NumPy's and SciPy's values, under operation names that no version of JAX changes."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy import special as jax_special
from jax.scipy.stats import norm
from scipy import special

from jaxfront.core.formula import evaluate_formula
from jaxfront.fitting.formulas import trace_formula
from jaxfront.fitting.primitives import from_format_1
from jaxfront.space.space import space_of

pytestmark = pytest.mark.usefixtures("x64")
SPACE = space_of({"a": (-9, 9), "b": (0, 99)})
SETTINGS = np.array([[-7.5, 2], [-2.5, 8], [-1, 0.3], [0, 1], [0.5, 49], [1.26, 64], [7, 98]])

# Each is written once for JAX and once for the independent answer.
FORMULAS = {
    "log2": (lambda a, b: jnp.log2(b) + jnp.log10(b), lambda a, b: np.log2(b) + np.log10(b)),
    "floor division": (lambda a, b: a // 2 + 10 * (b // a**0), lambda a, b: a // 2 + 10 * (b // 1)),
    "remainder": (lambda a, b: a % 2 + 10 * jnp.fmod(a, 2), lambda a, b: a % 2 + 10 * np.fmod(a, 2)),
    "round": (lambda a, b: round(a) + 10 * jnp.round(a, 1), lambda a, b: np.round(a) + 10 * np.round(a, 1)),
    "round away": (lambda a, b: jax.lax.round(a), lambda a, b: np.trunc(a + np.sign(a) / 2)),
    "integers": (lambda a, b: a.astype(int) // 2 + a.astype(bool), lambda a, b: a.astype(int) // 2 + (a != 0)),
    "sigmoid": (
        lambda a, b: jax.nn.sigmoid(a) + jax.nn.softplus(a),
        lambda a, b: special.expit(a) + np.logaddexp(a, 0),
    ),
    "erf": (lambda a, b: jax_special.erf(a) + norm.cdf(a), lambda a, b: special.erf(a) + special.ndtr(a)),
    "gammaln": (lambda a, b: jax_special.gammaln(b), lambda a, b: special.gammaln(b)),
    "signs": (lambda a, b: jnp.copysign(b, a) + jnp.sinc(a), lambda a, b: np.copysign(b, a) + np.sinc(a)),
    "clip": (lambda a, b: jnp.clip(a, -2, b) + jax.lax.rsqrt(b), lambda a, b: np.clip(a, -2, b) + b**-0.5),
    "hypot": (jnp.hypot, np.hypot),
    "logic": (lambda a, b: jnp.where((a > 0) ^ (b > 5), a, b), lambda a, b: np.where((a > 0) ^ (b > 5), a, b)),
    "whole quotients": (lambda a, b: jnp.floor(b / 49), lambda a, b: np.floor(b / 49)),
    "whole logarithms": (lambda a, b: jnp.floor(jnp.log2(b)), lambda a, b: np.floor(np.log2(b))),
}


def traced(function):
    return trace_formula("cost", lambda p: function(p["a"], p["b"]), SPACE)


@pytest.mark.parametrize(("function", "expected"), FORMULAS.values(), ids=FORMULAS)
def test_a_formula_gives_numpys_values(function, expected):
    found = jax.jit(evaluate_formula)(traced(function), SETTINGS)
    np.testing.assert_allclose(found, expected(*SETTINGS.T), rtol=1e-12, atol=1e-15)


def test_a_formula_has_its_gradient():
    formula = traced(lambda a, b: a / b + b % 5 + round(a))
    gradient = jax.grad(lambda setting: evaluate_formula(formula, setting))(jnp.array([1.2, 2.0]))
    np.testing.assert_allclose(gradient, [1 / 2, 1 - 1.2 / 4])


def test_the_steps_are_named_as_in_numpy():
    steps = traced(lambda a, b: jnp.where(a < b, a - b, -b)).steps
    assert steps[2:6] == (("less", 0, 1), ("subtract", 0, 1), ("negative", 1), ("where", 2, 3, 4))


def test_the_steps_of_format_1_keep_their_meaning():
    saved = [["parameter", 0], ["parameter", 1], ["lt", 0, 1], ["integer_pow", 0, 3], ["div", 0, 1]]
    formula = from_format_1([*saved, ["select_n", 2, 3, 4]])
    np.testing.assert_allclose(evaluate_formula(formula, jnp.array([[1.0, 4], [2, 1]])), [0.25, 8])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a, b: jnp.array([a, b]).sum(), r"uses an array.*sum\(\)"),
        (lambda a, b: a.astype(int) & 3, "bits of an integer"),
        (lambda a, b: jnp.nextafter(a, b), "'nextafter'"),
        (lambda a, b: max(a, b), "jnp.where in place of"),
    ],
)
def test_what_cannot_be_stored_is_named(function, message):
    with pytest.raises(ValueError, match=message):
        traced(function)
