"""The fitted model: an immutable record that every analysis reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxfront.core.aim import Aim
from jaxfront.core.covariance import KERNELS
from jaxfront.core.formula import Formula
from jaxfront.core.support import EVERYWHERE, Support
from jaxfront.core.surrogate import Surrogate
from jaxfront.interface.display import Displayed, frame
from jaxfront.model.aims import aim_of, goals_of
from jaxfront.model.output import Outlier, Output, link_name, outlier_note
from jaxfront.space.constraints import Constraint, is_on_column
from jaxfront.space.space import Space

if TYPE_CHECKING:
    from pandas import DataFrame

FAILURE_RISK = "failure risk"  # the output that says where runs fail
ROUGH = 0.5  # a held-out R² below which most of the variation is unexplained
_HIT = 1e-3  # of a column's standard deviation: nearer than this is on target


class FunctionResult(NamedTuple):
    """One of the numbers that a user's function or formula returns."""

    formula: Formula
    values: np.ndarray  # (n,) in the model's rows


@dataclass(frozen=True, repr=False, eq=False)
class Model(Displayed):
    """Gaussian-process models of a table, with its space and its data. Make one with `fit` or `fit_table`.

    `from_function` makes one of a function. Its rows are an even sample of that function, and none is measured.
    """

    space: Space
    objectives: tuple[str, ...]  # (m,)
    maximize: np.ndarray  # (m,)
    row_labels: np.ndarray  # (n,) the number by which the user knows each row: in its file, or its position
    settings: np.ndarray  # (n, d) the rows' parameters, with a category as the position of its label
    y: np.ndarray  # (n, m) the rows' objectives; NaN where not measured
    outputs: tuple[Output, ...]  # (k,)
    sources: tuple[int | Formula, ...]  # (m,) each objective's position in `outputs`, or its exact formula
    constraints: tuple[Constraint, ...]
    precision: str
    notes: tuple[str, ...]  # what the user should know about how the table was read
    options: Mapping[str, object] = field(default_factory=dict)  # those of the fit that no other field shows
    highest_risk: float | None = None  # if any run failed: the most that the last output, `FAILURE_RISK`, may be
    results: Mapping[str, FunctionResult] = field(default_factory=dict)  # in a model of a function, by name
    known: Mapping[str, FunctionResult] = field(default_factory=dict)  # the formulas that are only constrained
    targets: Mapping[str, float] = field(default_factory=dict)  # for the objectives that are to be near a value
    # The columns that the user optimises, where those are not `objectives`. With constraints alone it is empty, and
    # `objectives` holds the constrained columns, each aimed into its range.
    optimised: tuple[str, ...] | None = None
    uncontrolled: Mapping[str, np.ndarray] = field(default_factory=dict)  # each factor's values (n,) in the rows

    def __post_init__(self) -> None:
        for array in (self.maximize, self.settings, self.y):
            array.setflags(write=False)

    @property
    def parameters(self) -> tuple[str, ...]:
        """(d,) the parameters' names."""
        return self.space.names

    @property
    def x(self) -> Any:
        """(n, d) the rows' parameters: an array, or a DataFrame if there are categories."""
        return self.space.points(self.settings)

    @property
    def is_function(self) -> bool:
        """Whether this is a model of a function, and not of a table."""
        return bool(self.results)

    @property
    def measured(self) -> np.ndarray:
        """(n,) whether anything was measured in each row. The other rows are experiments still to come."""
        if self.is_function:
            return np.zeros(len(self.y), bool)
        values = [output.values for output in self.outputs] or self.y.T
        return np.any(np.isfinite(np.asarray(values)), axis=0)

    @property
    def failed(self) -> np.ndarray:
        """(n,) whether each row is a failed run."""
        if self.highest_risk is None:
            return np.zeros(len(self.y), bool)
        return self.outputs[-1].values == 1

    @property
    def outliers(self) -> tuple[Outlier, ...]:
        """The measurements that the other rows contradict."""
        return tuple(
            Outlier(
                column=output.name,
                row=int(self.row_labels[row]),
                value=float(output.values[row]),
                expected=float(expected),
                kept=bool(kept),
            )
            for output in self.outputs
            for row, expected, kept in zip(output.outliers, output.expected, output.outliers_kept, strict=True)
        )

    @cached_property
    def y_used(self) -> np.ndarray:
        """(n, m) `y`, with NaN for the outliers that the fit has set aside."""
        pairs = zip(self.objective_outputs, self.y.T, strict=True)
        used = np.column_stack([y if output is None else output.used for output, y in pairs])
        used.setflags(write=False)
        return used

    @property
    def columns(self) -> tuple[Output, ...]:
        """The outputs that are columns of the user's table."""
        return self.outputs if self.highest_risk is None else self.outputs[:-1]

    @property
    def sign(self) -> np.ndarray:
        """(m,) −1 for a maximised objective, else 1. `aim` knows of targets too."""
        return self.aim.sign

    @cached_property
    def aim(self) -> Aim:
        """What is wanted of each objective: `aim.cost(y)` is to be minimised."""
        aim = aim_of(self.objectives, self.maximize, self.targets)
        return aim._replace(hit=_HIT * np.nanstd(self.y_used, axis=0)) if self.targets else aim

    @property
    def seeks_chance(self) -> bool:
        """Whether there are constraints alone, so that the goal is the highest chance of meeting them."""
        return self.optimised == ()

    @property
    def goals(self) -> tuple[str, ...]:
        """(m,) what is wanted of each objective in words, such as "maximise" or "aim at 65"."""
        if self.seeks_chance:
            return ("keep within limits",) * len(self.objectives)
        return goals_of(self.objectives, self.maximize, self.targets)

    @property
    def decisive(self) -> list[bool]:
        """(k,) whether doubt about each output rules a setting out.

        A column that is only constrained and is predicted badly does not: its doubt lowers the chance instead. Nor does
        an objective that cannot be predicted, if a constrained column can: a setting that passes is still worth having.
        """
        optimised = self.objectives if self.optimised is None else self.optimised
        constrained = {constraint.column for constraint in self.constraints if is_on_column(constraint, self.space)}
        if any(output.predictable and output.link.scale and output.name in constrained for output in self.outputs):
            return [o.predictable and (o.name in optimised or o.r2 >= ROUGH) for o in self.outputs]
        return [self.seeks_chance or o.name in optimised or (o.predictable and o.r2 >= ROUGH) for o in self.outputs]

    @property
    def supports(self) -> tuple[Support, ...]:
        """(k,) where each output lets a search go."""
        pairs = zip(self.outputs, self.decisive, strict=True)
        return tuple(output.support if decisive else EVERYWHERE for output, decisive in pairs)

    @property
    def blind(self) -> tuple[str, ...]:
        """The `decisive` outputs that cannot be predicted. With any, no setting is supported."""
        return tuple(output.name for output in compress(self.outputs, self.decisive) if not output.predictable)

    @property
    def noise_std(self) -> np.ndarray:
        """(m,) the noise of one measurement in the user's units, averaged over the rows; 0 for an exact objective."""
        return np.array([0.0 if output is None else output.noise_std for output in self.objective_outputs])

    @property
    def predictable(self) -> np.ndarray:
        """(m,) whether each objective is predicted better than by its average."""
        return np.array([output is None or output.predictable for output in self.objective_outputs])

    @property
    def converged(self) -> bool:
        """Whether the optimiser met its stopping rule for every output."""
        return all(output.converged for output in self.outputs)

    @property
    def objective_outputs(self) -> list[Output | None]:
        """(m,) each objective's output; None for an exact one."""
        return [None if isinstance(source, Formula) else self.outputs[source] for source in self.sources]

    @cached_property
    def surrogate(self) -> Surrogate:
        """What the kernels need, as one pytree."""
        return Surrogate(
            posteriors=tuple(output.posterior for output in self.outputs),
            links=tuple(output.link for output in self.outputs),
            doubts=tuple(output.doubt for output in self.outputs),
            encoding=self.space.encoding,
            sources=self.sources,
            scatters=tuple(output.scatter for output in self.outputs if output.scatter is not None),
        )

    @property
    def entries(self) -> int:
        """Floats in the largest intermediate of one point's prediction, for sizing tiles."""
        features = len(self.space.encoding.source)
        centres = [len(output.posterior.weights) for output in self.outputs]
        return max([features, *centres])

    def summary(self) -> str:
        """The space, the objectives, and anything that limits trust in the model."""
        return "\n".join([self.description(), *self.outlier_notes, *self.warnings])

    def description(self) -> str:
        """The space, the objectives, and how the table was read."""
        goals = [
            f"keep {name} at {self.targets[name]:.12g}" if name in self.targets else f"{goal} {name}"
            for name, goal in zip(self.objectives, self.goals, strict=True)
        ]
        if self.seeks_chance:
            goals = ["seek the highest chance of meeting the constraints"]
        subject = "a function" if self.is_function else f"{len(self.y):,} rows"
        lines = [f"Model of {subject}: {', '.join(goals)}"]
        lines += [f"  {line}" for line in str(self.space).splitlines()]
        lines += [f"  {name}: uncontrolled, and averaged over" for name in self.uncontrolled]
        lines += [f"  subject to {constraint}" for constraint in self.constraints]
        return "\n".join([*lines, *self.notes])

    @property
    def outlier_notes(self) -> list[str]:
        """A sentence for each column with outliers, which names them."""
        by_column: dict[tuple[str, bool], list[Outlier]] = {}
        for outlier in self.outliers:
            by_column.setdefault((outlier.column, outlier.kept), []).append(outlier)
        return [outlier_note(name, outliers) for (name, _), outliers in by_column.items()]

    @property
    def warnings(self) -> list[str]:
        """Sentences on the outputs that should not be trusted."""
        blind = [
            f"The model predicts nothing about {o.name!r}: held-out R² is {o.r2:.2f}. {self._remedy(o)}, "
            "or add the parameter that drives it."
            for o in self.outputs
            if not o.predictable
        ]
        stopped = [f"The fit of {o.name!r} stopped before it converged." for o in self.outputs if not o.converged]
        return blind + stopped

    def _remedy(self, output: Output) -> str:
        """More replicates would not help, since they are held out together."""
        rows = self.settings[np.isfinite(output.used)]
        settings = len(np.unique(rows, axis=0))
        if 2 * settings > len(rows):
            return "Measure more rows"
        return f"Its {len(rows):,} rows repeat only {settings:,} settings. Measure new settings"

    def to_frame(self) -> "DataFrame":
        """One row for each modelled column, or for each result of a function."""
        if self.is_function:
            results = self.results.values()
            table = {
                "column": list(self.results),
                "lowest sampled": [result.values.min() for result in results],
                "highest sampled": [result.values.max() for result in results],
                "exact": [result.formula.variance is None for result in results],
            }
            return frame(table).set_index("column")
        outputs = self.columns
        return frame(
            {
                "column": [o.name for o in outputs],
                "rows": [int(np.isfinite(o.used).sum()) for o in outputs],
                "kernel": [KERNELS[int(o.posterior.kernel)] for o in outputs],
                "link": [link_name(o.link) for o in outputs],
                "noise std": [o.noise_std for o in outputs],
                "noise": ["constant" if o.noise.log_level is None else "varying" for o in outputs],
                "held-out R²": [o.r2 for o in outputs],
                "predictable": [o.predictable for o in outputs],
                "converged": [o.converged for o in outputs],
            }
        ).set_index("column")


def checked_model(model: object) -> Model:
    """`model`, or an error that says how to get one."""
    if not isinstance(model, Model):
        raise TypeError(f"Expected a Model, as fit, fit_table and load return, but got {type(model).__name__}.")
    return model


def fitted_model(model: object, call: str, need: str = "measured rows") -> Model:
    """`model`, if it is of a table. Otherwise an error says that `call` has this `need`."""
    model = checked_model(model)
    if model.is_function:
        raise ValueError(
            f"{call} needs {need}, which a model from from_function does not have. "
            "Use a model that fit has made from a table of the function's values."
        )
    return model
