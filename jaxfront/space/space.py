"""The parameter space: between the user's points, numeric settings and the features that processes see."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from jaxfront.core.encoding import Encoding, decode, encode
from jaxfront.interface.arguments import TableLike, numbers, side_by_side
from jaxfront.interface.display import Displayed, frame
from jaxfront.interface.frames import as_pandas, is_frame, is_series
from jaxfront.interface.sizes import MAX_FEATURES, MAX_PARAMETERS, within
from jaxfront.space.names import matches, position, resolve
from jaxfront.space.parameters import (
    Categorical,
    Integer,
    Parameter,
    Real,
    choices,
    decimals,
    nearest_value,
    stated_parameter,
    value_range,
)

_TYPED = 1e-6  # a value that was typed, or went through a file or float32, may be off by this share


@dataclass(frozen=True)
class Space:
    """d named parameters.

    *Points* are what users give and get. *Settings* (q, d) are floats in the user's units, with a category as the
    position of its label. *Features* (q, D) lie in the unit box, with categories one-hot.
    """

    names: tuple[str, ...]
    kinds: tuple[Parameter, ...]

    def __post_init__(self) -> None:
        if not self.names:
            raise ValueError("There are no parameters; expected at least one.")
        within(len(self.names), MAX_PARAMETERS, "parameters", "Each row is one setting: is x transposed?")
        within(len(self.encoding.source), MAX_FEATURES, "numbers and labels in all", "Merge rare labels.")

    def __getitem__(self, name: str) -> Parameter:
        return self.kinds[position(name, self.names, "The index")]

    def __str__(self) -> str:
        return "\n".join(f"{name}: {kind}" for name, kind in zip(self.names, self.kinds, strict=True))

    @cached_property
    def encoding(self) -> Encoding:
        """How settings become features."""
        widths = [len(kind.labels) if isinstance(kind, Categorical) else 1 for kind in self.kinds]
        source = np.repeat(np.arange(len(self.kinds)), widths)
        first = np.cumsum(widths) - widths
        is_label = np.array([isinstance(kind, Categorical) for kind in self.kinds])[source]
        log = np.array([not isinstance(kind, Categorical) and kind.log for kind in self.kinds])
        ends = self.ranges.copy()
        ends[:, log] = np.log(ends[:, log])
        low, high = ends[:, source]
        return Encoding(
            source=source,
            level=np.where(is_label, np.arange(len(source)) - first[source], -1),
            log=log[source],
            low=low,
            span=np.where(is_label, 1.0, high - low),
            first=first,
            decimal_scale=np.array([float(10 ** decimals(kind)) for kind in self.kinds])[source],
        )

    @cached_property
    def ranges(self) -> np.ndarray:
        """(2, d) each parameter's lowest and highest setting."""
        return np.array([value_range(kind) for kind in self.kinds]).T

    @cached_property
    def magnitudes(self) -> np.ndarray:
        """(d,) the size that sets each parameter's rounding errors; 0 on a log scale, where each value does."""
        return np.where(self.encoding.log[self.encoding.first], 0, np.abs(self.ranges).max(axis=0))

    @cached_property
    def categorical(self) -> np.ndarray:
        """(d,) whether each parameter is a category."""
        return self.encoding.level[self.encoding.first] >= 0

    @cached_property
    def continuous(self) -> np.ndarray:
        """(d,) whether each parameter is a range of reals without a step."""
        return np.array([choices(kind) == math.inf for kind in self.kinds])

    @cached_property
    def real(self) -> np.ndarray:
        """(d,) whether each parameter is a range of reals, with or without a step."""
        return np.array([isinstance(kind, Real) and kind.low < kind.high for kind in self.kinds])

    def snap(self, j: int, values: np.ndarray) -> np.ndarray:
        """`values` (q,) of parameter `j`, where each that is a value of its own but for rounding becomes that value."""
        kind = self.kinds[j]
        nearest = nearest_value(kind, values)
        # A narrow range far from 0 would vanish within a share of the value.
        size = np.minimum(np.abs(nearest), np.ptp(self.ranges[:, j]))
        rounding = _TYPED * size + 1e-12 * self.magnitudes[j]
        return np.where(np.abs(values - nearest) <= rounding, nearest, values)

    def snapped(self, settings: np.ndarray) -> np.ndarray:
        """`snap` for every parameter of `settings` (q, d)."""
        return side_by_side([self.snap(j, column) for j, column in enumerate(settings.T)])

    def can_set(self, j: int, values: np.ndarray) -> np.ndarray:
        """(q,) whether parameter `j` can be set to `values` (q,), but for rounding."""
        return self.snap(j, values) == nearest_value(self.kinds[j], values)

    def identities(self, settings: np.ndarray, scales: np.ndarray) -> list[bytes]:
        """A hashable key for each of `settings` (q, d), which is the same for settings that differ only by rounding.

        Rounding is judged against `scales` (d,), the share of each parameter's range that is in use.
        """
        # Whole decades keep typed decimals in the middle of their cells.
        cell = _TYPED * 10 ** np.ceil(np.log10(np.clip(scales, _TYPED, 1)))
        keys = np.rint(self.encode(settings)[:, self.encoding.first] / cell)
        for j in np.flatnonzero(~self.continuous).tolist():
            keys[:, j] = self.snap(j, settings[:, j])
        return [row.tobytes() for row in keys + 0.0]

    def encode(self, settings: np.ndarray) -> np.ndarray:
        """Features (q, D) of settings (q, d)."""
        if self.continuous.all() and not self.encoding.log.any():
            features = settings - self.encoding.low
            features /= self.encoding.span
            return features
        return encode(self.encoding, settings)

    def decode(self, features: np.ndarray) -> np.ndarray:
        """The settings (q, d) that can really be set and are nearest to `features` (q, D)."""
        rough = decode(self.encoding, features)
        settings = np.empty_like(rough)
        for j, (kind, first) in enumerate(zip(self.kinds, self.encoding.first, strict=True)):
            if isinstance(kind, Categorical):
                settings[:, j] = features[:, first : first + len(kind.labels)].argmax(axis=1)
            else:
                # A point on a bound gets the bound itself, whatever the rounding of exp(log(bound)).
                unit = features[:, first]
                on_bounds = np.where(unit <= 0, kind.low, np.where(unit >= 1, kind.high, rough[:, j]))
                settings[:, j] = nearest_value(kind, on_bounds)
        return settings

    def settings(self, x: TableLike, what: str = "x") -> np.ndarray:
        """Checked settings (q, d) of the user's points: an array, one point, a DataFrame, or mappings by name."""
        columns = self._columns(x, what)
        if len({len(column) for column in columns}) > 1:
            raise ValueError(f"The columns of {what} have different lengths: {[len(c) for c in columns]}.")
        return side_by_side([self.column(j, column, what) for j, column in enumerate(columns)])

    def _columns(self, x: TableLike, what: str) -> list[Any]:
        if isinstance(x, Displayed):
            raise TypeError(
                f"{what} is a {type(x).__name__}; expected points. Give a choice's or a front's .x, or a window's "
                ".setting."
            )
        x = as_pandas(x)
        if is_series(x) and all(isinstance(key, str) for key in x.index):
            x = x.to_dict()
        if isinstance(x, list | tuple) and x and all(isinstance(record, Mapping) for record in x):
            rows = [[record[key] for key in self._column_keys(record, what)] for record in x]
            return [_cells(column) for column in zip(*rows, strict=True)]
        if is_frame(x) or isinstance(x, Mapping):
            return [_cells(x[key]) for key in self._column_keys(x.columns if is_frame(x) else x, what)]
        table = np.asarray(x, dtype=object) if self.categorical.any() else numbers(x, what)
        if table.ndim < 2:
            table = table.reshape((-1, 1) if len(self.names) == 1 else (1, -1))
        if table.ndim != 2 or table.shape[1] != len(self.names):
            raise ValueError(f"{what} has shape {np.shape(x)}; expected a column for each of {list(self.names)}.")
        return list(table.T)

    def _column_keys(self, given: Iterable[Any], what: str) -> list[Any]:
        """The key of each parameter. Parameters without names take, in order, any keys that spell none of theirs."""
        keys = {str(key): key for key in given}
        texts = list(keys)
        unnamed = self.names == default_names("x", len(self.names)) and len(keys) == len(self.names)
        if unnamed and not any(matches(name, texts, patterns=False) for name in self.names):
            return list(keys.values())
        option = f"{what} has no column for a parameter: the model"
        return [keys[resolve(name, texts, option=option)] for name in self.names]

    def column(self, j: int, values: ArrayLike, what: str) -> np.ndarray:
        """Checked settings (q,) of parameter `j` from the user's values or labels."""
        name = self.names[j]
        kind = self.kinds[j]
        if isinstance(kind, Categorical):
            return _label_positions(name, kind, values, what)
        values = numbers(values, f"{name!r} in {what}")
        wrong = ~np.isfinite(values) | (kind.log and values <= 0)
        if not wrong.any():
            return values
        value = values[wrong][0]
        problem = f"{what} has {value} for {name!r} in row {wrong.argmax()}"
        if not np.isfinite(value):
            raise ValueError(f"{problem}; expected a finite number.")
        raise ValueError(
            f"{problem}; expected a positive number, as it is on a log scale. Unless a range is stated, that scale is "
            "inferred for a positive column that spans decades. For a linear scale, fit with "
            f"space={{{name!r}: ({value:g}, {kind.high:g})}} (--real {name}={value:g}:{kind.high:g})."
        )

    def columns(self, settings: np.ndarray) -> dict[str, np.ndarray]:
        """Settings (q, d) by name, with labels for categories and ints for whole integers."""
        named = {}
        for name, kind, values in zip(self.names, self.kinds, settings.T, strict=True):
            if isinstance(kind, Categorical):
                named[name] = np.array(kind.labels, dtype=object)[values.astype(int)]
            elif isinstance(kind, Integer) and not (values % 1).any():
                named[name] = values.astype(int)
            else:
                named[name] = values
        return named

    def points(self, settings: np.ndarray) -> Any:
        """Settings as the user gets them: the array itself, or a DataFrame if there are categories."""
        if not self.categorical.any():
            return settings
        return frame(self.columns(settings))

    def records(self, points: TableLike) -> list[dict[str, Any]]:
        """One dict of plain numbers and labels for each of `points`, such as `suggest` returns.

        >>> space_of({"n": Integer(1, 9), "solvent": ["water", None]}).records([[3, None]])
        [{'n': 3, 'solvent': None}]
        """
        return self.as_records(self.settings(points, "points"))

    def as_records(self, settings: np.ndarray) -> list[dict[str, Any]]:
        """`records` of checked settings (q, d)."""
        columns = [column.tolist() for column in self.columns(settings).values()]
        return [dict(zip(self.names, row, strict=True)) for row in zip(*columns, strict=True)]


