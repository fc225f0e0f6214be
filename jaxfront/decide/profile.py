"""What each parameter does: the predictions along one parameter at a time, through a setting."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxfront.decide.choice import Choice
from jaxfront.decide.outlook import outlook, shown_columns
from jaxfront.decide.paths import path_along
from jaxfront.decide.setting import offsets_of, one_setting, setting_text, under_limits_of
from jaxfront.interface.arguments import TableLike, checked_level, count
from jaxfront.interface.display import Displayed, frame, named, percent
from jaxfront.model.batch import over_studies
from jaxfront.model.model import Model, checked_model
from jaxfront.space.names import resolve
from jaxfront.space.region import RECORDING_SLACK, Region, make_region

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_POINTS = 10_000


class Trace(NamedTuple):
    """c columns at q settings along one parameter, in the user's units."""

    values: np.ndarray  # (q,) the parameter's, ascending, with a category as the position of its label
    settings: np.ndarray  # (q, d) other parameters move only to keep a sum
    at: int  # the position of the profile's own setting
    mean: np.ndarray  # (q, c)
    low: np.ndarray  # (q, c) the band of the true value
    high: np.ndarray  # (q, c)
    next_low: np.ndarray  # (q, c) the band of the next run, with its noise
    next_high: np.ndarray  # (q, c)
    probability: np.ndarray | None  # (q,) that the constraints on columns all hold; None if there are none
    supported: np.ndarray  # (q,) whether the model may be believed there


@dataclass(frozen=True, repr=False, eq=False)
class Profile(Displayed):
    """c columns against each parameter, through one setting. `profile["temp"]` is that parameter's `Trace`."""

    model: Model
    setting: np.ndarray  # (d,) with a category as the position of its label
    columns: tuple[str, ...]  # (c,) the modelled columns and the exact objectives
    traces: Mapping[str, Trace]  # by parameter
    coverage: float  # the probability that each band holds
    notes: tuple[str, ...]

    def __getitem__(self, parameter: str) -> Trace:
        return self.traces[resolve(parameter, list(self.traces), among="parameters")]

    def summary(self) -> str:
        """The setting, each column there, and the parameter that moves it most."""
        lines = [f"Profile through {setting_text(self.model, self.setting)}"]
        trace = next(iter(self.traces.values()))
        for k, column in enumerate(self.columns):
            extents = {name: _extent(along.mean[:, k]) for name, along in self.traces.items()}
            leader = max(extents, key=lambda name: extents[name][1] - extents[name][0])
            least, most = extents[leader]
            line = f"  {column} = {trace.mean[trace.at, k]:.4g}"
            if least < most:
                line += f"; {leader} moves it most, from {least:.4g} to {most:.4g}"
            lines.append(line)
        if trace.probability is not None:
            lines.append(f"Its chance of meeting the constraints is {percent(trace.probability[trace.at])}.")
        if not trace.supported[trace.at]:
            lines.append("The model should not be believed there.")
        return "\n".join([*lines, *self.notes])

    def to_frame(self) -> "DataFrame":
        """One row for each point of each trace: the parameter that varies, the setting, the columns and their bands."""
        traces = list(self.traces.values())

        def joined(field: str) -> np.ndarray:
            return np.concatenate([getattr(trace, field) for trace in traces])

        varied = np.repeat(list(self.traces), [len(trace.values) for trace in traces])
        suffixes = {"mean": "", "low": " low", "high": " high", "next_low": " next low", "next_high": " next high"}
        chance = {} if traces[0].probability is None else {"probability": joined("probability")}
        table = frame(
            self.model.space.columns(joined("settings")),
            *(named(self.columns, joined(field), suffix) for field, suffix in suffixes.items()),
            chance,
            {"supported": joined("supported")},
        )
        return table.set_axis(varied).rename_axis("varied")

    def __repr__(self) -> str:
        return self.summary()


@over_studies
def profile(model: Model, x: TableLike | Choice, *, size: int = 41, coverage: float = 0.95) -> Profile:
    """Each modelled column and exact objective against each parameter, with the others held at `x`.

    Categories, integers and steps take only their own values. In a mixture the other parts make room in proportion,
    and a trace ends where a constraint on the parameters would break.

    Args:
        x: one setting, as for `predict`, or what `choose` returns, whose limits and stated imprecision then count.
        size: the most points along a parameter, besides `x` itself. A category gets all its labels.
        coverage: the probability that each band holds.

    >>> from jaxfront import fit
    >>> x = np.random.default_rng(0).random((20, 2))
    >>> profile(fit(x, x @ [1, 3], bounds=[(0, 1), (0, 1)]), [0.5, 0.5], size=3)["x2"].mean.round(2).ravel()
    array([0.5, 2. , 3.5])
    """
    model = under_limits_of(x, checked_model(model))
    space = model.space
    size = count(size, "size", _MOST_POINTS, least=2)
    coverage = checked_level(coverage, "coverage")
    setting = one_setting(model, x)
    region = make_region(space, model.constraints)
    sums = region.system.take(region.system.is_sum)
    if not sums.holds(setting[None], equality_slack=RECORDING_SLACK, inequality_slack=RECORDING_SLACK)[0]:
        raise ValueError(f"x is {setting_text(model, setting)}, which does not meet {region}.")

    paths = {j: path_along(region, setting, j, size) for j in range(len(space.names))}
    columns = shown_columns(model)
    seen = outlook(model, np.concatenate(list(paths.values())), columns, offsets_of(x, model))
    bands = seen.bands(coverage)
    traces = {}
    start = 0
    for j, path in paths.items():
        rows = slice(start, start + len(path))
        start = rows.stop
        traces[space.names[j]] = Trace(
            values=path[:, j],
            settings=path,
            at=int(np.searchsorted(path[:, j], setting[j])),
            mean=bands.mean[rows],
            low=bands.low[rows],
            high=bands.high[rows],
            next_low=bands.next_low[rows],
            next_high=bands.next_high[rows],
            probability=None if seen.probability is None else seen.probability[rows],
            supported=seen.supported[rows],
        )
    notes = (*_mixture_notes(region), *model.warnings)
    return Profile(model=model, setting=setting, columns=columns, traces=traces, coverage=coverage, notes=notes)


def _extent(values: np.ndarray) -> tuple[float, float]:
    """The least and the most of `values` (q,), among which a formula may have gaps."""
    finite = values[np.isfinite(values)]
    return (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)


def _mixture_notes(region: Region) -> list[str]:
    system = region.system
    tied = system.matrix[system.is_sum & system.equal].any(axis=0)
    if not tied.any():
        return []
    names = ", ".join(np.array(region.space.names)[tied])
    return [f"As one of {names} moves, the others make room in proportion, to keep their sum."]
