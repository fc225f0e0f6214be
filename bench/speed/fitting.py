"""Fitting. Answers agree when our error against the true function is no more than 5% above the peer's."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench.harness import Row, Work
from bench.speed.common import Case, botorch_model

# The model that the peers fit.
PLAIN = {"kernel": "se", "link": "identity", "noise": "constant", "calibrate": False}


def tables_for(case: Case) -> int:
    """How many tables judge a fit: as many as the peers can fit in about half a minute."""
    if case.rows <= 100:
        return 10
    return 3 if case.rows <= 1000 and case.d <= 6 else 1


def judged(case: Case, fit: Callable[..., Any], predict: Callable[[Any, np.ndarray], np.ndarray], once: bool) -> Work:
    """Time `fit(x, y)` on one table. Its error is partly luck, so that of several tables is averaged."""
    seeds = range(1, tables_for(case))

    def error(timed: Any) -> float:
        models = [timed, *(fit(*case.data(seed)) for seed in seeds)]
        return float(np.mean([case.error(partial(predict, model)) for model in models]))

    return Work(partial(fit, *case.data()), error, once=once)


def ours(case: Case, **options: object) -> Work:
    import jaxfront as jf

    return judged(case, partial(jf.fit, bounds=case.bounds, **options), jf.predict_mean, once=False)


def sklearn_models(case: Case, x: np.ndarray, y: np.ndarray) -> list:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

    warnings.simplefilter("ignore")
    kernel = ConstantKernel() * RBF(np.full(case.d, 0.2 * case.d**0.5)) + WhiteKernel(1e-2, (1e-8, 10))
    return [GaussianProcessRegressor(kernel, normalize_y=True).fit(case.unit(x), column) for column in y.T]


def sklearn_mean(case: Case, models: list, x: np.ndarray) -> np.ndarray:
    return np.column_stack([model.predict(case.unit(x)) for model in models])


def sklearn(case: Case) -> Work:
    import sklearn.gaussian_process  # noqa: F401  The import is not part of the time.

    return judged(case, partial(sklearn_models, case), partial(sklearn_mean, case), once=case.rows > 100)


def botorch_mean(case: Case, device: str, model: Any, x: np.ndarray) -> np.ndarray:
    """(..., q, m), with the model's own batch axes first."""
    import torch

    with torch.no_grad():
        means = [model.posterior(points).mean for points in torch.tensor(case.unit(x), device=device).split(100)]
    return torch.cat(means, dim=-2).cpu().numpy()


def botorch(case: Case, device: str = "cpu") -> Work:
    def fit(x: np.ndarray, y: np.ndarray) -> Any:
        return botorch_model(case.unit(x), y, device)

    x, y = case.data()
    fit(x[:10], y[:10])
    return judged(case, fit, partial(botorch_mean, case, device), once=case.rows > 100 and device == "cpu")


def sgpr(case: Case, device: str = "cpu") -> Work:
    """256 fixed inducing points, and L-BFGS until the bound stops improving."""
    import gpytorch
    import torch

    warnings.simplefilter("ignore")
    x, y = case.data()
    x, z = torch.tensor(case.unit(x), device=device), torch.tensor((y - y.mean(axis=0)) / y.std(axis=0), device=device)

    class Sparse(gpytorch.models.ExactGP):
        def __init__(self, column: torch.Tensor) -> None:
            super().__init__(x, column, gpytorch.likelihoods.GaussianLikelihood())
            base = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel(ard_num_dims=case.d))
            base.base_kernel.lengthscale, self.likelihood.noise = 0.15 * case.d**0.5, 0.05
            self.constant = gpytorch.means.ConstantMean()
            self.kernel = gpytorch.kernels.InducingPointKernel(base, x[:256].clone(), self.likelihood)
            self.kernel.inducing_points.requires_grad_(False)

        def forward(self, points: torch.Tensor) -> object:
            return gpytorch.distributions.MultivariateNormal(self.constant(points), self.kernel(points))

    def fit(column: torch.Tensor) -> Sparse:
        model = Sparse(column.contiguous()).to(device, torch.float64)
        bound = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
        free = [parameter for parameter in model.parameters() if parameter.requires_grad]
        optimiser = torch.optim.LBFGS(free, max_iter=50, tolerance_change=1e-5, line_search_fn="strong_wolfe")

        def loss() -> torch.Tensor:
            optimiser.zero_grad()
            (value := -bound(model(x), column)).backward()
            return value

        optimiser.step(loss)
        return model.eval()

    def error(models: list) -> float:
        def predict(points: np.ndarray) -> np.ndarray:
            with torch.no_grad(), gpytorch.settings.skip_posterior_variances():
                means = [model(torch.tensor(case.unit(points), device=device)).mean for model in models]
            return torch.stack(means, dim=1).numpy(force=True) * y.std(axis=0) + y.mean(axis=0)

        return case.error(predict)

    return Work(lambda: [fit(column) for column in z.T], error, once=device == "cpu")


def no_worse(our_error: float, their_error: float) -> bool:
    return our_error <= 1.05 * their_error


def row(name: str, target: float | None, case: Case, peers: dict, megabytes: float | None = None, **options) -> Row:
    contenders = {label: partial(peer, case) for label, peer in peers.items()}
    return Row(name, target, partial(ours, case, **options), contenders, no_worse, megabytes)


def gpu_row(name: str, target: float, case: Case, label: str, peer: object) -> Row:
    return Row(name, target, partial(ours, case, **PLAIN), {label: partial(peer, case, "cuda")}, no_worse, gpu=True)


BOTH = {"scikit-learn": sklearn, "BoTorch": botorch}
FASTER = {"scikit-learn": sklearn}  # BoTorch takes twice as long from 750 rows up
ROWS = [
    row("Fit, 100 rows, plain", 3, Case(100), BOTH, **PLAIN),
    row("Fit, 750 rows, plain", 4, Case(750), BOTH, **PLAIN),
    row("Fit, 2,000 rows, plain", 5, Case(2000), FASTER, **PLAIN),
    row("Fit, 100 rows, defaults", 5, Case(100), {"BoTorch": botorch}),
    row("Fit, 100 rows, defaults, beside a plain fit", None, Case(100), FASTER),
    row("Fit, 750 rows, defaults", 2, Case(750), BOTH),
    row("Fit, 2,000 rows, defaults", 2, Case(2000), FASTER),
    row("Fit, 750 rows, 6 parameters, 3 objectives, defaults", 2, Case(750, d=6, m=3), BOTH),
    row("Fit, 300 rows, 20 parameters, defaults", 2, Case(300, d=20), BOTH),
    row("Fit, 300 rows, 50 parameters, 5 objectives, defaults", 2, Case(300, d=50, m=5), BOTH),
    row("Fit, 50,000 rows, defaults", 5, Case(50_000), {"GPyTorch SGPR": sgpr}, 1500),
    row("Fit, 50,000 rows, 6 parameters, defaults", 2, Case(50_000, d=6), {"GPyTorch SGPR": sgpr}, 1500),
    gpu_row("Fit, 750 rows, plain", 5, Case(750), "BoTorch", botorch),
    gpu_row("Fit, 50,000 rows, plain", 2, Case(50_000), "GPyTorch SGPR", sgpr),
]
