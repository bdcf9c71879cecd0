"""What the targets write, at a tiny size: `uq`, `paper`, `general`, and cases that read a user's files."""

import json

import browser
import h5py
import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal

import glunet
from glunet.uq.errorbars.methods import METHODS


def metrics(everything, folder):
    return json.loads((everything.path / f"results/{folder}/metrics.json").read_text())


def solved(everything, case, name):
    with h5py.File(everything.path / f"results/{case}/data/{name}.h5") as file:
        return file["input"][:, 0], file["output"][:]


@pytest.mark.parametrize("folder", ["kle500", "kle500/uq", "measured", "own", "paper"])
def test_a_report_holds_the_figures_that_lie_beside_it(everything, folder):
    page = (everything.path / f"results/{folder}/report.html").read_text()
    assert page.count('src="data:') == len(list(everything.path.glob(f"results/{folder}/figures/*"))) > 0


@pytest.mark.parametrize("folder", ["kle500", "kle500/uq", "measured", "paper"])
def test_a_browser_shows_a_report_whole(everything, folder):
    seen = browser.inspect(everything.path / f"results/{folder}/report.html")
    assert seen.images and not (seen.scrolling or seen.sticking_out or seen.broken)
    assert min(seen.scales) > 0.85  # so that labels can be read
    assert all(sentence in seen.text for sentence in metrics(everything, folder).get("summary", []))


def test_models_lead_a_report_only_where_there_are_no_questions(everything):
    found = metrics(everything, "kle500")
    (lead,), coverage = found["summary"], found["models"]["multiscale"]["test"]["coverage"]
    assert lead.startswith("The best model is multiscale") and f"error bars hold {coverage:.1%} of the true" in lead
    K, truth = solved(everything, "kle500", "test")
    model = everything.path / "results/kle500/models/multiscale.safetensors"
    ours = glunet.predict(K, model=model, tolerance=np.inf)
    assert ((ours.lower <= truth) & (truth <= ours.upper)).mean() == pytest.approx(coverage, abs=0.02)
    assert [sentence.split(":")[0] for sentence in metrics(everything, "measured")["summary"]] == [
        "middle",
        "own",
        "through",
    ]


def test_questions_take_the_surrogate_as_a_control_variate(everything):
    answers, (K, _) = metrics(everything, "measured")["answers"], solved(everything, "measured", "mc")
    case = everything.config["cases"]["measured"]
    truth = glunet.simulate(K, {key: case[key] for key in ("domain", "boundaries")})
    for name, values in ("through", truth.budget["left"]), ("own", abs(truth.flux_x).max(axis=(1, 2))):
        assert answers[name]["surrogate_samples"] == 64 and answers[name]["mean"]["value"] != values.mean()
        assert answers[name]["mean"]["value"] == pytest.approx(values.mean(), abs=3 * values.std() / np.sqrt(32))
    with rasterio.open(everything.path / "results/measured/maps/pressure.tif") as raster:
        expected = [truth.cell_pressure.mean(axis=0), truth.cell_pressure.std(axis=0, ddof=1)]
        assert_allclose(raster.read()[:, ::-1], expected, rtol=1e-5)


def test_uq_scores_every_method_and_both_strategies(everything):
    found = metrics(everything, "kle500/uq")
    assert set(found["methods"]) == set(METHODS) and found["recommended"] in METHODS
    for scores in found["methods"].values():
        assert set(scores["ood_auroc"]) == {"double_std", "short_range", "two_facies", "fault"}
        assert all(0 <= area <= 1 for area in scores["ood_auroc"].values())
    # From the same fields and weights, so the strategies differ only once they have chosen.
    runs = [json.loads(path.read_text())["rounds"] for path in everything.path.glob("results/kle500/uq/active/*")]
    assert [[each["solves"] for each in run] for run in runs] == [[2, 4], [2, 4]]
    assert runs[0][0]["velocity_error"] == runs[1][0]["velocity_error"] > 0


def test_the_paper_scores_each_size_of_training_set_as_the_case_does(everything):
    (found,) = metrics(everything, "paper")["cases"].values()
    assert set(found) == {"glunet", "multiscale", "densed", "finite-volume"}
    for model in "glunet", "multiscale":
        assert {size: run["training_fields"] for size, run in found[model].items()} == {"6": 6, "12": 12}
    assert found["multiscale"]["12"]["test"] == metrics(everything, "kle500")["models"]["multiscale"]["test"]


