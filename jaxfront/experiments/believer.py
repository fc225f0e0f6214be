"""The kriging believer (Ginsbourger et al., 2010): pending and chosen points count as measured at their predictions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import jax
import numpy as np
from jax import Array
from scipy.special import ndtri

from jaxfront.core.acquisition import Boxes, chebyshev
from jaxfront.core.aim import Aim
from jaxfront.core.formula import Formula
from jaxfront.core.infill import (
    EXACT_STD,
    Criterion,
    Ehvi,
    Fold,
    Parego,
    Predictor,
    SmsEgo,
    condition_on_mean,
    source_means,
)
from jaxfront.core.link import Link, identity_link, to_latent, to_user
from jaxfront.core.posterior import Posterior
from jaxfront.core.scatter import Scatter
from jaxfront.execution.padding import bucket, pad, widened_features, widened_posteriors
from jaxfront.execution.tiling import map_rows, run
from jaxfront.experiments.boxes import undominated_boxes
from jaxfront.front.hypervolume import contributing, is_nondominated, reference_point
from jaxfront.front.widening import shares_programs, widened_parts
from jaxfront.model.columns import exact_values
from jaxfront.model.model import Model
from jaxfront.model.specification import columns_of, specification_of
from jaxfront.space.region import RECORDING_SLACK, Region
from jaxfront.space.sobol import sobol

MAX_BOXES = 4096
_MAX_FRONT = 1000  # points; a denser front is thinned
_MOST_MOVED = 1024  # rows outside the region
_CERTAIN = 32  # points of a noisy front that are taken as certain
_NOISELESS = 1e-4  # latent noise variance
_DRAWS = 64
_FAR = 200.0  # in latent units: where a value outside a link's range stands


class KrigingBeliever:
    """What the next point must improve on: the denoised front of the rows that the region admits.

    Columns are the m objectives and then the c constrained ones, each negated where higher is better. One with a
    target is the distance from it.
    """

    def __init__(self, model: Model, region: Region, ref: np.ndarray | None, room: int):
        """`ref` (m,) is in the user's units, and `room` says how many points may be added."""
        self.model = model
        self.region = region
        self.m = len(model.objectives)
        self.widened = shares_programs(model)  # whether the kernels take `widened_features`
        columns = columns_of(model)
        sides = specification_of(model).sides()
        self.sources = model.sources + tuple(columns[side.name].source for side in sides)
        self.sign = np.concatenate([model.sign, [side.sign for side in sides]])
        self.aim = Aim._make(pad(part, len(self.sign)) for part in model.aim)._replace(sign=self.sign)
        self.thresholds = np.array([side.sign * side.threshold for side in sides])
        # Acting on a model's `Doubt` would make the search explore more than pays.
        posteriors = model.surrogate.posteriors
        if self.widened:
            posteriors = widened_posteriors(posteriors)
        self.posteriors, self.slots = _stacked(posteriors or [_unused(model)], room)

        values = self.values(model.settings)
        extent = np.ptp(values, axis=0)
        self.extent = np.where(extent > 0, extent, 1)
        admitted = region.admits(model.settings, slack=RECORDING_SLACK)
        best = self._best(np.where(admitted[:, None], values, np.nan))
        self.front = values[best, : self.m]  # (k, m)

        # A row that the region rules out sets no bar, but the nearest setting inside still shows where to look.
        settings, expected = self._moved_inside(values, admitted)
        promising = self._best(expected)
        self.centres = settings[promising]  # (k', d) of the trust regions
        known = expected[promising if promising.any() else slice(None), : self.m]
        self.ref = self._reference(known, values[:, : self.m], ref)
        depth = self.ref - known.min(axis=0)
        self.unit = np.where(depth > 1e-9 * self.extent[: self.m], depth, self.extent[: self.m])

        # The front's values are taken as certain, so the error that a point shares with them is no chance to improve.
        if any(output.noise_std**2 > _NOISELESS * output.link.scale**2 for output in model.columns):
            self._take_as_certain(_at_most(_CERTAIN, model.settings[best]))

    def features(self, settings: np.ndarray) -> np.ndarray:
        """`settings` (q, d) as the kernels take them."""
        return self.for_kernels(self.model.space.encode(settings))

    def for_kernels(self, array: np.ndarray) -> np.ndarray:
        """An `array` (..., D) over the features, with any further ones that the kernels take at 0."""
        return widened_features(array) if self.widened else array

    def _best(self, values: np.ndarray) -> np.ndarray:
        """(q,) whether `values` (q, m + c) meet the constraints, and no others that do dominate them."""
        return is_nondominated(np.where(self._feasible(values)[:, None], values[:, : self.m], np.nan))

    def _feasible(self, values: np.ndarray) -> np.ndarray:
        return np.all(values[:, self.m :] <= self.thresholds, axis=1)

    def _moved_inside(self, values: np.ndarray, admitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows' settings and `values`, with those not `admitted` replaced by the nearest in the region."""
        rows = self.model.settings
        if admitted.all():
            return rows, values
        moved = self.region.nearest(_at_most(_MOST_MOVED, rows[~admitted]))
        return np.vstack([rows[admitted], moved]), np.vstack([values[admitted], self.values(moved)])

    def _reference(self, front: np.ndarray, rows: np.ndarray, stated: np.ndarray | None) -> np.ndarray:
        if stated is None:
            # A margin from the front's own range would trap a front that starts as one small cluster.
            margin = 0.1 * (np.quantile(rows, 0.9, axis=0) - rows.min(axis=0))
            return np.maximum(reference_point(front), front.max(axis=0) + margin)
        # Where nothing reaches the stated point, improvement would be all variance. So it moves back to the nearest
        # point of the front, and returns as the front advances.
        ref = self.model.aim.cost(stated)
        extent = self.extent[: self.m]
        shortfall = ((front - ref) / extent).max(axis=1).min()
        return ref + extent * max(shortfall, 0)

    def _take_as_certain(self, settings: np.ndarray) -> None:
        """Condition on the predictions at up to `_CERTAIN` `settings`."""
        x = pad(self.features(settings), _CERTAIN)
        precision = self.model.precision
        self.posteriors = run(_conditioned, self.posteriors, self.slots, x, len(settings), precision=precision)
        self.slots = self.slots + len(settings)

    def values(self, settings: np.ndarray) -> np.ndarray:
        """The columns' predictions (q, m + c) at `settings` (q, d)."""
        model = self.model
        x = self.features(settings)
        means = map_rows(source_means, self.posteriors, x, precision=model.precision, tile=256)
        columns = []
        for source in self.sources:
            if isinstance(source, Formula):
                columns.append(exact_values(source, settings))
            else:
                columns.append(to_user(model.outputs[source].link, means[:, source]))
        return self.aim.cost(np.column_stack(columns))

    def possible(self, settings: np.ndarray) -> np.ndarray:
        """`settings` (q, d), less those where a formula, which leaves no doubt, breaks a constraint.

        Nor is a setting at which runs are likely to fail, while there is another: a failed run teaches nothing about
        the objectives, so their doubt there would draw the search back again and again.
        """
        constrained = zip(self.sources[self.m :], self.sign[self.m :], self.thresholds, strict=True)
        for source, sign, threshold in constrained:
            if isinstance(source, Formula) and len(settings):
                settings = settings[sign * exact_values(source, settings) <= threshold]
        if self.model.highest_risk is not None and len(settings):
            safe = self.values(settings)[:, -1] <= self.model.highest_risk
            return settings[safe] if safe.any() else settings
        return settings

    def add(self, setting: np.ndarray) -> None:
        """Take `setting` (d,) as measured, and as having come out as predicted."""
        values = self.values(setting[None])
        if self._feasible(values)[0] and self.region.admits(setting[None], slack=RECORDING_SLACK)[0]:
            self.front = np.vstack([self.front, values[:, : self.m]])
            self.centres = np.vstack([self.centres, setting])
        self._take_as_certain(setting[None])

    def criterion(self, method: str, rng: np.random.Generator) -> Criterion:
        """`method`'s criterion against the present front, in units where `ref` is 1 and the best values 0."""
        front = 1 + (self.front - self.ref) / self.unit
        if method == "parego":
            weights = rng.dirichlet(np.ones(self.m))
            best = chebyshev(front if len(front) else np.ones((1, self.m)), weights).min()
            return Parego(weights=weights, best=best, normals=ndtri(sobol(_DRAWS, self.m, 0)))
        boxes = _padded_boxes(front)
        if method == "sms-ego":
            return SmsEgo(boxes=boxes)
        return Ehvi(boxes=boxes, latent_levels=_latent(self.predictor.links, boxes.levels))

    @property
    def predictor(self) -> Predictor:
        """The processes as the kernels need them."""
        return replace(self._first_predictor, posteriors=self.posteriors)

    @cached_property
    def _first_predictor(self) -> Predictor:
        m = self.m
        # Each column is scaled to 1 at its anchor: `ref` for an objective, the threshold for a constraint.
        anchors = np.concatenate([self.ref, self.thresholds])
        units = np.concatenate([self.unit, self.extent[m:]])
        folds = tuple(map(self._fold, self.sources, self.aim.has_target, self.aim.target, units))
        columns = map(self._scaling, self.sources, self.sign, anchors, units, folds)
        gain, offset, links = jax.tree.map(lambda *parts: np.array(parts, float), *columns)
        encoding = self.model.space.encoding
        scatters = self.model.surrogate.scatters
        if self.widened:
            encoding, scatters = widened_parts((encoding, scatters))
        return Predictor(
            posteriors=self.posteriors,
            encoding=encoding,
            gain=gain,
            offset=offset,
            links=Link._make(part[:m] for part in links),
            thresholds=_latent(links, np.ones((1, len(anchors))))[0, m:],
            folds=folds,
            scatters=_stacked_scatters(scatters, self.posteriors.weights.shape[1]),
            sources=self.sources,
        )

    def _fold(self, source: int | Formula, has_target: bool, target: float, unit: float) -> Fold | None:
        """What gives |y − target|/unit from the source's latent value."""
        if not has_target:
            return None
        link = identity_link(0.0, 1.0) if isinstance(source, Formula) else self.model.outputs[source].link
        if link.width == 0:
            return Fold(identity_link((link.shift - target) / unit, link.scale / unit))
        return Fold(
            link._replace(width=link.width / unit, origin=(link.origin - target) / unit, end=(link.end - target) / unit)
        )

    def _scaling(
        self, source: int | Formula, sign: float, anchor: float, unit: float, fold: Fold | None
    ) -> tuple[float, float, Link]:
        """The gain, offset and link that give 1 + (sign·y − anchor)/unit from the source's latent value."""

        def scaled(y: float) -> float:
            return 1 + (sign * y - anchor) / unit

        if fold is not None:
            return 1, scaled(0), identity_link(0.0, 1.0)
        if isinstance(source, Formula):
            return sign / unit, scaled(0), identity_link(0.0, 1.0)
        link = self.model.outputs[source].link
        if link.width == 0:
            return sign, 0, identity_link(scaled(link.shift), link.scale / unit or EXACT_STD)
        link = link._replace(
            scale=sign * link.scale,
            width=sign * link.width / unit,
            origin=scaled(link.origin),
            end=scaled(link.end),
        )
        return sign, 0, link


def _at_most(count: int, rows: np.ndarray) -> np.ndarray:
    """Up to `count` of `rows`, at even intervals."""
    return rows[:: max(-(-len(rows) // count), 1)]


def _latent(links: Link, values: np.ndarray) -> np.ndarray:
    """`values` (l, m) through the inverses of `links` (m,), right up to their limits."""
    each = (Link._make(fields)._replace(edge=0.0) for fields in zip(*links, strict=True))
    with np.errstate(divide="ignore"):
        return np.column_stack([*map(to_latent, each, values.T)]).clip(-_FAR, _FAR)


def _unused(model: Model) -> Posterior:
    """A prior, which keeps the shapes valid when every objective is exact."""
    zeros = np.zeros((1, len(model.space.encoding.source)))
    return Posterior(
        kernel=0,
        lengthscale=zeros[0] + 1,
        variance=1.0,
        constant=0.0,
        centres=zeros,
        weights=np.zeros(1),
        root=np.zeros((1, 1)),
    )


def _stacked(posteriors: Sequence[Posterior], room: int) -> tuple[Posterior, np.ndarray]:
    """`posteriors` at one size with `room` + `_CERTAIN` free centres, and each one's first free slot (k,)."""
    slots = np.array([np.flatnonzero(np.diag(p.root)).max(initial=-1) + 1 for p in posteriors])
    size = max(bucket(int(slots.max()) + room), *(len(p.weights) for p in posteriors)) + _CERTAIN
    trend = next((p.trend for p in posteriors if p.trend), None)
    no_trend = trend and trend._replace(amplitudes=0 * trend.amplitudes)
    padded = [
        p._replace(
            centres=pad(p.centres, size),
            weights=pad(p.weights, size),
            root=pad(pad(p.root, size).T, size).T,
            trend=p.trend or no_trend,
        )
        for p in posteriors
    ]
    return jax.tree.map(lambda *parts: np.stack(parts), *padded), slots


def _stacked_scatters(scatters: Sequence[Scatter], size: int) -> Scatter | None:
    """The outputs' scatters for posteriors of `size` centres, if there are any."""
    padded = [scatter._replace(weights=pad(scatter.weights, size)) for scatter in scatters]
    return jax.tree.map(lambda *parts: np.stack(parts), *padded) if padded else None


def _conditioned(posteriors: Posterior, slots: Array, x: Array, count: Array) -> Posterior:
    each = jax.vmap(condition_on_mean, (0, 0, None))
    return jax.lax.fori_loop(0, count, lambda i, before: each(before, slots + i, x[i]), posteriors)


def _padded_boxes(front: np.ndarray) -> Boxes:
    ref = np.ones(front.shape[1])
    front = contributing(front, ref)
    if len(front) > _MAX_FRONT:
        front = front[np.argsort(front[:, 0])[np.linspace(0, len(front) - 1, _MAX_FRONT).astype(int)]]
    levels, lower, upper = undominated_boxes(front, ref, limit=MAX_BOXES)
    size = bucket(len(levels))
    boxes = size * max(len(ref) - 1, 1)
    while boxes < len(upper):
        boxes = min(4 * boxes, MAX_BOXES)
    return Boxes(levels=pad(levels, size, repeat=True), lower=pad(lower, boxes), upper=pad(upper, boxes))
