"""A box cut by linear constraints: whether it holds a point, uniform samples of it, and projection onto it."""

from typing import NamedTuple

import numpy as np

_FLAT = 1e-9  # a polytope thinner than this has no inside
_ROUNDING = 1e-13
_SWEEPS = 20
_INFEASIBLE = 2  # linprog's status


class Polytope(NamedTuple):
    """The points u between `lower` and `upper` with matrix·u ≤ bound, or = bound where `equal`.

    The equalities are orthonormal and the inequalities orthogonal to them, however nearly parallel the given ones
    were. Inequalities that no point meets strictly are among the equalities.
    """

    lower: np.ndarray  # (n,) of order one
    upper: np.ndarray  # (n,)
    matrix: np.ndarray  # (k, n) rows of unit length
    bound: np.ndarray  # (k,)
    equal: np.ndarray  # (k,)
    centre: np.ndarray  # (n,) strictly inside every inequality
    faces: np.ndarray  # (f, n) the inequalities and the box's sides, as faces·(u − centre) ≤ 1
    null_space: np.ndarray  # (n, r) the directions that keep the equalities, orthonormal

    def contains(self, u: np.ndarray) -> np.ndarray:
        """(q,) whether the points `u` (q, n) of the box meet the constraints."""
        excess = u @ self.matrix.T - self.bound
        return (np.where(self.equal, np.abs(excess), excess) <= _ROUNDING).all(axis=1)

    def sample(self, design: np.ndarray, seed: int) -> np.ndarray:
        """A uniform point (q, n) for each row of `design` (q, n), which fills the unit box.

        Coordinate hit-and-run (Smith, 1984): each step draws one coordinate uniformly from its chord. The coordinates
        are the distances from the faces that confine the polytope most, so a thin one mixes as fast as a round one.
        The last sweep takes its numbers from `design`, which keeps much of that design's evenness.
        """
        from scipy.linalg import qr

        count = len(design)
        dimensions = self.null_space.shape[1]
        if not dimensions:
            return np.tile(self.centre, (count, 1))
        faces = self.faces @ self.null_space
        confining = qr(faces.T, mode="r", pivoting=True)[1][:dimensions]
        axes = np.linalg.inv(faces[confining])
        rates = (faces @ axes).T
        touched = [np.flatnonzero(np.abs(rate) > 10 * _ROUNDING) for rate in rates]

        position = np.zeros((dimensions, count))
        slack = np.ones((len(faces), count))
        for sweep in range(_SWEEPS + 1):
            rng = np.random.default_rng([seed, sweep])
            order = rng.permutation(dimensions)
            shares = design if sweep == _SWEEPS else rng.random((count, dimensions))
            for axis in order:
                rate = rates[axis, touched[axis]]
                reach = slack[touched[axis]] / rate[:, None]
                behind = reach[rate < 0].max(axis=0)
                ahead = reach[rate > 0].min(axis=0)
                step = behind + shares[:, axis] * (ahead - behind)
                position[axis] += step
                slack[touched[axis]] -= rate[:, None] * step
        return self.centre + (self.null_space @ axes @ position).T

    def project(self, u: np.ndarray) -> np.ndarray:
        """Points (q, n) of the polytope near those of the box, `u` (q, n)."""
        u = self.adjust(u, np.ones(u.shape[1], bool))
        # What the active set leaves outside moves towards the centre until it is inside.
        outside = ~self.contains(u)
        ray = (u[outside] - self.centre) @ self.null_space @ self.null_space.T
        u[outside] = self.centre + ray / (ray @ self.faces.T).max(axis=1, initial=1, keepdims=True)
        return u

    def adjust(self, u: np.ndarray, movable: np.ndarray) -> np.ndarray:
        """`u` (q, n) moved onto the constraints along its `movable` (n,) coordinates, as far as that succeeds.

        Michelot's (1986) projection onto a simplex, for any constraints: take the shortest step onto the active
        ones, hold the coordinates that it pushes out of the box, activate the most violated one, and repeat.
        """
        u = u.copy()
        free = np.tile(movable, (len(u), 1))
        active = np.tile(self.equal, (len(u), 1))
        rows = np.arange(len(u))
        # Each round holds a coordinate or activates a constraint, but for a last one that removes rounding errors.
        for _ in range(movable.sum() + len(self.bound) + 1):
            rows = rows[~self.contains(u[rows]) & free[rows].any(axis=1)]
            if not len(rows):
                break
            excess = u[rows] @ self.matrix.T - self.bound
            waiting = np.where(active[rows], 0, excess)
            active[rows, waiting.argmax(axis=1)] |= waiting.max(axis=1) > _ROUNDING
            normals = self.matrix * active[rows, :, None] * free[rows, None, :]
            moved = u[rows] - _shortest_step(normals, excess * active[rows])
            u[rows] = np.clip(moved, self.lower, self.upper)
            free[rows] &= u[rows] == moved
        return u


