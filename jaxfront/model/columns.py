"""One column of a model at many points: a process's latent moments, its noise, or a formula's values.

Each has a pending form, so that a caller can fetch all of a model's columns in one trip.
"""

from functools import partial
from operator import itemgetter

import numpy as np
from jax import Array

from jaxfront.core.formula import Formula, evaluate_formula
from jaxfront.core.neighbourhood import direct_means
from jaxfront.core.noise import Noise
from jaxfront.core.posterior import Posterior, posterior_mean, posterior_moments
from jaxfront.core.scatter import Scatter, scatter_variance
from jaxfront.core.traced import Traced
from jaxfront.execution import devices
from jaxfront.execution.padding import widened_features, widened_posteriors
from jaxfront.execution.pending import Pending, ready
from jaxfront.execution.tiling import pending_rows
from jaxfront.model.output import Output
from jaxfront.model.split_root import split_moments, split_pays

Moments = tuple[np.ndarray, np.ndarray]  # a mean and a variance, each (q,)

# Most predictions are of a front, a sample or a plot's grid, and each tile for them is one program to compile.
_FEW_POINTS = 2**18
_TILE = 256
_LONG_TILE = 2048
_FEW_CENTRES = 256


def exact_values(formula: Formula, settings: np.ndarray) -> np.ndarray:
    """A formula's values (q,) at `settings` (q, d), in float64 whatever the model's precision."""
    return pending_values(formula, settings).get()


def pending_values(formula: Formula, settings: np.ndarray) -> Pending[np.ndarray]:
    """`exact_values`, yet to be fetched."""
    match formula.steps:
        case [("parameter", position)]:
            return ready(settings[:, position])
        case [("result", function, position)]:
            return Pending(lambda results: results[:, position], (function_values(function, settings),))
    with devices.with_float64():
        return pending_rows(evaluate_formula, formula, settings, precision="float64")


def function_values(function: Traced, settings: np.ndarray) -> Pending[np.ndarray]:
    """The results (q, k) of a user's `function` at `settings` (q, d), by one program for them all."""
    tile = _TILE if len(settings) < 8 * _TILE else None
    return pending_rows(Traced.__call__, function, settings, precision=function.dtype, tile=tile)


def stated_moments(formula: Formula, settings: np.ndarray) -> Pending[Moments]:
    """A formula's values at `settings` (q, d), with the variance that the user stated for it, or with none."""
    stated = np.zeros(len(settings)) if formula.variance is None else pending_values(formula.variance, settings)
    return Pending(lambda mean, variance: (mean, np.maximum(variance, 0)), (pending_values(formula, settings), stated))


def latent_moments(posterior: Posterior, x: np.ndarray, precision: str) -> Moments:
    """The mean and variance, each (q,), at features `x` (q, D)."""
    return pending_moments(posterior, x, precision).get()


def pending_moments(posterior: Posterior, x: np.ndarray, precision: str) -> Pending[Moments]:
    """`latent_moments`, yet to be fetched."""
    if not split_pays(posterior, len(x), precision):
        return _exact_moments(posterior, x, precision)
    mean, variance = split_moments(posterior, x)
    missing = np.isnan(variance)
    if missing.any():
        mean[missing], variance[missing] = _exact_moments(posterior, x[missing], precision).get()
    return ready((mean, variance))


def _exact_moments(posterior: Posterior, x: np.ndarray, precision: str) -> Pending[Moments]:
    tile = _TILE if len(x) < _LONG_TILE else None
    if _is_shared(posterior, x, precision):
        posterior = widened_posteriors(posterior)
        x = widened_features(x)
        tile = _TILE if len(x) < 8 * _LONG_TILE else _LONG_TILE
    return pending_rows(
        posterior_moments,
        posterior,
        x,
        precision=precision,
        entries=len(posterior.weights),
        tile=tile,
        label="Predicting",
    )


def _is_shared(posterior: Posterior, x: np.ndarray, precision: str) -> bool:
    """Whether the job is small enough to take the program that tables with other numbers of parameters take.

    With padded features a distance is a difference of squares, which costs float32 too many digits.
    """
    return len(x) <= _FEW_POINTS and len(posterior.weights) <= _FEW_CENTRES and precision == "float64"


def pending_noise(noise: Noise, x: np.ndarray, precision: str) -> Pending[np.ndarray]:
    """The learned noise variance (q,) at features `x` (q, D), in latent units."""
    if noise.log_level is None:
        return ready(np.broadcast_to(noise.variance, len(x)))
    return Pending(lambda level: noise.variance * np.exp(level), (pending_mean(noise.log_level, x, precision),))


def pending_scatter(output: Output | None, x: np.ndarray, precision: str) -> Pending[np.ndarray]:
    """The latent variance (q,) that uncontrolled factors add at features `x` (q, D); none without an `output`."""
    if output is None:
        return ready(np.zeros(len(x)))
    entries = len(output.posterior.weights)
    return pending_rows(_scatter, (output.posterior, output.scatter), x, precision=precision, entries=entries)


def _scatter(shared: tuple[Posterior, Scatter], x: Array) -> Array:
    return scatter_variance(*shared, x)


def latent_mean(posterior: Posterior, x: np.ndarray, precision: str) -> np.ndarray:
    """The mean (q,) at features `x` (q, D)."""
    return pending_mean(posterior, x, precision).get()


def pending_mean(posterior: Posterior, x: np.ndarray, precision: str) -> Pending[np.ndarray]:
    """`latent_mean`, yet to be fetched."""
    if _is_shared(posterior, x, precision):
        if len(x) <= 4 * _TILE:
            return Pending(itemgetter(0), (pending_moments(posterior, x, precision),))
        shared = widened_posteriors(posterior._replace(root=None))
        return pending_rows(posterior_mean, shared, widened_features(x), precision=precision, tile=_LONG_TILE)
    # A CPU holds only a block of a tile at a time, so its tiles may be long.
    entries = len(posterior.weights) // (8 if devices.on_cpu() else 1)
    kernel = partial(_mean_under, int(posterior.kernel))
    return pending_rows(
        kernel, posterior._replace(root=None), x, precision=precision, entries=entries, label="Predicting"
    )


def _mean_under(kernel: int, posterior: Posterior, x: Array) -> Array:
    """The mean for a `kernel` that is known beforehand, so that the compiler drops the other's arithmetic."""
    return direct_means(posterior._replace(kernel=kernel), x[None])[0]
