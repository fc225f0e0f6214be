"""The robustness of any function's settings, as one traceable call."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import sequential_vmap
from jax.custom_derivatives import SymbolicZero
from jax.typing import ArrayLike

from jaxfront.core.around import Path, around, stage_count
from jaxfront.core.blocks import map_blocks
from jaxfront.core.encoding import encode
from jaxfront.core.formula import Formula
from jaxfront.core.function import ModelFunction
from jaxfront.core.interpolation import skeleton_stages
from jaxfront.core.neighbourhood import has_product_form
from jaxfront.core.offsets import Offsets
from jaxfront.core.promotion import usual_promotion
from jaxfront.core.steadiness import Steadiness, root, steadiness
from jaxfront.core.surrogate import Surrogate

_TILE = 2**19  # changes of one objective that are held at a time

_Arguments = tuple[ModelFunction, Array, Array, Array]


@usual_promotion()
def robustness(f: Callable[[Array], Array], x: ArrayLike, offsets: ArrayLike, tolerance: ArrayLike) -> Steadiness:
    """How little `f` changes when each setting in `x` is moved by the `offsets`. All are in the caller's units.

    A model from `fit` or `as_function` takes the fast sums of `jaxfront.robustness`, with their accuracy. Derivatives
    are always those of the definition, which evaluates `f` at every offset.

    Args:
        f: any traceable function from (d,) to (m,). If it has a method `variance` of the same shapes, as a fitted
            model does, that uncertainty widens the tolerance and lowers the confidence.
        x: settings (..., d).
        offsets: (S, d) a sample of the errors with which a setting is made. They are added, also on a log scale.
        tolerance: (m,) or one for all: the change in each objective that starts to matter. Where it is 0 and `f`
            has no variance, that objective is left out.

    >>> offsets = jnp.array([[-0.1], [0.1]])
    >>> found = robustness(lambda x: x**2, jnp.array([[0.0], [1.0]]), offsets, tolerance=0.1)
    >>> [round(float(score), 2) for score in found.score]
    [1.0, 0.14]
    """
    x = jnp.asarray(x)
    x = x.astype(jnp.result_type(x, 0.0))
    offsets = jnp.asarray(offsets, x.dtype)
    if offsets.ndim != 2 or x.shape[-1:] != offsets.shape[1:]:
        raise ValueError(f"x has shape {x.shape} and offsets {offsets.shape}; expected (..., d) and (S, d).")
    has_sums = isinstance(f, ModelFunction) and f.surrogate.posteriors and x.size
    engine = _of_model if has_sums else _by_definition
    found = engine(f, x.reshape(-1, x.shape[-1]), offsets, jnp.asarray(tolerance))
    return jax.tree.map(lambda part: part.reshape(x.shape[:-1] + part.shape[1:]), found)


def _by_definition(f: Callable[[Array], Array], x: Array, offsets: Array, tolerance: Array) -> Steadiness:
    def objectives(setting: Array) -> Array:
        return jnp.atleast_1d(jnp.asarray(f(setting)))

    def at_one(setting: Array) -> Steadiness:
        centre = objectives(setting)
        changes = jax.vmap(objectives)(setting + offsets).reshape(len(offsets), -1) - centre
        variance = f.variance(setting) if hasattr(f, "variance") else 0
        std = root(_for_each(variance, centre))
        found = steadiness([change[None] for change in changes.T], std[None], _for_each(tolerance, centre))
        return jax.tree.map(lambda part: part[0], found)

    # One neighbourhood at a time bounds the memory, also under a gradient.
    return lax.map(jax.checkpoint(at_one, prevent_cse=False), x)


def _for_each(amount: ArrayLike, objectives: Array) -> Array:
    """(m,) `amount` for each of the `objectives` (m,), in their float."""
    return jnp.broadcast_to(jnp.asarray(amount, jnp.result_type(objectives, 0.0)), objectives.shape)


# Under a plain vmap each member of a batch would take every branch: both sums, the link and the fallback.
@jax.custom_jvp
@sequential_vmap
def _of_model(f: ModelFunction, x: Array, offsets: Array, tolerance: Array) -> Steadiness:
    encoding = f.surrogate.encoding
    moves = jnp.any(offsets != 0, axis=0)[encoding.source]
    # On a log scale, or between labels, an offset moves each point's features by another amount.
    unshared = jnp.any(moves & (encoding.log | (encoding.level >= 0)))
    return lax.cond(unshared, _by_definition, _by_sums, f, x, offsets, tolerance)


def _of_model_jvp(primals: _Arguments, tangents: _Arguments) -> tuple[Steadiness, Steadiness]:
    leaves, structure = jax.tree.flatten(primals)
    # A tangent of zero would still meet the infinite limits of a link, and give NaN.
    moving = {i: part for i, part in enumerate(jax.tree.leaves(tangents)) if not isinstance(part, SymbolicZero)}

    def of_moving(values: dict[int, Array]) -> Steadiness:
        return _by_definition(*jax.tree.unflatten(structure, [values.get(i, leaf) for i, leaf in enumerate(leaves)]))

    found: tuple[Steadiness, Steadiness] = jax.jvp(of_moving, ({i: leaves[i] for i in moving},), (moving,))
    return found


_of_model.defjvp(_of_model_jvp, symbolic_zeros=True)


def _by_sums(f: ModelFunction, x: Array, offsets: Array, tolerance: Array) -> Steadiness:
    encoding = f.surrogate.encoding
    constant = encoding.span == 0
    shifts = jnp.where(constant, 0, offsets[:, encoding.source] / jnp.where(constant, 1, encoding.span))
    shifts = shifts.astype(f.precision)
    features = encode(encoding, x.astype(f.precision))
    sums = around(f.surrogate, Offsets(shift=shifts), _paths(f.surrogate, features, shifts))

    def at_some(rows: tuple[Array, Array]) -> Steadiness:
        std = root(f.variance(rows[0]))
        return sums.steadiness(rows[1], std, _for_each(tolerance, std[0]))

    return map_blocks(at_some, (x, features), _TILE // sums.entries)


def _paths(surrogate: Surrogate, x: Array, shifts: Array) -> dict[int, Path]:
    """Each modelled objective's path for features `x` (q, D), by its position."""
    paths = {}
    for j, source in enumerate(surrogate.sources):
        if isinstance(source, Formula):
            continue
        posterior = surrogate.posteriors[source]
        count = stage_count(len(x) * len(shifts) * len(posterior.weights), len(shifts))
        paths[j] = Path(
            posterior=posterior,
            link=surrogate.links[source],
            product=has_product_form(posterior, x, shifts, x.dtype),
            stages=skeleton_stages(shifts / posterior.lengthscale, posterior.kernel, stages=count) if count else None,
        )
    return paths
