import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxfront as jf
from jaxfront.fitting.fit import fit_columns

ISHIGAMI_FIRST, ISHIGAMI_TOTAL = [0.3139, 0.4424, 0], [0.5576, 0.4424, 0.2437]


def ishigami(a, b, c, xp=np):
    return xp.sin(a) * (1 + 0.1 * c**4) + 7 * xp.sin(b) ** 2


def exact_model(formula, space, constraints=None):
    """A model whose only objective is a formula, so that the indices are known."""
    table = {name: np.array([kind.low, kind.high], float) for name, kind in space.items()}
    options = {"known": {"f": formula}, "space": space, "constraints": constraints}
    return fit_columns(table, parameters=[*space], objectives=["f"], maximize=[False], **options)


def test_ishigami():
    model = exact_model(lambda p: ishigami(p["a"], p["b"], p["c"], jnp), dict.fromkeys("abc", jf.Real(-np.pi, np.pi)))
    result = jf.sensitivity(model)
    np.testing.assert_allclose(result.first, [ISHIGAMI_FIRST], atol=0.01)
    np.testing.assert_allclose(result.total, [ISHIGAMI_TOTAL], atol=0.01)
    np.testing.assert_allclose(result.effect**2, 13.8446 * result.total, rtol=0.01)
    assert result.ranking == ("a", "b", "c")
    held = jf.sensitivity(model, fixed={"c": 0})
    np.testing.assert_allclose(held.total, [[0.5 / 6.625, 6.125 / 6.625, 0]], atol=0.01)


@pytest.mark.slow
def test_ishigami_learned_from_rows():
    x = np.random.default_rng(0).uniform(-np.pi, np.pi, (300, 3))
    result = jf.sensitivity(jf.fit(x, ishigami(*x.T), bounds=[(-np.pi, np.pi)] * 3))
    np.testing.assert_allclose(result.first, [ISHIGAMI_FIRST], atol=0.02)
    np.testing.assert_allclose(result.total, [ISHIGAMI_TOTAL], atol=0.02)


def test_integers_levels_and_log_scales_vary_as_their_space_says():
    space = {"n": jf.Integer(0, 3), "v": jf.Levels([0, 1, 5]), "r": jf.Real(1, np.exp(4), log=True), "k": jf.Real(2, 2)}
    result = jf.sensitivity(exact_model(lambda p: p["n"] + p["v"] + jnp.log(p["r"]) + p["k"], space))
    variances = np.array([1.25, np.var([0, 1, 5]), 16 / 12, 0])
    np.testing.assert_allclose(result.first[0], variances / variances.sum(), atol=0.005)
    np.testing.assert_allclose(result.total, result.first, atol=0.005)


@pytest.mark.slow
def test_a_category_is_one_parameter_and_a_constant_objective_has_zeros():
    x = pd.DataFrame({"t": np.tile(np.linspace(0, 1, 10), 3), "kind": np.repeat(["p", "q", "r"], 10)})
    y = np.column_stack([3 * x.t + x.kind.map({"p": 0, "q": 3, "r": 0}), np.full(30, 7.0)])
    result = jf.sensitivity(jf.fit(x, y))
    np.testing.assert_allclose(result.first, [[0.75 / 2.75, 2 / 2.75], [0, 0]], atol=0.01)
    assert "y2 does not vary" in result.summary()


@pytest.mark.parametrize("side", ["equals", "at_most"])
def test_parameters_of_a_mixture_share_one_total(side):
    space = dict.fromkeys("abcd", jf.Real(0, 1))
    model = exact_model(lambda p: p["a"] + 0.5 * p["d"], space, jf.Linear(dict.fromkeys("abc", 1), **{side: 1}))
    result = jf.sensitivity(model)
    # On a simplex of k parts, each has the variance below, and another part explains 1 / (k − 1)² of it.
    k = 3 if side == "equals" else 4
    own, free = (k - 1) / (k**2 * (k + 1)), 0.25 / 12
    expected = np.array([own, own / (k - 1) ** 2, own / (k - 1) ** 2, free]) / (own + free)
    np.testing.assert_allclose(result.first[0], expected, atol=0.02)
    np.testing.assert_allclose(result.total[0], expected[[0, 0, 0, 3]], atol=0.02)
    assert result.tied == (("a", "b", "c"),)
    assert result.ranking[0] == "a"
    assert "tie a, b, c" in result.summary()


def test_at_one_setting_the_costliest_imprecision_comes_first():
    model = exact_model(lambda p: p["a"] ** 2 + p["b"], dict.fromkeys("ab", jf.Real(-2, 2)))
    steep, flat = (jf.sensitivity(model, [a, 0], perturbation=0.1) for a in (1.5, 0))
    np.testing.assert_allclose(steep.effect, [[0.3, 0.1]], rtol=0.01)
    np.testing.assert_allclose(flat.effect, [[0.01 * 2**0.5, 0.1]], rtol=0.02)
    assert (steep.ranking, flat.ranking) == (("a", "b"), ("b", "a"))
    assert jf.sensitivity(model, [1.5, 0], perturbation={"a": 0}).total[0, 0] == 0
    with pytest.raises(ValueError, match="expected one point"):
        jf.sensitivity(model, [[0, 0], [1, 1]])
    with pytest.raises(ValueError, match="Give that setting"):
        jf.sensitivity(model, perturbation=0.1)


def test_a_symmetric_model_has_equal_indices_and_a_useless_one_says_so(mop2_model):
    result = jf.sensitivity(mop2_model)
    np.testing.assert_allclose(result.total[:, 0], result.total[:, 1], atol=0.06)
    assert result.to_frame().loc["x2", "y1 total"] == result.total[0, 1]
    rng = np.random.default_rng(0)
    summary = jf.sensitivity(jf.fit(rng.random((40, 2)), rng.standard_normal((40, 2)))).summary()
    assert "predicts nothing" in summary
    assert "depends most" not in summary
