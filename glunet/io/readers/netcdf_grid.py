"""Where the values of a netCDF variable lie: from its coordinates and its grid mapping."""

from contextlib import suppress

import numpy as np
from netCDF4 import Variable

from glunet.core.errors import InputError
from glunet.io import crs
from glunet.io.readers import names
from glunet.io.readers.geometry import Axis, Geometry, only_counts

# What CF's attributes of a coordinate say of its axis.
PROJECTED = {"projection_x_coordinate": "x", "projection_y_coordinate": "y"}
AXES = {"x": "x", "y": "y"} | PROJECTED


def axis(variable: Variable, place: int) -> str | None:
    """Whether one of its dimensions runs along "x" or "y"."""
    coordinate, _ = _coordinate(variable, place)
    return names.axis(variable.dimensions[place]) if coordinate is None else _axis_of(coordinate)


def geometry(variable: Variable, plane: list[int], labels: list[str | None]) -> Geometry:
    coordinates, values = zip(*(_coordinate(variable, place) for place in plane), strict=True)
    if not any(labels) and all(map(only_counts, values)):
        values = np.empty(0), np.empty(0)
    rows, columns = map(Axis.of, values)
    for coordinate, along, found in zip(coordinates, values, (rows, columns), strict=True):
        if len(along) and found.descending is None:
            raise InputError(f"the coordinate {coordinate.name} neither rises nor falls throughout. Sort the grid.")
    transposed = labels[0] == "x" or labels[1] == "y" if any(labels) else None

    units = {crs.short_unit(_attribute(coordinate, "units")) for coordinate in coordinates} - {"", "1"}
    if any("degree" in unit for unit in units) or names.in_degrees([variable.dimensions[place] for place in plane]):
        degrees = "its coordinates are degrees, and not the lengths of a projected CRS such as a UTM zone"
        return Geometry(rows, columns, transposed, binding=True, irregular=degrees)
    system = _crs(variable)
    if len(units) > 1 or any(system and crs.contradicts(system, unit) for unit in units):
        raise InputError(f"its coordinates are in {' and '.join(sorted(units))}. Give both in the unit of its CRS.")
    listed = map(variable.group().variables.get, _attribute(variable, "coordinates").split())
    curved = not (rows.step and columns.step) and any(each is not None and each.ndim == 2 for each in listed)
    irregular = "its grid is rotated or curvilinear" if curved else ""
    length = {"length": units.pop()} if units else {}
    return Geometry(rows, columns, transposed, crs=system, units=length, binding=True, irregular=irregular)


def _attribute(variable: Variable | None, name: str) -> str:
    return str(getattr(variable, name, ""))


def _axis_of(coordinate: Variable) -> str | None:
    stated = [_attribute(coordinate, name).lower() for name in ("axis", "standard_name")]
    return AXES.get(stated[0]) or AXES.get(stated[1]) or names.axis(coordinate.name)


def _coordinate(variable: Variable, place: int) -> tuple[Variable | None, np.ndarray]:
    """The variable along a dimension that is called x or y, or else has its name or is listed; and its values."""
    dimension = variable.get_dims()[place]
    numeric = {name: each for name, each in dimension.group().variables.items() if np.dtype(each.dtype).kind in "fiu"}
    called = [name for name, each in numeric.items() if _axis_of(each)]
    candidates = dimension.name, *_attribute(variable, "coordinates").split(), *called
    for name in sorted(candidates, key=lambda name: name not in called):
        if name in numeric and numeric[name].dimensions == (dimension.name,):
            values = np.ma.getdata(numeric[name][:])
            return numeric[name], -1.0 * values if _attribute(numeric[name], "positive").lower() == "down" else values
    # FloPy gives x and y for every cell, also where the grid is not rotated.
    for each in numeric.values():
        if _attribute(each, "standard_name") in PROJECTED and each.ndim == 2 and dimension.name in each.dimensions:
            table = np.moveaxis(np.ma.getdata(each[:]), each.dimensions.index(dimension.name), 0)
            if (table == table[:, :1]).all():
                return each, table[:, 0]
    return None, np.empty(0)


def _crs(variable: Variable) -> str | None:
    """From the grid mapping that the variable names. rioxarray may leave its own unnamed, or without a CRS."""
    name = str(getattr(variable, "grid_mapping", "spatial_ref")).partition(":")[0]
    if (mapping := variable.group().variables.get(name)) is None:
        return None
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    with suppress(CRSError):
        return CRS.from_cf(mapping.__dict__).to_wkt()
    return _attribute(mapping, "epsg_code") or None
