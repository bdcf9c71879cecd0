"""One suite for all five methods."""

import numpy as np
import pytest
import torch

from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.io import dataset, files
from glunet.uq.errorbars.conformal import Conformal
from glunet.uq.errorbars.methods import METHODS
from glunet.uq.errorbars.surrogate import MethodInputs, Prediction, batches, off_walls
from glunet.uq.report import methods as report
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


def test_known_values_do_not_count_towards_coverage():
    """On so small a grid, two fifths of the pressures are on fixed sides."""
    problem = Problem(cells=(4, 6), sides=(1.0, 0.0, None, None))
    truth = torch.randn(3000, 3, 7, 5, generator=torch.Generator().manual_seed(0))
    truth[:, 0, :, [0, -1]] = 0
    truth[::2, 0, 2:5] = torch.nan
    truth[::2, 1:, 2:5] = 0
    conformal = Conformal()
    conformal.add(Prediction(torch.zeros_like(truth), torch.ones_like(truth)), truth, problem)
    np.testing.assert_allclose(conformal.factor(0.95).ravel(), 1.96, rtol=0.02)


@pytest.mark.parametrize(("level", "needed"), [(0.7, 3), (0.8, 4), (0.9, 9), (0.95, 19), (0.99, 99), (0.999, 999)])
def test_a_level_needs_enough_calibration_fields(level, needed):
    problem, conformal = Problem(cells=(4, 6)), Conformal()

    def add(count, error):
        ones = torch.ones(count, 3, 7, 5)
        conformal.add(Prediction(0 * ones, ones), error * ones, problem)

    add(needed - 1, 1.0)
    with pytest.raises(InputError, match=f"needs {needed} calibration fields, and this model had {needed - 1}"):
        conformal.factor(level)
    add(1, 5.0)
    np.testing.assert_allclose(conformal.factor(level), 5, rtol=0.012)


def test_with_four_calibration_fields_the_comparison_leaves_out_the_high_levels(build, sets, tmp_path):
    methods = []
    for method in "gln", "gp":
        conformal = compare.calibrate(build(method), sets["calibration"][:4])
        result, _ = compare.score(build(method), conformal, sets["test"][:4], sets["validation"][:4])
        assert max(result["coverage"]) == max(result["channel_coverage"]["p"]) == "0.8"
        assert result["width"] is None
        seconds = dict.fromkeys(("train", "fit", "per_field"), 1)
        rest = {"seconds": seconds, "fitted": {}, "unfamiliar_share": 0, "ood_auroc": dict.fromkeys(report.SHIFTS, 1)}
        methods.append(tmp_path / f"{method}.json")
        files.write_json(methods[-1], result | rest)
    active = [tmp_path / "uncertain.json", tmp_path / "random.json"]
    for path in active:
        rounds = [{"solves": 4, "velocity_error": 0.1, "seconds": 1}]
        files.write_json(path, {"settings": {"strategy": path.stem}, "rounds": rounds})
    report.write("few", methods, active, tmp_path / "report.html", tmp_path / "metrics.json", {})
    assert "90% needs 9, 95% needs 19, 99% needs 99" in (tmp_path / "report.html").read_text()
