from pathlib import Path

import numpy as np
import pytest
import torch

from glunet.core import defaults
from glunet.core.conditions import Well
from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.datagen.solvers.solver import Solver
from glunet.io import dataset, hdf5
from glunet.model import devices
from glunet.model.train import train
from glunet.uq.errorbars.predictor import Predictor, calibrate

RELEASE = Path(__file__).parents[1] / "released" / "0.1.0"


def with_well(width):
    """In cells."""
    return Problem(cells=(16, 16), wells=[Well((0.25, 0.25 + width / 16), (0.5, 0.75), -1.0)], sides=(1, 0, None, None))


def fields(problem, n=2):
    return np.random.default_rng(0).lognormal(0, 0.3, (n, *problem.grid.field_shape))


@pytest.fixture
def old_gpu(monkeypatch):
    """Torch lists it, but no kernel runs."""

    def fail(*arguments, **options):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nand so on")

    ones = torch.ones
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda *a, **k: (fail if k.get("device") == "cuda" else ones)(*a, **k))


def test_an_old_gpu_is_passed_over(old_gpu):
    assert devices.fastest().type == "cpu"
    assert np.isfinite(Predictor.load(defaults.MODEL)(fields(with_well(2)), with_well(2), 0.95)["output"]).all()
    with pytest.raises(InputError, match=r"device: there is no usable GPU \(CUDA error: no kernel image .*device\)"):
        Predictor.load(defaults.MODEL, device="cuda")
    with pytest.raises(InputError, match="neither cpu nor cuda"):
        Predictor.load(defaults.MODEL, device="gpu")


def test_a_released_model_refuses_a_level_beyond_its_calibration():
    predictor = Predictor.load(RELEASE / "multiscale.safetensors")
    problem = Problem.from_config(predictor.description["problem"])
    predictor(fields(problem), problem, 0.96)
    with pytest.raises(InputError, match=r"level: 0.99 needs 99 calibration fields, and this model had 24.*most 0.96"):
        predictor(fields(problem), problem, 0.99)


def test_a_field_with_zeros_is_unfamiliar():
    predictor, problem = Predictor.load(defaults.MODEL), with_well(2)
    predictor.surrogate.detector.limits[:] = 1e6  # so that no feature can tell
    K = fields(problem)
    K[1, 3, 12] = 0
    result = predictor(K, problem, 0.95)
    assert result["unfamiliar"].tolist() == [False, True]
    assert np.isfinite(result["upper"]).all()


def test_released_models_do_not_know_wells_narrower_than_two_cells():
    general = Predictor.load(defaults.MODEL)
    for width in 0.99, 1.99, 2:
        result = general(fields(with_well(width)), with_well(width), 0.95)
        assert result["unfamiliar"].tolist() == [width < 2] * 2
    for name in "multiscale", "glunet", "densed":
        predictor = Predictor.load(RELEASE / f"{name}.safetensors")
        assert not predictor.knows(Problem.from_config(predictor.description["problem"]))


@pytest.mark.parametrize("released_data", [False, True])
def test_a_new_model_knows_the_narrow_wells_that_its_data_resolve(tmp_path, released_data):
    problem, data = with_well(0.1), RELEASE / "test.h5"
    if not released_data:
        data = tmp_path / "data.h5"
        with hdf5.create(data, {}) as file:
            dataset.write(file, Solver(problem)(fields(problem, 4)))
    weights, model = tmp_path / "weights.safetensors", tmp_path / "model.safetensors"
    train("multiscale", {"epochs": 1, "epoch_size": 4}, None, 0, data, data, weights, {})
    calibrate(weights, data, data, 0, model, {})
    predictor = Predictor.load(model)
    assert predictor.knows(Problem.from_config(predictor.description["problem"])) != released_data
