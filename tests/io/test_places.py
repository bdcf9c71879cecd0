"""Polygons become masks of cells and lines become directed parts, alike from lists and from each GIS format."""

import json
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import shapely
from matplotlib.path import Path as Outline
from numpy.testing import assert_array_equal
from samples import saved

from glunet.core.errors import InputError
from glunet.core.grid import Grid
from glunet.io import places

pytestmark = pytest.mark.filterwarnings("ignore:'crs' was not provided")

GRID = Grid(size=(80, 30), cells=(8, 6), origin=(512000, 5634000), crs="EPSG:32632")
FORMATS = "a.geojson", "a.gpkg", "a.shp"


def on_map(*points):
    return np.add(points, GRID.origin, dtype=float).tolist()


SHELL = on_map((-7, 1), (61, 3), (52, 28), (30, 19), (8, 26))
HOLE = on_map((11, 6), (29, 6), (27, 14), (12, 13))
OTHER = on_map((50, 11), (79, 9), (78, 24))
RIVER = on_map((70, 2), (55, 9), (41, 8), (30, 22), (3, 27))


def inside(points):
    centres = [(512005 + 10 * i, 5634002.5 + 5 * j) for j in range(6) for i in range(8)]
    return Outline(points).contains_points(centres).reshape(6, 8)


def layer(name, *geometries, crs="EPSG:32632", **options):
    kind = geometries[0].geom_type + " Z" * geometries[0].has_z if name.endswith(".shp") else "Unknown"
    pyogrio.raw.write(name, shapely.to_wkb(geometries), [], [], geometry_type=kind, crs=crs, **options)
    return name


def geojson(kind, coordinates, **members):
    return saved("b.geojson", json.dumps({"type": kind, "coordinates": coordinates, **members}))


def refused(read, entry, *words, grid=GRID):
    with pytest.raises(InputError) as error:
        read(entry, grid)
    message = str(error.value)
    assert all(word in message for word in words) and "--" not in message, message
    if isinstance(entry, str | Path):
        assert message.startswith(f"{entry}: "), message


def test_a_list_is_a_polygon_whether_or_not_it_is_closed():
    for entry in SHELL, [*SHELL, SHELL[0]], np.array(SHELL[::-1]):
        mask = places.area(entry, GRID)
        assert mask.dtype == bool
        assert_array_equal(mask, inside(SHELL))


def test_centres_on_an_edge_are_inside():
    grid = Grid(size=(0.8, 0.6), cells=(8, 6), origin=(512000.1, 5634000.7))
    triangle = np.add([(0.05, 0.05), (0.55, 0.05), (0.55, 0.55)], grid.origin).round(2)
    row, column = np.indices((6, 8))
    assert_array_equal(places.area(triangle, grid), (row <= column) & (column <= 5))


@pytest.mark.parametrize("name", FORMATS)
def test_polygons_are_united_and_keep_their_holes(name):
    polygons = shapely.force_3d([shapely.Polygon(SHELL, [HOLE]), shapely.Polygon(OTHER)], 7)
    assert_array_equal(places.area(layer(name, *polygons), GRID), inside(SHELL) & ~inside(HOLE) | inside(OTHER))


@pytest.mark.parametrize("name", FORMATS)
def test_a_closed_line_is_a_polygon(name):
    assert_array_equal(places.area(layer(name, shapely.LineString([*SHELL, SHELL[0]])), GRID), inside(SHELL))


@pytest.mark.parametrize("name", FORMATS)
def test_pieces_are_merged_without_heights_and_repeats(name):
    pieces = shapely.MultiLineString([RIVER[3:], RIVER[:2]]), shapely.MultiLineString([[RIVER[1], *RIVER[1:4]]])
    assert places.path(layer(name, *shapely.force_3d(pieces, 3)), GRID) == [RIVER]


def test_pieces_are_merged_in_any_order():
    for pieces in permutations([RIVER[:2], RIVER[1:3], RIVER[2:]]):
        assert places.path(geojson("MultiLineString", pieces), GRID) == [RIVER]
    assert places.path(np.array([RIVER[0], *RIVER]), GRID) == [RIVER]
    loop = [RIVER[2:] + RIVER[:1], RIVER[:3]]
    assert places.path(geojson("MultiLineString", loop), GRID) == [RIVER[2:] + RIVER[:3]]


def test_opposed_pieces_and_branches_stay_apart():
    for pieces in [RIVER[:3], RIVER[:1:-1]], [RIVER[2:], RIVER[:3], [OTHER[0], RIVER[2]]]:
        assert places.path(geojson("MultiLineString", pieces), GRID) == pieces


def test_a_key_picks_a_layer():
    layer("site.gpkg", shapely.Polygon(SHELL), layer="outline")
    pyogrio.raw.write("site.gpkg", None, [np.array([1])], ["style"], layer="layer_styles")
    assert_array_equal(places.area("site.gpkg", GRID), inside(SHELL))
    layer("site.gpkg", shapely.LineString(RIVER), layer="brook")
    assert places.path({"file": "site.gpkg", "key": "brook"}, GRID) == [RIVER]
    refused(places.path, "site.gpkg", "outline", "brook", "`key`")
    refused(places.path, {"file": "site.gpkg", "key": "ditch"}, "no layer 'ditch'")
    refused(places.path, {"file": "site.gpkg", "layer": "brook"}, "`key`")


