"""From a table of evaluations to a dense, denoised Pareto front and a decision."""

from jaxfront import core, plot, problems
from jaxfront.analysis.batch import Batch
from jaxfront.analysis.choice import Choice
from jaxfront.analysis.choose import choose
from jaxfront.analysis.fit import fit, fit_many
from jaxfront.analysis.front import Front, dense_front, measured_front
from jaxfront.analysis.function import as_function
from jaxfront.analysis.hypervolume import hypervolume, is_nondominated, reference_point
from jaxfront.analysis.model import Model
from jaxfront.analysis.optimize import optimize
from jaxfront.analysis.pareto import pareto_front
from jaxfront.analysis.perturbed import Perturbed, perturbed
from jaxfront.analysis.predict import Prediction, predict, predict_mean
from jaxfront.analysis.robust_front import RobustFront, robust_front
from jaxfront.analysis.robustness import Robustness, robustness
from jaxfront.analysis.sensitivity import Sensitivity, sensitivity
from jaxfront.analysis.spaces.constraints import AtLeast, AtMost, Linear
from jaxfront.analysis.spaces.parameters import Categorical, Integer, Levels, Real
from jaxfront.analysis.suggest import suggest
from jaxfront.analysis.suggesting.optimization import Optimization
from jaxfront.analysis.suggesting.untried import space_filling
from jaxfront.analysis.uncertainty import FrontUncertainty, front_uncertainty
from jaxfront.analysis.validation import CrossValidation, cross_validate
from jaxfront.execution.devices import use_devices
from jaxfront.storage import load, save
from jaxfront.tables.fit import fit_table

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
