"""Compiled programs on disk, so that a later process neither traces nor compiles them.

An entry is named by a hash of all that its program depends on, so versions and machines can share a folder.
Loading one runs code, so the folder must be the user's alone. No entry holds any of the user's data.
"""

import hashlib
import io
import os
import pickle
import sys
import uuid
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import jax
import jaxlib
import numpy as np
import platformdirs
from jax.experimental import serialize_executable
from jax.stages import Compiled
from jaxlib import xla_client

MOST_BYTES = 2**28
_OUR_PACKAGES = {"jaxfront", "jax", "jaxlib", "numpy", "functools", "builtins"}


def _source_hash() -> bytes:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


# Taken on import, since the files may be upgraded under a running process.
_SOURCE = _source_hash()


class _OurCodeOnly(pickle.Pickler):
    """Refuses a user's function or class, which may change while its name does not."""

    def reducer_override(self, item: object) -> Any:
        if isinstance(item, type | FunctionType) and item.__module__.partition(".")[0] not in _OUR_PACKAGES:
            raise pickle.PicklingError(item)
        return NotImplemented


def entry_for(description: object, device: jax.Device) -> Path | None:
    """Where the program with this `description` is kept. None if there is no cache, or it holds a user's code."""
    folder = _folder()
    if folder is None:
        return None
    stream = io.BytesIO()
    pickler = _OurCodeOnly(stream)
    # Otherwise equal descriptions differ by which of their parts are the same object.
    pickler.fast = True
    try:
        pickler.dump(description)
    except (pickle.PicklingError, AttributeError, TypeError, ValueError):
        return None
    stream.write(_SOURCE + repr(_circumstances(device)).encode())
    return folder / f"{hashlib.sha256(stream.getvalue()).hexdigest()}.program"


def _circumstances(device: jax.Device) -> tuple[object, ...]:
    # The topology has the processor's instruction sets, and JAX's own cache is keyed by it too.
    machine = xla_client.get_topology_for_devices([device]).fingerprint()
    versions = sys.version, jax.__version__, jaxlib.__version__, np.__version__, device.client.platform_version
    return machine, device.id, versions, os.environ.get("XLA_FLAGS")


def _folder() -> Path | None:
    """The cache, which JAX's own two settings move and switch off. None if it cannot be kept private."""
    if not jax.config.values["jax_enable_compilation_cache"]:
        return None
    chosen = jax.config.values["jax_compilation_cache_dir"]
    if chosen and "://" not in chosen:
        folder = Path(chosen, "jaxfront")
    else:
        folder = platformdirs.user_cache_path("jaxfront", appauthor=False) / "programs"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except OSError:
        return None
    if os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o022):
        return None
    return folder


def load(entry: Path, device: jax.Device) -> Compiled | None:
    """The program in `entry`, or None if that is missing or damaged."""
    try:
        # zlib checks the length and a checksum.
        code, inputs, outputs = pickle.loads(zlib.decompress(entry.read_bytes()))
        if b"lapack_" in code:
            _start_lapack()
        program = serialize_executable.deserialize_and_load(code, inputs, outputs, device.client, [device])
    except (OSError, zlib.error, jax.errors.JaxRuntimeError):
        return None
    with suppress(OSError):
        os.utime(entry)
    return program


@cache
def _start_lapack() -> None:
    """JAX looks up LAPACK's routines when it first lowers one, and a program that calls them earlier crashes."""
    jax.jit(jax.lax.linalg.cholesky).trace(np.eye(1, dtype=np.float32)).lower(lowering_platforms=("cpu",))


def store(entry: Path, program: Compiled) -> None:
    """Keep `program` in `entry` if that can be done, and drop the entries that have gone unused the longest."""
    with suppress(OSError, ValueError, NotImplementedError, jax.errors.JaxRuntimeError):
        content = zlib.compress(pickle.dumps(serialize_executable.serialize(program)), level=1)
        # Other processes see the whole entry or none. One that a crash cuts short is dropped in its turn.
        draft = entry.with_stem(uuid.uuid4().hex)
        try:
            draft.touch(mode=0o600)
            draft.write_bytes(content)
            draft.replace(entry)
        finally:
            draft.unlink(missing_ok=True)
        _trim(entry.parent)


def _trim(folder: Path) -> None:
    entries = [(path.stat(), path) for path in folder.glob("*.program")]
    total = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        total += status.st_size
        if total > MOST_BYTES:
            path.unlink(missing_ok=True)
