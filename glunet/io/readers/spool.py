"""Arrays that stay on disk. They are read, not mapped, because mapped pages count as the process's memory."""

import math
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cache
from typing import IO

import numpy as np

from glunet.io.readers.stack import Lazy, Shape

BLOCK = 1 << 20  # values held at a time
FLOAT = np.dtype(np.float64)


def stored(file: IO[bytes], shape: Shape, dtype: np.dtype = FLOAT, offset: int = 0) -> Lazy:
    """The array that lies in `file` in C order."""
    row = math.prod(shape[1:]) * dtype.itemsize

    def fetch(start: int, stop: int) -> np.ndarray:
        file.seek(offset + start * row)
        values = np.empty((stop - start, *shape[1:]), dtype)
        if file.readinto(values.data) < values.nbytes:  # type: ignore[attr-defined]
            raise EOFError("it ends before its last value")
        return values

    return Lazy(shape, dtype, fetch)


def spool(blocks: Iterable[np.ndarray], files: ExitStack) -> tuple[IO[bytes], int]:
    """Write blocks of floats to a temporary file. Returns it and the number of values."""
    file = scratch(files)
    for block in blocks:
        file.write(np.ascontiguousarray(block).data)
    return file, file.tell() // FLOAT.itemsize


def columns(table: Lazy, picked: Iterable[int], files: ExitStack) -> Lazy:
    """Columns of a table as rows. The first read transposes them on disk, so that no later one scans the table."""
    (height, width), picked = table.shape, list(picked)

    @cache
    def transposed() -> Lazy:
        file, step = scratch(files), max(1, BLOCK // width)
        for start in range(0, height, step):
            block = table[start : start + step]
            for row, column in enumerate(picked):
                file.seek((row * height + start) * table.dtype.itemsize)
                file.write(block[:, column].tobytes())
        return stored(file, (len(picked), height), table.dtype)

    return Lazy((len(picked), height), table.dtype, lambda start, stop: transposed()[start:stop])


def scratch(files: ExitStack) -> IO[bytes]:
    return files.enter_context(tempfile.TemporaryFile())
