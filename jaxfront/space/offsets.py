"""How imprecise parameters are: offsets that all query points share."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxfront.core.encoding import decode
from jaxfront.core.offsets import Offsets
from jaxfront.interface.arguments import Amounts, TableLike, count, numbers, one_of
from jaxfront.interface.sizes import MAX_SAMPLES, within
from jaxfront.space.names import amounts, per_name, position
from jaxfront.space.sobol import sobol
from jaxfront.space.space import Space

_DEFAULT_SHARE = 0.025  # of a parameter's range, or of its value where offsets are relative
_CHANCE_SAMPLES = 128


def make_offsets(
    space: Space,
    *,
    perturbation: Amounts | None = None,
    relative: Sequence[str] = (),
    distribution: str = "normal",
    offsets: TableLike | None = None,
    samples: int = 2000,
    seed: int = 0,
) -> Offsets:
    """The offsets for `robustness`'s options of the same names."""
    encoding = space.encoding
    log = encoding.log[encoding.first]
    # On a log scale, a share of the value is already a plain shift.
    shares = _named(relative, space.names) & ~log
    movable = _movable(space)
    if offsets is None:
        sizes = perturbation_sizes(space, perturbation, shares)
        by_parameter = _drawn(sizes, count(samples, "samples", MAX_SAMPLES), distribution, seed)
    elif perturbation is not None:
        raise ValueError("Give either perturbation or offsets, not both.")
    else:
        by_parameter = _checked(offsets, space.names, log) * movable

    # A share e of the value low + span·x moves x by e·x + e·low/span.
    low = encoding.low[encoding.first]
    span = encoding.span[encoding.first]
    shift = by_parameter * (np.where(shares, low, 1) / np.where(movable, span, 1))
    gain = (by_parameter * shares)[:, encoding.source] if shares.any() else None
    return Offsets(shift=shift[:, encoding.source], gain=gain)


def chance_offsets(
    space: Space,
    *,
    perturbation: Amounts | None = None,
    relative: Sequence[str] = (),
    distribution: str = "normal",
    offsets: TableLike | None = None,
) -> Offsets | None:
    """The offsets under which constraints must hold. None unless they are stated: a guess rules nothing out."""
    if perturbation is None and offsets is None:
        return None
    moves = make_offsets(
        space,
        perturbation=perturbation,
        relative=relative,
        distribution=distribution,
        offsets=offsets,
        samples=_CHANCE_SAMPLES,
    )
    if not moves.shift.any() and moves.gain is None:
        return None
    # The user's own may be many, and come in any order.
    return moves.take(np.sort(np.random.default_rng(0).permutation(len(moves.shift))[:_CHANCE_SAMPLES]))


def moved_settings(space: Space, moves: Offsets, settings: np.ndarray) -> np.ndarray:
    """Each of `settings` (q, d) under each of S offsets: (q·S, d), neither rounded nor clipped."""
    x = space.encode(settings)
    return decode(space.encoding, moves.around(x).reshape(-1, x.shape[1]))


def perturbation_sizes(space: Space, perturbation: Amounts | None, shares: np.ndarray | bool = False) -> np.ndarray:
    """(d,) each parameter's standard deviation: in its own units, or as a share on a log scale and where `shares`."""
    if _is_itemised(perturbation):
        stated = per_name(perturbation, space.names, "perturbation")
        for name, given, category in zip(space.names, stated, space.categorical, strict=True):
            if category and given:
                raise ValueError(f"perturbation is {given!r} for {name!r}, but a category cannot be perturbed. Give 0.")
    span = space.encoding.span[space.encoding.first]
    default = _DEFAULT_SHARE * np.where(shares, 1, span)
    return amounts(perturbation, space.names, "perturbation", default) * _movable(space)


def _is_itemised(perturbation: Any) -> bool:
    """Whether `perturbation` speaks of each parameter by itself. One number for all just leaves the categories out."""
    return bool(np.ndim(perturbation)) or hasattr(perturbation, "keys")


def _movable(space: Space) -> np.ndarray:
    """(d,) whether each parameter is a number that is not constant."""
    return (space.encoding.span[space.encoding.first] > 0) & ~space.categorical


def _named(relative: Sequence[str], names: tuple[str, ...]) -> np.ndarray:
    """(d,) whether `relative` names each parameter."""
    named = np.zeros(len(names), bool)
    for name in [relative] if isinstance(relative, str) else relative:
        named[position(name, names, "relative")] = True
    return named


def _drawn(sizes: np.ndarray, samples: int, distribution: str, seed: int) -> np.ndarray:
    """Offsets (samples, d) with the standard deviations `sizes` (d,)."""
    offsets = np.zeros((samples, len(sizes)))
    moving = sizes > 0
    if moving.any():
        offsets[:, moving] = sizes[moving] * _standard(samples, int(moving.sum()), distribution, seed)
    return offsets


def _standard(samples: int, dimensions: int, distribution: str, seed: int) -> np.ndarray:
    """Quasi-random numbers (samples, dimensions) with mean 0 and variance 1."""
    from scipy.special import ndtri

    unit = sobol(samples, dimensions, seed)
    if one_of(distribution, ("normal", "uniform"), "distribution") == "normal":
        return ndtri(unit)
    return (2 * unit - 1) * math.sqrt(3)


def _checked(offsets: Any, names: tuple[str, ...], log: np.ndarray) -> np.ndarray:
    """The user's `offsets` (S, d), as changes of the logarithm for the parameters on a `log` scale."""
    if hasattr(offsets, "keys"):
        given = {name: numbers(values, "offsets") for name, values in offsets.items()}
        columns = per_name(given, names, "offsets", 0)
        offsets = np.column_stack(np.broadcast_arrays(*columns))
    own = numbers(offsets, "offsets")
    if own.ndim != 2 or own.shape[1] != len(names) or not len(own) or not np.isfinite(own).all():
        raise ValueError(f"offsets has shape {own.shape}; expected finite numbers, a column for each of {list(names)}.")
    within(len(own), MAX_SAMPLES, "offsets", "Use a sample of them.")
    if (own[:, log] <= -1).any():
        raise ValueError("offsets of a log-scaled parameter are shares of its value, so they must be above -1.")
    return np.where(log, np.log1p(np.where(log, own, 0)), own)
