"""A site's polygons and lines, such as its outline or a river: from a list of points, or from a GIS file."""

import json
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from glunet.core.errors import InputError
from glunet.core.grid import Grid
from glunet.io import crs
from glunet.io.readers import formats
from glunet.io.readers.geometry import check_crs
from glunet.io.readers.stack import blame, choose

GEOJSON = ".geojson", ".json"
# pyogrio takes no driver, so a file's first bytes must rule out those that would follow it to whatever it names.
SIGNATURES = {".gpkg": ("GeoPackage", b"SQLite format 3\0"), ".shp": ("Shapefile", b"\0\0\x27\x0a\0\0\0\0")}
WGS84 = re.compile(r"(CRS:?84|EPSG:[\d.:]*4326)$", re.IGNORECASE)
UNDEFINED = re.compile(r'\w+\["Undefined', re.IGNORECASE)  # how a GeoPackage says that it has no CRS
ON_EDGE = 1e-6  # of a cell: a centre so near to an edge lies on it


class Shape(NamedTuple):
    """A single geometry. Each ring is (n, 2): a polygon's shell and then its holes, or the one of a line or point."""

    kind: str  # "point", "line", "polygon", or "list" for a list of points, which may stand for either
    rings: list[np.ndarray]


def area(entry: Any, grid: Grid) -> np.ndarray:
    """The cells (y, x) whose centre lies in a polygon or on its edge."""
    import shapely

    with _shapes(entry, grid) as shapes:
        polygons = [_polygon(shape) for shape in shapes]
        # In a mitred margin, rounding cannot put the centres on a slanting edge on either side of it.
        united = shapely.union_all(polygons).buffer(ON_EDGE * min(grid.spacing), join_style="mitre")
        x, y = (grid.origin[axis] + (np.arange(grid.cells[axis]) + 0.5) * grid.spacing[axis] for axis in (0, 1))
        inside = shapely.intersects_xy(united, x, y[:, None])
        if not inside.any():
            raise InputError(
                f"the polygon holds no cell's centre. It has {_extent(shapes)}, and the domain has {grid.extent}. "
                "Check that x and y are not swapped or in another CRS, and that it is not smaller than a cell."
            )
    return inside


def path(entry: Any, grid: Grid) -> list[list[list[float]]]:
    """The parts of a line, each as points [x, y] in map coordinates and in the direction that it was digitised."""
    with _shapes(entry, grid) as shapes:
        for shape in shapes:
            if shape.kind not in ("line", "list"):
                raise InputError(f"it has a {shape.kind} at {_start(shape)}, but lines are needed. Save only lines.")
        lines = [_without_repeats(shape.rings[0]) for shape in shapes]
        if max(map(len, lines)) < 2:
            raise InputError(f"the line at {_start(shapes[0])} has no length. Give two different points or more.")
    return _merged([line.tolist() for line in lines if len(line) > 1])


def _polygon(shape: Shape) -> Any:
    import shapely

    shell, *holes = rings = [_without_repeats(ring) for ring in shape.rings]
    if shape.kind == "point" or (shape.kind == "line" and (shell[0] != shell[-1]).any()):
        kind = "a point" if shape.kind == "point" else "a line that is not closed"
        raise InputError(f"it has {kind} at {_start(shape)}, but polygons are needed. Save only polygons.")
    if any(len(np.unique(ring, axis=0)) < 3 for ring in rings):
        raise InputError(f"the polygon at {_start(shape)} has no area. Give each ring three different points or more.")
    polygon = shapely.Polygon(shell, holes)
    if not polygon.is_valid:
        cause, _, where = shapely.is_valid_reason(polygon).partition("[")
        fault = "intersects itself" if "intersection" in cause else f"is not valid ({cause.lower()})"
        raise InputError(
            f"the polygon {fault} at {_point(np.array(where.rstrip(']').split(), float))}. "
            "Give its points in order along the edge, or repair it in a GIS."
        )
    return polygon


def _without_repeats(points: np.ndarray) -> np.ndarray:
    return points[np.r_[True, (points[1:] != points[:-1]).any(axis=1)]]