def test_the_general_model_is_scored_and_answers_a_grid_that_it_never_saw(everything):
    found = metrics(everything, "general")["sets"]
    assert "kle500" in found and len(found) == 3
    K, flow = solved(everything, "kle500", "test")
    model = everything.path / "results/general/general.safetensors"
    prediction = glunet.predict(K, model=model, tolerance=np.inf)
    assert np.linalg.norm(prediction.output - flow) < 0.3 * np.linalg.norm(flow)


def test_fields_honour_the_measurements_and_are_solved_with_the_cases_conditions(everything):
    K, flow = solved(everything, "measured", "mc")
    assert_allclose(K[:, [2, 1, 5], [1, 6, 4]], np.tile([1e-4, 3e-4, 5e-5], (32, 1)), rtol=0.01)
    assert 3e-5 < np.median(K) < 3e-4
    assert_allclose(flow[:, 0, :, 0], 2, atol=0.02)
    assert_allclose(flow[:, 0, :, -1], 1, atol=0.02)


def test_the_sets_are_consecutive_parts_of_the_realisations(everything):
    fields = np.load(everything.path / "fields.npy")
    # After the 4 to train on, a quarter of 36 validate and 45% of 27 calibrate.
    for name, rows in ("train", np.s_[:4]), ("test", np.s_[25:]), ("mc", np.s_[25:]):
        assert_array_equal(solved(everything, "own", name)[0], fields[rows])
    answers = metrics(everything, "own")["monte_carlo"]
    assert (answers["solves"], answers["surrogate_samples"]) == (15, 0)


def test_the_metrics_and_the_data_state_their_settings(everything):
    settings, given = metrics(everything, "kle500")["settings"], everything.config["cases"]["kle500"]
    assert set(settings) == {"seed", "field", "solver", "samples", "models", "training", "monte_carlo", "uq", "problem"}
    assert settings["problem"] == {"domain": given["domain"]}
    assert settings["field"].items() >= {"mean": 0, "variance": 1, **given["field"]}.items()
    assert all(settings[key] == given[key] for key in ("samples", "models", "training", "uq"))
    with h5py.File(everything.path / "results/kle500/data/test.h5") as file:
        made_by = json.loads(file.attrs["settings"])["made_by"]
    assert all(made_by[key] == settings[key] for key in ("seed", "solver", "field"))


def test_layers_with_impermeable_rock_get_a_report_and_valid_json(empty):
    """The pressure is the same in every field, and one probe lies in rock with K = 0."""
    K = np.random.default_rng(0).lognormal(size=(24, 8, 1)).repeat(10, axis=2)
    K[:, 2] = K[::2, 5] = 0
    np.save(empty.path / "layers.npy", K)
    case = {
        "domain": {"cells": [10, 8], "at": "cells"},
        "boundaries": {"left": {"pressure": 1}, "right": {"pressure": 0}},
        "realisations": {"files": "layers.npy"},
        "models": ["finite-volume"],
        "monte_carlo": {"probes": [[0.33, 0.3], [0.33, 0.7]]},
    }
    again = {"realisations": {"files": "results/tiny/data/mc.h5"}, "samples": {"train": 2}}
    empty.write({"cases": {"tiny": case}})
    empty.run(".")
    found = json.loads((empty.case / "metrics.json").read_text(), parse_constant=pytest.fail)
    assert found["models"]["finite-volume"]["test"]["r2_p"] is None
    quantities = found["monte_carlo"]["quantities"]
    assert quantities["p at (0.33, 0.3)"]["fields"] == 0
    assert quantities["p at (0.33, 0.7)"]["mean"]["value"] == pytest.approx(0.67)
    assert "have no aquifer there" in (empty.case / "report.html").read_text()

    # A case that reads these results leaves them alone, even when they are out of date.
    empty.write({"cases": {"tiny": case | {"solver": {"degree": 1}}, "again": again}})
    assert empty.planned("../again/data/train.h5") == {"again/realisations", "again/solve-train", "again/data-train"}
