"""The hypervolume of `dense_front` over the whole box, beside pymoo's NSGA-II (250 × 100) on the same model.

Both fronts have the same number of points.

python -m bench.fronts
"""

import argparse

import numpy as np

import jaxfront as jf

CASES = {
    "ZDT2, 20 parameters": (jf.problems.zdt2(20), 200),
    "ZDT3": (jf.problems.zdt3(6), 200),
    "DTLZ2": (jf.problems.dtlz2(6, 3), 200),
    "DTLZ7": (jf.problems.dtlz7(6, 3), 200),
    "Kursawe": (jf.problems.kursawe(), 200),
    "ZDT1, 50 parameters": (jf.problems.zdt1(50), 200),
    "DTLZ2, 6 objectives": (jf.problems.dtlz2(8, 6), 200),
}


def nsga2_front(model: jf.Model, bounds: np.ndarray, seed: int) -> np.ndarray:
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core.problem import Problem
    from pymoo.optimize import minimize

    class Predicted(Problem):
        def _evaluate(self, x, out, **_):
            out["F"] = jf.predict_mean(model, x)

    problem = Predicted(n_var=len(bounds), n_obj=len(model.objectives), xl=bounds[:, 0], xu=bounds[:, 1])
    return minimize(problem, NSGA2(pop_size=250), ("n_gen", 100), seed=seed).F


def ratio(problem: jf.problems.Problem, rows: int, seed: int) -> float:
    """Our hypervolume over NSGA-II's, at the default reference point of both fronts together."""
    x = np.random.default_rng(seed).uniform(*problem.bounds.T, (rows, len(problem.bounds)))
    model = jf.fit(x, problem(x), bounds=problem.bounds)
    theirs = nsga2_front(model, problem.bounds, seed)
    ours = jf.dense_front(model, size=len(theirs), region="bounds", seed=seed).y
    ref = jf.reference_point(np.concatenate([ours, theirs]))
    approximate = ours.shape[1] > 4
    return jf.hypervolume(ours, ref, approximate=approximate) / jf.hypervolume(theirs, ref, approximate=approximate)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    for name, case in CASES.items():
        print(f"{name:22}", *(f"{ratio(*case, seed):.4f}" for seed in seeds), flush=True)
