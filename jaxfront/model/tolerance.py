"""The change in each objective that starts to matter."""

import numpy as np

from jaxfront.interface.arguments import Amounts, one_of
from jaxfront.model.model import Model
from jaxfront.space.names import amounts

# The default tolerance is the larger of the noise and this share of the measurements' standard deviation.
TOLERANCE_SHARE = 0.1


def tolerances(model: Model, tolerance: Amounts | str | None = None) -> np.ndarray:
    """τ (m,) for `robustness`'s option of that name; 0 for a constant objective."""
    extent = np.nanmax(model.y_used, axis=0) - np.nanmin(model.y_used, axis=0)
    varies = (extent > 0) & [output is None or output.link.scale != 0 for output in model.objective_outputs]
    default = np.maximum(model.noise_std, TOLERANCE_SHARE * np.nanstd(model.y_used, axis=0)) * varies
    if isinstance(tolerance, str):
        one_of(tolerance, ("noise",), "tolerance")
        return np.where(model.noise_std > 0, model.noise_std, default)
    tau = amounts(tolerance, model.objectives, "tolerance", default)
    if (varies & (tau == 0)).any():
        raise ValueError(f"tolerance is {tolerance!r}; expected a change above 0 for each objective, or 'noise'.")
    return tau
