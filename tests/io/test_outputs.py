"""What GDAL, xarray and meshio make of the outputs, and what the commands say of their input."""

import json
import re
from pathlib import Path

import h5py
import meshio
import numpy as np
import pytest
import rasterio
import xarray as xr
import yaml
from numpy.testing import assert_allclose, assert_array_equal
from samples import K, geotiff, read

import glunet
from glunet.app.cli import main
from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.core.solution import Solution

HOLED = np.where(K == 33.5, 0, K)
SIDES = {"boundaries": {"left": {"pressure": 52}, "top": {"pressure": 48}}}
LOCAL = SIDES | {"domain": {"size": [80, 30]}, "wells": [{"x": [60, 80], "y": [5, 15], "rate": -40}]}
SITE = SIDES | {"units": {"length": "m", "time": "d"}}
SITE |= {"wells": [{"x": [512060, 512080], "y": [5634005, 5634015], "rate": -40}]}
IN_CELL = 512065, 5634007  # row 1 and column 6


@pytest.fixture
def run():
    geotiff("k.tif", np.where(HOLED, K, -1)[None, ::-1], nodata=-1)
    Path("site.yaml").write_text(yaml.safe_dump(SITE))

    def run(output, *options, command="solve", field="k.tif"):
        assert main([command, field, "--problem", "site.yaml", "-o", output, *options]) == 0
        return output

    return run


@pytest.fixture(scope="module")
def truth():
    return glunet.simulate(HOLED, LOCAL, at="cells")


def test_geotiff(run, truth):
    with rasterio.open(run("out.tif")) as raster:
        assert raster.crs.to_epsg() == 32632 and tuple(raster.bounds) == (512000, 5634000, 512080, 5634030)
        assert raster.descriptions == ("cell_pressure", "K", "ux", "uy") and raster.units[:2] == ("m", "m d-1")
        head, conductivity, ux, _ = next(raster.sample([IN_CELL]))
        assert (head, conductivity) == (truth.cell_pressure[1, 6], K[1, 6])
        assert ux == pytest.approx(truth.flux_x[1, 6:8].mean() / 5)
        assert_array_equal(raster.read(1, masked=True).mask[::-1], HOLED == 0)


def test_netcdf_in_xarray_and_in_gdal(run, truth):
    with xr.open_dataset(run("out.nc"), decode_coords="all") as data:
        cell = data.sel(x=IN_CELL[0], y=IN_CELL[1], method="nearest").isel(realization=0)
        assert (cell.cell_pressure, cell.K) == (truth.cell_pressure[1, 6], K[1, 6])
        assert data.p.sel(x_node=512060, y_node=5634005) == truth.output[0, 1, 6]
        assert data.flux_x.sel(x_node=512060, y=5634007.5) == truth.flux_x[1, 6]
        assert_array_equal(data.well_pressure, [truth.well_pressure])
        assert (data.x.units, data.ux.units, data.crs.grid_mapping_name) == ("m", "m d-1", "transverse_mercator")
    with rasterio.open("netcdf:out.nc:cell_pressure") as raster:
        assert raster.crs.to_epsg() == 32632 and tuple(raster.bounds) == (512000, 5634000, 512080, 5634030)
        assert next(raster.sample([IN_CELL])) == truth.cell_pressure[1, 6]


def test_hdf5_and_vtk_carry_the_origin_and_the_units(run):
    with h5py.File(run("out.h5")) as file:
        assert (*file.attrs["origin"], *file.attrs["spacing"]) == (512000, 5634000, 10, 5)
        assert [file.attrs[name] for name in ("crs", "length_unit", "time_unit")] == ["EPSG:32632", "m", "d"]
        assert json.loads(file.attrs["problem"])["wells"] == SITE["wells"]
    for name in "out.vtu", "out.vtk":
        mesh = meshio.read(run(name))
        assert (*mesh.points[0], *mesh.points[-1]) == (512000, 5634000, 0, 512080, 5634030, 0)
        assert {"length_unit=m", "time_unit=d"} < mesh.cell_data.keys()
    image = Path(run("out.vti")).read_bytes()
    assert [float(x) for x in re.search(rb'Origin="(.*?)"', image)[1].split()] == [512000, 5634000, 0]
    assert b'Name="length_unit=m"' in image


