"""Programs in memory and on disk."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxfront as jf
from jaxfront.core import linalg
from jaxfront.execution import devices, program_cache, programs
from jaxfront.execution.tiling import compile_ahead, run

posix = pytest.mark.skipif(os.name != "posix", reason="reads file modes")
linux = pytest.mark.skipif(sys.platform != "linux", reason="reads XDG folders or /proc")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty cache, for a process that has compiled nothing."""
    settings = jax.config.values | {"jax_compilation_cache_dir": str(tmp_path), "jax_enable_compilation_cache": True}
    monkeypatch.setattr(type(jax.config), "values", settings)
    forget(monkeypatch)
    return tmp_path / "jaxfront"


def forget(monkeypatch):
    monkeypatch.setattr(programs, "_slot", programs.lru_cache(2)(programs._Slot))


@pytest.fixture
def builds(monkeypatch):
    built = []
    build = programs._Slot._built
    monkeypatch.setattr(programs._Slot, "_built", lambda *a, **k: built.append(1) or build(*a, **k))
    return built


def square_norm(size):
    return run(linalg.dot, np.ones(size), np.ones(size), precision="float64")


def test_a_program_that_is_compiled_ahead_is_the_one_that_runs(folder, builds, monkeypatch):
    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(devices, "_threads", lambda _: pool)
        compile_ahead(linalg.dot, np.zeros(3), np.zeros(3), precision="float64")
    assert len(builds) == 1
    assert (square_norm(3), len(builds)) == (3, 1)


def test_a_stored_program_is_not_built_again(folder, builds, monkeypatch):
    assert square_norm(3) == 3
    forget(monkeypatch)
    assert (square_norm(3), len(builds)) == (3, 1)
    monkeypatch.setattr(program_cache, "_SOURCE", b"another release")
    forget(monkeypatch)
    assert (square_norm(3), len(builds), len(list(folder.iterdir()))) == (3, 2, 2)


def test_the_result_of_a_stored_program_can_start_a_loop(folder, monkeypatch):
    x = np.eye(2, dtype=np.float32)
    programs.compiled(linalg.dot)(x, x)
    forget(monkeypatch)
    square = programs.compiled(linalg.dot)(x, 3 * x)
    cube = programs.compiled(lambda y: jax.lax.while_loop(lambda z: z.max() < 27, lambda z: linalg.dot(z, y), y))
    np.testing.assert_array_equal(cube(square), 27 * x)


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:-9] + bytes(9)])
def test_a_damaged_entry_is_rebuilt_silently(folder, builds, monkeypatch, capfd, damage):
    square_norm(3)
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    for _ in range(2):
        forget(monkeypatch)
        assert (square_norm(3), len(builds)) == (3, 2)
    assert capfd.readouterr() == ("", "")


def test_the_cache_drops_what_has_gone_unused_longest(folder, builds, monkeypatch):
    square_norm(3)
    (first,) = folder.iterdir()
    square_norm(4)
    for entry in folder.iterdir():
        os.utime(entry, (0, 1 if entry == first else 2))
    forget(monkeypatch)
    square_norm(3)
    monkeypatch.setattr(program_cache, "MOST_BYTES", 2.5 * first.stat().st_size)
    square_norm(5)
    assert (first.exists(), len(list(folder.iterdir()))) == (True, 2)


def user_kernel(x):
    return 2 * x


def test_a_users_function_is_never_stored(folder):
    with_function = partial(jax.tree.map, user_kernel)
    for kernel in (user_kernel, with_function, lambda x: 2 * x):
        assert run(kernel, 1.0, precision="float64") == 2
    assert not list(folder.iterdir())


@posix
def test_a_folder_that_others_can_write_to_is_not_used(folder):
    square_norm(3)
    assert [path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())] == [0, 0]
    folder.chmod(0o777)
    square_norm(4)
    assert len(list(folder.iterdir())) == 1


def test_without_room_for_a_cache_programs_still_run(folder):
    folder.touch()
    assert square_norm(3) == 3


def test_a_write_that_fails_leaves_nothing(folder, monkeypatch):
    def full(path, content):
        raise OSError("No space left on device")

    monkeypatch.setattr(type(folder), "write_bytes", full)
    assert square_norm(3) == 3
    assert not list(folder.iterdir())


def test_threads_share_one_build(folder, builds):
    with ThreadPoolExecutor(4) as pool:
        assert (list(pool.map(square_norm, [3] * 4)), len(builds)) == ([3] * 4, 1)


