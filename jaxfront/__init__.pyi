# The public names. `__init__.py` reads this file, and imports each name when it is first used.

from . import core, plot, problems
from .decide.choice import Choice
from .decide.choose import choose
from .decide.perturbed import Perturbed, perturbed
from .decide.profile import Profile, profile
from .decide.robust_front import RobustFront, robust_front
from .decide.robustness import Robustness, robustness
from .decide.sensitivity import Sensitivity, sensitivity
from .decide.window import Window, window
from .execution.devices import use_devices
from .experiments.design import space_filling
from .experiments.optimization import Optimization
from .experiments.optimize import optimize
from .experiments.suggest import suggest
from .fitting.fit import fit, fit_many
from .fitting.function import from_function
from .front.dense import dense_front, measured_front
from .front.front import Front
from .front.hypervolume import hypervolume, is_nondominated, reference_point
from .front.pareto import pareto_front
from .front.uncertainty import FrontUncertainty, front_uncertainty
from .model.batch import Batch
from .model.function import as_function
from .model.model import Model
from .model.predict import Prediction, predict, predict_mean
from .model.validation import CrossValidation, cross_validate
from .space.constraints import AtLeast, AtMost, Between, Linear
from .space.parameters import Categorical, Integer, Levels, Real
from .storage import load, save
from .tables.fit import fit_table

__all__ = [
    "AtLeast",
    "AtMost",
    "Batch",
    "Between",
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
    "Profile",
    "Real",
    "RobustFront",
    "Robustness",
    "Sensitivity",
    "Window",
    "as_function",
    "choose",
    "core",
    "cross_validate",
    "dense_front",
    "fit",
    "fit_many",
    "fit_table",
    "from_function",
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
    "profile",
    "reference_point",
    "robust_front",
    "robustness",
    "save",
    "sensitivity",
    "space_filling",
    "suggest",
    "use_devices",
    "window",
]
