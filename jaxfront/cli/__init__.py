"""The `jaxfront` command: its exit status, its messages and its compile cache."""

import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence

from jaxfront.cli.parser import make_parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status. A user's mistake is one line on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output would otherwise take the locale's encoding, which may lack a user's labels.
        sys.stdout.reconfigure(encoding="utf-8")
    arguments = make_parser().parse_args(argv)
    try:
        with warnings.catch_warnings(action="default", category=UserWarning):
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            _use_compile_cache()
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
    except KeyboardInterrupt:
        _say("interrupted", "earlier results are as they were.")
        return 130
    return 0


def _say(kind: str, message: object) -> None:
    print(f"jaxfront: {kind}: {' '.join(str(message).splitlines())}", file=sys.stderr)


def _use_compile_cache() -> None:
    """Keep compiled code between runs, unless the user has set up JAX's cache or has nowhere to keep one."""
    import jax
    import platformdirs

    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    folder = platformdirs.user_cache_path("jaxfront", appauthor=False)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return
    if os.access(folder, os.W_OK):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
