import numpy as np
import pytest

import jaxfront as jf
from jaxfront.core.domain import settle
from jaxfront.execution.padding import widened_features
from jaxfront.execution.tiling import run
from jaxfront.space.domain import domain_of
from jaxfront.space.region import make_region
from jaxfront.space.space import space_of


def settled(region, x):
    found, inside = run(settle, domain_of(region), widened_features(x), precision="float64")
    return found[:, : x.shape[1]], inside


def test_the_device_rounds_each_kind_as_the_space_does():
    kinds = {"a": (0, 1), "b": jf.Real(1, 4, step=0.25), "c": jf.Integer(1, 1000, log=True), "d": [1, 2, 7]}
    space = space_of(kinds | {"e": ["p", "q", "r"]})
    x = np.random.default_rng(0).random((200, 7))
    found, inside = settled(make_region(space), x)
    assert inside.all()
    np.testing.assert_allclose(found, space.encode(space.decode(x)), atol=1e-12)


@pytest.mark.parametrize("step", [None, 0.01])
def test_nearly_all_points_are_moved_onto_a_mixture_and_its_steps(step):
    space = space_of({name: jf.Real(0, 1, step=step) for name in "abcdefg"})
    rules = [jf.Linear(dict.fromkeys("abcdefg", 1), equals=1), jf.Linear({"a": 1, "b": 2}, at_most=0.3)]
    found, inside = settled(make_region(space, rules), np.random.default_rng(0).random((200, 7)))
    assert inside.mean() > 0.9
    np.testing.assert_allclose(found[inside].sum(axis=1), 1, atol=1e-6)
    assert (found[inside, :2] @ [1, 2] <= 0.3 + 1e-6).all()
    np.testing.assert_allclose(space.encode(space.decode(found)), found, atol=1e-9)


def test_steps_that_leave_a_hull_are_found():
    space, rng = space_of({name: jf.Real(0, 1, step=0.1) for name in "abc"}), np.random.default_rng(0)
    region = make_region(space).within_hull_of(rng.integers(11, size=(12, 3)) / 10)
    found, inside = settled(region, region.hull.mixtures(np.zeros((200, 3)), seed=0))
    truly = region.hull.contains(found)
    assert inside[truly].all()
    assert inside[~truly].mean() < 0.2
