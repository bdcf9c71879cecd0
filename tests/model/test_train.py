import json

import numpy as np
import pytest
import safetensors.torch
import torch

from glunet.core.errors import InputError
from glunet.io import dataset
from glunet.model import checkpoint, train
from glunet.model.forward import NetworkModel
from glunet.model.networks.finite_volume import FiniteVolume


def short_training(model, sets, weights, **training):
    training = {"epochs": 4, "epoch_size": 16} | training
    train.train(model, training, 16, 0, sets["train"], sets["validation"], weights, {})


def test_a_short_training_beats_finite_volumes(trained, small_case):
    with dataset.open_set(small_case["test"]) as test:
        truth = test.solution()

    def velocity_error(network):
        error = NetworkModel(network, truth.problem)(truth.K).output - truth.output
        return np.mean(
            [np.linalg.norm(e[1:]) / np.linalg.norm(t[1:]) for e, t in zip(error, truth.output, strict=True)]
        )

    assert velocity_error(checkpoint.load_network(trained("multiscale")[0])) < velocity_error(FiniteVolume()) / 2


@pytest.mark.parametrize("model", ["glunet", "densed"])
def test_the_image_networks_learn(trained, model):
    history = checkpoint.load(trained(model)[0])[1]["history"]
    assert history[-1]["train"] < 0.95 * history[0]["train"]


@pytest.mark.parametrize("model", ["glunet", "multiscale", "densed"])
def test_an_interrupted_training_ends_with_the_same_weights(small_case, tmp_path, monkeypatch, model):
    monkeypatch.setattr(train, "CHECKPOINT_SECONDS", 0)
    short_training(model, small_case, tmp_path / "whole.safetensors")

    epoch, begun = train.Trainer.epoch, []

    def interrupted_once(self, *arguments):
        begun.append(len(self.history))
        if len(begun) == 3:
            raise KeyboardInterrupt
        epoch(self, *arguments)

    monkeypatch.setattr(train.Trainer, "epoch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        short_training(model, small_case, tmp_path / "resumed.safetensors")
    short_training(model, small_case, tmp_path / "resumed.safetensors")
    assert begun == [0, 1, 2, 2, 3]
    whole, resumed = (checkpoint.load(tmp_path / f"{name}.safetensors")[0] for name in ("whole", "resumed"))
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)


@pytest.mark.parametrize("model", ["glunet", "multiscale"])
def test_a_loss_that_turns_nan_leaves_no_model(small_case, tmp_path, model):
    with pytest.raises(InputError, match="NaN"):
        short_training(model, small_case, tmp_path / "m.safetensors", learning_rate=1e30)
    assert not list(tmp_path.glob("*.safetensors"))


def test_the_rate_falls_tenfold_on_a_plateau():
    falling, flat = [{"train": 1 / (i + 1)} for i in range(30)], [{"train": 1.0}] * 12
    assert [train.plateau(0, history) for history in (falling, flat[:11], flat)] == [1, 1, 0.1]


def test_files_that_are_not_whole_models_are_refused(trained, tmp_path):
    path = tmp_path / "model.safetensors"
    path.write_bytes(trained("multiscale")[1].read_bytes()[:-100])
    with pytest.raises(InputError, match="truncated or damaged"):
        checkpoint.load(path)
    for metadata, message in (
        ({}, "not a glunet model"),
        ({"glunet": json.dumps({}), "format_version": "99"}, "version 99"),
    ):
        safetensors.torch.save_file({"a/b": torch.ones(1)}, path, metadata or None)
        with pytest.raises(InputError, match=message):
            checkpoint.load(path)
