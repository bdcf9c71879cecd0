"""Sites and MODFLOW models through the commands and the API, from files to files."""

import json
import re
from pathlib import Path

import h5py
import modflow
import numpy as np
import pytest
import rasterio
import sites
import torch
import xarray
import yaml
from samples import geotiff
from sites import bore, points

import glunet
from glunet.app import workers
from glunet.app.cli import main
from glunet.core.config import merge
from glunet.io import dataset
from glunet.io.mf6 import model

K = np.array([sites.rock(seed=seed, std=0.5) for seed in range(3)])
ISLAND = np.ones(sites.SHAPE)
ISLAND[:, 5] = np.nan


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("K.npy", K)
    return tmp_path


def saved(config):
    Path("site.yaml").write_text(yaml.safe_dump(config))
    return "site.yaml"


@pytest.mark.parametrize(("method", "count"), [("auto", 1), ("auto", 2), ("two-point", 2)])
def test_files_give_what_arrays_and_lists_give(folder, monkeypatch, method, count):
    truth = glunet.simulate(K, sites.settings(), at="cells", method=method)
    monkeypatch.setattr(workers, "how_many", lambda *_: count)
    main(["solve", "K.npy", "-o", "out.h5", "--problem", saved(sites.on_disk(folder)), "--solver", method])
    with h5py.File("out.h5") as file:
        np.testing.assert_allclose(file["output"], truth.output, atol=1e-9)
        assert set(file["budget"]) == {"left", "right", "bottom", "top", "supply", "watch", "recharge"} | {
            "brook",
            "ditch",
            "lake",
        }
        for name, inflow in truth.budget.items():
            np.testing.assert_allclose(file["budget"][name], inflow, atol=1e-8)
        stored = json.loads(file.attrs["problem"])
    for path in folder.glob("*.tif"):  # the output holds the whole problem
        path.unlink()
    np.testing.assert_allclose(glunet.solve(K, stored, method=method), truth.output, atol=1e-9)


def test_every_format_has_the_budget_and_the_velocity_within_the_thickness(folder):
    names = "a/b", "a%2Fb", ".", '<Süd & "Nord">'
    config = sites.on_disk(folder) | {"wells": [bore(name, 100 + 90 * i, 171, -i) for i, name in enumerate(names)]}
    config["units"] = {"length": "m", "time": "d"}
    truth = glunet.simulate(K[0], config)
    for suffix in "h5", "nc", "tif", "vti":
        main(["solve", "K.npy", "--fields", "0", "-o", f"out.{suffix}", "--problem", saved(config), "--plot", "a.png"])
    with dataset.open_set(Path("out.h5")) as fields:
        assert dict(zip(fields.problem.budget_names, fields.solution().budget[0], strict=True)) == truth.budget
    with xarray.open_dataset("out.nc") as file:
        assert dict(zip(file.feature_name.values, file.budget.values[0], strict=True)) == truth.budget
        assert (tuple(file.well_name.values), file.budget.units) == (names, "m3 d-1")
    with rasterio.open("out.tif") as raster:
        assert json.loads(raster.tags()["budget"]) == truth.budget
        ux = raster.read(raster.descriptions.index("ux") + 1)[::-1]
    thickness = np.minimum(truth.cell_pressure, sites.LAYER["top"]) - sites.LAYER["bottom"]
    np.testing.assert_allclose(ux, (truth.flux_x[:, 1:] + truth.flux_x[:, :-1]) / (2 * 40 * thickness))


def test_dry_fields_are_named_and_count_as_below_every_head(capsys):
    config = {"domain": {"size": [700, 440], "at": "cells"}, "aquifer": {"bottom": 30, "unconfined": True}}
    config |= {"boundaries": {"left": {"pressure": 52}}, "wells": [{"x": 412, "y": 171, "radius": 0.1, "rate": -500}]}
    config["monte_carlo"] = {"thresholds": {"p": [0]}, "quantiles": [0.1, 0.9]}
    np.save("K.npy", np.multiply.outer([0.1, 20, 0.2, 30, 25, 22, 40, 21], K[0] / 5))
    main(["solve", "K.npy", "-o", "out.h5", "--problem", saved(config), "--report", "out.html", "--plot", "a.png"])
    assert "Ran dry, with no steady flow at these rates and NaN in the output: fields 0, 2." in capsys.readouterr().out
    page = Path("out.html").read_text()
    assert "runs dry is 25% (95% interval: 3% to 66%)" in re.sub("</?span.*?>", "", page)
    assert "over the 6 wet fields" in page
    assert re.search(r"p in well-0 &gt; 0</td><td>0.75 ", page) and "<td>dry</td>" in page
    np.save("K.npy", K / 100)
    main(["solve", "K.npy", "-o", "out.h5", "--problem", "site.yaml", "--report", "out.html"])
    assert "runs dry is 100%" in Path("out.html").read_text()


