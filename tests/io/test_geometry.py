"""A field that each format's own library or program wrote comes back the right way up, and in its place."""

import gzip
from pathlib import Path

import flopy
import h5py
import netCDF4
import numpy as np
import pandas as pd
import pyproj
import pytest
import rasterio.shutil
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from samples import ESRI, FLOW, GRASS, K, geotiff, read, saved, table, workbook

import glunet
from glunet.core.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

X, Y = 512005.0 + 10 * np.arange(8), 5634002.5 + 5 * np.arange(6)  # the cells' centres
PLACE = (512000, 5634000), (80, 30)
NORTH_FIRST = table(K[::-1], " ")
HOLED = np.where(K == 33.5, 0, K)


def check(path, place=PLACE, crs=None, at="cells", expected=K, **settings):
    values, grid = read(path, at=settings.pop("asked_at", None), **settings)
    assert_allclose(values, np.reshape(expected, (-1, 6, 8)), rtol=1e-7)
    assert (grid.origin, grid.size, grid.crs, grid.at) == (*(place or ((0, 0), (1, 1))), crs, at)


def array(values=K, **coordinates):
    return xr.DataArray(values, {"y": Y, "x": X} | coordinates, ("y", "x"), name="K")


def test_geotiff():
    check(geotiff("a.tif", K[None, ::-1]), crs="EPSG:32632")
    check(geotiff("south up.tif", K[None].astype("f4"), (10, 0, 512000, 0, 5, 5634000)), crs="EPSG:32632")
    check(geotiff("zipped.tiff", K[None, ::-1], crs=None, compress="deflate", tiled=True))
    check(geotiff("picture.tif", K[None, ::-1], None), None)
    check(geotiff("picture.tif", K[None], None), None, rows="south")


@pytest.mark.parametrize("held", [1 << 20, 100], ids=["in memory", "on disk"])
def test_a_geotiffs_bands_scale_and_no_data(held, monkeypatch):
    monkeypatch.setattr("glunet.io.readers.geotiff.HELD", held)
    stack = np.array([HOLED, 2 * K])
    geotiff("a.tif", np.where(stack == 0, -1, 2 * stack - 20).astype("i2")[:, ::-1], crs=None, nodata=-1, blockysize=2)
    with rasterio.open("a.tif", "r+") as raster:
        raster.scales, raster.offsets = (0.5, 0.5), (10, 10)
    check("a.tif", expected=stack)
    with rasterio.open("a.tif", "r+") as raster:
        raster.descriptions = "Kh", "Kv"
    check("a.tif", expected=2 * K, key="kv")
    with pytest.raises(InputError, match="several bands: Kh, Kv"):
        read("a.tif")
    check(geotiff("nan.tif", np.log(np.where(HOLED, K, np.nan))[None, ::-1], crs=None), expected=HOLED, log=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"transform": (10, 1, 0, 1, -10, 0)}, "rotated"),
        ({"transform": (0.01, 0, 9, 0, -0.01, 50), "crs": "EPSG:4326"}, "degrees"),
        ({"driver": "HFA"}, "not of the format"),
    ],
)
def test_rasters_that_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        read(geotiff("a.tif", K[None], **options))


def test_esri_grids_as_gdal_writes_them_with_their_prj():
    geotiff("a.asc", np.where(HOLED, K, -9999)[None, ::-1], driver="AAIGrid", nodata=-9999)
    check("a.asc", crs="EPSG:32632", expected=HOLED)
    saved("a.asc.gz", gzip.compress(Path("a.asc").read_bytes()))
    check("a.asc.gz", crs="EPSG:32632", expected=HOLED)
    geotiff("north first.asc", K[None, ::-1], crs="EPSG:31467", driver="AAIGrid")  # a .prj loses the axes' order
    check("north first.asc", crs="EPSG:31467", domain={"crs": "EPSG:31467"})
    saved("a.prj", "a projection")
    with pytest.raises(InputError, match=r"a\.prj"):
        read("a.asc")


