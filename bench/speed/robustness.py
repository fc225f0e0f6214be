"""Robustness: the paper's map of 40,000 points, 2,000 samples and 750 rows, and default models of real tables."""

import timeit
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.harness import Group, Row, Work
from bench.speed.common import Case, Exact, exact_processes, fitted_once, gpytorch_kernel

POINTS = 40_000
TABLE_POINTS = 5000
CHECKED_POINTS = 500  # of those: the peer's part
TABLES = ("turtle_gait", "suzuki_flow", "concrete")
INDEX_ACCURACY = 1e-3 * np.exp(4.5)


class Answer(NamedTuple):
    """The outputs that come from the sum over offsets, at q points."""

    index: np.ndarray  # (q,)
    by_objective: np.ndarray  # (q, m)
    spread: np.ndarray  # (q, m) in units of σ


def query(case: Case, count: int) -> np.ndarray:
    """The 200 × 200 grid in two parameters, shuffled so that any part of it is typical; else random points."""
    if case.d > 2 or count > POINTS:
        return case.points(count)
    grid = np.stack(np.meshgrid(*[np.linspace(-2, 2, 200)] * 2), axis=-1).reshape(-1, 2)
    return np.random.default_rng(0).permutation(grid)[:count]


def sigma(model: Any, x: Any) -> np.ndarray:
    """σ (q, m) under the default tolerance."""
    import jaxfront as jf
    from jaxfront.model.tolerance import tolerances

    return np.hypot(tolerances(model), jf.predict(model, x).std)


def jaxfront_work(model: Any, x: Any, samples: int = 2000) -> Work:
    import jaxfront as jf

    def answer(result: jf.Robustness) -> Answer:
        return Answer(index=result.index, by_objective=result.by_objective, spread=result.spread / sigma(model, x))

    return Work(lambda: jf.robustness(model, x, samples=samples), answer)


def gpytorch_work(model: Any, x: Any, means: list[Callable[[Any], Any]], device: str) -> Work:
    """Each objective's mean, a function of features, at every perturbed point. σ is handed over, and costs nothing."""
    import torch

    from jaxfront.space.offsets import make_offsets

    space = model.space
    features = torch.tensor(space.encode(space.settings(x)), device=device)
    sigmas = torch.tensor(sigma(model, x), device=device)
    shift = make_offsets(space).shift
    offsets = torch.tensor(np.vstack([np.zeros(shift.shape[1]), shift]), device=device)
    at_once = 96 if device == "cpu" else 4096

    def perturbed(centres: torch.Tensor) -> torch.Tensor:
        return (centres[:, None] + offsets).flatten(0, 1)

    def objectives(points: torch.Tensor, chunk: int) -> torch.Tensor:
        columns = [torch.cat([mean(part) for part in points.split(chunk)]) for mean in means]
        return torch.stack(columns, dim=-1)

    trial = perturbed(features[:at_once])
    sizes = (125, 250, 500, 1000, 2000, 4000) if device == "cpu" else (30_000, 250_000, 1_000_000)

    def seconds_per_point(setting: tuple[int, int]) -> float:
        threads, size = setting
        torch.set_num_threads(threads)
        # Several chunks in a row, since a single one stays in the cache.
        points = trial[: 4 * size]
        return min(timeit.repeat(lambda: objectives(points, size).cpu(), number=1, repeat=3)) / len(points)

    threads, chunk = min(product({1, torch.get_num_threads()}, sizes), key=seconds_per_point)
    torch.set_num_threads(threads)

    def outputs(centres: torch.Tensor, scale: torch.Tensor) -> tuple[torch.Tensor, ...]:
        values = objectives(perturbed(centres), chunk).reshape(len(centres), len(offsets), -1)
        squares = ((values[:, 1:] - values[:, :1]) / scale[:, None]).square()
        index = (4.5 - squares.sum(dim=-1) / 2).exp().mean(dim=1)
        by_objective = (4.5 - squares / 2).exp().mean(dim=1)
        return index, by_objective, squares.mean(dim=1).sqrt()

    @torch.inference_mode()
    def call() -> Answer:
        parts = map(outputs, features.split(at_once), sigmas.split(at_once))
        return Answer(*(torch.cat(pieces).cpu().numpy() for pieces in zip(*parts, strict=True)))

    return Work(call)


def same_index(first: Answer, second: Answer) -> bool:
    """To a thousandth of the range, at each point that `second` has."""
    return bool(np.abs(first.index[: len(second.index)] - second.index).max() < INDEX_ACCURACY)


def same_outputs(first: Answer, second: Answer) -> bool:
    """Every output to its stated accuracy, at each point that `second` has."""
    count = len(second.index)
    return (
        same_index(first, second)
        and np.allclose(first.by_objective[:count], second.by_objective, rtol=0, atol=INDEX_ACCURACY)
        and np.allclose(first.spread[:count], second.spread, rtol=0.02, atol=1e-3)
    )


def ours(case: Case, kernel: str, count: int = POINTS, samples: int = 2000) -> Work:
    return jaxfront_work(map_model(case, kernel), query(case, count), samples)


def map_model(case: Case, kernel: str) -> Any:
    return case.model(kernel=kernel, link="identity", noise="constant")


def part_of_ours(case: Case, kernel: str, count: int) -> Work:
    return ours(case, kernel, count)._replace(scale=POINTS / count)


