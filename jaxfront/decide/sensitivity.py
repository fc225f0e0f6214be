"""Which parameters matter: Sobol indices over the space, or under the imprecision around one setting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxfront.interface.arguments import Amounts, TableLike, count
from jaxfront.interface.display import Displayed, frame, named
from jaxfront.interface.sizes import MAX_SAMPLES
from jaxfront.model.batch import over_studies
from jaxfront.model.model import Model, checked_model
from jaxfront.model.predict import predict_mean
from jaxfront.model.support import reasons, survey
from jaxfront.model.tolerance import tolerances
from jaxfront.space.offsets import make_offsets, moved_settings
from jaxfront.space.region import Region, make_region
from jaxfront.space.sobol import sobol

if TYPE_CHECKING:
    from pandas import DataFrame

_CHECKED = 1024  # settings whose support stands for that of the sample


@dataclass(frozen=True, repr=False, eq=False)
class Sensitivity(Displayed):
    """How the variance of m predicted objectives divides among d parameters. A constant objective has zeros."""

    objectives: tuple[str, ...]  # (m,)
    parameters: tuple[str, ...]  # (d,)
    first: np.ndarray  # (m, d) the share that a parameter explains alone
    total: np.ndarray  # (m, d) the share that it has any part in; parameters in one of `tied` have it in common
    effect: np.ndarray  # (m, d) √(total · variance), in the objective's units
    ranking: tuple[str, ...]  # (d,) from the largest effect over the tolerance to the smallest
    tied: tuple[tuple[str, ...], ...]  # groups that linear constraints keep from varying independently
    predictable: np.ndarray  # (m,) where false, the indices mean nothing
    supported: float  # the share of the settings at which the model may be believed
    local: bool  # whether this is of the imprecision around one setting
    notes: tuple[str, ...]

    def summary(self) -> str:
        """Each objective's leading parameter, and what limits trust in the indices."""
        lines = ["Sobol indices of the imprecision at one setting" if self.local else "Sobol indices over the space"]
        for j, name in enumerate(self.objectives):
            i = np.lexsort([self.first[j], self.total[j]])[-1]
            if not self.total[j, i]:
                lines.append(f"  {name} does not vary")
            elif self.predictable[j]:
                lines.append(f"  {name} depends most on {self.parameters[i]} (±{self.effect[j, i]:.3g})")
        return "\n".join([*lines, *self.notes])

    def to_frame(self) -> "DataFrame":
        """One row for each parameter."""
        parts = {" first": self.first, " total": self.total, " effect": self.effect}
        columns = (named(self.objectives, values.T, suffix) for suffix, values in parts.items())
        return frame({"parameter": self.parameters}, *columns).set_index("parameter")


@over_studies
def sensitivity(
    model: Model,
    x: TableLike | None = None,
    *,
    fixed: Mapping[str, object] | None = None,
    perturbation: Amounts | None = None,
    tolerance: Amounts | None = None,
    relative: Sequence[str] = (),
    distribution: str = "normal",
    samples: int = 8192,
    seed: int = 0,
) -> Sensitivity:
    """First-order and total Sobol indices of the predictions, from `samples` · (d + 2) of them.

    Without `x`, settings vary uniformly over the space (on a log scale where the space says so), with some parameters
    `fixed`. Parameters that linear constraints tie together cannot vary alone: each one's first-order index is the
    share of the variance that knowing it explains, and its total is that of its whole group.

    With one setting `x`, the parameters vary by their imprecision around it, and `ranking[0]` is the one whose
    imprecision costs most. `perturbation`, `tolerance`, `relative` and `distribution` are as for `robustness`.

    >>> from jaxfront import fit
    >>> x = np.random.default_rng(0).random((20, 2))
    >>> sensitivity(fit(x, x @ [1, 3], bounds=[(0, 1), (0, 1)])).first.round(2)
    array([[0.1, 0.9]])
    """
    space = checked_model(model).space
    samples = count(samples, "samples", MAX_SAMPLES, least=64)
    tau = tolerances(model, tolerance)
    if x is None:
        if perturbation is not None or len(relative):
            raise ValueError("perturbation and relative apply around one setting. Give that setting as x.")
        region = make_region(space, model.constraints, fixed=fixed)
        sample = region.sample(samples, seed)
        groups = _independent_groups(region)
        checked = sample[:_CHECKED]
    else:
        checked = space.settings(x)
        if len(checked) != 1 or fixed is not None:
            raise ValueError(f"x has {len(checked)} points and fixed is {fixed!r}; expected one point, and no fixed.")
        offsets = make_offsets(
            space, perturbation=perturbation, relative=relative, distribution=distribution, samples=samples, seed=seed
        )
        sample = moved_settings(space, offsets, checked)
        groups = [np.array([i]) for i in range(len(space.names))]

    a, b = _pair(sample, groups, samples, seed)
    first, total, variance = _indices(model, a, b, groups)
    weights = model.predictable * variance / np.where(tau > 0, tau, np.inf) ** 2
    order = np.lexsort([-weights @ first, -weights @ total])
    tied = tuple(tuple(space.names[i] for i in group) for group in groups if len(group) > 1)
    seen = survey(model, checked)
    share = float(seen.supported.mean())
    notes = [
        f"Linear constraints tie {', '.join(group)}: they have one total, and their first-order indices overlap."
        for group in tied
    ]
    notes += model.warnings if x is None else reasons(model, seen.failures)
    if x is None and share < 0.5 and model.predictable.all():
        notes.append(f"Only {share:.0%} of the space is supported, so these indices rest mostly on extrapolation.")
    effect = np.sqrt(total * variance[:, None])
    return Sensitivity(
        objectives=model.objectives,
        parameters=space.names,
        first=first,
        total=total,
        effect=effect,
        ranking=tuple(space.names[i] for i in order),
        tied=tied,
        predictable=model.predictable,
        supported=share,
        local=x is not None,
        notes=tuple(notes),
    )


