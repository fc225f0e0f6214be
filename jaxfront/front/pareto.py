"""The Pareto front of any JAX function."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxfront.core.encoding import Encoding, decode
from jaxfront.execution.precision import choose_precision, computing
from jaxfront.execution.tiling import map_rows
from jaxfront.fitting.options import Kinds
from jaxfront.front.front import Front
from jaxfront.front.search import search_front
from jaxfront.front.spacing import front_rows
from jaxfront.interface.arguments import Directions, count
from jaxfront.interface.sizes import MAX_FRONT
from jaxfront.space.names import maximize_flags
from jaxfront.space.region import make_region
from jaxfront.space.space import default_names, space_of


def pareto_front(
    f: Callable[[Array], ArrayLike | Sequence[ArrayLike]],
    bounds: Kinds,
    *,
    size: int = 1000,
    maximize: Directions = False,
    seed: int = 0,
) -> Front:
    """The dense front of `f`, a differentiable JAX function from one point (d,) to its objectives (m,).

    `bounds` is one (low, high), or one kind such as `Integer`, per parameter. Points where `f` is not finite are
    left out. `f` is compiled anew on each call, so a change to what it reads always counts.

    >>> front = pareto_front(lambda x: jnp.stack([x[0] ** 2, (x[0] - 1) ** 2]), [(-1, 2)], size=5)
    >>> abs(front.x[:, 0].round(1))
    array([0. , 0.2, 0.5, 0.8, 1. ])
    """
    space = space_of(bounds)
    size = count(size, "size", MAX_FRONT)
    precision = choose_precision()

    def objectives(point: Array) -> Array:
        return jnp.atleast_1d(jnp.asarray(f(point), point.dtype))

    try:
        with computing(precision):
            shape = jax.eval_shape(objectives, np.zeros(len(space.names), precision)).shape
    except jax.errors.JAXTypeError as error:
        raise ValueError(
            "f cannot be traced by JAX. Write it with jax.numpy, or use optimize for a black box."
        ) from error
    if len(shape) != 1:
        raise ValueError(f"f returns shape {shape} for one point; expected (m,), one value for each objective.")
    names = default_names("y", shape[0])
    maximized = np.array(maximize_flags(maximize, [*names]))
    sign = np.where(maximized, -1, 1).astype(precision)

    def problem(encoding: Encoding, x: Array) -> tuple[Array, Array]:
        return sign * jax.vmap(objectives)(decode(encoding, x)), x[:, :0]

    region = make_region(space)
    settings = region.listed
    if settings is None:
        traced = jax.tree_util.Partial(problem, space.encoding)
        no_starts = np.empty((0, len(space.encoding.source)))
        settings = search_front(
            traced, region, no_starts, size=size, seed=seed, precision=precision, entries=1, resolution=np.zeros(shape)
        )
    y = map_rows(_apply, jax.tree_util.Partial(jax.vmap(objectives)), settings, precision=precision)
    rows = front_rows(np.where(np.isfinite(y), sign * y, np.nan), size)
    if not len(rows):
        raise ValueError("f is not finite at any of the points tried inside bounds.")
    return Front(
        space=space,
        objectives=names,
        maximize=maximized,
        settings=settings[rows],
        y=y[rows],
        std=np.zeros_like(y[rows]),
        supported=np.ones(len(rows), bool),
        region=region,
    )


def _apply(function: Callable[[Array], Array], x: Array) -> Array:
    return function(x)
