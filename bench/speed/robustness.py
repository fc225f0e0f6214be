"""The paper's robustness map: 40,000 points, 2,000 samples, 750 rows."""

from functools import partial

import numpy as np

from bench.harness import Row, Work
from bench.speed.common import Case, best_chunk, gpytorch_process

POINTS = 40_000
CHECKED = 32


def query(case: Case, count: int) -> np.ndarray:
    """The 200 × 200 grid in two parameters, shuffled so that any part of it is typical; else random points."""
    if case.d > 2 or count != POINTS:
        return case.points(count)
    grid = np.stack(np.meshgrid(*[np.linspace(-2, 2, 200)] * 2), axis=-1).reshape(-1, 2)
    return np.random.default_rng(0).permutation(grid)


def ours(case: Case, kernel: str, count: int = POINTS, **options: object) -> Work:
    import jaxfront as jf

    model, x = case.model(kernel=kernel, link="identity"), query(case, count)
    return Work(lambda: jf.robustness(model, x, **options), lambda result: result.index[:CHECKED])


def whole_map(case: Case, kernel: str, part: int) -> Work:
    return ours(case, kernel, part)._replace(scale=POINTS / part)


def gpytorch_map(case: Case, kernel: str, device: str = "cpu") -> Work:
    """Kernel times weights at every perturbed point. σ is handed to it, and costs it nothing."""
    import torch

    import jaxfront as jf
    from jaxfront.decide.offsets import make_offsets
    from jaxfront.model.tolerance import tolerances

    model, part = case.model(kernel=kernel, link="identity"), 96 if device == "cpu" else 4096
    x = query(case, POINTS)[:part]
    sigma = torch.tensor(np.hypot(tolerances(model), jf.predict(model, x).std), device=device)
    offsets = torch.tensor(np.vstack([np.zeros(case.d), make_offsets(model.space).shift]), device=device)
    points = torch.tensor(case.unit(x), device=device)[:, None] + offsets
    processes = [gpytorch_process(case, model, j, device) for j in range(case.m)]

    def means(flat: torch.Tensor, chunk: int) -> torch.Tensor:
        columns = [torch.cat([k.forward(p, rows) @ w for p in flat.split(chunk)]) for k, rows, w in processes]
        return torch.stack(columns, dim=-1)

    sizes = (250, 1000, 4000) if device == "cpu" else (30_000, 250_000, 1_000_000)
    chunk = best_chunk(lambda size: means(points.flatten(0, 1)[:size], size).cpu(), sizes)

    def index() -> np.ndarray:
        mean = means(points.flatten(0, 1), chunk).reshape(part, -1, case.m)
        squares = ((mean[:, 1:] - mean[:, :1]) / sigma[:, None]).square().sum(dim=-1)
        return (4.5 - squares / 2).exp().mean(dim=1).cpu().numpy()

    return Work(index, lambda result: result[:CHECKED], scale=POINTS / part)


def same_index(first: np.ndarray, second: np.ndarray) -> bool:
    """To a thousandth of the range: the peer's process is exact, where ours may have gone sparse."""
    return bool(np.abs(first - second).max() < 0.09)


def row(
    name: str, target: float | None, case: Case, kernel: str = "se", device: str = "cpu", count: int = POINTS
) -> Row:
    peers = {"GPyTorch": partial(gpytorch_map, case, kernel, device)}
    memory = 1000 if device == "cpu" else None
    return Row(name, target, partial(whole_map, case, kernel, count), peers, same_index, memory, gpu=device != "cpu")


ROWS = [
    row("Robustness map", 200, Case(750)),
    row("Robustness map, Matérn", 5, Case(750), "matern52"),
    row("Robustness map, 6 parameters", 20, Case(750, d=6)),
    row("Robustness map, Matérn, 6 parameters", 5, Case(750, d=6), "matern52", count=4000),
    row("Robustness map, 20 parameters", 20, Case(750, d=20)),
    row("Robustness map, 50 parameters, 5 objectives", 20, Case(750, d=50, m=5)),
    row("Robustness map", None, Case(750), device="cuda")._replace(allowance=0.015),
]
