"""The one way in which results reach the disk: whole, or not at all."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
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


@contextmanager
def replacing_all(folder: Path, names: Sequence[str]) -> Iterator[list[Path]]:
    """`replacing` for several files in `folder`. None is replaced until all are written."""
    with ExitStack() as stack:
        yield [stack.enter_context(replacing(folder / name)) for name in names]


def check_folder(folder: Path, names: Sequence[str], *, keep: Path | None = None) -> None:
    """Refuse, before the work starts, files in `folder` that cannot be written or that would replace `keep`."""
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise ValueError(f"{nearest} is not a folder that can be written to. Name another with -o.")
    for path in (folder / name for name in names):
        if path.is_dir():
            raise ValueError(f"{path} is a folder, where a result should go. Name another place with -o.")
        if keep and path.exists() and path.samefile(keep):
            raise ValueError(f"The result {path} would overwrite the table. Name another folder with -o.")
