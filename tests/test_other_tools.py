"""The recipes of docs/other-tools.md, run as they stand there, give the right answers."""

import re
from pathlib import Path

import numpy as np
import pytest

import jaxfront as jf

pytestmark = pytest.mark.slow
PAGE = Path(__file__).parents[1] / "docs" / "other-tools.md"


def recipe(heading):
    section = PAGE.read_text(encoding="utf-8").split(f"## {heading}")[1].split("\n## ")[0]
    names = {"jf": jf}
    exec("\n".join(re.findall(r"```python\n(.*?)```", section, re.DOTALL)), names)
    return names


def test_an_optuna_study_and_its_export_give_the_true_front():
    names = recipe("Optuna")
    for front in (names["front"], jf.dense_front(names["model"])):
        a, b = front.x.T
        np.testing.assert_allclose(front.y, np.column_stack([a**2 + 1 / b, -((a - 1) ** 2) - b / 10]), atol=0.1)
        assert -0.1 < a.min() < 0.1
        assert 0.9 < a.max() < 1.1
    assert [trial.state.name for trial in names["study"].trials[60:]] == ["WAITING"] * 2


def test_a_pymoo_history_holds_every_evaluation_and_gives_a_better_front():
    names = recipe("pymoo")
    problem, result = names["problem"], names["result"]
    assert len(np.unique(names["x"], axis=0)) == result.algorithm.evaluator.n_eval == 60
    front = jf.dense_front(names["model"], region="bounds")
    volume = jf.hypervolume(problem.evaluate(front.x), 1.1)
    assert volume > max(jf.hypervolume(result.F, 1.1), 0.98 * jf.problems.zdt2().hypervolume)


def test_botorch_tensors_keep_their_signs_bounds_and_noise():
    torch = pytest.importorskip("torch")
    bounds = torch.tensor([[-2.0, -1.0], [2.0, 3.0]])
    x = torch.tensor(jf.space_filling(bounds.T, 40))
    y = -torch.stack([(x**2).sum(dim=1), ((x - 1) ** 2).sum(dim=1)], dim=1)
    model = recipe("BoTorch")["from_botorch"](x, y, bounds, torch.full_like(y, 1e-4))
    assert (model.space["x2"].low, model.space["x2"].high) == (-1, 3)
    np.testing.assert_allclose(model.noise_std, 0.01, rtol=0.5)
    ref = torch.tensor([-2.0, -2.0])
    assert jf.hypervolume(jf.dense_front(model).y, ref, maximize=True) == pytest.approx(4 * 5 / 6, abs=0.05)
    assert (np.abs(jf.suggest(model, ref=ref) - 0.5) < 0.6).all()
