"""Pareto fronts: of a model, of its measurements, and of any JAX function."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxfront.analysis.arguments import count, one_of, per_name
from jaxfront.analysis.display import Displayed, frame, named
from jaxfront.analysis.goal import make_goal
from jaxfront.analysis.hypervolume import is_nondominated
from jaxfront.analysis.limits import MAX_FRONT
from jaxfront.analysis.model import Model, checked_model
from jaxfront.analysis.search import search_front
from jaxfront.analysis.spaces.constraints import AtMost, Linear
from jaxfront.analysis.spaces.domain import Domain, make_domain
from jaxfront.analysis.spaces.space import Space, default_names, space_of
from jaxfront.analysis.spread import even_subset
from jaxfront.analysis.support import reasons, survey
from jaxfront.core.encoding import Encoding, decode
from jaxfront.core.link import to_user
from jaxfront.execution.precision import choose_precision, computing
from jaxfront.execution.tiling import map_rows

ENUMERATED = 50_000  # a discrete space up to this size is listed, not searched
_SEEDS = 1024


@dataclass(frozen=True, repr=False, eq=False)
class Front(Displayed):
    """q non-dominated points, from best to worst in the first objective, in the user's units and signs."""

    space: Space
    objectives: tuple[str, ...]  # (m,)
    maximize: np.ndarray  # (m,)
    settings: np.ndarray  # (q, d) with a category as the position of its label
    y: np.ndarray  # (q, m)
    std: np.ndarray  # (q, m) without measurement noise; for measured rows, the noise
    supported: np.ndarray  # (q,) whether the model may be believed there
    notes: tuple[str, ...] = ()  # why points are not supported
    model: Model | None = None

    @property
    def parameters(self) -> tuple[str, ...]:
        """(d,) the parameters' names."""
        return self.space.names

    @property
    def x(self) -> Any:
        """(q, d) the parameters: an array, or a DataFrame if there are categories."""
        return self.space.points(self.settings)

    def __len__(self) -> int:
        return len(self.y)

    def summary(self) -> str:
        """How many points there are, how many are supported, and why not all."""
        return "\n".join([f"Front of {len(self):,} points, {self.supported.sum():,} supported", *self.notes])

    def to_frame(self) -> Any:
        """Parameters, objectives, their stds and support. An objective that is a parameter stands once."""
        own = [name not in self.parameters for name in self.objectives]
        names = tuple(name for name in self.objectives if name not in self.parameters)
        columns = named(names, self.y[:, own]), named(names, self.std[:, own], " std")
        return frame(self.space.columns(self.settings), *columns, {"supported": self.supported})


