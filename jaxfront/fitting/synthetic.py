"""Small models with drawn hyperparameters, for tests that need a model but not a fit."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxfront.core.covariance import KERNELS
from jaxfront.core.likelihood import HeldOut, Hyper, Rows, exact_posterior, solve
from jaxfront.core.link import identity_link
from jaxfront.core.minimize import CONVERGED
from jaxfront.core.posterior import Posterior
from jaxfront.core.priors import NOISE, NOISE_FLOOR, READING, make_prior, pinned
from jaxfront.core.training import Trained, unpack
from jaxfront.execution.tiling import run
from jaxfront.fitting.column import Column, Fit
from jaxfront.fitting.held_out import closed_form
from jaxfront.fitting.outputs import make_output
from jaxfront.fitting.process import Learned, Recipe
from jaxfront.fitting.selection import Process
from jaxfront.fitting.structures import make_structures
from jaxfront.model.model import Model
from jaxfront.space.region import make_region
from jaxfront.space.space import Space, default_names

_ROWS = 20
_PLAIN = Recipe(
    kernels=(),
    search_link=False,
    calibrate=False,
    noise="constant",
    keep_outliers=True,
    precision="float64",
    seed=0,
)


def synthetic_model(
    space: Space, *, kernels: Sequence[str], maximize: Sequence[bool], lengthscales: tuple[float, float], seed: int
) -> Model:
    """A model with an objective for each of `kernels`, drawn from its own prior. It counts as predictable."""
    settings = make_region(space).sample(_ROWS, seed)
    rng = np.random.default_rng(seed)
    names = default_names("y", len(kernels))
    x = space.encode(settings)
    floor = NOISE_FLOOR["float64"]
    plain = make_prior(space.encoding, x, learn_noise=True, replicated=False, floor=floor)
    shortest, longest = np.log(lengthscales)
    structures = make_structures(plain, space.encoding, x, trends=False)
    each = np.arange(_ROWS)
    outputs = []
    for name, kernel in zip(names, map(KERNELS.index, kernels), strict=True):
        theta = plain.mean.copy()
        theta[:READING] = rng.uniform(shortest, longest, len(space.names))
        theta[NOISE] = rng.uniform(-14, -4)
        prior = pinned(plain, slice(None), theta)
        white = Rows(x=x, y=rng.standard_normal(_ROWS), noise=np.full(_ROWS, floor), mask=np.ones(_ROWS, bool))
        y, posterior, held_out = run(_drawn, unpack(theta, prior), white, kernel, precision="float64")

        trained = Trained(theta=theta, loss=0.0, curvature=prior.precision, evaluations=0, status=CONVERGED)
        fit = Fit(identity_link(0.0, 1.0), kernel, prior, trained, held_out, posterior)
        column = Column(x=x, level=np.ones(_ROWS), setting=each, y=y, noise_std=np.zeros(_ROWS), floor=floor)
        learned = Learned(column, Process(fit, members=(), evidence=0.0), structures, level=None, limits=_PLAIN.limits)
        validation = closed_form(column, fit)
        outputs.append(make_output(y, each, learned, validation, _PLAIN._replace(name=name), predictable=True))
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
