"""Ten times the work takes at most eleven times as long. The "peer" is our own time for a tenth, times ten."""

from functools import partial

from bench.harness import Contender, Row, Work
from bench.speed import fitting, prediction, robustness, studies
from bench.speed.common import Case


def tenfold(contender: Contender) -> Work:
    return contender()._replace(scale=10)


def row(name: str, large: Contender, small: Contender, agree=lambda *_: True) -> Row:
    return Row(f"Growth: {name}", 10 / 11, large, {"10 × a tenth": partial(tenfold, small)}, agree)


MAP, PREDICT = partial(robustness.ours, Case(750), "se"), partial(prediction.ours, Case(750), True)
ROWS = [
    row(
        "fit 500,000 rows", partial(fitting.ours, Case(500_000)), partial(fitting.ours, Case(50_000)), fitting.no_worse
    ),
    row("robustness at 400,000 points", partial(MAP, 400_000), MAP),
    row("robustness with 20,000 samples", partial(MAP, samples=20_000), MAP, robustness.same_index),
    row("10 million predictions", partial(PREDICT, 10_000_000), PREDICT, prediction.close),
    row("1,000 studies", partial(studies.ours, 1000), partial(studies.ours, 100), fitting.no_worse),
]
