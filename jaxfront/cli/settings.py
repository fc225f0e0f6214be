"""Tables of settings: reading the user's, and rounding ours to what can be dialled."""

import math
import sys
from argparse import Namespace
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from jaxfront.space.names import resolve
from jaxfront.space.parameters import Real
from jaxfront.space.region import Region
from jaxfront.space.space import Space
from jaxfront.tables.kinds import declared_labels
from jaxfront.tables.read import read_table
from jaxfront.tables.select import select

_DIGITS = (3, 4, 5, 6)  # of a parameter's range, or on a log scale of its value


def tell(*lines: str) -> None:
    """Print to standard error, which keeps standard output a table."""
    print(*lines, sep="\n", file=sys.stderr)


def read_settings(
    path: Path, space: Space, arguments: Namespace, what: str, sheet: str | None = None
) -> dict[str, np.ndarray]:
    """The parameters' columns in a table of `what`, by name.

    `--encoding` and `--decimal` apply only where needed, since they may have been meant for another file.
    """
    for encoding, decimal in product((None, arguments.encoding), (None, arguments.decimal)):
        try:
            table = read_table(path, space.names, sheet=sheet, encoding=encoding, decimal=decimal)
            names = [resolve(name, table.names) for name in space.names]
            declared = declared_labels(dict(zip(names, space.kinds, strict=True)))
            table = select(table, parameters=names, outputs=(), declared=declared)
            break
        except ValueError as error:
            problem = error
    else:
        raise ValueError(f"In the {what}: {problem}")
    for note in table.notes:
        tell(f"In the {what}: {note}")
    return dict(zip(space.names, table.columns, strict=True))


def dialled(region: Region, settings: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """`settings` (q, d) of `region`, each in the fewest digits that keep it there and apart from the others.

    `taken` (n, d) are the rows of the table, which rounding must not repeat either.
    """
    if region.candidates is not None:
        return settings
    space = region.space
    used = set(region.identities(taken))
    rounded = settings.copy()
    waiting = list(range(len(settings)))
    for digits in _DIGITS:
        if not waiting:
            break
        stepped = _with_steps(region, digits)
        for i in waiting.copy():
            near = _on_steps(stepped, _significant(region, settings[[i]], digits))
            if len(near) and region.contains(near)[0] and used.isdisjoint(region.identities(near)):
                shift = np.abs(space.encode(near) - space.encode(settings[[i]])).max()
                if shift < 10.0 ** (2 - digits):
                    rounded[i] = near[0]
                    used.update(region.identities(near))
                    waiting.remove(i)
    return rounded


def _with_steps(region: Region, digits: int) -> Region:
    """`region` with a step of so many `digits` of its extent for each real on a linear scale that has none."""
    space = region.space
    kinds = list(space.kinds)
    low, high = region.ranges
    extents = high - low
    if region.ties is not None:
        tied = region.ties.parameters
        extents[tied] = np.minimum(extents[tied], 2 * region.ties.extents() * np.ptp(space.ranges, axis=0)[tied])
    for j, kind in enumerate(kinds):
        if space.continuous[j] and isinstance(kind, Real) and not kind.log and extents[j] > 1e-9 * abs(high[j]):
            places = digits - math.ceil(math.log10(extents[j]))
            first = round(math.ceil(low[j] * 10.0**places - 1e-6) / 10.0**places, places)
            kinds[j] = Real(first, high[j], step=float(f"1e{-places}"))
    return replace(region, space=replace(space, kinds=tuple(kinds)))


def _significant(region: Region, settings: np.ndarray, digits: int) -> np.ndarray:
    """`settings` (q, d) with the free reals on a log scale in so many significant `digits`."""
    encoding = region.space.encoding
    logarithmic = region.space.continuous & encoding.log[encoding.first]
    short = np.vectorize(lambda value: float(f"{value:.{digits}g}"))(settings)
    return np.where(logarithmic, np.clip(short, *region.ranges), settings)


def _on_steps(stepped: Region, settings: np.ndarray) -> np.ndarray:
    """The setting (1, d) of `stepped` that is nearest to `settings` (1, d); none if the steps cannot meet the sums."""
    try:
        near = stepped.decode(stepped.project(stepped.space.encode(settings)))
    except ValueError:
        return settings[:0]
    # What has no steps keeps its digits, which a trip through the features would blur.
    return np.where(stepped.space.continuous & np.isclose(near, settings, rtol=1e-12, atol=0), settings, near)
