"""One column on its way to a model: its measurements, a fit of them, and the job that makes one."""

from typing import Any, NamedTuple

import jax
import numpy as np

from jaxfront.core.likelihood import HeldOut, Rows
from jaxfront.core.link import Link, link_slope, to_latent
from jaxfront.core.posterior import Posterior
from jaxfront.core.training import Prior, Trained, Training, train_exact
from jaxfront.execution.batching import Job
from jaxfront.execution.padding import bucket, pad

# Up to here every choice is made on all rows, and calibration refits. Above, a subset chooses.
SMALL_TABLE = 320
# Up to here an exact fit is affordable, and inducing points are picked from all rows.
LARGEST_EXACT = 3072


class Column(NamedTuple):
    """The rows that have a value, in an order in which any leading part is a fair sample."""

    x: np.ndarray  # (n, D) features
    y: np.ndarray  # (n,) in the user's units
    noise_std: np.ndarray  # (n,) the stated noise in the user's units, or 0
    prior: Prior

    def rows(self, link: Link, count: int | None = None) -> Rows:
        """The first `count` rows, or all, in the latent units of `link`."""
        z = to_latent(link, self.y[:count])
        known = (self.noise_std[:count] / link_slope(link, z)) ** 2 if self.noise_std.any() else 0 * z
        return Rows(self.x[:count], z, known, np.ones(len(z), bool))


class Fit(NamedTuple):
    """A process fitted to the first rows of a column, or to all."""

    link: Link
    kernel: int
    trained: Trained
    held_out: HeldOut  # padded
    posterior: Posterior


def exact_job(
    rows: Rows, prior: Prior, kernel: int, start: Any, evaluations: int = 100, keep: int | None = None
) -> Job:
    """The job that fits an exact process. Its result is (Trained, HeldOut, Posterior), or the first `keep`."""
    size = bucket(len(rows.y))
    # A tenth of a nat decides nothing, and on a larger table each step costs much more.
    training = Training(kernel, prior, start, evaluations, 0.02 if size <= SMALL_TABLE else 0.2)
    return Job(train_exact, (training, jax.tree.map(lambda a: pad(a, size), rows)), size**2, keep)


def shuffled(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """A random order of the rows (n,) that does not depend on their order, or on the columns' order, scale or sign."""
    key = np.cos(37 * x + 1) @ np.ones(x.shape[1]) + np.abs(y - y.mean()) / (np.ptp(y) or 1)
    return np.argsort(key.round(9))[np.random.default_rng(seed).permutation(len(y))]