def _cells(column: ArrayLike) -> np.ndarray:
    """A column or one value as an array. NumPy would turn a list of texts and numbers into texts."""
    return np.atleast_1d(np.array(column, dtype=object) if isinstance(column, list | tuple) else column)


def _label_positions(name: str, kind: Categorical, values: ArrayLike, what: str) -> np.ndarray:
    positions = {str(label): i for i, label in enumerate(kind.labels)}
    positions |= {label: i for i, label in enumerate(kind.labels)}
    labels = np.asarray(values, dtype=object).tolist()
    if None in positions:
        # pandas turns None into NaN among texts and numbers.
        labels = [None if isinstance(label, float) and math.isnan(label) else label for label in labels]
    if unknown := [label for label in labels if not isinstance(label, Hashable) or label not in positions]:
        raise ValueError(f"{what} has {unknown[0]!r} for {name!r}, whose labels are {list(kind.labels)}.")
    return np.array([positions[label] for label in labels], float)


def default_names(letter: str, count: int) -> tuple[str, ...]:
    """Names for columns that have none: x1, x2, …"""
    return tuple(f"{letter}{i + 1}" for i in range(count))


def space_of(bounds: Any) -> Space:
    """The space that `bounds` states: a Space, a mapping from names to kinds, or one (low, high) per parameter."""
    if isinstance(bounds, Space):
        return bounds
    if isinstance(bounds, Mapping):
        kinds = [stated_parameter(name, entry) for name, entry in bounds.items()]
        return Space(names=tuple(map(str, bounds)), kinds=tuple(kinds))
    kinds = stated_bounds(bounds)
    return Space(names=default_names("x", len(kinds)), kinds=tuple(kinds))


LAYOUT = "bounds takes one (low, high) per parameter, as in [(-2, 2), (0, 1)], not all lows and then all highs."


def stated_bounds(bounds: Any) -> list[Parameter]:
    """One kind for each entry of `bounds`, where any pair of numbers is a range."""
    kinds: list[Parameter] = []
    for entry in bounds if np.iterable(bounds) else [bounds]:
        if isinstance(entry, Parameter):
            kinds.append(entry)
            continue
        pair = numbers(entry, "bounds")
        if pair.shape != (2,) or not np.isfinite(pair).all() or pair[0] > pair[1]:
            raise ValueError(f"bounds holds {pair.tolist()}, which is no finite (low, high). {LAYOUT}")
        kinds.append(Real(*pair))
    if kinds and all(choices(kind) == 1 for kind in kinds):
        raise ValueError(f"In bounds, every low equals its high. {LAYOUT}")
    return kinds
