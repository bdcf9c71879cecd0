"""Sites and MODFLOW models as cases, with no network."""

import json
from contextlib import chdir

import h5py
import modflow
import numpy as np
import pytest
import sites
from scipy.stats import binomtest

import glunet
from glunet.io.mf6 import model

NO_TRAINING = {"kle": 1, "solve": 2, "data_set": 1, "resolution": 1, "monte_carlo": 1, "case_report": 1}
ALL_JOBS = {f"tiny/{job}" for job in ("kle", "solve-mc", "data-mc", "resolution", "monte-carlo", "report")}


def outcome(folder):
    with h5py.File(folder.case / "data/mc.h5") as file:
        arrays = {name: file[name][:] for name in ("input", "output", "dry", "well_pressure")}
        arrays["budget"] = {name: inflow[:] for name, inflow in file["budget"].items()}
    return arrays, json.loads((folder.case / "metrics.json").read_text())


def test_a_site_from_its_files_to_the_chance_of_running_dry(empty):
    site = sites.on_disk(empty.path) | {"wells": [sites.bore("supply", 412, 171, -400)]}
    mean = 1.2 + 0.06 * sites.COLUMNS - 0.03 * sites.ROWS
    np.save(empty.path / "mean.npy", mean)
    case = site | {"field": {"mean": "mean.npy", "variance": 0.3}, "samples": {"mc": 96}}

    empty.write({"cases": {"tiny": case | {"models": ["multiscale"]}}})
    assert "models: multiscale does not model" in empty.run(".", fails=True).output
    empty.write({"cases": {"tiny": case | {"wells": [sites.bore("far", 680, 420, -1)]}}})
    run = empty.run(".", fails=True)
    assert not run.rules and run.output.splitlines()[-1].startswith("glunet: wells[0] (far): at (512680, 5634420)")

    np.save(empty.path / "K.npy", 1e-4 * np.exp(mean))
    empty.write({"cases": {"tiny": case | {"field": {"mean": "K.npy"}}}})
    assert "field.mean: this seems to be a map of K" in empty.run(".", fails=True).output

    empty.write({"shard": 64, "cases": {"tiny": case | {"monte_carlo": {"thresholds": {"p": [36]}}}}})
    run = empty.run(".")
    assert run.rules == NO_TRAINING and "GLUNET_RANKS=2 " in run.output
    data, metrics = outcome(empty)
    with chdir(empty.path):
        truth = glunet.simulate(data["input"], site)
    np.testing.assert_allclose(data["output"], truth.output, atol=1e-9, rtol=0)
    np.testing.assert_allclose(data["budget"]["brook"], truth.budget["brook"], atol=1e-8, rtol=0)
    active = np.isfinite(truth.cell_pressure).any(axis=0)
    assert abs(np.log(data["input"][:, 0]).mean(axis=0) - mean)[active].max() < 4 * np.sqrt(0.3 / 96)

    assert 10 < truth.dry.sum() < 86 and (data["dry"] == truth.dry).all()
    low, high = binomtest(truth.dry.sum(), 96).proportion_ci()
    assert metrics["dry"] == pytest.approx({"value": truth.dry.mean(), "low": low, "high": high})
    in_well, heads = metrics["monte_carlo"]["quantities"]["p in supply"], truth.well_pressure[:, 0]
    assert in_well["mean"]["value"] == pytest.approx(np.nanmean(heads))
    assert in_well["exceedance"]["36"]["value"] == pytest.approx((heads > 36).mean())
    assert in_well["quantiles"]["0.05"]["value"] is None
    assert f"{truth.dry.sum()} of the 96 fields have no steady flow" in (empty.case / "report.html").read_text()

    assert not empty.planned(".")
    (empty.path / "brook.prj").write_text((empty.path / "brook.prj").read_text() + "\n")
    assert empty.planned(".") == ALL_JOBS


def test_a_modflow_case_draws_its_fields_around_the_models_own_K(empty):
    path = modflow.random_model(empty.path / "model", seed=1)
    empty.write(
        {
            "shard": 64,
            "cases": {"tiny": {"modflow": "model/mfsim.nam", "field": {"variance": 1e-4}, "samples": {"mc": 96}}},
        }
    )
    assert empty.run(".").rules == NO_TRAINING
    (data, metrics), own, theirs = outcome(empty), model.read(path)[1], modflow.run(path)
    np.testing.assert_allclose(data["input"][:, 0].mean(axis=0)[own > 0], own[own > 0], rtol=0.005)
    np.testing.assert_allclose(data["output"], glunet.solve(data["input"], path), atol=1e-9, rtol=0)
    budget = {name: inflow["mean"] for name, inflow in metrics["monte_carlo"]["budget"].items()}
    assert budget == pytest.approx(theirs.budget, rel=0.01, abs=0.02)
    assert metrics["dry"]["value"] == 0 < metrics["dry"]["high"] and metrics["models"] == {}

    assert not empty.planned(".")  # although mf6 has since written its outputs there
    wells = next(path.parent.glob("*.wel"))
    wells.write_text(f"{wells.read_text()}\n# edited\n")
    assert empty.planned(".") == ALL_JOBS


def test_without_models_all_of_a_users_fields_are_for_monte_carlo(empty):
    K = np.array([sites.rock(seed=seed) for seed in range(7)], np.float32)
    np.save(empty.path / "fields.npy", K)
    case = {"boundaries": {"left": {"pressure": 2}, "right": {"pressure": 1}}, "models": []}
    empty.write({"cases": {"tiny": case | {"realisations": {"files": "fields.npy"}}}})
    empty.run(".", "data")
    assert [path.name for path in empty.case.glob("data/*")] == ["mc.h5"]
    np.testing.assert_array_equal(empty.data("mc")["input"][:, 0], K)
    assert json.loads((empty.case / "metrics.json").read_text())["dry"] == {"value": 0, "low": 0, "high": 0}
