"""Profiles, windows and a front under `level=`, beside a plain front of the same model.

An answer is the share of the result's settings at which the true function meets the constraints.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bench.harness import Row, Work
from bench.speed.common import Case

LIMIT = 0.8  # on both objectives
CASES = {"2 parameters": Case(100, 0.02), "6 parameters": Case(100, 0.02, d=6)}


def constrained(case: Case) -> Any:
    import jaxfront as jf

    return case.model(constraints=[jf.AtMost("y1", LIMIT), jf.AtMost("y2", LIMIT + 0.1)])


def passing(case: Case, x: np.ndarray) -> float:
    return float((case.truth(x) <= [LIMIT, LIMIT + 0.1]).all(axis=1).mean())


def plain_front(case: Case) -> Work:
    import jaxfront as jf

    model = replace(constrained(case), constraints=())
    return Work(lambda: jf.dense_front(model), len)


def sure_front(case: Case) -> Work:
    import jaxfront as jf

    model = constrained(case)
    return Work(lambda: jf.dense_front(model, level=0.9), lambda front: passing(case, front.x))


def window(case: Case) -> Work:
    import jaxfront as jf

    model = constrained(case)
    shares = np.random.default_rng(0).random((2000, case.d))

    def inside(found: jf.Window) -> float:
        return passing(case, found.low + shares * (found.high - found.low)) if found else 0.0

    return Work(lambda: jf.window(model), inside)


def profile(case: Case) -> Work:
    import jaxfront as jf

    model = constrained(case)

    def where_sure(found: jf.Profile) -> float:
        sure = [trace.settings[trace.probability >= 0.9] for trace in found.traces.values()]
        return passing(case, np.concatenate(sure))

    return Work(lambda: jf.profile(model, case.bounds.mean(axis=1)), where_sure)


def mostly_passes(share: float, _front_size: int) -> bool:
    return share >= 0.85


JOBS = {"Profile": profile, "Window": window, "Front under level=0.9": sure_front}
ROWS = [
    Row(
        f"{job}, 100 rows, {size}", 0.5, partial(work, case), {"Plain front": partial(plain_front, case)}, mostly_passes
    )
    for job, work in JOBS.items()
    for size, case in CASES.items()
]
