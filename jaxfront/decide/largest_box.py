"""The largest box in the unit cube throughout which some margins stay at or below zero.

This is design centring, a semi-infinite program, solved by an exchange method (Hettich and Kortanek, 1993). It takes
turns at finding the worst points of a box, and at the largest box that the margins allow when linearised at those.
That gives the shape. Only a thorough search for a failing point then decides what is returned.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np

from jaxfront.decide.worst_places import QUICK, THOROUGH, Problem, enclosing, points_at, spread_places, worst_places

_ATTEMPTS = 3
_KEPT = 0.95  # of each side: a shape that keeps this much when it is verified is not tried again
_SHAPING_ROUNDS = 12
_WITNESSES = 32  # the most places at which the margins are linearised
_PROBES_ON_A_FACE = 12
_NUDGES = (0.02, 0.05, 0.12)  # shares of a side
_PUSHES = (0.1, 0.25, 0.5, 0.75, 1)  # shares of the way to a bound
_RETREATS = 8
_DIFFERENCE = 1e-3  # of a side's trust region: the step of a finite difference
_OUTWARD = np.array([[-1.0], [1.0]])
_FRACTIONS = np.linspace(0, 1, 17)[1:]


class Verified(NamedTuple):
    """A box in which a thorough search found no margin above zero."""

    box: np.ndarray  # (2, n)
    worst: np.ndarray  # (c,) each margin's highest value in it
    places: np.ndarray  # (k, n) where the margins come nearest to zero


def largest_box(problem: Problem, start: np.ndarray, *, pinned: bool, seed: int) -> Verified:
    """A box of locally largest volume, grown from a point `start` (n,) that passes. If `pinned`, it holds `start`."""
    n = len(start)
    point = np.array([start, start])
    smallest = Verified(box=point, worst=problem.margins(start[None])[0], places=np.full((1, n), 0.5))
    if not n:
        return smallest
    inner = point if pinned else np.array([np.ones(n), np.zeros(n)])
    reach = _reach(problem, start)
    best = smallest
    box = start + _OUTWARD * reach / n
    stride = reach.sum(axis=0) / 4
    for _ in range(_ATTEMPTS):
        box, places = _shaped(problem, box, best.places, stride, inner, seed)
        safe = smallest if pinned else _middle(problem, box) or smallest
        wanted = problem.inward(box, safe.box)
        safe = _furthest(problem, safe._replace(places=places), box, seed)
        safe = _furthest(problem, safe, _pushed(problem, safe, seed), seed)
        best = max(best, safe, key=lambda verified: _log_volume(verified.box))
        if _log_volume(safe.box) > _log_volume(wanted) + n * np.log(_KEPT):
            break
        # Long steps have swallowed a failing island, which short ones from outside it will feel.
        box = best.box
        stride = (box[1] - box[0]) / 10
    return best


def _log_volume(box: np.ndarray) -> float:
    """A side of no length counts a little, so that the others still do."""
    return float(np.log(box[1] - box[0] + 1e-6).sum())


def _middle(problem: Problem, box: np.ndarray) -> Verified | None:
    """The middle of `box` as a box of its own, if it passes."""
    middle = np.array([box.mean(axis=0)] * 2)
    middle = problem.inward(middle, middle)
    margins = problem.margins(middle[:1])[0]
    return Verified(box=middle, worst=margins, places=middle[:0]) if margins.max() <= 0 else None


def _shaped(
    problem: Problem, box: np.ndarray, places: np.ndarray, stride: np.ndarray, inner: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """From `box`, one that is nearly the largest and nearly passes, and the places (k, n) that hold it back.

    `places` (·, n) are known to do so, `stride` (n,) is the longest first step, and `inner` is as for `_best_step`.
    """
    n = len(stride)
    trust = np.tile(np.maximum(stride, 1e-4), (2, 1))
    last_step = np.zeros((2, n))
    for turn in range(_SHAPING_ROUNDS):
        found, _ = worst_places(problem, box, places, QUICK[turn % len(QUICK)], seed + turn)
        places = np.unique(np.vstack([found, places]), axis=0)
        values, slopes = _linearised(problem, points_at(box, places), _DIFFERENCE * trust.mean(axis=0))
        step, clearance = _best_step(box, places, values, slopes, trust, inner)
        places = places[np.argsort(clearance)[:_WITNESSES]]
        box = box + step
        if (np.abs(step) <= 1e-2 * (box[1] - box[0])).all():
            break
        # As in Rprop, a side that turns back halves its trust region. The last rounds only settle.
        trust *= np.where((step * last_step < 0) | (turn >= _SHAPING_ROUNDS - 4), 0.5, 1.1)
        last_step = step
    return box, places


def _reach(problem: Problem, start: np.ndarray) -> np.ndarray:
    """(2, n) roughly how far each coordinate of `start` (n,) can fall and rise alone."""
    n = len(start)
    room = np.array([start, 1 - start])
    shares = np.geomspace(1e-3, 1, 12)
    moves = (_OUTWARD * room)[:, :, None, None] * shares[:, None] * np.eye(n)[:, None, :]
    passes = problem.margins((start + moves).reshape(-1, n), relaxed=True).max(axis=1) <= 0
    passed = np.logical_and.accumulate(passes.reshape(2, n, -1), axis=2)
    return room * (passed * shares).max(axis=2)


def _linearised(problem: Problem, points: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The margins (k, c) at `points` (k, n), and their gradients (k, c, n) by differences of `steps` (n,)."""
    k, n = points.shape
    moves = np.vstack([np.zeros(n), np.diag(steps)])
    margins = problem.margins((points[:, None] + moves).reshape(-1, n), relaxed=True).reshape(k, n + 1, -1)
    slopes = (margins[:, 1:] - margins[:, :1]) / steps[:, None]
    return margins[:, 0], slopes.swapaxes(1, 2)


