"""Settings drawn uniformly from a domain, linear constraints included."""

import numpy as np

from jaxfront.space.domain import Domain

_STEPS_PER_PARAMETER = 20


def tied_groups(domain: Domain) -> list[np.ndarray]:
    """The parameters' positions, in groups that no linear constraint joins."""
    from scipy.sparse.csgraph import connected_components

    involved = (domain.matrix != 0) & (domain.low < domain.high)
    size, labels = connected_components(involved.T @ involved, directed=False)
    return [np.flatnonzero(labels == label) for label in range(size)]


def uniform_settings(domain: Domain, count: int, seed: int) -> np.ndarray:
    """Up to `count` settings (P, d), uniform over `domain`.

    `Domain.sample` projects onto the constraints, which crowds their faces. Hit-and-run steps undo that: each point
    moves to a random place on a chord through it. Differences of feasible points keep the equalities.
    """
    x = domain.sample(count, seed)
    if not len(x):
        raise ValueError("No setting meets the linear constraints. Relax them.")
    tied = domain.matrix.any(axis=0) & (domain.low < domain.high)
    settings, rng = domain.settings(x), np.random.default_rng(seed)
    if not tied.any():
        return settings
    start, eye, free = settings.copy(), np.eye(len(tied))[tied], ~domain.equal
    matrix = np.concatenate([eye, -eye, domain.matrix[free]])
    bound = np.concatenate([domain.high[tied], -domain.low[tied], domain.bound[free]])
    settings[:, tied] = start[:, tied].mean(axis=0)
    for _ in range(_STEPS_PER_PARAMETER * tied.sum()):
        first, second = rng.integers(len(start), size=(2, len(start)))
        direction = (start[first] - start[second]) * tied
        # Two points that differ only by rounding give no direction inside the equalities.
        direction *= (np.abs(direction) > 1e-6 * (domain.high - domain.low)).any(axis=1, keepdims=True)
        rate, room = matrix @ direction.T, np.maximum(bound[:, None] - matrix @ settings.T, 1e-150)
        ahead, behind = (np.max(side * rate / room, axis=0) for side in (1, -1))
        ahead, behind = (np.divide(1, pace, where=pace > 0, out=np.zeros(len(pace))) for pace in (ahead, behind))
        settings += rng.uniform(-behind, ahead)[:, None] * direction
    if domain.space.continuous[tied].all():
        return settings
    return domain.settings(domain.repair(domain.space.encode(settings)))
