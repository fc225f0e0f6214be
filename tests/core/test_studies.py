"""A Monte Carlo study of the whole analysis, as one program."""

import jax
import numpy as np
import pytest

import jaxfront as jf
from jaxfront import core
from jaxfront.problems import mop2

pytestmark = pytest.mark.slow
MOP2 = mop2()
COMPARED = 21  # studies, since the public calls take much longer


def study(key):
    sample, noise, search, errors = jax.random.split(key, 4)
    x = jax.random.uniform(sample, (100, 2), minval=-2, maxval=2)
    y = MOP2(x) + 0.05 * jax.random.normal(noise, (100, 2))
    f = core.fit(x, y, MOP2.bounds)
    points, values, _ = core.front(f, MOP2.bounds, search)
    steady = core.robustness(f, points, 0.1 * jax.random.normal(errors, (500, 2)), tolerance=0.05)
    return x, y, f.status, steady.score, core.hypervolume(values, MOP2.ref)


@pytest.mark.usefixtures("x64")
def test_200_studies_run_as_one_program_and_agree_with_the_public_calls():
    keys = jax.random.split(jax.random.key(0), 200)
    with jax.transfer_guard("disallow"):
        found = jax.jit(jax.vmap(study))(keys)
    xs, ys, status, scores, volumes = jax.device_get(found)
    assert (status == core.CONVERGED).all()
    assert ((scores > 0) & (scores < 1)).all()
    assert np.median(volumes) == pytest.approx(MOP2.hypervolume, abs=0.02)

    models = jf.fit_many(xs[:COMPARED], ys[:COMPARED], bounds=MOP2.bounds)
    public = [jf.hypervolume(jf.dense_front(model, size=200).y, MOP2.ref) for model in models]
    assert np.median(volumes[:COMPARED]) == pytest.approx(np.median(public), abs=0.002)


def test_the_program_lowers_for_a_tpu_in_float32():
    keys = jax.random.split(jax.random.key(0), 200)
    exported = jax.export.export(jax.jit(jax.vmap(study)), platforms=["tpu"])(keys)
    assert exported.out_avals[-1].dtype == np.float32
    assert "f64" not in "".join(line.split("loc(")[0] for line in exported.mlir_module().splitlines())
