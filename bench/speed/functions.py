"""Each public function, on a small model and a large one."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from bench.harness import Row, Work
from bench.speed.common import SIZES, Case

NAMES = (
    *("fit_table", "predict", "predict_mean", "cross_validate", "save and load", "as_function", "dense_front"),
    *("dense_front of 20 studies", "measured_front", "pareto_front", "is_nondominated", "reference_point"),
    *("robustness", "choose", "perturbed", "robust_front", "sensitivity", "front_uncertainty", "suggest"),
    "space_filling",
)


def work(name: str, case: Case) -> Work:
    import jax

    import jaxfront as jf

    (x, y), folder = case.data(), tempfile.TemporaryDirectory()

    def path() -> Path:
        return Path(folder.name) / "file"

    match name:
        case "fit_table":
            case.write(path())
            return Work(lambda: jf.fit_table(path(), parameters=["x*"], minimize=["y*"]), id)
        case "pareto_front":
            problem = jf.problems.dtlz2(case.d, case.m)
            return Work(lambda: jf.pareto_front(problem, problem.bounds), id)
        case "is_nondominated" | "reference_point":
            return Work(partial(getattr(jf, name), y), id)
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
        case "predict" | "predict_mean" | "robustness":
            return Work(partial(getattr(jf, name), model, x), id)
        case "dense_front of 20 studies":
            models = jf.fit_many(*zip(*map(case.data, range(20)), strict=True))
            return Work(partial(jf.dense_front, models), id)
        case "perturbed":
            return Work(partial(jf.perturbed, model, x[:10]), id)
    return Work(partial(getattr(jf, name), model), id)


ROWS = [
    Row(f"Function: {name}, {size}", None, partial(work, name, case), {}, np.allclose)
    for name in NAMES
    for size, case in SIZES.items()
]
