"""The command in a process of its own."""

import os
import signal
import subprocess
import sys

import pytest

from jaxfront import AtLeast, AtMost, Linear
from jaxfront.cli.values import constraint


def python(*arguments, **variables):
    return subprocess.run(
        [sys.executable, *arguments], env=os.environ | variables, capture_output=True, encoding="utf-8"
    )


def test_help_imports_no_heavy_library():
    result = python("-X", "importtime", "-m", "jaxfront", "analyze", "--help")
    assert (result.returncode, "--parameters" in result.stdout) == (0, True)
    assert not {"jax", "numpy", "pandas"} & {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize("module", ["argparse", "jaxlib"])
def test_ctrl_c_during_an_import_gives_status_130(tmp_path, module):
    # A test run in the background passes the signal on as ignored. `preexec_fn` would fork, of which JAX warns.
    listening = "import signal, runpy; signal.signal(signal.SIGINT, signal.default_int_handler)"
    code = f"{listening}; runpy.run_module('jaxfront', run_name='__main__')"
    command = [sys.executable, "-X", "importtime", "-c", code, "demo", "-o", tmp_path / "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if module in line)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().endswith("jaxfront: interrupted\n")
    assert process.returncode == 130
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_output_to_a_cp1252_stream_holds_any_label(tmp_path):
    (tmp_path / "runs.csv").write_text("θ,y\n", encoding="utf-8")
    flags = ["--parameters", "θ", "--minimize", "y", "--categorical", "θ=α"]
    result = python("-m", "jaxfront", "suggest", tmp_path / "runs.csv", *flags, PYTHONIOENCODING="cp1252")
    assert (result.stdout, "θ: category: α" in result.stderr) == ("θ\nα\n", True)


def test_the_version_is_printed(run):
    status, out, _ = run("--version")
    assert (status, out.split()[0]) == (0, "jaxfront")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("latency- <= 80", AtMost("Latency-", 80)),
        ("size<5um>1e-3", AtLeast("size<5um", 0.001)),
        ("a + 2*B = 1", Linear({"a": 1, "b": 2}, equals=1)),
        ("-0.5 a-Latency->=-3", Linear({"a": -0.5, "Latency-": -1}, at_least=-3)),
        ("flow_rate - 1e-3 B <= 1", Linear({"Flow rate": 1, "b": -0.001}, at_most=1)),
        ("2-propanol + 2a <= 1", Linear({"2-propanol": 1, "a": 2}, at_most=1)),
    ],
)
def test_a_constraint_is_read_with_the_tables_names(text, expected):
    assert constraint(text, ["a", "b", "Latency-", "size<5um", "2-propanol", "Flow rate"]) == expected
