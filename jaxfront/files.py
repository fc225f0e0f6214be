"""The one way in which results reach the disk: whole, or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, with the same file name, that replaces `path` when the block succeeds.

    If the block raises or is interrupted, `path` stays as it was. The name is kept because writers
    such as `numpy.savez` and `savefig` go by the suffix. Missing folders are made.
    """
    # A link is followed, so that the file it points to is replaced and the link survives.
    target = Path(path).resolve()
    if target.is_dir():
        raise ValueError(f"{path} is a folder, and a file name was expected. Add one to the path.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".jaxfront-", dir=target.parent) as folder:
        temporary = Path(folder) / Path(path).name
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
