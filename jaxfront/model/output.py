"""One modelled column of a table, and the measurements in it that the others contradict."""

from typing import NamedTuple

import numpy as np

from jaxfront.core.doubt import Doubt
from jaxfront.core.link import Link
from jaxfront.core.noise import Noise
from jaxfront.core.posterior import Posterior
from jaxfront.core.scatter import Scatter
from jaxfront.core.support import Support

_MOST_LISTED = 5  # outliers in one warning


class Expected(NamedTuple):
    """Predictions of n rows that owe nothing to those rows' settings, in latent units. NaN where not measured."""

    mean: np.ndarray  # (n,)
    variance: np.ndarray  # (n,) the process's own, see `Doubt`
    noise: np.ndarray  # (n,) the variance that measuring adds


class Output(NamedTuple):
    """One modelled column: an objective, a column that is only constrained, or the risk of failure."""

    name: str
    values: np.ndarray  # (n,) in the user's units; NaN where not measured
    link: Link
    posterior: Posterior
    doubt: Doubt
    tails: float  # the degrees of freedom of a new measurement's Student-t error; infinite for a Gaussian
    noise: Noise
    noise_std: float  # in the user's units: the root mean square over the rows
    held_out: Expected
    r2: float  # of the held-out predictions, in the user's units
    predictable: bool
    support: Support
    converged: bool
    limits: tuple[float, float] = (-np.inf, np.inf)  # as stated
    stated_noise: float | np.ndarray | None = None  # a standard deviation: all the noise, or (n,) a part of it
    outliers: np.ndarray = np.zeros(0, int)  # (o,) the rows that the others contradict
    expected: np.ndarray = np.zeros(0)  # (o,) what the others expect there, in the user's units
    outliers_kept: np.ndarray = np.zeros(0, bool)  # (o,) whether each is in the fit all the same
    scatter: Scatter | None = None  # how it varies with the uncontrolled factors, over which `posterior` is averaged

    @property
    def used(self) -> np.ndarray:
        """(n,) the values that the fit has seen; NaN for the others."""
        values = self.values.copy()
        values[self.outliers[~self.outliers_kept]] = np.nan
        return values


class Outlier(NamedTuple):
    """A measurement that the other rows contradict."""

    column: str
    row: int  # as the user knows it: its number in the file, or its position
    value: float
    expected: float
    kept: bool  # whether it is in the fit all the same


def outlier_note(name: str, outliers: list[Outlier]) -> str:
    """A sentence that names the `outliers` of one column, all kept or all left out."""
    worst_first = sorted(outliers, key=lambda outlier: -abs(outlier.value - outlier.expected))
    listed = [f"{o.value:g} in row {o.row} (expected {o.expected:.4g})" for o in worst_first[:_MOST_LISTED]]
    if len(outliers) > _MOST_LISTED:
        listed.append(f"and {len(outliers) - _MOST_LISTED:,} more")
    them = "it" if len(outliers) == 1 else "them"
    advice = f"A slip and a discovery look alike, so check {them} and measure again"
    if worst_first[0].kept:
        action = f"The fit keeps {them}."
    else:
        action = f"The fit leaves {them} out."
        advice += f", or keep {them} with outliers='keep' (--outliers keep)"
    return f"The other rows contradict {name!r}: {', '.join(listed)}. {action} {advice}."


def link_name(link: Link) -> str:
    """The kind of `link`, in a word."""
    if link.width == 0:
        return "identity"
    return "log-like" if np.isinf(link.end) else "bounded"
