"""Trace a user's JAX function of one setting, whatever it returns and whichever float it was written for."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from numbers import Number
from typing import NamedTuple
from weakref import WeakValueDictionary

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal

from jaxfront.core.traced import Traced
from jaxfront.execution.precision import choose_precision, computing
from jaxfront.interface.arguments import UNDER_A_TRACE
from jaxfront.interface.sizes import MAX_OUTPUTS, within

UserFunction = Callable[[Array], object]

# By what they compute. Compiled programs are kept by a `Traced`, so a function that is traced again reuses them.
_KNOWN: WeakValueDictionary[bytes, Traced] = WeakValueDictionary()
_ADVICE = "For a black box, use optimize, or fit a table of its values."


class Tracing(NamedTuple):
    """A function with k results."""

    function: Traced
    size: int  # k
    names: tuple[str, ...] | None  # (k,) if the function returns them by name


class _BadResult(Exception):
    """The function ran, but returned something other than numbers."""


def trace(function: UserFunction, parameters: int, what: str) -> Tracing:
    """`function` of an array (`parameters`,), with all that it reads as it is now. `what` names it in an error."""
    if not callable(function):
        raise TypeError(f"{what} is a {type(function).__name__}; expected a function of one point.")
    try:
        try:
            return _traced(function, parameters, choose_precision())
        except TypeError:
            # Convolutions and loops over float32 weights refuse a float64 input.
            return _traced(function, parameters, "float32")
    except _BadResult as error:
        raise ValueError(f"{what} {error}") from None
    except jax.errors.JAXTypeError as error:
        raise ValueError(
            f"{what} cannot be traced by JAX. Use jax.numpy in place of math and numpy, and jnp.where in place of "
            f"`if`, `min` and `max`. {_ADVICE}"
        ) from error
    except (TypeError, ValueError, LookupError, AttributeError) as error:
        raise ValueError(
            f"{what} failed on one point, a JAX array of shape ({parameters},), with {type(error).__name__}: {error}"
        ) from error


def _traced(function: UserFunction, parameters: int, dtype: str) -> Tracing:
    names = None

    def results(point: Array) -> Array:
        nonlocal names
        returned = function(point)
        if hasattr(returned, "_asdict"):
            returned = returned._asdict()
        if isinstance(returned, Mapping):
            names = tuple(map(str, returned))
        return _as_vector(returned).astype(dtype)

    point = jax.ShapeDtypeStruct((parameters,), dtype)
    with computing(dtype):
        values = _frozen(results, point)
        (count,) = jax.eval_shape(values, point)[0].shape
        linearised = _linearised(values, point, count)
        fingerprint = _fingerprint(lambda x: (values(x), linearised(x)), point)
    traced = Traced(values, linearised, dtype)
    if fingerprint is not None:
        traced = _KNOWN.setdefault(fingerprint, traced)
    return Tracing(function=traced, size=count, names=names)


def _fingerprint(function: Callable[[Array], object], point: jax.ShapeDtypeStruct) -> bytes | None:
    """A digest of all that `function` computes; None if it calls back to Python, which no text can show."""
    text = jax.jit(function).lower(point).as_text()
    if "callback" in text:
        return None
    digest = hashlib.sha256(text.encode())
    # JAX may pass a large constant as an argument, and then the text lacks its values.
    for constant in _constants(jax.make_jaxpr(function)(point)):
        is_key = jax.dtypes.issubdtype(jax.typeof(constant).dtype, jax.dtypes.prng_key)
        digest.update(np.asarray(jax.random.key_data(constant) if is_key else constant).tobytes())
    return digest.digest()


def _constants(program: ClosedJaxpr | Jaxpr) -> Iterator[Array]:
    """Every array that `program` holds, also in the programs that it calls."""
    yield from getattr(program, "consts", ())
    for equation in program.eqns:
        yield from (operand.val for operand in equation.invars if isinstance(operand, Literal))
        for option in jax.tree.leaves(equation.params):
            if isinstance(option, ClosedJaxpr | Jaxpr):
                yield from _constants(option)


def _as_vector(returned: object) -> Array:
    """(k,) from a number, an array (k,), or a sequence or mapping of numbers."""
    if isinstance(returned, Mapping):
        returned = list(returned.values())
    expected = "expected one number for each objective: an array (m,), a tuple, or a dict by name."
    parts = returned if isinstance(returned, list | tuple) else [returned]
    if not all(isinstance(part, Array | np.ndarray | np.generic | Number) for part in parts):
        raise _BadResult(f"returns {', '.join(type(part).__name__ for part in parts)}; {expected}")
    arrays = [jnp.asarray(part) for part in parts]
    is_vector = parts is not returned and arrays[0].ndim == 1 and arrays[0].size > 0
    if not is_vector and {array.size for array in arrays} != {1}:
        shapes = " and ".join(str(array.shape) for array in arrays) or "(0,)"
        raise _BadResult(f"returns shape {shapes} for one point; {expected}")
    vector = jnp.concatenate([array.ravel() for array in arrays])
    if jnp.iscomplexobj(vector):
        raise _BadResult(f"returns complex numbers; {expected}")
    within(len(vector), MAX_OUTPUTS, "results", "Return the objectives of one point.")
    return vector


def _frozen(function: Callable[[Array], object], point: jax.ShapeDtypeStruct) -> Callable[[Array], list[Array]]:
    """`function` as a program that runs no Python, with its own copy of each NumPy array that it reads."""
    program = jax.make_jaxpr(function)(point)
    if any(isinstance(value, jax.core.Tracer) for value in program.consts):
        raise _BadResult(f"reads a value that is traced by JAX. {UNDER_A_TRACE}")
    constants = [value if isinstance(value, Array) else np.array(value) for value in program.consts]
    return lambda x: jax.core.eval_jaxpr(program.jaxpr, constants, x)


def _linearised(
    values: Callable[[Array], list[Array]], point: jax.ShapeDtypeStruct, count: int
) -> Callable[[Array], list[Array]]:
    """The `count` results and their Jacobian, in the cheaper of the modes that the function has."""

    def twice(x: Array) -> tuple[Array, Array]:
        (y,) = values(x)
        return y, y

    def in_mode(mode: Callable[..., Callable[[Array], tuple[Array, Array]]]) -> Callable[[Array], list[Array]]:
        program = _frozen(lambda x: mode(twice, has_aux=True)(x)[::-1], point)
        # The forward mode of a `custom_vjp` is refused only here.
        jax.jit(program).lower(point)
        return program

    cheaper, other = (jax.jacfwd, jax.jacrev) if point.size <= count else (jax.jacrev, jax.jacfwd)
    try:
        return in_mode(cheaper)
    except (TypeError, ValueError, NotImplementedError):
        try:
            return in_mode(other)
        except (TypeError, ValueError, NotImplementedError) as error:
            raise _BadResult(f"has no derivative, which a search needs: {error} {_ADVICE}") from error
