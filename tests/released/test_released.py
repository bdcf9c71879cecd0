"""Files that a release wrote keep opening, and its models keep their answers. Never make these files again."""

import json
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

import glunet
from glunet.io import dataset

RELEASE = Path(__file__).parent / "0.1.0"
CASE = RELEASE / "case.yaml"
MODELS = "multiscale", "glunet", "densed", "general"
OUTPUTS = "solve", "predict-cells", *(f"predict-{model}" for model in MODELS)


def stored(name):
    with h5py.File(RELEASE / f"{name}.h5") as file:
        assert file.attrs["format_version"] == 1
        return {key: values[()] for key, values in file.items()}


def assert_same_prediction(result, then):
    np.testing.assert_allclose(result.output, then["output"], atol=2e-5 * abs(then["output"]).max())
    for name in "std", "lower", "upper":
        # Rounding may flip a gate of the error head at a rare node.
        differ = abs(getattr(result, name) - then[name]) > 0.01 * then["std"] + 2e-5 * abs(then["output"]).max()
        assert differ.mean() < 0.002
    np.testing.assert_allclose(result.estimated_error, then["estimated_error"], rtol=0.01)
    assert not result.solved.any()


@pytest.mark.parametrize("name", ["test", *OUTPUTS])
def test_data_sets_and_outputs_open_whole(name):
    with dataset.open_set(RELEASE / f"{name}.h5") as fields:
        log_K, flow = fields.read()
        assert fields.problem.to_config() == json.loads(fields.attributes["problem"])
    np.testing.assert_array_equal(log_K, np.log(stored(name)["input"][:, 0]))
    np.testing.assert_array_equal(flow, stored(name)["output"])


def test_a_data_set_of_several_problems_opens_whole():
    with dataset.open_groups(RELEASE / "mixed.h5") as groups, h5py.File(RELEASE / "mixed.h5", locking=False) as file:
        assert len(groups) == 2
        for group, node in zip(groups, file.values(), strict=True):
            assert group.problem.to_config() == json.loads(node.attrs["problem"])
            np.testing.assert_array_equal(group.read()[1], node["output"])


@pytest.mark.parametrize("name", ["test", "solve", "predict-multiscale"])
def test_they_serve_as_input_and_give_the_velocity_that_they_hold(name, tmp_path):
    argv = [shutil.which("glunet"), "solve", RELEASE / f"{name}.h5", "--problem", CASE, "-o", tmp_path / "out.h5"]
    subprocess.run(argv, check=True)
    with h5py.File(tmp_path / "out.h5") as file:
        np.testing.assert_array_equal(file["input"], stored("solve")["input"])
        np.testing.assert_allclose(file["output"][:, 1:], stored("solve")["output"][:, 1:], atol=1e-9)


@pytest.mark.parametrize("model", MODELS)
def test_models_predict_as_they_did(model):
    then = stored(f"predict-{model}")
    result = glunet.predict(then["input"], CASE, model=RELEASE / f"{model}.safetensors", tolerance=np.inf, level=0.9)
    assert_same_prediction(result, then)


def test_the_general_model_predicts_as_it_did_per_cell_and_beside_impermeable_rock():
    then = stored("predict-cells")
    K = np.where(then["input"] < 1e-7, 0, then["input"])
    assert not K.all()
    assert_same_prediction(glunet.predict(K, at="cells", model=RELEASE / "general.safetensors", tolerance=np.inf), then)