def python(code, **variables):
    environment = {name: value for name, value in os.environ.items() if "_CACHE" not in name}
    line = [sys.executable, "-W", "error", "-c", code]
    return subprocess.Popen(line, env=environment | variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def output(process):
    text = process.communicate()[0].decode()
    assert process.returncode == 0, text
    return text


ANALYSIS = """
import jax, numpy as np, jaxfront as jf
before = jax.config.values
compiles = []
jax.monitoring.register_event_duration_secs_listener(lambda name, *_, **__: compiles.append("backend_compile" in name))
x = np.random.default_rng(0).random((30, {d}))
front = jf.dense_front(jf.fit(x, np.column_stack([np.sin(5 * x[:, 0]) + x[:, 1], np.cos(4 * x[:, 0]) + x[:, 1] ** 2])))
assert all(jax.config.values[name] == value for name, value in before.items())
print(front.y.sum().hex(), sum(compiles))
"""


@pytest.mark.slow
@linux
@pytest.mark.parametrize("variable", ["XDG_CACHE_HOME", "JAX_COMPILATION_CACHE_DIR"])
def test_a_second_process_compiles_nothing_and_gets_the_same_digits(tmp_path, variable):
    start = partial(python, ANALYSIS.format(d=2), **{variable: str(tmp_path)})
    together = [output(process).split() for process in [start(), start()]]
    answer = together[0][0]
    assert together[1][0] == answer
    assert output(start()) == f"{answer} 0\n"
    for path in tmp_path.rglob("*"):
        if path.is_file():
            os.truncate(path, path.stat().st_size // 2)
    rebuilt, compiles = output(start()).split()
    assert (rebuilt, int(compiles) > 0) == (answer, True)


@pytest.mark.slow
@linux
def test_the_cache_can_be_switched_off(tmp_path):
    code = "import numpy, jaxfront.execution.tiling as t, jaxfront.core.linalg as l; x = numpy.ones(2)"
    code += "; t.run(l.dot, x, x, precision='float32')"
    output(python(code, XDG_CACHE_HOME=str(tmp_path), JAX_ENABLE_COMPILATION_CACHE="false"))
    assert not list(tmp_path.iterdir())
    output(python(code, XDG_CACHE_HOME=str(tmp_path)))
    assert len(list(tmp_path.rglob("*.program"))) == 1


@linux
def test_a_process_holds_no_more_programs_than_its_bound(folder):
    def executable_maps():
        return sum("r-xp" in line for line in Path("/proc/self/maps").read_text().splitlines())

    def add(sizes):
        for size in sizes:
            run(user_kernel, np.ones(size), precision="float64")

    add(range(2, 5))
    before = executable_maps()
    add(range(5, 15))
    assert executable_maps() <= before + 2


STUDIES = """
import functools, pathlib, jax, numpy as np, jaxfront as jf
from jaxfront.execution import programs

programs._slot = functools.lru_cache(14)(programs._Slot)
for parameters in (2, 3, 8, 9, 17, 25, 33):
    x = np.random.default_rng(0).random((45, parameters))
    model = jf.fit(x, np.column_stack([x[:, 0] + x[:, 1] ** 2, 1 - x[:, 0] + x[:, 1]]))
    jf.dense_front(model, size=50)
    jf.suggest(model)
    maps = pathlib.Path("/proc/self/maps").read_text().count("r-xp")
    print(programs._slot.cache_info().misses, len(jax.devices()[0].client.live_executables()), maps)
"""


@pytest.mark.slow
@linux
def test_studies_share_their_programs_and_do_not_pile_them_up():
    lines = output(python(STUDIES, JAX_ENABLE_COMPILATION_CACHE="false")).splitlines()
    built, alive, maps = np.array([line.split() for line in lines], int).T
    assert built[0] == built[2]
    assert (np.diff(built[2:]) >= 10).all()
    assert alive.max() <= 14
    # Programs differ in size. Those of the last three studies, if they stayed, would more than double the count.
    assert maps[-1] < 1.3 * maps[3]


@pytest.mark.slow
def test_a_repeated_analysis_builds_nothing(monkeypatch, builds):
    # What is compiled ahead for the wrong shapes fails unseen, and would be tried again in every call.
    x = np.random.default_rng(0).random((30, 3))
    model = jf.fit(x, np.column_stack([x[:, 0] + x[:, 1] ** 2, 1 - x[:, 0] + x[:, 2]]))
    monkeypatch.setattr(devices, "in_background", lambda work: work())
    for _ in range(2):
        builds.clear()
        jf.front_uncertainty(model, draws=8, front=jf.dense_front(model))
        jf.suggest(model)
    assert not builds
