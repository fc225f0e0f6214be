"""A model's denoised front, extended by the points that are pending or already chosen."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import jax
import numpy as np
from jax import Array
from scipy.special import ndtri

from jaxfront.core.acquisition import Boxes, chebyshev
from jaxfront.core.formula import Formula
from jaxfront.core.link import Link, identity_link, to_latent, to_user
from jaxfront.core.outlook import EXACT_STD, Criterion, Ehvi, Outlook, Parego, SmsEgo, believe, source_means
from jaxfront.core.posterior import Posterior
from jaxfront.execution.padding import bucket, pad
from jaxfront.execution.tiling import map_rows, run
from jaxfront.experiments.boxes import undominated_boxes
from jaxfront.front.dense import meets_limits
from jaxfront.front.goal import make_goal
from jaxfront.front.hypervolume import contributing, is_nondominated, reference_point
from jaxfront.model.model import Model
from jaxfront.model.predict import exact_values
from jaxfront.space.domain import make_domain
from jaxfront.space.sobol import sobol

MAX_BOXES = 4096
_MAX_FRONT = 1000  # points; a denser front is thinned
_PINS = 32  # points of a noisy front that are taken as certain
_NOISELESS = 1e-4  # latent noise variance
_DRAWS = 64
_FAR = 200.0  # in latent units: where a value outside a link's range stands


class Belief:
    """What the next point must improve on. Columns are the m objectives and then the c constrained ones."""

    def __init__(self, model: Model, ref: np.ndarray | None, room: int):
        """`ref` (m,) is in the user's units, and `room` says how many points may be added."""
        goal, self.model, self.m = make_goal(model, supported=False), model, len(model.objectives)
        self.sources = model.sources + goal.constrained
        self.sign = np.concatenate([model.sign, np.sign(goal.weight)])
        self.thresholds = self.sign[self.m :] * goal.threshold
        # Calibration widens for the worst held-out rows, which in a search are the exploring ones. Acting on it
        # would make the search explore still more.
        posteriors, noise = zip(*[output.as_fitted() for output in model.outputs] or [_unused(model)], strict=True)
        self.posteriors, self.slots = _stacked(posteriors, room)

        values = self.values(model.settings)
        extent = np.ptp(values, axis=0)
        self.extent = np.where(extent > 0, extent, 1)
        feasible = self._feasible(values) & meets_limits(model, {}, len(values), parameters=True)
        # Recipes are recorded to a few digits, so that parts sum to 1 only roughly.
        feasible &= make_domain(model.space, model.constraints).within_walls(model.settings, 0.01)
        kept = is_nondominated(values[feasible, : self.m])
        self.front, self.settings = values[feasible][kept, : self.m], model.settings[feasible][kept]

        known = self.front if len(self.front) else values[:, : self.m]
        self.ref = self._reference(known, values[:, : self.m], ref)
        depth = self.ref - known.min(axis=0)
        self.unit = np.where(depth > 1e-9 * self.extent[: self.m], depth, self.extent[: self.m])
        # The front's values are taken as certain, so the error that a point shares with them is no chance to improve.
        if max(noise) > _NOISELESS:
            self._pin(self.settings[:: -(-len(self.settings) // _PINS) or 1])

    def _reference(self, front: np.ndarray, rows: np.ndarray, stated: np.ndarray | None) -> np.ndarray:
        if stated is None:
            # A margin from the front's own range would trap a front that starts as one small cluster.
            spread = np.quantile(rows, 0.9, axis=0) - rows.min(axis=0)
            return np.maximum(reference_point(front), front.max(axis=0) + 0.1 * spread)
        # Where nothing reaches the stated point, improvement would be all variance. So it moves back to the nearest
        # point of the front, and returns as the front advances.
        ref, extent = self.model.sign * stated, self.extent[: self.m]
        return ref + extent * max(((front - ref) / extent).max(axis=1).min(), 0)

    def _pin(self, settings: np.ndarray) -> None:
        """Take the predictions at up to `_PINS` `settings` as certain."""
        x = pad(self.model.space.encode(settings), _PINS)
        self.posteriors = run(_believe, self.posteriors, self.slots, x, len(settings), precision=self.model.precision)
        self.slots = self.slots + len(settings)

    def values(self, settings: np.ndarray) -> np.ndarray:
        """The columns' predictions (q, m + c) at `settings` (q, d), negated where higher is better."""
        model = self.model
        x = model.space.encode(settings)
        means = map_rows(source_means, self.posteriors, x, precision=model.precision, tile=256)
        columns = [
            exact_values(s, settings) if isinstance(s, Formula) else to_user(model.outputs[s].link, means[:, s])
            for s in self.sources
        ]
        return self.sign * np.column_stack(columns)

    def _feasible(self, values: np.ndarray) -> np.ndarray:
        return (values[:, self.m :] <= self.thresholds).all(axis=1)

    def possible(self, settings: np.ndarray) -> np.ndarray:
        """`settings` (q, d), less those where a formula, which leaves no doubt, breaks a constraint."""
        for source, sign, limit in zip(self.sources[self.m :], self.sign[self.m :], self.thresholds, strict=True):
            if isinstance(source, Formula) and len(settings):
                settings = settings[sign * exact_values(source, settings) <= limit]
        return settings

    def add(self, setting: np.ndarray) -> None:
        """Take `setting` (d,) as measured, and as having come out as predicted."""
        values = self.values(setting[None])
        if self._feasible(values)[0]:
            self.front = np.vstack([self.front, values[:, : self.m]])
            self.settings = np.vstack([self.settings, setting])
        self._pin(setting[None])

    def criterion(self, method: str, rng: np.random.Generator) -> Criterion:
        """`method`'s criterion against the present front, in units where `ref` is 1 and the best values 0."""
        front = 1 + (self.front - self.ref) / self.unit
        if method == "parego":
            weights = rng.dirichlet(np.ones(self.m))
            best = chebyshev(front if len(front) else np.ones((1, self.m)), weights).min()
            return Parego(weights, best, ndtri(sobol(_DRAWS, self.m, 0)))
        boxes = _padded_boxes(front)
        if method == "sms-ego":
            return SmsEgo(boxes)
        return Ehvi(boxes, _latent(self.outlook.links, boxes.levels))

    @property
    def outlook(self) -> Outlook:
        """The processes as the kernels need them."""
        return replace(self._columns, posteriors=self.posteriors)

    @cached_property
    def _columns(self) -> Outlook:
        m, c = self.m, len(self.thresholds)
        # Each column is scaled to 1 at its anchor: `ref` for an objective, the threshold for a constraint.
        anchors, units = np.concatenate([self.ref, self.thresholds]), np.concatenate([self.unit, self.extent[m:]])
        columns = [self._column(*parts) for parts in zip(self.sources, self.sign, anchors, units, strict=True)]
        gain, offset, links = jax.tree.map(lambda *parts: np.array(parts, float), *columns)
        limits = _latent(links, np.ones((1, m + c)))[0, m:]
        links = Link._make(part[:m] for part in links)
        return Outlook(self.posteriors, self.model.space.encoding, gain, offset, links, limits, self.sources)

    def _column(self, source: int | Formula, sign: float, anchor: float, unit: float) -> tuple[Any, Any, Link]:
        """The gain, offset and link that give 1 + (sign·y − anchor)/unit from the source's latent value."""

        def scaled(y: float) -> float:
            return 1 + (sign * y - anchor) / unit

        if isinstance(source, Formula):
            return sign / unit, scaled(0), identity_link(0.0, 1.0)
        shift, scale, width, origin, end, edge = self.model.outputs[source].link
        if width == 0:
            return sign, 0, identity_link(scaled(shift), scale / unit or EXACT_STD)
        return sign, 0, Link(shift, sign * scale, sign * width / unit, scaled(origin), scaled(end), edge)


def _latent(links: Link, values: np.ndarray) -> np.ndarray:
    """`values` (l, m) through the inverses of `links` (m,), right up to their limits."""
    each = (Link._make(fields)._replace(edge=0.0) for fields in zip(*links, strict=True))
    with np.errstate(divide="ignore"):
        return np.column_stack([*map(to_latent, each, values.T)]).clip(-_FAR, _FAR)


def _unused(model: Model) -> tuple[Posterior, float]:
    """A prior and its noise, which keep the shapes valid when every objective is exact."""
    zeros = np.zeros((1, len(model.space.encoding.source)))
    return Posterior._make([0, zeros[0] + 1, 1.0, 0.0, zeros, np.zeros(1), np.zeros((1, 1))]), 0.0


def _stacked(posteriors: Sequence[Posterior], room: int) -> tuple[Posterior, np.ndarray]:
    """`posteriors` at one size with `room` + `_PINS` free centres, and each one's first free slot (k,)."""
    slots = np.array([np.flatnonzero(np.diag(p.root)).max(initial=-1) + 1 for p in posteriors])
    size = max(bucket(int(slots.max()) + room), *(len(p.weights) for p in posteriors)) + _PINS
    padded = [
        p._replace(centres=pad(p.centres, size), weights=pad(p.weights, size), root=pad(pad(p.root, size).T, size).T)
        for p in posteriors
    ]
    return jax.tree.map(lambda *parts: np.stack(parts), *padded), slots


def _believe(posteriors: Posterior, slots: Array, x: Array, count: Array) -> Posterior:
    each = jax.vmap(believe, (0, 0, None))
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
    return Boxes(pad(levels, size, repeat=True), pad(lower, boxes), pad(upper, boxes))
