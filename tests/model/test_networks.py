import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from glunet.core.conditions import Well
from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.model import checkpoint, devices
from glunet.model.catalogue import NETWORKS
from glunet.model.networks.densed import DenseED
from glunet.model.networks.finite_volume import FiniteVolume
from glunet.model.networks.glunet import GLUNet
from glunet.model.networks.multiscale import Multiscale

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


def scrambled(stride=2):
    """A multiscale network in which no layer is zero."""
    torch.manual_seed(0)
    network = Multiscale(width=6, stride=stride)
    for layer in network.upscale, network.last:
        torch.nn.init.normal_(layer.weight, std=0.2)
    return network.eval()


def fields(problem, n=2):
    return torch.randn(n, *problem.grid.field_shape, generator=torch.Generator().manual_seed(1), dtype=torch.float64)


def test_parameter_counts():
    network = GLUNet()
    counts = {name: count(part) for name, part in network.named_children()}
    assert counts == {"encoder": 18_564, "uq": 37_320 - 196, "bottleneck": 55_552, "decoder": 47_915}
    assert count(DenseED()) == 241_164  # as its authors state
    assert count(Multiscale()) <= 40_000


def test_the_papers_network_samples_around_its_mean():
    torch.manual_seed(0)
    problem = Problem(cells=(20, 16))
    network, log_K = GLUNet(problem.grid.node_shape).eval(), fields(problem)
    mean, drawn = network.sample(log_K, problem, torch.tensor([[0.0] * 4, [3.0] * 4]))
    torch.testing.assert_close(mean, network(log_K, problem))
    assert (drawn - mean).abs().max() > 1e-4
    with pytest.raises(InputError, match="tied to 17×21 nodes"):
        network(fields(Problem()), Problem())


@pytest.mark.parametrize(
    "network", [FiniteVolume(), Multiscale(), Multiscale(stride=1)], ids=["full", "coarse", "fine"]
)
def test_without_learning_the_volumes_approach_the_finite_elements(problem, network):
    from glunet.datagen.solvers.solver import Solver  # here, so that a machine with a GPU needs no dolfinx

    errors = []
    for refinement in 3, 9:  # odd, so that an odd number of cells stays odd
        fine = problem.refined(refinement)
        offset = 0.5 * (fine.grid.at == "cells")
        y, x = (np.indices(fine.grid.field_shape) + offset) * np.array(fine.grid.spacing)[::-1, None, None]
        log_K = (np.sin(2 * x) + x * y**2)[None]
        truth = Solver(fine)(np.exp(log_K)).output
        with torch.no_grad():
            miss = abs(network(torch.from_numpy(log_K), fine).numpy() - truth)
        # Medians, since the velocity is singular where two sides of different pressure meet.
        errors.append(np.median(miss, axis=(0, 2, 3)) / np.r_[truth[:, 0].std(), [np.median(abs(truth[:, 1:]))] * 2])
    assert (errors[1] < errors[0] / 2).all()
    assert errors[1].max() < 0.01 * network.stride**2  # the scheme is of second order in its own step


@pytest.mark.parametrize("stride", [1, 2])
def test_the_gradient_matches_finite_differences(problem, stride):
    network, log_K = scrambled(stride).double(), fields(problem, 1).requires_grad_()
    assert torch.autograd.gradcheck(lambda log_K: network(log_K, problem), [log_K], fast_mode=True)


@given(exponent=st.floats(-15, 6), stride=st.sampled_from([1, 2]))
def test_scaling_K_scales_only_the_pressure(exponent, stride):
    problem, c, network = Problem(cells=(16, 13)), 10**exponent, scrambled(stride)
    scaled = network(fields(problem) + np.log(c), problem) * torch.tensor([c, 1, 1], dtype=torch.float64)[:, None, None]
    torch.testing.assert_close(scaled, network(fields(problem), problem), atol=1e-5, rtol=1e-5)


def test_the_network_is_linear_in_rates_and_side_pressures():
    def flow(rate, head):
        problem = Problem((2.0, 1.0), (10, 7), (Well((0.3, 0.5), (0.2, 0.7), rate),), (head, 0.0, None, None))
        return scrambled()(fields(problem), problem)

    torch.testing.assert_close(flow(-2, 3), 3 * flow(0, 1) - 2 * flow(1, 0), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_prediction_does_not_depend_on_its_batch(name, trained):
    network = FiniteVolume() if name == "finite-volume" else checkpoint.load_network(trained(name)[0])
    problem = Problem(cells=(24, 20))
    log_K = fields(problem, 3) * torch.tensor([1.0, 6.0, 0.0])[:, None, None]
    torch.testing.assert_close(network(log_K, problem)[:1], network(log_K[:1], problem), atol=1e-5, rtol=1e-5)


def test_mixed_precision_costs_far_less_than_the_networks_own_error(trained):
    network, problem = checkpoint.load_network(trained("multiscale")[0]), Problem(cells=(24, 20))
    log_K = 0.5 * fields(problem)
    exact = network(log_K, problem)
    assert (network.mixed_precision()(log_K, problem) - exact).norm() < 3e-3 * exact.norm()


@cuda
@pytest.mark.parametrize("stride", [1, 2])
def test_cuda_agrees_with_the_cpu(problem, stride):
    results = []
    for where in torch.device("cpu"), devices.named("cuda"):
        log_K = fields(problem).to(where).requires_grad_()
        flow = scrambled(stride).to(where)(log_K, problem)
        results.append([flow.cpu(), torch.autograd.grad(flow.square().sum(), log_K)[0].cpu()])
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)
