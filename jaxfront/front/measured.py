"""The front of a model's measurements."""

import numpy as np

from jaxfront.front.among import stated_chance
from jaxfront.front.front import Front
from jaxfront.front.spacing import front_rows
from jaxfront.front.within import model_region
from jaxfront.model.batch import over_studies
from jaxfront.model.model import Model, fitted_model
from jaxfront.model.specification import (
    columns_of,
    specification_of,
)
from jaxfront.model.support import reasons, survey
from jaxfront.space.region import Region


@over_studies
def measured_front(model: Model) -> Front:
    """The non-dominated rows themselves, noise and all, among those within the bounds that meet the constraints."""
    return measured_front_in(fitted_model(model, "measured_front"), model_region(model))


def measured_front_in(model: Model, region: Region) -> Front:
    """`measured_front` of the rows that `region` admits."""
    feasible = feasible_rows(model, region)
    rows = np.flatnonzero(feasible)
    if not model.seeks_chance:
        rows = front_rows(np.where(feasible[:, None], model.aim.cost(model.y_used), np.nan), len(model.y))
    seen = survey(model, model.settings[rows])
    return Front(
        space=model.space,
        objectives=model.objectives,
        maximize=model.maximize,
        settings=model.settings[rows],
        y=model.y[rows],
        std=np.tile(model.noise_std, (len(rows), 1)),
        supported=seen.supported,
        notes=tuple(reasons(model, seen.failures)),
        model=model,
        region=region,
        probability=stated_chance(model, region, model.settings[rows]),
        targets=model.targets,
    )


def feasible_rows(model: Model, region: Region) -> np.ndarray:
    """(n,) whether `region` admits each row, and its measurements meet the constraints on columns."""
    measured = {name: column.values for name, column in columns_of(model).items()}
    specification = specification_of(model)
    return region.admits(model.settings) & specification.holds(measured, len(model.y))
