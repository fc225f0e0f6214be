"""What constraints and `fixed` ask of the parameters, as one linear system, and its solutions among discrete values."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxfront.space.constraints import AtMost, Between, Constraint, Linear
from jaxfront.space.names import by_name
from jaxfront.space.parameters import Levels, Parameter, choices, nearest_index, value_at, value_range
from jaxfront.space.space import Space

_ROUNDING = 1e-12  # numbers that differ by this share of their size are the same
_PARTIAL_SETTINGS = 2  # for each setting that may be listed, since some lead nowhere under an equality
_SOLVER_SECONDS = 10
_INFEASIBLE = 2  # milp's status


class LinearSystem(NamedTuple):
    """matrix·setting ≤ bound in the user's units, or = bound where `equal`."""

    matrix: np.ndarray  # (k, d)
    bound: np.ndarray  # (k,)
    equal: np.ndarray  # (k,)
    rounding: np.ndarray  # (k,) the excess that floating-point arithmetic explains

    @property
    def is_sum(self) -> np.ndarray:
        """(k,) whether a row is on several parameters. The others only narrow a range."""
        return np.count_nonzero(self.matrix, axis=1) > 1

    def take(self, rows: np.ndarray) -> "LinearSystem":
        """Some of the rows."""
        return LinearSystem._make(part[rows] for part in self)

    def holds(self, settings: np.ndarray, *, equality_slack: float = 0, inequality_slack: float = 0) -> np.ndarray:
        """(q,) whether `settings` (q, d) meet every row. A sum may be off by its slack, as a share of its size."""
        excess = settings @ self.matrix.T - self.bound
        slack = np.where(self.equal, equality_slack, inequality_slack) * self.is_sum
        size = np.maximum(np.abs(settings) @ np.abs(self.matrix.T), np.abs(self.bound))
        allowed = self.rounding + slack * size
        return (np.where(self.equal, np.abs(excess), excess) <= allowed).all(axis=1)


def linear_system(space: Space, constraints: Iterable[Constraint], fixed: Mapping[str, float]) -> LinearSystem:
    """The system of `constraints` on parameters and of `fixed` settings, both under the space's own names."""
    sums = [_as_linear(constraint) for constraint in constraints]
    sums += [Linear({name: 1}, equals=value) for name, value in fixed.items()]
    rows = []
    bounds = []
    equal = []
    for total in sums:
        weights = np.array([total.coefficients.get(name, 0.0) for name in space.names])
        for sign, value in ((1, total.equals), (1, total.at_most), (-1, total.at_least)):
            if value is not None:
                rows.append(sign * weights)
                bounds.append(sign * value)
                equal.append(total.equals is not None)
    matrix = np.reshape(rows, (-1, len(space.names)))
    return LinearSystem(
        matrix=matrix,
        bound=np.array(bounds),
        equal=np.array(equal, bool),
        rounding=_ROUNDING * (np.abs(bounds) + np.abs(matrix) @ space.magnitudes),
    )


def _as_linear(constraint: Constraint) -> Linear:
    if isinstance(constraint, Linear):
        return constraint
    if isinstance(constraint, Between):
        if constraint.low == constraint.high:
            return Linear({constraint.column: 1}, equals=constraint.low)
        return Linear({constraint.column: 1}, at_least=constraint.low, at_most=constraint.high)
    if isinstance(constraint, AtMost):
        return Linear({constraint.column: 1}, at_most=constraint.value)
    return Linear({constraint.column: 1}, at_least=constraint.value)


def fixed_settings(space: Space, fixed: Mapping[str, object] | None) -> dict[str, float]:
    """The option `fixed`, checked: settings under the space's own names."""
    if not isinstance(fixed, Mapping | None):
        raise ValueError(f"fixed is {fixed!r}; expected a mapping from parameters to values.")
    settings = {}
    for name, given in by_name(fixed or {}, space.names, "parameters", option="fixed").items():
        j = space.names.index(name)
        value = space.column(j, [given], "fixed")
        if value.shape != (1,) or not space.can_set(j, value)[0]:
            raise ValueError(f"fixed sets {name!r} to {given!r}, which is not in its space ({space.kinds[j]}).")
        settings[name] = float(space.snap(j, value)[0])
    return settings


def narrowed_range(kind: Parameter, system: LinearSystem, j: int) -> tuple[float, float] | None:
    """The lowest and highest value of parameter `j` that the rows on it alone allow. None if there is none."""
    own = system.take(~system.is_sum & (system.matrix[:, j] != 0))
    weights = own.matrix[:, j]
    low, high = value_range(kind)
    if not len(weights):
        return low, high
    ends = np.array([low, high, *np.clip(own.bound / weights, low, high)])
    if choices(kind) < math.inf:
        neighbours = nearest_index(kind, ends)[:, None] + np.array([-1, 0, 1])
        ends = value_at(kind, np.clip(neighbours.ravel(), 0, choices(kind) - 1))
    allowed = ends[own._replace(matrix=weights[:, None]).holds(ends[:, None])]
    return (allowed.min() + 0.0, allowed.max() + 0.0) if len(allowed) else None


