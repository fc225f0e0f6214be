"""Matplotlib figures. Each function takes `ax=` and returns its axes; matplotlib is imported when one is drawn."""

from jaxfront.plot.contours import contour
from jaxfront.plot.diagnostics import cross_validation, sensitivity
from jaxfront.plot.fronts import front, pareto_set
from jaxfront.plot.lines import parallel
from jaxfront.plot.maps import objective_space, robustness_map
from jaxfront.plot.profiles import profile

__all__ = [
    "contour",
    "cross_validation",
    "front",
    "objective_space",
    "parallel",
    "pareto_set",
    "profile",
    "robustness_map",
    "sensitivity",
]
