"""Find the untried setting with the highest acquisition value."""

import math

import numpy as np

from jaxfront.core.infill import Acquisition, Criterion, TrustRegion, climb, exact_log_value, guiding_log_value
from jaxfront.core.linalg import nearest
from jaxfront.core.refinement import Starts, Walls
from jaxfront.execution.tiling import compile_ahead, map_rows, run
from jaxfront.experiments.believer import KrigingBeliever
from jaxfront.experiments.untried import Untried
from jaxfront.space.region import Region
from jaxfront.space.sobol import latin_hypercube

_SWEEP = 256
_STARTS = 8
_STEPS = 24
_CENTRES = 512
_TIE = 1e-3  # in the log of the acquisition value


def best_setting(
    believer: KrigingBeliever, criterion: Criterion, untried: Untried, rng: np.random.Generator
) -> np.ndarray | None:
    """Rank many settings roughly, climb from the best few, and let the exact value decide. None if none is left."""
    region = untried.region
    precision = believer.model.precision
    searched = untried.listed is None
    centres = region.space.encode(believer.centres[:: len(believer.centres) // _CENTRES + 1])
    trust_region = _trust_region(region, wanted=searched and len(centres) > 0)
    acquisition = Acquisition(
        predictor=believer.predictor,
        criterion=criterion,
        trust_region=trust_region._replace(scale=believer.for_kernels(trust_region.scale)),
    )
    features = len(acquisition.trust_region.scale)
    if searched:
        blank = np.zeros((_STARTS, features))
        starts = _starts(blank, blank, blank)
        compile_ahead(climb, acquisition, starts, blank, _walls(believer), _STEPS, precision=precision)
    compile_ahead(exact_log_value, acquisition, np.zeros((2 * _STARTS, features)), precision=precision)

    pool = believer.possible(untried.among(_sweep(region, centres, rng)) if untried.listed is None else untried.listed)
    if not len(pool):
        return None
    x = believer.features(pool)
    rows = x, _nearest_centres(x, believer.for_kernels(centres), acquisition.trust_region)
    rough = map_rows(guiding_log_value, acquisition, rows, precision=precision, tile=2 * _SWEEP)
    # Here and below, near ties go to the first, so that rounding cannot choose between halves of a symmetric problem.
    order = np.argsort(-np.round(rough / _TIE), kind="stable")
    finalists = pool[order[: 2 * _STARTS]]
    if searched:
        climbed = _climbed(believer, acquisition, pool[order[:_STARTS]], centres)
        finalists = believer.possible(untried.among(np.vstack([climbed, finalists[:_STARTS]])))

    x = believer.features(finalists)
    values = map_rows(exact_log_value, acquisition, x, precision=precision, tile=2 * _STARTS)
    values = np.where(np.isnan(values), -np.inf, values)
    return finalists[np.argmax(values >= values.max() - _TIE)]


def _trust_region(region: Region, *, wanted: bool) -> TrustRegion:
    """No strength for up to two free numbers, whose box a few rows cover, and full strength from five."""
    low, high = region.ranges if wanted else region.space.ranges
    free = (low < high) & ~region.space.categorical
    d = int(free.sum())
    # Two random points of the unit box are √(d/6) apart, which counts as a distance of 2.
    scale = free[region.space.encoding.source] * math.sqrt(24 / max(d, 1))
    return TrustRegion(scale=scale, strength=np.clip((d - 2) / 3 if wanted else 0.0, 0, 1))


def _nearest_centres(x: np.ndarray, centres: np.ndarray, trust_region: TrustRegion) -> np.ndarray:
    """Those of the `centres` (n, D) that are nearest to each of `x` (q, D)."""
    if not trust_region.strength:
        return x
    return centres[nearest(x * trust_region.scale, centres * trust_region.scale)]


def _sweep(region: Region, centres: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Settings all over the region, and around and between the `centres` (n, D), where peaks are narrow."""
    everywhere = region.sample(_SWEEP, int(rng.integers(2**31)), design=latin_hypercube)
    if not len(centres):
        return everywhere
    space = region.space
    each = (_SWEEP, 1)
    point = centres[rng.integers(len(centres), size=_SWEEP)]
    mate = centres[rng.integers(len(centres), size=_SWEEP)]
    stranger = space.encode(everywhere[rng.integers(len(everywhere), size=_SWEEP)])
    between = point + rng.uniform(-0.2, 0.6, each) * (mate - point)
    nudged = point + 10 ** rng.uniform(-2.5, -0.5, each) * rng.standard_normal(point.shape)
    crossed = np.where(rng.integers(len(space.names), size=each) == space.encoding.source, stranger, point)
    near = np.choose(rng.integers(3, size=each), [between, nudged, crossed])
    return np.vstack([everywhere, region.decode(region.project(near))])


def _climbed(
    believer: KrigingBeliever, acquisition: Acquisition, settings: np.ndarray, centres: np.ndarray
) -> np.ndarray:
    """Settings uphill from `settings` (q, d). Whole numbers move as reals, and after rounding the reals adapt."""
    region = believer.region
    space = region.space
    x = space.encode(settings)
    mixed = space.continuous.any() and not (space.continuous | space.categorical).all()
    for relaxed in (True, False) if mixed else (True,):
        if not len(x):
            break
        x = np.resize(x, (_STARTS, x.shape[1]))
        starts = _starts(*map(believer.for_kernels, (x, *region.box(x, relaxed=relaxed))))
        own_centres = _nearest_centres(starts.x, believer.for_kernels(centres), acquisition.trust_region)
        ends = run(
            climb, acquisition, starts, own_centres, _walls(believer), _STEPS, precision=believer.model.precision
        )
        x = region.project(ends[:, : x.shape[1]])
    return region.decode(x)


def _walls(believer: KrigingBeliever) -> Walls:
    walls = believer.region.walls
    return walls._replace(matrix=believer.for_kernels(walls.matrix))


def _starts(x: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> Starts:
    return Starts(x=x, anchor=np.zeros((_STARTS, 1)), lower=lower, upper=upper, rate=np.resize([0.1, 0.03], _STARTS))
