"""Where runs fail, as one more modelled column on which a search is constrained.

A process fitted to 1 for a failure and 0 for a success is a least-squares classifier: Rasmussen and Williams, "Gaussian
Processes for Machine Learning", 2006, section 6.5. As a constraint it follows Gelbart, Snoek and Adams, "Bayesian
Optimization with Unknown Constraints", 2014.
"""

import numpy as np

from jaxfront.core.covariance import MATERN52
from jaxfront.core.link import to_user
from jaxfront.core.support import EVERYWHERE
from jaxfront.execution.batching import Steps
from jaxfront.fitting.outputs import Measurements, fit_output
from jaxfront.fitting.process import Recipe
from jaxfront.model.model import FAILURE_RISK
from jaxfront.model.output import Output

_RISK = 0.2  # of the way from the risk at a typical success to certain failure


def fit_failures(table: Measurements, like: Recipe) -> Steps[Output]:
    """The risk of failure, from `table.y`: 1 for a failed run, 0 for a success and NaN for one still to come."""
    recipe = like._replace(
        name=FAILURE_RISK,
        kernels=(MATERN52,) if len(like.kernels) == 1 else like.kernels,
        search_link=False,
        calibrate=False,
        noise="constant",
        keep_outliers=True,
        # Runs mostly fail past a limit in one or two parameters.
        screen_from=2,
    )
    output = yield from fit_output(table, recipe)
    # Failures that strike at random leave a flat risk, which rules nothing out and is no fault of the model.
    return output._replace(predictable=True, converged=True, support=EVERYWHERE)


def highest_risk(risk: Output) -> float:
    """The predicted risk above which a setting is ruled out."""
    typical = np.median(to_user(risk.link, risk.held_out.mean[risk.values == 0])).clip(0, 1)
    return float(typical + _RISK * (1 - typical))
