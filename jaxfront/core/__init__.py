"""Pure JAX kernels, for your own `jit`, `vmap` and `grad`.

Shapes are fixed, the dtype follows the input, nothing is validated, and failure leaves as NaN or a status.
"""

from jaxfront.core.covariance import MATERN52, SE, correlation, pivoted_cholesky
from jaxfront.core.dominance import dominates, is_nondominated
from jaxfront.core.hypervolume import hypervolume
from jaxfront.core.likelihood import Hyper, Rows, exact_posterior, log_marginal_likelihood, solve
from jaxfront.core.minimize import CONVERGED, FAILED, OUT_OF_STEPS, Evaluation, minimize
from jaxfront.core.neighbourhood import (
    Neighbourhood,
    direct_means,
    neighbourhood_means,
    product_factor,
    skeleton,
    steadiness,
)
from jaxfront.core.posterior import Posterior, posterior_covariance, posterior_mean, posterior_variance
from jaxfront.core.refinement import Starts, Walls, refine
from jaxfront.core.sparse import Inducing, collapsed_bound, sparse_posterior
from jaxfront.core.training import Prior, Training, train_exact, train_sparse

__all__ = [
    "CONVERGED",
    "FAILED",
    "MATERN52",
    "OUT_OF_STEPS",
    "SE",
    "Evaluation",
    "Hyper",
    "Inducing",
    "Neighbourhood",
    "Posterior",
    "Prior",
    "Rows",
    "Starts",
    "Training",
    "Walls",
    "collapsed_bound",
    "correlation",
    "direct_means",
    "dominates",
    "exact_posterior",
    "hypervolume",
    "is_nondominated",
    "log_marginal_likelihood",
    "minimize",
    "neighbourhood_means",
    "pivoted_cholesky",
    "posterior_covariance",
    "posterior_mean",
    "posterior_variance",
    "product_factor",
    "refine",
    "skeleton",
    "solve",
    "sparse_posterior",
    "steadiness",
    "train_exact",
    "train_sparse",
]
