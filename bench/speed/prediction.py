"""A million predictions from 750 rows. BoTorch's model is its own fit, so answers agree only closely."""

from functools import partial

import numpy as np

from bench.harness import Row, Work
from bench.speed.common import Case, best_chunk, botorch_model, gpytorch_process, noise_ratio
from bench.speed.fitting import PLAIN

POINTS = 1_000_000


def ours(case: Case, std: bool, count: int = POINTS) -> Work:
    import jaxfront as jf

    model, x = case.model(**PLAIN), case.points(count)
    if std:
        return Work(lambda: jf.predict(model, x), lambda result: result.mean[:1000])
    return Work(lambda: jf.predict_mean(model, x), lambda mean: mean[:1000])


def _in_chunks(predict, x, part: int, sizes: tuple[int, ...]) -> Work:
    chunk = best_chunk(lambda size: predict(x[:size]), sizes)
    return Work(
        lambda: np.concatenate([predict(x[i : min(i + chunk, part)]) for i in range(0, part, chunk)]),
        lambda mean: mean[:1000],
        scale=POINTS / part,
    )


def gpytorch_mean(case: Case) -> Work:
    import torch

    model = case.model(**PLAIN)
    processes = [gpytorch_process(case, model, j, "cpu") for j in range(case.m)]
    constants = np.array([o.link.shift + o.link.scale * o.posterior.constant for o in model.outputs])

    def predict(x: torch.Tensor) -> np.ndarray:
        return torch.stack([k.forward(x, rows) @ weights for k, rows, weights in processes], dim=1).numpy() + constants

    return _in_chunks(predict, torch.tensor(case.unit(case.points(POINTS))), 200_000, (250, 1000, 4000))


def sklearn_moments(case: Case) -> Work:
    """An exact process with our hyperparameters."""
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF

    outputs, (rows, y) = case.model(**PLAIN).outputs, case.data()
    constants = np.array([o.link.shift + o.link.scale * o.posterior.constant for o in outputs])
    models = [
        GaussianProcessRegressor(RBF(o.posterior.lengthscale), alpha=noise_ratio(o), optimizer=None) for o in outputs
    ]
    for model, column in zip(models, (y - constants).T, strict=True):
        model.fit(case.unit(rows), column)

    def predict(x: np.ndarray) -> np.ndarray:
        return np.column_stack([model.predict(x, return_std=True)[0] for model in models]) + constants

    return _in_chunks(predict, case.unit(case.points(POINTS)), 16_000, (500, 2000, 4000))


def botorch_moments(case: Case, device: str = "cpu") -> Work:
    import torch

    x, y = case.data()
    model = botorch_model(case.unit(x), y, device)

    def predict(points: torch.Tensor) -> np.ndarray:
        with torch.no_grad():
            posterior = model.posterior(points)
            return torch.stack([posterior.mean, posterior.variance]).numpy(force=True)[0]

    part, sizes = (16_000, (250, 500, 2000)) if device == "cpu" else (200_000, (2000, 8000, 20_000))
    return _in_chunks(predict, torch.tensor(case.unit(case.points(POINTS)), device=device), part, sizes)


def close(first: np.ndarray, second: np.ndarray) -> bool:
    """Within a fifth of the noise."""
    return bool(np.sqrt(np.mean((first - second) ** 2)) < 0.01)


def row(name: str, target: float, case: Case, std: bool, peers: dict, gpu: bool = False) -> Row:
    contenders = {label: partial(peer, case) for label, peer in peers.items()}
    return Row(name, target, partial(ours, case, std), contenders, close, gpu=gpu)


MOMENTS = {"scikit-learn": sklearn_moments, "BoTorch": botorch_moments}
ROWS = [
    row("Mean at 1e6 points", 2, Case(750), False, {"GPyTorch": gpytorch_mean}),
    row("Mean at 1e6 points, 6 parameters", 2, Case(750, d=6), False, {"GPyTorch": gpytorch_mean}),
    row("Mean at 1e6 points, 20 parameters", 2, Case(750, d=20), False, {"GPyTorch": gpytorch_mean}),
    row("Mean and std at 1e6 points", 3, Case(750), True, MOMENTS),
    row("Mean and std at 1e6 points, 6 parameters", 2, Case(750, d=6), True, MOMENTS),
    # BoTorch is slower here too, and with so many parameters its own fit is another model.
    row("Mean and std at 1e6 points, 20 parameters", 2, Case(750, d=20), True, {"scikit-learn": sklearn_moments}),
    row("Mean and std at 1e6 points", 8, Case(750), True, {"BoTorch": partial(botorch_moments, device="cuda")}, True),
]
