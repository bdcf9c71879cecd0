import json
from functools import partial

import pytest
import torch

from glunet.uq.studies.toy import data, methods, report, study
from glunet.uq.studies.toy.laplace import Posterior
from glunet.uq.studies.toy.network import ACTIVATIONS, Network, train_to_tolerance, train_with_dropout


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def line(n=20):
    x = torch.linspace(-1, 1, n, dtype=torch.float64)
    return data.Points(x, x / 2)


def test_only_the_gap_test_points_lie_in_gaps_and_no_point_serves_twice():
    drawn = data.draw(0)
    sets = drawn.train, drawn.validation, drawn.test["data"], drawn.test["gaps"]
    shares = [sum(((a < x) & (x < b)).double().mean().item() for a, b in data.GAPS) for x, _ in sets]
    assert shares == [0, 0, 0, 1]
    x = torch.cat([points.x for points in sets])
    assert len(x.unique()) == len(x)
    assert torch.equal(data.draw(0).train.y, drawn.train.y)
    assert not torch.equal(data.draw(1).train.y, drawn.train.y)


def test_each_row_of_weights_is_an_ordinary_network():
    network, x = Network("tanh", (1, 3, 2, 1)), torch.randn(5)
    weights = network.initial(4)
    for row, output in zip(weights, network(weights, x), strict=True):
        b1, w1, b2, w2, b3, w3 = row.split([3, 3, 2, 6, 1, 2])
        torch.testing.assert_close(output, ((x[:, None] * w1 + b1).tanh() @ w2.view(3, 2) + b2).tanh() @ w3 + b3)


def test_members_stop_at_the_tolerance():
    network, points = Network("tanh", (1, 8, 8, 1)), line()
    rmse = (network(train_to_tolerance(network, points, 6, 0.1), points.x) - points.y).square().mean(dim=1).sqrt()
    assert ((rmse > 0.07) & (rmse < 0.1)).all()


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_laplace_matches_the_dense_posterior_over_weights(activation):
    network, x, grid, noise = Network(activation, (1, 6, 5, 1)), line(12).x, 3 * line(200).x, 0.1
    weights = network.initial(1)[0].double()
    J, j = (torch.func.jacrev(lambda w, at=at: network(w[None], at)[0])(weights) for at in (x, grid))

    def hessian(precision):
        return J.T @ J / noise**2 + precision * torch.eye(len(weights), dtype=torch.float64)

    def log_evidence(precision):
        return -(precision * weights @ weights + (hessian(precision) / precision).logdet()).item() / 2

    posterior = Posterior(network, weights, x, noise)
    best = posterior.precision
    torch.testing.assert_close(posterior.std(grid), (j @ hessian(best).inverse() @ j.T).diag().sqrt())
    assert posterior.log_evidence(best) == pytest.approx(log_evidence(best))
    assert log_evidence(best) > max(log_evidence(best / 2), log_evidence(2 * best))


def test_a_dropout_draw_is_one_function():
    network, x = Network("tanh", (1, 8, 8, 1)), line().x
    draws = partial(methods.dropout_draws, network, network.initial(1)[0], 0.2, 7)
    torch.testing.assert_close(draws(x)[:, 5:9], draws(x[5:9]))
    assert draws(x).std(dim=0).min() > 0.01


@pytest.mark.parametrize(("own", "noise"), [(0.3, 0.4), (0.8, 0.0)])
def test_noise_fills_what_the_spread_leaves_unexplained(own, noise):
    points = data.Points(torch.zeros(4000), 0.5 * torch.randn(4000))
    assert methods.likeliest_noise(lambda x: (x, x + own), points) == pytest.approx(noise, abs=0.02)


def test_scores_of_an_oracle_and_the_finding_that_follows():
    def predict(x):
        return data.truth(x), torch.where((x.abs() - 2).abs() < 1, 0.04, 0.01).double()

    scores = study.score(methods.Fit("oracle", None, predict, data.NOISE), data.draw(0))
    assert scores["std_ratio"] == pytest.approx(4)
    assert scores["total_std_ratio"] == pytest.approx((41 / 26) ** 0.5)
    assert scores["data"]["rmse"] == pytest.approx(data.NOISE, rel=0.1)
    assert scores["data"]["coverage95"] == pytest.approx(0.95, abs=0.03)
    blind = scores | {"std_ratio": 1, "gaps": {"coverage95": 0.2, "crps": 9}}
    finding = report.findings({"blind": blind, "oracle": scores})
    assert "1 of 2 methods" in finding
    assert "oracle" in finding
    assert "blind" not in finding


def test_a_small_study_widens_in_the_gaps_and_writes_its_report(tmp_path, monkeypatch):
    smaller = {"MEMBERS": (3,), "RATES": (0.05,), "MASKS": 20, "HYPERPLANES": (8,), "EPOCHS": (10,)}
    for name, value in (smaller | {"train_with_dropout": partial(train_with_dropout, steps=300)}).items():
        monkeypatch.setattr(methods, name, value)
    study.run(0, tmp_path / "report.html", tmp_path / "metrics.json")

    scores, page = (
        json.loads((tmp_path / "metrics.json").read_text())["methods"],
        (tmp_path / "report.html").read_text(),
    )
    for name in "GP", *(f"{method}, {a}" for method in ("Ensemble of 3", "Laplace") for a in ACTIVATIONS):
        assert scores[name]["std_ratio"] >= 3
        assert scores[name]["data"]["rmse"] < 1.5 * data.NOISE
        assert scores[name]["data"]["coverage95"] > 0.88
    assert len(scores) == 8
    assert all(f"<td>{name}</td>" in page for name in scores)
    assert (tmp_path / "figures" / "methods.png").read_bytes().startswith(b"\x89PNG")
