"""HDF5, through h5py."""

from contextlib import ExitStack
from pathlib import Path

import h5py
import numpy as np

from glunet.io.readers.stack import Lazy, Shape, Stack, arrange, choose_array


def read(path: Path, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    file = files.enter_context(h5py.File(path))
    shapes: dict[str, Shape] = {}

    def note(name: str, node: h5py.HLObject) -> None:
        if isinstance(node, h5py.Dataset) and node.shape and node.dtype.kind not in "SO":
            shapes[name] = node.shape

    file.visititems(note)
    data = file[choose_array(shapes, key or ("input" if "input" in shapes else None))]
    # Files that come from netCDF mark missing values in these attributes.
    missing = [value for name in ("_FillValue", "missing_value") for value in np.ravel(data.attrs.get(name, []))]

    def fetch(start: int, stop: int) -> np.ndarray:
        rows = data[start:stop]
        return np.where(np.isin(rows, missing), np.nan, rows)

    # In our own layout, an `output` with a row and a column more than `input` shows that K is per cell.
    per_cell = data.name == "/input" and shapes.get("output", ())[-2:] == tuple(n + 1 for n in data.shape[-2:])
    return arrange(Lazy(data.shape, data.dtype, fetch) if missing else data, shape, "cells" if per_cell else "nodes")
