"""Rasters of any size and place come onto the grid as means by area, and faults are told in a map's terms."""

import tracemalloc
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
import rasterio
import shapely
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from samples import ESRI, geotiff, saved, table, workbook
from scipy.io import savemat

from glunet.core.errors import InputError
from glunet.core.grid import Grid
from glunet.core.settings import FileSettings
from glunet.io import maps
from glunet.io.readers.opening import open_file

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

GRID = Grid(size=(80, 30), cells=(8, 6), origin=(512000, 5634000), crs="EPSG:32632")
TOP = np.random.default_rng(0).normal(-120, 60, (6, 8))
ZONES = np.array([[-1.5, 0, 2.25], [7.5, -140.5, 3.125]])
X, Y = 512005.0 + 10 * np.arange(8), 5634002.5 + 5 * np.arange(6)


def tif(values, west=512000, south=5634000, step=(10, 5), **options):
    """`values` have row 0 south."""
    transform = step[0], 0, west, 0, -step[1], south + step[1] * len(values)
    return str(geotiff("map.tif", values[None, ::-1], transform, **options))


def netcdf(values, x=X, y=Y, dims=("y", "x"), name="top"):
    xr.DataArray(values, {"x": x, "y": y}, dims, name).to_netcdf("map.nc")
    return "map.nc"


def by_boxes(values, west, south, step, grid=GRID):
    """The means by area, from GEOS's intersection of each cell with each pixel."""
    rows, columns = np.nonzero(~np.isnan(values))
    x, y = west - grid.origin[0] + step[0] * columns, south - grid.origin[1] + step[1] * rows
    pixels, (hx, hy) = shapely.box(x, y, x + step[0], y + step[1]), grid.spacing
    means = np.full(grid.cell_shape, np.nan)
    for j, i in np.ndindex(means.shape):
        areas = shapely.area(shapely.clip_by_rect(pixels, i * hx, j * hy, (i + 1) * hx, (j + 1) * hy))
        if areas.sum():
            means[j, i] = areas @ values[rows, columns] / areas.sum()
    return means


def refused(entry, *words, grid=GRID, needed=None):
    with pytest.raises(InputError) as error:
        maps.read(entry, grid, needed)
    message = str(error.value)
    assert all(word in message for word in words), message
    assert "--" not in message and "Save K" not in message, message
    if isinstance(entry, str | Path):
        assert message.startswith(f"{entry}: ") and message.count(str(entry)) == 1, message


def test_a_larger_raster_that_lines_up_comes_through_exactly():
    larger = np.pad(TOP, ((2, 5), (3, 1)), constant_values=np.inf)
    values = maps.read(tif(larger, 511970, 5633990), GRID)
    assert values.tobytes() == TOP.tobytes() and values.shape == (6, 8)


def test_a_rounded_cell_size_leaves_no_slivers():
    grid = Grid(size=(800 / 3, 200), cells=(8, 6), origin=(512000.1, 5634000.7))
    holed = np.where(TOP > -100, np.nan, TOP)
    header = "ncols 8\nnrows 6\nxllcorner 512000.1\nyllcorner 5634000.7\ncellsize 33.333\n"
    assert_array_equal(
        maps.read(saved("top.asc", header + table(np.nan_to_num(holed[::-1], nan=-9999), " ")), grid), holed
    )


