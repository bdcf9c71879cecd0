"""Where the cells of an Eclipse grid lie: from their sizes, or from the pillars and corners of a corner-point grid."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from glunet.io.readers.geometry import ROUNDING, Axis, Geometry
from glunet.io.readers.stack import Shape

SIZES = ("DZ", "DZV"), ("DY", "DYV"), ("DX", "DXV")  # along each axis of (z, y, x): for each cell, and for each slice
KEYWORDS = *(name for pair in SIZES for name in pair), "COORD", "ZCORN", "MAPAXES"
UNITS = {"METRIC": "METRES", "FIELD": "FEET", "LAB": "CM"}  # of length, in each of a deck's systems


class Irregular(Exception):
    """By this keyword, the grid is not known to be one of equal cells along x and y."""

    def __init__(self, keyword: str, fault: str = "its grid is uneven, tilted or rotated") -> None:
        super().__init__(f"by {keyword}, {fault}")


def geometry(arrays: Mapping[str, np.ndarray], edited: Mapping[str, str], grid: Shape, keywords: list[Any]) -> Geometry:
    """A grid that is one cell thick is a vertical section, whose first layer is the top one."""
    section = 1 in grid[1:]
    plane = [0, 1 if grid[2] == 1 else 2] if section else [1, 2]
    try:
        if any(keyword.name == "RADIAL" for keyword in keywords):
            raise Irregular("RADIAL")
        for name in {"COORD", *(name for axis in plane for name in SIZES[axis])} & edited.keys():
            raise Irregular(edited[name], f"{name} is edited, and edits are not applied")
        if "COORD" in arrays:
            rows, columns = _corner_points(arrays, grid, plane, keywords)
        else:
            rows, columns = (_from_sizes(arrays, axis) for axis in plane)
    except Irregular as cause:
        return Geometry(north_first=section, irregular=str(cause))
    return Geometry(rows, columns, north_first=section)


def _from_sizes(arrays: Mapping[str, np.ndarray], axis: int) -> Axis:
    for name in arrays.keys() & SIZES[axis]:
        sizes = arrays[name]
        if not (len(sizes) and 0 < sizes.min() <= sizes.max() <= sizes.min() * (1 + 1e-3) < np.inf):
            raise Irregular(name)
        step = float(sizes.mean())
        return Axis(None, step / 2, step)
    return Axis()


def _corner_points(arrays: Mapping[str, np.ndarray], grid: Shape, plane: list[int], keywords: list[Any]) -> list[Axis]:
    nz, ny, nx = grid
    if len(arrays["COORD"]) != 6 * (ny + 1) * (nx + 1):
        raise Irregular("COORD")
    pillars = arrays["COORD"].reshape(ny + 1, nx + 1, 2, 3)  # each has a top and a bottom point
    x, y = pillars[..., 0], pillars[..., 1]
    if plane[0] == 0:  # a section runs along itself, wherever it lies on the map
        along = np.moveaxis(pillars[..., :2], plane[1] - 1, 0)
        columns = _from_faces(np.linalg.norm(along - along[:1], axis=-1), "COORD")
        depths = arrays.get("ZCORN", np.empty(0))
        if len(depths) != 8 * nz * ny * nx:
            raise Irregular("ZCORN")
        layers = depths.reshape(2 * nz, -1)
        rows = _from_faces(np.vstack([layers[::2], layers[-1:]]), "ZCORN")
        return [replace(axis, descending=None, low=(axis.step or 0) / 2) for axis in (rows, columns)]

    grid_unit, map_unit = _words(keywords, "GRIDUNIT"), _words(keywords, "MAPUNITS")
    name = "COORD"
    if "MAPAXES" in arrays and "MAP" not in grid_unit:
        name = "COORD and MAPAXES"
        grid_unit = grid_unit or [UNITS[keyword.name] for keyword in keywords if keyword.name in UNITS]
        if grid_unit and map_unit and grid_unit[0][0] != map_unit[0][0]:  # METRES and METERS are one
            raise Irregular("MAPUNITS", "its map has another unit than its grid")
        if len(arrays["MAPAXES"]) != 6:
            raise Irregular("MAPAXES")
        on_y, origin, on_x = arrays["MAPAXES"].reshape(3, 2)
        if not ((on_x != origin).any() and (on_y != origin).any()):
            raise Irregular("MAPAXES")
        ex, ey = ((point - origin) / np.linalg.norm(point - origin) for point in (on_x, on_y))
        x, y = (origin[i] + x * ex[i] + y * ey[i] for i in (0, 1))
    return [_from_faces(y, name), _from_faces(x.swapaxes(0, 1), name)]


def _words(keywords: list[Any], name: str) -> list[str]:
    """The items of a keyword that are not left to their defaults."""
    return [word for each in keywords if each.name == name for word in re.findall("[A-Z]+", str(each).upper())[1:]]


def _from_faces(coordinates: np.ndarray, name: str) -> Axis:
    """`coordinates` (face, …) are those of all points on each face between cells."""
    points = coordinates.reshape(len(coordinates), -1)
    faces = Axis.of(points[:, 0])
    if not faces.step or faces.low is None or not np.ptp(points, axis=1).max() <= ROUNDING * faces.step:
        raise Irregular(name)
    return replace(faces, low=faces.low + faces.step / 2)
