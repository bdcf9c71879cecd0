"""netCDF. Its own library unpacks the values and masks the missing ones, as the CF conventions say."""

import warnings
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from netCDF4 import Dataset, Variable

from glunet.core.errors import InputError
from glunet.io.readers import names, netcdf_grid
from glunet.io.readers.geometry import Geometry
from glunet.io.readers.stack import Lazy, Shape, Stack, arrange, choose, is_map, layout
from glunet.io.variables import SOFTWARE


def read(path: Path, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    file = files.enter_context(Dataset(path.absolute()))  # a relative name could be taken for a URL
    arrays, ours = _arrays(file), getattr(file, "source", "") == SOFTWARE and not is_map()
    if not key and not ours and any(variable.ndim > 1 for variable in arrays.values()):
        arrays = {name: variable for name, variable in arrays.items() if variable.ndim > 1}
    variable = arrays[choose(arrays, key or ("K" if ours else None), "variable")]
    _check_length(file, path)
    said = variable.name, f"K ({getattr(variable, 'units', '')})", str(getattr(variable, "long_name", ""))
    bases = [base for base in map(names.logarithm, said) if base]
    logarithm = min(bases, key=lambda base: base == "log", default=None)  # one that states its base, if any does

    # The grid's two dimensions are those that are named so, or else the last two. One other may count the fields.
    long = [i for i, size in enumerate(variable.shape) if size != 1]
    labels = {i: netcdf_grid.axis(variable, i) for i in long}
    plane = [i for i in long if labels[i]]
    plane = plane if sorted(str(labels[i]) for i in plane) == ["x", "y"] else long[-2:]
    others = [i for i in long if i not in plane]
    if len(others) > 1 or not plane:
        raise InputError(f"{variable.name} has the dimensions {', '.join(variable.dimensions)}. Keep three at most.")
    order = others + plane

    def fetch(start: int, stop: int) -> np.ndarray:
        index = [slice(None) if i in long else 0 for i in range(variable.ndim)]
        index[order[0]] = slice(start, stop)
        values = variable[tuple(index)].transpose([long.index(i) for i in order])
        return np.ma.array(values, mask=np.isnan(values.data))

    own = tuple(variable.shape[i] for i in order)
    geometry = Geometry()
    if len(plane) == 2 and not (shape and own[-1] == np.prod(shape[-2:])):
        layout(own)
        geometry = netcdf_grid.geometry(variable, plane, [labels[i] for i in plane])
    # GMT's grids say whether their values lie on nodes, and so do ours. GIS programs take them for cells.
    offset = getattr(file, "node_offset", "GMT_version" not in file.ncattrs())
    on_nodes = getattr(variable, "location", "") == "node" or not offset
    stack = arrange(Lazy(own, np.dtype(variable.dtype), fetch), shape, "nodes" if on_nodes else "cells")
    return replace(stack, geometry=geometry, logarithm=logarithm)


def _arrays(group: Dataset) -> dict[str, Variable]:
    """The variables of all groups that are not coordinates or their bounds."""
    variables = group.variables
    references = [getattr(each, name, "") for each in variables.values() for name in ("bounds", "coordinates")]
    auxiliary = {*group.dimensions, *" ".join(map(str, references)).split()}
    arrays = {
        f"{group.path}/{name}".lstrip("/"): variable
        for name, variable in variables.items()
        if name not in auxiliary and variable.size > 1 and np.dtype(variable.dtype).kind in "fiu"
    }
    for inner in group.groups.values():
        arrays |= _arrays(inner)
    return arrays


def _check_length(file: Dataset, path: Path) -> None:
    """The library reads zeros past the end of a classic file. SciPy's reader, which maps the file, notices."""
    if file.data_model in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET"):
        from scipy.io import netcdf_file

        # A failure leaves its map open, and warns of that.
        with warnings.catch_warnings(action="ignore"), suppress(ValueError, TypeError):
            return netcdf_file(path, mmap=True).close()
        raise InputError("truncated: the file is shorter than its variables. Save it again.")
