"""The worked example with fewer fields, from its files to its answers and maps."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import browser
import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
import yaml

import glunet
from glunet.core.config import merge
from glunet.datagen.fields.sources import Gaussian

EXAMPLES = Path(__file__).parents[2] / "examples"
TOWN = yaml.safe_load((EXAMPLES / "town.yaml").read_text())["cases"]["town"]
AWKWARD = '../<b>"a/b"'
CASE = merge(
    TOWN,
    {"domain": {"cells": [45, 30]}, "samples": {"mc": 300}, "questions": {AWKWARD: {"capture": "farm"}}},
)


def test_a_bad_question_stops_the_run_before_any_solve(empty):
    shutil.copytree(EXAMPLES, empty.path / "examples")
    empty.write({"cases": {"tiny": CASE | {"aquifer": {"top": 44, "bottom": 22}}}})
    run = empty.run(".", fails=True)
    assert not run.rules and "questions.landfill: a travel time needs the porosity" in run.output.splitlines()[-1]
    for question, message in ({"capture": "town"}, "no well named town"), ({"pressure": [1, 2]}, "lies outside"):
        empty.configure(questions={"q": question})
        run = empty.run(".", fails=True)
        assert not run.rules and message in run.output.splitlines()[-1]


def test_the_example(empty):
    shutil.copytree(EXAMPLES, empty.path / "examples")
    empty.write({"shard": 160, "cases": {"tiny": CASE}})
    output = empty.run(".").output
    metrics = json.loads((empty.case / "metrics.json").read_text())
    answers, summary = metrics["answers"], metrics["summary"]
    assert output.splitlines()[-7:] == [*summary, "Report: results/tiny/report.html"]
    assert all(isinstance(metrics["resolution"][name], float) for name in CASE["questions"])

    # On the same fields, the API's solves give the same answers.
    K, (supply, farm) = empty.data("mc")["input"][:, 0], CASE["wells"]
    with chdir(empty.path):
        on, off = (glunet.simulate(K, CASE | {"wells": [supply | {"rate": rate}, farm]}) for rate in (-900, 0))
        fall = (off.well_pressure - on.well_pressure)[:, 1]
        assert answers["neighbour"]["mean"]["value"] == pytest.approx(fall.mean())
        assert answers["neighbour"]["chance"]["value"] == (fall > 1).mean()
        assert answers["baseflow"]["quantiles"]["0.5"]["value"] == pytest.approx(np.median(on.budget["brook"]))

        # On others, they agree within the intervals.
        (prior,) = empty.case.glob("cache/kle-*.h5")
        others = glunet.answer(Gaussian(prior, seed=1).draw("mc", 0, 300), CASE)
    (time,), (share,) = others["landfill"].T
    area = others["zone"][:, -1].sum(axis=(1, 2)) * 3000 * 2000 / (45 * 30)
    for name, key, values in [
        ("neighbour", "chance", others["neighbour"] > 1),
        ("wetland", "chance", others["wetland"] < 51),
        ("baseflow", "mean", others["baseflow"]),
        ("landfill", "chance", share * (time < 3650)),
        ("landfill", "arrives", share),
        ("zone", "mean", area),
    ]:
        margin = 1.96 * values.std() / np.sqrt(len(values))
        assert answers[name][key]["low"] - margin < values.mean() < answers[name][key]["high"] + margin
        assert answers[name][key]["high"] - answers[name][key]["low"] < 3 * margin
    assert answers["landfill"]["mean"]["value"] is None  # since some never arrive
    # Recharge makes up 3% of what a year's zone yields.
    assert answers["zone"]["within"]["365"]["mean"]["value"] == pytest.approx(900 * 365 / (0.2 * 22), rel=0.03)

    maps = empty.case / "maps"
    assert len(list(maps.iterdir())) == 6 and not list(empty.case.glob("*.tif"))
    with rasterio.open(maps / "zone.tif") as raster:
        assert raster.descriptions == ("within 365 d", "within 3650 d", "any time") and raster.crs == "EPSG:32632"
        assert abs(raster.read()[:, ::-1] - others["zone"].mean(axis=0)).max() < 0.15
        (at_landfill,) = raster.sample([CASE["questions"]["landfill"]["travel_time"]])
    assert at_landfill[2] == pytest.approx(answers["landfill"]["arrives"]["value"], abs=0.1)
    with rasterio.open(maps / "log_K.tif") as raster:
        np.testing.assert_allclose(raster.read(1)[::-1], np.log(K).mean(axis=0), atol=1e-5)
    outlines = shapely.from_wkb(pyogrio.raw.read(maps / "zone.geojson")[2])
    assert len(outlines) == 9 and shapely.contains_xy(outlines, supply["x"], supply["y"]).all()

    seen = browser.inspect(empty.case / "report.html")
    assert seen.images == 5 and not (seen.scrolling or seen.sticking_out or seen.broken) and min(seen.scales) > 0.95
    assert all(sentence in seen.text.partition("\nThe site\n")[0] for sentence in summary)
    assert f"{AWKWARD}: The area of the capture zone of farm" in seen.text
    assert seen.headings[1:5] == ["The site", "Distributions", "Capture zones", "Water budget"]

    (maps / "zone.geojson").unlink()
    assert empty.planned(".") == {"tiny/report"}
