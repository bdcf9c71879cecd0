"""Writers of one file that overlap, that are killed, and that have no locks."""

import errno
import fcntl
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from glunet.io import files, scratch

WRITER = """
import pathlib, sys
from glunet.io import scratch
with scratch.beside(pathlib.Path(sys.argv[1])) as partial:
    if sys.argv[2] == "file":
        partial.write_text("half")
    elif sys.argv[2] == "folder":
        partial.mkdir()
        (partial / "first").write_text("half")
    print(flush=True)
    input()
"""


def leave_scratch(path, kind="file"):
    """Kill a writer at its work."""
    argv = [sys.executable, "-c", WRITER, path, kind]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        writer.kill()
    assert list(path.parent.glob(".*"))


@pytest.fixture(params=["no locks", "no fcntl"])
def without_locks(request, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    if request.param == "no locks":
        monkeypatch.setattr(fcntl, "flock", refuse)
    else:
        monkeypatch.setitem(sys.modules, "fcntl", None)


def assert_overlapping_writers_finish(path):
    with files.atomic(path) as partial:
        partial.write_text("slow")
        files.write_text(path, "quick")
        assert path.read_text() == "quick"
    assert path.read_text() == "slow" and list(path.parent.iterdir()) == [path]


def test_overlapping_writers_both_finish(tmp_path):
    assert_overlapping_writers_finish(tmp_path / "out")


def test_they_do_so_without_locks(tmp_path, without_locks):
    assert_overlapping_writers_finish(tmp_path / "out")


def test_a_crowd_of_writers_all_finish(tmp_path):
    path, texts = tmp_path / "out", [f"{i:03}" * 100 for i in range(200)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(files.write_text, [path] * len(texts), texts))
    assert path.read_text() in texts and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("kind", ["file", "folder", "nothing yet"])
def test_the_next_writer_removes_what_a_killed_one_left(tmp_path, kind):
    path = tmp_path / "out [1].h5"
    leave_scratch(path, kind)
    (tmp_path / f".{path.name}.0123abcd.partial").touch()  # its lock is lost
    theirs = tmp_path / f".{path.name}.original.partial"
    theirs.touch()
    files.write_text(path, "whole")
    assert set(tmp_path.iterdir()) == {path, theirs}


def test_without_locks_it_is_removed_after_a_long_silence(tmp_path, without_locks):
    path, long_ago = tmp_path / "out", time.time() - scratch.SILENCE - 60
    leave_scratch(path)
    for ending, count in ("lock", 3), ("partial", 1):
        os.utime(*tmp_path.glob(f".*.{ending}"), (long_ago, long_ago))
        files.write_text(path, "whole")
        assert len(list(tmp_path.iterdir())) == count