def _merged(lines: list[list[list[float]]]) -> list[list[list[float]]]:
    """Joined where one ends and one starts, and no third does either. Parts come in the order of their first pieces."""
    starts, ends = defaultdict(list), defaultdict(list)
    for i, line in enumerate(lines):
        starts[tuple(line[0])].append(i)
        ends[tuple(line[-1])].append(i)
    following = {ends[at][0]: starts[at][0] for at in starts if len(starts[at]) == len(ends[at]) == 1}
    followers, parts, left = set(following.values()), [], set(range(len(lines)))
    for i in sorted(left, key=lambda i: (i in followers, i)):  # all that then remain lie on loops
        if i in left:
            parts.append(lines[i][:1])
        while i in left:
            left.remove(i)
            parts[-1] += lines[i][1:]
            i = following.get(i, -1)
    return parts


@contextmanager
def _shapes(entry: Any, grid: Grid) -> Iterator[list[Shape]]:
    """At least one. Faults in their use name the file too."""
    if not isinstance(entry, str | PathLike | Mapping):
        yield [Shape("list", [_listed(entry)])]
        return
    given = entry if isinstance(entry, Mapping) else {"file": entry}
    if "file" not in given or given.keys() - {"file", "key"}:
        raise InputError(f"the keys are {', '.join(map(str, given))}. Give `file`, and `key` if it has several layers.")
    file, key = Path(given["file"]), given.get("key")
    with blame(file, "`key`"):
        if file.suffix.lower() not in (*GEOJSON, *SIGNATURES):
            raise InputError(f"the extension names no known format. Use one of {', '.join([*GEOJSON, *SIGNATURES])}.")
        read = _geojson if file.suffix.lower() in GEOJSON else _layer
        shapes = read(file, None if key is None else str(key), grid)
        if not shapes:
            raise InputError("it has no feature with a geometry. Save the layer's edits, and export it again.")
        yield shapes


def _listed(entry: Any) -> np.ndarray:
    try:
        points = np.array(entry, float)
    except (ValueError, TypeError):
        points = np.empty(0)
    if points.ndim != 2 or points.shape[1] != 2 or not len(points):
        raise InputError("this is no list of points. Give [[x, y], [x, y], …], or the path of a GIS file.")
    return _finite(points)


def _layer(file: Path, key: str | None, grid: Grid) -> list[Shape]:
    """Of a GeoPackage or a Shapefile."""
    import pyogrio
    import shapely
    from pyogrio.util import vsi_path

    _check_format(file)
    name = str(file.absolute())
    if vsi_path(name) != name:
        raise InputError("GDAL would take this path for another, as it does with a '!' in it. Rename it or its folder.")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Measured")  # pyogrio tells that it drops M
        layers = [layer for layer, geometry in pyogrio.list_layers(name) if geometry]  # a style's table has none
        if not layers:
            return []
        about, _, geometries, _ = pyogrio.raw.read(name, layer=choose(layers, key, "layer"), columns=[], force_2d=True)
    check_crs(None if UNDEFINED.match(about["crs"] or "") else about["crs"], grid.crs)
    with np.errstate(invalid="ignore"):  # points that are not finite are refused by their place
        features = shapely.from_wkb(geometries, on_invalid="fix")
    return [shape for each in features if each for shape in _singles(each.__geo_interface__)]


def _check_format(file: Path) -> None:
    kind, signature = SIGNATURES[file.suffix.lower()]
    with file.open("rb") as stream:
        header = stream.read(28)
    if not header.startswith(signature):
        raise InputError(f"this is not a {kind}, whatever its extension says. Export it again.")
    if kind == "Shapefile":
        if file.stat().st_size < 2 * int.from_bytes(header[24:], "big"):  # GDAL would pass over the lost features
            raise InputError("truncated: the file is shorter than its header says. Copy or export it again.")
        if not any(file.with_suffix(suffix).exists() for suffix in (".shx", ".SHX")):
            raise InputError(f"{file.stem}.shx is missing. Copy all files of the Shapefile: .shp, .shx, .dbf and .prj.")


