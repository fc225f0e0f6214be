"""Ten times the work takes at most eleven times as long. The "peer" is our own time for a tenth, times ten."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench.harness import Contender, Row, Work
from bench.speed import fitting, prediction, robustness, studies
from bench.speed.common import Case


def tenfold(contender: Contender) -> Work:
    return contender()._replace(scale=10)


def row(name: str, work: Callable[[int], Work], size: int, agree: Callable[[Any, Any], bool]) -> Row:
    return Row(
        name=f"Growth: {name.format(size)}",
        target=10 / 11,
        ours=partial(work, size),
        peers={"10 × a tenth": partial(tenfold, partial(work, size // 10))},
        agree=agree,
        own_peers=True,
    )


def fit(rows: int) -> Work:
    return fitting.ours(Case(rows))


def map_of_points(count: int) -> Work:
    case = Case(750)
    return robustness.jaxfront_work(robustness.map_model(case, "se"), case.points(count))


def map_with_samples(samples: int) -> Work:
    return robustness.ours(Case(750), "se", samples=samples)


def same_studies(errors: np.ndarray, first_errors: np.ndarray) -> bool:
    """Whether the studies that both runs fit come out alike."""
    return np.allclose(errors[: len(first_errors)], first_errors, rtol=0.01)


ROWS = [
    row("fit {:,} rows", fit, 100_000, fitting.no_worse),
    row("robustness at {:,} points", map_of_points, 400_000, robustness.same_outputs),
    row("robustness with {:,} samples", map_with_samples, 20_000, robustness.same_index),
    row("{:,} predictions", partial(prediction.our_moments, Case(750)), 2_000_000, prediction.close),
    row("{:,} studies", studies.ours, 300, same_studies),
]
