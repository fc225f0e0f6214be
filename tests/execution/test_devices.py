"""The same results on one device, on four, across two processes, and in an accelerator's tiles and batches."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.slow


def launch(path, devices, *distributed, **variables):
    environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    environment |= {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices), "JAX_ENABLE_COMPILATION_CACHE": "0"}
    script = Path(__file__).with_name("sharded_run.py")
    return subprocess.Popen([sys.executable, script, path, *distributed], env=environment | variables)


def results(runs):
    try:
        assert [process.wait(600) for process in runs.values()] == [0] * len(runs)
    finally:
        for process in runs.values():
            process.kill()
    return [dict(np.load(path)) for path in runs]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    path = tmp_path_factory.mktemp("alone") / "one.npz"
    return results({path: launch(path, 1)})[0]


# Query points and studies are divided along axis 0, and a large table's rows along axis 1.
QUARTERS = [[0, 0.25], [1, 0.25]]


def assert_same(found, alone, shares=QUARTERS):
    assert found["shares"].tolist() == shares
    for name in alone.keys() - {"shares", "volumes"}:
        np.testing.assert_allclose(found[name], alone[name], rtol=1e-6, atol=1e-8, err_msg=name)
    # Rounding can change which points a search keeps, and so move a front by about the gap between its points.
    np.testing.assert_allclose(found["volumes"], alone["volumes"], atol=5e-4)


def test_four_devices(alone, tmp_path):
    path = tmp_path / "four.npz"
    assert_same(results({path: launch(path, 4)})[0], alone)


def test_two_processes_with_two_devices_each(alone, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    paths = [tmp_path / f"{i}.npz" for i in range(2)]
    for found in results({path: launch(path, 2, str(i), address) for i, path in enumerate(paths)}):
        assert_same(found, alone)


def test_an_accelerators_tiles_and_batches(alone, tmp_path):
    path = tmp_path / "batched.npz"
    # With one thread, jaxlib takes a batch of factorisations in turn. With more, some versions can deadlock.
    process = launch(path, 1, AS_ACCELERATOR="1", PJRT_NPROC="1")
    assert_same(results({path: process})[0], alone, shares=[])


CALLERS_DEVICES = """
import jax, numpy as np, jaxfront as jf
from jaxfront.execution import devices
x, query = np.linspace(0, 1, 10), np.linspace(0, 1, 100_000)
model = jf.fit(x, 3 * x)
used, fetch = set(), devices.fetch
def watched(tree):
    used.update(device.id for leaf in jax.tree.leaves(tree) for device in leaf.devices())
    return fetch(tree)
devices.fetch = watched
for block, expected in ((lambda: jax.set_mesh(jax.make_mesh((2,), ("mine",))), {0, 1}),
                        (lambda: jax.default_device(jax.devices()[1]), {1})):
    used.clear()
    with block():
        np.testing.assert_allclose(jf.predict(model, query).mean[:, 0], 3 * query, atol=1e-3)
        assert jf.predict(jf.fit(x, 3 * x), [0.5]).mean.round(2) == 1.5
    assert used == expected, used
"""


def test_a_callers_mesh_does_no_harm_and_their_default_device_is_honoured():
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    assert subprocess.run([sys.executable, "-c", CALLERS_DEVICES], env=environment).returncode == 0


CALLERS_SHARDS = """
import jax, numpy as np, jaxfront as jf
from jax.sharding import AxisType, PartitionSpec
from jaxfront.core.posterior import posterior_moments
jax.config.update("jax_enable_x64", True)
x, query = np.linspace(0, 1, 10), np.linspace(0, 1, 12)[:, None]
(posterior,) = jf.fit(x, np.sin(5 * x)).surrogate.posteriors
moments = jax.jit(posterior_moments)
expected = moments(posterior, query)
with jax.set_mesh(jax.make_mesh((4,), ("mine",), axis_types=(AxisType.Explicit,))):
    found = moments(posterior, jax.device_put(query, PartitionSpec("mine")))
np.testing.assert_allclose(found, expected, atol=1e-8)
"""


def test_a_kernel_takes_points_that_are_sharded_along_an_explicit_axis():
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"}
    assert subprocess.run([sys.executable, "-c", CALLERS_SHARDS], env=environment).returncode == 0
