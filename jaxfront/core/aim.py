"""What is wanted of each objective: low, high, or near a target."""

from typing import NamedTuple

from jaxfront.core.linalg import Field, namespace


class Aim(NamedTuple):
    """m objectives' directions."""

    sign: Field  # (m,) −1 for a maximised objective, else 1
    has_target: Field  # (m,)
    target: Field  # (m,) 0 where there is none

    def cost(self, y: Field) -> Field:
        """`y` (..., m) turned so that lower is better: negated, or as the distance from the target. NumPy or JAX."""
        return namespace(y).where(self.has_target, abs(y - self.target), self.sign * y)
