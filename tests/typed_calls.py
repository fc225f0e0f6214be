"""What a type checker must see of the public calls. `mypy` reads this, and fails on a needless ignore."""

from typing import assert_type

import numpy as np

import jaxfront as jf


def one_study(x: np.ndarray, y: np.ndarray) -> None:
    model = jf.fit(x, y, kernel="se", bounds=[(0, 1)], constraints=[jf.AtMost("y1", 2)])
    assert_type(model, jf.Model)
    assert_type(jf.from_function(lambda point: point**2, {"a": (0, 1)}), jf.Model)
    assert_type(jf.predict(model, [[0.5]]).mean, np.ndarray)
    front = jf.dense_front(model, size=100)
    assert_type(front, jf.Front)
    assert_type(jf.robust_front(model)[:10], jf.RobustFront)
    assert_type(front[front.y[:, 0] < 1], jf.Front)
    assert_type(jf.choose(front=front, weights={"y1": 1}), jf.Choice)
    assert_type(jf.robustness(model, front.x, perturbation=0.1), jf.Robustness)


def many_studies(xs: list[np.ndarray], ys: list[np.ndarray]) -> None:
    models = jf.fit_many(xs, ys)
    assert_type(models[0], jf.Model | None)
    fronts = jf.dense_front(models[:10], size=100)
    assert_type(fronts, jf.Batch[jf.Front])
    assert_type(jf.robustness(models, fronts), jf.Batch[jf.Robustness])


def mistakes(x: np.ndarray, y: np.ndarray, model: jf.Model) -> None:
    jf.fit(x, y, kernal="se")  # type: ignore[call-arg]
    jf.fit(x, y, kernel="rbf")  # type: ignore[arg-type]
    jf.fit_table("runs.csv", maximise=["yield"])  # type: ignore[call-arg]
    jf.dense_front(model, sise=100)  # type: ignore[call-overload]
    jf.choose(model)  # type: ignore[call-overload]
