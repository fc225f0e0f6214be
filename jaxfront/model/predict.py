"""Predictions in the user's units."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from jax import Array

from jaxfront.core.formula import Formula, evaluate_formula
from jaxfront.core.link import Link, identity_link, to_user, user_quantile, user_std
from jaxfront.core.neighbourhood import direct_means
from jaxfront.core.posterior import Posterior, posterior_moments
from jaxfront.core.surrogate import extrapolation_std
from jaxfront.execution import devices
from jaxfront.execution.tiling import map_rows
from jaxfront.interface.arguments import side_by_side
from jaxfront.interface.display import Displayed, frame, named
from jaxfront.model.batch import over_studies
from jaxfront.model.model import Model, checked_model
from jaxfront.model.tails import error_quantile


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(Displayed):
    """m objectives at q points. An exact objective's latent value is its own, with no spread."""

    objectives: tuple[str, ...]  # (m,)
    mean: np.ndarray  # (q, m) under a link, the median
    std: np.ndarray  # (q, m) without measurement noise; under a link, half the width of the central 68%
    latent_mean: np.ndarray  # (q, m)
    latent_std: np.ndarray  # (q, m)
    latent_noise_std: np.ndarray  # (m,)
    links: tuple[Link, ...]  # (m,)
    tails: np.ndarray  # (m,) the degrees of freedom of a new measurement's latent error; infinite for a Gaussian

    def interval(self, level: float = 0.95, noise: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """(low, high), each (q, m), that hold the true value with probability `level`.

        With `noise` they hold a new measurement, whose error has tails as heavy as the held-out errors had.
        """
        if not 0 < level < 1:
            raise ValueError(f"level is {level!r}; expected a probability between 0 and 1, such as 0.95.")
        reach = error_quantile((1 + level) / 2, np.inf) * self.latent_std
        if noise:
            spread = np.hypot(self.latent_std, self.latent_noise_std)
            reach = error_quantile((1 + level) / 2, self.tails) * spread
        low, high = (
            side_by_side([user_quantile(*pair, side) for pair in zip(self.links, ends.T, strict=True)])
            for side, ends in ((-1, self.latent_mean - reach), (1, self.latent_mean + reach))
        )
        return low, high

    def summary(self) -> str:
        """What was predicted."""
        return f"Prediction of {', '.join(self.objectives)} at {len(self.mean):,} points"

    def to_frame(self) -> Any:
        """Each objective's mean, then each one's std."""
        return frame(named(self.objectives, self.mean), named(self.objectives, self.std, " std"))


@over_studies
def predict(model: Model, x: Any) -> Prediction:
    """The objectives and their uncertainty at `x`: an array (q, d), one point, or a DataFrame by column name.

    >>> from jaxfront import fit
    >>> x = np.linspace(0, 1, 10)
    >>> predict(fit(x, 3 * x), [0.5]).mean.round(2)
    array([[1.5]])
    """
    return predict_settings(model, checked_model(model).space.settings(x))


@over_studies
def predict_mean(model: Model, x: Any) -> np.ndarray:
    """`predict(model, x).mean` (q, m) alone, at a cost linear in the model's rows instead of quadratic."""
    settings = checked_model(model).space.settings(x)
    features, links = model.space.encode(settings), objective_links(model)
    columns = [
        exact_values(source, settings)
        if isinstance(source, Formula)
        else to_user(link, _latent_mean(model, model.outputs[source].posterior, features))
        for source, link in zip(model.sources, links, strict=True)
    ]
    return side_by_side(columns)


def predict_settings(model: Model, settings: np.ndarray) -> Prediction:
    """`predict` for checked settings (q, d)."""
    features = model.space.encode(settings)
    moments = [
        (exact_values(source, settings), np.zeros(len(settings)))
        if isinstance(source, Formula)
        else _latent_moments(model, model.outputs[source].posterior, features)
        for source in model.sources
    ]
    return prediction_of(model, *map(side_by_side, zip(*moments, strict=True)))


def prediction_of(model: Model, latent_mean: np.ndarray, latent_variance: np.ndarray) -> Prediction:
    """The prediction with these latent moments (q, m)."""
    links, latent_std = objective_links(model), np.sqrt(latent_variance)
    for j, output in enumerate(model.objective_outputs):
        if output is not None and output.extrapolation.rate:
            latent_std[:, j] = np.hypot(latent_std[:, j], extrapolation_std(output.extrapolation, latent_mean[:, j]))
    return Prediction(
        objectives=model.objectives,
        mean=side_by_side([to_user(link, latent_mean[:, j]) for j, link in enumerate(links)]),
        std=side_by_side([user_std(link, latent_mean[:, j], latent_std[:, j]) for j, link in enumerate(links)]),
        latent_mean=latent_mean,
        latent_std=latent_std,
        latent_noise_std=np.sqrt([0.0 if output is None else output.noise for output in model.objective_outputs]),
        links=links,
        tails=np.array([np.inf if output is None else output.tails for output in model.objective_outputs]),
    )


def objective_links(model: Model) -> tuple[Link, ...]:
    """(m,) each objective's link."""
    return tuple(identity_link(0.0, 1.0) if output is None else output.link for output in model.objective_outputs)


def exact_values(formula: Formula, settings: np.ndarray) -> np.ndarray:
    """A formula's values (q,) at `settings` (q, d), in float64 whatever the model's precision."""
    if len(formula.steps) == 1:
        return settings[:, formula.steps[0][1]]
    with devices.with_float64():
        return map_rows(evaluate_formula, formula, settings, precision="float64")


def _latent_moments(model: Model, posterior: Posterior, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    entries = len(posterior.weights)
    return map_rows(posterior_moments, posterior, x, precision=model.precision, entries=entries, label="Predicting")


@cache
def _mean_under(kernel: int) -> Callable[[Posterior, Array], Array]:
    """A program for one kernel, from which the compiler drops the other's arithmetic."""
    return lambda posterior, x: direct_means(posterior._replace(kernel=kernel), x[None])[0]


def _latent_mean(model: Model, posterior: Posterior, x: np.ndarray) -> np.ndarray:
    # A CPU holds only a block of a tile at a time, so its tiles may be long.
    entries = len(posterior.weights) // (8 if devices.on_cpu() else 1)
    kernel = _mean_under(int(posterior.kernel))
    return map_rows(kernel, posterior, x, precision=model.precision, entries=entries, label="Predicting")
