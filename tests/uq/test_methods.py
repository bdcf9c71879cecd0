"""One suite for all five methods."""

import numpy as np
import pytest
import torch

from glunet.io import dataset
from glunet.uq.errorbars.conformal import Conformal
from glunet.uq.errorbars.methods import METHODS
from glunet.uq.errorbars.surrogate import MethodInputs, Prediction, batches, off_walls
from glunet.uq.studies import compare


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(scope="module")
def sets(small_case):
    from contextlib import ExitStack

    with ExitStack() as opened:
        yield {name: opened.enter_context(dataset.open_set(path)) for name, path in small_case.items()}


@pytest.fixture(scope="module")
def build(sets, trained):
    weights = {
        "ensemble": [trained("multiscale", seed)[0] for seed in (0, 1)],
        "dropout": [trained("multiscale", dropout=0.05)[0]],
    }
    default, built = [trained("multiscale")[0]], {}

    def get(method):
        if method not in built:
            built[method] = compare.build(
                method, MethodInputs(weights.get(method, default), sets["train"], sets["validation"], 0)
            )
        return built[method]

    return get


@pytest.mark.parametrize("method", METHODS)
def test_calibrated_intervals_hold(build, sets, method):
    surrogate = build(method)
    conformal = compare.calibrate(surrogate, sets["calibration"])
    result, _ = compare.score(surrogate, conformal, sets["test"], sets["validation"])
    for level in "0.5", "0.9", "0.95", "0.99":
        assert abs(result["coverage"][level] - float(level)) <= max(0.02, 3 * result["coverage_error"][level])
    if method == "gln":
        assert result["nll"] < result["nll_constant_std"]


@pytest.mark.parametrize("method", METHODS)
def test_a_draw_is_one_function_of_all_inputs(build, sets, method):
    log_K, _, problem = next(batches([sets["test"]], 4))
    together, alone = build(method).draws(log_K, problem, 2), build(method).draws(log_K[2:3], problem, 3)
    # A gate is a step, so at a rare node rounding that depends on the batch may pick another row of weights.
    differ = ~torch.isclose(together[:, 2:3], alone[:2], atol=1e-5, rtol=1e-4)
    assert differ.float().mean() <= (0.002 if method == "gln" else 0)
    assert (together[0] - together[1]).abs().max() > 1e-4


@pytest.mark.parametrize("method", METHODS)
def test_rough_fields_are_more_novel_than_ordinary_ones(build, sets, method):
    log_K, _, problem = next(batches([sets["test"]], 16))
    assert build(method).novelty(3 * log_K, problem).median() > build(method).novelty(log_K, problem).quantile(0.9)


def test_the_default_method_notices_one_thin_fault(build, sets):
    log_K, _, problem = next(batches([sets["test"]], 96))
    assert (build("gln").novelty(log_K, problem) > 0).float().mean() <= 0.03
    log_K[:, 3:18, 11] += np.log(1e-3)
    assert (build("gln").novelty(log_K, problem) > 0).all()


def test_laplace_matches_a_dense_gauss_newton_matrix(build, sets):
    from glunet.core.problem import Problem

    laplace, open_sides = build("laplace"), Problem(cells=(7, 6), sides=(1.0, 0.0, None, None))
    log_K = torch.randn(2, 7, 8, generator=torch.Generator().manual_seed(0))

    def flow(weight):
        return torch.func.functional_call(laplace.network, {"last.weight": weight}, (log_K, open_sides))

    weight = laplace.network.last.weight
    # The flow is linear in these weights, so a finite step gives the Jacobian exactly.
    steps = 100 * torch.eye(weight.numel()).view(-1, *weight.shape)
    jacobian = torch.stack([flow(weight + step) - flow(weight) for step in steps]).double() / 100
    whitened = (jacobian / laplace.data_noise.sqrt()).flatten(1)
    observed = torch.rand(2, 3, 7, 8, generator=torch.Generator().manual_seed(1)) < 0.7
    whitened = whitened * observed.ravel()
    dense = whitened @ whitened.T
    torch.testing.assert_close(
        torch.block_diag(*laplace.gauss_newton(log_K, open_sides, observed)), dense, atol=1e-5 * dense.max(), rtol=1e-3
    )
    variance = (torch.block_diag(*laplace.root).T @ jacobian.flatten(1)).square().sum(dim=0)
    torch.testing.assert_close(
        laplace.moments(log_K, open_sides)[1].ravel(), variance, atol=1e-5 * variance.max(), rtol=1e-3
    )


def test_conformal_factors_are_the_quantiles_of_heavy_tails(problem):
    from scipy.stats import t

    errors = torch.from_numpy(t(3).rvs((4000, 3, *problem.grid.node_shape), random_state=0)) * off_walls(problem)
    conformal = Conformal()
    conformal.add(Prediction(0 * errors, 0.5 * off_walls(problem).expand_as(errors)), errors, problem)
    for level in 0.5, 0.95:
        np.testing.assert_allclose(conformal.factor(level).ravel(), 2 * t(3).ppf((1 + level) / 2), rtol=0.03)
