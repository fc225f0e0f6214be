"""Which of a list of settings meet the constraints, given the digits to which they were written."""

import numpy as np

from jaxfront.space.linear import LinearSystem
from jaxfront.space.parameters import Integer
from jaxfront.space.space import Space

_FLOAT32_SLACK = 1e-6
_MOST_DECIMALS = 6


def feasible_candidates(space: Space, system: LinearSystem, settings: np.ndarray, most_slack: float) -> np.ndarray:
    """(q,) whether each of the candidate `settings` (q, d) meets `system`.

    Recipes such as 0.33, 0.33, 0.33 may miss an equality by what their rounding explains, up to the share `most_slack`.
    A list of which most miss by more is a grid to be filtered, and its near misses are misses too.
    """
    settings = space.snapped(settings)
    exact = system.holds(settings, equality_slack=_FLOAT32_SLACK)
    totals = system.take(system.equal & system.is_sum)
    errors = np.zeros(len(space.names))
    for j in np.flatnonzero(totals.matrix.any(axis=0)).tolist():
        if not isinstance(space.kinds[j], Integer):
            errors[j] = _half_a_digit(settings[:, j])
    lenient = totals._replace(rounding=totals.rounding + np.abs(totals.matrix) @ errors)
    explained = lenient.holds(settings, equality_slack=_FLOAT32_SLACK)
    explained &= totals.holds(settings, equality_slack=most_slack)
    rounded = explained & system.holds(settings, equality_slack=most_slack)
    are_recipes = explained.mean() > 0.5 or not exact.any()
    return rounded if are_recipes else exact


def _half_a_digit(values: np.ndarray) -> float:
    """The most that `values` (q,) can have lost in being rounded to the decimals that they have."""
    for decimals in range(_MOST_DECIMALS + 1):
        if np.allclose(values, values.round(decimals), rtol=1e-12, atol=0):
            return 0.5 * 10.0**-decimals
    return 0.0
