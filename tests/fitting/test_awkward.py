"""Tables of ordinary but awkward kinds give finite results or a clear error. Set AWKWARD_TABLES to try more."""

import os
import re

import numpy as np
import pytest

import jaxfront as jf

COUNT = int(os.environ.get("AWKWARD_TABLES", 30))
CLEAR = re.compile("no rows|only one row|never measured")


def awkward_table(seed):
    """Two parameters and two objectives, so that all tables share their compiled programs, and up to four defects."""
    rng = np.random.default_rng(seed)
    n = rng.choice([1, 2, 3, 4, 5, 8, 15, 30, 60])
    x = rng.random((n, 2))
    y = np.sin(x @ rng.normal(0, 3, (2, 2))) + rng.choice([0, 0.01, 1]) * rng.standard_normal((n, 2))
    for defect in rng.choice(16, rng.integers(1, 5)):
        table, j, rows = (x, y)[rng.integers(2)], rng.integers(2), rng.random(n) < rng.random()
        match defect:
            case 0:
                table[:, j] = rng.choice([0, 0.1, -7e9])
            case 1:
                x[rows] = x[0]
            case 2:
                x[rows], y[rows] = x[0], y[0]
            case 3:
                table[:, j] = rng.choice([1, -2]) * table[:, 1 - j]
            case 4:
                y[rows, j] = np.nan
            case 5:
                table[:, j] *= 10.0 ** rng.integers(-30, 30)
            case 6:
                table[:, j] += 10.0 ** rng.integers(3, 17)
            case 7:
                table[rng.integers(n), j] *= 1e9
            case 8:
                table[:, j] = np.round(2 * table[:, j])
            case 9:
                table[rows, j] = 0
            case 10:
                table[:, j] = np.exp(15 * np.tanh(table[:, j]))
            case 11:
                x[rows] = x[0] + 1e-12 * rng.random((rows.sum(), 2))
            case 12:
                y[:, j] = x[:, j]
            case 13:
                y[:, j] = x[:, j] > 0.5
            case 14:
                y[:, j] = np.maximum(y[:, j], 0)
            case _:
                table[:, j] *= -1
    return {"a": x[:, 0], "b": x[:, 1], "f": y[:, 0], "g": y[:, 1]}


def results(columns):
    import pandas as pd

    from jaxfront.fitting.fit import fit_columns

    try:
        model = fit_columns(columns, parameters=["a", "b"], objectives=["f", "g"], maximize=[False, True])
    except ValueError as error:
        if CLEAR.search(str(error)):
            return [np.zeros(1)]
        raise
    front = jf.dense_front(model, size=50)
    robust, checked = jf.robustness(model, front.x, samples=64), jf.cross_validate(model)
    prediction = jf.predict(model, pd.DataFrame(columns))
    tables = [result.to_frame().to_numpy(float) for result in (front, robust, checked, prediction)]
    return [*tables, *prediction.interval(noise=True), model.noise_std, np.array([jf.hypervolume(front)])]


@pytest.mark.parametrize("seed", range(COUNT))
def test_finite_results_or_a_clear_error(seed):
    for values in results(awkward_table(seed)):
        assert values.size
        assert np.isfinite(values).all()
