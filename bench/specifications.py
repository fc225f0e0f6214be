"""How often recommendations and windows truly meet their limits, on small simulated designs with known surfaces.

python -m bench.specifications
"""

import argparse
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import qmc

import jaxfront as jf

COLUMNS = ("yield", "hardness", "viscosity")  # the first is maximised, and the others have two-sided limits
LEAST_PASSING = 0.05  # of the space
WINDOW_POINTS = 500


class Surfaces(NamedTuple):
    """Three responses over [−1, 1]ᵈ: a quadratic each, and a wave that no quadratic fits."""

    slopes: np.ndarray  # (d, 3)
    curvatures: np.ndarray  # (d, d, 3)
    waves: np.ndarray  # (d, 3)
    phases: np.ndarray  # (3,)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        quadratic = x @ self.slopes + np.einsum("qi,qj,ijk->qk", x, x, self.curvatures)
        return 50 + 5 * (quadratic + 0.25 * np.sin(x @ self.waves + self.phases))


class Study(NamedTuple):
    runs: pd.DataFrame
    truth: Surfaces
    low: np.ndarray  # (2,)
    high: np.ndarray  # (2,)

    def passes(self, x: np.ndarray) -> np.ndarray:
        limited = self.truth(x)[:, 1:]
        return ((self.low <= limited) & (limited <= self.high)).all(axis=1)


class Outcome(NamedTuple):
    recommended: bool
    stated: float  # the recommendation's chance
    passes: bool
    window: float  # the share of the window's points that pass; NaN without a window


def design(kind: int, rng: np.random.Generator) -> np.ndarray:
    """A central composite of 20 runs, a Box–Behnken design of 15, or a Latin hypercube in 2 or 3 parameters."""
    if kind == 0:
        corners = np.array(list(product((-1, 1), repeat=3))) / 1.682
        return np.vstack([corners, np.eye(3), -np.eye(3), np.zeros((6, 3))])
    if kind == 1:
        edges = [
            a * first + b * second for first, second in combinations(np.eye(3), 2) for a in (-1, 1) for b in (-1, 1)
        ]
        return np.vstack([edges, np.zeros((3, 3))])
    return 2 * qmc.LatinHypercube(kind, seed=rng).random(rng.integers(15, 21)) - 1


def make_study(seed: int) -> Study:
    """Noise is 3 to 15% of a response's standard deviation, and its limits lie 0.8 to 1.8 of those apart."""
    rng = np.random.default_rng(seed)
    x = design(seed % 4, rng)
    d = x.shape[1]
    everywhere = rng.uniform(-1, 1, (20_000, d))
    while True:
        truth = Surfaces(
            slopes=rng.normal(0, 1, (d, 3)),
            curvatures=rng.normal(0, 0.4, (d, d, 3)),
            waves=rng.normal(0, 1.5, (d, 3)),
            phases=rng.uniform(0, 2 * np.pi, 3),
        )
        size = truth(everywhere).std(axis=0)
        y = truth(x) + rng.uniform(0.03, 0.15, 3) * size * rng.standard_normal((len(x), 3))
        middle = truth(rng.uniform(-0.8, 0.8, (1, d)))[0, 1:]
        reach = rng.uniform(0.4, 0.9, 2) * size[1:]
        runs = pd.DataFrame(np.hstack([x, y]), columns=[*(f"x{j + 1}" for j in range(d)), *COLUMNS])
        study = Study(runs=runs, truth=truth, low=middle - reach, high=middle + reach)
        if study.passes(everywhere).mean() >= LEAST_PASSING:
            return study


def outcome(seed: int) -> Outcome:
    study = make_study(seed)
    limits = [jf.Between(*limit) for limit in zip(COLUMNS[1:], study.low, study.high, strict=True)]
    # Left to itself, the fit would take the −1, 0 and 1 of a Box–Behnken design for whole numbers.
    model = jf.fit_table(study.runs, parameters="x?", maximize=COLUMNS[0], constraints=limits, space={"x?": jf.Real})
    choice = jf.choose(jf.dense_front(model))
    window = jf.window(model)
    inside = np.random.default_rng(seed).uniform(window.low, window.high, (WINDOW_POINTS, len(window.low)))
    return Outcome(
        recommended=choice.found,
        stated=choice.probability if choice else np.nan,
        passes=choice.found and bool(study.passes(choice.x[None])[0]),
        window=study.passes(inside).mean() if window else np.nan,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 40), metavar=("FIRST", "STOP"))
    results = pd.DataFrame(map(outcome, range(*parser.parse_args().seeds)))
    sure = results[results.stated >= 0.9]
    print(results.round(3).to_string())
    print(f"A setting is recommended for {results.recommended.sum()} of {len(results)} studies.")
    print(f"{sure.passes.sum()} of the {len(sure)} that are stated at 0.9 truly pass: {sure.passes.mean():.1%}.")
    print(f"{results.window.mean():.1%} of the points inside the {results.window.count()} windows truly pass.")
