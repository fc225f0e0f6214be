"""Pure JAX kernels, for your own `jit`, `vmap` and `grad`.

Shapes are fixed, the dtype follows the input, nothing is validated, and failure leaves as NaN or a status.
"""

from jaxfront.core.acquisition import Boxes, log_ehvi, log_parego, log_sms_ego
from jaxfront.core.covariance import MATERN52, SE, correlation, pivoted_cholesky
from jaxfront.core.dominance import dominates, is_nondominated
from jaxfront.core.fit import fit
from jaxfront.core.function import ModelFunction
from jaxfront.core.hypervolume import hypervolume
from jaxfront.core.interpolation import skeleton
from jaxfront.core.likelihood import Hyper, Rows, exact_posterior, log_marginal_likelihood, solve
from jaxfront.core.minimize import CONVERGED, FAILED, OUT_OF_STEPS, Evaluation, minimize
from jaxfront.core.neighbourhood import (
    Neighbourhood,
    direct_means,
    neighbourhood_means,
    product_factor,
)
from jaxfront.core.pareto import front
from jaxfront.core.paths import Conditioning, Paths, Spectrum, conditioning, draw_paths, path_values, spectrum
from jaxfront.core.posterior import Posterior, posterior_covariance, posterior_mean, posterior_variance
from jaxfront.core.refinement import Starts, Walls, refine
from jaxfront.core.robustness import robustness
from jaxfront.core.sparse import Inducing, collapsed_bound, sparse_posterior
from jaxfront.core.steadiness import Steadiness, steadiness
from jaxfront.core.training import Prior, Training, train_exact, train_sparse

__all__ = [
    "CONVERGED",
    "FAILED",
    "MATERN52",
    "OUT_OF_STEPS",
    "SE",
    "Boxes",
    "Conditioning",
    "Evaluation",
    "Hyper",
    "Inducing",
    "ModelFunction",
    "Neighbourhood",
    "Paths",
    "Posterior",
    "Prior",
    "Rows",
    "Spectrum",
    "Starts",
    "Steadiness",
    "Training",
    "Walls",
    "collapsed_bound",
    "conditioning",
    "correlation",
    "direct_means",
    "dominates",
    "draw_paths",
    "exact_posterior",
    "fit",
    "front",
    "hypervolume",
    "is_nondominated",
    "log_ehvi",
    "log_marginal_likelihood",
    "log_parego",
    "log_sms_ego",
    "minimize",
    "neighbourhood_means",
    "path_values",
    "pivoted_cholesky",
    "posterior_covariance",
    "posterior_mean",
    "posterior_variance",
    "product_factor",
    "refine",
    "robustness",
    "skeleton",
    "solve",
    "sparse_posterior",
    "spectrum",
    "steadiness",
    "train_exact",
    "train_sparse",
]
