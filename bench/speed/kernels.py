"""The kernel that does the work of each task in `core`, under a plain `jit`, on a small model and a large one."""

from functools import partial

import numpy as np

from bench.harness import Row, Work
from bench.speed.common import SIZES, Case
from bench.speed.hypervolume import sets

NAMES = (
    *("log_marginal_likelihood with gradient", "collapsed_bound with gradient", "posterior_mean", "posterior_variance"),
    *("neighbourhood_means", "direct_means", "is_nondominated", "hypervolume with gradient", "refine", "path_values"),
    "log_ehvi",
)


def work(name: str, case: Case) -> Work:
    """As many query points as rows. Sets of points and boxes have 2 objectives if small and 3 if large."""
    import jax

    from jaxfront import core
    from jaxfront.experiments.boxes import undominated_boxes

    jax.config.update("jax_enable_x64", True)
    rng, (x, y), n, d = np.random.default_rng(0), case.data(), case.rows, case.d
    x, front = case.unit(x), sets(1, n, min(d, 3))[0]
    ref, offsets = np.full(front.shape[1], 1.1), 0.025 * rng.standard_normal((2000, d))
    hyper, rows = core.Hyper(np.zeros(d), 0.0, -4.0, 0.0), core.Rows(x, y[:, 0], np.zeros(n), np.ones(n, bool))
    process = core.Posterior(core.SE, np.ones(d), 1.0, 0.0, x, y[:, 0], np.tril(rng.random((n, n))) / n**2)

    def refine(process: core.Posterior, starts: core.Starts, walls: core.Walls) -> object:
        return core.refine(lambda x: (core.posterior_mean(process, x)[:, None], x[:, :0]), starts, walls, 1.0, 30)

    def arguments() -> tuple:
        match name.split()[0]:
            case "log_marginal_likelihood":
                return hyper, rows, core.SE
            case "collapsed_bound":
                blocks = jax.tree.map(lambda a: np.stack([a] * 10), rows)
                return hyper, blocks, core.Inducing(x[::2], rows.mask[::2]), core.MATERN52
            case "neighbourhood_means":
                return process, core.Neighbourhood(offsets, core.product_factor(process, offsets)), x
            case "direct_means":
                return process, x[:, None] + offsets
            case "is_nondominated":
                return (front,)
            case "hypervolume":
                return front, ref
            case "refine":
                starts = core.Starts(x, y[:, :1], 0 * x, 0 * x + 1, np.full(n, 0.1))
                return process, starts, core.Walls(x[:0], y[:0, 0], rows.mask[:0])
            case "path_values":
                return process, core.Paths(offsets[:256], rng.random((200, 2, 256)), rng.random((200, n))), x
            case "log_ehvi":
                return front, front / 10, undominated_boxes(front, ref, limit=4096)
        return process, x

    kernel = refine if name == "refine" else getattr(core, name.split()[0])
    program, placed = jax.jit(jax.value_and_grad(kernel) if "gradient" in name else kernel), jax.device_put(arguments())
    return Work(lambda: jax.block_until_ready(program(*placed)), id)


ROWS = [
    Row(f"Kernel: {name}, {size}", None, partial(work, name, case), {}, np.allclose)
    for name in NAMES
    for size, case in SIZES.items()
]
