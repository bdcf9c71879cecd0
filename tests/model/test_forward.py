import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from glunet.core import defaults
from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.model import checkpoint, train
from glunet.model.catalogue import NETWORKS
from glunet.model.forward import NetworkModel
from glunet.model.networks.finite_volume import FiniteVolume
from glunet.uq.errorbars.predictor import Predictor

RELEASE = Path(__file__).parents[1] / "released" / "0.1.0"


RIVER = {"path": {"parts": [[[0.1, 0.2], [0.8, 0.7]]]}, "stage": 1, "conductance": 2}


def fields(problem, n=2):
    return np.random.default_rng(0).lognormal(size=(n, *problem.grid.field_shape))


def test_the_tables_need_only_the_standard_library():
    code = "import sys, glunet.model.catalogue, glunet.uq.errorbars.methods; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", NETWORKS)
def test_each_network_runs_on_its_smallest_grid(name):
    entry = NETWORKS[name]
    problem = Problem(cells=(entry.smallest - 1, entry.smallest))
    options = train.configure(name, {}, problem)[0] if entry.recipe else {}
    network = entry.load()(**options)
    assert network.entry is entry
    assert np.isfinite(NetworkModel(network, problem)(fields(problem)).output).all()


def test_a_smaller_grid_is_refused():
    with pytest.raises(InputError, match="models: glunet needs 16 nodes"):
        train.configure("glunet", {}, Problem(cells=(14, 30)))


@pytest.mark.parametrize("name", ["multiscale", "glunet", "densed"])
def test_nothing_answers_a_condition_that_it_does_not_model(name):
    predictor = Predictor.load(RELEASE / f"{name}.safetensors")
    network, problem = predictor.surrogate.network, Problem.from_config(predictor.description["problem"])
    with_river = Problem.from_config(problem.to_config() | {"rivers": [RIVER]})
    model, K = NetworkModel(network, problem), fields(problem)
    assert model.supports(problem)
    assert model.supports(problem.refined(2)) == (name == "multiscale")
    assert model.supports(Problem.of(problem.grid, problem.sides)) == (name == "multiscale")
    assert not model.supports(with_river)
    assert not predictor.supports(with_river)
    for answer in (
        lambda: NetworkModel(network, with_river),
        lambda: network(torch.from_numpy(K).log(), with_river),
        lambda: FiniteVolume()(torch.from_numpy(K).log(), with_river),
        lambda: predictor(K, with_river, 0.9),
    ):
        with pytest.raises(InputError, match="does not model rivers"):
            answer()


def test_batches_give_the_networks_answer_with_exact_fixed_sides(monkeypatch):
    network = checkpoint.load_network(defaults.MODEL)
    monkeypatch.setattr(type(network), "batch", 1)  # three fields at once
    problem = Problem((2.0, 1.0), (11, 8), (), (3.0, 1.0, None, None))
    K = fields(problem, 7)
    output = NetworkModel(network, problem)(K).output
    raw = network(torch.from_numpy(K).log(), problem).detach().numpy()
    np.testing.assert_allclose(output[..., 1:-1], raw[..., 1:-1], atol=1e-4)
    assert (raw[:, 0, :, 0] != 3).any()
    assert (output[:, 0, :, 0] == 3).all()
    assert (output[:, 0, :, -1] == 1).all()


@pytest.mark.parametrize(
    ("datum", "given", "answered"), [(0, "float32", "float32"), (0, "float64", "float64"), (3e7, "float32", "float64")]
)
def test_the_answer_has_the_digits_that_the_problem_needs(datum, given, answered):
    problem = Problem(cells=(7, 5), sides=(datum + 10, datum, None, None))
    output = NetworkModel(FiniteVolume(), problem)(np.ones((1, 6, 8), given)).output
    assert output.dtype == answered
    np.testing.assert_allclose(output[0, 0, 2] - datum, np.linspace(10, 0, 8), atol=1e-4)


def test_there_is_no_flow_outside_the_aquifer():
    problem = Problem((2.0, 1.0), (12, 9), at="cells")
    K = fields(problem)
    K[0, 1:5, 7:10] = 0
    solution = NetworkModel(FiniteVolume(), problem)(K)
    outside = np.zeros((2, 10, 13), bool)
    outside[0, 2:5, 8:10] = True
    np.testing.assert_array_equal(np.isnan(solution.output[:, 0]), outside)
    assert not solution.output[:, 1][outside].any()
    assert not solution.output[:, 2][outside].any()
    assert solution.cell_pressure[0][K[0] > 0].mean() == pytest.approx(0, abs=1e-9)
