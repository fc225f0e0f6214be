"""The fronts of 200 functions drawn from a model of 200 noisy rows of MOP2.

An answer is the quality of the search: the hypervolume that it found less that of a fine grid, on the same draws.
"""

from collections.abc import Callable

import moocore
import numpy as np

from bench.harness import Row, Work
from bench.speed.common import Case, botorch_model

CASE, DRAWS, CHECKED, REF = Case(200), 200, 8, [1, 1]
# BoTorch is fastest on candidates that all draws share. These many, scattered around its mean's front, match our
# quality; spread over the whole box it takes 65,000, and its NSGA-II runs for seconds on each draw.
CANDIDATES, SCATTER, CHUNK = 4096, 0.025, 32


def _volumes(values: np.ndarray) -> np.ndarray:
    return np.array([moocore.hypervolume(draw, REF) for draw in values])


def _quality(found: np.ndarray, values: Callable[[np.ndarray], np.ndarray]) -> float:
    grid = np.stack(np.meshgrid(*[np.linspace(-1.2, 1.2, 300)] * 2), axis=-1).reshape(-1, 2)
    return float(np.mean(found - _volumes(values(grid))))


def ours() -> Work:
    import jaxfront as jf

    model = CASE.model()

    def answer(_: object) -> float:
        few = jf.front_uncertainty(model, draws=CHECKED, ref=REF)
        return _quality(few.hypervolumes, few.values)

    return Work(lambda: jf.front_uncertainty(model, draws=DRAWS, ref=REF).hypervolumes, answer)


def botorch() -> Work:
    import torch
    from botorch.sampling.pathwise import draw_matheron_paths

    x, y = CASE.data()
    model, rng = botorch_model(CASE.unit(x), y), np.random.default_rng(0)
    torch.manual_seed(0)
    torch.set_grad_enabled(False)

    def values(paths: Callable, points: np.ndarray) -> np.ndarray:
        return torch.cat([paths(part) for part in torch.tensor(CASE.unit(points)).split(CHUNK)], -1).mT.numpy()

    def search(draws: int) -> tuple[np.ndarray, Callable]:
        paths, sweep = draw_matheron_paths(model, torch.Size([draws])), CASE.points(4096)
        mean = torch.cat([model.posterior(part).mean for part in torch.tensor(CASE.unit(sweep)).split(512)]).numpy()
        front = sweep[moocore.is_nondominated(mean)]
        scatter = SCATTER * np.ptp(CASE.bounds, axis=1) * rng.standard_normal((CANDIDATES, 2))
        return _volumes(values(paths, np.resize(front, (CANDIDATES, 2)) + scatter)), paths

    def answer(_: object) -> float:
        found, paths = search(CHECKED)
        return _quality(found, lambda points: values(paths, points))

    return Work(lambda: search(DRAWS), answer, once=True)


def _as_good(our_quality: float, their_quality: float) -> bool:
    return our_quality > their_quality - 3e-4


ROWS = [Row("Fronts of 200 draws, 200 rows", 5, ours, {"BoTorch": botorch}, _as_good)]