@pytest.mark.parametrize(
    "text",
    [
        ESRI + NORTH_FIRST,
        "# made up\n" + ESRI + NORTH_FIRST,
        "\ufeff" + (ESRI.upper() + NORTH_FIRST).replace("\n", "\r\n"),
        ESRI.replace("corner 512000", "center 512005").replace("corner 5634000", "center 5634005") + NORTH_FIRST,
        ESRI + NORTH_FIRST.replace(".", ","),
        ESRI + table(K[::-1].reshape(-1, 12), " "),
    ],
)
@pytest.mark.parametrize("name", ["a.asc", "a.txt"])
def test_esri_grids_as_others_write_them(name, text):
    check(saved(name, text), ((512000, 5634000), (80, 60)))


def test_grass_grids_and_words_for_no_data():
    text = ESRI.replace("-9999", "NA") + NORTH_FIRST.replace("61.5", "NA")
    check(saved("a.asc", text), ((512000, 5634000), (80, 60)), expected=np.where(K == 61.5, 0, K))
    check(saved("a.asc", GRASS + NORTH_FIRST.replace("33.5", "*")), expected=HOLED)
    header = GRASS + "null: -1\ntype: double\nmultiplier: 2\n"
    check(saved("a.txt", header + NORTH_FIRST.replace("33.5", "-1")), expected=2 * HOLED)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ESRI + NORTH_FIRST.replace("33.5", "3e.5"), "line 10: '3e.5' is not a number"),
        (ESRI + NORTH_FIRST[:-5], "found 47 values"),
        (ESRI + NORTH_FIRST + "1\n", "found 49 values"),
        (ESRI + "zfactor 2\n" + NORTH_FIRST, "line 7: 'zfactor 2' is not understood"),
        (ESRI.replace("cellsize 10\n", "") + NORTH_FIRST, "cellsize"),
        (ESRI.replace("8\nnrows 6", "9000\nnrows 9000"), "above the limit"),
    ],
)
def test_damaged_esri_grids(text, cause):
    with pytest.raises(InputError, match=cause):
        read(saved("a.asc", text))


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_CLASSIC"])
@pytest.mark.parametrize("axes", [("y", "x"), ("x", "y")])
@pytest.mark.parametrize("turned", [{}, {"y": slice(None, None, -1)}, {"x": slice(None, None, -1)}])
def test_netcdf(kind, axes, turned):
    packing = {"dtype": "int16", "scale_factor": 0.1, "add_offset": 5.0, "_FillValue": -1}
    field = array(np.where(HOLED, K, np.nan)).isel(turned).transpose(*axes)
    field.to_netcdf("a.nc", format=kind, encoding={"K": packing})
    check("a.nc", expected=HOLED)


def test_netcdf_named_as_hdf5_is_unpacked_too_and_yields_to_a_given_domain():
    packing = {"dtype": "int16", "scale_factor": 0.1, "_FillValue": -1}
    array()[::-1].to_netcdf("a.h5", engine="netcdf4", encoding={"K": packing})
    check("a.h5", asked_at="cells")
    check("a.h5", ((0, 0), (3, 2)), at="nodes", domain={"size": [3, 2]})


def test_netcdf_stacks_names_and_crs():
    stack = xr.concat([array(), 2 * array()], "member").expand_dims(time=1).transpose("time", "x", "member", "y")
    data = xr.Dataset({"K": stack.assign_attrs(grid_mapping="utm"), "log10_T": np.log10(array())})
    data["utm"] = xr.DataArray(0, attrs=pyproj.CRS(32632).to_cf())
    data["x"].attrs, data["y"].attrs = {"axis": "X", "units": "metres"}, {"axis": "Y", "units": "metres"}
    data.rename(x="column", y="row").to_netcdf("a.nc")
    check("a.nc", crs="EPSG:32632", expected=[K, 2 * K], key="K")
    check("a.nc", key="log10_T")
    assert read("a.nc", key="K")[1].units.length == "m"
    with netCDF4.Dataset("a.nc", "a") as file:
        file["column"].units = file["row"].units = "km"
    with pytest.raises(InputError, match="in km"):
        read("a.nc", key="K")


