"""The command in a process of its own."""

import os
import signal
import subprocess
import sys

import pytest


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
