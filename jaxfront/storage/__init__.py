"""Save and load models: one `.npz` of named arrays and a JSON description, with no pickle."""

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jaxfront.files import replacing
from jaxfront.interface.sizes import within
from jaxfront.model.model import Model, checked_model
from jaxfront.storage.format_1 import migrated
from jaxfront.storage.schema import FORMAT, document_of, model_of

MAX_BYTES = 2**34
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError, RuntimeError),
    *(LookupError, ValueError, TypeError, AttributeError),
)


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write all of `model`, its data included, to exactly `path`. An earlier file stays whole until this one is."""
    arrays: dict[str, Any] = {}
    if checked_model(model).is_function:
        raise ValueError("A model from from_function cannot be saved, since a file holds no code. Save its weights.")
    description = json.dumps(_without_arrays(document_of(model), "model", arrays))
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, jaxfront_format=FORMAT, description=description, **arrays)


def load(path: str | os.PathLike[str]) -> Model:
    """The model that `save` wrote to `path`, in this release or an earlier one. Nothing in the file is run as code."""
    with Path(path).open("rb") as file:
        try:
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                version = int(arrays["jaxfront_format"])
                if version in (1, FORMAT) and size <= MAX_BYTES:
                    document = _with_arrays(json.loads(str(arrays["description"])), arrays)
                    return model_of(migrated(document) if version == 1 else document)
        except _DAMAGE as error:
            raise ValueError(f"{path} is damaged, or is not a model that jaxfront saved ({error}).") from None
    within(size, MAX_BYTES, f"bytes in {path}", "Is it a model?")
    raise ValueError(
        f"{path} is a model of format {version}, and this jaxfront reads formats up to {FORMAT}. Upgrade jaxfront."
    )


def _without_arrays(value: Any, place: str, arrays: dict[str, Any]) -> Any:
    """`value` as JSON, with each array moved to `arrays` under its `place` in the document."""
    if isinstance(value, np.ndarray):
        arrays[place] = value
        return {"array": place}
    if isinstance(value, Mapping):
        return {key: _without_arrays(item, f"{place}.{key}", arrays) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_without_arrays(item, f"{place}.{i}", arrays) for i, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _with_arrays(value: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    match value:
        case {"array": str(place)}:
            return arrays[place]
        case dict():
            return {key: _with_arrays(item, arrays) for key, item in value.items()}
        case list():
            return tuple(_with_arrays(item, arrays) for item in value)
    return value
