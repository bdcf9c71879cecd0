"""Scratch space beside an output. What a killed writer left is removed, and what a live one holds is not.

A writer of NAME fills `.NAME.TOKEN.partial` while it holds `.NAME.TOKEN.lock`. The kernel drops that lock when the
writer dies. Where there are no locks, a writer counts as dead once it has written nothing for a day.
"""

import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

SILENCE = 24 * 3600  # seconds


@contextmanager
def beside(path: Path) -> Iterator[Path]:
    """Yield a free name beside `path`, for a file or a folder. Whatever has that name after the block is removed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(path)
    while True:
        lock = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.lock")
        scratch = lock.with_suffix(".partial")
        try:
            with lock.open("w") as held:
                with suppress(OSError):
                    _lock(held, wait=True)
                if lock.exists():  # or else another writer came just before we held it, and took it for abandoned
                    yield scratch
                    return
        finally:
            _remove(scratch)
            _remove(lock)


@contextmanager
def turn_in(folder: Path) -> Iterator[None]:
    """Let writers that put several files in place take turns, where the file system can lock a folder."""
    with ExitStack() as held:
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            held.callback(os.close, descriptor)
            _lock(descriptor, wait=True)
        yield


def _remove_abandoned(path: Path) -> None:
    pattern = re.compile(rf"\.{re.escape(path.name)}\.[0-9a-f]{{8}}\.(lock|partial)")
    locks = {entry.with_suffix(".lock") for entry in path.parent.iterdir() if pattern.fullmatch(entry.name)}
    for lock in locks:
        scratch = lock.with_suffix(".partial")
        with suppress(OSError):  # the files may be another user's, or have just gone
            if not lock.exists():
                _remove(scratch)
                continue
            with lock.open("r+") as file:
                if _writer_is_dead(file, [lock, scratch]):
                    _remove(scratch)
                    _remove(lock)


def _writer_is_dead(lock: IO[str], its_files: list[Path]) -> bool:
    try:
        _lock(lock, wait=False)
    except BlockingIOError:
        return False
    except OSError:
        last_written = max((file.stat().st_mtime for file in its_files if file.exists()), default=0)
        return time.time() - last_written > SILENCE
    return True


def _lock(file: IO[str] | int, wait: bool) -> None:
    """Raises BlockingIOError if another holds the lock, and another OSError if there are no locks."""
    try:
        import fcntl
    except ImportError as error:
        raise OSError("Windows has no flock") from error
    fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
