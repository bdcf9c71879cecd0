"""MATLAB files: SciPy reads the old ones, and h5py those of v7.3. In both, K(i, j) is row y = i and column x = j."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
from scipy.io import loadmat, whosmat

from glunet.core.errors import InputError
from glunet.core.limits import MIN_CELLS
from glunet.io.readers import names
from glunet.io.readers.stack import Lazy, Shape, Stack, arrange, choose_array, layout, option

NUMERIC = {"double", "single", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}


def read(path: Path, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    # `data` has MATLAB's axes reversed, as v7.3 stores them.
    if h5py.is_hdf5(path):
        file = files.enter_context(h5py.File(path))
        shapes = {name: node.shape[::-1] for name, node in file.items() if _numeric(node)}
        name = choose_array(shapes, key)
        paged, data = _paged(shapes[name], shape), file[name]
    else:
        shapes = {name: size for name, size, kind in whosmat(path) if kind in NUMERIC}
        name = choose_array(shapes, key)
        paged, data = _paged(shapes[name], shape), loadmat(path, variable_names=[name])[name].T
    size = shapes[name]
    if paged:
        pages = (size[-1], *size[-2:1:-1], *size[:2])
        values = Lazy(pages, data.dtype, lambda start, stop: data[start:stop].swapaxes(-1, -2))
    else:
        values = Lazy(size, data.dtype, lambda start, stop: data[..., start:stop].T)
    return replace(arrange(values, shape), logarithm=names.logarithm(name))


def _numeric(node: h5py.HLObject) -> bool:
    kind = np.asarray(node.attrs.get("MATLAB_class", "double")).astype(str).item()
    return isinstance(node, h5py.Dataset) and kind in NUMERIC and "MATLAB_empty" not in node.attrs


def _paged(size: Shape, shape: Shape | None) -> bool:
    """Whether the fields are K(:, :, k), as is usual in MATLAB, and not K(k, :, :). Also checks the grid, unread."""
    if len(size) != 3 or 1 in size:
        paged = len(size) == 4 and size[2] == 1
    elif shape:
        paged = shape[-2:] == size[:2]
    elif min(size[0], size[2]) < MIN_CELLS:
        paged = size[2] < MIN_CELLS
    elif (size[0] == size[1]) != (size[1] == size[2]):
        paged = size[0] == size[1]
    else:
        raise InputError(
            f"an array of size {'×'.join(map(str, size))} does not tell which axis counts the fields. "
            f"Give --shape {option(size[:2])} if they are K(:,:,k), or --shape {option(size[1:])} if K(k,:,:)."
        )
    if shape is None and max(size) != np.prod(size):
        layout(size[:2] if paged else size)
    return paged
