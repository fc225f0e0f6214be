"""How often the true value lies inside the 95% interval at the supported points of a front, pooled over seeds.

python -m bench.intervals
"""

import argparse
from itertools import product

import numpy as np

import jaxfront as jf


def coverage(problem: jf.problems.Problem, rows: int, noise: float, seeds: range) -> tuple[np.ndarray, float]:
    """The share for each objective, and the median true hypervolume at the fronts' parameters."""
    inside, volumes = [], []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        x = rng.uniform(*problem.bounds.T, (rows, len(problem.bounds)))
        model = jf.fit(x, problem(x) + noise * rng.standard_normal((rows, len(problem.ref))), bounds=problem.bounds)
        front = jf.dense_front(model)
        truth, (low, high) = problem(front.x), jf.predict(model, front.x).interval()
        inside.append(((low <= truth) & (truth <= high))[front.supported])
        volumes.append(jf.hypervolume(truth, problem.ref))
    return np.concatenate(inside).mean(axis=0), float(np.median(volumes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 10), metavar=("FIRST", "STOP"))
    seeds = range(*parser.parse_args().seeds)
    problems = jf.problems.mop2(), jf.problems.zdt1(6), jf.problems.dtlz2(6, 3)
    for problem, rows, noise in product(problems, (50, 200), (0, 0.05)):
        shares, volume = coverage(problem, rows, noise, seeds)
        print(
            f"{problem.name:6} {rows:4} rows, noise {noise:4}: {shares.round(2)}, hypervolume {volume:.4f}", flush=True
        )
