import jax
import numpy as np
import pytest

import jaxfront as jf
from jaxfront.execution import devices, tiling
from jaxfront.execution.progress import progress


def test_any_row_count_takes_a_few_bounded_shapes():
    shapes = []

    def kernel(scale, rows):
        shapes.append(len(rows))
        return {"scaled": scale * rows, "sum": rows.sum(axis=1)}

    entries = devices.tile_entries() // 1024
    for count in (0, 1, 16, 17, 63, 300, 1023, 1024, 1025, 5000):
        rows = np.arange(2.0 * count).reshape(count, 2) + 1e-9
        found = tiling.map_rows(kernel, 3.0, rows, precision="float64", entries=entries)
        np.testing.assert_array_equal(found["scaled"], 3 * rows)
        np.testing.assert_array_equal(found["sum"], rows.sum(axis=1))
    assert shapes == [16, 256, 1024]


def test_a_new_row_count_compiles_nothing(q_data, caplog):
    def analyse(rows, queries):
        model = jf.fit(q_data[0][:rows], q_data[1][:rows])
        jf.dense_front(model, size=rows)
        jf.robustness(model, np.linspace(0, 1, queries))

    analyse(25, 30)
    with jax.log_compiles():
        analyse(19, 41)
    assert not [record.message for record in caplog.records if "Compiling" in record.message]


def test_progress_is_silent_outside_a_terminal_and_shows_in_one(monkeypatch):
    items = [1, 2]
    assert progress(items, "Work") is items
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    bar = progress(items, "Work")
    assert (bar.desc, list(bar)) == ("Work", items)


def test_an_exception_in_one_study_ends_the_others():
    def broken():
        raise KeyError("lost")

    with pytest.raises(KeyError, match="lost"):
        list(devices.each_on_one_device([lambda: tiling.run(abs, -1.0, precision="float64"), broken]))
