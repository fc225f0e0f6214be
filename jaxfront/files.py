"""The one way in which results reach the disk: all of them whole, or none at all."""

import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

# By default these end the process without unwinding, which would leave a write's scratch folder behind.
_FATAL_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Replacement:
    """One file's new version, which waits in a hidden folder beside it."""

    def __init__(self, path: Path) -> None:
        # A link is followed, so that the file it points to is replaced and the link survives.
        self.target = path.resolve()
        if self.target.exists() and not self.target.is_file():
            found = "a folder" if self.target.is_dir() else "a device or a pipe"
            raise ValueError(f"{path} is {found}, and the name of a file was expected.")
        self.existed = self.target.exists()
        self.new_folders = [folder for folder in self.target.parents if not folder.exists()]
        self.scratch = self.target.with_name(f".jaxfront-{uuid.uuid4().hex}")
        # The name is kept because writers such as `numpy.savez` and `savefig` go by the suffix.
        self.new = self.scratch / path.name
        self.backup = self.scratch / f"old{path.name}"
        self.installing = False

    def prepare(self, *, back_up: bool) -> None:
        """Flush the new version, and give it the old one's mode."""
        with self.new.open("rb+") as written:
            os.fsync(written.fileno())
        if self.existed:
            shutil.copymode(self.target, self.new)
        if self.existed and back_up:
            shutil.copy2(self.target, self.backup)

    def install(self) -> None:
        self.installing = True
        try:
            os.replace(self.new, self.target)
        except OSError as error:
            raise type(error)(
                f"{self.target} cannot be replaced ({error.strerror}), so no file was changed. "
                "If it is open in another program, close it."
            ) from error

    def undo(self) -> None:
        """Put the old version back if the new one has taken its place."""
        if not self.installing or self.new.exists():
            return
        if self.backup.exists():
            os.replace(self.backup, self.target)
        elif not self.existed:
            self.target.unlink(missing_ok=True)

    def tidy(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        # Only an empty folder can be removed, so one that got a result stays.
        with suppress(OSError):
            for folder in self.new_folders:
                folder.rmdir()


class _Write:
    """Files that are replaced together."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.files = [_Replacement(path) for path in paths]
        self.committed = False

    def commit(self) -> None:
        for file in self.files:
            file.prepare(back_up=len(self.files) > 1)
        for file in self.files:
            file.install()
        self.committed = True

    def close(self) -> None:
        """Leave every new file or every old one, and nothing else. A signal may call this at any moment, or again."""
        if not self.committed:
            for file in self.files:
                file.undo()
        for file in reversed(self.files):
            file.tidy()


_open_writes: list[_Write] = []


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, with the same file name, that replaces `path` when the block succeeds.

    If the block raises or the process is told to stop, `path` stays as it was. Missing folders are made, and a file
    that exists keeps its mode.
    """
    with replacing_all(Path(path).parent, [Path(path).name]) as (temporary,):
        yield temporary


@contextmanager
def replacing_all(folder: Path, names: Sequence[str]) -> Iterator[list[Path]]:
    """`replacing` for several files in `folder`. If one cannot be written or replaced, none is."""
    write = _Write([folder / name for name in names])
    with _abandoning_on_signals():
        _open_writes.append(write)
        try:
            for file in write.files:
                file.scratch.mkdir(mode=0o700, parents=True)
            yield [file.new for file in write.files]
            write.commit()
        finally:
            write.close()
            _open_writes.remove(write)


def abandon_writes() -> None:
    """Undo every write in progress, for a process that is about to end without unwinding."""
    for write in reversed(_open_writes):
        write.close()


@contextmanager
def _abandoning_on_signals() -> Iterator[None]:
    """Let a signal that would end the process undo the writes first. A program's own handlers are left alone."""

    def die(number: int, _frame: object) -> None:
        abandon_writes()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        # The first process of a container survives that.
        os._exit(128 + number)

    # Python lets only the main thread set a handler.
    numbers = _FATAL_SIGNALS if threading.current_thread() is threading.main_thread() else []
    unhandled = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, die)
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def check_folder(folder: Path, names: Sequence[str], *, keep: Path | None = None) -> None:
    """Refuse, before the work starts, files in `folder` that cannot be written or that would replace `keep`."""
    absolute = folder.absolute()
    nearest = next(path for path in (absolute, *absolute.parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise ValueError(f"{nearest} is not a folder that can be written to. Name another with -o.")
    for name in names:
        path = folder / name
        if path.is_dir():
            raise ValueError(f"{path} is a folder, where a result should go. Name another place with -o.")
        if keep and path.exists() and path.samefile(keep):
            raise ValueError(
                f"The result {path} would overwrite the table or model that is read. Name another folder with -o."
            )
