"""Numbers as a person reads them."""

import math
from typing import Any


def number(value: Any, digits: int = 4) -> str:
    """A number to so many significant `digits`, with an exponent only if it is huge or tiny. Labels stay as they are.

    >>> number(12345.678), number(0.012345), number(1.2345e-7, 2), number(12345), number("P1")
    ('12,346', '0.01235', '1.2e-07', '12345', 'P1')
    """
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return "–"
    return f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e9 else f"{value + 0.0:.{digits}g}"