def _independent_groups(region: Region) -> list[np.ndarray]:
    """The parameters' positions, in groups that vary independently of each other over `region`."""
    tied = [] if region.ties is None else region.ties.groups()
    alone = [np.array([j]) for j in range(len(region.space.names)) if not any(j in group for group in tied)]
    return sorted(tied + alone, key=lambda group: group[0])


def _pair(sample: np.ndarray, groups: list[np.ndarray], size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Two independent samples (size, d), each group drawn from its values in `sample` by a Sobol dimension."""
    places = (sobol(size, 2 * len(groups), seed) * len(sample)).astype(int)
    pair = np.empty((2, size, sample.shape[1]))
    for k, group in enumerate(groups):
        values = sample[np.argsort(sample[:, group[0]])][:, group]
        pair[0][:, group] = values[places[:, k]]
        pair[1][:, group] = values[places[:, len(groups) + k]]
    return pair[0], pair[1]


def _indices(model: Model, a: np.ndarray, b: np.ndarray, groups: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    """First-order and total indices (m, d) and the variance (m,), by the estimators in Saltelli et al. (2010).

    With Aᵢ as A with group i taken from B,

    first = mean(f(B) · (f(Aᵢ) − f(A))) / variance,    total = mean((f(Aᵢ) − f(A))²) / (2 variance)
    """

    def predicted(settings: np.ndarray) -> np.ndarray:
        values = predict_mean(model, model.space.points(settings))
        # A formula need not exist everywhere.
        return np.where(np.isfinite(values), values, np.nan)

    both = np.stack([predicted(a), predicted(b)])
    centre = np.nanmean(both, axis=(0, 1))
    std = np.nanstd(both, axis=(0, 1))
    std = np.where(std > 1e-12 * np.abs(centre), std, 0)
    scale = np.where(std > 0, std, np.inf)
    at_a, at_b = (both - centre) / scale
    first, total = np.zeros((2, len(model.objectives), a.shape[1]))
    for group in groups:
        if np.array_equal(a[:, group], b[:, group]):
            continue
        crossed = a.copy()
        crossed[:, group] = b[:, group]
        change = (predicted(crossed) - centre) / scale - at_a
        total[:, group] = np.minimum(np.nanmean(change**2, axis=0) / 2, 1)[:, None]
        if len(group) == 1:
            first[:, group[0]] = np.nanmean(at_b * change, axis=0)
        else:
            for i in group:
                first[:, i] = _explained(np.append(a[:, i], b[:, i]), np.concatenate([at_a, at_b]))
    return np.clip(first, 0, total), total, std**2


def _explained(parameter: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The variance (m,) of the means of centred `y` (n, m) within narrow bins of `parameter` (n,)."""
    shares = np.linspace(0, 1, round(len(parameter) ** (1 / 3)), endpoint=False)
    edges = np.quantile(parameter, shares, method="lower")
    bins = np.searchsorted(edges, parameter, side="right")
    sums = np.array([np.bincount(bins, column) for column in np.nan_to_num(y).T])
    return (sums**2 / np.maximum(np.bincount(bins), 1)).sum(axis=1) / len(y)
