"""optax's L-BFGS in one loop, with bounds, a stopping rule and a status."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxfront.core.linalg import dot, inverse_cholesky
from jaxfront.core.record import short_repr

CONVERGED = 0
OUT_OF_STEPS = 1
FAILED = 2

_LONGEST_STEP = 2.0
_SHORTEST_STEP = 1e-3


@short_repr
class Evaluation(NamedTuple):
    """What the function to minimise returns.

    Attributes:
        value: () what is to be minimised.
        gradient: (p,) its derivative in the parameters.
        curvature: (p, p) a positive definite stand-in for the Hessian.
        extra: a pytree, kept for the best point.
    """

    value: Array
    gradient: Array
    curvature: Array
    extra: Any


@short_repr
class Minimum(NamedTuple):
    """The best point seen.

    Attributes:
        theta: (p,) its parameters.
        best: what the function returned there.
        evaluations: () how often the function was called.
        status: () CONVERGED, OUT_OF_STEPS, or FAILED when the start or every step downhill is not finite.
    """

    theta: Array
    best: Evaluation
    evaluations: Array
    status: Array


class _State(NamedTuple):
    theta: Array
    best: Evaluation
    secant: Array  # (2, p) the last accepted step, and the gradient's change over it
    step: Array
    evaluations: Array
    status: Array  # OUT_OF_STEPS while it runs


def _direction(at: Evaluation, older: Array, newer: Array, free: Array) -> Array:
    """The L-BFGS step from the last two secants (2, p), moving the `free` entries only.

    It is taken in the coordinates where `curvature` is the identity. So the steps are Newton-like from the first one
    on, and the secants correct the curvature's bias. Nocedal and Wright, "Numerical Optimization", 2006, section 7.2.
    """
    # A process that finds its programs compiled never needs it.
    import optax

    curvature = jnp.where(free[:, None] & free, at.curvature, jnp.eye(len(free), dtype=at.curvature.dtype))
    to_slope = inverse_cholesky(curvature) * free
    steps = dot(dot(jnp.stack([older[0], newer[0]]), curvature), to_slope.T)
    slopes = dot(jnp.stack([older[1], newer[1], at.gradient]), to_slope.T)
    slope = slopes[2]
    bend = dot(older[0], older[1])
    # The state just before the newer step, from a point of origin that the step leads to.
    memory = optax.ScaleByLBFGSState(
        count=np.int32(2),
        params=-steps[1],
        updates=slope - slopes[1],
        diff_params_memory=steps,
        diff_updates_memory=slopes[:2],
        weights_memory=jnp.full(2, 1 / jnp.where(bend > 0, bend, jnp.inf)),
    )
    lbfgs = optax.scale_by_lbfgs(memory_size=2, scale_init_precond=False)
    corrected, _ = lbfgs.update(slope, memory, jnp.zeros_like(slope))
    descends = dot(corrected, slope) > 0.1 * dot(slope, slope)
    return -dot(jnp.where(descends, corrected, slope), to_slope)


def minimize(
    function: Callable[[Array], Evaluation],
    start: Array,
    lower: Array,
    upper: Array,
    *,
    evaluations: ArrayLike = 100,
    tolerance: ArrayLike = 1e-2,
) -> Minimum:
    """Minimise `function` from `start` (p,) between `lower` and `upper` (p,).

    It stops when the next step promises less than `tolerance`, or after `evaluations` calls. A step that goes
    uphill or gives NaN is shortened, so the result is never worse than the start. `function` is traced once:
    trial steps and accepted ones share a loop, which keeps the compiled program small.

    Forward-mode derivatives are those of the steps that were taken. Reverse mode raises, as for any `while_loop`.
    """

    def advance(state: _State) -> _State:
        theta = jnp.clip(state.theta + state.step, lower, upper)
        trial = function(theta)
        finite = jnp.isfinite(trial.value + jnp.sum(trial.gradient) + jnp.sum(trial.curvature))
        accept = finite & (trial.value < state.best.value)

        pinned = ((theta <= lower) & (trial.gradient >= 0)) | ((theta >= upper) & (trial.gradient <= 0))
        secant = jnp.stack([theta - state.theta, trial.gradient - state.best.gradient])
        step = _direction(trial, state.secant, secant, ~pinned)
        predicted_decrease = -dot(step, trial.gradient) / 2
        step = step * (_LONGEST_STEP / jnp.maximum(jnp.max(jnp.abs(step)), _LONGEST_STEP))

        count = state.evaluations + 1
        status = jnp.where(predicted_decrease < tolerance, CONVERGED, state.status)
        moved = _State(theta=theta, best=trial, secant=secant, step=step, evaluations=count, status=status)

        # A tiny step that goes uphill has met the function's rounding. One that is not finite has met a wall.
        stuck = jnp.max(jnp.abs(state.step)) < _SHORTEST_STEP
        status = jnp.where(stuck, jnp.where(finite, CONVERGED, FAILED), state.status)
        shortened = state._replace(step=0.3 * state.step, evaluations=count, status=status)
        return jax.tree.map(lambda a, b: jnp.where(accept, a, b), moved, shortened)

    def unfinished(state: _State) -> Array:
        return (state.status == OUT_OF_STEPS) & (state.evaluations < evaluations)

    function = jax.jit(function)
    nothing = jax.tree.map(lambda s: jnp.zeros(s.shape, s.dtype), jax.eval_shape(function, start))
    first = _State(
        theta=jnp.clip(start, lower, upper),
        best=nothing._replace(value=jnp.asarray(jnp.inf, start.dtype)),
        secant=jnp.zeros((2, len(start)), start.dtype),
        step=jnp.zeros_like(start),
        evaluations=jnp.int32(0),
        status=jnp.int32(OUT_OF_STEPS),
    )
    last = lax.while_loop(unfinished, advance, first)
    return Minimum(theta=last.theta, best=last.best, evaluations=last.evaluations, status=last.status)
