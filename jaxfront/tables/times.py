"""Durations and clock times that are written as text."""

import re
from collections.abc import Iterable

_TIME = re.compile(
    r"(?:(?P<days>-?\d+) days?,? \+?)?(?P<minus>-)?(?P<hours>\d+):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?(?:\s*(?P<half>[ap])\.?m\.?)?",
    re.ASCII | re.IGNORECASE,
)
_TWO_PARTS = re.compile(r"\d+:[0-5]\d([.,]\d+)?", re.ASCII)
_WITH_UNITS = re.compile(
    r"P?(T?\d+([.,]\d+)?\s*(d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?|ms)\s*)+", re.IGNORECASE
)
_RATIO = re.compile(r"\d+(:\d+)+", re.ASCII)


def written_seconds(text: str) -> float | None:
    """The seconds in a time as spreadsheets and pandas write it; None if it is no time, or could be two.

    >>> written_seconds("0:01:30"), written_seconds("1 days 00:00:01"), written_seconds("1:30 PM")
    (90.0, 86401.0, 48600.0)
    >>> written_seconds("1:30")
    """
    found = _TIME.fullmatch(text)
    if not found or not (found["seconds"] or found["half"]):
        return None
    hours = int(found["hours"])
    if found["half"]:
        hours = hours % 12 + (12 if found["half"].lower() == "p" else 0)
    total = 3600 * hours + 60 * int(found["minutes"]) + float((found["seconds"] or "0").replace(",", "."))
    return 86400 * int(found["days"] or 0) + (-total if found["minus"] else total)


def is_unclear_time(text: str) -> bool:
    """Whether the text looks like a time that `written_seconds` does not read, such as 1:30 or 1h 30min."""
    return bool(_TWO_PARTS.fullmatch(text) or _WITH_UNITS.fullmatch(text))


def are_ratios(cells: Iterable[object]) -> bool:
    """Whether the distinct `cells` are shares such as 80:10:10, and not times: some are no time, or all add up to 100.

    >>> are_ratios(["80:10:10", "70:20:10"]), are_ratios(["1:1", "1:10", "1:20"]), are_ratios(["1:10:00", "2:20:00"])
    (True, True, False)
    """
    texts = [str(cell) for cell in cells]
    if len(texts) < 2 or not all(_RATIO.fullmatch(text) for text in texts):
        return False
    totals = {sum(map(int, text.split(":"))) for text in texts}
    return totals == {100} or not all(_TIME.fullmatch(text) for text in texts)
