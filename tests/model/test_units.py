"""A common head and the choice of units change no network and no error bar."""

import functools
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter

from glunet.core.problem import Problem
from glunet.core.solution import Solution
from glunet.datagen.solvers.solver import Solver
from glunet.io import dataset, files, hdf5
from glunet.model import checkpoint
from glunet.model.networks.multiscale import Multiscale
from glunet.model.train import train
from glunet.uq.errorbars.methods import METHODS, gln
from glunet.uq.errorbars.predictor import Predictor, calibrate
from glunet.uq.errorbars.surrogate import MethodInputs, batches
from glunet.uq.studies import compare

SETS = "train", "validation", "calibration", "test"


@dataclass(frozen=True)
class Units:
    datum: float = 0.0
    p: float = 1.0
    K: float = 1.0

    @property
    def problem(self):
        return Problem(cells=(18, 15), sides=(self.datum + 10 * self.p, self.datum, None, None))

    @property
    def scale(self):
        return self.p * np.array([1, self.K, self.K])[:, None, None]

    @property
    def shift(self):
        return np.array([self.datum, 0, 0])[:, None, None]


PLAIN = Units()
OTHERS = {"common head": Units(datum=3e7), "SI": Units(p=1e6, K=1e-12), "SI at depth": Units(1e7, 1e4, 1e-12)}


@pytest.fixture(scope="module", autouse=True)
def quick_and_exact():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Multiscale, "mixed_precision", lambda self: self)
        patch.setattr(gln, "SAMPLES", 8000)
        yield


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """From units to the paths of data sets. They are one solution, converted by the laws of the flow."""
    noise = np.random.default_rng(0).normal(size=(4 * 12, *PLAIN.problem.grid.field_shape))
    K = np.exp(4 * gaussian_filter(noise, (0, 1.5, 1.5)))
    output = Solver(PLAIN.problem)(K).output

    @functools.cache
    def write(units):
        folder = tmp_path_factory.mktemp("units")
        for i, name in enumerate(SETS):
            with hdf5.create(folder / f"{name}.h5", {}) as file:
                flow = output[i::4] * units.scale + units.shift
                dataset.write(file, Solution(units.problem, units.K * K[i::4], flow))
        with hdf5.create(folder / "shifted.h5", {}) as file:
            file["stronger"] = np.log(units.K * K[:12] ** 1.1, dtype=np.float32)
        return {name: folder / f"{name}.h5" for name in (*SETS, "shifted")}

    return write


@pytest.fixture(scope="module")
def weights(case):
    @functools.cache
    def make(units, model, seed=0):
        sets = case(units)
        path = sets["train"].with_name(f"{model}-{seed}.safetensors")
        train(
            model, {"epochs": 1, "epoch_size": 12, "batch": 4}, None, seed, sets["train"], sets["validation"], path, {}
        )
        return path

    return make


def assert_same(mean, std, plain_mean, plain_std, units):
    """To a small part of the error bars."""
    typical = plain_std.mean(axis=(0, 2, 3))[:, None, None]
    assert (abs((mean - units.shift) / units.scale - plain_mean) / typical).mean() < 0.01
    assert (abs(std / units.scale - plain_std) / typical).mean() < 0.03


@pytest.mark.parametrize("model", ["multiscale", "glunet", "densed"])
def test_training_and_prediction(case, weights, model):
    def run(units):
        sets, path = case(units), weights(units, model)
        calibrate(path, sets["validation"], sets["calibration"], 0, path.with_suffix(".model"), {})
        with dataset.open_set(sets["test"]) as test:
            result = Predictor.load(path.with_suffix(".model"))(test.solution().K, units.problem, 0.9)
        return result, checkpoint.load(path)[1]["history"][-1]["validation"]

    plain, plain_loss = run(PLAIN)
    for units in OTHERS.values():
        result, loss = run(units)
        assert loss == pytest.approx(plain_loss, rel=0.002)
        widths = (each["upper"] - each["output"] for each in (result, plain))
        assert_same(result["output"], next(widths), plain["output"], next(widths), units)
        np.testing.assert_allclose(result["estimated_error"], plain["estimated_error"], rtol=0.03)
        np.testing.assert_array_equal(result["unfamiliar"], plain["unfamiliar"])


@pytest.mark.parametrize("method", METHODS)
def test_methods_and_their_scores(case, weights, method, tmp_path):
    networks = [weights(PLAIN, "multiscale", seed) for seed in range(len(METHODS[method].variants(2)))]

    @torch.no_grad()
    def run(units):
        sets = case(units)
        compare.assess(method, 0, networks, **sets, output=tmp_path / "scores.json", provenance={})
        with dataset.open_set(sets["train"]) as seen, dataset.open_set(sets["validation"]) as validation:
            surrogate = compare.build(method, MethodInputs(networks, seen, validation, 0))
        with dataset.open_set(sets["test"]) as test:
            log_K, _, problem = next(batches([test]))
        return [each.numpy() for each in surrogate.predict(log_K, problem)], files.read_json(tmp_path / "scores.json")

    plain, plain_scores = run(PLAIN)
    for units in OTHERS.values():
        prediction, scores = run(units)
        assert_same(*prediction, *plain, units)
        assert scores["nll"] - np.log(units.scale).mean() == pytest.approx(plain_scores["nll"], abs=0.01)
        assert scores["coverage"] == pytest.approx(plain_scores["coverage"], abs=0.01)
        assert scores["ood_auroc"] == pytest.approx(plain_scores["ood_auroc"], abs=0.01)
