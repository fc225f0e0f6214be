"""The command line, as whole processes. The first call has an empty compile cache, and the later ones its entries."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from bench.harness import Row, Work
from bench.speed.common import SIZES, Case

TABLE = ["runs.csv", "--parameters", "x*", "--minimize", "y*"]


def command(arguments: list[str], case: Case | None = None) -> Work:
    folder = tempfile.TemporaryDirectory()
    if case:
        case.write(Path(folder.name) / TABLE[0])
    environment = {name: value for name, value in os.environ.items() if name != "JAX_COMPILATION_CACHE_DIR"}
    environment |= {"XDG_CACHE_HOME": folder.name}
    line = [sys.executable, "-m", "jaxfront", *arguments]
    return Work(lambda: subprocess.run(line, cwd=folder.name, env=environment, check=True, capture_output=True), id)


ROWS = [
    *(
        Row(f"Command: {name}, {size}", None, partial(command, [name, *TABLE], case), {}, np.allclose)
        for name in ("analyze", "suggest")
        for size, case in SIZES.items()
    ),
    Row("Command: demo", None, partial(command, ["demo"]), {}, np.allclose),
]
