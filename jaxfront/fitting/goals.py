"""What a study asks of its columns: directions, targets, or only that its constraints hold."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxfront.interface.arguments import numbers
from jaxfront.model.specification import Specification
from jaxfront.space.names import by_name, listing


class Goals(NamedTuple):
    """The fields of a `Model` that say what is wanted."""

    objectives: tuple[str, ...]
    maximize: np.ndarray
    targets: dict[str, float]
    optimised: tuple[str, ...] | None


def checked_targets(target: Mapping[str, float] | None, names: Sequence[str]) -> dict[str, float]:
    """The option `target`, under the spelling of the columns' `names`."""
    if not isinstance(target, Mapping | None):
        raise ValueError(f"target is {target!r}; expected values by name, such as {{'viscosity': 65}}.")
    targets = {}
    for name, given in by_name(target or {}, names, "columns", option="target").items():
        value = numbers(given, "target")
        if value.ndim or not np.isfinite(value):
            raise ValueError(f"target is {given!r} for {name!r}; expected one finite number. For a range, use Between.")
        targets[name] = float(value)
    return targets


def refuse_two_goals(targets: Mapping[str, float], directed: Sequence[str]) -> None:
    """A column with a target cannot be among the `directed` ones, which are minimised or maximised."""
    if both := [name for name in targets if name in directed]:
        raise ValueError(f"{listing(both)} cannot have a target and be minimised or maximised too. Name it once.")


def goals_for(
    objectives: Sequence[str], maximize: Sequence[bool], target: Mapping[str, float] | None, wanted: Specification
) -> Goals:
    """The stated goals. Without an objective, each column that is `wanted` in a range stands in, aimed into it."""
    if objectives:
        targets = checked_targets(target, objectives)
        flags = [up and name not in targets for name, up in zip(objectives, maximize, strict=True)]
        return Goals(objectives=tuple(objectives), maximize=np.array(flags, bool), targets=targets, optimised=None)
    if not wanted.names:
        raise ValueError("There is no objective and no constraint on a measured column; expected at least one.")
    ranges = zip(*wanted, strict=True)
    middles = {name: float(low + high) / 2 for name, low, high in ranges if np.isfinite([low, high]).all()}
    return Goals(objectives=wanted.names, maximize=np.isinf(wanted.high), targets=middles, optimised=())
