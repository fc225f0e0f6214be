import numpy as np
import pytest

import jaxfront as jf
from jaxfront.report import make_analysis


@pytest.fixture(scope="session")
def q_analysis(q_model):
    return make_analysis(q_model, size=101)


@pytest.fixture(scope="session")
def useless_analysis(q_data):
    return make_analysis(jf.fit(q_data[0], np.random.default_rng(0).standard_normal((25, 2))))
