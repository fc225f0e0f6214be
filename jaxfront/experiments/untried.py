"""The settings of a region that are still free to try."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxfront.interface.arguments import TableLike
from jaxfront.space.region import Region
from jaxfront.space.space import Space

MAX_COUNT = 1000
_MOST_LISTED = 4096


class Untried:
    """A region, less what has been measured, is pending or was chosen."""

    def __init__(self, region: Region, tried: np.ndarray, count: int):
        """`count` more settings are wanted after the `tried` ones (n, d)."""
        self.region = region
        self.tried = tried
        self._taken = set(region.identities(tried))
        # A region that is not listed is at least half free, so samples find what is left.
        listed = region.every_setting(max(_MOST_LISTED, 2 * (len(self._taken) + count)))
        self.listed = None if listed is None else self.among(listed)  # (q, d) all that is left, if it is few

    def among(self, settings: np.ndarray) -> np.ndarray:
        """The distinct untried ones of `settings` (q, d), in their order."""
        first: dict[bytes, int] = {}
        for row, identity in enumerate(self.region.identities(settings)):
            if identity not in self._taken:
                first.setdefault(identity, row)
        return settings[list(first.values())]

    def take(self, setting: np.ndarray) -> None:
        """Count `setting` (d,) as tried."""
        self._taken.update(self.region.identities(setting[None]))
        self.tried = np.vstack([self.tried, setting])
        if self.listed is not None:
            self.listed = self.listed[(self.listed != setting).any(axis=1)]


def pending_settings(space: Space, pending: TableLike | None) -> np.ndarray:
    """Checked settings (p, d) of `pending`, which may be None or empty."""
    if pending is None or (isinstance(pending, Sequence) and not pending):
        return np.empty((0, len(space.names)))
    return space.settings(pending, "pending")


def as_points(space: Space, settings: np.ndarray, count: int) -> Any:
    """`settings` for the user, with a warning if they are fewer than the `count` asked for."""
    if len(settings) < count:
        warnings.warn(
            f"The space is used up: {count} settings were asked for, and only {len(settings)} that meet the "
            "constraints are not yet measured or pending. Widen the space or the candidates to get more.",
            stacklevel=3,
        )
    if not space.categorical.any():
        return settings
    from jaxfront.interface.rows import Rows

    return Rows(space.points(settings))
