# The public names. `__init__.py` reads this file, and imports each name when it is first used.

from . import core, plot, problems
from .analysis.batch import Batch
from .analysis.choice import Choice
from .analysis.choose import choose
from .analysis.fit import fit, fit_many
from .analysis.front import Front, dense_front, measured_front
from .analysis.function import as_function
from .analysis.hypervolume import hypervolume, is_nondominated, reference_point
from .analysis.model import Model
from .analysis.optimize import optimize
from .analysis.pareto import pareto_front
from .analysis.perturbed import Perturbed, perturbed
from .analysis.predict import Prediction, predict, predict_mean
from .analysis.robust_front import RobustFront, robust_front
from .analysis.robustness import Robustness, robustness
from .analysis.sensitivity import Sensitivity, sensitivity
from .analysis.spaces.constraints import AtLeast, AtMost, Linear
from .analysis.spaces.parameters import Categorical, Integer, Levels, Real
from .analysis.suggest import suggest
from .analysis.suggesting.optimization import Optimization
from .analysis.suggesting.untried import space_filling
from .analysis.uncertainty import FrontUncertainty, front_uncertainty
from .analysis.validation import CrossValidation, cross_validate
from .execution.devices import use_devices
from .storage import load, save
from .tables.fit import fit_table

__all__ = [
    "AtLeast",
    "AtMost",
    "Batch",
    "Categorical",
    "Choice",
    "CrossValidation",
    "Front",
    "FrontUncertainty",
    "Integer",
    "Levels",
    "Linear",
    "Model",
    "Optimization",
    "Perturbed",
    "Prediction",
    "Real",
    "RobustFront",
    "Robustness",
    "Sensitivity",
    "as_function",
    "choose",
    "core",
    "cross_validate",
    "dense_front",
    "fit",
    "fit_many",
    "fit_table",
    "front_uncertainty",
    "hypervolume",
    "is_nondominated",
    "load",
    "measured_front",
    "optimize",
    "pareto_front",
    "perturbed",
    "plot",
    "predict",
    "predict_mean",
    "problems",
    "reference_point",
    "robust_front",
    "robustness",
    "save",
    "sensitivity",
    "space_filling",
    "suggest",
    "use_devices",
]
