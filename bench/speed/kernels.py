"""The kernel that does the work of each task in `core`, under a plain `jit`: 500 rows, as many points, 6 parameters."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench.harness import Row, Work
from bench.speed.common import SIZES
from bench.speed.hypervolume import sets

CASE = SIZES["large"]
NAMES = (
    "robustness",
    "log_marginal_likelihood with gradient",
    "collapsed_bound with gradient",
    "posterior_mean",
    "posterior_variance",
    "neighbourhood_means",
    "is_nondominated",
    "hypervolume with gradient",
    "path_values",
    "log_ehvi",
)


def argument_makers() -> dict[str, Callable[[], tuple[Any, ...]]]:
    """For each kernel, what makes its arguments. Sets of points and boxes have 3 objectives."""
    import jax

    import jaxfront as jf
    from jaxfront import core
    from jaxfront.experiments.boxes import undominated_boxes

    rng = np.random.default_rng(0)
    n = CASE.rows
    x, y = CASE.data()
    front = sets(1, n, 3)[0]
    ref = np.full(3, 1.1)
    offsets = 0.025 * rng.standard_normal((2000, CASE.d))
    hyper = core.Hyper(np.zeros(CASE.d), 0.0, -4.0, 0.0)
    rows = core.Rows(x=x, y=y[:, 0], noise=np.zeros(n), mask=np.ones(n, bool))
    blocks = jax.tree.map(lambda part: np.stack([part] * 10), rows)
    paths = core.Paths(offsets[:256], rng.random((200, 2, 256)), rng.random((200, n)))
    process = core.Posterior(
        kernel=core.SE,
        lengthscale=np.ones(CASE.d),
        variance=1.0,
        constant=0.0,
        centres=x,
        weights=y[:, 0],
        root=np.tril(rng.random((n, n))) / n**2,
    )
    return {
        "robustness": lambda: (jf.as_function(CASE.model()), x, offsets, 0.05),
        "log_marginal_likelihood": lambda: (hyper, rows, core.SE),
        "collapsed_bound": lambda: (hyper, blocks, core.Inducing(x[::2], rows.mask[::2]), core.MATERN52),
        "posterior_mean": lambda: (process, x),
        "posterior_variance": lambda: (process, x),
        "neighbourhood_means": lambda: (process, core.Neighbourhood(offsets, core.product_factor(process, offsets)), x),
        "is_nondominated": lambda: (front,),
        "hypervolume": lambda: (front, ref),
        "path_values": lambda: (process, paths, x),
        "log_ehvi": lambda: (front, front / 10, undominated_boxes(front, ref, limit=4096)),
    }


def work(name: str) -> Work:
    import jax

    from jaxfront import core

    jax.config.update("jax_enable_x64", True)
    kernel_name, _, gradient = name.partition(" with ")
    kernel = getattr(core, kernel_name)
    program = jax.jit(jax.value_and_grad(kernel) if gradient else kernel)
    arguments = jax.device_put(argument_makers()[kernel_name]())

    def answer(result: Any) -> None:
        """No peer has these kernels. The tests check their values."""
        if any(np.isnan(part).any() for part in jax.tree.leaves(result)):
            raise ArithmeticError(f"{name} gave NaN.")

    return Work(lambda: jax.block_until_ready(program(*arguments)), answer)


ROWS = [
    Row(name=f"Kernel: {name}", target=None, ours=partial(work, name), peers={}, agree=np.allclose) for name in NAMES
]
