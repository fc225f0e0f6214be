"""Hypervolume regret of `optimize` beside BoTorch, Optuna, NSGA-II, SPEA2 and random search.

    python -m bench.optimization --cache runs

Every optimiser gets the same starting points and the same noise. Regret is the true front's hypervolume minus
that of the noise-free values at the evaluated points. Runs found in the cache folder are not repeated.
"""

import argparse
import itertools
import sys
import time
from pathlib import Path

import moocore
import numpy as np
from scipy.stats import qmc

from bench.optimizers import BASELINES, OPTIMIZERS, OURS, PEERS
from jaxfront import problems

# The problem and the standard deviation of its noise.
CASES = {
    "mop2": (problems.mop2(), 0.0),
    "branin-currin": (problems.branin_currin(), 0.0),
    "dtlz2": (problems.dtlz2(6, 3), 0.0),
    "noisy-mop2": (problems.mop2(), 0.05),
}
STARTING_POINTS = 10


def run(optimizer, case, seed, budget):
    """The evaluated points (budget, d), and the clock before each evaluation (budget,)."""
    problem, noise_std = CASES[case]
    unit = qmc.Sobol(len(problem.bounds), rng=seed).random(16)[:STARTING_POINTS]
    noise = np.random.default_rng(seed)
    points, clock = [], []

    def f(x):
        points.append(np.array(x))
        clock.append(time.perf_counter())
        return problem(x) + noise_std * noise.standard_normal(len(problem.ref))

    OPTIMIZERS[optimizer](f, problem, qmc.scale(unit, *problem.bounds.T), budget, seed)
    return np.array(points[:budget]), np.array(clock[:budget])


def regret(optimizer, case, seed, budget, cache):
    path = cache and cache / f"{case}_{optimizer}_{budget}_{seed}.npy"
    if path and path.exists():
        x = np.load(path)
    else:
        x, _ = run(optimizer, case, seed, budget)
        if path:
            np.save(path, x)
    problem, _ = CASES[case]
    return problem.hypervolume - moocore.hypervolume(problem(x), ref=problem.ref)


def targets(medians):
    """Each target's wording, and whether the median regrets, by case and optimiser, meet it."""
    ratios = [row["ehvi"] / min(row[peer] for peer in PEERS) for row in medians.values()]
    return {
        "EHVI's regret is at most 5% above the better peer's on every problem": max(ratios) <= 1.05,
        "EHVI's regret is below the better peer's on at least half": np.mean(np.less(ratios, 1)) >= 0.5,
        "All three methods beat random search, NSGA-II and SPEA2": all(
            row[ours] < row[other] for row in medians.values() for ours in OURS for other in BASELINES
        ),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cache", type=Path, help="folder that keeps each run's evaluated points")
    parser.add_argument("--optimizers", nargs="+", choices=OPTIMIZERS, default=list(OPTIMIZERS))
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--seeds", nargs="+", type=int, default=range(10))
    parser.add_argument("--budget", type=int, default=40)
    args = parser.parse_args()
    if args.cache:
        args.cache.mkdir(parents=True, exist_ok=True)

    medians = {case: {} for case in args.cases}
    for case, optimizer in itertools.product(args.cases, args.optimizers):
        regrets = [regret(optimizer, case, seed, args.budget, args.cache) for seed in args.seeds]
        medians[case][optimizer] = np.median(regrets)
        print(
            f"{case:14} {optimizer:8} median regret {np.median(regrets):8.4f}"
            f"   ({min(regrets):.4f} to {max(regrets):.4f})",
            flush=True,
        )
    if set(args.optimizers) == set(OPTIMIZERS):
        verdicts = targets(medians)
        for wording, met in verdicts.items():
            print(f"{'met' if met else 'MISSED':7}{wording}")
        sys.exit(not all(verdicts.values()))


if __name__ == "__main__":
    main()
