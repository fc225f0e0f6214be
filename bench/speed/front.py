"""The dense front, warm and from a cold process. Answers are the true hypervolume at the front's parameters."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import moocore
import numpy as np

from bench.harness import Row, Work
from bench.speed.common import MODELS, Case, botorch_model


def volume(case: Case, x: np.ndarray) -> float:
    return float(moocore.hypervolume(case.truth(x), np.full(case.m, 1.0 if case.d == 2 else 1.1)))


def ours(case: Case, region: str) -> Work:
    import jaxfront as jf

    model = case.model()
    return Work(lambda: jf.dense_front(model, region=region), lambda front: volume(case, front.x))


def nsga2(case: Case) -> Work:
    """BoTorch's own wrapper of pymoo, 250 × 100."""
    import torch
    from botorch.acquisition.multioutput_acquisition import MultiOutputPosteriorMean
    from botorch.utils.multi_objective.optimize import optimize_with_nsgaii

    x, y = case.data()
    mean = MultiOutputPosteriorMean(botorch_model(case.unit(x), -y))
    box = torch.tensor([[0.0] * case.d, [1.0] * case.d], dtype=torch.float64)
    return Work(
        lambda: optimize_with_nsgaii(mean, box, case.m, population_size=250, max_gen=100, seed=0)[0].numpy(),
        lambda unit: volume(case, case.bounds[:, 0] + unit * np.ptp(case.bounds, axis=1)),
        once=True,
    )


def cold(contender: str, cached: bool = False) -> Work:
    """A whole process, from its start to its front."""
    script = f"from bench.speed.front import *; work = {contender}; print(work.answer(work.call()))"

    def process() -> float:
        with tempfile.TemporaryDirectory() as empty:
            # The fit is part of the job, so the process gets no model from another.
            environment = {name: value for name, value in os.environ.items() if name != MODELS}
            if not cached:
                environment["XDG_CACHE_HOME"] = empty
            return float(subprocess.check_output([sys.executable, "-c", script], env=environment).split()[-1])

    return Work(process)


def more(our_volume: float, their_volume: float) -> bool:
    return our_volume >= their_volume


def row(name: str, target: float, case: Case, region: str) -> Row:
    return Row(name, target, partial(ours, case, region), {"BoTorch": partial(nsga2, case)}, more)


OURS, PEER = "ours(Case(100, 0), 'supported')", {"BoTorch": partial(cold, "nsga2(Case(100, 0))")}
ROWS = [
    row("Dense front, 200 rows, whole box", 10, Case(200, 0), "bounds"),
    row("Dense front, 200 rows, default region", 5, Case(200, 0), "supported"),
    row("Dense front, 6 parameters, 3 objectives", 2, Case(200, 0, d=6, m=3), "supported"),
    row("Dense front, 20 parameters, 5 objectives", 2, Case(200, 0, d=20, m=5), "bounds"),
    Row("Process: import, fit 100 rows, front; empty cache", 2, partial(cold, OURS), PEER, more),
    Row("Process: the same, the second time", 3, partial(cold, OURS, True), PEER, more),
]
