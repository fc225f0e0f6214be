"""A short display for the records that kernels take and give."""

import dataclasses
from typing import TypeVar

import numpy as np
from jax.core import Tracer

Record = TypeVar("Record", bound=type)

_MOST_SHOWN = 6  # values of one field


def short_repr(record: Record) -> Record:
    """Make a named tuple or dataclass show the values of its small fields, and only the shape of the others."""
    record.__repr__ = _described  # type: ignore[assignment]
    return record


def _field_names(value: object) -> list[str]:
    if dataclasses.is_dataclass(value):
        return [field.name for field in dataclasses.fields(value)]
    return list(getattr(value, "_fields", ()))


def _described(record: object) -> str:
    fields = {name: getattr(record, name) for name in _field_names(record)}
    parts = [f"{name}={_brief(value)}" for name, value in fields.items() if value is not None]
    return f"{type(record).__name__}({', '.join(parts)})"


def _brief(value: object) -> str:
    if _field_names(value) or isinstance(value, tuple | list | dict):
        return f"{type(value).__name__}(...)"
    if not hasattr(value, "shape") or not hasattr(value, "dtype"):
        return repr(value)
    has_values = hasattr(value, "__array__") and not isinstance(value, Tracer)
    if has_values and len(value.shape) < 2 and np.prod(value.shape) <= _MOST_SHOWN:
        return np.array2string(np.asarray(value), separator=", ", formatter={"float_kind": "{:.4g}".format})
    return f"{value.dtype}{list(value.shape)}"
