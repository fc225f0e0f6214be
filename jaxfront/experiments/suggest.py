"""What to measure next."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxfront.execution.progress import progress
from jaxfront.experiments.ascent import best_setting
from jaxfront.experiments.believer import KrigingBeliever
from jaxfront.experiments.design import MAX_SEED
from jaxfront.experiments.untried import MAX_COUNT, Untried, as_points, pending_settings
from jaxfront.interface import arguments
from jaxfront.interface.arguments import Amounts, TableLike
from jaxfront.model.batch import over_studies
from jaxfront.model.model import Model, fitted_model
from jaxfront.space.names import checked_ref
from jaxfront.space.region import make_region

METHODS = ("ehvi", "parego", "sms-ego")

_BLANK_ROWS = 256


@over_studies
def suggest(
    model: Model,
    count: int = 1,
    *,
    method: str = "ehvi",
    ref: Amounts | None = None,
    pending: TableLike | None = None,
    candidates: TableLike | None = None,
    fixed: Mapping[str, object] | None = None,
    seed: int = 0,
) -> Any:
    """The `count` settings (count, d) to measure next; a DataFrame if there are categories.

    Improvement is measured against the model's predictions at its rows, so a lucky measurement sets no bar. Nor does a
    row that the bounds, the constraints or `fixed` rule out. Improvement is weighted by the probability of meeting the
    constraints on measured columns. Each point of a batch assumes that the earlier ones come out as predicted. No
    measured or pending setting is suggested again: when too few others are left, those come with a warning.

    A target counts as the distance from it. With constraints alone, improvement is depth inside their limits.
    Uncontrolled factors are averaged over, and are not suggested.

    Args:
        method: "ehvi" maximises the expected hypervolume improvement, "parego" the expected improvement of a
            random scalarisation, and "sms-ego" the hypervolume that an optimistic outcome would add.
        ref: the worst value of interest in each objective, (m,) or by name. The default lies behind the denoised
            front, by a tenth of the data's range.
        pending: points that are being measured. Rows of the table with no objective at all count as pending.
        candidates: the only settings to choose from, as for `predict`.
        fixed: parameters to hold, by name.

    >>> from jaxfront import fit
    >>> x = np.array([-1, -0.5, 0, 1, 1.5, 2])
    >>> suggest(fit(x, np.column_stack([x**2, (x - 1) ** 2]))).round(1)
    array([[0.5]])
    """
    space = fitted_model(model, "suggest").space
    method = arguments.one_of(method, METHODS, "method")
    count = arguments.count(count, "count", MAX_COUNT)
    seed = arguments.count(seed, "seed", MAX_SEED, least=0)
    ref = None if ref is None else checked_ref(ref, model.objectives)
    waiting = pending_settings(space, pending)
    arguments.count(len(waiting), "The number of pending points", MAX_COUNT, least=0)
    region = make_region(space, model.constraints, fixed=fixed, candidates=candidates)
    untried = Untried(region, np.vstack([model.settings, waiting]), count)
    settings = best_settings(model, untried, count, method=method, ref=ref, pending=waiting, seed=seed)
    return as_points(space, settings, count)


def best_settings(
    model: Model, untried: Untried, count: int, *, method: str, ref: np.ndarray | None, pending: np.ndarray, seed: int
) -> np.ndarray:
    """Up to `count` settings (count, d), chosen one after another."""
    pending = np.vstack([model.settings[~model.measured][-_BLANK_ROWS:], pending])
    believer = KrigingBeliever(model, untried.region, ref, room=len(pending) + count - 1)
    for waiting in pending:
        believer.add(waiting)
    chosen: list[np.ndarray] = []
    for _ in progress(range(count), "Suggesting"):
        if chosen:
            believer.add(chosen[-1])
        # A longer table draws afresh, so that a loop with one seed does not repeat ParEGO's weights.
        rng = np.random.default_rng([seed, len(untried.tried)])
        setting = best_setting(believer, believer.criterion(method, rng), untried, rng)
        if setting is None:
            break
        untried.take(setting)
        chosen.append(setting)
    return np.reshape(chosen, (-1, len(model.parameters)))
