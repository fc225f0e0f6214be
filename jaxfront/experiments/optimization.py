"""The record of an optimisation run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxfront.core.aim import Aim
from jaxfront.fitting.fit import fit_columns
from jaxfront.fitting.goals import checked_targets
from jaxfront.fitting.markers import FAILED, without_failures
from jaxfront.fitting.replicates import setting_numbers
from jaxfront.front.hypervolume import hypervolume, is_nondominated, reference_point
from jaxfront.interface.arguments import numbers
from jaxfront.interface.display import Displayed, frame, named
from jaxfront.interface.frames import as_pandas, is_frame, is_series
from jaxfront.model.aims import aim_of
from jaxfront.model.model import Model
from jaxfront.model.specification import column_constraints
from jaxfront.space.constraints import Constraint
from jaxfront.space.region import Region, make_region
from jaxfront.space.space import Space, default_names

if TYPE_CHECKING:
    from pandas import DataFrame

# The region is as the user stated it, and a function's value is no slip of the hand.
_DEFAULTS: dict[str, Any] = {"mixtures": False, "outliers": "keep"}


@dataclass(frozen=True, repr=False, eq=False)
class Optimization(Displayed):
    """n evaluations, in their order. Pass it to `optimize` as `start=` to go on."""

    space: Space
    settings: np.ndarray  # (n, d) with a category as the position of its label
    measured: Mapping[str, np.ndarray]  # (n,) for each value that f returns; NaN where it failed
    objectives: tuple[str, ...]  # (m,) empty until f has returned something
    maximize: np.ndarray  # (m,)
    stated_ref: np.ndarray | None  # (m,)
    constraints: tuple[Constraint, ...]
    options: Mapping[str, Any]  # of the fit
    notes: tuple[str, ...] = ()  # which evaluations failed, and why the run ended early

    @property
    def x(self) -> Any:
        """(n, d) the evaluated points: an array, or a DataFrame if there are categories."""
        return self.space.points(self.settings)

    @property
    def region(self) -> Region:
        """Where the run may evaluate."""
        return make_region(self.space, self.constraints)

    @property
    def y(self) -> np.ndarray:
        """(n, m) the objectives; NaN where an evaluation failed."""
        columns = [self.measured[name] for name in self.objectives]
        return np.column_stack(columns) if columns else np.empty((len(self.settings), 0))

    @property
    def failed(self) -> np.ndarray:
        """(n,) whether an evaluation raised, or left a value that is not finite or is a code for failure."""
        if not self.measured:
            return np.ones(len(self.settings), bool)
        setting = setting_numbers(self.space.encode(self.settings))
        _, coded = without_failures(self.measured, setting, self.options.get("failed"), [])
        values = np.column_stack(list(self.measured.values()))
        return coded | ~np.isfinite(values).all(axis=1)

    @cached_property
    def model(self) -> Model:
        """The model of every finite value, and of where evaluations fail."""
        return self.fitted()

    def fitted(self, **options: Any) -> Model:
        """`model`, with some `options` of the fit replaced."""
        columns = {name: np.where(np.isfinite(values), values, FAILED) for name, values in self.measured.items()}
        return fit_columns(
            columns | self.space.columns(self.settings),
            parameters=self.space.names,
            objectives=self.objectives,
            maximize=self.maximize.tolist(),
            space=self.space,
            constraints=self.constraints,
            **{**_DEFAULTS, **self.options, **options},
        )

    @property
    def ref(self) -> np.ndarray:
        """(m,) the reference point of `hypervolumes`: the stated one, or the default for the final front."""
        if self.stated_ref is None:
            return self._aim.value(reference_point(self._counted))
        return self.stated_ref

    @cached_property
    def hypervolumes(self) -> np.ndarray:
        """(n,) the hypervolume of the measured values that meet the constraints, after each evaluation."""
        y = self._counted
        if not np.isfinite(y).any():
            return np.zeros(len(y))
        ref = self._aim.cost(self.ref)
        return np.array([hypervolume(y[: i + 1], ref) for i in range(len(y))])

    @property
    def _aim(self) -> Aim:
        return aim_of(self.objectives, self.maximize, checked_targets(self.options.get("target"), self.objectives))

    @property
    def _counted(self) -> np.ndarray:
        """The costs of `y`, with NaN in the rows that failed, lie outside the bounds or break a constraint."""
        if not self.objectives:
            return self.y
        counts = ~self.failed & self.region.admits(self.settings)
        counts &= column_constraints(self.space, self.constraints).holds(self.measured, len(counts))
        return np.where(counts[:, None], self._aim.cost(self.y), np.nan)

    def summary(self) -> str:
        """How many evaluations there are, and how many are on the front."""
        front = is_nondominated(self._counted).sum() if self.objectives else 0
        counts = f"{len(self.settings):,} evaluations: {front:,} non-dominated, {self.failed.sum():,} failed"
        return "\n".join([f"Optimisation with {counts}", *self.notes[-5:]])

    def to_frame(self) -> "DataFrame":
        """One row for each evaluation: its parameters, then what f returned."""
        return frame(self.space.columns(self.settings), dict(self.measured))

    def with_rows(self, settings: np.ndarray, values: Mapping[str, Any], notes: tuple[str, ...] = ()) -> "Optimization":
        """This run with more `settings` (p, d) and their `values` (p,) by name, or none if they failed."""
        before = np.full(len(self.settings), np.nan)
        added = np.full(len(settings), np.nan)
        measured = {
            name: np.append(self.measured.get(name, before), values.get(name, added))
            for name in self.measured or values
        }
        settings = np.vstack([self.settings, settings])
        return replace(self, settings=settings, measured=measured, notes=self.notes + notes)

    def named_values(self, y: Any, rows: int, what: str) -> dict[str, np.ndarray]:
        """`y`, an array or values by name, as columns (rows,) under this run's names."""
        y = as_pandas(y)
        if is_series(y) and all(isinstance(key, str) for key in y.index):
            y = y.to_dict()
        if is_frame(y) or isinstance(y, Mapping):
            values = {str(name): numbers(column, f"{name!r} in {what}").reshape(-1) for name, column in y.items()}
        else:
            table = numbers(y, what)
            table = table.reshape((1, -1) if rows == 1 else (len(table), -1))
            same = len(self.measured) == table.shape[1]
            values = named(tuple(self.measured) if same else default_names("y", table.shape[1]), table)
        if not values or any(len(column) != rows for column in values.values()):
            raise ValueError(f"{what} must hold one number per objective for each of {rows} point(s).")
        if self.measured and values.keys() != self.measured.keys():
            raise ValueError(f"{what} holds {[*values]}, but earlier evaluations hold {[*self.measured]}.")
        return values
