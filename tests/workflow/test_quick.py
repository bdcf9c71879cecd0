"""results/quick from the kernel to the report, as the README has a new user run it."""

import json

import browser
import h5py
import numpy as np
import pytest
from safetensors import safe_open

COUNTS = {"train": 64, "validation": 32, "calibration": 64, "test": 64, "mc": 256}


@pytest.fixture(scope="module")
def quick(new_folder):
    folder = new_folder()
    folder.case = folder.path / "results/quick"
    folder.first = folder.run("../quick")
    return folder


def test_every_solve_runs_on_two_ranks_and_every_job_in_an_environment_with_a_log(quick):
    assert quick.first.output.count("GLUNET_RANKS=2 mpiexec") == quick.first.rules["solve"] > 0
    jobs = quick.first.rules.total()
    assert quick.first.output.count("Activating conda environment") == len(list(quick.case.glob("logs/*"))) == jobs


@pytest.mark.parametrize("name", COUNTS)
def test_data_sets_have_the_public_layout(quick, name):
    with h5py.File(quick.case / f"data/{name}.h5") as file:
        assert file["input"].shape == (COUNTS[name], 1, 65, 65)
        assert file["output"].shape == (COUNTS[name], 3, 65, 65)
        assert file["input"][:].min() > 0 and np.isfinite(file["output"]).all()
        assert file["output"][:].std(axis=(2, 3)).all()
        assert list(file.attrs["channels"]) == ["p", "ux", "uy"]
        assert {"format_version", "axes", "settings"} <= set(file.attrs)


def test_no_field_is_in_two_data_sets(quick):
    fields = np.concatenate([quick.data(name)["input"] for name in COUNTS])
    assert len({field.tobytes() for field in fields}) == len(fields)


def test_metrics_hold_every_score_of_every_model(quick):
    models = json.loads((quick.case / "metrics.json").read_text())["models"]
    assert set(models) == {"glunet", "multiscale", "finite-volume"}
    names = {
        "test": ["mse", "r2", "r2_p", "r2_ux", "r2_uy", "velocity_error"],
        "moments": [f"{moment}_{channel}" for moment in ("mean", "var") for channel in ("p", "ux", "uy")],
        "seconds": ["train", "per_field"],
    }
    for scores in models.values():
        assert np.isfinite([scores[part][name] for part in names for name in names[part]]).all()
    assert models["multiscale"]["test"]["r2"] > 0.99


def test_models_that_learn_have_a_file_that_describes_itself(quick):
    files = sorted(quick.case.glob("models/*"))
    assert [file.name for file in files] == ["glunet.safetensors", "multiscale.safetensors"]
    for file in files:
        with safe_open(file, "np") as model:
            assert json.loads(model.metadata()["glunet"])["model"] == file.stem


def test_the_report_holds_the_figures_that_lie_beside_it(quick):
    page = (quick.case / "report.html").read_text()
    assert page.count('src="') == page.count('src="data:') == len(list(quick.case.glob("figures/*"))) > 0


def test_a_browser_shows_the_report_whole_with_its_answers(quick):
    seen = browser.inspect(quick.case / "report.html")
    assert not (seen.scrolling or seen.sticking_out or seen.broken) and min(seen.scales) > 0.95
    assert "The best model is multiscale" in seen.text and "pressure drop" in seen.text


def test_a_second_run_does_nothing(quick):
    before = quick.stamps()
    assert "Nothing to be done" in quick.run("../quick").output
    assert quick.stamps() == before
