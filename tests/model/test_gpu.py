"""Training and prediction on a GPU, against the CPU. The data are a release's, so no solver is needed."""

from pathlib import Path

import numpy as np
import pytest
import torch

import glunet
from glunet.core import defaults
from glunet.io import dataset
from glunet.model import checkpoint, train
from glunet.model.forward import NetworkModel

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

RELEASE = Path(__file__).parents[1] / "released" / "0.1.0"
DATA = RELEASE / "test.h5"
LEARNERS = "multiscale", "glunet", "densed"


@pytest.fixture(scope="module")
def truth():
    with dataset.open_set(DATA) as data:
        return data.solution()


def difference(ours, theirs):
    """The largest relative one, over fields and channels."""
    return np.max(np.linalg.norm(ours - theirs, axis=(2, 3)) / np.linalg.norm(theirs, axis=(2, 3)))


@pytest.mark.parametrize("name", ["general", *LEARNERS])
def test_a_prediction_and_its_error_bars_are_those_of_the_cpu(truth, name):
    model = defaults.MODEL if name == "general" else RELEASE / f"{name}.safetensors"
    gpu, cpu = (
        glunet.predict(truth.K, truth.problem, model=model, tolerance=np.inf, device=device)
        for device in ("cuda", "cpu")
    )
    assert difference(gpu.output, cpu.output) < 1e-4
    assert difference(gpu.lower, cpu.lower) < 1e-3
    assert difference(gpu.upper, cpu.upper) < 1e-3
    assert difference(gpu.std, cpu.std) < 0.05  # rounding moves a few nodes across a gate of the error head
    np.testing.assert_array_equal(gpu.unfamiliar, cpu.unfamiliar)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_training_resumes_and_its_weights_serve_on_the_cpu(truth, name, tmp_path, monkeypatch):
    weights, epoch, begun = tmp_path / "weights.safetensors", train.Trainer.epoch, []

    def interrupted_once(self, *arguments):
        assert self.network.device.type == "cuda"
        begun.append(len(self.history))
        if len(begun) == 3:
            raise KeyboardInterrupt
        epoch(self, *arguments)

    monkeypatch.setattr(train, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(train.Trainer, "epoch", interrupted_once)
    arguments = name, {"epochs": 4, "epoch_size": 16}, None, 0, DATA, DATA, weights, {}
    with pytest.raises(KeyboardInterrupt):
        train.train(*arguments)
    train.train(*arguments)
    assert begun == [0, 1, 2, 2, 3]

    parts, description = checkpoint.load(weights)
    assert description["history"][-1]["train"] < description["history"][0]["train"]
    gpu, cpu = (
        NetworkModel(checkpoint.restore(parts, description).to(device), truth.problem)(truth.K).output
        for device in ("cuda", "cpu")
    )
    assert difference(gpu, cpu) < 1e-4
