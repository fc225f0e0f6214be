"""The errors with which a setting is made, as offsets that all points share. They take NumPy or JAX arrays."""

from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from jaxfront.core.linalg import Field


class Offsets(NamedTuple):
    """S offsets of D features."""

    shift: Field  # (S, D)
    gain: Field = None  # (S, D) the part that is proportional to the feature; None if there is none

    def take(self, rows: np.ndarray | Array | slice) -> "Offsets":
        """Some of the offsets."""
        return jax.tree.map(lambda part: part[rows], self)

    def around(self, x: Field) -> Field:
        """The perturbed features (q, S, D) of `x` (q, D). NumPy or JAX."""
        if self.gain is None:
            return x[:, None] + self.shift
        return x[:, None] * (1 + self.gain) + self.shift

    def widest(self, x: np.ndarray) -> np.ndarray:
        """The offsets (S, D), with each feature's as wide as at any of `x` (q, D)."""
        if self.gain is None:
            return np.asarray(self.shift)
        at_lowest = self.shift + self.gain * x.min(axis=0)
        at_highest = self.shift + self.gain * x.max(axis=0)
        return np.where(np.abs(at_lowest) > np.abs(at_highest), at_lowest, at_highest)