@pytest.mark.parametrize("name", ["out.h5", "out.nc", "out.tif"])
def test_an_output_serves_as_an_input_and_replaces_only_an_output(run, name):
    run(name)
    values, grid = read(run(name))
    assert_array_equal(values, [HOLED])
    assert (grid.origin, grid.size, grid.crs, grid.at) == ((512000, 5634000), (80, 30), "EPSG:32632", "cells")
    assert read(name, {"size": [80, 30]})[1].crs == "EPSG:32632"
    with pytest.raises(InputError, match="--transpose contradicts"):
        read(name, transpose=True)
    theirs = Path(name).with_stem("theirs")
    geotiff(theirs, K[None]) if name == "out.tif" else xr.DataArray(K).to_netcdf(theirs, engine="netcdf4")
    with pytest.raises(SystemExit, match="not overwritten"):
        run(str(theirs))


def test_what_a_user_derives_from_an_output_is_not_overwritten(run):
    data = xr.load_dataset(run("out.nc"))
    for derived in data.assign(mine=2 * data.K), data[["K"]], data.mean("realization", keep_attrs=True):
        derived.to_netcdf("mine.nc")
        with pytest.raises(SystemExit, match="not overwritten"):
            run("mine.nc")


@pytest.mark.parametrize("tolerance", ["0.05", "inf"])
def test_a_prediction_has_no_head_in_an_inactive_cell(run, tolerance):
    data = xr.load_dataset(run("out.nc", "--tolerance", tolerance, command="predict"))
    assert_array_equal(np.isnan(data.cell_pressure[0]), HOLED == 0)


def test_predictions_on_nodes_in_a_stack(run):
    stack = np.random.default_rng(0).lognormal(3, 0.3, (3, 13, 17))
    np.save("k.npy", stack)
    problem = SITE | {"domain": {"origin": [512000, 5634000], "size": [80, 30]}}
    Path("site.yaml").write_text(yaml.safe_dump(problem))
    expected = glunet.predict(stack[[0, 2]], LOCAL, tolerance=np.inf)
    how = {"command": "predict", "field": "k.npy"}
    with xr.open_dataset(run("out.nc", "--fields", "0,2", "--tolerance", "inf", **how)) as data:
        assert data.realization.values.tolist() == [0, 2]
        assert_allclose(data.uy_std, expected.std[:, 2], rtol=1e-5)
    assert_array_equal(read("out.nc")[0], stack[[0, 2]])
    assert read("out.nc")[1].at == "nodes"
    with rasterio.open(run("out.tif", "--fields", "2", "--tolerance", "inf", **how)) as raster:
        assert raster.read(1)[-1, 0] == pytest.approx(expected.output[1, 0, :2, :2].mean())
        assert {"p_std", "p_lower", "p_upper"} < set(raster.descriptions)
    with pytest.raises(SystemExit, match="one field, not 3"):
        run("out.tif", **how)


def test_a_command_first_says_what_it_understood(run, capsys):
    run("out.h5")
    assert capsys.readouterr().out.splitlines()[0] == (
        "k.tif: 1 field of K on 6×8 cells (y×x); the last row is south; x from 512000 to 512080 and y from 5634000 to "
        "5634030 in EPSG:32632; the given wells and boundaries."
    )
    np.save("k.npy", np.zeros((2, 8, 6)))
    main(["solve", "k.npy", "--log", "--transpose", "--fields", "1", "-o", "out.h5"])
    assert capsys.readouterr().out.splitlines()[0] == (
        "k.npy: 1 of its 2 fields of ln K on 6×8 nodes (y×x); the first column is south; x from 0 to 1 and y from 0 to "
        "1; the paper's default wells."
    )


@pytest.mark.parametrize("origin", [(512000.1, 5634000.7), (-0.3, 1e-3), (-33.3, -9e6)])
def test_moving_the_origin_changes_nothing(problem, origin):
    config = problem.to_config()
    config["domain"]["origin"] = origin
    for well in config["wells"]:
        well["x"], well["y"] = [origin[0] + x for x in well["x"]], [origin[1] + y for y in well["y"]]
    moved = Problem.from_config(config)
    assert moved == problem == Problem.from_config(moved.to_config())
    field = np.random.default_rng(0).lognormal(size=(1, *problem.grid.field_shape))
    flow = glunet.solve(field, moved)
    assert_array_equal(flow, glunet.solve(field, problem))
    probes = [(0.3, 0.2), (2.0, 1.0)]
    on_map = [(origin[0] + x, origin[1] + y) for x, y in probes]
    assert all(map(moved.grid.contains, on_map))
    assert_array_equal(Solution(moved, field, flow).at(on_map), Solution(problem, field, flow).at(probes))
