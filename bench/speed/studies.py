"""Many studies of 100 rows at once."""

from functools import partial
from typing import NamedTuple

import numpy as np

from bench.harness import Contender, Row, Work
from bench.speed.common import Case, botorch_model
from bench.speed.fitting import PLAIN, botorch_mean, no_worse, sklearn_mean, sklearn_models

CASE = Case(100)
REF = np.ones(2)
OFFSETS = 0.1 * np.random.default_rng(0).standard_normal((2000, 2))
TOLERANCE = 0.05
FRONT_SIZE = 200
_WORST_STUDY = 1.15  # times the peer's error; two sound fits of one study differ by a few per cent


def data(count: int) -> tuple[np.ndarray, np.ndarray]:
    xs, ys = zip(*map(CASE.data, range(count)), strict=True)
    return np.stack(xs), np.stack(ys)


def errors(predict: object, models: list) -> np.ndarray:
    return np.array([CASE.error(partial(predict, model)) for model in models])


def ours(count: int) -> Work:
    import jaxfront as jf

    return Work(partial(jf.fit_many, *data(count), bounds=CASE.bounds, **PLAIN), partial(errors, jf.predict_mean))


def sklearn_looped(count: int) -> Work:
    xs, ys = data(count)
    fit = partial(sklearn_models, CASE)
    fit(xs[0], ys[0])
    return Work(lambda: list(map(fit, xs, ys)), partial(errors, partial(sklearn_mean, CASE)), once=True)


def botorch_batched(count: int, device: str) -> Work:
    xs, ys = data(count)
    botorch_model(CASE.unit(xs[0]), ys[0], device)

    def batch_errors(model: object) -> np.ndarray:
        # `error` asks every study for the same points.
        means = botorch_mean(CASE, device, model, CASE.points(2000))
        return errors(lambda mean, _: mean, list(means))

    return Work(partial(botorch_model, CASE.unit(xs), ys, device), batch_errors, once=True)


def botorch_looped(count: int, device: str, part: int = 10) -> Work:
    xs, ys = data(part)
    fit = partial(botorch_model, device=device)
    fit(CASE.unit(xs[0]), ys[0])
    answer = partial(errors, partial(botorch_mean, CASE, device))
    return Work(lambda: list(map(fit, CASE.unit(xs), ys)), answer, scale=count / part, once=True)


def botorch_peers(count: int, device: str) -> dict[str, Contender]:
    return {
        "BoTorch, batched": partial(botorch_batched, count, device),
        "BoTorch, looped": partial(botorch_looped, count, device),
    }


def each_no_worse(our_errors: np.ndarray, their_errors: np.ndarray) -> bool:
    """On average and study by study, over those that the peer fitted."""
    our_errors = our_errors[: len(their_errors)]
    return no_worse(our_errors.mean(), their_errors.mean()) and (our_errors <= _WORST_STUDY * their_errors).all()


class Analyses(NamedTuple):
    """What each of the studies found."""

    hypervolume: np.ndarray
    robustness: np.ndarray  # the mean score on its front


def one_program(count: int) -> Work:
    import jax

    from jaxfront import core

    jax.config.update("jax_enable_x64", True)

    def study(x: jax.Array, y: jax.Array, key: jax.Array) -> Analyses:
        f = core.fit(x, y, CASE.bounds)
        points, values, mask = core.front(f, CASE.bounds, key, size=FRONT_SIZE)
        score = core.robustness(f, points, OFFSETS, TOLERANCE).score
        return Analyses(hypervolume=core.hypervolume(values, REF), robustness=score.mean(where=mask))

    program = jax.jit(jax.vmap(study))
    arguments = *data(count), jax.random.split(jax.random.key(0), count)
    return Work(lambda: jax.device_get(program(*arguments)))


def public_calls(count: int) -> Work:
    import jaxfront as jf

    def study(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
        model = jf.fit(x, y, bounds=CASE.bounds)
        front = jf.dense_front(model, size=FRONT_SIZE)
        score = jf.robustness(model, front.x, offsets=OFFSETS, tolerance=TOLERANCE).score
        return jf.hypervolume(front.y, REF), score.mean()

    xs, ys = data(count)
    study(xs[0], ys[0])
    return Work(lambda: Analyses(*np.transpose(list(map(study, xs, ys)))), once=True)


def same_analyses(our: Analyses, their: Analyses) -> bool:
    """Their medians agree closely, and no study is far off."""
    medians = np.abs(np.median(our, axis=1) - np.median(their, axis=1))
    worst = np.abs(np.subtract(our, their)).max(axis=1)
    return bool((medians <= [0.002, 0.02]).all() and (worst <= [0.03, 0.1]).all())


ON_CPU = {"scikit-learn": partial(sklearn_looped, 100), **botorch_peers(100, "cpu")}
ROWS = [
    Row("Fit 100 studies, plain", 2, partial(ours, 100), ON_CPU, each_no_worse),
    Row(
        "200 studies, each with its fit, front, robustness and hypervolume, as one program",
        2,
        partial(one_program, 200),
        {"a loop of public calls": partial(public_calls, 200)},
        same_analyses,
    ),
    Row("Fit 1,000 studies, plain", 10, partial(ours, 1000), botorch_peers(1000, "cuda"), each_no_worse, gpu=True),
]