@pytest.mark.parametrize("dimensions", [("ny", "nx"), ("nx", "ny")])
@pytest.mark.parametrize("called", [("y", "x"), ("yc", "xc")])
def test_netcdf_whose_coordinates_are_not_named_after_their_dimensions(dimensions, called):
    data = xr.Dataset({"K": (("ny", "nx"), K[::-1]), called[0]: ("ny", Y[::-1]), called[1]: ("nx", X)})
    for each in data, data.assign_coords(ny=np.arange(6), nx=np.arange(8)):
        each.transpose(*dimensions).to_netcdf("a.nc")
        check("a.nc")


def test_netcdf_with_depths_or_with_counters():
    depth = "depth", 2.5 + 5 * np.arange(6), {"positive": "down"}
    xr.DataArray(K[::-1], {"depth": depth, "x": X}, ("depth", "x"), name="K").to_netcdf("a.nc")
    check("a.nc", ((512000, -30), (80, 30)))
    xr.DataArray(K[::-1], {"row": np.arange(1, 7), "col": np.arange(1, 9)}, name="K").to_netcdf("a.nc")
    check("a.nc", ((0, 0), (3, 2)), rows="north", domain={"size": [3, 2]})


def test_what_netcdf_attributes_say():
    np.log10(array()).assign_attrs(units="log10(m/d)", long_name="logarithm of K").to_netcdf("a.nc")
    check("a.nc")
    for long_name in "K, back-transformed from log10", "K from ln(K) kriging", "Ksat 10-30 cm":
        array().assign_attrs(long_name=long_name).to_netcdf("a.nc")
        check("a.nc")
    for mapping, crs in ({"GeoTransform": "0 1 0 0 0 1"}, None), ({"epsg_code": "EPSG:32632"}, "EPSG:32632"):
        array().assign_coords(spatial_ref=((), 0, mapping)).to_netcdf("a.nc")
        check("a.nc", crs=crs)
    array().to_dataset().assign_attrs(GMT_version="6.5.0").to_netcdf("a.nc")
    check("a.nc", ((512005, 5634002.5), (70, 25)), at="nodes")
    for attributes, cause in ({"units": "1e-5 m s-1"}, "may scale"), ({"long_name": "exp of ln(K)"}, "--log"):
        array().assign_attrs(attributes).to_netcdf("a.nc")
        with pytest.raises(InputError, match=cause):
            read("a.nc")


def test_hdf5_with_scales_that_place_nothing():
    with h5py.File("a.h5", "w") as file:
        file["K"], file["member"] = [K, K], [0, 1]
        file["member"].make_scale()
        file["K"].dims[0].attach_scale(file["member"])
    check("a.h5", None, at="nodes", expected=[K, K])
    array().rename(x="lon", y="lat").to_netcdf("a.h5", engine="netcdf4")
    check("a.h5", ((0, 0), (3, 2)), at="nodes", domain={"size": [3, 2]})


@pytest.mark.filterwarnings("ignore:The program")
def test_netcdf_as_flopy_writes_it():
    model = flopy.modflow.Modflow()
    flopy.modflow.ModflowDis(model, 1, 6, 8, delr=10, delc=5)
    flopy.modflow.ModflowBas(model)
    conductivity = flopy.modflow.ModflowLpf(model, hk=K[::-1]).hk
    model.modelgrid.set_coord_info(512000, 5634000, crs="EPSG:32632")
    conductivity.export("a.nc")
    check("a.nc", key="hk")
    model.modelgrid.set_coord_info(512000, 5634000, angrot=20, crs="EPSG:32632")
    conductivity.export("b.nc")
    with pytest.raises(InputError, match="rotated"):
        read("b.nc", key="hk")


