"""The `jaxfront` command: its exit status and its messages."""

import gc
import importlib
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

_INTERRUPTED = 128 + signal.SIGINT


def command() -> int:
    """`main`, as all that the process does."""
    # Imports and tracing make millions of objects that live to the end. Searching them for cycles, meanwhile and
    # once more at exit, takes a fifth of a short run.
    gc.set_threshold(2_000_000)
    # A thread that imports or traces would otherwise hold up each of the others' many short kernel calls.
    sys.setswitchinterval(0.0005)
    # NumPy's and SciPy's idle threads would otherwise each spin for a tenth of a second, on the cores that we need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    try:
        return main()
    finally:
        gc.freeze()


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status. A user's mistake is one line on standard error."""
    # A shell starts a background job with the signal ignored, and it stays so.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Redirected output would otherwise take the locale's encoding, which may lack a user's labels.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    from jaxfront.cli.parser import make_parser

    arguments = make_parser().parse_args(argv)
    try:
        with warnings.catch_warnings(action="default", category=UserWarning):
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            # JAX takes a second or two to import, so that waits until the arguments are known to be sound.
            importlib.import_module(f"jaxfront.cli.{arguments.command}").run(arguments)
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader has left. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, OSError) as error:
        _say("error", error)
        return 1
    return 0


def _interrupt(_number: int, _frame: object) -> NoReturn:
    """End at once. A `KeyboardInterrupt` can be swallowed by a library's callback, or crash its import."""
    try:
        # Only a module that is fully imported can have begun a write.
        if abandon_writes := getattr(sys.modules.get("jaxfront.files"), "abandon_writes", None):
            abandon_writes()
        os.write(2, b"jaxfront: interrupted\n")
    finally:
        os._exit(_INTERRUPTED)


def _say(kind: str, message: object) -> None:
    print(f"jaxfront: {kind}: {' '.join(str(message).splitlines())}", file=sys.stderr)
