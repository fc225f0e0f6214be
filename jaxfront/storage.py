"""Save and load models: one `.npz` of arrays and a JSON description, with no pickle."""

import json
import os
import zipfile
import zlib
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from jaxfront.core.formula import Formula
from jaxfront.core.likelihood import HeldOut
from jaxfront.core.link import Link
from jaxfront.core.posterior import Posterior
from jaxfront.core.support import Support
from jaxfront.core.surrogate import Extrapolation
from jaxfront.files import replacing
from jaxfront.fitting.primitives import from_format_1
from jaxfront.interface.sizes import within
from jaxfront.model.model import Model, Output, checked_model
from jaxfront.space.constraints import AtLeast, AtMost, Linear
from jaxfront.space.parameters import Categorical, Integer, Levels, Real
from jaxfront.space.space import Space

# The names of these records and of their fields are the file format: changing one needs a new version, and a
# migration in `load`.
FORMAT = 1
_RECORDS = {
    record.__name__: record
    for record in (
        *(Model, Output, Space, Real, Integer, Levels, Categorical, AtMost, AtLeast, Linear),
        *(Formula, Link, Posterior, Extrapolation, HeldOut, Support),
    )
}
MAX_BYTES = 2**34


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write all of `model`, its data included, to exactly `path`. An earlier file stays whole until this one is."""
    arrays: dict[str, Any] = {}
    description = json.dumps(_described(checked_model(model), arrays))
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, jaxfront_format=FORMAT, description=description, **arrays)


def load(path: str | os.PathLike[str]) -> Model:
    """The model that `save` wrote to `path`. Nothing in the file is run as code."""
    with Path(path).open("rb") as file:
        try:
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                version = int(arrays["jaxfront_format"])
                if version == FORMAT and size <= MAX_BYTES:
                    return _whole(_built(json.loads(str(arrays["description"])), arrays))
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError, RuntimeError),
            *(LookupError, ValueError, TypeError, AttributeError),
        ) as error:
            raise ValueError(f"{path} is damaged, or is not a model that jaxfront saved ({error}).") from None
    within(size, MAX_BYTES, f"bytes in {path}", "Is it a model?")
    raise ValueError(
        f"{path} is a model of format {version}, and this jaxfront reads format {FORMAT}. Upgrade jaxfront."
    )


def _described(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[key := f"array{len(arrays)}"] = value
        return {"array": key}
    if type(value) in _RECORDS.values():
        names = [field.name for field in fields(value)] if is_dataclass(value) else value._fields
        return {
            "record": type(value).__name__,
            "fields": {n: _described(getattr(value, n), arrays) for n in names},
        }
    if isinstance(value, dict):
        return {"mapping": value}
    if isinstance(value, tuple):
        return [_described(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _built(description: Any, arrays: Any) -> Any:
    match description:
        case {"array": key}:
            return arrays[key]
        case {"record": "Formula", "fields": {"steps": steps}}:
            return from_format_1(steps)
        case {"record": name, "fields": parts}:
            return _RECORDS[name](**{field: _built(part, arrays) for field, part in parts.items()})
        case {"mapping": mapping}:
            return mapping
        case list():
            return tuple(_built(item, arrays) for item in description)
    return description


def _whole(model: Model) -> Model:
    """`model`, if its arrays fit together."""
    (n, d), features = checked_model(model).settings.shape, len(model.space.encoding.source)
    shapes = [(d, len(model.parameters)), (model.y.shape, (n, len(model.objective_outputs)))]
    for output in model.outputs:
        r = len(output.posterior.weights)
        shapes += [(output.posterior.centres.shape, (r, features)), (output.posterior.root.shape, (r, r))]
        shapes += [(part.shape, (n,)) for part in (output.values, *output.held_out)]
    if any(found != expected for found, expected in shapes):
        raise ValueError("its arrays do not fit together")
    return model
