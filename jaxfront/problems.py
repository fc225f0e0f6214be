"""Standard test problems, as JAX functions with bounds and reference points. All are minimised."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

# A NumPy or a JAX array: each formula takes the module `xp` that goes with it.
Array = Any
Objectives = Callable[[ModuleType, Array, int], list[Array]]  # from xp, x (..., d) and m to m arrays (...)
Bounds = tuple[tuple[float, float], ...]


@dataclass(frozen=True, repr=False)
class Problem:
    """A function from x (..., d) to objectives (..., m). Equal problems share their compiled code.

    A JAX array gives a JAX array, under `jit`, `vmap` and `grad` too. Anything else gives NumPy in float64.

    >>> problem = zdt1(2)
    >>> problem
    Problem(ZDT1, 2 parameters, 2 objectives)
    >>> problem([0.25, 0.0])
    array([0.25, 0.5 ])
    """

    name: str
    _formula: Objectives
    _bounds: Bounds
    _ref: tuple[float, ...]
    hypervolume: float | None = field(default=None, compare=False)  # of the true front at `ref`, if known

    @property
    def bounds(self) -> np.ndarray:
        """One (low, high) per parameter, (d, 2)."""
        return np.array(self._bounds, dtype=float)

    @property
    def ref(self) -> np.ndarray:
        """The customary reference point, (m,)."""
        return np.array(self._ref, dtype=float)

    def __call__(self, x: ArrayLike) -> Array:
        xp: ModuleType = jnp
        if not isinstance(x, jax.Array):
            xp = np
            x = np.asarray(x, dtype=float)
        d = len(self._bounds)
        if x.shape[-1:] != (d,):
            raise ValueError(f"x has shape {x.shape}, but this {self.name} takes points of shape (..., {d}).")
        return xp.stack(self._formula(xp, x, len(self._ref)), axis=-1)

    def __repr__(self) -> str:
        return f"Problem({self.name}, {len(self._bounds)} parameters, {len(self._ref)} objectives)"


def mop2(d: int = 2) -> Problem:
    """f₁,₂ = 1 − exp(−Σᵢ (xᵢ ∓ 1/√d)²) on [−2, 2]ᵈ. The front is concave, and the same for every d."""
    volume = math.exp(-4) + math.sqrt(2 * math.pi) * math.exp(-2) * math.erf(math.sqrt(2))
    return Problem(name="MOP2", _formula=_mop2, _bounds=_cube(-2, 2, d, at_least=1), _ref=(1, 1), hypervolume=volume)


def zdt1(d: int = 30) -> Problem:
    """A convex front, reached where every parameter but the first is 0."""
    return _zdt("ZDT1", _zdt1, d, hypervolume=1.21 - 1 / 3)


def zdt2(d: int = 30) -> Problem:
    """A concave front, reached where every parameter but the first is 0."""
    return _zdt("ZDT2", _zdt2, d, hypervolume=1.21 - 2 / 3)


def zdt3(d: int = 30) -> Problem:
    """A front in five pieces. Its hypervolume is a numerical integral."""
    return _zdt("ZDT3", _zdt3, d, hypervolume=1.331763)


def dtlz2(d: int = 6, m: int = 3) -> Problem:
    """The front is the unit sphere's positive part, reached where the last d − m + 1 parameters are ½."""
    bounds = _dtlz_bounds(d, m)
    ball = math.pi ** (m / 2) / math.gamma(m / 2 + 1)
    return Problem(name="DTLZ2", _formula=_dtlz2, _bounds=bounds, _ref=(1.1,) * m, hypervolume=1.1**m - ball / 2**m)


def dtlz7(d: int = 6, m: int = 3) -> Problem:
    """A front in 2^(m − 1) pieces, reached where the last d − m + 1 parameters are 0."""
    ref = (1.1,) * (m - 1) + (2.2 * m,)
    return Problem(name="DTLZ7", _formula=_dtlz7, _bounds=_dtlz_bounds(d, m), _ref=ref)


def kursawe() -> Problem:
    """Three parameters, many local optima, and a front of three pieces and one lone point."""
    return Problem(name="Kursawe", _formula=_kursawe, _bounds=((-5, 5),) * 3, _ref=(-14, 1))


