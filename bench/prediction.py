"""Held-out accuracy and calibration beside BoTorch's default model, on the same splits.

    python -m bench.prediction --tables FOLDER    the six laboratory tables
    python -m bench.prediction                    tables that no default was tuned on

Each split trains on the first 70% (150 rows at most) of `default_rng(seed).permutation(n)` and tests on the rest.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm

from bench.datasets import Dataset, laboratory_tables, other_tables

# For each test row and objective: the prediction, the ends of its 95% interval, and the measurement's log density.
Forecast = np.ndarray  # (4, q, m)


def jaxfront_forecast(data: Dataset, train: np.ndarray, test: np.ndarray) -> Forecast:
    from scipy.stats import t

    import jaxfront as jf
    from jaxfront.core.link import link_slope, to_latent

    table = data.table
    labels = {name: sorted(set(table[name])) for name in data.parameters if table[name].dtype.kind not in "if"}
    model = jf.fit_table(table.iloc[train], parameters=data.parameters, minimize=data.objectives, space=labels)
    seen = jf.predict(model, table.iloc[test])
    std, tails = seen.latent_error(noise=True)
    densities = []
    for j, (name, link) in enumerate(zip(model.objectives, seen.links, strict=True)):
        with np.errstate(invalid="ignore"):
            z = to_latent(link, table[name].to_numpy(float)[test])
            densities.append(
                t.logpdf((z - seen.latent_mean[:, j]) / std[:, j], tails[j]) - np.log(std[:, j] * link_slope(link, z))
            )
    forecast = np.stack([seen.mean, *seen.interval(noise=True), np.column_stack(densities)])
    return forecast[:, :, [model.objectives.index(name) for name in data.objectives]]


def botorch_forecast(data: Dataset, train: np.ndarray, test: np.ndarray) -> Forecast:
    import torch
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from gpytorch.mlls import ExactMarginalLogLikelihood

    x = pd.get_dummies(data.table[data.parameters]).to_numpy(float)
    x = torch.tensor((x - x.min(axis=0)) / np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0), 1))
    columns = []
    for y in data.table[data.objectives].to_numpy(float).T:
        rows = train[np.isfinite(y[train])]
        torch.manual_seed(0)
        with warnings.catch_warnings(action="ignore"):
            model = SingleTaskGP(x[rows], torch.tensor(y[rows, None]))
            fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
            posterior = model.posterior(x[test], observation_noise=True)
        mean, std = (part.detach().numpy()[:, 0] for part in (posterior.mean, posterior.variance.sqrt()))
        columns.append([mean, *norm.interval(0.95, mean, std), norm.logpdf(y[test], mean, std)])
    return np.stack(columns, axis=-1)


def scores(datasets: dict[str, Dataset], seeds: int, cache: Path | None) -> pd.DataFrame:
    """R², coverage and median log density of both models, for each table, objective and seed."""
    records = []
    for name, data in datasets.items():
        for seed in range(seeds):
            order = np.random.default_rng(seed).permutation(len(data.table))
            train, test = np.split(order, [min(int(0.7 * len(order)), 150)])
            kept = cache and cache / f"{name}-{seed}.npy"
            peer = np.load(kept) if kept and kept.exists() else botorch_forecast(data, train, test)
            if kept:
                np.save(kept, peer)
            for model, forecast in {"jaxfront": jaxfront_forecast(data, train, test), "BoTorch": peer}.items():
                for j, objective in enumerate(data.objectives):
                    y = data.table[objective].to_numpy(float)[test]
                    (mean, low, high, density), y = forecast[:, np.isfinite(y), j], y[np.isfinite(y)]
                    r2, coverage = 1 - np.mean((y - mean) ** 2) / y.var(), np.mean((low <= y) & (y <= high))
                    records.append((name, objective, seed, model, r2, coverage, np.median(density)))
    columns = ["table", "objective", "seed", "model", "R²", "coverage", "log density"]
    return pd.DataFrame(records, columns=columns).set_index(columns[:4]).unstack("model")


def report(pairs: pd.DataFrame) -> str:
    means = pairs.groupby(["table", "objective"], sort=False).mean()
    gain = pairs.xs("jaxfront", axis=1, level="model") - pairs.xs("BoTorch", axis=1, level="model")
    by_objective = gain.groupby(["table", "objective"]).mean()
    lines = [
        means.round(3).to_string(),
        means.mean().unstack().round(3).to_string(),
        f"R² gain: mean {gain['R²'].mean():+.3f}, worst objective {by_objective['R²'].min():+.3f}",
        f"Log density gain: median {gain['log density'].median():+.3f}, "
        f"positive in {(gain['log density'] > 0).mean():.0%} of {len(gain)} pairs",
        f"Lowest coverage: {means['coverage', 'jaxfront'].min():.3f}",
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tables", type=Path, help="the folder of the six laboratory tables")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--cache", type=Path, help="a folder in which to keep BoTorch's forecasts")
    options = parser.parse_args()
    if options.cache:
        options.cache.mkdir(parents=True, exist_ok=True)
    chosen = laboratory_tables(options.tables) if options.tables else other_tables()
    print(report(scores(chosen, options.seeds, options.cache)))
