"""Tables of which a subset gives the wrong idea."""

import numpy as np
import pytest

import jaxfront as jf

pytestmark = pytest.mark.slow


def error_from(function, rows, parameters):
    rng = np.random.default_rng(0)
    x = rng.random((rows, parameters))
    model = jf.fit(x, function(x) + 0.05 * rng.standard_normal(rows), noise="constant", outliers="keep")
    new = rng.random((2000, parameters))
    return np.sqrt(np.mean((jf.predict_mean(model, new)[:, 0] - function(new)) ** 2))


def test_detail_that_a_subset_takes_for_noise_is_found():
    # The waves have a standard deviation of 0.25.
    assert error_from(lambda x: np.sin(9 * x).prod(axis=1) + 3 * x[:, 0], 6000, 4) < 0.1


def test_many_rows_show_that_a_function_is_smooth():
    # GPyTorch's SGPR reaches 0.0029 on such a table, and the hyperparameters of a subset 0.0045.
    assert error_from(lambda x: np.asarray(jf.problems.dtlz2(6, 2)(x))[:, 0], 50_000, 6) < 0.0035
