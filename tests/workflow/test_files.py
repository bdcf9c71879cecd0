"""Cases on the map, from users' files."""

import json

import h5py
import numpy as np
import pytest
from samples import geotiff, workbook

SITE = {
    "units": {"length": "m", "time": "d"},
    "boundaries": {"left": {"pressure": 52}, "right": {"pressure": 48}},
    "models": ["finite-volume"],
}


def test_a_rasters_geometry_is_the_cases_and_a_fault_in_it_is_told_first_and_last(empty):
    K = np.random.default_rng(0).lognormal(size=(24, 6, 8))
    geotiff(empty.path / "fields.tif", K[:, ::-1])
    case = SITE | {"realisations": {"files": "fields.tif", "fields": "2-23"}}
    case["wells"] = [{"x": [512030, 512050], "y": [5634010, 5634020], "rate": -1}]

    empty.write({"cases": {"tiny": case | {"monte_carlo": {"probes": [[40, 15]]}}}})
    run = empty.run(".", fails=True)
    assert not run.rules
    assert run.output.splitlines()[-1].startswith("glunet: monte_carlo.probes[0]: (40, 15) lies outside the domain")

    empty.write({"cases": {"tiny": case | {"monte_carlo": {"probes": [[512000, 5634015]]}}}})
    assert "22 of its 24 fields of K on 6×8 cells" in empty.run(".").output
    np.testing.assert_allclose(empty.data("train")["input"][0, 0], K[2], rtol=1e-6)
    quantities = json.loads((empty.case / "metrics.json").read_text())["monte_carlo"]["quantities"]
    assert quantities["p at (512000, 5634015)"]["mean"]["value"] == pytest.approx(52)


def test_measurements_in_map_coordinates(empty):
    tests = [["Easting", "Northing", "Perm"], [612100, 5754100, 5], [612106, 5754103, 5.5], [613010, 5754300, 2]]
    workbook(empty.path / "tests.xlsx", Tests=tests)
    case = SITE | {
        "samples": {"mc": 4},
        "field": {"length": 150, "measurements": {"file": "tests.xlsx", "key": "Perm"}},
    }
    case["domain"] = {"origin": [612000, 5754000], "crs": "EPSG:32632", "size": [1000, 600], "cells": [40, 24]}
    empty.write({"cases": {"tiny": case}})
    assert "3 measurements of K from 2 to 5.5" in empty.run("data/mc.h5").output
    with h5py.File(empty.case / "data/mc.h5") as file:
        np.testing.assert_allclose(file["input"][:, 0, 4, 4], 5.244, rtol=1e-4)
        assert (*file.attrs["origin"], file.attrs["length_unit"]) == (612000, 5754000, "m")
