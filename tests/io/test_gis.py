"""The maps for a GIS, as GDAL reads them."""

import json
import shutil
import unicodedata

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from pyproj import CRS
from scipy import ndimage
from sites import ORIGIN, problem_of, settings

from glunet.io import zones
from glunet.io.gis import write_maps
from glunet.io.map_names import file_stem

SHAPE = 88, 70  # cells of 10 × 5
X, Y = np.meshgrid(5 + 10 * np.arange(70), 2.5 + 5 * np.arange(88))
DOMAIN = shapely.box(*ORIGIN, ORIGIN[0] + 700, ORIGIN[1] + 440)
CONE = (1 - np.hypot(X - 250, Y - 280) / 150).clip(0)
MOMENTS = {"pressure": np.array([X + 1000 * Y, Y]), "log_K": np.array([-X, np.where(X < 100, np.nan, 1)])}
AWKWARD = ["a/b", "a\\b", "a:b", "a-b", "../x", ".", "..", ".x", "x.", " x", "x", "<b>", '"it\'s"', "NUL", "a\nb", "*"]
AWKWARD += ["𝒳" * 100, "𝒳" * 99 + "y", "zone", "Zone", "ZONE", "Pressure", "log_k", "é", "e\u0301", "x.tif", "0"]


def site(crs="EPSG:32632"):
    domain = {"crs": crs} if crs else {}
    return problem_of(settings("a flux", domain=domain, units={"length": "m", "time": "d"}), shape=SHAPE)


def read(path):
    about, _, shapes, columns = pyogrio.raw.read(path)
    return about, shapely.from_wkb(shapes), dict(zip(about["fields"], columns, strict=True))


def test_rasters_lie_on_the_map_with_their_bands_in_order(tmp_path):
    chance = np.array([CONE / 4, CONE / 2, CONE])
    written = write_maps(tmp_path / "maps", site(), MOMENTS, {"zone": ([0.5, 3650], chance)})
    assert [path.name for path in written] == ["pressure.tif", "log_K.tif", "zone.tif", "zone.geojson"]
    assert set((tmp_path / "maps").iterdir()) == set(written)
    with rasterio.open(written[0]) as raster:
        assert (raster.crs.to_epsg(), tuple(raster.bounds)) == (32632, DOMAIN.bounds)
        assert (raster.descriptions, raster.units) == (("mean", "std"), ("m", "m"))
        assert next(raster.sample([(ORIGIN[0] + 31, ORIGIN[1] + 401)])).tolist() == [35 + 402500, 402.5]
    with rasterio.open(written[1]) as raster:
        assert np.array_equal(raster.read(2, masked=True).mask, X < 100)
    with rasterio.open(written[2]) as raster:
        assert raster.descriptions == ("within 0.5 d", "within 3650 d", "any time")
        assert np.array_equal(raster.read()[:, ::-1], chance)
        assert int(raster.tags()["format_version"]) == json.loads(written[3].read_text())["format_version"] == 1


def test_the_outlines_of_a_cone_are_its_discs_and_an_empty_zone_is_readable(tmp_path):
    _, path = write_maps(tmp_path, site(), {}, {"zone": (np.array([50]), np.array([0 * CONE, CONE]))})
    about, shapes, columns = read(path)
    assert (about["crs"], about["geometry_type"]) == ("EPSG:32632", "MultiPolygon")
    assert columns["chance"].tolist() == [0.05, 0.5, 0.95] * 2 and set(columns["question"]) == {"zone"}
    np.testing.assert_array_equal(columns["within"], [50] * 3 + [np.nan] * 3)
    np.testing.assert_allclose(columns["area"], shapely.area(shapes))
    assert shapely.is_empty(shapes[:3]).all()
    np.testing.assert_allclose(columns["area"][3:5], np.pi * np.array([142.5, 75]) ** 2, rtol=0.01)
    centres = shapely.get_coordinates(shapely.centroid(shapes[3:])) - ORIGIN
    np.testing.assert_allclose(centres, [[250, 280]] * 3, atol=0.01)


def test_a_zone_keeps_its_holes_and_reaches_the_sides_and_the_edge_of_the_aquifer(tmp_path):
    chance = np.where(X > 600, np.nan, 1.0)
    chance[10:20, 10:20], chance[50:60, 30:40] = np.nan, 0
    _, shapes, _ = read(write_maps(tmp_path, site(), {}, {"zone": ([], chance[None])})[1])
    (half,) = shapes[1].geoms
    assert half.bounds == (*ORIGIN, ORIGIN[0] + 600, ORIGIN[1] + 440)
    assert half.exterior.is_ccw and [hole.is_ccw for hole in half.interiors] == [False, False]
    assert sorted(shapely.Polygon(hole).area for hole in half.interiors) == pytest.approx([5000, 5000], rel=0.01)


