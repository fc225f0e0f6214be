"""Suggestions with their refits, and whole optimisation runs, on MOP2."""

from functools import partial
from types import SimpleNamespace

import moocore
import numpy as np

from bench import optimizers
from bench.harness import Row, Work
from bench.speed.common import Case

MOP2 = Case(10, noise=0.0)


def refit_and_suggest(f, problem, start, budget, seed):
    """The loop that a user writes, with every default of the fit."""
    import jaxfront as jf

    x, y, model = list(start), [f(point) for point in start], None
    while len(x) < budget:
        model = jf.fit(x, y, bounds=problem.bounds, start=model)
        x.append(jf.suggest(model, ref=problem.ref, seed=seed)[0])
        y.append(f(x[-1]))


def hypervolume_after(optimizer, budget):
    values = []

    def f(x):
        values.append(MOP2.truth(x[None])[0])
        return values[-1]

    optimizer(f, SimpleNamespace(bounds=MOP2.bounds, ref=np.ones(2)), MOP2.data()[0], budget, 0)
    return moocore.hypervolume(values, ref=1)


def run(optimizer, *, warm):
    if warm:
        hypervolume_after(optimizer, 14)
    return Work(partial(hypervolume_after, optimizer, 40), once=not warm or optimizer is optimizers.botorch)


def loop_row(name, target, ours, *, warm):
    peers = {"BoTorch": optimizers.botorch, "Optuna": optimizers.optuna}
    contenders = {peer: partial(run, optimizer, warm=warm) for peer, optimizer in peers.items()}
    return Row(name, target, partial(run, ours, warm=warm), contenders, lambda ours, theirs: ours > 0.99 * theirs)


def batch(case, count):
    import jaxfront as jf

    return Work(partial(jf.suggest, case.model(), count), answer=len)


def batch_row(name, case, count):
    return Row(name, None, partial(batch, case, count), {}, np.equal, megabytes=2000)


ROWS = [
    loop_row("Suggest: 30 suggestions, each with its refit, 10 to 40 rows", 5, refit_and_suggest, warm=True),
    loop_row("Suggest: cold process, import and a 40-evaluation run", 1, optimizers.jaxfront, warm=False),
    batch_row("Suggest: a batch of 4, 25 rows", Case(25), 4),
    batch_row("Suggest: a batch of 32, 25 rows", Case(25), 32),
    batch_row("Suggest: 80 rows, 7 parameters, 5 objectives", Case(80, d=7, m=5), 1),
]