def dense_front(
    model: Model,
    *,
    size: int = 1000,
    region: str = "supported",
    candidates: Any = None,
    fixed: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Front:
    """The Pareto front of the model's predictions: at most `size` evenly spread points that meet its constraints.

    Args:
        region: "supported" searches where the model may be believed. If that is nowhere, the front is the
            measured settings, denoised and marked unsupported. "bounds" searches the whole space and "hull" the
            convex hull of the rows; both flag each point.
        candidates: the only settings to choose from, as for `predict`.
        fixed: parameters to hold, by name.

    >>> from jaxfront import fit
    >>> x = np.linspace(-1, 2, 25)
    >>> front = dense_front(fit(x, np.column_stack([x**2, (x - 1) ** 2])))
    >>> len(front), abs(front.x[[0, -1], 0].round(1))
    (1000, array([0., 1.]))
    """
    domain = make_domain(checked_model(model).space, model.constraints, fixed)
    size, supported = (
        count(size, "size", MAX_FRONT),
        one_of(region, ("supported", "bounds", "hull"), "region") == "supported",
    )
    if region == "hull":
        domain = domain.hull_of(model.settings)
    listed = domain.every_setting(ENUMERATED) if candidates is None else allowed_candidates(candidates, domain, fixed)

    if supported and not all(output.predictable for output in model.outputs):
        found = model.settings[:0]
    elif listed is not None:
        found = listed
    else:
        goal, seeds = make_goal(model, supported=supported), model.space.encode(promising_rows(model))
        found = domain.settings(
            search_front(
                goal, domain, seeds, size=size, seed=seed, precision=model.precision, entries=model.entries
            )
        )
    front = front_among(model, found, size, supported=supported)
    if supported and not len(front):
        if candidates is None:
            inside = domain.contains(model.settings, slack=0.01)
            rows = model.settings[inside] if inside.any() else model.settings
            found = (
                rows
                if domain.contains(rows).all()
                else domain.settings(domain.repair(model.space.encode(rows)))
            )
        else:
            found = listed
        source = "measured settings" if candidates is None else "candidates"
        note = f"No setting is supported, so this is the front of the {source}, denoised."
        front = front_among(model, np.unique(found, axis=0), size, supported=False, note=note)
    if not len(front):
        advice = " Try region='bounds', or relax them." if supported else " Relax them."
        raise ValueError(f"No setting was found that meets {', '.join(map(str, model.constraints))}.{advice}")
    return front


def front_among(
    model: Model, settings: np.ndarray, size: int, *, supported: bool, note: str | None = None
) -> Front:
    """The front of those `settings` (q, d) that meet the constraints on columns and, if asked, are `supported`."""
    seen = survey(model, settings, tile=256)
    columns = {
        o.name: to_user(o.link, mean) for o, mean in zip(model.outputs, seen.latent_mean.T, strict=True)
    }
    y = seen.prediction.mean
    allowed = meets_limits(model, columns | named(model.objectives, y), len(y)) & (seen.supported | (not supported))
    rows = front_rows(np.where(allowed[:, None], y * model.sign, np.nan), size)
    notes = [note] * bool(note) + reasons(model, seen.failures[rows])
    parts = settings[rows], y[rows], seen.prediction.std[rows], seen.supported[rows]
    return Front(model.space, model.objectives, model.maximize, *parts, tuple(notes), model)


def measured_front(model: Model) -> Front:
    """The non-dominated rows themselves, noise and all, among those that are complete and meet the constraints."""
    columns = {output.name: output.values for output in checked_model(model).outputs} | named(
        model.objectives, model.y
    )
    domain = make_domain(model.space, model.constraints)
    allowed = meets_limits(model, columns, len(model.y), parameters=True) & domain.within_walls(
        model.settings, 0.01
    )
    rows = front_rows(np.where(allowed[:, None], model.y * model.sign, np.nan), len(model.y))
    std, seen = np.tile(model.noise_std, (len(rows), 1)), survey(model, model.settings[rows], tile=256)
    parts = model.settings[rows], model.y[rows], std, seen.supported
    return Front(
        model.space, model.objectives, model.maximize, *parts, tuple(reasons(model, seen.failures)), model
    )


def meets_limits(
    model: Model, columns: dict[str, np.ndarray], rows: int, *, parameters: bool = False
) -> np.ndarray:
    if parameters:
        columns = columns | named(model.parameters, model.settings)
    meets = np.ones(rows, bool)
    for c in model.constraints:
        if not isinstance(c, Linear) and c.column in columns:
            meets &= columns[c.column] <= c.value if isinstance(c, AtMost) else columns[c.column] >= c.value
    return meets


def front_rows(y: np.ndarray, size: int) -> np.ndarray:
    """The positions of at most `size` evenly spread non-dominated rows of minimised `y`, sorted by objectives."""
    rows = np.flatnonzero(is_nondominated(y))
    if len(rows) > size:
        extent = np.ptp(y[rows], axis=0)
        rows = rows[even_subset((y[rows] - y[rows].min(axis=0)) / np.where(extent > 0, extent, 1), size)]
    return rows[np.lexsort(y[rows].T[::-1])]


def allowed_candidates(candidates: Any, domain: Domain, fixed: Mapping[str, Any] | None) -> np.ndarray:
    """The distinct candidates that agree with what is fixed and meet the constraints on parameters."""
    if domain.vertices is not None:
        raise ValueError("candidates= already says where to look; leave region='hull' out.")
    settings = np.unique(domain.space.settings(candidates, "candidates"), axis=0)
    # The user vouches that a candidate can be set, so only limits narrower than the space's own apply.
    whole = make_domain(domain.space)
    low, high = (
        np.where(domain.low > whole.low, domain.low, -np.inf),
        np.where(domain.high < whole.high, domain.high, np.inf),
    )
    held = (domain.low == domain.high) & (whole.low < whole.high)
    inside = np.where(held, settings == domain.low, (settings >= low) & (settings <= high)).all(axis=1)
    inside &= domain.within_walls(settings, 1e-6)
    if not inside.any():
        raise ValueError(f"None of the {len(settings):,} candidates meets the constraints and fixed={fixed}.")
    return settings[inside]


def promising_rows(model: Model) -> np.ndarray:
    """The rows' settings, or for a large table an even sample of them with the measured front."""
    if len(model.y) <= _SEEDS:
        return np.unique(model.settings, axis=0)
    stride = -(-len(model.y) // _SEEDS)
    return np.concatenate(
        [model.settings[::stride], model.settings[front_rows(model.y[:20_000] * model.sign, 256)]]
    )


def pareto_front(
    f: Callable[[Array], Any], bounds: Any, *, size: int = 1000, maximize: Any = False, seed: int = 0
) -> Front:
    """The dense front of `f`, a differentiable JAX function from one point (d,) to its objectives (m,).

    `bounds` is one (low, high), or one kind such as `Integer`, per parameter. Points where `f` is not finite are
    left out. `f` is compiled anew on each call, so a change to what it reads always counts.

    >>> front = pareto_front(lambda x: jnp.stack([x[0] ** 2, (x[0] - 1) ** 2]), [(-1, 2)], size=5)
    >>> abs(front.x[:, 0].round(1))
    array([0. , 0.2, 0.5, 0.8, 1. ])
    """
    space, size, precision = space_of(bounds), count(size, "size", MAX_FRONT), choose_precision()

    def objectives(point: Array) -> Array:
        return jnp.atleast_1d(jnp.asarray(f(point), point.dtype))

    try:
        with computing(precision):
            shape = jax.eval_shape(objectives, np.zeros(len(space.names), precision)).shape
    except jax.errors.JAXTypeError as error:
        raise ValueError(
            "f cannot be traced by JAX. Write it with jax.numpy, or use optimize for a black box."
        ) from error
    if len(shape) != 1:
        raise ValueError(
            f"f returns shape {shape} for one point; expected (m,), one value for each objective."
        )
    names = default_names("y", shape[0])
    up = np.array(per_name(maximize, names, "maximize", False), bool)
    sign = np.where(up, -1, 1).astype(precision)

    def problem(encoding: Encoding, x: Array) -> tuple[Array, Array]:
        return sign * jax.vmap(objectives)(decode(encoding, x)), x[:, :0]

    domain, traced = make_domain(space), jax.tree_util.Partial(problem, space.encoding)
    settings = domain.every_setting(ENUMERATED)
    if settings is None:
        none = np.empty((0, len(space.encoding.source)))
        settings = domain.settings(
            search_front(traced, domain, none, size=size, seed=seed, precision=precision, entries=1)
        )
    y = map_rows(_apply, jax.tree_util.Partial(jax.vmap(objectives)), settings, precision=precision)
    rows = front_rows(np.where(np.isfinite(y), sign * y, np.nan), size)
    if not len(rows):
        raise ValueError("f is not finite at any of the points tried inside bounds.")
    return Front(space, names, up, settings[rows], y[rows], np.zeros_like(y[rows]), np.ones(len(rows), bool))


def _apply(function: Callable[[Array], Array], x: Array) -> Array:
    return function(x)
