import itertools
import pickle

import numpy as np
import pytest

import jaxfront as jf

BOUNDS = [(-1, 2)]


def q(x):
    return [x[0] ** 2, (x[0] - 1) ** 2]


def failing_at(call, failure):
    """Q, except that evaluation number `call` raises or returns `failure`."""
    calls = []

    def f(x):
        calls.append(x)
        if len(calls) == call and isinstance(failure, BaseException):
            raise failure
        return failure if len(calls) == call else q(x)

    return f


def test_a_run_nears_the_true_hypervolume_and_keeps_its_history():
    seen = []
    result = jf.optimize(q, BOUNDS, budget=20, ref=(1, 1), callback=lambda run: seen.append(len(run.y)))
    np.testing.assert_array_equal(result.y, [q(x) for x in result.x])
    assert seen == list(range(1, 21))
    assert (np.diff(result.hypervolumes) >= 0).all()
    assert 0.805 < result.hypervolumes[-1] == jf.hypervolume(result.y, (1, 1))
    np.testing.assert_array_equal(result.model.y, result.y)
    assert "20 evaluations" in repr(result)
    assert list(result.to_frame()) == ["x1", "y1", "y2"]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).y, result.y)


def test_names_signs_and_a_function_that_changes_its_argument():
    def f(point):
        t = point.pop("t")
        return {"cost": t**2, "yield": -((t - 1) ** 2)}

    result = jf.optimize(f, {"t": (-1, 2)}, budget=12, maximize=["yield"], ref={"yield": -1, "cost": 1})
    assert result.model.objectives == ("cost", "yield")
    assert result.hypervolumes[-1] > 0.77


FAILURES = [RuntimeError("jammed"), [np.nan, 1], [np.inf, 1], np.nan, None, "text"]


@pytest.mark.parametrize(("call", "failure"), [*itertools.product([1, 3], FAILURES), (2, [1, 2, 3])], ids=str)
def test_a_failed_evaluation_loses_no_other(call, failure, caplog):
    result = jf.optimize(failing_at(call, failure), BOUNDS, budget=4)
    assert np.flatnonzero(result.failed).tolist() == [call - 1]
    np.testing.assert_array_equal(result.y[~result.failed], [q(x) for x in result.x[~result.failed]])
    assert np.isfinite(result.hypervolumes).all()
    assert f"Evaluation {call} at" in caplog.text
    assert f"Evaluation {call} at" in repr(result)


def test_an_interrupted_run_goes_on_as_if_it_never_was():
    stopped = jf.optimize(failing_at(7, KeyboardInterrupt()), BOUNDS, budget=9)
    assert len(stopped.y) == 6
    assert "Interrupted" in stopped.notes[-1]
    whole = jf.optimize(q, BOUNDS, budget=9)
    for start in (stopped, (stopped.x, stopped.y)):
        resumed = jf.optimize(q, BOUNDS, budget=9, start=start)
        np.testing.assert_array_equal(resumed.x[:6], stopped.x)
        np.testing.assert_allclose(resumed.x, whole.x, atol=0.02)


def test_a_function_that_never_works_shows_its_own_error():
    with pytest.raises(IndexError) as caught:
        jf.optimize(lambda x: x[5], BOUNDS, budget=40)
    assert len(caught.value.result.x) == 10


def test_a_run_ends_when_the_function_stops_working():
    earlier = jf.optimize(q, BOUNDS, budget=3)
    result = jf.optimize(lambda x: 1 / 0, BOUNDS, budget=40, start=earlier)
    assert result.failed.tolist() == [False] * 3 + [True] * 10


@pytest.mark.parametrize(
    ("options", "message", "spent"),
    [
        ({"ref": (1, 1, 1)}, "ref has 3 entries", 1),
        ({"maximize": ["speed"]}, "speed", 1),
        ({"constraints": [jf.AtMost("pressure", 1)]}, "pressure", 1),
        ({"kernel": "rbf"}, "kernel", 4),
    ],
)
def test_a_bad_option_is_an_error_that_holds_the_evaluations(options, message, spent):
    with pytest.raises(ValueError, match=message) as caught:
        jf.optimize(q, BOUNDS, budget=9, **options)
    assert len(jf.optimize(q, BOUNDS, budget=spent, start=caught.value.result).y) == len(caught.value.result.x) == spent


@pytest.mark.parametrize("options", [{"budget": 0}, {"method": "ucb"}, {"kernal": "se"}, {"start": np.ones((3, 1))}])
def test_what_can_be_checked_first_costs_no_evaluation(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        jf.optimize(lambda x: pytest.fail("evaluated"), BOUNDS, **{"budget": 9} | options)


def test_a_small_space_ends_the_run():
    result = jf.optimize(q, [jf.Integer(0, 5)], budget=20)
    assert sorted(result.x[:, 0]) == [0, 1, 2, 3, 4, 5]
    assert "used up" in result.notes[-1]


def test_the_search_learns_to_avoid_where_the_function_fails():
    result = jf.optimize(lambda x: q(x) if x[0] < 0.5 else np.nan, BOUNDS, budget=30, ref=(1, 1))
    assert result.failed[-15:].sum() <= 4
    assert result.hypervolumes[-1] > jf.hypervolume([q([t]) for t in np.linspace(0, 0.45, 8)], (1, 1))


@pytest.mark.slow
def test_a_returned_value_can_be_constrained_without_being_an_objective():
    def f(x):
        return {"a": q(x)[0], "pressure": 100 * x[0], "b": q(x)[1]}

    limit = jf.AtMost("pressure", 50)
    result = jf.optimize(f, BOUNDS, budget=15, objectives=["a", "b"], constraints=[limit], ref=(1, 1))
    assert ((result.x[-6:] > -0.01) & (result.x[-6:] < 0.505)).all()
    assert result.hypervolumes[-1] == jf.hypervolume(result.y[result.x[:, 0] <= 0.5], (1, 1))


@pytest.mark.slow
@pytest.mark.parametrize("method", ["ehvi", "parego", "sms-ego"])
def test_each_method_nears_the_front_of_mop2(method):
    problem = jf.problems.mop2()
    # 40 random points reach about 0.2, and the true front 0.342.
    assert jf.optimize(problem, problem.bounds, budget=40, method=method, ref=problem.ref).hypervolumes[-1] > 0.3
