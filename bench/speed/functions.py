"""The public functions that no peer offers, each on a small model and a large one."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from bench.harness import Row, Work
from bench.speed.common import Case

SIZES = {"50 rows, 2 parameters": Case(50), "500 rows, 6 parameters": Case(500, d=6)}
NAMES = (
    *("fit_table", "cross_validate", "save and load", "as_function", "measured_front", "pareto_front"),
    *("is_nondominated", "choose", "perturbed", "robust_front", "sensitivity", "front_uncertainty", "space_filling"),
)


def work(name: str, case: Case) -> Work:
    import jax

    import jaxfront as jf

    (x, y), folder = case.data(), tempfile.TemporaryDirectory()

    def path() -> Path:
        return Path(folder.name) / "file"

    match name:
        case "fit_table":
            header = ",".join([*(f"x{i}" for i in range(case.d)), "f", "g"])
            np.savetxt(path(), np.hstack([x, y]), delimiter=",", header=header, comments="")
            return Work(lambda: jf.fit_table(path(), parameters=["x*"], minimize=["f", "g"]), id)
        case "pareto_front":
            problem = jf.problems.dtlz2(case.d, case.m)
            return Work(lambda: jf.pareto_front(problem, problem.bounds), id)
        case "is_nondominated":
            return Work(partial(jf.is_nondominated, y), id)
        case "space_filling":
            return Work(lambda: jf.space_filling(case.bounds, case.rows), id)
    model = case.model()
    match name:
        case "save and load":
            return Work(lambda: (jf.save(model, path()), jf.load(path())), id)
        case "as_function":
            jax.config.update("jax_enable_x64", True)
            slopes = jax.jit(jax.vmap(jax.jacrev(jf.as_function(model).mean)))
            return Work(lambda: slopes(x).block_until_ready(), id)
        case "choose":
            return Work(partial(jf.choose, jf.dense_front(model)), id)
        case "perturbed":
            return Work(partial(jf.perturbed, model, x[:10]), id)
    return Work(partial(getattr(jf, name), model), id)


ROWS = [
    Row(f"Function: {name}, {size}", None, partial(work, name, case), {}, np.allclose)
    for name in NAMES
    for size, case in SIZES.items()
]
