"""How often the 95% interval of the hypervolume holds the truth on MOP2, and how wide it is."""

import argparse
import json
from pathlib import Path

import numpy as np

import jaxfront as jf

# Rows, noise, and the widest median interval allowed.
CASES = ((50, 0.05, 0.16), (200, 0.05, 0.085))
LEAST_COVERAGE = 0.8
NOISE_FREE_ERROR = 0.002


def quantiles(rows: int, noise: float, seed: int) -> list[float]:
    """The 2.5%, 50% and 97.5% quantiles of the hypervolume, with every default."""
    problem, rng = jf.problems.mop2(), np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (rows, 2))
    model = jf.fit(x, problem(x) + noise * rng.standard_normal((rows, 2)), bounds=problem.bounds)
    return np.quantile(
        jf.front_uncertainty(model, ref=problem.ref, seed=seed).hypervolumes, [0.025, 0.5, 0.975]
    ).tolist()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.uncertainty", description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--out", type=Path, help="a JSON file for each seed's result; a run continues from it")
    options = parser.parse_args()
    saved = json.loads(options.out.read_text()) if options.out and options.out.exists() else {}

    def measured(rows: int, noise: float, seeds: int) -> np.ndarray:
        keys = [f"{rows} rows, noise {noise}, seed {seed}" for seed in range(seeds)]
        for seed, key in enumerate(keys):
            if key not in saved:
                saved[key] = quantiles(rows, noise, seed)
                if options.out:
                    options.out.write_text(json.dumps(saved, indent=1))
        return np.array([saved[key] for key in keys]).T

    truth, met = jf.problems.mop2().hypervolume, True
    print("| Rows | Holds the truth | Median width | Median error | Target |\n|--:|--:|--:|--:|---|")
    for rows, noise, widest in CASES:
        low, median, high = measured(rows, noise, options.seeds)
        covered, width = (low <= truth) & (truth <= high), np.median(high - low)
        passed = covered.mean() >= LEAST_COVERAGE and width < widest
        target = f"{LEAST_COVERAGE:.0%}, under {widest}: {'met' if passed else 'missed'}"
        print(f"| {rows} | {covered.sum()} of {len(low)} | {width:.3f} | {np.median(median) - truth:+.4f} | {target} |")
        met &= passed
    error = np.abs(measured(200, 0, min(options.seeds, 5))[1] - truth).max()
    print(f"\nWithout noise, at 200 rows, the median is off by at most {error:.4f}; the target is {NOISE_FREE_ERROR}.")
    return int(not met or error > NOISE_FREE_ERROR)


if __name__ == "__main__":
    raise SystemExit(main())
