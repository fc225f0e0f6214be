"""Jobs beside release 0.1.0, which is taken from the clone's history, and the commands as whole processes."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import moocore
import numpy as np
import pandas as pd

from bench.datasets import laboratory_tables
from bench.harness import Row, Work
from bench.speed.common import SIZES, Case

ROOT = Path(__file__).parents[2]
RELEASE = "44362cf"
ROWS_OF_A_TABLE = 100
# Whether each table's first two objectives are maximised.
MAXIMIZE = {"turtle_gait": (True, False), "suzuki_flow": (True, True), "stream_config": (True, False)}


class Shell:
    """A folder with an empty cache, in which today's commands run, or the release's."""

    def __init__(self, released: bool = False) -> None:
        self._temporary = tempfile.TemporaryDirectory()
        self.folder = Path(self._temporary.name)
        self.code = self.folder / "code"
        if released:
            self.code.mkdir()
            archive = subprocess.check_output(["git", "archive", RELEASE, "jaxfront"], cwd=ROOT)
            subprocess.run(["tar", "-x"], input=archive, cwd=self.code, check=True)
        else:
            shutil.copytree(ROOT / "jaxfront", self.code / "jaxfront")
        # As pip would have.
        subprocess.run([sys.executable, "-m", "compileall", "-q", self.code], check=True)

    def run(self, *arguments: str) -> str:
        environment = os.environ | {"XDG_CACHE_HOME": str(self.folder), "PYTHONPATH": str(self.code)}
        line = [sys.executable, "-m", "jaxfront", *arguments]
        done = subprocess.run(line, cwd=self.folder, env=environment, check=True, capture_output=True, text=True)
        return done.stdout


def analysis(shell: Shell, tables: Path, name: str) -> Work:
    """`analyze` of 100 rows of a table. The answer is the front's hypervolume, as a share of the rows' range."""
    table, parameters, objectives = laboratory_tables(tables)[name]
    objectives = objectives[:2]
    rows = table.sample(min(len(table), ROWS_OF_A_TABLE), random_state=0)
    rows.to_csv(shell.folder / f"{name}.csv", index=False)
    arguments = ["analyze", f"{name}.csv", "-o", name, "--parameters", *parameters]
    for objective, up in zip(objectives, MAXIMIZE[name], strict=True):
        arguments += ["--maximize" if up else "--minimize", objective]

    def volume(_: str) -> float:
        assert (shell.folder / name / "report.html").stat().st_size
        sign = np.where(MAXIMIZE[name], -1, 1)
        measured = sign * rows[objectives].to_numpy(float)
        front = sign * pd.read_csv(shell.folder / name / "front.csv")[objectives].to_numpy()
        return float(moocore.hypervolume((front - measured.max(axis=0)) / np.ptp(measured, axis=0), [0, 0]))

    return Work(partial(shell.run, *arguments), volume, once=True)


def analyze(tables: Path, name: str, after: str | None, released: bool) -> Work:
    """The analysis of one table, with a cache that is empty or as the analysis of the table `after` left it."""
    shell = Shell(released)
    if after:
        analysis(shell, tables, after).call()
    return analysis(shell, tables, name)


def demo(released: bool) -> Work:
    """The answer is the true hypervolume from 50,000 noisy rows."""
    return Work(
        partial(Shell(released).run, "demo"),
        lambda output: float(re.findall(r"0\.\d+", output.split(" 50,000 ")[1])[2]),
        once=True,
    )


def robust_front(released: bool) -> Work:
    """The answer is the true hypervolume at the front's settings."""
    shell = Shell(released)
    sys.path.insert(0, str(shell.code))
    import jaxfront as jf

    case = SIZES["large"]
    model = jf.fit(*case.data(), bounds=case.bounds)

    def volume(front: jf.Front) -> float:
        assert Path(jf.__file__).is_relative_to(shell.code)
        return float(moocore.hypervolume(case.truth(front.x), ref=2))

    return Work(partial(jf.robust_front, model), volume)


def command(name: str, case: Case) -> Work:
    shell = Shell()
    case.write(shell.folder / "runs.csv")
    return Work(partial(shell.run, name, "runs.csv", "--parameters", "x*", "--minimize", "y*"), id)


def beside_the_release(name: str, target: float, contender: partial[Work], tolerance: float) -> Row:
    peers = {"0.1.0": partial(contender, released=True)}
    return Row(name, target, partial(contender, released=False), peers, partial(np.isclose, rtol=tolerance))


def table_rows(tables: Path) -> list[Row]:
    jobs = [
        ("turtle_gait, empty cache", 2, "turtle_gait", None),
        ("suzuki_flow, empty cache", 2, "suzuki_flow", None),
        ("stream_config after turtle_gait", 3, "stream_config", "turtle_gait"),
        ("turtle_gait again", 2.5, "turtle_gait", "turtle_gait"),
    ]
    # The release's model is another, so its front is only near today's.
    return [
        beside_the_release(f"Analyze {job}", target, partial(analyze, tables, name, after), tolerance=0.2)
        for job, target, name, after in jobs
    ]


ROWS = [
    beside_the_release("Demo, empty cache", 2, partial(demo), tolerance=0.005),
    beside_the_release("Robust front, 500 rows, 6 parameters", 5, partial(robust_front), tolerance=0.02),
    *(
        Row(f"Command: {name}, {size}", None, partial(command, name, case), {}, np.allclose)
        for name in ("analyze", "suggest")
        for size, case in SIZES.items()
    ),
]