def test_netcdf_as_gdal_writes_it():
    rasterio.shutil.copy(geotiff("a.tif", K[None, ::-1]), "a.nc", driver="netCDF")
    check("a.nc", crs="EPSG:32632")


def test_netcdf_that_is_refused():
    for field, cause in [
        (array(x=X + np.arange(8) ** 2), "not evenly spaced"),
        (array(x=np.roll(X, 1)), "neither rises nor falls"),
        (array().rename(x="lon", y="lat"), "degrees"),
    ]:
        field.to_netcdf("a.nc")
        with pytest.raises(InputError, match=cause):
            read("a.nc")
    xr.DataArray(K, name="K").to_netcdf("a.nc", format="NETCDF3_CLASSIC")
    for cut in 8, 200:
        with pytest.raises(InputError, match="truncated"):
            read(saved("cut.nc", Path("a.nc").read_bytes()[:-cut]))


def test_spreadsheets():
    check(workbook("a.xlsx", Notes=[["made up"]], K=K), None, at="nodes")
    framed = [[], [None, "Conductivity"], [], *([None, *row] for row in K[::-1])]
    check(workbook("a.xlsx", K=framed), None, at="nodes", rows="north")
    workbook("a.xlsx", upper=2 * K, lower=K)
    check("a.xlsx", None, at="nodes", key="lower")
    with pytest.raises(InputError, match="several sheets: upper, lower"):
        read("a.xlsx")
    with pytest.raises(InputError, match="line 1: a cell is empty"):  # and is not the corner of labels
        read(workbook("a.xlsx", K=[[None, *K[0, 1:]], *K[1:]]))
    for cell, cause in ("#DIV/0!", "a cell is empty"), (True, "'True' is not a number"):
        with pytest.raises(InputError, match=f"line 3: {cause}"):
            read(workbook("a.xlsx", K=[[cell if value == 33.5 else value for value in row] for row in K]))


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.xlsx"])
def test_tables_with_coordinates_as_pandas_writes_them(name):
    def save(frame, **options):
        (frame.to_excel if name.endswith("xlsx") else frame.to_csv)(name, **options)
        return name

    wide = pd.DataFrame(K, Y, X)
    on_nodes = (512005, 5634002.5), (70, 25)
    check(save(wide[::-1]), on_nodes, at="nodes")
    check(save(wide.iloc[:, ::-1]), asked_at="cells")
    check(save(wide.T), on_nodes, at="nodes", transpose=True)
    check(save(wide.T.rename_axis("x")), on_nodes, at="nodes")
    check(save(pd.DataFrame(K)), None, at="nodes")
    ramp = 1.0 + np.indices(K.shape).sum(axis=0)
    check(save(pd.DataFrame(ramp)), None, at="nodes", expected=ramp)
    long = array().to_dataframe().reset_index().sample(frac=1, random_state=0)
    check(save(long), on_nodes, at="nodes")
    long = long.rename(columns={"x": "Easting (m)", "y": "Northing (m)", "K": "K (m/d)"}).assign(facies="sand")
    check(save(long, index=False), on_nodes, at="nodes")
    for column in "K (m/d)", "T":
        with pytest.raises(InputError, match="several columns"):
            read(save(long.drop(columns="K (m/d)").assign(**{column: "to do", "porosity": 0.2}), index=False))


