"""Fields with K = 0, in other places each, between fixed sides."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter

from glunet.core.grid import Mirror
from glunet.core.problem import Problem
from glunet.datagen.solvers.solver import Solver
from glunet.io import dataset, hdf5
from glunet.model.catalogue import NETWORKS
from glunet.model.forward import NetworkModel
from glunet.model.networks.densed import DenseED
from glunet.model.networks.finite_volume import FiniteVolume
from glunet.model.train import Trainer, train
from glunet.uq.errorbars.methods import METHODS, gln
from glunet.uq.errorbars.predictor import Predictor, calibrate
from glunet.uq.errorbars.surrogate import MethodInputs
from glunet.uq.studies import compare, general

PROBLEM = Problem(cells=(18, 15), sides=(1.0, 0.0, None, None), at="cells")


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("inactive"), np.random.default_rng(0)
    for name, count in {"train": 16, "validation": 24, "calibration": 60, "test": 60}.items():
        K = np.exp(4 * gaussian_filter(rng.normal(size=(count, 15, 18)), (0, 1.5, 1.5)))
        K[:, -2:, :3] = 0  # these nodes never have a pressure
        for field in K:
            j, i = rng.integers(1, 6), rng.integers(2, 11)
            field[j : j + 6, i : i + 6] = 0
            field[j + 2 : j + 4, i + 2 : i + 4] = 1  # a pocket
        with hdf5.create(folder / f"{name}.h5", {}) as file:
            dataset.write(file, Solver(PROBLEM)(K))
    return {path.stem: path for path in folder.glob("*.h5")}


@pytest.fixture(scope="module")
def sets(paths):
    with ExitStack() as opened:
        yield {name: opened.enter_context(dataset.open_set(path)) for name, path in paths.items()}


@pytest.fixture(autouse=True)
def few_samples(monkeypatch):
    monkeypatch.setattr(gln, "SAMPLES", 8000)


def weights(paths, model, seed=0):
    path = paths["train"].with_name(f"{model}-{seed}.safetensors")
    if not path.exists():
        own = {"stride": 1, "learning_rate": 0.003} if model == "multiscale" else {}
        train(model, {"epochs": 1, "epoch_size": 32} | own, None, seed, paths["train"], paths["validation"], path, {})
    return path


def test_a_network_has_a_pressure_where_the_solver_has_one(sets):
    truth = sets["train"].solution()
    output = NetworkModel(FiniteVolume(), PROBLEM)(truth.K).output
    np.testing.assert_allclose(output[:, 0], truth.output[:, 0], atol=0.06, equal_nan=True)


@pytest.mark.filterwarnings("ignore:Mean of empty slice")
def test_standardisation_and_losses_leave_out_what_has_no_value(sets):
    log_K, truth = sets["train"].read()
    torch.manual_seed(0)
    network = DenseED(PROBLEM.grid.node_shape).eval()
    network.prepare(tuple(map(torch.from_numpy, pair)) for pair in sets["train"].batches(5))
    mean = np.nanmean(truth, axis=0)
    scale = np.sqrt(np.nanmean((truth - mean) ** 2, axis=(0, 2, 3)))[:, None, None]
    assert network.output_mean.isfinite().all()
    np.testing.assert_allclose(network.output_mean[~np.isnan(mean)], mean[~np.isnan(mean)], atol=1e-6)
    np.testing.assert_allclose(network.output_scale, scale, rtol=1e-5)
    np.testing.assert_allclose(network.g_units, [log_K.mean(), log_K.std()], rtol=1e-5)

    error = network(torch.from_numpy(log_K), PROBLEM).detach().numpy() - truth
    of_p = np.sqrt(np.nanmean(error[:, 0] ** 2, axis=(1, 2))) / np.nanstd(truth[:, 0], axis=(1, 2))
    of_u = np.sqrt((error[:, 1:] ** 2).sum(axis=(1, 2, 3)) / (truth[:, 1:] ** 2).sum(axis=(1, 2, 3)))
    for loss, expected in {
        "mean": np.nanmean((error / scale) ** 2),
        "sum": np.nansum((error / scale) ** 2),
        "relative": np.mean(np.log1p(10 * of_p) + 2 * np.log1p(10 * of_u)) / 30,
    }.items():
        trainer = Trainer(network, replace(NETWORKS["densed"].recipe, loss=loss), 0)
        assert trainer.loss(sets["train"], Mirror()).item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("model", ["multiscale", "glunet", "densed"])
def test_a_models_intervals_hold_on_the_free_nodes_of_the_aquifer(paths, sets, model, tmp_path):
    calibrate(weights(paths, model), paths["validation"], paths["calibration"], 0, tmp_path / "model", {})
    predictor, truth = Predictor.load(tmp_path / "model"), sets["test"].solution()
    result = predictor(truth.K, PROBLEM, 0.5)
    inside = (result["lower"] <= truth.output) & (truth.output <= result["upper"])
    in_aquifer = ~np.isnan(truth.output[:, 0])
    assert inside[:, 0, :, 1:-1][in_aquifer[:, :, 1:-1]].mean() == pytest.approx(0.5, abs=0.08)
    assert inside[:, 1][in_aquifer].mean() == pytest.approx(0.5, abs=0.05)
    assert general.summarise(general.measure(predictor, truth))["coverage"] == pytest.approx(0.96, abs=0.03)


@pytest.mark.parametrize("method", METHODS)
def test_each_methods_intervals_hold(paths, sets, method):
    networks = [weights(paths, "multiscale", seed) for seed in range(len(METHODS[method].variants(2)))]
    with torch.no_grad():
        surrogate = compare.build(method, MethodInputs(networks, sets["train"], sets["validation"], 0))
        conformal = compare.calibrate(surrogate, sets["calibration"])
        result, _ = compare.score(surrogate, conformal, sets["test"], sets["validation"])
    assert result["coverage"]["0.9"] == pytest.approx(0.9 * 61 / 60, abs=0.03)
    # Calibration mends any standard deviation, so the likelihood must show that it is of the right size.
    assert result["nll"] < result["nll_constant_std"] + 0.5
    assert np.isfinite([result["nll_constant_std"], result["crps"], result["width"]]).all()