def test_a_zone_does_not_cross_a_wall_one_cell_thick():
    chance = np.where(X == 305, np.nan, X < 305)
    assert {zone.bounds[2] for zone in zones.outlines(chance, site().grid).values()} == {ORIGIN[0] + 300}


@pytest.mark.parametrize("seed", range(3))
def test_ragged_zones_are_valid_nested_and_hold_just_the_cells_of_at_least_their_chance(seed):
    rng = np.random.default_rng(seed)
    chance = np.round(20 * (0.5 + 3 * ndimage.gaussian_filter(rng.normal(size=SHAPE), 1 + seed)).clip(0, 1)) / 20
    chance[rng.random(SHAPE) < 0.15] = np.nan
    wider = DOMAIN
    for level, zone in zones.outlines(chance.astype("float32"), site().grid).items():
        assert zone.is_valid and (zone - wider).area < 1e-3
        inside = shapely.intersects_xy(zone.buffer(1e-3), ORIGIN[0] + X, ORIGIN[1] + Y)
        assert np.array_equal(inside, chance >= level)
        wider = zone


@pytest.mark.parametrize("crs", ["+proj=tmerc +lon_0=10.3 +x_0=400000 +ellps=GRS80 +units=m", "EPSG:31467", None])
def test_a_crs_may_have_no_code_or_have_north_first_or_be_missing(tmp_path, crs):
    raster, vector = write_maps(tmp_path, site(crs), {}, {"zone": ([], np.ones((1, *SHAPE)))})
    about, shapes, _ = read(vector)
    assert shapes[0].equals(DOMAIN)
    with rasterio.open(raster) as opened:
        if crs:
            assert CRS(about["crs"]).equals(crs) and CRS(opened.crs).equals(crs)
        else:
            assert opened.crs is None and "crs" not in json.loads(vector.read_text())


def test_any_name_gets_files_of_its_own_in_the_folder_which_go_with_it(tmp_path):
    folder = tmp_path / "maps"
    written = write_maps(folder, site(), MOMENTS, dict.fromkeys(AWKWARD, ((), CONE[None])))
    assert set(tmp_path.rglob("*")) == {folder, *written}
    assert len({unicodedata.normalize("NFC", path.name).lower() for path in written}) == 2 + 2 * len(AWKWARD)
    assert not any(path.name.startswith(".") or set(path.name) & set('<>:"\\|?*\n') for path in written)
    for name in AWKWARD:
        assert read(folder / f"{file_stem(name, AWKWARD)}.geojson")[2]["question"][0] == name
    assert set(write_maps(folder, site(), MOMENTS, {})) == set(folder.iterdir())


@pytest.mark.parametrize("name", ["zone", "town well", "PW-1", "Brunnen Süd", "zone_2.5 (old)"])
def test_a_plain_name_is_kept(name):
    assert file_stem(name) == file_stem(name, [name, "Zone"]) == name


def test_only_our_files_of_a_question_that_is_gone_are_removed(tmp_path):
    zone = (), CONE[None]
    write_maps(tmp_path, site(), MOMENTS, {"old": zone, "kept": zone, "Twin": zone})
    for ending in "tif", "geojson":
        shutil.copy(tmp_path / f"old.{ending}", tmp_path / f"submitted.{ending}")
        (tmp_path / f"folder.{ending}").mkdir()
    own = {"notes.tif": "no raster", "list.geojson": "[]", "mine.geojson": '{"question": "mine"}', "old.qml": ""}
    own["submitted.tif.aux.xml"] = "<PAMDataset/>"
    sidecars = dict.fromkeys(["old.tif.ovr", "kept.tif.aux.xml", "pressure.tif.ovr"], "")
    for name, text in (own | sidecars).items():
        (tmp_path / name).write_text(text)
    written = write_maps(tmp_path, site(), MOMENTS, {"kept": zone, "Twin": zone, "twin": zone})
    others = {path.name for path in set(tmp_path.iterdir()) - set(written)}
    assert others == {*own, "submitted.tif", "submitted.geojson", "folder.tif", "folder.geojson"}


def test_the_outlines_of_a_zone_of_one_cell_hold_that_cell():
    grid = site().grid
    chance = np.zeros(grid.cell_shape)
    chance[3, 5] = 1
    cell = zones.covered(chance > 0, grid)
    assert all(zone.covers(cell) for zone in zones.outlines(chance, grid).values())
    assert zones.outlines(chance, grid)[0.95].area == pytest.approx(cell.area)
