import numpy as np
import pytest
import torch
from scipy import integrate, stats
from sklearn.metrics import r2_score

from glunet.core.conditions import Well
from glunet.core.problem import Problem
from glunet.datagen.solvers.solver import Solver
from glunet.uq.answers.montecarlo import Quantities, Statistics
from glunet.uq.report.page import Page
from glunet.uq.studies import scores

TINY = Problem(cells=(4, 4))


def test_streamed_moments_keep_their_digits_beside_a_large_mean():
    values = torch.from_numpy(1e9 + np.random.default_rng(0).standard_normal((1000, 5)))
    moments = scores.Moments()
    for batch in values.split(37):
        moments.add(batch)
    torch.testing.assert_close(moments.mean, values.mean(dim=0), rtol=1e-14, atol=0)
    torch.testing.assert_close(moments.variance, values.var(dim=0), rtol=1e-6, atol=0)


def test_r2_is_against_each_nodes_mean():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(50, 3, 5, 5)) * [[[1]], [[2]], [[3]]] + 4 * rng.normal(size=(3, 5, 5))
    prediction, accuracy = truth + rng.normal(size=truth.shape), scores.Accuracy(TINY)
    for part in np.s_[:20], np.s_[20:]:
        accuracy.add(torch.from_numpy(prediction[part]), torch.from_numpy(truth[part]))
    result = accuracy.result()

    def reference(channels):
        return r2_score(*(a[:, channels].reshape(50, -1) for a in (truth, prediction)), multioutput="variance_weighted")

    assert [result["r2"], result["r2_ux"]] == pytest.approx([reference([0, 1, 2]), reference([1])])
    assert result["r2_global_mean"] == pytest.approx(r2_score(truth.ravel(), prediction.ravel()))
    assert result["mse"] == pytest.approx(((truth - prediction) ** 2).mean())


def test_mass_imbalance_sees_water_that_is_lost():
    problem = Problem(cells=(32, 24))
    flow = Solver(problem)(np.ones((1, 25, 33))).output
    exact, weakened = scores.mass_imbalance(np.concatenate([flow, 0.8 * flow]), problem)
    assert exact < 0.01 and weakened == pytest.approx(0.2 / 0.8, abs=0.04)


def test_nll_and_crps_match_their_definitions():
    error, std = torch.tensor(0.7).double(), torch.tensor(0.4).double()
    cdf = stats.norm(0, 0.4).cdf
    crps = integrate.quad(lambda x: cdf(x) ** 2, -9, 0.7)[0] + integrate.quad(lambda x: (1 - cdf(x)) ** 2, 0.7, 9)[0]
    assert scores.crps(error, std) == pytest.approx(crps)
    assert scores.nll(error, std) == pytest.approx(-stats.norm(0, 0.4).logpdf(0.7))


def test_the_pressure_drop_is_between_the_wells_or_against_the_sides():
    pump, flow = Well((0.5, 1.0), (0.25, 0.5), -2.0), torch.zeros(1, 3, 5, 5)
    flow[:, 0] = 10 - 4 * torch.linspace(0, 1, 5)
    assert Quantities(TINY, [[0.3, 0.8]])(flow)[0].tolist() == pytest.approx([9, 0, 0, 4 * 0.875])
    assert Quantities(Problem(cells=(4, 4), wells=(pump,), sides=(10.0, None, None, None)), [[0, 0]])(flow)[0, -1] == 3


@pytest.mark.parametrize(
    "surrogate", [lambda y, z: y + 0.01 * z, lambda y, z: 0.5 * y + 1 + z], ids=["good surrogate", "poor surrogate"]
)
def test_control_variate_intervals_hold_95_percent_of_the_time(surrogate):
    torch.manual_seed(0)
    law, hits, widths = stats.lognorm(0.3), [], []
    truth = [law.mean(), law.var(), law.ppf(0.8), law.sf(1.2)]
    asked = {"probes": [[0.5, 0.5]], "quantiles": [0.8], "thresholds": {"ux": [1.2]}}

    def sample(n):
        y = (0.3 * torch.randn(n, 1, 1, 1)).exp().expand(n, 3, 5, 5)
        return y, surrogate(y, torch.randn(n, 1, 1, 1))

    for _ in range(250):
        statistics = Statistics(TINY, asked, sample(64)[0], paired=200, extra=1000)
        statistics.add(*sample(200))
        statistics.add(None, sample(1000)[1])
        q = statistics.summary()["ux at (0.5, 0.5)"]
        intervals = q["mean"], q["variance"], q["quantiles"]["0.8"], q["exceedance"]["1.2"]
        hits.append([i["low"] <= value <= i["high"] for i, value in zip(intervals, truth, strict=True)])
        widths.append(intervals[0]["high"] - intervals[0]["low"])
    mean, variance, quantile, probability = np.mean(hits, axis=0)
    # 250 trials have a standard error of 1.4 points. Intervals for probabilities are meant to err on the wide side.
    assert 0.91 <= mean <= 0.99 and 0.91 <= variance <= 0.99 and min(quantile, probability) >= 0.91
    if surrogate(1, 0) == 1:
        assert np.mean(widths) == pytest.approx(2 * 1.96 * law.std() / 1200**0.5, rel=0.05)


def test_a_users_text_stays_text_in_a_page(tmp_path):
    page = Page("<script>a</script>")
    page.table(["<b>"], [["<img src=x>"]], '"><i>')
    page.write(tmp_path / "page.html")
    html = (tmp_path / "page.html").read_text()
    assert "&lt;script&gt;a" in html and not any(tag in html for tag in ("<script", "<b>", "<img", "<i>"))
