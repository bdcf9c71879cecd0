"""netCDF. Its own library unpacks the values and masks the missing ones, as the CF conventions say."""

import warnings
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from netCDF4 import Dataset, Variable

from glunet.core.errors import InputError
from glunet.io import crs
from glunet.io.readers import names
from glunet.io.readers.geometry import Axis, Geometry
from glunet.io.readers.stack import Lazy, Shape, Stack, arrange, choose, layout
from glunet.io.variables import SOFTWARE

# What CF's attributes of a coordinate, or its name, say of its axis.
AXES = {"x": "x", "projection_x_coordinate": "x", "y": "y", "projection_y_coordinate": "y"}
LENGTHS = {"m": ("m", "metre", "metres", "meter", "meters"), "km": ("km", "kilometre", "kilometer", "kilometers")}


def read(path: Path, shape: Shape | None, key: str | None, files: ExitStack) -> Stack:
    file = files.enter_context(Dataset(path.absolute()))  # a relative name could be taken for a URL
    arrays, ours = _arrays(file), getattr(file, "source", "") == SOFTWARE
    if not key and not ours and any(variable.ndim > 1 for variable in arrays.values()):
        arrays = {name: variable for name, variable in arrays.items() if variable.ndim > 1}
    variable = arrays[choose(arrays, key or ("K" if ours else None), "variable")]
    _check_length(file, path)
    logarithm = names.logarithm(variable.name) or names.logarithm(str(getattr(variable, "long_name", "")))

    # The grid's two dimensions are those that are named so, or else the last two. One other may count the fields.
    long = [i for i, size in enumerate(variable.shape) if size != 1]
    labels = {i: _axis(variable, i) for i in long}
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
        geometry = _geometry(variable, plane, [labels[i] for i in plane])
    # GMT's grids say whether their values lie on nodes, and so do ours. GIS programs take them for cells.
    on_nodes = getattr(variable, "location", "") == "node" or getattr(file, "node_offset", 1) == 0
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


def _coordinate(variable: Variable, place: int) -> Variable | None:
    """The variable of the dimension's name, or else the one along it that `coordinates` lists."""
    dimension = variable.get_dims()[place]
    for name in dimension.name, *str(getattr(variable, "coordinates", "")).split():
        found = dimension.group().variables.get(name)
        if found is not None and found.dimensions == (dimension.name,) and np.dtype(found.dtype).kind in "fiu":
            return found
    return None


def _axis(variable: Variable, place: int) -> str | None:
    coordinate = _coordinate(variable, place)
    stated = [str(getattr(coordinate, name, "")).lower() for name in ("axis", "standard_name")]
    name = variable.dimensions[place] if coordinate is None else coordinate.name
    return AXES.get(stated[0]) or AXES.get(stated[1]) or names.axis(name)


def _geometry(variable: Variable, plane: list[int], labels: list[str | None]) -> Geometry:
    coordinates = [_coordinate(variable, place) for place in plane]
    units = {str(getattr(coordinate, "units", "")) for coordinate in coordinates} - {"", "1"}
    if any("degree" in unit for unit in units) or names.in_degrees([variable.dimensions[place] for place in plane]):
        raise InputError(crs.IN_DEGREES)
    units = {next((short for short, long in LENGTHS.items() if unit.lower() in long), unit) for unit in units}
    system = _crs(variable)
    if len(units) > 1 or (system and units & LENGTHS.keys() - {crs.length_unit(system)}):
        raise InputError(f"its coordinates are in {' and '.join(sorted(units))}. Give both in the unit of its CRS.")

    rows, columns = (Axis() if each is None else Axis.of(np.ma.getdata(each[:])) for each in coordinates)
    irregular = ""
    for coordinate, axis in zip(coordinates, (rows, columns), strict=True):
        if coordinate is not None and axis.descending is None:
            raise InputError(f"the coordinate {coordinate.name} neither rises nor falls throughout. Sort the grid.")
    listed = (variable.group().variables.get(name) for name in str(getattr(variable, "coordinates", "")).split())
    if not (rows.step and columns.step) and any(each is not None and each.ndim == 2 for each in listed):
        irregular = "its grid is rotated or curvilinear"
    transposed = labels[0] == "x" or labels[1] == "y" if any(labels) else None
    length = {"length": units.pop()} if units else {}
    return Geometry(rows, columns, transposed, crs=system, units=length, binding=True, irregular=irregular)


def _crs(variable: Variable) -> str | None:
    """From the grid mapping that the variable names. rioxarray may leave its own unnamed."""
    name = str(getattr(variable, "grid_mapping", "spatial_ref")).partition(":")[0]
    if (mapping := variable.group().variables.get(name)) is None:
        return None
    from pyproj import CRS

    return CRS.from_cf(mapping.__dict__).to_wkt()
