import os
import signal
import subprocess
import sys

import pytest

from jaxfront.files import replacing, replacing_all

posix = pytest.mark.skipif(os.name != "posix", reason="needs file modes and signals")


def test_success_replaces_the_file_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "new" / "front.csv"
    for text in ("first", "second"):
        with replacing(path) as temporary:
            temporary.write_text(text)
        assert path.read_text() == text
    assert list(path.parent.iterdir()) == [path]


def test_an_interrupted_write_leaves_the_earlier_file_whole(tmp_path):
    path = tmp_path / "front.csv"
    path.write_text("earlier")

    def write_half():
        with replacing(path) as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(ValueError, match="is a folder"), replacing(tmp_path):
        pass


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("locked", ["a", "b", "c"])
def test_if_one_file_cannot_be_replaced_none_is(tmp_path, monkeypatch, locked):
    def replace(source, target, real=os.replace):
        if target.name == locked:
            raise PermissionError(13, "in use")
        real(source, target)

    def write():
        with replacing_all(tmp_path, "abc") as paths:
            for path in paths:
                path.write_text("new")

    (tmp_path / "a").write_text("old")
    (tmp_path / "c").write_text("old")
    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(PermissionError, match=f"{locked} cannot be replaced .in use., so no file was changed"):
        write()
    assert contents(tmp_path) == {"a": "old", "c": "old"}


@posix
def test_a_file_keeps_its_mode_and_a_link_survives(tmp_path):
    path = tmp_path / "model"
    path.touch(0o600)
    (tmp_path / "link").symlink_to(path)
    with replacing(tmp_path / "link") as temporary:
        temporary.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


STOPPED = """
import os, pathlib, signal, sys
from jaxfront import cli, files

folder, number, moment = pathlib.Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
signal.signal(signal.SIGINT, cli._interrupt)

def replace(source, target, real=os.replace):
    real(source, target)
    if target.name == moment:
        os.replace = real
        signal.raise_signal(number)

os.replace = replace
with files.replacing_all(folder, ["a", "b", "new/c"]) as paths:
    for path in paths:
        with files.replacing(path) as inner:
            inner.write_text("new")
            if moment == "writing":
                signal.raise_signal(number)
        if path is paths[-1] and moment == "replacing":
            moment = "b"
"""


@posix
@pytest.mark.parametrize("moment", ["writing", "replacing"])
@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, -signal.SIGTERM), (signal.SIGINT, 130)])
def test_a_signal_leaves_the_old_files_and_nothing_else(tmp_path, moment, number, status):
    (tmp_path / "a").write_text("old")
    stopped = subprocess.run([sys.executable, "-c", STOPPED, tmp_path, str(int(number)), moment], capture_output=True)
    assert stopped.returncode == status
    assert contents(tmp_path) == {"a": "old"}
