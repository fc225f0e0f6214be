import numpy as np
import pandas as pd
import pytest

import jaxfront as jf

AGAINST = ("perturbation", "noise")


@pytest.fixture(
    scope="module", params=["dense", *(pytest.param(against, marks=pytest.mark.slow) for against in AGAINST)]
)
def front(request, q_data):
    model = jf.fit(*q_data, constraints=jf.AtMost("y1", 3))
    if request.param == "dense":
        return jf.dense_front(model, candidates=q_data[0])
    return jf.robust_front(model, against=request.param, candidates=q_data[0])


@pytest.mark.parametrize("index", [slice(3), slice(None, None, -2), [4, 0], np.array([-1]), [], slice(0)], ids=str)
def test_a_part_of_a_front_is_those_rows_of_its_table(front, index):
    part = front[index]
    assert type(part) is type(front)
    pd.testing.assert_frame_equal(part.to_frame(), front.to_frame().iloc[index].reset_index(drop=True))
    assert len(repr(part).splitlines()) < 20


def test_a_masked_front_is_chosen_from_and_measured(front):
    part = front[front.to_frame()["y1"] < 0.1]
    np.testing.assert_array_equal(part.x, front.x[front.y[:, 0] < 0.1])
    assert jf.choose(part, weights={"y2": 1}).x == [0.25]
    assert jf.hypervolume([part, front], [1, 1])[0] == jf.hypervolume(part.y, [1, 1])
    np.testing.assert_array_equal(front[2].y, front.y[2:3])
    assert not jf.choose(front[:0])


def test_what_selects_no_points_is_refused(front):
    for index in ("y1", (slice(None), 0), 0.5, front.y < 1):
        with pytest.raises(TypeError, match=r"slice, positions or a mask"):
            front[index]
    for index in (len(front), [True]):
        with pytest.raises(IndexError):
            front[index]
    with pytest.raises(TypeError, match=r"not a list of points. Use its .x"):
        np.asarray(front)
