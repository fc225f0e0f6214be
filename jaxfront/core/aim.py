"""What is wanted of each objective: low, high, or near a target."""

from typing import NamedTuple

import numpy as np

from jaxfront.core.linalg import Field, namespace


class Aim(NamedTuple):
    """m objectives' directions."""

    sign: Field  # (m,) −1 for a maximised objective, or one whose values are taken to lie below its target; else 1
    has_target: Field  # (m,)
    target: Field  # (m,) 0 where there is none
    hit: Field  # (m,) a distance this small counts as on target, so that rounding opens no trade-off

    def cost(self, y: Field) -> Field:
        """`y` (..., m) turned so that lower is better: negated, or as the distance from the target. NumPy or JAX."""
        xp = namespace(y)
        return xp.where(self.has_target, xp.maximum(abs(y - self.target), self.hit), self.sign * y)

    def value(self, cost: Field) -> Field:
        """The inverse of `cost` (..., m). A distance from a target is laid off on the side that `sign` gives."""
        return self.target + self.sign * cost

    def facing(self, y: np.ndarray) -> "Aim":
        """This aim with each target approached from the side on which `y` (q, m) mostly lies."""
        below = np.nansum(y - self.target, axis=0) < 0
        return self._replace(sign=np.where(self.has_target & below, -1.0, self.sign))