def branin_currin() -> Problem:
    """Branin's and Currin's functions on the unit square. Its hypervolume is a numerical estimate."""
    square = ((0, 1),) * 2
    return Problem(name="Branin-Currin", _formula=_branin_currin, _bounds=square, _ref=(18, 6), hypervolume=59.407)


def _zdt(name: str, formula: Objectives, d: int, *, hypervolume: float) -> Problem:
    bounds = _cube(0, 1, d, at_least=2)
    return Problem(name=name, _formula=formula, _bounds=bounds, _ref=(1.1, 1.1), hypervolume=hypervolume)


def _cube(low: float, high: float, d: int, *, at_least: int) -> Bounds:
    if d < at_least:
        raise ValueError(f"d is {d}, but this problem needs at least {at_least} parameters.")
    return ((low, high),) * d


def _dtlz_bounds(d: int, m: int) -> Bounds:
    if m < 2:
        raise ValueError(f"m is {m}, but this problem needs at least 2 objectives.")
    return _cube(0, 1, d, at_least=m)


# Fonseca and Fleming, 1995.
def _mop2(xp: ModuleType, x: Array, m: int) -> list[Array]:
    centre = 1 / math.sqrt(x.shape[-1])
    return [-xp.expm1(-xp.sum((x - c) ** 2, axis=-1)) for c in (centre, -centre)]


# Zitzler, Deb and Thiele, 2000.
def _zdt_terms(x: Array) -> tuple[Array, Array]:
    return x[..., 0], 1 + 9 * x[..., 1:].mean(axis=-1)


def _zdt1(xp: ModuleType, x: Array, m: int) -> list[Array]:
    f, g = _zdt_terms(x)
    return [f, g - xp.sqrt(f * g)]


def _zdt2(xp: ModuleType, x: Array, m: int) -> list[Array]:
    f, g = _zdt_terms(x)
    return [f, g - f**2 / g]


def _zdt3(xp: ModuleType, x: Array, m: int) -> list[Array]:
    f, smooth = _zdt1(xp, x, m)
    return [f, smooth - f * xp.sin(10 * math.pi * f)]


# Deb, Thiele, Laumanns and Zitzler, 2005.
def _dtlz2(xp: ModuleType, x: Array, m: int) -> list[Array]:
    radius = 1 + xp.sum((x[..., m - 1 :] - 0.5) ** 2, axis=-1)
    objectives = []
    for i in range(m - 1):
        angle = x[..., i] * (math.pi / 2)
        objectives.append(radius * xp.sin(angle))
        radius = radius * xp.cos(angle)
    return [radius, *reversed(objectives)]


def _dtlz7(xp: ModuleType, x: Array, m: int) -> list[Array]:
    f = x[..., : m - 1]
    g = 1 + 9 * x[..., m - 1 :].mean(axis=-1)
    last = m * (1 + g) - xp.sum(f * (1 + xp.sin(3 * math.pi * f)), axis=-1)
    return [*(f[..., j] for j in range(m - 1)), last]


# Kursawe, 1991.
def _kursawe(xp: ModuleType, x: Array, m: int) -> list[Array]:
    return [
        xp.sum(-10 * xp.exp(-0.2 * xp.hypot(x[..., :-1], x[..., 1:])), axis=-1),
        xp.sum(xp.abs(x) ** 0.8 + 5 * xp.sin(x**3), axis=-1),
    ]


def _branin_currin(xp: ModuleType, x: Array, m: int) -> list[Array]:
    u = x[..., 0]
    v = x[..., 1]
    a = 15 * u - 5
    b = 15 * v
    valley = b - 5.1 / (4 * math.pi**2) * a**2 + 5 / math.pi * a - 6
    branin = valley**2 + 10 * (1 - 1 / (8 * math.pi)) * xp.cos(a) + 10
    # Below 0.01 the exponential is under rounding; the floor keeps value and gradient finite at v = 0.
    decay = 1 - xp.exp(-0.5 / xp.maximum(v, 0.01))
    numerator = 2300 * u**3 + 1900 * u**2 + 2092 * u + 60
    denominator = 100 * u**3 + 500 * u**2 + 4 * u + 20
    return [branin, decay * numerator / denominator]
