"""A million predictions from the default model of 750 rows. The peers get an exact process with its hyperparameters."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bench.harness import Row, Work
from bench.speed.common import Case, Exact, best_chunk, exact_processes, gpytorch_kernel

POINTS = 1_000_000
CHECKED = 1000  # points


class SmoothCase(Case):
    """A case whose kernel is stated, as the squared exponential. About 450 inducing points then stand for the rows."""

    def model(self, **options: Any) -> Any:
        return super().model(kernel="se", **options)


class Answer(NamedTuple):
    """The outputs at the first points, in the user's units."""

    mean: np.ndarray  # (q, m)
    std: np.ndarray | None = None  # (q, m)


def our_means(case: Case) -> Work:
    import jaxfront as jf

    return Work(partial(jf.predict_mean, case.model(), case.points(POINTS)), lambda mean: Answer(mean[:CHECKED]))


def our_moments(case: Case, count: int) -> Work:
    import jaxfront as jf

    def answer(prediction: jf.Prediction) -> Answer:
        return Answer(mean=prediction.mean[:CHECKED], std=prediction.std[:CHECKED])

    return Work(partial(jf.predict, case.model(), case.points(count)), answer)


def part_of_our_moments(case: Case, count: int) -> Work:
    return our_moments(case, count)._replace(scale=POINTS / count)


def in_chunks(processes: list[Exact], predict: Callable[[Any], np.ndarray], x: Any, sizes: tuple[int, ...]) -> Work:
    """`predict` at `x`, in its best chunks. It gives (q, m, 1) latent means, or (q, m, 2) with the stds."""
    chunk = best_chunk(lambda size: predict(x[:size]), sizes)

    def call() -> np.ndarray:
        return np.concatenate([predict(x[start : start + chunk]) for start in range(0, len(x), chunk)])

    return Work(call, partial(in_users_units, processes), scale=POINTS / len(x))


def in_users_units(processes: list[Exact], latent: np.ndarray) -> Answer:
    """A peer's result through our link and our widening of the variance, which cost the peer no time."""
    from jaxfront.core.doubt import true_variance
    from jaxfront.core.link import to_user, user_std

    means = []
    stds = []
    for j, process in enumerate(processes):
        output = process.output
        mean = output.posterior.constant + latent[:CHECKED, j, 0]
        means.append(to_user(output.link, mean))
        if latent.shape[2] > 1:
            variance = true_variance(output.doubt, mean, output.posterior.variance * latent[:CHECKED, j, 1] ** 2)
            stds.append(user_std(output.link, mean, np.sqrt(variance)))
    return Answer(mean=np.column_stack(means), std=np.column_stack(stds) if stds else None)


def gpytorch_means(case: Case) -> Work:
    import torch

    processes = exact_processes(case.model())
    parts = [process.gpytorch("cpu") for process in processes]

    def predict(x: torch.Tensor) -> np.ndarray:
        means = [kernel.forward(x, rows) @ weights for kernel, rows, weights in parts]
        return torch.stack(means, dim=1).numpy()[:, :, None]

    return in_chunks(processes, predict, torch.tensor(case.unit(case.points(200_000))), (250, 1000, 4000))


def sklearn_moments(case: Case) -> Work:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, Matern

    from jaxfront.core import MATERN52

    def regressor(process: Exact) -> GaussianProcessRegressor:
        posterior = process.output.posterior
        make = partial(Matern, nu=2.5) if posterior.kernel == MATERN52 else RBF
        unfitted = GaussianProcessRegressor(make(posterior.lengthscale), alpha=process.noise, optimizer=None)
        return unfitted.fit(process.x, process.y)

    processes = exact_processes(case.model())
    regressors = list(map(regressor, processes))

    def predict(x: np.ndarray) -> np.ndarray:
        return np.array([each.predict(x, return_std=True) for each in regressors]).transpose(2, 0, 1)

    return in_chunks(processes, predict, case.unit(case.points(16_000)), (250, 1000, 4000))


def botorch_moments(case: Case, device: str = "cpu") -> Work:
    import botorch
    import gpytorch
    import torch

    def model(process: Exact) -> Any:
        x, y, noise = (torch.tensor(part, device=device) for part in (process.x, process.y, process.noise))
        return botorch.models.SingleTaskGP(
            train_X=x,
            train_Y=y[:, None],
            train_Yvar=noise[:, None],
            covar_module=gpytorch_kernel(process.output.posterior, device),
            mean_module=gpytorch.means.ZeroMean(),
            outcome_transform=None,
        )

    processes = exact_processes(case.model())
    with botorch.settings.validate_input_scaling(False):
        models = list(map(model, processes))

    @torch.no_grad()
    def predict(x: torch.Tensor) -> np.ndarray:
        posteriors = [each.posterior(x) for each in models]
        moments = [torch.cat([posterior.mean, posterior.variance.sqrt()], dim=1) for posterior in posteriors]
        return torch.stack(moments, dim=1).numpy(force=True)

    part = 16_000 if device == "cpu" else 200_000
    sizes = (250, 500, 1000) if device == "cpu" else (2000, 8000, 20_000)
    return in_chunks(processes, predict, torch.tensor(case.unit(case.points(part)), device=device), sizes)


def close(first: Answer, second: Answer) -> bool:
    """At every point, the mean within a tenth of the noise and the std within 5%. Our process may be a sparse one."""
    if not np.allclose(first.mean, second.mean, rtol=0, atol=0.005):
        return False
    return first.std is None or np.allclose(first.std, second.std, rtol=0.05, atol=0)


def mean_row(name: str, case: Case) -> Row:
    peers = {"GPyTorch": partial(gpytorch_means, case)}
    return Row(name=name, target=2, ours=partial(our_means, case), peers=peers, agree=close)


def moments_row(name: str, target: float, case: Case, peers: Mapping[str, Callable[[Case], Work]], part: int) -> Row:
    return Row(
        name=name,
        target=target,
        ours=partial(part_of_our_moments, case, part),
        peers={label: partial(peer, case) for label, peer in peers.items()},
        agree=close,
    )


SKLEARN = {"scikit-learn": sklearn_moments}
BOTH = SKLEARN | {"BoTorch": botorch_moments}
ON_GPU = {"BoTorch": partial(botorch_moments, device="cuda")}
ROWS = [
    mean_row("Mean at 1e6 points", Case(750)),
    mean_row("Mean at 1e6 points, 6 parameters", Case(750, d=6)),
    mean_row("Mean at 1e6 points, 20 parameters", Case(750, d=20)),
    moments_row("Mean and std at 1e6 points", 3, Case(750), SKLEARN, part=POINTS),
    # One row shows that BoTorch is the slower peer on a CPU.
    moments_row("Mean and std at 1e6 points, 4 parameters", 4, Case(750, d=4), BOTH, part=100_000),
    moments_row("Mean and std at 1e6 points, 6 parameters", 4, Case(750, d=6), SKLEARN, part=100_000),
    moments_row(
        "Mean and std at 1e6 points, 6 parameters, kernel='se'", 4, SmoothCase(750, d=6), SKLEARN, part=250_000
    ),
    moments_row("Mean and std at 1e6 points, 20 parameters", 2, Case(750, d=20), SKLEARN, part=100_000),
    moments_row("Mean and std at 1e6 points", 8, Case(750), ON_GPU, part=POINTS)._replace(gpu=True),
]
