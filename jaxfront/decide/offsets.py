"""How imprecise parameters are: offsets that all query points share."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from jaxfront.core.linalg import Field
from jaxfront.interface.arguments import count, numbers, one_of
from jaxfront.interface.sizes import MAX_SAMPLES, within
from jaxfront.space.names import amounts, per_name, position
from jaxfront.space.sobol import sobol
from jaxfront.space.space import Space

DEFAULT_SHARE = 0.025


class Offsets(NamedTuple):
    """S offsets of D features."""

    shift: Field  # (S, D)
    gain: Field = None  # (S, D) the part that is proportional to the feature; None if there is none

    def take(self, rows: Field) -> "Offsets":
        """Some of the offsets."""
        return Offsets(self.shift[rows], None if self.gain is None else self.gain[rows])

    def around(self, x: Array) -> Array:
        """The perturbed features (q, S, D) of `x` (q, D)."""
        return x[:, None] * (1 if self.gain is None else 1 + self.gain) + self.shift

    def widest(self, x: np.ndarray) -> np.ndarray:
        """The offsets (S, D), with each feature's as wide as at any of `x` (q, D)."""
        if self.gain is None:
            return np.asarray(self.shift)
        at_lowest = self.shift + self.gain * x.min(axis=0)
        at_highest = self.shift + self.gain * x.max(axis=0)
        return np.where(np.abs(at_lowest) > np.abs(at_highest), at_lowest, at_highest)


def make_offsets(
    space: Space,
    *,
    perturbation: Field = None,
    relative: Sequence[str] = (),
    distribution: str = "normal",
    offsets: Field = None,
    samples: int = 2000,
    seed: int = 0,
) -> Offsets:
    """The offsets for `robustness`'s options of the same names."""
    encoding, names = space.encoding, space.names
    span, log = encoding.span[encoding.first], encoding.log[encoding.first]
    shares = np.zeros(len(names), bool)
    shares[[position(name, names, "relative") for name in ([relative] if isinstance(relative, str) else relative)]] = (
        True
    )
    shares &= ~log
    moves = (span > 0) & ~space.categorical
    if offsets is None:
        sizes = perturbation_sizes(space, perturbation, shares)
        own = np.zeros((count(samples, "samples", MAX_SAMPLES), len(names)))
        if (sizes > 0).any():
            own[:, sizes > 0] = _standard(samples, int(np.count_nonzero(sizes)), distribution, seed) * sizes[sizes > 0]
    elif perturbation is not None:
        raise ValueError("Give either perturbation or offsets, not both.")
    else:
        own = _checked(offsets, names, log) * moves

    # A share e of the value low + span·x moves x by e·x + e·low/span.
    unit = np.where(shares, encoding.low[encoding.first], 1) / np.where(moves, span, 1)
    return Offsets((own * unit)[:, encoding.source], (own * shares)[:, encoding.source] if shares.any() else None)


def perturbation_sizes(space: Space, perturbation: Any, shares: np.ndarray | bool = False) -> np.ndarray:
    """(d,) each parameter's standard deviation: in its own units, or as a share on a log scale and where `shares`."""
    span = space.encoding.span[space.encoding.first]
    if np.ndim(perturbation) or hasattr(perturbation, "keys"):
        for name, given, category in zip(
            space.names, per_name(perturbation, space.names, "perturbation"), space.categorical, strict=True
        ):
            if category and given:
                raise ValueError(f"perturbation is {given!r} for {name!r}, but a category cannot be perturbed. Give 0.")
    sizes = amounts(perturbation, space.names, "perturbation", DEFAULT_SHARE * np.where(shares, 1, span))
    return sizes * ((span > 0) & ~space.categorical)


def _standard(samples: int, dimensions: int, distribution: str, seed: int) -> np.ndarray:
    from scipy.special import ndtri

    unit = sobol(samples, dimensions, seed)
    if one_of(distribution, ("normal", "uniform"), "distribution") == "normal":
        return ndtri(unit)
    return (2 * unit - 1) * math.sqrt(3)


def _checked(offsets: Any, names: tuple[str, ...], log: np.ndarray) -> np.ndarray:
    if hasattr(offsets, "keys"):
        columns = per_name({name: numbers(values, "offsets") for name, values in offsets.items()}, names, "offsets", 0)
        offsets = np.column_stack(np.broadcast_arrays(*columns))
    own = numbers(offsets, "offsets")
    if own.ndim != 2 or own.shape[1] != len(names) or not len(own) or not np.isfinite(own).all():
        raise ValueError(f"offsets has shape {own.shape}; expected finite numbers, a column for each of {list(names)}.")
    within(len(own), MAX_SAMPLES, "offsets", "Use a sample of them.")
    if (own[:, log] <= -1).any():
        raise ValueError("offsets of a log-scaled parameter are shares of its value, so they must be above −1.")
    return np.where(log, np.log1p(np.where(log, own, 0)), own)
