"""From a table of evaluations to a dense, denoised Pareto front and a decision."""

from jaxfront import core, problems
from jaxfront.analysis.fit import fit
from jaxfront.analysis.front import Front, dense_front, measured_front, pareto_front
from jaxfront.analysis.function import as_function
from jaxfront.analysis.hypervolume import hypervolume, is_nondominated, reference_point
from jaxfront.analysis.model import Model
from jaxfront.analysis.predict import Prediction, predict, predict_mean
from jaxfront.analysis.robustness import Robustness, robustness
from jaxfront.analysis.spaces.constraints import AtLeast, AtMost, Linear
from jaxfront.analysis.spaces.parameters import Categorical, Integer, Levels, Real
from jaxfront.analysis.validation import CrossValidation, cross_validate
from jaxfront.execution.devices import use_devices
from jaxfront.storage import load, save

__all__ = [
    "AtLeast",
    "AtMost",
    "Categorical",
    "CrossValidation",
    "Front",
    "Integer",
    "Levels",
    "Linear",
    "Model",
    "Prediction",
    "Real",
    "Robustness",
    "as_function",
    "core",
    "cross_validate",
    "dense_front",
    "fit",
    "hypervolume",
    "is_nondominated",
    "load",
    "measured_front",
    "pareto_front",
    "predict",
    "predict_mean",
    "problems",
    "reference_point",
    "robustness",
    "save",
    "use_devices",
]
