"""One column on its way to a model: its readings, a fit of them, and its residuals."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from jaxfront.core.likelihood import HeldOut, Hyper, Readings, Rows, noise_variance, shared_noise
from jaxfront.core.link import Link, link_slope, to_latent
from jaxfront.core.posterior import Posterior
from jaxfront.core.training import Prior, Trained, unpack

# Up to this many settings, structures are averaged and validation refits. Above, a subset chooses.
SMALL_TABLE = 320
SUBSET = 256
# Up to here an exact fit is affordable, and inducing points are picked from all settings.
LARGEST_EXACT = 3072


@dataclass(frozen=True, eq=False)
class Column:
    """N readings of n settings. The settings are in an order in which any leading part is a fair sample."""

    x: np.ndarray  # (n, D) features
    level: np.ndarray  # (n,) the factor on the learned noise variance
    setting: np.ndarray  # (N,) each reading's position in `x`
    y: np.ndarray  # (N,) in the user's units
    noise_std: np.ndarray  # (N,) the stated noise in the user's units, or 0
    floor: float  # the least latent noise variance
    _rows: dict[tuple[Link, int], Rows] = field(default_factory=dict, init=False)  # nearly every step asks for them

    @property
    def replicated(self) -> bool:
        """Whether any setting has several readings."""
        return len(self.y) > len(self.x)

    def total(self, values: np.ndarray) -> np.ndarray:
        """The readings' `values` (N,), summed for each setting (n,)."""
        return np.bincount(self.setting, values, len(self.x))

    def latent(self, link: Link) -> tuple[np.ndarray, np.ndarray]:
        """Each reading's latent value and known noise variance, each (N,)."""
        z = to_latent(link, self.y)
        if not self.noise_std.any():
            return z, np.full(len(z), self.floor)
        return z, self.floor + (self.noise_std / link_slope(link, z)) ** 2

    def shares(self, known: np.ndarray) -> np.ndarray:
        """(N,) each reading's weight in its setting's mean, given the `known` noise variances (N,)."""
        return 1 / known / self.total(1 / known)[self.setting]

    def rows(self, link: Link, count: int | None = None) -> Rows:
        """The first `count` settings, or all, each with the mean of its readings in the latent units of `link`."""
        key = link, len(self.x[:count])
        if key not in self._rows:
            self._rows[key] = self._averaged(*key)
        return self._rows[key]

    def _averaged(self, link: Link, count: int) -> Rows:
        z, known = self.latent(link)
        shares = self.shares(known)
        mean = self.total(shares * z)
        repeats = 1 / self.total(shares**2)
        scatter = repeats * self.total(shares * (z - mean[self.setting]) ** 2)
        return Rows(
            x=self.x[:count],
            y=mean[:count],
            noise=self.total(shares**2 * known)[:count],
            mask=np.ones(count, bool),
            readings=Readings(repeats[:count], scatter[:count], self.level[:count]),
        )

    def log_jacobian(self, link: Link, count: int) -> float:
        """Σ log dz/dy, which turns a likelihood of the first `count` `rows` into one in the user's units."""
        z, known = self.latent(link)
        shares = self.shares(known)
        each = self.total(shares * np.log(link_slope(link, z))) / self.total(shares**2)
        return -float(each[:count].sum())


def make_column(
    x: np.ndarray, setting: np.ndarray, y: np.ndarray, noise_std: np.ndarray, floor: float, seed: int
) -> Column:
    """The column of readings `y` (N,) at features `x` (N, D), whose `setting` (N,) is from `setting_numbers`."""
    counts = np.bincount(setting)
    present = np.flatnonzero(counts)
    example = np.empty(len(counts), int)
    example[setting] = np.arange(len(y))
    settings = x[example[present]]
    order = _shuffled(settings, np.bincount(setting, y)[present] / counts[present], seed)
    position = np.empty(len(counts), int)
    position[present[order]] = np.arange(len(order))
    return Column(
        x=settings[order],
        level=np.ones(len(order)),
        setting=position[setting],
        y=y,
        noise_std=noise_std,
        floor=floor,
    )


def _shuffled(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """A random order of the rows (n,) that does not depend on their order, or on the columns' order, scale or sign."""
    key = np.cos(37 * x + 1) @ np.ones(x.shape[1]) + np.abs(y - y.mean()) / (np.ptp(y) or 1)
    return np.argsort(key.round(9))[np.random.default_rng(seed).permutation(len(y))]


class Fit(NamedTuple):
    """A process fitted to the first settings of a column, or to all."""

    link: Link
    kernel: int
    prior: Prior
    trained: Trained
    held_out: HeldOut  # padded; each setting from the others, under the fitted hyperparameters
    posterior: Posterior

    @property
    def hyper(self) -> Hyper:
        """The fitted hyperparameters."""
        return unpack(self.trained.theta, self.prior)


class Residuals(NamedTuple):
    """Each of N readings against its prediction from all the other readings, in latent units."""

    error: np.ndarray  # (N,)
    variance: np.ndarray  # (N,) that the fit expects of it
    learned: np.ndarray  # (N,) the part of `variance` that is learned noise


def residuals(column: Column, fit: Fit) -> Residuals:
    """The other settings predict a setting's value, and its other readings correct that prediction."""
    rows = column.rows(fit.link)
    hyper = fit.hyper
    z, known = column.latent(fit.link)
    shares = column.shares(known)
    setting = column.setting

    shared = shared_noise(hyper, rows)[setting]
    doubt = fit.held_out.variance[setting] + shared
    expected = fit.held_out.mean[setting]
    rest = np.maximum(1 - shares, 1e-12)
    others = z + (rows.y[setting] - z) / rest
    others_variance = (noise_variance(hyper, rows)[setting] - shared) / rest
    trust = np.where(shares < 1 - 1e-9, doubt / (doubt + others_variance), 0)

    own = np.exp(hyper.log_reading) * column.level[setting]
    return Residuals(
        error=z - expected - trust * (others - expected),
        variance=(1 - trust) * doubt + own + known,
        learned=(1 - trust) * shared + own,
    )
