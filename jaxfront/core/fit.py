"""From measurements to a model, as one traceable call."""

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike, DTypeLike

from jaxfront.core.covariance import KERNELS
from jaxfront.core.doubt import Doubt
from jaxfront.core.encoding import box_encoding, encode
from jaxfront.core.function import ModelFunction
from jaxfront.core.likelihood import Rows, exact_posterior, solve
from jaxfront.core.linalg import Field
from jaxfront.core.link import Link, identity_link
from jaxfront.core.minimize import CONVERGED, FAILED
from jaxfront.core.posterior import Posterior
from jaxfront.core.priors import NOISE_FLOOR, has_other_optima, other_starts, stationary_prior
from jaxfront.core.promotion import usual_promotion
from jaxfront.core.surrogate import Surrogate
from jaxfront.core.training import Prior, Training, mode_tangent, train_exact, unpack

Record = TypeVar("Record")


class _Mode(NamedTuple):
    """An optimum of one output's hyperparameters."""

    kernel: Field  # ()
    theta: Field  # (p,)
    status: Field  # ()


class _Best(NamedTuple):
    """The best optimum so far."""

    mode: _Mode
    loss: Array  # ()
    unexplained: Array  # () the mean square leave-one-out error


class _Trial(NamedTuple):
    """One run of the optimiser in the search."""

    kernel: Field  # ()
    start: Field  # (p,)
    resumes: Field  # () whether it starts from the best optimum so far instead
    optional: Field  # () whether it runs only where the table may have other optima
    last: Field  # () whether it refines the best optimum, under that one's kernel


@usual_promotion()
def fit(
    x: ArrayLike,
    y: ArrayLike,
    bounds: ArrayLike | Sequence[tuple[float, float]],
    *,
    mask: ArrayLike | None = None,
    kernel: str | ArrayLike = "auto",
) -> ModelFunction:
    """Fit an exact Gaussian process, with learned noise, to each objective. All is in the caller's units.

    Priors, starts and training are those of `jaxfront.fit`. Its links, trends, outliers, varying noise and widened
    variance are left out. The cost is cubic in the rows.

    Predictions have first and second derivatives in `x` and `y`, in both modes. The hyperparameters follow by the
    implicit function theorem, so a derivative is NaN where the fit has not converged.

    Args:
        x: (n, d) settings.
        y: (n, m) objectives, or (n,) for one. NaN is "not measured".
        bounds: (d, 2) a low and a high end for each parameter. The rows' range stands in for equal or infinite ends.
        mask: (n,) or (n, m), false for what to leave out, such as padding.
        kernel: "se" or `SE`, "matern52" or `MATERN52`, or "auto" for the likelier of the two in each objective.

    Returns:
        A pytree to call, with `.mean(x)`, `.variance(x)` and a `.status` (m,), which is `FAILED` for an
        objective with fewer than two values.

    >>> x = jnp.linspace(0, 10, 12)[:, None]
    >>> f = jax.jit(fit)(x, 100 + x**2, jnp.array([[0.0, 10.0]]))
    >>> round(float(f(jnp.array([5.0]))[0])), bool(f.status[0] == CONVERGED)
    (125, True)
    """
    x = jnp.asarray(x)
    y = jnp.asarray(y)
    dtype = jnp.result_type(x, y, 0.0)
    dtype = jnp.promote_types(dtype, jnp.float32)
    x = x.astype(dtype).reshape(len(x), -1)
    y = y.astype(dtype).reshape(len(y), -1)
    measured = ~jnp.isnan(y)
    if mask is not None:
        measured &= jnp.asarray(mask, bool).reshape(len(y), -1)

    bounds = jnp.asarray(bounds, dtype)
    if jnp.atleast_2d(bounds).shape != (x.shape[1], 2):
        raise ValueError(
            f"bounds has shape {bounds.shape}; expected ({x.shape[1]}, 2), one (low, high) for each parameter."
        )
    used = measured.any(axis=1, keepdims=True)
    encoding = box_encoding(_with_extent(jnp.atleast_2d(bounds), x, used))
    # What is left out may hold anything, and a NaN there would reach the derivatives.
    features = encode(encoding, jnp.where(used, x, 0))
    priors, rows, links = jax.vmap(_prepared, in_axes=(None, 1, 1))(features, y, measured)
    modes = _modes(priors, rows, _kernel_ids(kernel))
    posteriors = lax.map(lambda output: _conditioned(*output), (modes, priors, rows))

    sources = tuple(range(y.shape[1]))
    surrogate = Surrogate(
        posteriors=tuple(jax.tree.map(itemgetter(k), posteriors) for k in sources),
        links=tuple(jax.tree.map(itemgetter(k), links) for k in sources),
        doubts=(_as_dtype(Doubt(), dtype),) * len(sources),
        encoding=encoding,
        sources=sources,
    )
    # One value would pass for a constant that is known exactly.
    status = jnp.where(measured.sum(axis=0) > 1, modes.status, FAILED)
    return ModelFunction(surrogate=surrogate, status=status, precision=dtype.name)


def _with_extent(bounds: Array, x: Array, used: Array) -> Array:
    """`bounds` (d, 2), with the range of the `used` (n, 1) rows of `x` for those that would hide their parameter."""
    x = lax.stop_gradient(x)
    ends = jnp.min(x, axis=0, where=used, initial=jnp.inf), jnp.max(x, axis=0, where=used, initial=-jnp.inf)
    span = jnp.diff(bounds)
    return jnp.where(jnp.isfinite(span) & (span != 0), bounds, jnp.stack(ends, axis=1))