def test_predict_solves_what_its_network_does_not_model_and_says_so(capsys):
    config = merge(sites.BASE, sites.CONDITIONS["a river"] | {"recharge": 1e-4, "domain": {"at": "cells"}})
    main(["predict", "K.npy", "-o", "out.nc", "--problem", saved(config)])
    assert "Solved, and not predicted, since the network does not model recharge, rivers." in capsys.readouterr().out
    result = glunet.predict(K, config)
    assert result.solved.all() and not result.std.any() and not result.dry.any()
    np.testing.assert_array_equal(result.output, glunet.solve(K, config))
    with pytest.raises(glunet.InputError, match="does not model recharge, rivers"):
        glunet.predict(K, config, tolerance=np.inf)
    with pytest.raises(glunet.InputError, match="does not model recharge, rivers"):
        glunet.surrogate(config)(torch.tensor(K).log())


def test_a_porosity_changes_no_flow_and_leaves_the_network_its_work():
    config = {"boundaries": {"left": {"pressure": 1}, "right": {"pressure": 0}}}
    plain, porous = (
        glunet.predict(K, each, tolerance=np.inf) for each in (config, config | {"aquifer": {"porosity": 0.2}})
    )
    np.testing.assert_array_equal(plain.output, porous.output)


def test_a_modflow_model_as_the_field_and_as_the_problem(folder, capsys):
    path = modflow.random_model(folder / "model", seed=2)
    settings, own = model.read(path)
    main(["solve", str(path), "-o", "own.tif"])
    assert "MODFLOW's packages" in capsys.readouterr().out
    with rasterio.open("own.tif") as raster:
        np.testing.assert_allclose(raster.read(1)[::-1], modflow.run(path).heads, atol=1e-5, rtol=0)
        assert list(raster.bounds[:2]) == pytest.approx(settings["domain"]["origin"])
    np.save("other.npy", np.where(own > 0, [own, 2 * own], -999))
    for problem in (
        path,
        saved(
            {
                "modflow": str(path),
                "aquifer": {"porosity": 0.2},
                "domain": {"crs": "EPSG:32632"},
                "units": {"time": "days"},
            }
        ),
    ):
        main(["solve", "other.npy", "--problem", str(problem), "-o", "out.h5"])
        with h5py.File("out.h5") as file:
            np.testing.assert_array_equal(file["cell_pressure"][0], glunet.simulate(path).cell_pressure[0])
            assert file["budget/supply"].shape == (2,) and "left" not in file["budget"]
    for change, message in (
        ({"recharge": 1}, "recharge: a MODFLOW model has its own conditions"),
        ({"aquifer": {"top": 1}}, "aquifer.top: the MODFLOW model has its own"),
        ({"units": {"length": "ft"}}, "units.length: the MODFLOW model has m"),
        ({"domain": {"at": "nodes"}}, "domain.at: the MODFLOW model has cells"),
    ):
        with pytest.raises(glunet.InputError, match=message):
            glunet.solve(own, {"modflow": path} | change)
    with pytest.raises(glunet.InputError, match="wells: a MODFLOW model has its own conditions"):
        glunet.solve(path, {"wells": [bore("new", 0, 0, -1)]})
    with pytest.raises(glunet.InputError, match="a MODFLOW model holds K"):
        glunet.solve(path, log=True)
    with h5py.File("out.h5") as file:
        Path("stored.json").write_text(file.attrs["problem"])
    np.testing.assert_allclose(glunet.solve(own, "stored.json"), glunet.solve(path)[0], atol=1e-9, rtol=0)
    with pytest.raises(glunet.InputError, match="The fields have the shape"):
        glunet.solve(own.T, path)


def test_an_output_does_not_overwrite_a_map(folder):
    with pytest.raises(SystemExit, match=r"top\.tif is also an input"):
        main(["solve", "K.npy", "--fields", "0", "-o", "top.tif", "--problem", saved(sites.on_disk(folder))])


def river(**changes):
    return {"rivers": [sites.BROOK | changes]}


def lake(name, pressure, *corners):
    return {"name": name, "area": points(*corners), "pressure": pressure}


