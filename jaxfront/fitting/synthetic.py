"""Small models with drawn hyperparameters, for tests that need a model but not a fit."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxfront.core.likelihood import HeldOut, Hyper, Rows, exact_posterior, noise_variance, solve
from jaxfront.core.link import identity_link
from jaxfront.core.minimize import CONVERGED
from jaxfront.core.posterior import Posterior
from jaxfront.core.training import Trained, unpack
from jaxfront.execution.tiling import run
from jaxfront.fitting.calibration import Calibration
from jaxfront.fitting.column import Column, Fit
from jaxfront.fitting.outputs import make_output
from jaxfront.fitting.priors import make_prior
from jaxfront.model.model import KERNELS, Model
from jaxfront.space.region import make_region
from jaxfront.space.space import Space, default_names

_ROWS = 20


def synthetic_model(
    space: Space, *, kernels: Sequence[str], maximize: Sequence[bool], lengthscales: tuple[float, float], seed: int
) -> Model:
    """A model with an objective for each of `kernels`, drawn from its own prior. It counts as predictable."""
    settings = make_region(space).sample(_ROWS, seed)
    rng, names = np.random.default_rng(seed), default_names("y", len(kernels))
    x, (shortest, longest) = space.encode(settings), np.log(lengthscales)
    prior, outputs = make_prior(space.encoding, x, learn_noise=True, precision="float64"), []
    for name, kernel in zip(names, map(KERNELS.index, kernels), strict=True):
        theta = np.array([*rng.uniform(shortest, longest, len(space.names)), 0, rng.uniform(-14, -4), 0])
        hyper, white = unpack(theta, prior), Rows(x, rng.standard_normal(_ROWS), np.zeros(_ROWS), np.ones(_ROWS, bool))
        y, posterior, held_out = run(_drawn, hyper, white, kernel, precision="float64")
        fit = Fit(identity_link(0.0, 1.0), kernel, Trained(theta, 0.0, None, 0, CONVERGED), held_out, posterior)
        plain = Calibration(gain=1.0, floor=0.0, noise=noise_variance(hyper, white), tails=np.inf, rate=0.0)
        output = make_output(name, y, np.arange(_ROWS), Column(x, y, white.noise, prior), fit, held_out, plain)
        outputs.append(output._replace(predictable=True))
    return Model(
        space=space,
        objectives=names,
        maximize=np.array(maximize),
        row_labels=np.arange(_ROWS),
        settings=settings,
        y=np.column_stack([output.values for output in outputs]),
        outputs=tuple(outputs),
        sources=tuple(range(len(outputs))),
        constraints=(),
        precision="float64",
        notes=(),
    )


def _drawn(hyper: Hyper, white: Rows, kernel: Array) -> tuple[Array, Posterior, HeldOut]:
    """Measurements drawn from the prior, given standard normal `white.y`, and the process that has seen them."""
    rows = white._replace(y=jnp.linalg.solve(solve(hyper, white, kernel)[1].root, white.y))
    return rows.y, *exact_posterior(hyper, rows, kernel, solve(hyper, rows, kernel)[1])
