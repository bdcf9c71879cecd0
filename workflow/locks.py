"""Locks between runs. The kernel drops them when their holder dies, so none is ever left to clear by hand."""

import fcntl
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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


class Presence:
    """This process counts as present at `path` until it ends."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o666)
        self._lock(fcntl.LOCK_SH)

    @contextmanager
    def alone(self) -> Iterator[bool]:
        """Whether it is certain that no other is present. If so, none arrives until the block ends."""
        try:
            yield self._lock(fcntl.LOCK_EX | fcntl.LOCK_NB)
        finally:
            self._lock(fcntl.LOCK_SH)

    def _lock(self, operation: int) -> bool:
        try:
            fcntl.flock(self.descriptor, operation)
        except OSError:  # another holds it, or there are no locks to tell by
            return False
        return True
