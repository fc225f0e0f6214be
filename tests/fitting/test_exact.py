"""The padded job against the same fit without padding."""

import jax
import numpy as np
import pytest

import jaxfront as jf
from jaxfront.core.covariance import MATERN52
from jaxfront.core.link import identity_link
from jaxfront.core.priors import make_prior
from jaxfront.core.training import Training, train_exact
from jaxfront.execution.batching import drive
from jaxfront.execution.tiling import run
from jaxfront.fitting.column import make_column
from jaxfront.fitting.exact import exact_job
from jaxfront.fitting.structures import make_structures
from jaxfront.space.space import space_of

MIXED = {"a": (0, 1), "kind": jf.Categorical(["p", "q", "r"]), "b": (0, 1)}


def main_effects(kinds, readings):
    """The rows of 12 settings that are each read so many times, and the prior with main effects."""
    space = space_of(kinds)
    rng = np.random.default_rng(0)
    settings = rng.random((12, len(space.names)))
    x = space.encode(np.where(space.categorical, np.floor(3 * settings), settings))
    setting = np.repeat(np.arange(12), readings)
    y = np.sin(3 * x).sum(axis=1)[setting] + 0.1 * rng.standard_normal(len(setting))
    column = make_column(x[setting], setting, y, 0 * y, floor=1e-8, seed=0)
    prior = make_prior(space.encoding, x, learn_noise=True, replicated=readings > 1, floor=1e-8)
    structures = make_structures(prior, space.encoding, x, trends=True)
    return column.rows(identity_link(y.mean(), y.std())), structures.trends(structures.plain)[0]


def test_tables_of_up_to_eight_features_share_one_program():
    tables = [main_effects([(0, 1)], 1), main_effects(MIXED, 2), main_effects([(0, 1)] * 8, 1)]
    jobs = [exact_job(rows, prior, MATERN52, prior.mean) for rows, prior in tables]
    first, *others = (jax.tree.map(np.shape, job.arguments) for job in jobs)
    assert others == [first, first]


@pytest.mark.slow
def test_padding_changes_no_result():
    rows, prior = main_effects(MIXED, 2)

    def computation():
        return (yield [exact_job(rows, prior, MATERN52, prior.mean)])

    (((trained, held_out, posterior),),) = drive([computation()])
    held_out = jax.tree.map(lambda part: part[:12], held_out)
    posterior = posterior._replace(
        centres=posterior.centres[:12], weights=posterior.weights[:12], root=posterior.root[:12, :12]
    )
    plain = run(train_exact, Training(MATERN52, prior, prior.mean), rows, precision="float64")
    assert trained.evaluations > 2
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-7, atol=1e-9), (trained, held_out, posterior), plain
    )