def make_polytope(
    lower: np.ndarray, upper: np.ndarray, matrix: np.ndarray, bound: np.ndarray, equal: np.ndarray
) -> Polytope | None:
    """The polytope of constraints whose rows of `matrix` (k, n) are not zero, or None if it is empty."""
    n = len(lower)
    lengths = np.linalg.norm(matrix, axis=1)
    normals = np.vstack([matrix / lengths[:, None], np.eye(n), -np.eye(n)])
    offsets = np.concatenate([bound / lengths, upper, -lower])
    tight = np.pad(equal, (0, 2 * n))
    radius = 0.0
    while radius <= _FLAT:
        _, singular_values, basis = np.linalg.svd(normals[tight])
        equalities, null_space = np.split(basis, [np.count_nonzero(singular_values > _FLAT)])
        reach = np.linalg.norm(normals @ null_space.T, axis=1)
        reach[reach <= _FLAT] = 0
        ball = _largest_ball(normals, offsets, tight, reach)
        if ball is None:
            return None
        centre, radius, binding = ball
        if radius <= _FLAT:
            # By duality, the faces that squeeze the ball to nothing hold with equality at every point.
            tight = tight | binding
            offsets = np.where(binding, normals @ centre, offsets)

    # The solver meets the equalities only to its tolerance, and ignores their tiniest terms.
    centre = centre - np.linalg.lstsq(normals[tight], (normals @ centre - offsets)[tight], rcond=_FLAT)[0]
    is_face = reach > 0
    faces = normals[is_face] @ null_space.T
    slack = (offsets - normals @ centre)[is_face]
    shift = _analytic_centre(faces, slack)
    slack = slack - faces @ shift
    centre = centre + shift @ null_space
    faces = faces @ null_space

    # The box's sides come last among the faces, and are no constraints.
    given = np.count_nonzero(is_face[: len(bound)])
    lengths = reach[is_face][:given]
    matrix = np.vstack([equalities, faces[:given] / lengths[:, None]])
    return Polytope(
        lower=lower,
        upper=upper,
        matrix=matrix,
        bound=matrix @ centre + np.pad(slack[:given] / lengths, (len(equalities), 0)),
        equal=np.arange(len(matrix)) < len(equalities),
        centre=centre,
        faces=faces / slack[:, None],
        null_space=null_space.T,
    )


def _largest_ball(
    normals: np.ndarray, offsets: np.ndarray, tight: np.ndarray, reach: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray] | None:
    """The Chebyshev centre (n,) within the `tight` faces, its radius, and which faces (f,) bind it.

    `reach` (f,) is how far a ball of radius 1 extends along each normal. None if no point is feasible.
    """
    from scipy.optimize import linprog

    n = normals.shape[1]
    rows = np.column_stack([normals, reach])
    result = linprog(
        c=np.append(np.zeros(n), -1),
        A_ub=rows[~tight],
        b_ub=offsets[~tight],
        A_eq=rows[tight],
        b_eq=offsets[tight],
        bounds=[(None, None)] * n + [(0, 1)],
        options={"primal_feasibility_tolerance": _FLAT / 10},
    )
    if result.status == _INFEASIBLE:
        return None
    if not result.success:
        raise ValueError(f"The linear constraints could not be solved ({result.message}). Scale them alike.")
    multipliers = np.zeros(len(rows))
    multipliers[~tight] = -result.ineqlin.marginals
    return result.x[:n], result.x[n], multipliers * reach > _FLAT


def _analytic_centre(faces: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """The z (r,) that maximises Σ log(slack − faces·z), roughly, by damped Newton steps from 0."""
    z = np.zeros(faces.shape[1])
    for _ in range(100):
        scaled = faces / (slack - faces @ z)[:, None]
        step = -np.linalg.lstsq(scaled, np.ones(len(faces)))[0]
        decrement = np.linalg.norm(scaled @ step)
        if decrement < 0.05:
            break
        z += step / (1 + decrement)
    return z


def _shortest_step(normals: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """The shortest step (q, n) with normals·step = excess, for `normals` (q, k, n) that may be dependent or zero."""
    gram = normals @ normals.swapaxes(1, 2)
    ridge = np.eye(normals.shape[1]) * (_ROUNDING * gram + 1e-22)
    multipliers = np.linalg.solve(gram + ridge, excess[..., None])
    return (normals * multipliers).sum(axis=1)