def test_columns_with_a_row_of_units_or_a_logarithm():
    rows = [(x, y, 12.5, K[i, j], 0.2) for i, y in enumerate(Y) for j, x in enumerate(X)]
    path = saved("a.csv", "x,y,z,K,phi\nm,m,m,mD,\n" + table(rows))
    check(path, key="K", asked_at="cells")
    with pytest.raises(InputError, match="several columns"):
        read(path)
    np.savetxt("a.txt", [row[:4] for row in rows], header="x y z K")
    check("a.txt", asked_at="cells")
    for name, log in ("log10 K", np.log10), ("ln(K)", np.log):
        check(saved("a.csv", f"x,y,{name}\n" + table((x, y, log(k)) for x, y, _, k, _ in rows)), asked_at="cells")
    with pytest.raises(InputError, match="logarithm"):
        read(saved("a.csv", "x,y,z,logK\n" + table(row[:4] for row in rows)))


def test_points_without_names_or_under_indices():
    rasterio.shutil.copy(geotiff("a.tif", K[None, ::-1]), "a.txt", driver="XYZ")
    check("a.txt", asked_at="cells")
    check(saved("b.txt", "X Y Z\n" + Path("a.txt").read_text()), asked_at="cells")
    points = np.loadtxt("a.txt")
    for text in table(np.c_[points, points]), table(np.c_[1.0 + np.arange(48), points]), "v,u,K\n" + table(points):
        with pytest.raises(InputError, match="Name them x and y"):
            read(saved("a.csv", text))
    by_columns = [(i + 1, j + 1, K[5 - i, j]) for j in range(8) for i in range(6)]
    section = saved("a.csv", "layer,row,col,K\n" + table((i + 1, 1, j + 1, K[i, j]) for i, j in np.ndindex(6, 8)))
    check(section, None, at="nodes", key="K", shape=(6, 1, 8))
    check(saved("a.csv", "Row,Col,K\n" + table(by_columns)), None, at="nodes", rows="north")


def test_labels_in_words_or_under_a_zero():
    pd.DataFrame(K, [f"y={y}" for y in Y], [f"x={x}" for x in X])[::-1].to_csv("a.csv")
    check("a.csv", None, at="nodes")
    with pytest.raises(InputError, match="line 1: this row and the first column look like x and y"):
        read(saved("a.csv", table([[0, *X], *np.c_[Y, K]])))
    check(saved("a.csv", table(K - 11.5)), None, at="nodes", expected=K - 11.5)
    with pytest.raises(InputError, match="Surfer"):
        read(saved("a.txt", "DSAA\n8 6\n0 7\n0 5\n11.5 68.5\n" + table(K, " ")))


def test_files_that_state_nothing_follow_the_options():
    check(saved("a.dat", NORTH_FIRST), None, at="nodes", rows="north")
    check(saved("a.txt", table(K.T, " ")), None, at="nodes", transpose=True)
    check(saved("a.txt", table(K[::-1].T.ravel())), None, at="nodes", transpose=True, rows="north", shape=(6, 8))
    check(saved("a.txt.gz", gzip.compress(table(K, " ").encode())), None, at="nodes")
    np.save("a.npy", [n * K.T for n in range(1, 7)])
    check("a.npy", None, at="nodes", expected=[K, 3 * K, 4 * K, 6 * K], transpose=True, fields="5,0,2-3")
    for fields, cause in ("6", "last is 5"), ("1,0-2", "twice"), ("3-1", "will not do"), ("a", "will not do"):
        with pytest.raises(InputError, match=cause):
            read("a.npy", fields=fields)


def test_gslib_under_any_name_and_with_its_programs_geometry():
    check(saved("a.dat", "8 6 1\n1\nperm\n" + table(K.ravel())), None)
    header = "SGSIM x y grid\n1 8 6 1 512005.0 5634002.5 0.5 10.0 5.0 1.0 1\nvalue\n"
    check(saved("a.gslib", header + table(K.ravel())))


