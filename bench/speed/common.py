"""The data and the peers' models that several rows share. Peers and jaxfront are imported only where used."""

import timeit
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.harness import Work


class Case(NamedTuple):
    """Rows of MOP2 in two parameters, or of DTLZ2 in more."""

    rows: int
    noise: float = 0.05
    d: int = 2
    m: int = 2

    @property
    def bounds(self) -> np.ndarray:
        return np.array([(-2.0, 2.0) if self.d == 2 else (0.0, 1.0)] * self.d)

    def points(self, count: int, seed: int = 1) -> np.ndarray:
        return np.random.default_rng(seed).uniform(*self.bounds.T, (count, self.d))

    def truth(self, x: np.ndarray) -> np.ndarray:
        """In NumPy, so that a peer's process does not load JAX."""
        if self.d == 2:
            return np.column_stack([1 - np.exp(-((x - c) ** 2).sum(axis=1)) for c in (0.5**0.5, -(0.5**0.5))])
        from pymoo.problems import get_problem

        return get_problem("dtlz2", n_var=self.d, n_obj=self.m).evaluate(x)

    def data(self, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        x = self.points(self.rows, seed + 100)
        return x, self.truth(x) + self.noise * np.random.default_rng(seed).standard_normal((self.rows, self.m))

    def unit(self, x: np.ndarray) -> np.ndarray:
        return (x - self.bounds[:, 0]) / np.ptp(self.bounds, axis=1)

    def error(self, predict: Any) -> float:
        """The root-mean-square error of `predict` on 2,000 new measurements."""
        x = self.points(2000)
        y = self.truth(x) + self.noise * np.random.default_rng(2).standard_normal((2000, self.m))
        return float(np.sqrt(np.mean((predict(x) - y) ** 2)))

    def write(self, path: Path) -> None:
        """The rows as CSV, with columns x1, x2, … and y1, y2, …"""
        header = [f"{letter}{i + 1}" for letter, count in (("x", self.d), ("y", self.m)) for i in range(count)]
        np.savetxt(path, np.hstack(self.data()), delimiter=",", header=",".join(header), comments="")

    def model(self, **options: Any) -> Any:
        import jaxfront as jf

        return jf.fit(*self.data(), bounds=self.bounds, **options)


# For the jobs that have no peer.
SIZES = {"small": Case(50), "large": Case(500, d=6)}


def botorch_model(x: np.ndarray, y: np.ndarray, device: str = "cpu") -> Any:
    """BoTorch's default model, fitted to `x` (..., n, d) in the unit box."""
    import torch
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from gpytorch.mlls import ExactMarginalLogLikelihood

    warnings.simplefilter("ignore")
    model = SingleTaskGP(torch.tensor(x, device=device), torch.tensor(y, device=device))
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return model


def device_name() -> Work:
    import jax

    return Work(lambda: jax.devices()[0].device_kind, once=True)


def noise_ratio(output: Any) -> float:
    """A modelled column's noise variance over its signal's."""
    return float(output.noise.variance / output.posterior.variance)


def gpytorch_process(case: Case, model: Any, j: int, device: str) -> tuple[Any, Any, Any]:
    """GPyTorch's kernel, the rows and the weights of an exact process with the hyperparameters of objective `j`."""
    import gpytorch
    import torch

    output, (x, y) = model.outputs[j], case.data()
    make = gpytorch.kernels.MaternKernel if output.posterior.kernel else gpytorch.kernels.RBFKernel
    kernel = make(ard_num_dims=case.d).to(device, torch.float64).requires_grad_(False)
    kernel.lengthscale = torch.tensor(output.posterior.lengthscale, device=device)
    rows = torch.tensor(case.unit(x), device=device)
    covariance = kernel(rows).to_dense() + noise_ratio(output) * torch.eye(len(x), device=device, dtype=torch.float64)
    centred = y[:, j] - output.link.shift - output.link.scale * output.posterior.constant
    return kernel, rows, torch.linalg.solve(covariance, torch.tensor(centred, device=device))


def best_chunk(work: Callable[[int], Any], sizes: Sequence[int]) -> int:
    """The chunk size at which `work(size)`, which does one chunk, is fastest for each item."""
    work(sizes[0])
    return min(sizes, key=lambda size: min(timeit.repeat(lambda: work(size), number=1, repeat=3)) / size)