@pytest.mark.parametrize("name", FORMATS)
def test_the_crs_must_be_the_domains_and_in_lengths(name):
    refused(places.path, layer(name, shapely.LineString(RIVER), crs="EPSG:32633"), "33", "EPSG:32632")
    assert places.path(name, replace(GRID, crs=None)) == [RIVER]
    assert places.path(layer("none" + name, shapely.LineString(RIVER), crs=None), GRID) == [RIVER]
    refused(places.path, layer("wgs" + name, shapely.LineString([(9, 50), (9.1, 51)]), crs="EPSG:4326"), "degrees")


@pytest.mark.parametrize("undefined", [0, -1])
def test_a_geopackage_may_say_that_it_has_no_crs(undefined):
    assert places.path(layer("a.gpkg", shapely.LineString(RIVER), crs=None, SRID=undefined), GRID) == [RIVER]


def test_geojson_is_in_degrees_only_if_it_misses_the_domain():
    line = [[9.0, 20.0], [60.0, 25.0]]
    assert places.path(geojson("LineString", line), Grid(size=(80, 30))) == [line]
    refused(places.path, "b.geojson", "degrees", "x from 9 to 60", GRID.extent)
    crs84 = {"type": "name", "properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}}
    assert places.path(geojson("LineString", RIVER, crs=crs84), GRID) == [RIVER]


def test_geojson_as_it_is_saved():
    line = {"type": "LineString", "coordinates": [[*RIVER[0], 51, 0], *RIVER[1:]]}
    geometries = None, {"type": "GeometryCollection", "geometries": [line]}, {"type": "LineString", "coordinates": []}
    features = [{"type": "Feature", "properties": {"name": "Mühlbach"}, "geometry": each} for each in geometries]
    text = json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False)
    for encoding in "utf-8-sig", "cp1252":
        assert places.path(saved("a.JSON", text.encode(encoding)), GRID) == [RIVER]
    refused(places.path, saved("a.json", text.encode("utf-16")), "UTF-8")
    refused(places.path, saved("a.json", text[:-9]), "line 1")
    refused(places.path, saved("a.json", '{"paths": []}'), "GeoJSON")
    refused(places.area, geojson("Polygon", SHELL), "brackets")
    refused(places.path, geojson("LineString", [RIVER, RIVER]), "brackets")


def test_faulty_geometry():
    bow = on_map((0, 0), (40, 20), (40, 0), (0, 20))
    refused(places.area, bow, "intersects itself at (512020, 5634010)")
    refused(places.area, layer("a.gpkg", shapely.Polygon(bow)), "(512020, 5634010)")
    refused(places.area, np.fliplr(SHELL), "x from 5634001 to 5634028", GRID.extent, "swapped")
    refused(places.area, SHELL[:2], "no area")
    refused(places.area, geojson("LineString", RIVER), "not closed", "(512070, 5634002)")
    refused(places.path, geojson("Polygon", [SHELL]), "a polygon")
    refused(places.path, [RIVER[0], RIVER[0]], "no length")
    for read in places.area, places.path:
        refused(read, geojson("MultiPoint", RIVER), "a point")
        refused(read, geojson("MultiPolygon", []), "no feature")
        refused(read, layer("empty.gpkg", shapely.LineString()), "no feature")
        refused(read, [*SHELL, [np.nan, 1]], "after (512008, 5634026)", "not finite")
        refused(read, geojson("LineString", [*SHELL, [np.inf, 1]]), "not finite")
        for entry in [], [1, 2], [[1, 2], [3]], [["a", "b"]], 3:
            refused(read, entry, "no list of points")


def test_only_local_files_of_the_three_formats_are_opened():
    source = Path(layer("a.shp", shapely.LineString(RIVER))).absolute()
    inner = f'<OGRVRTLayer name="a"><SrcDataSource>{source}</SrcDataSource></OGRVRTLayer>'
    vrt = f"<OGRVRTDataSource>{inner}</OGRVRTDataSource>"
    for name, cause in {"v.vrt": "extension", "v.gpkg": "not a Geo", "v.shp": "not a Shape", "v.json": "JSON"}.items():
        refused(places.path, saved(name, vrt), cause)
    refused(places.path, "/vsimem/a.gpkg", "no such file")
    refused(places.path, saved("x!a.gpkg", Path(layer("a.gpkg", shapely.Point(1, 2))).read_bytes()), "'!'")
    refused(places.path, geojson("LineString", RIVER, crs={"type": "link", "properties": {"href": "a.prj"}}), "link")
    Path("a.shx").unlink()
    refused(places.path, "a.shp", "a.shx is missing")


@pytest.mark.parametrize("name", FORMATS)
def test_a_truncated_file_does_not_lose_features(name):
    layer(name, shapely.LineString(RIVER), shapely.LineString(OTHER))
    content = Path(name).read_bytes()
    refused(places.path, saved(name, content[: len(content) * 7 // 8]))
