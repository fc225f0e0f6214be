"""From a column's readings to a process: its link, its structures and its noise."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jaxfront.core.covariance import MATERN52
from jaxfront.core.doubt import Doubt
from jaxfront.core.encoding import Encoding
from jaxfront.core.link import Link, to_user
from jaxfront.core.noise import Noise
from jaxfront.core.priors import CONSTANT, FEW_SETTINGS, NOISE, NOISE_FLOOR, READING, SIGNAL, make_prior
from jaxfront.execution.batching import Steps
from jaxfront.fitting.column import SMALL_TABLE, Column
from jaxfront.fitting.held_out import learned_noise
from jaxfront.fitting.links import apparent_limits, candidate_links
from jaxfront.fitting.noise import Level, fit_level
from jaxfront.fitting.selection import Choices, Process, fit_process, refit_process
from jaxfront.fitting.structures import Structures, make_structures
from jaxfront.fitting.trust import make_doubt

_NOISE_ROUNDS = 2
_WORSE = 1.15  # times the held-out squared error under constant noise
_LEAST_DEGREES = 3


class Earlier(NamedTuple):
    """An earlier fit of a column, where the search starts."""

    link: Link
    kernel: int
    lengthscale: np.ndarray  # (d,)
    variance: float
    noise: float
    constant: float

    @property
    def theta(self) -> np.ndarray:
        """Its hyperparameters as in `priors`."""
        theta = np.r_[np.log(self.lengthscale), np.zeros(-READING)]
        theta[READING] = np.log(self.noise + 1e-30)
        theta[SIGNAL] = np.log(self.variance)
        theta[NOISE] = theta[READING] - theta[SIGNAL]
        theta[CONSTANT] = self.constant
        return theta


class Recipe(NamedTuple):
    """How to fit one column."""

    kernels: tuple[int, ...]
    search_link: bool
    calibrate: bool
    noise: str  # "auto", "constant" or "varying"
    keep_outliers: bool
    precision: str
    seed: int
    name: str = ""
    limits: tuple[float, float] = (-np.inf, np.inf)
    noise_std: float | np.ndarray | None = None  # a number is all the noise; one per row adds to the learned noise
    earlier: Earlier | None = None
    trends: bool = True  # whether they compete, where the kernel is not stated
    screen_from: int = 10  # parameters; among fewer, a weak effect is likelier than none

    @property
    def learn_noise(self) -> bool:
        """Whether any of the noise is left to the fit."""
        return not isinstance(self.noise_std, float)

    @property
    def floor(self) -> float:
        """The least latent noise variance."""
        return NOISE_FLOOR[self.precision]


class Learned(NamedTuple):
    """All that a column's readings have taught."""

    column: Column  # with the fitted level of the noise
    process: Process
    structures: Structures
    level: Level | None
    limits: tuple[float, float]  # stated or apparent

    @property
    def doubt(self) -> Doubt:
        """What the process's own variance leaves out."""
        fit, members, _ = self.process
        return make_doubt(self.column, fit, members, parameters=int(self.structures.varies.sum()))

    @property
    def tails(self) -> float:
        """The degrees of freedom of a new reading's error, whose variance is known only roughly.

        A Gaussian whose log variance has a variance of s has about the 95% interval of Student's t with 6 / s.
        """
        inverse = 1 / max(len(self.column.x) - 1, 1) + (0 if self.level is None else self.level.doubt / 6)
        return max(1 / inverse, _LEAST_DEGREES)

    @property
    def noise(self) -> Noise:
        """The noise of a new reading."""
        stated = self.column.noise_std
        scale = stated.max() or 1
        return Noise(
            variance=learned_noise(self.process.fit.hyper) + self.column.floor,
            stated=float(scale * np.sqrt(np.mean((stated / scale) ** 2))),
            log_level=self.level and self.level.log_level,
        )


def learn(encoding: Encoding, column: Column, recipe: Recipe) -> Steps[Learned]:
    """Fit the readings of `column`, which are not all equal."""
    stated = bool(np.isfinite(recipe.limits).any())
    limits = recipe.limits if stated or not recipe.search_link else apparent_limits(column.y)
    choices = _choices(encoding, column, recipe, limits, stated)
    process = yield from fit_process(column, choices)
    if not np.isfinite([process.evidence, process.fit.trained.loss, *process.fit.posterior.weights]).all():
        raise ValueError(f"No Gaussian process could be fitted to {recipe.name!r}. Check its values and its noise_std.")

    constant = Learned(column, process, choices.structures, level=None, limits=limits)
    if not recipe.learn_noise or recipe.noise == "constant":
        return constant
    return (yield from _with_varying_noise(constant, insist=recipe.noise == "varying"))


def _with_varying_noise(constant: Learned, *, insist: bool) -> Steps[Learned]:
    """The fit under a noise that varies, if the data favour that or we `insist`; else `constant`."""
    learned = constant
    plain = constant.structures.plain
    for _ in range(_NOISE_ROUNDS):
        level = yield from fit_level(
            learned.column, learned.process.fit, plain, insist=insist or learned is not constant
        )
        if level is None:
            return constant
        column = replace(learned.column, level=level.fitted)
        process = yield from refit_process(column, learned.process)
        learned = learned._replace(column=column, process=process, level=level)
    # A sharp feature leaves large residuals too. Taken for noise, it is smoothed away, and the predictions suffer.
    return learned if insist or _held_out_error(learned) < _WORSE * _held_out_error(constant) else constant


def _held_out_error(learned: Learned) -> float:
    """The mean square leave-one-out error, as a share of the column's squared range."""
    column = learned.column
    fit = learned.process.fit
    errors = column.y - to_user(fit.link, fit.held_out.mean[column.setting])
    return float(np.mean((errors / np.ptp(column.y)) ** 2))


def _choices(encoding: Encoding, column: Column, recipe: Recipe, limits: tuple[float, float], stated: bool) -> Choices:
    prior = make_prior(
        encoding, column.x, learn_noise=recipe.learn_noise, replicated=column.replicated, floor=recipe.floor
    )
    links = candidate_links(column.y, limits, stated=stated, search=recipe.search_link)
    kernels = recipe.kernels
    # A few rows have several optima and are quick to fit, so their model does not depend on an earlier one.
    earlier = recipe.earlier if len(column.x) >= FEW_SETTINGS else None
    if earlier is not None:
        links.sort(key=lambda link: abs(abs(link.width) - abs(earlier.link.width)))
        kernels = tuple(sorted(kernels, key=lambda kernel: kernel != earlier.kernel))
    trends = recipe.trends and len(kernels) > 1 and len(column.x) <= SMALL_TABLE
    if trends:
        kernels = tuple(sorted(kernels, key=lambda kernel: kernel != MATERN52))
    structures = make_structures(prior, encoding, column.x, trends=trends)
    return Choices(links, kernels, structures, earlier and earlier.theta, recipe.screen_from)