def test_gslib_layers_with_coordinates_as_petrel_names_them():
    columns = [f"{name} unit1 scale1" for name in ("k_index", "x_coord", "y_coord", "Perm")]
    rows = [(k, x, y, k * K[i, j]) for k in (1, 2, 3) for i, y in reversed(list(enumerate(Y))) for j, x in enumerate(X)]
    for title, shape in ("8 6 3", None), ("8 6 1", None), ("PETREL: Properties", (3, 6, 8)):
        path = saved("a.gslib", table([title, 4, *columns]) + table(rows, " "))
        check(path, expected=[K, 2 * K, 3 * K], shape=shape, key="Perm")
    with pytest.raises(InputError, match="layer after layer"):
        read(saved("a.csv", "layer,x,y,K\n" + table(np.random.default_rng(0).permutation(rows))), shape=(3, 6, 8))
    sheared = saved("a.gslib", "8 6 1\n3\nx\ny\nK\n" + table((j + i / 7, i, K[i, j]) for i, j in np.ndindex(6, 8)))
    check(sheared, ((0, 0), (3, 2)), domain={"size": [3, 2]})
    with pytest.raises(InputError, match="not those of one even grid"):
        read(sheared)


@pytest.mark.filterwarnings("ignore:The program")
def test_modflow_arrays_as_flopy_writes_them():
    model = flopy.modflow.Modflow()
    written = flopy.utils.Util2d(model, K.shape, np.float32, 1000 * K[::-1], "hk", "(5E15.6)", cnstnt=0.001)
    check(saved("a.txt", written.get_file_entry("internal")), None, shape=(6, 8))
    check(saved("a.ref", written.string), None, expected=1000 * K, shape=(6, 8))

    simulation = flopy.mf6.MFSimulation(sim_ws="mf6")
    aquifer = flopy.mf6.ModflowGwf(simulation)
    flopy.mf6.ModflowGwfdis(aquifer, nrow=6, ncol=8)
    entry = flopy.mf6.ModflowGwfnpf(aquifer, k={"data": K[None, ::-1] / 2, "factor": 2.0, "iprn": 1}).k.get_file_entry()
    check(saved("a.txt", entry), None)
    aquifer.npf.k.set_data(K[None, ::-1])
    aquifer.npf.set_all_data_external()
    aquifer.npf.write()
    check("mf6/model.npf_k.txt", None)