def _kernel_ids(kernel: str | ArrayLike) -> Array:
    """The kernels (k,) that compete."""
    if not isinstance(kernel, str):
        return jnp.asarray(kernel, jnp.int32).reshape(1)
    if kernel not in ("auto", *KERNELS):
        raise ValueError(f"kernel is {kernel!r}; expected 'auto', 'se' or 'matern52'.")
    return jnp.array([k for k, name in enumerate(KERNELS) if kernel in ("auto", name)], jnp.int32)


def _as_dtype(record: Record, dtype: DTypeLike) -> Record:
    return jax.tree.map(lambda part: jnp.asarray(part, dtype), record)


def _prepared(x: Array, y: Array, mask: Array) -> tuple[Prior, Rows, Link]:
    """What there is to fit in one output's values `y` (n,) at features `x` (n, d)."""
    floor = NOISE_FLOOR[x.dtype.name]
    z, link = _standardised(y, mask)
    rows = Rows(x=x, y=z, noise=jnp.full_like(z, floor), mask=mask)
    highest = jnp.max(x, axis=0, where=mask[:, None], initial=-jnp.inf)
    lowest = jnp.min(x, axis=0, where=mask[:, None], initial=jnp.inf)
    prior = stationary_prior(highest - lowest, np.arange(x.shape[1]), learn_noise=True, replicated=False, floor=floor)
    return prior._replace(precision=_as_dtype(prior.precision, x.dtype)), rows, _as_dtype(link, x.dtype)


def _conditioned(mode: _Mode, prior: Prior, rows: Rows) -> Posterior:
    hyper = unpack(mode.theta, prior)
    _, solved = solve(hyper, rows, mode.kernel)
    posterior, _ = exact_posterior(hyper, rows, mode.kernel, solved)
    return posterior


def _standardised(y: Array, mask: Array) -> tuple[Array, Link]:
    """`y` (n,) with a mean of 0 and a variance of 1 under the `mask`, and the link back."""
    y = jnp.where(mask, y, 0)
    shift = jnp.mean(y, where=mask)
    centred = jnp.where(mask, y - shift, 0)
    # Dividing by the largest first keeps the squares within the float's range.
    largest = lax.stop_gradient(jnp.max(jnp.abs(centred)))
    constant = largest == 0
    unit = centred / jnp.where(constant, 1, largest)
    deviation = jnp.sqrt(jnp.mean(unit**2, where=mask) + constant)
    return unit / deviation, identity_link(shift, largest * deviation)


# The rule stands outside the loop over the outputs, because JAX keeps one inside a loop only to first order.
@jax.custom_jvp
def _modes(priors: Prior, rows: Rows, kernels: Array) -> _Mode:
    """The best optimum of each output, in turn. All but `kernels` have a leading axis of outputs."""
    return lax.map(lambda output: _search(*output, kernels=kernels), (priors, rows))


@_modes.defjvp
def _modes_jvp(primals: tuple[Prior, Rows, Array], tangents: tuple[Prior, Rows, Array]) -> tuple[_Mode, _Mode]:
    modes = _modes(*primals)
    moved = jax.vmap(mode_tangent)(modes.theta, modes.kernel, primals[:2], tangents[:2])
    moved *= jnp.where(modes.status == CONVERGED, 1, jnp.nan)[:, None]
    unmoved = np.zeros(modes.status.shape, jax.dtypes.float0)
    return modes, _Mode(kernel=unmoved, theta=moved, status=unmoved)


def _search(prior: Prior, rows: Rows, *, kernels: Array) -> _Mode:
    """The best optimum over the `kernels` and the starts. One loop runs them all, so that it is compiled once."""
    dtype = rows.y.dtype
    # The implicit derivative holds at the optimum, so the last run goes as near to it as the float allows.
    finest = float(jnp.finfo(dtype).eps) ** 0.5

    def attempt(best: _Best, trial: _Trial) -> tuple[_Best, None]:
        training = Training(
            kernel=jnp.where(trial.last, best.mode.kernel, trial.kernel),
            prior=prior,
            start=jnp.where(trial.resumes, best.mode.theta, trial.start),
        )
        wanted = ~trial.optional | has_other_optima(jnp.sum(rows.mask), best.unexplained)
        training = training._replace(
            evaluations=jnp.where(wanted, training.evaluations, 0),
            tolerance=jnp.where(trial.last, finest, training.tolerance).astype(dtype),
        )
        trained, held_out, _ = train_exact(training, rows)
        found = _Best(
            mode=_Mode(kernel=training.kernel, theta=trained.theta, status=trained.status),
            loss=trained.loss,
            unexplained=jnp.mean((rows.y - held_out.mean) ** 2, where=rows.mask),
        )
        better = trial.last | (found.loss < best.loss)
        return jax.tree.map(lambda new, old: jnp.where(better, new, old), found, best), None

    mean = prior.mean
    roughest = jnp.max(kernels)
    trials = [_Trial(kernel, mean, resumes=True, optional=False, last=False) for kernel in kernels]
    trials += [_Trial(roughest, start, resumes=False, optional=True, last=False) for start in other_starts(prior)]
    trials.append(_Trial(roughest, mean, resumes=True, optional=False, last=True))
    worst = jnp.asarray(jnp.inf, dtype)
    nothing = _Best(mode=_Mode(kernel=roughest, theta=mean, status=jnp.int32(FAILED)), loss=worst, unexplained=worst)
    best, _ = lax.scan(attempt, nothing, jax.tree.map(lambda *parts: jnp.array(parts), *trials))
    return best.mode
