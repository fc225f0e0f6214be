"""What is wanted of each objective, for the kernels and in words."""

from collections.abc import Mapping

import numpy as np

from jaxfront.core.aim import Aim


def aim_of(objectives: tuple[str, ...], maximize: np.ndarray, targets: Mapping[str, float]) -> Aim:
    """The aim of `objectives` (m,), some of which are maximised and some of which have `targets`."""
    return Aim(
        sign=np.where(maximize, -1.0, 1.0),
        has_target=np.array([name in targets for name in objectives], bool),
        target=np.array([targets.get(name, 0.0) for name in objectives], float),
        hit=np.zeros(len(objectives)),
    )


def goals_of(objectives: tuple[str, ...], maximize: np.ndarray, targets: Mapping[str, float]) -> tuple[str, ...]:
    """`aim_of` in words."""
    directions = ["maximise" if up else "minimise" for up in maximize]
    pairs = zip(objectives, directions, strict=True)
    return tuple(f"aim at {targets[name]:.12g}" if name in targets else direction for name, direction in pairs)