def every_solution(
    kinds: Sequence[Parameter], low: np.ndarray, high: np.ndarray, system: LinearSystem, most: int
) -> np.ndarray | None:
    """All settings (q, d) from `low` to `high` that meet `system`, in order. None if they may be more than `most`.

    Settings grow by one parameter at a time, which takes only the values that the later ones can still make up for.
    """
    if any(choices(kind) == math.inf and a < b for kind, a, b in zip(kinds, low, high, strict=True)):
        return None
    matrix = np.vstack([system.matrix, -system.matrix[system.equal]])
    bound = np.concatenate([system.bound + system.rounding, (system.rounding - system.bound)[system.equal]])
    least_terms = np.minimum(matrix * low, matrix * high)
    most_partial = most * _PARTIAL_SETTINGS if system.is_sum.any() else most
    settings = np.empty((1, 0))
    for j, kind in enumerate(kinds):
        if low[j] == high[j]:
            settings = np.column_stack([settings, np.full(len(settings), low[j])])
            continue
        room = bound - settings @ matrix[:, :j].T - least_terms[:, j + 1 :].sum(axis=1)
        weights = matrix[:, j]
        lowest = (room[:, weights < 0] / weights[weights < 0]).max(axis=1, initial=low[j])
        highest = (room[:, weights > 0] / weights[weights > 0]).min(axis=1, initial=high[j])
        first = nearest_index(kind, lowest)
        first = first + (value_at(kind, first) < lowest)
        last = nearest_index(kind, highest)
        last = last - (value_at(kind, last) > highest)
        counts = np.maximum(last - first + 1, 0)
        if counts.sum() > most_partial:
            return None
        parents = np.repeat(np.arange(len(settings)), counts.astype(int))
        indices = first[parents] + np.arange(len(parents)) - (np.cumsum(counts) - counts)[parents]
        settings = np.column_stack([settings[parents], value_at(kind, indices)])
    settings = settings[system.holds(settings)]
    return settings if len(settings) <= most else None


def nearest_solution(
    kinds: Sequence[Parameter], low: np.ndarray, high: np.ndarray, system: LinearSystem, target: np.ndarray
) -> np.ndarray | None:
    """A setting (d,) near `target` that meets `system`, from a mixed-integer program. None if there is none.

    Each parameter that varies in a sum is its `low` plus one real, one whole number of steps, or one gap to a level.
    """
    from scipy.linalg import block_diag
    from scipy.optimize import Bounds, LinearConstraint, milp

    sums = system.take(system.is_sum)
    tied = np.flatnonzero(sums.matrix.any(axis=0) & (low < high))
    variables = [_variables(kinds[j], low[j], high[j]) for j in tied.tolist()]
    moves = block_diag(*(own.moves for own in variables))
    one_level = block_diag(*(np.full(len(own.moves), own.exclusive, float) for own in variables))
    highest = np.concatenate([np.full(len(own.moves), own.highest) for own in variables])
    whole = np.concatenate([np.full(len(own.moves), own.whole) for own in variables])

    origin = target.copy()
    origin[tied] = low[tied]
    terms = sums.matrix[:, tied] @ moves
    # The solver's tolerances are absolute, so a row's unit is its largest term.
    unit = np.abs(terms).max(axis=1, initial=0) + sums.rounding
    room = (sums.bound - sums.matrix @ origin) / unit
    span = (high - low)[tied]
    wanted = (target - low)[tied] / span

    # The last variable is the largest distance from the target, as a share of a range.
    def rows(block: np.ndarray, distance: float) -> np.ndarray:
        return np.column_stack([block, np.full(len(block), distance)])

    result = milp(
        c=np.append(np.zeros(len(whole)), 1),
        constraints=[
            LinearConstraint(rows(terms / unit[:, None], 0), np.where(sums.equal, room, -np.inf), room),
            LinearConstraint(rows(one_level, 0), ub=1),
            LinearConstraint(rows(moves / span[:, None], -1), ub=wanted),
            LinearConstraint(rows(moves / span[:, None], 1), lb=wanted),
        ],
        integrality=np.append(whole, False),
        bounds=Bounds(0, np.append(highest, np.inf)),
        options={"mip_rel_gap": 0.5, "time_limit": _SOLVER_SECONDS},
    )
    if result.status == _INFEASIBLE:
        return None
    if result.x is None:
        raise ValueError(
            f"No steps or levels that meet the linear constraints were found in {_SOLVER_SECONDS} seconds. "
            "Let one of their parameters be any real, or give candidates=."
        )
    origin[tied] += moves @ result.x[:-1]
    return origin


class _Variables(NamedTuple):
    """One parameter in a mixed-integer program."""

    moves: np.ndarray  # (v,) what a unit of each variable adds to the parameter
    highest: float
    whole: bool
    exclusive: bool  # whether at most one of them may be 1


def _variables(kind: Parameter, low: float, high: float) -> _Variables:
    if isinstance(kind, Levels):
        gaps = np.array([value - low for value in kind.values if low < value <= high])
        return _Variables(moves=gaps, highest=1, whole=True, exclusive=True)
    if choices(kind) == math.inf:
        return _Variables(moves=np.array([high - low]), highest=1, whole=False, exclusive=False)
    steps = float(np.ptp(nearest_index(kind, np.array([low, high]))))
    return _Variables(moves=np.array([(high - low) / steps]), highest=steps, whole=True, exclusive=False)
