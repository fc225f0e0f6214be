"""Numbers and names as a person reads them."""

import math
import re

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


def wrapped(name: str, width: int) -> list[str]:
    """`name` in lines of about `width` characters, broken only after a space or an underscore.

    >>> wrapped("Average_Forward_Speed (m/s)", 12)
    ['Average_', 'Forward_', 'Speed (m/s)']
    """
    lines = [""]
    for word in re.split(r"(?<=[ _])", name):
        if lines[-1] and len(lines[-1] + word.rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return [line.rstrip() for line in lines]
