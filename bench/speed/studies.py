"""Many studies of 100 rows at once."""

from functools import partial

import numpy as np

from bench.harness import Contender, Row, Work
from bench.speed.common import Case, botorch_model
from bench.speed.fitting import PLAIN, no_worse, sklearn

CASE = Case(100)


def data(count: int) -> tuple[np.ndarray, np.ndarray]:
    xs, ys = zip(*map(CASE.data, range(count)), strict=True)
    return np.stack(xs), np.stack(ys)


def ours(count: int) -> Work:
    import jaxfront as jf

    fit = partial(jf.fit_many, *data(count), bounds=CASE.bounds, **PLAIN)
    return Work(fit, lambda models: CASE.error(partial(jf.predict_mean, models[0])))


def sklearn_looped(count: int) -> Work:
    return sklearn(CASE)._replace(scale=count)


def botorch(count: int, part: int, batched: bool, device: str) -> Work:
    import torch

    xs, ys = data(part)
    botorch_model(CASE.unit(xs[0]), ys[0], device)

    def fit() -> object:
        if batched:
            return botorch_model(CASE.unit(xs), ys, device)
        return [botorch_model(CASE.unit(x), y, device) for x, y in zip(xs[::-1], ys[::-1], strict=True)][-1]

    def first_mean(model: object, x: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            means = [model.posterior(points).mean for points in torch.tensor(CASE.unit(x), device=device).split(100)]
        return torch.cat([mean[0] if batched else mean for mean in means]).cpu().numpy()

    return Work(fit, lambda model: CASE.error(partial(first_mean, model)), count / part, once=True)


def botorch_peers(count: int, device: str) -> dict[str, Contender]:
    return {
        "BoTorch, batched": partial(botorch, count, count, True, device),
        "BoTorch, looped": partial(botorch, count, 10, False, device),
    }


ON_CPU = {"scikit-learn": partial(sklearn_looped, 100), **botorch_peers(100, "cpu")}
ROWS = [
    Row("Fit 100 studies, plain", 2, partial(ours, 100), ON_CPU, no_worse),
    Row("Fit 1,000 studies, plain", 10, partial(ours, 1000), botorch_peers(1000, "cuda"), no_worse, gpu=True),
]
