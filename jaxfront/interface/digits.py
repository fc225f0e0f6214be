"""Numbers with as many digits as a person needs."""

import math

import numpy as np


def number(value: object, digits: int = 4) -> str:
    """A number to so many significant `digits`, with an exponent only if it is huge or tiny. Labels stay as they are.

    >>> number(12345.678), number(0.012345), number(1.2345e-7, 2), number(12345), number("P1")
    ('12,346', '0.01235', '1.2e-07', '12345', 'P1')
    """
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return "–"
    if 10**digits - 0.5 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value + 0.0:,.{digits}g}"


def digits_for(values: np.ndarray) -> int:
    """How many significant digits tell `values` apart: four, and more if they are far from 0 for their range.

    >>> digits_for(np.array([0, 5])), digits_for(np.array([1550.1, 1550.2]))
    (4, 8)
    """
    extent = np.nanmax(values) - np.nanmin(values)
    if not extent:
        return 6
    return int(np.clip(4 + np.log10(np.nanmax(np.abs(values)) / extent), 4, 12))


def estimate_text(value: float, width: float, most: int = 12) -> str:
    """`value` to a few hundredths of `width`, which is how uncertain it is, with two to `most` significant digits.

    >>> estimate_text(73.04, 45), estimate_text(80.03, 3.2), estimate_text(0.613, 40), estimate_text(1 / 3, 0, 4)
    ('73', '80.0', '0.61', '0.3333')
    """
    if not (width > 0 and value and math.isfinite(value + width)):
        return number(float(value), most)
    magnitude = math.floor(math.log10(abs(value)))
    digits = min(max(magnitude - math.floor(math.log10(width / 1.5)) + 2, 2), most)
    if not -5 < magnitude < 9:
        return number(float(value), digits)
    decimals = digits - 1 - magnitude
    return f"{round(value, decimals):,.{max(decimals, 0)}f}"


def range_text(low: float, high: float, most: int = 12) -> str:
    """A range, with no more digits than its width warrants.

    >>> range_text(3187.2, 3561.9), range_text(1.61799, 1.61801, 4)
    ('3,190 to 3,560', '1.618')
    """
    ends = [estimate_text(end, high - low, most) for end in (low, high)]
    return ends[0] if ends[0] == ends[1] else " to ".join(ends)
