"""The command in a process of its own."""

import os
import subprocess
import sys

import pytest

from jaxfront import AtLeast, AtMost, Linear
from jaxfront.cli.values import constraint


def python(*arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "JAX_COMPILATION_CACHE_DIR"}
    return subprocess.run([sys.executable, *arguments], env=environment | variables, capture_output=True, text=True)


def test_help_imports_no_heavy_library():
    result = python("-X", "importtime", "-m", "jaxfront", "analyze", "--help")
    assert (result.returncode, "--parameters" in result.stdout) == (0, True)
    assert not {"jax", "numpy", "pandas"} & {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


def test_the_version_is_printed(run):
    status, out, _ = run("--version")
    assert (status, out.split()[0]) == (0, "jaxfront")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the cache folder follows XDG on Linux")
def test_the_compile_cache_is_the_users_own_unless_one_is_set(tmp_path):
    code = "import jax, jaxfront.cli as c; c._use_compile_cache(); print(jax.config.jax_compilation_cache_dir)"
    assert python("-c", code, XDG_CACHE_HOME=str(tmp_path)).stdout == f"{tmp_path / 'jaxfront'}\n"
    assert python("-c", code, XDG_CACHE_HOME=str(tmp_path), JAX_COMPILATION_CACHE_DIR="mine").stdout == "mine\n"
    (tmp_path / "file").touch()
    assert python("-c", code, XDG_CACHE_HOME=str(tmp_path / "file")).stdout == "None\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("latency- <= 80", AtMost("Latency-", 80)),
        ("size<5um>1e-3", AtLeast("size<5um", 0.001)),
        ("a + 2*B = 1", Linear({"a": 1, "b": 2}, equals=1)),
        ("-0.5 a-Latency->=-3", Linear({"a": -0.5, "Latency-": -1}, at_least=-3)),
        ("2-propanol + 2a <= 1", Linear({"2-propanol": 1, "a": 2}, at_most=1)),
    ],
)
def test_a_constraint_is_read_with_the_tables_names(text, expected):
    assert constraint(text, ["a", "b", "Latency-", "size<5um", "2-propanol"]) == expected
