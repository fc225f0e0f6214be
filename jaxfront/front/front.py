"""The record of a front."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from jaxfront.core.aim import Aim
from jaxfront.interface.arguments import Amounts, positions
from jaxfront.interface.display import Displayed, frame, named, percent
from jaxfront.model.aims import aim_of, goals_of
from jaxfront.model.model import Model
from jaxfront.model.tolerance import tolerances
from jaxfront.space.region import Region, make_region
from jaxfront.space.space import Space

if TYPE_CHECKING:
    from pandas import DataFrame

_FEW = 0.05  # of a front's points
_NO_LIST = "A front is not a list of points. Use its .x, .y or .to_frame()."


@dataclass(frozen=True, repr=False, eq=False)
class Front(Displayed):
    """q non-dominated points, from best to worst in the first objective, in the user's units and signs.

    A slice, a mask or positions give a front of those points: `front[:10]`, `front[front.y[:, 0] < 1]`.
    """

    space: Space
    objectives: tuple[str, ...]  # (m,)
    maximize: np.ndarray  # (m,)
    settings: np.ndarray  # (q, d) with a category as the position of its label
    y: np.ndarray  # (q, m)
    std: np.ndarray  # (q, m) without measurement noise; for measured rows, the noise
    supported: np.ndarray  # (q,) whether the model may be believed there
    notes: tuple[str, ...] = ()  # why points are not supported, or fall short of the level
    model: Model | None = None
    region: Region | None = None  # where it was searched for
    probability: np.ndarray | None = None  # (q,) of meeting all the constraints on columns; None if there are none
    targets: Mapping[str, float] = field(default_factory=dict)  # for the objectives that are to be near a value
    perturbation: Amounts | None = None  # the imprecision that `probability` counts, as it was stated
    sliced: bool = False  # whether the user picked these points out of a front

    @property
    def parameters(self) -> tuple[str, ...]:
        """(d,) the parameters' names."""
        return self.space.names

    @property
    def aim(self) -> Aim:
        """What is wanted of each objective: `aim.cost(y)` is to be minimised."""
        aim = aim_of(self.objectives, self.maximize, self.targets)
        return aim._replace(hit=self.model.aim.hit).facing(self.y) if self.model and self.targets else aim

    @property
    def goals(self) -> tuple[str, ...]:
        """(m,) what is wanted of each objective in words, such as "maximise" or "aim at 65"."""
        return goals_of(self.objectives, self.maximize, self.targets) if self.model is None else self.model.goals

    @property
    def level(self) -> float | None:
        """The probability with which the constraints were to hold; None if it was enough for the predictions to."""
        return None if self.region is None else self.region.level

    @property
    def reaches_level(self) -> bool:
        """Whether the points meet the constraints as surely as was asked. If not, they are the likeliest settings."""
        return self.probability is None or self.level is None or bool(np.all(self.probability >= self.level))

    @property
    def beyond_measured(self) -> np.ndarray:
        """(q, m) whether each prediction is clearly better than every measurement, so that none confirms it."""
        model = self.model
        if model is None or model.seeks_chance:
            return np.zeros(self.y.shape, bool)
        aim = self.aim
        gain = np.nanmin(aim.cost(model.y_used), axis=0) - aim.cost(self.y)
        modelled = [output is not None and output.link.scale != 0 for output in model.objective_outputs]
        # A target mostly lies between measurements, where coming nearer than any of them is no extrapolation.
        outside = (self.y < np.nanmin(model.y_used, axis=0)) | (self.y > np.nanmax(model.y_used, axis=0))
        return (gain > tolerances(model)) & outside & modelled

    @property
    def warnings(self) -> list[str]:
        """A sentence for each objective in which more than a few points promise what no measurement confirms."""
        counts = self.beyond_measured[self.supported].sum(axis=0)
        warnings = []
        for name, count in zip(self.objectives, counts, strict=True):
            where = f"at {count:,} of {len(self):,} points" if len(self) > 1 else "here"
            if count > _FEW * len(self):
                warnings.append(f"Take care {where}: {name!r} is predicted beyond every run, so nothing confirms it.")
        return warnings

    @property
    def allowed(self) -> Region:
        """`region`, or for a front that was put together by hand, its model's."""
        return self.region or make_region(self.space, () if self.model is None else self.model.constraints)

    @property
    def x(self) -> Any:
        """(q, d) the parameters: an array, or a DataFrame if there are categories."""
        return self.space.points(self.settings)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, index: slice | ArrayLike) -> Self:
        return replace(self.take(positions(index, len(self))), sliced=True)

    # With `__getitem__` alone, Python and NumPy would take a front for endlessly nested lists.
    def __iter__(self) -> NoReturn:
        raise TypeError(_NO_LIST)

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError(_NO_LIST)

    def __getstate__(self) -> dict[str, object]:
        """A pickle cannot hold a traced function, so the front of one travels without its model."""
        if self.model is not None and self.model.is_function:
            return {**vars(self), "model": None}
        return vars(self)

    # Copies would otherwise go through `__getstate__` too.
    def __copy__(self) -> Self:
        return replace(self)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return replace(self, **{part.name: deepcopy(getattr(self, part.name), memo) for part in fields(self)})

    def take(self, rows: np.ndarray) -> Self:
        """The front of the points at the positions `rows`. Its notes are still those of the whole search."""
        return replace(
            self,
            settings=self.settings[rows],
            y=self.y[rows],
            std=self.std[rows],
            supported=self.supported[rows],
            probability=None if self.probability is None else self.probability[rows],
        )

    def summary(self) -> str:
        """How many points there are, how many are supported and why not all, and their chance."""
        heading = f"Front of {len(self):,} points, {self.supported.sum():,} supported"
        if len(self) == 1:
            best = "likeliest" if self.model is not None and self.model.seeks_chance else "best"
            subject = f"The {best} setting" if best == "likeliest" or len(self.objectives) == 1 else "One setting"
            heading = f"{subject}, which is {'supported' if self.supported[0] else 'not supported'}"
        return "\n".join([heading, *self.chance_notes, *self.notes, *self.warnings])

    @property
    def chance_notes(self) -> list[str]:
        """A sentence on the points' chance of meeting the constraints, if there are any."""
        if self.probability is None or not len(self):
            return []
        least = percent(self.probability.min())
        if len(self) == 1:
            return [f"Its chance of meeting the constraints is {least}."]
        return [f"The lowest chance of meeting the constraints is {least}."]

    def to_frame(self) -> "DataFrame":
        """Parameters, objectives, their stds, chance and support. An objective that is a parameter stands once."""
        own = [name not in self.parameters for name in self.objectives]
        names = tuple(name for name in self.objectives if name not in self.parameters)
        return frame(
            self.space.columns(self.settings),
            named(names, self.y[:, own]),
            named(names, self.std[:, own], " std"),
            {} if self.probability is None else {"probability": self.probability},
            {"supported": self.supported},
        )
