"""Names in lines that fit a figure."""

import re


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
