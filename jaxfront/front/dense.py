"""`dense_front`: its options, and its searches for a batch of studies."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from jaxfront.execution import devices
from jaxfront.front.front import Front
from jaxfront.front.search import Search, search_together
from jaxfront.front.within import front_in, model_region, model_search
from jaxfront.interface.arguments import Amounts, TableLike, count
from jaxfront.interface.sizes import MAX_FRONT
from jaxfront.model.batch import over_studies_with
from jaxfront.model.model import Model, checked_model
from jaxfront.model.specification import (
    LEVEL,
)
from jaxfront.space.offsets import chance_offsets
from jaxfront.space.region import Region


class _Request(NamedTuple):
    """The options of `dense_front`, checked."""

    model: Model
    region: Region
    size: int
    perturbation: Amounts | None
    seed: int

    def search(self) -> Search | None:
        """The search that it begins with. None if it ranks a list, or seeks only the chance of passing."""
        if self.region.listed is not None or self.model.blind or self.model.seeks_chance:
            return None
        return model_search(self.model, self.region, self.size, self.seed, likeliest=False)

    def front(self, found: np.ndarray | None = None) -> Front:
        """The front, given the settings that `search` has `found`, if it has run."""
        front = front_in(self.model, self.region, size=self.size, seed=self.seed, found=found)
        return replace(front, perturbation=deepcopy(self.perturbation))


def _request(
    model: Model,
    size: int,
    region: str,
    candidates: TableLike | None,
    fixed: Mapping[str, object] | None,
    level: float | None,
    perturbation: Amounts | None,
    seed: int,
) -> _Request:
    size = count(size, "size", MAX_FRONT)
    offsets = chance_offsets(checked_model(model).space, perturbation=perturbation)
    allowed = model_region(model, region, candidates=candidates, fixed=fixed, level=level, offsets=offsets)
    return _Request(model=model, region=allowed, size=size, perturbation=perturbation, seed=seed)


def _searched_together(studies: list[dict[str, Any]]) -> dict[int, Callable[[], Front]]:
    """On an accelerator, the searches of all `studies` at once. A CPU is faster with one study to a core."""
    if devices.on_cpu():
        return {}
    planned = {}
    for i, arguments in enumerate(studies):
        # A study that is refused gets its error from its own call.
        with suppress(ValueError):
            request = _request(**arguments)
            if search := request.search():
                planned[i] = request, search
    found = search_together([search for _, search in planned.values()])
    return {i: partial(planned[i][0].front, settings) for i, settings in zip(planned, found, strict=True)}


@over_studies_with(_searched_together)
def dense_front(
    model: Model,
    *,
    size: int = 1000,
    region: str = "supported",
    candidates: TableLike | None = None,
    fixed: Mapping[str, object] | None = None,
    level: float | None = LEVEL,
    perturbation: Amounts | None = None,
    seed: int = 0,
) -> Front:
    """The Pareto front of the model's predictions: at most `size` evenly spaced points that meet its constraints.

    With one objective that is the best setting, and with constraints alone the one that is likeliest to meet them.

    Args:
        region: "supported" searches where the model may be believed. If that is nowhere, the front is the
            measured settings, denoised and marked unsupported. "bounds" searches the whole space and "hull" the
            convex hull of the rows; both flag each point.
        candidates: the only settings to choose from, as for `predict`.
        fixed: parameters to hold, by name.
        level: the probability with which the true values must meet all the constraints on columns together. If no
            setting reaches it, the front is of the likeliest ones, with a note. None asks only that the predictions
            meet them.
        perturbation: as for `robustness`. If stated, that probability counts imprecise parameters too.

    >>> from jaxfront import fit
    >>> x = np.linspace(-1, 2, 25)
    >>> front = dense_front(fit(x, np.column_stack([x**2, (x - 1) ** 2])))
    >>> len(front), abs(front.x[[0, -1], 0].round(1))
    (1000, array([0., 1.]))
    """
    return _request(model, size, region, candidates, fixed, level, perturbation, seed).front()
