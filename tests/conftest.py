"""Models that many tests share, and Hypothesis profiles: `--hypothesis-profile=long` runs many more examples."""

import jax
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import jaxfront as jf

common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=25, derandomize=True, **common)
settings.register_profile("long", max_examples=500, **common)
settings.load_profile("quick")


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.fixture(scope="session")
def q_data():
    """x² and (x − 1)² at 25 points. The Pareto set is [0, 1], and the hypervolume at (1, 1) is 5/6."""
    x = np.linspace(-1, 2, 25)[:, None]
    y = np.hstack([x**2, (x - 1) ** 2])
    x.setflags(write=False)
    y.setflags(write=False)
    return x, y


@pytest.fixture(scope="session")
def q_model(q_data):
    return jf.fit(*q_data)


@pytest.fixture(scope="session")
def fit_mop2():
    """A model of MOP2 at uniformly random points."""

    def fitted(rows, noise=0.0, seed=0, **options):
        problem, rng = jf.problems.mop2(), np.random.default_rng(seed)
        x = rng.uniform(-2, 2, (rows, 2))
        y = problem(x) + noise * rng.standard_normal((rows, 2))
        return jf.fit(x, y, bounds=problem.bounds, **options)

    return fitted


@pytest.fixture(scope="session")
def mop2_model(fit_mop2):
    return fit_mop2(60)


@pytest.fixture(scope="session")
def noisy_mop2_model(fit_mop2):
    return fit_mop2(60, noise=0.05)
