"""Predictions in the user's units."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import stdtrit

from jaxfront.core.doubt import Doubt, true_variance
from jaxfront.core.formula import Formula
from jaxfront.core.link import Link, identity_link, to_user, user_quantile, user_std
from jaxfront.core.noise import latent_noise_std, user_noise_std
from jaxfront.execution.pending import Pending, ready
from jaxfront.interface.arguments import TableLike, checked_level, side_by_side
from jaxfront.interface.display import Displayed, frame, named
from jaxfront.model.batch import over_studies
from jaxfront.model.columns import (
    Moments,
    exact_values,
    latent_mean,
    pending_moments,
    pending_noise,
    pending_scatter,
    stated_moments,
)
from jaxfront.model.model import Model, checked_model
from jaxfront.model.output import Expected

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(Displayed):
    """m objectives at q points. An exact objective's latent value is its own, with no doubt and no noise.

    With uncontrolled factors, `mean` is their average, and what they add counts in both `std` and `noise_std`.
    """

    objectives: tuple[str, ...]  # (m,)
    mean: np.ndarray  # (q, m) under a link, the median
    std: np.ndarray  # (q, m) without measurement noise; under a link, half the width of the central 68%
    latent_mean: np.ndarray  # (q, m)
    latent_std: np.ndarray  # (q, m)
    process_variance: np.ndarray  # (q, m) latent: the part of the doubt that is independent of the noise
    learned_noise: np.ndarray  # (q, m) a latent variance
    stated_noise: np.ndarray  # (m,) a standard deviation in the user's units
    links: tuple[Link, ...]  # (m,)
    tails: np.ndarray  # (m,) the degrees of freedom of a new measurement's latent error; infinite for a Gaussian
    latent_scatter: np.ndarray | float = 0.0  # (q, m) the variance that uncontrolled factors add

    @cached_property
    def scatter(self) -> np.ndarray:
        """(q, m) the standard deviation that the uncontrolled factors alone cause, in the user's units."""
        stds = np.broadcast_to(np.sqrt(self.latent_scatter), self.latent_mean.shape)
        return side_by_side(list(map(user_std, self.links, self.latent_mean.T, stds.T)))

    @cached_property
    def noise_std(self) -> np.ndarray:
        """(q, m) the noise of one measurement at each point, in the user's units."""
        return self._noise(user_noise_std)

    @cached_property
    def latent_noise_std(self) -> np.ndarray:
        """(q, m) the same in latent units."""
        return self._noise(latent_noise_std)

    def _noise(self, formula: Callable[..., np.ndarray]) -> np.ndarray:
        columns = map(formula, self.links, self.latent_mean.T, self.learned_noise.T, self.stated_noise)
        return side_by_side(list(columns))

    def latent_error(self, noise: bool) -> tuple[np.ndarray, np.ndarray]:
        """The scale (q, m) and the degrees of freedom (m,) of the error of the true value, or of a measurement."""
        if noise:
            # The rest of the doubt is model error that the rows show as noise, so it is counted once.
            return np.maximum(np.sqrt(self.process_variance + self.latent_noise_std**2), self.latent_std), self.tails
        return self.latent_std, np.full(len(self.links), np.inf)

    def interval(self, level: float = 0.95, noise: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """(low, high), each (q, m), that hold the true value with probability `level`; with `noise`, a measurement."""
        scale, tails = self.latent_error(noise)
        reach = stdtrit(tails, (1 + checked_level(level)) / 2) * scale
        low, high = (
            side_by_side([user_quantile(*pair, side) for pair in zip(self.links, ends.T, strict=True)])
            for side, ends in ((-1, self.latent_mean - reach), (1, self.latent_mean + reach))
        )
        return low, high

    def summary(self) -> str:
        """What was predicted."""
        return f"Prediction of {', '.join(self.objectives)} at {len(self.mean):,} points"

    def to_frame(self) -> "DataFrame":
        """Each objective's mean, then each one's std."""
        return frame(named(self.objectives, self.mean), named(self.objectives, self.std, " std"))


@over_studies
def predict(model: Model, x: TableLike) -> Prediction:
    """The objectives and their uncertainty at `x`: an array (q, d), one point, or a DataFrame by column name.

    >>> from jaxfront import fit
    >>> x = np.linspace(0, 1, 10)
    >>> predict(fit(x, 3 * x), [0.5]).mean.round(2)
    array([[1.5]])
    """
    return predict_settings(model, checked_model(model).space.settings(x))


@over_studies
def predict_mean(model: Model, x: TableLike) -> np.ndarray:
    """`predict(model, x).mean` (q, m) alone, at a cost linear in the model's rows instead of quadratic."""
    settings = checked_model(model).space.settings(x)
    features = model.space.encode(settings)
    columns = [
        exact_values(source, settings)
        if isinstance(source, Formula)
        else to_user(link, latent_mean(model.outputs[source].posterior, features, model.precision))
        for source, link in zip(model.sources, objective_links(model), strict=True)
    ]
    return side_by_side(columns)


def predict_settings(model: Model, settings: np.ndarray) -> Prediction:
    """`predict` for checked settings (q, d)."""
    return pending_prediction(model, settings).get()


def pending_prediction(model: Model, settings: np.ndarray) -> Pending[Prediction]:
    """`predict_settings`, yet to be fetched."""
    features = model.space.encode(settings)
    moments = {
        source: pending_moments(model.outputs[source].posterior, features, model.precision)
        for source in model.sources
        if not isinstance(source, Formula)
    }
    return prediction_at(model, settings, features, moments)


def prediction_at(
    model: Model, settings: np.ndarray, features: np.ndarray, moments: Mapping[int, Pending[Moments]]
) -> Pending[Prediction]:
    """The prediction at `settings` (q, d) or `features` (q, D), given each output's latent mean and variance (q,)."""

    def column(source: int | Formula) -> tuple[Pending[Moments], Pending[np.ndarray]]:
        if isinstance(source, Formula):
            return stated_moments(source, settings), ready(np.zeros(len(settings)))
        return moments[source], pending_noise(model.outputs[source].noise, features, model.precision)

    def finish(columns: list[tuple[Moments, np.ndarray]], scatter: list[np.ndarray]) -> Prediction:
        expected = [Expected(mean=mean, variance=variance, noise=noise) for (mean, variance), noise in columns]
        stated = [0.0 if output is None else output.noise.stated for output in model.objective_outputs]
        return prediction_of(model, expected, np.array(stated), side_by_side(scatter) if scatter else 0.0)

    scattered = model.objective_outputs if model.uncontrolled else ()
    scatter = [pending_scatter(output, features, model.precision) for output in scattered]
    return Pending(finish, (list(map(column, model.sources)), scatter))


def prediction_of(
    model: Model, columns: Sequence[Expected], stated_noise: np.ndarray, scatter: np.ndarray | float = 0.0
) -> Prediction:
    """The prediction with these latent `columns` (m,) and `scatter` (q, m), and more noise (m,) in user units."""
    links = objective_links(model)
    mean, variance, noise = map(side_by_side, zip(*columns, strict=True))
    doubts = [Doubt() if output is None else output.doubt for output in model.objective_outputs]
    std = np.sqrt(side_by_side(list(map(true_variance, doubts, mean.T, variance.T))) + scatter)
    return Prediction(
        objectives=model.objectives,
        mean=side_by_side(list(map(to_user, links, mean.T))),
        std=side_by_side(list(map(user_std, links, mean.T, std.T))),
        latent_mean=mean,
        latent_std=std,
        process_variance=variance * [doubt.gain for doubt in doubts],
        learned_noise=noise + scatter,
        latent_scatter=scatter,
        stated_noise=stated_noise,
        links=links,
        tails=np.array([np.inf if output is None else output.tails for output in model.objective_outputs], float),
    )


def objective_links(model: Model) -> tuple[Link, ...]:
    """(m,) each objective's link."""
    return tuple(identity_link(0.0, 1.0) if output is None else output.link for output in model.objective_outputs)