def test_modflow_arrays_as_people_write_them():
    check(saved("a.ref", NORTH_FIRST), None)
    check(saved("a.ref", table(K, " ")), None, rows="south")
    check(saved("a.txt", "INTERNAL FACTOR 0.001\n" + NORTH_FIRST), None, expected=K / 1000)
    wide = 1.5 + np.arange(240).reshape(6, 40)
    wrapped = table(wide.reshape(-1, 20), " ")
    assert_array_equal(read(saved("a.txt", wrapped), shape=(6, 40))[0], [wide])
    assert_array_equal(read(saved("a.ref", wrapped), shape=(6, 40))[0], [wide[::-1]])
    with pytest.raises(InputError, match="wrapped at 20"):
        read("a.ref")
    check(saved("a.txt", "Layer 1\nINTERNAL 0.1 (FREE) -1\n" + NORTH_FIRST), None, expected=K / 10)
    for text, shape, cause in [
        (table(wide.reshape(-1, 8), " "), None, "wrapped at 8"),
        (f"{NORTH_FIRST}\n{NORTH_FIRST}", None, "2 equal blocks"),
        (NORTH_FIRST, (8, 6), "contradicts"),
        ("# log10 K\n" + NORTH_FIRST, None, "may change the values"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(saved("a.ref", text), shape=shape)
    repeats = saved("a.txt", "6*1.5\n3*1.5 3*2\n" * 3)
    assert_array_equal(read(repeats, shape=(6, 6))[0], [[[1.5] * 6, [1.5] * 3 + [2] * 3] * 3])
    with pytest.raises(InputError, match="repeats"):
        read(saved("a.txt", "99999999999*1.5\n"))


@pytest.mark.parametrize(
    "title",
    [
        "OPEN/CLOSE hk.ref FACTOR 2",
        "CONSTANT 5.0",
        "        11     0.001(8E12.4)                   -1",
        "INTERNAL SCALED 2 (8E12.4)",
        "multiplier = 0.001",
        "# scale_factor: 10",
        "K x 10^-5",
        "Conductivity (1e-5 m/s)",
        "values in 10^-6 m/s",
        "# log10 K",
        "ln K",
        "nodata 9999",
        "Layer 1\n        11     0.001(8F10.3)  -1",
        "K x 1000",
        "values in units of 0.001 m/d",
        "MULT 0.001",
        "_FillValue = 9999",
        "9999 = no data",
        "Mean log10 K",
        "K in ln(m/d)",
        "natural log of K",
    ],
)
def test_a_title_that_may_change_the_values_is_refused(title):
    with pytest.raises(InputError, match=r"not understood|logarithm"):
        read(saved("a.txt", f"{title}\n{NORTH_FIRST}"))


@pytest.mark.parametrize(
    "title",
    [
        "K along x and y",
        "Layer 1\nconstant 5 m thick",
        "# K in m/d, the first row is south and the first column west",
        "a row for each column",
        "K from well logs, 100x100 m",
        "Constant head model, 2020-10-05",
        "# ln K has variance 1",
        "Scale 1:5000 (m s-1)",
    ],
)
def test_other_titles_are_passed_over(title):
    check(saved("a.txt", f"{title}\n{table(K, ' ')}"), None, at="nodes")


def test_a_problem_must_agree_with_a_file_that_is_on_the_map():
    path = geotiff("a.tif", K[None, ::-1])
    check(path, crs="epsg:32632", domain={"size": [80, 30], "crs": "epsg:32632"}, rows="north")
    for settings, cause in [
        ({"domain": {"size": [80, 31]}}, r"its size is \[80, 30\], but domain.size is \[80, 31\]"),
        ({"domain": {"origin": [0, 0]}}, r"its origin is \[512000, 5634000\]"),
        ({"domain": {"crs": "EPSG:32633"}}, "its crs is EPSG:32632"),
        ({"domain": {"crs": "UTM please"}}, "domain.crs: .* not a known CRS"),
        ({"domain": {"crs": "EPSG:5703"}}, "domain.crs: .* no map's CRS"),
        ({"domain": {"cells": [6, 8]}}, "domain.cells"),
        ({"rows": "south"}, "contradict --rows south"),
        ({"transpose": True}, "--transpose contradicts"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(path, **settings)


@pytest.mark.parametrize(("crs", "right", "wrong"), [("EPSG:32632", "metres", "ft"), ("EPSG:2263", "feet", "m")])
def test_the_unit_of_length_must_be_that_of_the_crs(crs, right, wrong):
    geotiff("a.tif", K[None], crs=crs)
    assert np.isfinite(glunet.solve("a.tif", {"units": {"length": right}})).all()
    with pytest.raises(InputError, match=f"units.length is {wrong}, but the coordinates of {crs}"):
        glunet.solve("a.tif", {"units": {"length": wrong}})


def test_a_given_domain_wins_over_a_tables_coordinates():
    for xs in X, X + np.arange(8) ** 2:
        pd.DataFrame(K, Y, xs)[::-1].to_csv("a.csv")
        check("a.csv", ((0, 0), (3, 2)), at="nodes", domain={"size": [3, 2]})
    with pytest.raises(InputError, match=r"not evenly spaced.*domain\.size"):
        read("a.csv")


def test_the_api_takes_a_file_with_its_geometry_and_a_masked_array_with_its_mask():
    geotiff("b.tif", np.where(HOLED, K, -1)[None, ::-1], nodata=-1)
    problem = FLOW | {"domain": {"size": [80, 30]}}
    expected = glunet.solve(HOLED, problem, at="cells")
    assert_array_equal(glunet.solve("b.tif", FLOW), [expected])
    assert_array_equal(glunet.solve(np.ma.masked_equal(K, 33.5), problem, at="cells"), expected)