def _geojson(file: Path, key: str | None, grid: Grid) -> list[Shape]:
    """Not through GDAL, which fetches a CRS that is a link, and passes over a feature that is damaged."""
    try:
        with formats.open_text(file) as stream:
            document = json.load(stream)
    except json.JSONDecodeError as error:
        raise InputError(f"this is not JSON in UTF-8: {error}. Mend it, or export it again.") from None
    shapes = list(_singles(document))
    if key is not None:
        choose([document.get("name") or file.stem], key, "layer")
    stated = document.get("crs")
    if isinstance(stated, dict):
        stated = (stated.get("properties") or {}).get("name")
        if not stated:
            raise InputError(
                "its `crs` gives no name, and a link is not followed. Name the CRS, or delete that member."
            )
    if stated and not WGS84.search(str(stated)):
        check_crs(str(stated), grid.crs)
    elif shapes and _in_degrees(shapes, grid):  # The format prescribes WGS 84, but it often holds other coordinates.
        raise InputError(f"it has {_extent(shapes)}, and the domain has {grid.extent}. It seems {crs.IN_DEGREES}")
    return shapes


def _in_degrees(shapes: list[Shape], grid: Grid) -> bool:
    """Whether the points could be longitudes and latitudes, and miss the domain."""
    low, high = _bounds(shapes)
    misses = (high < grid.origin).any() or (low > np.add(grid.origin, grid.size)).any()
    return bool(misses and (np.abs([low, high]) <= (180, 90)).all())


def _singles(node: Any) -> Iterator[Shape]:
    """The points, lines and polygons in any object of GeoJSON."""
    match node:
        case {"type": "FeatureCollection", "features": list(members)}:
            for member in members:
                yield from _singles(member)
        case {"type": "GeometryCollection", "geometries": list(members)}:
            for member in members:
                yield from _singles(member)
        case {"type": "Feature", "geometry": geometry}:
            yield from _singles(geometry) if geometry is not None else ()
        case {"type": "MultiPoint" | "MultiLineString" | "MultiPolygon" as kind, "coordinates": [*parts]}:
            for part in parts:
                yield from _singles({"type": kind.removeprefix("Multi"), "coordinates": part})
        case {"type": "Point" | "LineString" | "Polygon", "coordinates": []}:
            pass
        case {"type": "Point", "coordinates": [*point]}:
            yield Shape("point", [_ring([point])])
        case {"type": "LineString", "coordinates": [*line]}:
            yield Shape("line", [_ring(line)])
        case {"type": "Polygon", "coordinates": [*rings]}:
            yield Shape("polygon", [_ring(ring) for ring in rings])
        case _:
            raise InputError(f"{_quoted(node)} is no feature or geometry of GeoJSON. Export the layer as GeoJSON.")


def _ring(positions: Any) -> np.ndarray:
    """Without Z and M."""
    try:
        points = np.array([position[:2] for position in positions], float).reshape(len(positions), 2)
    except (ValueError, TypeError, KeyError):
        points = np.empty((0, 2))
    if not len(points):
        raise InputError(f"{_quoted(positions)} is no list of points [x, y]. Check its numbers and its brackets.")
    return _finite(points)


def _finite(points: np.ndarray) -> np.ndarray:
    if len(faulty := np.flatnonzero(~np.isfinite(points).all(axis=1))):
        i = faulty[0]
        which = f"the point after {_point(points[i - 1])}" if i else "the first point"
        raise InputError(f"{which} is {_point(points[i])}, which is not finite. Mend or delete it.")
    return points


def _bounds(shapes: list[Shape]) -> tuple[np.ndarray, np.ndarray]:
    points = np.concatenate([shape.rings[0] for shape in shapes])
    return points.min(axis=0), points.max(axis=0)


def _extent(shapes: list[Shape]) -> str:
    (west, south), (east, north) = _bounds(shapes)
    return f"x from {west:.10g} to {east:.10g} and y from {south:.10g} to {north:.10g}"


def _start(shape: Shape) -> str:
    return _point(shape.rings[0][0])


def _point(point: np.ndarray) -> str:
    return f"({point[0]:.10g}, {point[1]:.10g})"


def _quoted(node: Any) -> str:
    text = json.dumps(node, ensure_ascii=False)
    return text[:80] + "…" * (len(text) > 80)