@pytest.mark.parametrize(
    ("condition", "change", "message"),
    [
        ("an outline", {"wells": [bore("far", 680, 420, -1)]}, "wells[0] (far): at (512680, 5634420) it lies outside"),
        ("an outline", {"wells": [bore("far", 701, 20, -1)]}, "wells[0] (far): (512701, 5634020) lies outside the dom"),
        (
            "a lake",
            river(path=points((660, 0), (690, 70))),
            "rivers[0] (brook): no part of it lies in the aquifer, out",
        ),
        ("a river", {"fixed_heads": [lake("sea", 1, (0, 0), (2000, 0), (0, 2000))]}, "they cover all of the aquifer"),
        ("a lake", {"aquifer": {"bottom": 50.5, "unconfined": True}}, "fixed_heads[0].pressure: at (512625, 5634020)"),
        ("a river", {"recharge": None}, "recharge: None will not do: a map is a number"),
        ("a river", {"modflow": {"file": "mfsim.nam"}}, "give the path of mfsim.nam"),
        ("a thickness", {"aquifer": {"bottom": np.full(sites.SHAPE, -32768)}}, "can only mark no data"),
        ("a lake", {"wells": [bore("wet", 680, 20, -1)]}, "reaches into the fixed head lake"),
        (
            "a thickness",
            {"aquifer": {"bottom": 49}},
            "aquifer.bottom: at (512675, 5634020) it is 49, which is not below",
        ),
        ("a thickness", {"aquifer": {"top": "small.tif"}}, "aquifer.top: small.tif:"),
        (
            "a thickness",
            {"aquifer": {"top": 60 * ISLAND}},
            "wells[0] (supply): the part of the aquifer around (512412,",
        ),
        ("a thickness", {"aquifer": {"porosity": 25}}, "aquifer.porosity: at (512025, 5634020) it is 25"),
        ("a thickness", {"aquifer": {"anisotropy": 0}}, "aquifer.anisotropy: at (512025, 5634020) it is not positive"),
        ("recharge", {"aquifer": {"unconfined": True}}, "aquifer.bottom: it is missing"),
        ("recharge", {"aquifer": {"bottom": 3}}, "aquifer.top: a confined aquifer needs one"),
        ("recharge", {"recharge": ISLAND}, "recharge: it has no data at (512275, 5634020)"),
        ("recharge", {"recharge": "rain.tif"}, "recharge: there is no file rain.tif, seen from"),
        ("recharge", {"boundaries": {"left": "no-flow"}, "wells": []}, "recharge: the aquifer has no steady flow"),
        ("a water table", {"boundaries": {"left": {"pressure": 31}}}, "boundaries.left.pressure: at (512025, 5634060)"),
        ("a water table", {"boundaries": {"left": "no-flow"}, "recharge": 9 / 700 / 440}, "nothing sets the height"),
        ("a drain", {"boundaries": {"left": "no-flow"}}, "it loses 9 with no source"),
        ("a river", river(stage=50, bed=49.99) | {"boundaries": {"left": "no-flow"}}, "its rivers can give 1.813"),
        ("a river", river(bed=[51, 50]), "rivers[0].bed: at the end it is 50, above the stage, 49"),
        ("a river", river(path=[[520, 0], [560, 200]]), "rivers[0] (brook): no part of it lies in the aquifer"),
        ("a river", river(conductance=-1), "rivers[0].conductance: -1 will not do"),
        ("a river", river(name="supply"), "rivers[0].name: supply is the name of another feature too"),
        ("a river", river(name="recharge"), "rivers[0].name: recharge is reserved"),
        ("a river", {"wells": [{"x": 512100, "y": 5634100, "rate": 1}]}, "wells[0]: a bore has one number each"),
        ("a river", {"boundaries": {"top": {"flux": 1, "pressure": 2}}}, "boundaries.top:"),
        (
            "a river",
            {"domain": {"outline": points((60, 0), (700, 0), (400, 440))}, "wells": []},
            "boundaries.left: no c",
        ),
        (
            "a river",
            {"fixed_heads": [lake(name, p, (0, 0), (90, 0), (0, 90)) for name, p in (("a", 50), ("b", 51))]},
            "fixed_heads: a and b give the cell at (512025, 5634020) two pressures",
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_fault_is_told_with_its_key_and_its_place(condition, change, message):
    geotiff("small.tif", np.full((1, 20, 60), 60.0), (10, 0, 512000, 0, -20, 5634440))
    with pytest.raises(glunet.InputError, match=re.escape(message)):
        glunet.solve(K, sites.settings(condition, **change), at="cells")


def test_recharge_needs_no_data_where_K_has_none():
    holed = np.ma.array(K[0], mask=np.zeros(sites.SHAPE, bool))
    holed[8:, 10:] = np.ma.masked
    config = sites.settings("recharge", recharge=np.where(holed.mask, np.nan, 1e-4))
    assert glunet.simulate(holed, config, at="cells").budget["recharge"] == pytest.approx(1e-4 * 2000 * (154 - 12))
    holed.mask[8, 10] = False
    with pytest.raises(glunet.InputError, match=r"field 0 is active where recharge has no data, at \(512525, 5634340"):
        glunet.simulate(holed, config, at="cells")
