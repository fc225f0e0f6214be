"""Which float a model uses, and the scope in which JAX honours it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import jax
import numpy as np
from jax.typing import ArrayLike

from jaxfront.core.promotion import usual_promotion

Tree = TypeVar("Tree")


def choose_precision(precision: str = "auto") -> str:
    """The name of the float to use. "auto" is float64 except on a TPU, which has none."""
    if precision not in ("auto", "float64", "float32"):
        raise ValueError(f"precision is {precision!r}; expected 'auto', 'float64' or 'float32'.")
    if precision == "auto":
        return "float32" if jax.default_backend() == "tpu" else "float64"
    return precision


@contextmanager
def computing(precision: str) -> Iterator[None]:
    """Run JAX at `precision` in this thread, whatever the caller's settings, mesh and trace, and restore those."""
    with (
        jax.core.eval_context(),
        jax.disable_jit(False),
        jax.enable_x64(precision == "float64"),
        usual_promotion(),
        jax.set_mesh(None),
    ):
        yield


def cast(tree: Tree, precision: str) -> Tree:
    """`tree` with its host floats as arrays of `precision`, and its host integers as int32.

    Python numbers become arrays too, because JAX would compile once for them and once more for arrays.
    """
    targets = {"f": np.dtype(precision), "i": np.dtype(np.int32)}

    def convert(leaf: ArrayLike) -> jax.Array | np.ndarray:
        if isinstance(leaf, jax.Array):
            return leaf
        array = np.asarray(leaf)
        return array.astype(targets.get(array.dtype.kind, array.dtype), copy=False)

    return jax.tree.map(convert, tree)


def to_host(array: ArrayLike) -> np.ndarray:
    """`array` in NumPy, with float64 floats."""
    host = np.asarray(array)
    return host.astype(np.float64) if host.dtype == np.float32 else host