def gpytorch_map(case: Case, kernel: str, device: str = "cpu") -> Work:
    """A part of the map, by an exact process even where ours is sparse."""
    model = map_model(case, kernel)
    count = 96 if device == "cpu" else 4096

    def mean_of(process: Exact) -> Callable[[Any], Any]:
        covariance, rows, weights = process.gpytorch(device)
        weights = weights * float(process.output.link.scale)
        return lambda points: covariance.forward(points, rows) @ weights

    work = gpytorch_work(model, query(case, count), list(map(mean_of, exact_processes(model))), device)
    return work._replace(scale=POINTS / count)


def row(
    name: str, target: float | None, case: Case, kernel: str = "se", part: int = POINTS, device: str = "cpu"
) -> Row:
    return Row(
        name=name,
        target=target,
        ours=partial(part_of_ours, case, kernel, part),
        peers={"GPyTorch": partial(gpytorch_map, case, kernel, device)},
        agree=same_outputs,
        megabytes=1000 if device == "cpu" else None,
        gpu=device != "cpu",
    )


def table_job(folder: Path, name: str) -> tuple[Any, Any]:
    """A table's default model of its first two objectives, and the points: its rows, then random ones."""
    import jaxfront as jf
    from bench.datasets import laboratory_tables

    def fit() -> jf.Model:
        data = laboratory_tables(folder)[name]
        return jf.fit_table(data.table, parameters=data.parameters, minimize=data.objectives[:2])

    model = fitted_once(name, fit)
    rng = np.random.default_rng(0)
    rows = model.settings
    count = TABLE_POINTS - len(rows)
    numbers = rng.uniform(rows.min(axis=0), rows.max(axis=0), (count, rows.shape[1]))
    drawn = np.where(model.space.categorical, rng.choice(rows, count), numbers)
    # The mean is roughest at the rows, so that is where the check matters most.
    return model, model.space.points(np.vstack([rows, drawn]))


def ours_on_table(folder: Path, name: str) -> Work:
    return jaxfront_work(*table_job(folder, name))


def gpytorch_on_table(folder: Path, name: str) -> Work:
    """The direct sum of our own model at the first points, which hold all the rows."""
    model, x = table_job(folder, name)
    means = [gpytorch_mean(output) for output in model.objective_outputs]
    work = gpytorch_work(model, x[:CHECKED_POINTS], means, "cpu")
    return work._replace(scale=TABLE_POINTS / CHECKED_POINTS, once=True)


def gpytorch_mean(output: Any) -> Callable[[Any], Any]:
    """A modelled column's prediction as a function of features, without its padded centres."""
    import torch

    from jaxfront.core.link import to_user

    posterior = output.posterior
    covariance = gpytorch_kernel(posterior, "cpu")
    used = posterior.weights != 0
    centres = torch.tensor(posterior.centres[used] * posterior.lengthscale)
    weights = torch.tensor(posterior.weights[used])

    trend = torch_trend(posterior)

    def mean(points: torch.Tensor) -> torch.Tensor:
        latent = posterior.constant + (covariance.forward(points, centres) @ weights + trend(points)).numpy()
        return torch.from_numpy(to_user(output.link, latent))

    return mean


def torch_trend(posterior: Any) -> Callable[[Any], Any]:
    """The trend's part of the mean as a function of features, without the terms that are switched off."""
    import torch

    from jaxfront.core.posterior import split_trend
    from jaxfront.execution.tiling import run

    if posterior.trend is None:
        return lambda _: 0.0
    _, trend = run(split_trend, posterior, precision="float64")
    waves, left, right, amplitudes = (torch.tensor(np.array(part)) for part in trend)
    curves, products = amplitudes.split([waves.shape[1], left.shape[1]])
    used = curves.abs() > 1e-12
    angles = 2 * np.pi * waves[:, used]
    curves = curves[used]
    form = (left * products) @ right.T

    def value(points: torch.Tensor) -> torch.Tensor:
        points = torch.nn.functional.pad(points, (0, 1), value=1)
        return (points @ angles).cos() @ curves + (points @ form * points).sum(dim=1)

    return value


def table_rows(folder: Path) -> list[Row]:
    group = Group(name="Robustness, real tables", target=25)
    return [
        Row(
            name=f"Robustness, {name}",
            target=None,
            ours=partial(ours_on_table, folder, name),
            peers={"GPyTorch": partial(gpytorch_on_table, folder, name)},
            agree=same_outputs,
            group=group,
        )
        for name in TABLES
    ]


ROWS = [
    row("Robustness map", 400, Case(750)),
    row("Robustness map, Matérn", 150, Case(750), "matern52"),
    row("Robustness map, 6 parameters", 20, Case(750, d=6), part=10_000),
    row("Robustness map, Matérn, 6 parameters", 40, Case(750, d=6), "matern52", part=10_000),
    row("Robustness map, 20 parameters", 20, Case(750, d=20), part=10_000),
    row("Robustness map, 50 parameters, 5 objectives", 20, Case(750, d=50, m=5), part=4000),
    row("Robustness map", None, Case(750), device="cuda")._replace(allowance=0.015),
    row("Robustness map, Matérn, 6 parameters", 20, Case(750, d=6), "matern52", device="cuda"),
]
