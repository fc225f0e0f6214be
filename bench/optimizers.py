"""Optimisers behind one signature: (f, problem, starting points, budget, seed) -> None.

`f` records what it is asked, so an optimiser returns nothing. Each imports only its own library, which keeps
cold runs apart. Every model learns the noise level, and whoever takes a reference point gets the problem's.
"""

import warnings
from functools import partial

import numpy as np


def jaxfront(f, problem, start, budget, seed, method="ehvi"):
    import jaxfront as jf

    y = np.array([f(x) for x in start])
    jf.optimize(f, problem.bounds, budget=budget, ref=problem.ref, method=method, start=(start, y), seed=seed)


def botorch_suggestion(x, y, problem):
    """qLogNEHVI with the settings of BoTorch's multi-objective tutorial. BoTorch maximises."""
    import torch
    from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf
    from botorch.sampling import SobolQMCNormalSampler
    from gpytorch.mlls import ExactMarginalLogLikelihood

    low, high = problem.bounds.T
    unit = torch.tensor((x - low) / (high - low))
    with warnings.catch_warnings(action="ignore"):
        model = SingleTaskGP(unit, torch.tensor(-y))
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        acquisition = qLogNoisyExpectedHypervolumeImprovement(
            model, list(-problem.ref), unit, SobolQMCNormalSampler(torch.Size([128])), prune_baseline=True
        )
        box = torch.tensor([[0.0], [1.0]], dtype=unit.dtype).expand(2, len(low))
        best, _ = optimize_acqf(acquisition, box, q=1, num_restarts=10, raw_samples=512, options={"maxiter": 200})
    return low + best[0].numpy() * (high - low)


def botorch(f, problem, start, budget, seed):
    import torch

    torch.manual_seed(seed)
    x, y = list(start), [f(point) for point in start]
    while len(x) < budget:
        x.append(botorch_suggestion(np.array(x), np.array(y), problem))
        y.append(f(x[-1]))


def optuna(f, problem, start, budget, seed):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        sampler = optuna.samplers.GPSampler(seed=seed, n_startup_trials=len(start))
        study = optuna.create_study(directions=["minimize"] * len(problem.ref), sampler=sampler)
        for point in start:
            study.enqueue_trial({f"x{i:02}": value for i, value in enumerate(point)})

        def objective(trial):
            return list(f(np.array([trial.suggest_float(f"x{i:02}", *b) for i, b in enumerate(problem.bounds)])))

        study.optimize(objective, n_trials=budget)


def evolve(f, problem, start, budget, seed, algorithm):
    """pymoo, with the starting points as the first generation."""
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.algorithms.moo.spea2 import SPEA2
    from pymoo.optimize import minimize
    from pymoo.problems.functional import ElementwiseProblem

    class Wrapped(ElementwiseProblem):
        def _evaluate(self, x, out):
            out["F"] = f(x)

    low, high = problem.bounds.T
    search = {"nsga2": NSGA2, "spea2": SPEA2}[algorithm](pop_size=len(start), sampling=start)
    with warnings.catch_warnings(action="ignore"):
        wrapped = Wrapped(n_var=len(low), n_obj=len(problem.ref), xl=low, xu=high)
        minimize(wrapped, search, ("n_eval", budget), seed=seed)


def random(f, problem, start, budget, seed):
    rest = np.random.default_rng([seed, 1]).uniform(*problem.bounds.T, (budget - len(start), start.shape[1]))
    for point in [*start, *rest]:
        f(point)


OURS = {name: partial(jaxfront, method=name) for name in ("ehvi", "parego", "sms-ego")}
PEERS = {"botorch": botorch, "optuna": optuna}
BASELINES = {
    "random": random,
    "nsga2": partial(evolve, algorithm="nsga2"),
    "spea2": partial(evolve, algorithm="spea2"),
}
OPTIMIZERS = OURS | PEERS | BASELINES
