"""Locks between runs. The kernel drops them when their holder dies, so none is ever left to clear by hand."""

import fcntl
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO


def take_turn(path: Path) -> IO[str]:
    """Wait for the lock `path`, and hold it until the file that is returned is closed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("a")
    with suppress(OSError):  # some cluster file systems have no locks
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"glunet: waiting for another run that is setting up {path.parent}.", file=sys.stderr)
            fcntl.flock(file, fcntl.LOCK_EX)
    return file


def join(path: Path, *stale: Path) -> None:
    """Count as alive at `path` until this process ends. If no other is alive, first empty the folders `stale`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    alive = os.open(path, os.O_CREAT | os.O_RDWR, 0o666)
    with suppress(OSError):  # another run is alive, or there are no locks to tell by
        fcntl.flock(alive, fcntl.LOCK_EX | fcntl.LOCK_NB)
        for file in [file for folder in stale for file in folder.glob("*")]:
            file.unlink()
    with suppress(OSError):
        fcntl.flock(alive, fcntl.LOCK_SH)
