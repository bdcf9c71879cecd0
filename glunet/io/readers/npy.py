"""NumPy's .npy and .npz. NumPy parses the header; the values are streamed, and never unpickled."""

import math
import zipfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from glunet.core.errors import InputError
from glunet.io.readers import names
from glunet.io.readers.spool import columns, stored
from glunet.io.readers.stack import Lazy, Shape, Stack, arrange, choose_array


def read(path: Path, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    if path.suffix.lower() == ".npy":
        return arrange(_array(files.enter_context(path.open("rb")), path.stat().st_size, files), shape)
    archive = files.enter_context(zipfile.ZipFile(path))
    arrays = {
        member.filename.removesuffix(".npy"): _array(files.enter_context(archive.open(member)), member.file_size, files)
        for member in archive.infolist()
        if member.filename.endswith(".npy")
    }
    shapes = {name: array.shape for name, array in arrays.items() if array.dtype.kind not in "SU"}
    name = choose_array(shapes, key)
    return replace(arrange(arrays[name], shape), logarithm=names.logarithm(name))


def _array(file: IO[bytes], length: int, files: ExitStack) -> Lazy:
    npy = np.lib.format
    header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, fortran, dtype = header(file)
    offset, size = file.tell(), math.prod(shape)
    if not dtype.hasobject and length < offset + size * dtype.itemsize:
        raise InputError(f"truncated: {length:,} bytes cannot hold an array of shape {shape}. Save or copy it again.")
    if len(shape) == 2 and 1 in shape:
        return stored(file, (size,), dtype, offset)
    if not fortran:
        return stored(file, shape, dtype, offset)
    rows = columns(stored(file, (math.prod(shape[1:]), shape[0]), dtype, offset), range(shape[0]), files)
    return Lazy(shape, dtype, lambda start, stop: rows[start:stop].reshape(stop - start, *shape[1:], order="F"))