@pytest.mark.parametrize(
    ("shape", "west", "south", "step"),
    [
        ((23, 31), 511995.3, 5633998.9, (3.1, 1.7)),
        ((2, 3), 511990, 5633993, (37, 21)),
        ((7, 9), 511996, 5633998, (10, 5)),
        ((18, 4), 512000, 5634000, (20, 2.5)),
        ((1, 1), 511000, 5633000, (5000, 5000)),
        ((3, 1), 511000, 5633999, (5000, 11)),
        ((1, 3), 511999, 5633000, (29, 5000)),
    ],
)
def test_means_are_by_area_over_the_pixels_with_data(shape, west, south, step, monkeypatch):
    monkeypatch.setattr(maps, "STRIP", 70)
    values = np.random.default_rng(1).normal(size=shape)
    values[: shape[0] // 2, : shape[1] // 3] = values[1::3, 1::4] = np.nan
    found = maps.read(tif(values, west, south, step), GRID)
    assert_allclose(found, by_boxes(values, west, south, step), rtol=0, atol=1e-9)


def test_scale_offset_mask_and_no_data_apply_in_a_window():
    packed = np.arange(90, dtype="int16").reshape(9, 10) - 40
    name = tif(packed, 511990, 5633990, nodata=-15)
    with rasterio.open(name, "r+") as raster:
        raster.scales, raster.offsets = (0.25,), (3,)
        raster.write_mask(packed[::-1] != 7)
    expected = np.where(np.isin(packed, (-15, 7)), np.nan, packed / 4 + 3)
    assert_array_equal(maps.read(name, GRID), expected[2:8, 1:9])


def test_only_the_window_of_a_huge_geotiff_is_read():
    transform = rasterio.Affine(10, 0, 512000 - 300_000, 0, -5, 5634030 + 100_000)
    options = {"dtype": "float64", "transform": transform, "tiled": True, "sparse_ok": True}
    with rasterio.open("dem.tif", "w", "GTiff", 60_000, 50_000, 1, **options) as raster:
        raster.write(TOP[::-1], 1, window=((20_000, 20_006), (30_000, 30_008)))
    tracemalloc.start()
    values, peak = maps.read("dem.tif", GRID), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(values, TOP)
    assert peak < 30e6


def test_maps_may_pass_the_limit_on_fields_and_leave_it_in_force():
    fine = np.random.default_rng(2).integers(-99, 99, (600, 800))
    expected = fine.reshape(6, 100, 8, 100).mean(axis=(1, 3))
    header = "ncols 800\nnrows 600\nxllcorner 512000\nyllcorner 5634000\ndx 0.1\ndy 0.05\n"
    np.save("top.npy", fine)
    for name in saved("top.asc", header + table(fine[::-1], " ")), saved("top.csv", table(fine)), Path("top.npy"):
        assert_allclose(maps.read(name, GRID), expected, atol=1e-12)
        with pytest.raises(InputError, match="above the limit"), open_file(name, FileSettings()):
            pass


def test_other_formats_have_a_limit_that_fits_a_map(monkeypatch):
    monkeypatch.setattr(maps, "MAX_VALUES", 40)
    points = [("x", "y", "top"), *((x, y, 1.5) for x in X for y in Y)]
    for name in netcdf(TOP), saved("a.csv", table(np.tile(TOP, 2))), saved("b.csv", table(points)):
        refused(name, "limit of 40", "GeoTIFF")
    assert_array_equal(maps.read(tif(TOP), GRID), TOP)


def test_files_with_coordinates_are_placed_in_any_order():
    wide, x = np.pad(TOP, ((0, 0), (2, 0))), np.r_[511985, 511995, X]
    assert_array_equal(maps.read(netcdf(wide[::-1, ::-1].T, x[::-1], Y[::-1], ("x", "y")), GRID), TOP)
    points = [(x[i], Y[j], wide[j, i]) for i in range(10) for j in range(6)]
    assert_array_equal(maps.read(saved("top.csv", table([("x", "y", "top"), *points])), GRID), TOP)
    coarse = [(511990 + 37 * (i + 0.5), 5633993 + 21 * (j + 0.5), ZONES[j, i]) for j in range(2) for i in range(3)]
    assert_allclose(maps.read(saved("xyz.txt", table(coarse, " ")), GRID), by_boxes(ZONES, 511990, 5633993, (37, 21)))


def test_files_without_a_place_span_the_domain():
    np.save("a.npy", ZONES)
    np.savez("b.npz", top=ZONES.T[:, ::-1], bottom=ZONES)
    savemat("c.mat", {"top": ZONES})
    with h5py.File("d.h5", "w") as file:
        file["top"] = ZONES
    entries = [
        "a.npy",
        {"file": "b.npz", "key": "top", "rows": "north", "transpose": True},
        "c.mat",
        "d.h5",
        saved("e.csv", table(ZONES)),
        workbook("f.xlsx", top=ZONES),
        geotiff("g.tif", ZONES[None, ::-1], None),
        {"file": geotiff("h.tif", ZONES.T[None], None), "rows": "south", "transpose": True},
        saved("i.gslib", "3 2 1\n1\nbottom\n" + table(ZONES.ravel())),
        ZONES,
    ]
    expected = by_boxes(ZONES, *GRID.origin, (80 / 3, 15))
    for entry in entries:
        assert_allclose(maps.read(entry, GRID), expected, atol=1e-12, err_msg=str(entry))


def test_cell_sizes_alone_are_no_place_and_no_keyword_is_a_default():
    pytest.importorskip("opm")
    deck = "DIMENS\n8 6 1 /\nDX\n48*1 /\nDY\n48*2 /\nTOPS\n" + table(TOP, " ") + "/\n"
    assert_allclose(maps.read(saved("a.grdecl", deck), GRID), TOP)
    refused(saved("b.grdecl", deck + "PERMX\n48*3 /\n"), "TOPS, PERMX", "`key`")


def test_a_flat_or_wrapped_list_must_fit_the_grid():
    np.save("flat.npy", TOP.ravel())
    wrapped = "".join(table([row[:5], row[5:]], " ") for row in TOP[::-1])
    for name in "flat.npy", saved("top.ref", wrapped):
        assert_array_equal(maps.read(name, GRID), TOP)
    refused(saved("short.txt", table(TOP.ravel()[1:])), "47 values", "one value for each")
    refused(saved("ragged.csv", table([*TOP[:2], TOP[2, 1:], *TOP[3:]])), "line 3 has 7 values")
    refused(saved("line.csv", table([TOP.ravel()])), "flat list")


def test_arrays_keep_their_gaps_and_are_not_changed():
    holed = np.where(TOP > -100, np.nan, TOP)
    listed = [[None if np.isnan(value) else value for value in row] for row in holed.tolist()]
    for entry in holed, np.ma.masked_greater(TOP, -100), listed:
        assert_array_equal(maps.read(entry, GRID), np.where(TOP > -100, np.nan, TOP))
    assert np.isnan(holed).any()


def test_only_needed_cells_must_be_covered():
    name, needed = tif(TOP[:, :7], 511996), np.ones((6, 8), bool)
    extents = "x from 511996 to 512066 and y from 5634000 to 5634030", GRID.extent
    refused(name, "(512068, 5634002.5)", *extents)
    needed[:, 6:] = False
    assert_allclose(maps.read(name, GRID, needed), by_boxes(TOP[:, :7], 511996, 5634000, (10, 5)))
    needed[4, 7] = True
    refused(name, "(512075, 5634022.5)", needed=needed)
    refused(tif(TOP, south=5634002), "(512005, 5634001)")


def test_the_crs_must_be_the_domains_and_in_lengths():
    refused(tif(TOP, crs="EPSG:32633"), "zone 33N", "EPSG:32632")
    assert_array_equal(maps.read("map.tif", replace(GRID, crs=None)), TOP)
    assert_array_equal(maps.read(tif(TOP, crs="EPSG:32632+5773"), GRID), TOP)
    refused(tif(TOP, 9, 50, (0.1, 0.1), crs="EPSG:4326"), "degrees", grid=Grid(cells=(8, 6), origin=(9, 50)))
    refused(tif(TOP, 9, 50, (0.1, 0.1), crs=None), "degrees")


def test_bands_and_fields_need_a_key():
    name = str(geotiff("two.tif", np.array([TOP, 2 * TOP])[:, ::-1]))
    refused(name, "band 1, band 2", "`key`")
    assert_array_equal(maps.read({"file": name, "key": "band 2"}, GRID), 2 * TOP)
    with rasterio.open(name, "r+") as raster:
        raster.descriptions = "cell_pressure", "K"
        raster.update_tags(TIFFTAG_SOFTWARE="glunet")
    refused(name, "cell_pressure, K")
    np.save("stack.npy", [TOP, TOP])
    refused("stack.npy", "2 fields")


def test_logarithms_are_left_alone_but_log10_is_refused():
    assert_array_equal(maps.read(netcdf(TOP, name="ln_K"), GRID), TOP)
    refused(netcdf(TOP, name="log10_K"), "log10", "ln K")


@pytest.mark.parametrize("value", [np.inf, -np.inf, -9999, -3.4e38])
def test_a_faulty_value_is_told_by_its_place(value):
    values = TOP.copy()
    values[1, 5] = value
    refused(tif(values), "(512055, 5634007.5)", "infinite")


def test_other_faults():
    refused(geotiff("turned.tif", TOP[None], (10, 1, 512000, 1, -5, 5634030)), "rotated")
    refused(netcdf(TOP, X + np.arange(8) ** 2), "not evenly spaced")
    refused({"file": netcdf(TOP), "rows": "north"}, "map.nc", "`rows` north")
    refused({"file": "map.nc", "transpose": True}, "`transpose`")
    refused({"file": "map.nc", "rows": "up"}, "south or north")
    refused({"file": "map.nc", "band": 1}, "band", "`key`")
    refused(saved("short.asc", ESRI + table(TOP[1:], " ")), "40 values")
    refused(saved("cut.tif", Path(tif(TOP)).read_bytes()[:-200]), "truncated")
    refused("absent.tif", "no such file")
    np.save("bool.npy", TOP > 0)
    refused("bool.npy", "not real numbers")
    np.save("turned.npy", TOP.T)
    refused("turned.npy", "8×6", "6×8", "`transpose: true`")
    for array in TOP.T, [[1, 2], [3]], [["a"]], TOP + 1j, TOP[0], [[]]:
        refused(array, "array")
