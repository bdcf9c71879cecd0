"""A small site without any symmetry, and each kind of condition as settings to add to it."""

import json

import numpy as np
import pyogrio
import shapely
from samples import geotiff

from glunet.core.config import merge, read_problem
from glunet.core.problem import for_field
from glunet.io import site

ORIGIN = 512000, 5634000
SHAPE = 11, 14  # cells, of 50 × 40


def points(*local):
    return [[ORIGIN[0] + x, ORIGIN[1] + y] for x, y in local]


def bore(name, x, y, rate):
    return {"name": name, "x": ORIGIN[0] + x, "y": ORIGIN[1] + y, "radius": 0.15, "rate": rate}


ROWS, COLUMNS = np.indices(SHAPE)
LAYER = {"top": 54 - 0.4 * COLUMNS + 0.1 * ROWS, "bottom": 30 + 2 * np.sin(ROWS + 0.5 * COLUMNS)}
BASE = {
    "domain": {"origin": list(ORIGIN), "size": [700, 440]},
    "boundaries": {"left": {"pressure": 52}},
    "wells": [bore("supply", 412, 171, -9), bore("watch", 150, 300, 0)],
}
BROOK = {"name": "brook", "path": points((520, -30), (560, 200), (480, 470)), "stage": [51.5, 49], "conductance": 0.4}
CONDITIONS = {
    "recharge": {"recharge": 1e-4 * (1 + np.cos(ROWS * COLUMNS))},
    "a sloping side": {"boundaries": {"left": {"pressure": [52, 50]}}},
    "a flux": {"boundaries": {"right": {"flux": 0.02}, "bottom": {"flux": -0.005}}},
    "a leaky side": {"boundaries": {"top": {"pressure": [55, 53], "conductance": 0.02}}},
    "a river": {"rivers": [BROOK]},
    "a river with a bed": {"rivers": [BROOK | {"stage": [55, 49], "bed": [54.8, 47], "conductance": [0.1, 0.4]}]},
    "a drain": {
        "drains": [{"name": "ditch", "path": points((30, 80), (350, 80)), "level": [50, 54], "conductance": 0.3}]
    },
    "a lake": {"fixed_heads": [{"name": "lake", "area": points((590, 0), (700, 0), (700, 190)), "pressure": 50.5}]},
    "an outline": {"domain": {"outline": points((0, 0), (700, 0), (700, 290), (420, 440), (110, 440), (0, 270))}},
    "a thickness": {"aquifer": LAYER},
    "a water table": {"aquifer": LAYER | {"unconfined": True}},
    "anisotropy": {"aquifer": {"anisotropy": 0.3}},
}
EVERYTHING = {}
for condition in CONDITIONS.values():
    EVERYTHING = merge(EVERYTHING, condition)
CONDITIONS["everything"] = EVERYTHING


def settings(condition="everything", **changes):
    return merge(merge(BASE, CONDITIONS[condition]), changes)


def problem_of(config, at="cells", shape=SHAPE):
    extra = at == "nodes"
    return site.problem(for_field(read_problem(config), (shape[0] + extra, shape[1] + extra), at))


def rock(shape=SHAPE, seed=0, std=0.7):
    return 5 * np.exp(std * np.random.default_rng(seed).standard_normal(shape))


def on_disk(folder):
    """The site with everything, as plain settings whose maps and places are files in a folder."""
    config = settings(domain={"cells": list(SHAPE[::-1]), "at": "cells", "crs": "EPSG:32632"})
    corner = ORIGIN[0], ORIGIN[1] + 440
    for name, values in (LAYER | {"recharge": config["recharge"]}).items():
        finer = values.repeat(2, axis=0).repeat(5, axis=1)
        geotiff(folder / f"{name}.tif", finer[None, ::-1], (10, 0, corner[0], 0, -20, corner[1]))
    outline, (river,) = config["domain"]["outline"], config["rivers"]
    (folder / "outline.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [[*outline, outline[0]]]}))
    line = np.array([shapely.LineString(river["path"]).wkb], object)
    pyogrio.raw.write(folder / "brook.shp", line, [], [], geometry_type="LineString", crs="EPSG:32632")
    files = {"recharge": "recharge.tif", "aquifer": {"top": "top.tif", "bottom": {"file": "bottom.tif"}}}
    return merge(config, files | {"domain": {"outline": "outline.geojson"}, "rivers": [river | {"path": "brook.shp"}]})
