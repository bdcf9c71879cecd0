"""HDF5, through h5py. A netCDF-4 file is HDF5 too, and is read as netCDF."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import h5py

from glunet.io import hdf5
from glunet.io.readers import names
from glunet.io.readers.geometry import Axis, Geometry
from glunet.io.readers.stack import Shape, Stack, arrange, choose_array, is_map

NETCDF = {"_FillValue", "missing_value", "scale_factor", "add_offset", "_Netcdf4Coordinates"}


def read(path: Path, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    file = files.enter_context(h5py.File(path))
    arrays: dict[str, h5py.Dataset] = {}

    def note(name: str, node: h5py.HLObject) -> None:
        if isinstance(node, h5py.Dataset) and node.shape and node.dtype.kind not in "SO" and not node.is_scale:
            arrays[name] = node

    file.visititems(note)
    shapes = {name: array.shape for name, array in arrays.items()}
    name = choose_array(shapes, key or ("input" if "input" in shapes and not is_map() else None))
    data = arrays[name]
    if NETCDF & data.attrs.keys() or all(map(len, data.dims)):  # or has coordinates along each axis
        from glunet.io.readers import netcdf

        file.close()
        stack = netcdf.read(path, shape, name, files)
        return replace(stack, at="nodes", geometry=replace(stack.geometry, binding=False))

    # In our own layout, an `output` with a row and a column more than `input` shows that K is per cell.
    per_cell = name == "input" and shapes.get("output", ())[-2:] == tuple(n + 1 for n in data.shape[-2:])
    stack = arrange(data, shape, "cells" if per_cell else "nodes")
    ours = name == "input" and {"format_version", "problem"} <= file.attrs.keys()
    geometry = _geometry(file) if ours else Geometry()
    return replace(stack, geometry=geometry, logarithm=names.logarithm(name.rpartition("/")[2]))


def _geometry(file: h5py.File) -> Geometry:
    """Of one of our own data sets or outputs. One that lies on a map is neither moved nor turned."""
    grid = hdf5.read_problem(file).grid
    on_map = bool(grid.crs or any(grid.origin))
    turned = False if on_map else None  # neither flipped nor transposed; None leaves that to the options
    inset = 0.5 if grid.at == "cells" else 0
    columns, rows = (Axis(turned, start + inset * h, h) for start, h in zip(grid.origin, grid.spacing, strict=True))
    return Geometry(rows, columns, turned, crs=grid.crs, units=grid.units.given(), binding=on_map)
