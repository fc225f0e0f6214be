"""The fitted model: an immutable record that every analysis reads."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from jaxfront.core.formula import Formula
from jaxfront.core.likelihood import HeldOut
from jaxfront.core.link import Link
from jaxfront.core.posterior import Posterior
from jaxfront.core.support import Support
from jaxfront.core.surrogate import Extrapolation, Surrogate
from jaxfront.interface.display import Displayed, frame
from jaxfront.space.constraints import Constraint
from jaxfront.space.space import Space

KERNELS = ("se", "matern52")  # in the order of their ids in `core`


class Output(NamedTuple):
    """One modelled column: an objective, or a column that is only constrained."""

    name: str
    values: np.ndarray  # (n,) in the user's units; NaN where not measured
    link: Link
    posterior: Posterior  # calibrated
    gain: float  # calibration multiplied the fitted posterior variance by this, and added `support.floor`
    fitted_noise: float  # the latent noise variance before calibration
    extrapolation: Extrapolation
    tails: float  # the degrees of freedom of a new measurement's Student-t error; infinite for a Gaussian
    noise: float  # the latent noise variance of a new measurement, calibrated
    noise_std: float  # in the user's units: the root mean square over the rows
    held_out: HeldOut  # (n,) latent and calibrated; NaN where not measured
    r2: float  # of the held-out predictions, in the user's units
    predictable: bool
    support: Support
    support_rows: np.ndarray  # (s,) which rows of the table `support.rows` are
    theta: np.ndarray  # (d + 3,) the hyperparameters, see `core.training`
    converged: bool

    def as_fitted(self) -> tuple[Posterior, float]:
        """The posterior and the latent noise variance before calibration."""
        explained = self.posterior.variance - self.support.floor
        root = self.posterior.root * np.sqrt(self.posterior.variance / explained)
        return self.posterior._replace(variance=np.asarray(explained / self.gain), root=root), self.fitted_noise


@dataclass(frozen=True, repr=False, eq=False)
class Model(Displayed):
    """Gaussian-process models of a table, with its space and its data. Make one with `fit` or `fit_table`."""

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
    def measured(self) -> np.ndarray:
        """(n,) whether anything was measured in each row. The other rows are experiments still to come."""
        values = [output.values for output in self.outputs] or self.y.T
        return np.any(np.isfinite(np.asarray(values)), axis=0)

    @property
    def sign(self) -> np.ndarray:
        """(m,) −1 for a maximised objective, else 1: `y * sign` is to be minimised."""
        return np.where(self.maximize, -1.0, 1.0)

    @property
    def noise_std(self) -> np.ndarray:
        """(m,) the measurement noise in the user's units; 0 for an exact objective."""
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
            extrapolations=tuple(output.extrapolation for output in self.outputs),
            encoding=self.space.encoding,
            sources=self.sources,
        )

    @property
    def entries(self) -> int:
        """Floats in the largest intermediate of one point's prediction, for sizing tiles."""
        return max([len(self.space.encoding.source), *(len(o.posterior.weights) for o in self.outputs)])

    def summary(self) -> str:
        """The space, the objectives, and anything that limits trust in the model."""
        goals = [
            f"{'maximise' if up else 'minimise'} {name}"
            for name, up in zip(self.objectives, self.maximize, strict=True)
        ]
        lines = [f"Model of {len(self.y):,} rows: {', '.join(goals)}"]
        lines += [f"  {line}" for line in str(self.space).splitlines()]
        lines += [f"  subject to {constraint}" for constraint in self.constraints]
        return "\n".join([*lines, *self.notes, *self.warnings])

    @property
    def warnings(self) -> list[str]:
        """Sentences on the outputs that should not be trusted."""
        blind = [
            f"The model predicts nothing about {o.name!r}: held-out R² is {o.r2:.2f}. Measure more rows, "
            "or add the parameter that drives it."
            for o in self.outputs
            if not o.predictable
        ]
        return blind + [f"The fit of {o.name!r} stopped before it converged." for o in self.outputs if not o.converged]

    def to_frame(self) -> Any:
        """One row for each modelled column."""
        return frame(
            {
                "column": [o.name for o in self.outputs],
                "rows": [int(np.isfinite(o.values).sum()) for o in self.outputs],
                "kernel": [KERNELS[int(o.posterior.kernel)] for o in self.outputs],
                "link": [_link_name(o.link) for o in self.outputs],
                "noise std": [o.noise_std for o in self.outputs],
                "held-out R²": [o.r2 for o in self.outputs],
                "predictable": [o.predictable for o in self.outputs],
                "converged": [o.converged for o in self.outputs],
            }
        ).set_index("column")


def _link_name(link: Link) -> str:
    return "identity" if link.width == 0 else "log-like" if np.isinf(link.end) else "bounded"


def checked_model(model: Any) -> Model:
    """`model`, or an error that says how to get one."""
    if not isinstance(model, Model):
        raise TypeError(f"Expected a Model, as fit, fit_table and load return, but got {type(model).__name__}.")
    return model