def _best_step(
    box: np.ndarray, places: np.ndarray, values: np.ndarray, slopes: np.ndarray, trust: np.ndarray, inner: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The step (2, n) of the corners that most raises Σ log(side), and how clear of failing each place then is (k,).

    The step is within `trust` (2, n), keeps the linearised margins, and leaves the corners outside those of `inner`.
    """
    from scipy.optimize import minimize

    k, c, n = slopes.shape
    # The variables are the step in units of `trust`, and a slack that keeps the program feasible.
    rates = np.concatenate([slopes * (1 - places[:, None]), slopes * places[:, None]], axis=2).reshape(k * c, -1)
    rates *= trust.ravel()
    most = np.abs(rates).sum(axis=1)
    binds = (values.ravel() + most > 0) & (most > 0)
    matrix = np.column_stack([-rates[binds] / most[binds, None], np.ones(binds.sum())])
    room = -values.ravel()[binds] / most[binds]
    # Each side stays above a tenth of what it is.
    sides = box[1] - box[0] + 1e-3 * trust.min(axis=0)
    shrink = 0.45 * (box[1] - box[0])
    smallest = enclosing(inner, box - _OUTWARD * shrink)
    lowest = np.array([np.zeros(n), smallest[1]])
    highest = np.array([smallest[0], np.ones(n)])
    lower = np.clip((lowest - box) / trust, -1, 0).ravel()
    upper = np.clip((highest - box) / trust, 0, 1).ravel()
    penalty = 20.0 * n

    def loss(variables: np.ndarray) -> tuple[float, np.ndarray]:
        step = variables[:-1].reshape(2, n) * trust
        grown = sides + step[1] - step[0]
        gradient = np.append(-_OUTWARD * trust / grown, penalty)
        return penalty * variables[-1] - np.log(grown / sides).sum(), gradient

    solution = minimize(
        loss,
        np.append(np.zeros(2 * n), -room.min(initial=0)),
        jac=True,
        method="SLSQP",
        bounds=[*zip(lower, upper, strict=True), (0, None)],
        constraints={"type": "ineq", "fun": lambda variables: room + matrix @ variables, "jac": lambda _: matrix},
        options={"maxiter": 40, "ftol": 1e-4},
    )
    scaled = np.clip(solution.x[:-1], lower, upper)
    clearance = -(values.ravel() + rates @ scaled) / np.where(most > 0, most, np.nan)
    return scaled.reshape(2, n) * trust, np.nan_to_num(clearance, nan=np.inf).reshape(k, c).min(axis=1)


def _furthest(problem: Problem, safe: Verified, wanted: np.ndarray, seed: int) -> Verified:
    """The box that is furthest on the way from `safe` to `wanted` (2, n) and passes."""
    n = wanted.shape[1]
    wanted = enclosing(wanted, safe.box)
    places = safe.places
    for attempt in range(_RETREATS):
        box = problem.inward(wanted, safe.box)
        if np.array_equal(box, safe.box):
            break
        found, margins = worst_places(problem, box, places, THOROUGH, seed + attempt)
        places = np.unique(np.vstack([found, places]), axis=0)
        failing = points_at(box, found[margins.max(axis=1) > 0])
        if not len(failing):
            return Verified(box=box, worst=margins.max(axis=0), places=places)
        # A failing point is dragged along as the box grows, and stops it a little before it first fails.
        growth = box - safe.box
        passed = 0.0
        for width in (1, 1 / len(_FRACTIONS)):
            boxes = safe.box + (passed + width * _FRACTIONS)[:, None, None] * growth
            dragged = np.clip(failing, boxes[:, :1], boxes[:, 1:])
            passes = problem.margins(dragged.reshape(-1, n)).reshape(len(boxes), -1).max(axis=1) <= 0
            passed += width * np.logical_and.accumulate(passes).mean()
        wanted = safe.box + passed * (1 - 1e-3 * 2.5**attempt) * growth
    return safe


def _pushed(problem: Problem, safe: Verified, seed: int) -> np.ndarray:
    """The box (2, n) with each face in turn moved out as far as some probes on it pass, the narrowest side first.

    That takes up the room which rounding to steps or a retreat has left.
    """
    box = safe.box.copy()
    n = box.shape[1]
    places = np.vstack([safe.places, spread_places(_PROBES_ON_A_FACE, n, seed)])

    def further(j: int, end: int) -> np.ndarray:
        """The distinct values to which a face could move, nearest first."""
        values = moved[:, end, j]
        return values[np.diff(values, prepend=safe.box[end, j]) != 0]

    def passes(faces: list[tuple[int, float]]) -> np.ndarray:
        points = np.tile(points_at(box, places), (len(faces), 1, 1))
        for own, (j, value) in zip(points, faces, strict=True):
            own[:, j] = value
        return problem.margins(points.reshape(-1, n)).reshape(len(faces), -1).max(axis=1) <= 0

    room = np.array([box[0], 1 - box[1]])
    sides = np.tile(box[1] - box[0], (2, 1))
    pushes = [*(share * sides for share in _NUDGES), *(share * room for share in _PUSHES)]
    ascending = np.sort(np.minimum(pushes, room), axis=0)
    moved = np.array([problem.inward(box + _OUTWARD * push, box) for push in ascending])
    faces = [(j, end) for j in np.argsort(box[1] - box[0]).tolist() for end in (0, 1) if len(further(j, end))]
    if not faces:
        return box
    # Most faces are held fast, which one look at all of them tells.
    for j, end in compress(faces, passes([(j, further(j, end)[0]) for j, end in faces])):
        values = further(j, end)
        reached = np.logical_and.accumulate(passes([(j, value) for value in values])).sum()
        box[end, j] = np.append(box[end, j], values)[reached]
    return box
