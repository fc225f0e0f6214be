"""A model as a JAX function, for the user's own `jit`, `vmap` and `grad`."""

import numpy as np

from jaxfront.core.function import ModelFunction
from jaxfront.core.minimize import CONVERGED, OUT_OF_STEPS
from jaxfront.execution.precision import cast
from jaxfront.model.model import Model, checked_model


def as_function(model: Model) -> ModelFunction:
    """The model's traceable `.mean(x)` and `.variance(x)`. They raise rather than round float64 to float32.

    >>> import jax
    >>> import jax.numpy as jnp
    >>> from jaxfront import fit
    >>> x = np.linspace(0, 1, 10)
    >>> f = as_function(fit(x, 3 * x))
    >>> with jax.enable_x64(True):
    ...     print(f"{jax.grad(lambda point: f.mean(point)[0])(jnp.array([0.5]))[0]:.2f}")
    3.00
    """
    surrogate = cast(checked_model(model).surrogate, model.precision)
    status = np.array([CONVERGED if output.converged else OUT_OF_STEPS for output in model.outputs], np.int32)
    return ModelFunction(surrogate=surrogate, status=status, precision=model.precision)
