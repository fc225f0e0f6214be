"""The Pareto front of any JAX function."""

from jaxfront.fitting.function import from_function
from jaxfront.fitting.options import Kinds
from jaxfront.fitting.tracing import UserFunction
from jaxfront.front.dense import dense_front
from jaxfront.front.front import Front
from jaxfront.interface.arguments import Directions


def pareto_front(
    f: UserFunction, bounds: Kinds, *, size: int = 1000, maximize: Directions = False, seed: int = 0
) -> Front:
    """The dense front of `f`, a differentiable JAX function from one point (d,) to its objectives (m,).

    `f` and `bounds` are as for `from_function`. Points where `f` is not finite are left out. A change to what `f` reads
    always counts, and without one it is not compiled again.

    >>> front = pareto_front(lambda x: (x[0] ** 2, (x[0] - 1) ** 2), [(-1, 2)], size=5)
    >>> abs(front.x[:, 0].round(1))
    array([0. , 0.2, 0.5, 0.8, 1. ])
    """
    return dense_front(from_function(f, bounds, maximize=maximize), size=size, region="bounds", seed=seed)
