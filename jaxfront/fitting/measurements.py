"""Check one modelled column's values, limits and stated noise."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from jaxfront.fitting.markers import FAILED
from jaxfront.interface.arguments import numbers
from jaxfront.interface.frames import as_pandas
from jaxfront.interface.sizes import MAX_VALUE
from jaxfront.space.names import per_name, resolve


def checked_measurements(name: str, column: ArrayLike, labels: np.ndarray) -> np.ndarray:
    """A read-only copy (n,) of `column`. Errors call its rows by their `labels` (n,)."""
    values = numbers(column, repr(name)).copy()
    if (wrong := np.abs(values) > MAX_VALUE).any():
        raise ValueError(
            f"{name!r} is {values[wrong][0]} in row {labels[wrong][0]}; expected a number within ±{MAX_VALUE:g}, "
            "or NaN for 'not measured'."
        )
    if (measured := np.isfinite(values).sum()) < 2:
        state = "is measured in only one row" if measured else "was never measured"
        raise ValueError(f"{name!r} {state}; a model needs at least 2 rows, and a useful one many more.")
    values.setflags(write=False)
    return values


def checked_limits(
    name: str, given: object, values: np.ndarray, labels: np.ndarray, notes: list[str]
) -> tuple[float, float]:
    """(low, high), infinite where none is `given`. Adds to `notes` if some `values` lie a little outside."""
    ends = numbers((None, None) if given is None else given, f"The limits of {name!r}")
    if ends.shape != (2,) or ends[0] >= ends[1]:
        raise ValueError(
            f"The limits of {name!r} are {given!r}; expected (low, high), with None for no limit, "
            f"as in limits={{{name!r}: (0, 100)}}."
        )
    low, high = np.where(np.isnan(ends), (-np.inf, np.inf), ends).tolist()
    excess = np.nan_to_num(np.maximum(low - values, values - high))
    worst = excess.argmax()
    extent = np.nanmax(values) - np.nanmin(values)
    # Noise can carry a measurement a little past a limit, but not this far.
    if excess[worst] > 0.25 * extent:
        raise ValueError(
            f"{name!r} is {values[worst]:g} in row {labels[worst]}, far outside its limits "
            f"({low:g}, {high:g}). Limits say what is possible; for what is wanted, use AtMost or AtLeast."
        )
    if outside := np.count_nonzero(excess > 0):
        notes.append(f"{name!r} lies a little outside its limits in {outside} rows, which count as on the limit.")
    return low, high


def per_output_noise(given: object, names: list[str], rows: int) -> list[object]:
    """The `noise_std` option as one entry for each of the outputs' `names`."""
    if not isinstance(given, Mapping | str | None):
        table = np.asarray(as_pandas(given), dtype=object)
        if table.shape == (rows, len(names)):
            return list(table.T)
        if table.shape == (rows,) and rows != len(names):
            return [table] * len(names)
    return per_name(given, names, "noise_std")


def noise_columns(given: object) -> list[str]:
    """The names of columns in the `noise_std` option."""
    if isinstance(given, Mapping):
        given = list(given.values())
    entries = given if isinstance(given, list | tuple) else [given]
    return [entry for entry in entries if isinstance(entry, str)]


def checked_noise(
    name: str, given: object, columns: Mapping[str, ArrayLike], failed: np.ndarray
) -> float | np.ndarray | None:
    """One output's noise: a number, one for each row that has not `failed` (n,), or None if it is to be learned."""
    if given is None:
        return None
    if isinstance(given, str):
        given = columns[resolve(given, list(columns), option="noise_std")]
    noise = numbers(given, f"noise_std of {name!r}")
    if noise.shape == failed.shape:
        # A failed run's marker often fills its whole row.
        noise = np.where((failed & (noise < 0)) | (noise == FAILED), np.nan, noise)
    if noise.shape not in ((), failed.shape) or (noise < 0).any() or (noise > MAX_VALUE).any():
        raise ValueError(f"noise_std of {name!r} must be one number or one per row, finite and not negative.")
    if noise.ndim:
        return noise
    return None if np.isnan(noise) else float(noise)
