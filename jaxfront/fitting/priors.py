"""What is believed about hyperparameters before the data, and where their search starts."""

import math

import numpy as np

from jaxfront.core.encoding import Encoding
from jaxfront.core.training import Prior

# The least noise, as a share of the signal's variance, at which the covariance can still be factorised.
NOISE_FLOOR = {"float64": 1e-8, "float32": 1e-4}
_LENGTHSCALE = 0.4  # of the data's extent, for each √d
_CATEGORY_EXTENT = 2.0
_LOG_NOISE = -5.0
# Standard deviations of the logarithms.
_COMMON, _OWN, _VARIANCE, _NOISE = 1.0, 0.7, 1.5, 3.0


def make_prior(encoding: Encoding, x: np.ndarray, *, learn_noise: bool, precision: str) -> Prior:
    """The prior for features `x` (n, D) and a standardised output.

    Log length scales share a common part and add one of their own, so a few rows cannot declare a parameter
    irrelevant by chance. They are centred on a share of the data's extent that grows with √d, as distances do.
    """
    d, ranges = len(encoding.first), np.ptp(x[:4096], axis=0)
    extent = np.where(encoding.level < 0, ranges, _CATEGORY_EXTENT)[encoding.first]
    varying = int(np.count_nonzero(np.maximum.reduceat(ranges, encoding.first))) or 1
    centre = np.log(_LENGTHSCALE * math.sqrt(varying) * np.where(extent > 0, extent, 1))
    floor = math.log(NOISE_FLOOR[precision])

    precision_matrix = np.diag([*np.zeros(d), _VARIANCE**-2, _NOISE**-2, 1.0])
    precision_matrix[:d, :d] = np.linalg.inv(_COMMON**2 + _OWN**2 * np.eye(d))
    return Prior(
        mean=np.array([*centre, 0, _LOG_NOISE if learn_noise else floor, 0]),
        precision=precision_matrix,
        lower=np.array([*centre - 6, -10, floor, -100]),
        upper=np.array([*centre + 9, 14, 10 if learn_noise else floor, 100]),
        tie=np.array([*encoding.source, d, d + 1, d + 2]),
    )


def other_starts(prior: Prior) -> list[np.ndarray]:
    """Starts for the two other ways to read a table: fine detail with little noise, and a trend under much."""
    d = len(prior.mean) - 3
    moves = [np.array([*[-1.2] * d, 0, -4, 0]), np.array([*[1.0] * d, 0, 4, 0])]
    return [np.clip(prior.mean + move, prior.lower, prior.upper) for move in moves]
