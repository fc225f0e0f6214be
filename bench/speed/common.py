"""The data and the peers' models that several rows share. Peers and jaxfront are imported only where used."""

import hashlib
import os
import timeit
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.harness import Work

MODELS = "BENCH_MODELS"  # the environment variable that names a folder for fitted models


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
        """The root-mean-square error of `predict` against the true function, at 2,000 new points."""
        x = self.points(2000)
        return float(np.sqrt(np.mean((predict(x) - self.truth(x)) ** 2)))

    def write(self, path: Path) -> None:
        """The rows as CSV, with columns x1, x2, … and y1, y2, …"""
        header = [f"{letter}{i + 1}" for letter, count in (("x", self.d), ("y", self.m)) for i in range(count)]
        np.savetxt(path, np.hstack(self.data()), delimiter=",", header=",".join(header), comments="")

    def model(self, **options: Any) -> Any:
        import jaxfront as jf

        return fitted_once((self, options), lambda: jf.fit(*self.data(), bounds=self.bounds, **options))


def fitted_once(description: object, fit: Callable[[], Any]) -> Any:
    """The model that `fit` gives. The processes of one run of the benchmarks share it."""
    import jaxfront as jf

    if MODELS not in os.environ:
        return fit()
    path = Path(os.environ[MODELS], hashlib.sha256(repr(description).encode()).hexdigest())
    if not path.exists():
        jf.save(fit(), path)
    return jf.load(path)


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


class Exact(NamedTuple):
    """One objective of our model as an exact process on all its rows, for a peer to predict with."""

    output: Any
    x: np.ndarray  # (n, d) in the unit box
    y: np.ndarray  # (n,) latent, less the constant
    noise: np.ndarray  # (n,) variances, as shares of the signal's

    def gpytorch(self, device: str) -> tuple[Any, Any, Any]:
        """GPyTorch's kernel, the rows and the weights."""
        import torch

        kernel = gpytorch_kernel(self.output.posterior, device)
        rows, y, noise = (torch.tensor(part, device=device) for part in (self.x, self.y, self.noise))
        return kernel, rows, torch.linalg.solve(kernel(rows).to_dense() + noise.diag(), y)


def exact_processes(model: Any) -> list[Exact]:
    """Each objective's. The model must have no trend."""
    from jaxfront.core.link import to_latent
    from jaxfront.model.columns import pending_noise

    def exact(output: Any) -> Exact:
        used = np.isfinite(output.used)
        x = model.space.encode(model.settings[used])
        return Exact(
            output=output,
            x=x,
            y=to_latent(output.link, output.used[used]) - output.posterior.constant,
            noise=pending_noise(output.noise, x, "float64").get() / output.posterior.variance,
        )

    return [exact(output) for output in model.objective_outputs]


def gpytorch_kernel(posterior: Any, device: str) -> Any:
    """The correlation of `posterior`, without its trend."""
    import gpytorch
    import torch

    from jaxfront.core import MATERN52

    make = gpytorch.kernels.MaternKernel if posterior.kernel == MATERN52 else gpytorch.kernels.RBFKernel
    kernel = make(ard_num_dims=len(posterior.lengthscale)).to(device, torch.float64).requires_grad_(False)
    kernel.lengthscale = torch.tensor(posterior.lengthscale, device=device)
    return kernel


def best_chunk(work: Callable[[int], Any], sizes: Sequence[int]) -> int:
    """The chunk size at which `work(size)`, which does one chunk, is fastest for each item."""
    work(sizes[0])
    return min(sizes, key=lambda size: min(timeit.repeat(lambda: work(size), number=1, repeat=3)) / size)
