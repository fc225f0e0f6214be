"""Every call that returns or ranks settings keeps to the same drawn space and constraints."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.optimize import linprog

import jaxfront as jf
from jaxfront.report import make_analysis

NAMES = ["Flow rate", "temp", "n_passes"]
QUICK = (1, 3, 8, 11, 14, 16)  # with and without equalities, steps, fixed values and a feasible point
SEEDS = [pytest.param(seed, marks=() if seed in QUICK else pytest.mark.slow) for seed in range(30)]


class Drawn(NamedTuple):
    """Three parameters from 0 to `high`, and what is asked of them: matrix·x <= bound."""

    space: dict
    high: np.ndarray
    steps: np.ndarray  # 0 for a continuous parameter
    constraints: list
    fixed: dict
    matrix: np.ndarray
    bound: np.ndarray

    def has_a_point(self):
        units = np.where(self.steps > 0, self.steps, 1)
        bounds = [(0, most) for most in self.high / units]
        return linprog(np.zeros(3), self.matrix * units, self.bound, bounds=bounds, integrality=self.steps > 0).success

    def meets(self, x, slack=1e-9):
        x = np.reshape(x, (-1, 3))
        inside = ((x >= 0) & (x <= self.high)).all(axis=1)
        return inside & (x @ self.matrix.T - self.bound <= slack * (np.abs(self.matrix) @ self.high)).all(axis=1)

    def check(self, x):
        x = np.reshape(x, (-1, 3))
        assert len(x)
        assert self.meets(x).all()
        for values, step in zip(x.T, self.steps, strict=True):
            assert not step or (values == np.round(np.round(values / step) * step, 2)).all()


def draw(seed):
    rng = np.random.default_rng(seed)

    def spelled(j):
        name = rng.choice([str.upper, str.lower, str.title])(NAMES[j])
        return name.replace(" ", rng.choice([" ", "_"]))

    high = np.array([rng.choice([1, 100]), 50, 20])
    steps = np.array([0, rng.choice([0, 0.1]), rng.choice([0, 1, 2])])
    kinds = [jf.Real(0, high[0]), jf.Real(0, 50, step=steps[1] or None)]
    kinds.append(jf.Integer(0, 20, step=steps[2]) if steps[2] else jf.Real(0, 20))
    point = np.round(rng.uniform(0.1, 0.9, 3) * high / [0.01, 0.1, 2]) * [0.01, 0.1, 2]

    j = rng.integers(3)
    constraints = [jf.AtMost(spelled(j), point[j] + 0.1 * high[j])]
    rows = [(np.eye(3)[j], constraints[0].value)]
    for side in rng.choice(["equals", "at_most", "at_least"], 1 + seed % 2):
        weights = rng.choice([-2, -1, 1, 1.1, 3], 3) / high
        value = weights @ point + (rng.uniform(-3, 3) if seed % 3 == 2 else 0)
        constraints.append(jf.Linear({spelled(j): weight for j, weight in enumerate(weights)}, **{side: value}))
        signs = {"equals": (1, -1), "at_most": (1,), "at_least": (-1,)}[side]
        rows += [(sign * weights, sign * value) for sign in signs]
    fixed = {}
    if seed % 4 == 0:
        fixed = {spelled(2): point[2]}
        rows += [(sign * np.eye(3)[2], sign * point[2]) for sign in (1, -1)]
    matrix, bound = map(np.array, zip(*rows, strict=True))
    return Drawn(dict(zip(NAMES, kinds, strict=True)), high, steps, constraints, fixed, matrix, bound)


@pytest.mark.filterwarnings("ignore:The space is used up")
@pytest.mark.parametrize("seed", SEEDS)
def test_no_call_gives_an_infeasible_setting_or_misses_a_feasible_one(seed):
    drawn = draw(seed)

    def f(x):
        unit = x / drawn.high
        return np.stack([((unit - 0.2) ** 2).sum(axis=-1), ((unit - 0.8) ** 2).sum(axis=-1)], axis=-1)

    rows = jf.space_filling(drawn.space, 50, seed=seed)
    model = jf.fit(pd.DataFrame(rows, columns=NAMES), f(rows), space=drawn.space, constraints=drawn.constraints)
    fixed = drawn.fixed
    calls = {
        "design": lambda: jf.space_filling(drawn.space, 8, constraints=drawn.constraints, fixed=fixed),
        "front": lambda: jf.dense_front(model, size=30, fixed=fixed),
        "robust": lambda: jf.robust_front(model, size=30, samples=32, fixed=fixed),
        "uncertainty": lambda: jf.front_uncertainty(model, draws=4, fixed=fixed),
        "sensitivity": lambda: jf.sensitivity(model, samples=64, fixed=fixed),
        "suggestion": lambda: jf.suggest(model, 2, fixed=fixed),
        "analysis": lambda: make_analysis(model, size=30, fixed=fixed, at_most={"y1": -1}, nearest=50),
    }
    if not drawn.has_a_point():
        for call in calls.values():
            with pytest.raises(ValueError, match=r"No (setting|value)"):
                call()
        return

    found = {name: call() for name, call in calls.items()}
    drawn.check(found["design"])
    drawn.check(found["suggestion"])
    for front in (found["front"], found["robust"], found["uncertainty"].front):
        drawn.check(front.x)
        drawn.check(jf.choose(front, supported=False).x)
    assert np.isfinite(found["sensitivity"].total).all()

    # Rows may miss an equality by the digits to which recipes are recorded.
    assert drawn.meets(rows[found["analysis"].choice.rows], slack=0.01).all()
    assert not found["uncertainty"].probability_optimal(rows)[~drawn.meets(rows, slack=0.01)].any()
    assert found["uncertainty"].probability.any()

    candidates = np.vstack([rows, found["design"]])
    drawn.check(jf.dense_front(model, candidates=candidates, fixed=fixed).x)
    drawn.check(jf.suggest(model, candidates=candidates, fixed=fixed))
    if fixed:
        return
    assert drawn.meets(jf.measured_front(model).x, slack=0.01).all()
    ax = jf.plot.robustness_map(model, at=dict.fromkeys(NAMES, 4), size=5, samples=32, ax=Figure().subplots())
    cells = np.stack(np.meshgrid(np.linspace(0, drawn.high[0], 5), np.linspace(0, 50, 5), 4), axis=-1)
    assert np.ma.getmaskarray(ax.collections[0].get_array()).ravel()[~drawn.meets(cells, slack=0.01)].all()
    result = jf.optimize(
        lambda point: f(np.array(list(point.values()))),
        drawn.space,
        budget=52,
        start=(rows, f(rows)),
        constraints=drawn.constraints,
    )
    drawn.check(result.x[50:])
