import tracemalloc

import numpy as np
import pytest
import torch
from scipy import integrate, stats
from sklearn.metrics import r2_score

from glunet.core.conditions import Well
from glunet.core.problem import Problem
from glunet.core.settings import FieldSettings, MonteCarloSettings, SolverSettings
from glunet.core.solution import Solution
from glunet.datagen.fields.prior import Prior
from glunet.datagen.solvers.solver import Solver
from glunet.io import dataset, hdf5
from glunet.model.forward import NetworkModel
from glunet.model.networks.finite_volume import FiniteVolume
from glunet.uq.answers import montecarlo
from glunet.uq.answers.moments import Maps, Moments
from glunet.uq.answers.montecarlo import Statistics
from glunet.uq.answers.quantities import Drop
from glunet.uq.report import sentences, statistics
from glunet.uq.report.page import Page
from glunet.uq.studies import scores
from glunet.workflow.stages.resolution import solve_finer

TINY = Problem(cells=(4, 4))
ASKED = MonteCarloSettings(probes=((0.55, 0.4),))


def nodal(problem, output):
    return Solution(problem, np.ones((len(output), *problem.grid.field_shape)), output)


def draw(problem, count, **field):
    return np.exp(Prior.build(FieldSettings(**field), problem.grid).draw(0, "mc", 0, count))


def plain(solution, asked=ASKED, refinement=()):
    total = Statistics(solution.problem, asked, len(solution))
    total.add_solved(0, solution)
    return total.summary(refinement)


def stored(solution, path):
    with hdf5.create(path, {}) as file:
        dataset.write(file, solution)
    return path


def test_streamed_moments_keep_their_digits_beside_a_large_mean_and_leave_out_nans():
    values = 1e9 + np.random.default_rng(0).standard_normal((1000, 5))
    values[:40, 1] = values[::3, 2] = np.nan
    moments = Moments()
    for batch in np.array_split(values, 27):
        moments.add(batch)
    np.testing.assert_allclose(moments.mean(), np.nanmean(values, axis=0), rtol=1e-14)
    np.testing.assert_allclose(moments.variance(), np.nanvar(values, axis=0, ddof=1), rtol=1e-6)


@pytest.mark.parametrize("poor", [False, True])
def test_the_maps_intervals_hold_95_percent_of_the_time(poor):
    rng, law = np.random.default_rng(0), stats.lognorm(0.3)
    y, extra = (law.rvs((n, 1500), random_state=rng) for n in (400, 1000))  # each node is a trial

    def surrogate(y):
        return (0.5 * y + 0.3 + 0.3 * rng.standard_normal(y.shape)) if poor else y + 0.01 * rng.standard_normal(y.shape)

    maps = Maps(1000 / 1400)
    for part in y[:1], y[1:]:
        maps.add_solved(part, surrogate(part))
    maps.add_extra(surrogate(extra))
    result = maps.result()
    for name, truth in ("mean", law.mean()), ("variance", law.var()):
        assert 0.93 <= (abs(result[name] - truth) <= result[f"{name}_half_width"]).mean() <= 0.97


def test_r2_is_against_each_nodes_mean():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(50, 3, 5, 5)) * [[[1]], [[2]], [[3]]] + 4 * rng.normal(size=(3, 5, 5))
    prediction, accuracy = truth + rng.normal(size=truth.shape), scores.Accuracy(TINY)
    for part in np.s_[:20], np.s_[20:]:
        accuracy.add(prediction[part], nodal(TINY, truth[part]))
    result = accuracy.result()

    def reference(channels):
        return r2_score(*(a[:, channels].reshape(50, -1) for a in (truth, prediction)), multioutput="variance_weighted")

    assert [result["r2"], result["r2_ux"]] == pytest.approx([reference([0, 1, 2]), reference([1])])
    assert result["r2_global_mean"] == pytest.approx(r2_score(truth.ravel(), prediction.ravel()))
    assert result["mse"] == pytest.approx(((truth - prediction) ** 2).mean())


def test_no_unit_changes_a_score():
    results = []
    for length, unit_K, head, datum in (1, 1, 1, 0), (500, 1e-12, 1e6, 3e7):
        well = Well((0.5 * length, 0.8 * length), (0.1 * length, 0.4 * length), -unit_K * head)
        problem = Problem((length, length), (8, 8), [well], (datum + head, datum, None, None))
        K = unit_K * draw(Problem(cells=(8, 8)), 20, length=0.3).astype(float)
        accuracy = scores.Accuracy(problem)
        accuracy.add(NetworkModel(FiniteVolume(), problem)(K).output, Solver(problem)(K))
        results.append({name: value for name, value in accuracy.result().items() if name != "mse"})
    assert results[1] == pytest.approx(results[0], rel=1e-4)
    assert abs(results[0]["r2"] - results[0]["r2_p"]) > 1e-3


def test_mass_imbalance_sees_water_that_is_lost():
    problem = Problem(cells=(32, 24))
    flow = Solver(problem)(np.ones((1, 25, 33))).output
    exact, weakened = scores.mass_imbalance(nodal(problem, np.concatenate([flow, 0.8 * flow])))
    assert exact < 0.01 and weakened == pytest.approx(0.2 / 0.8, abs=0.04)


def test_nll_and_crps_match_their_definitions():
    error, std = torch.tensor(0.7).double(), torch.tensor(0.4).double()
    cdf = stats.norm(0, 0.4).cdf
    crps = integrate.quad(lambda x: cdf(x) ** 2, -9, 0.7)[0] + integrate.quad(lambda x: (1 - cdf(x)) ** 2, 0.7, 9)[0]
    assert scores.crps(error, std) == pytest.approx(crps)
    assert scores.nll(error, std) == pytest.approx(-stats.norm(0, 0.4).logpdf(0.7))


def test_the_pressure_drop_is_between_the_wells_or_against_the_sides():
    flow = np.zeros((1, 3, 17, 17))
    flow[:, 0] = 10 - 4 * np.linspace(0, 1, 17)
    paper = Problem(cells=(16, 16))
    pumped = Problem(cells=(16, 16), wells=[Well((0.5, 1.0), (0.25, 0.5), -2.0)], sides=(10.0, None, None, None))
    assert Drop(paper, ASKED)(nodal(paper, flow)) == pytest.approx(4 * 0.875)
    assert Drop(pumped, ASKED)(nodal(pumped, flow)) == pytest.approx(3)


def test_a_low_quantile_of_a_skewed_velocity_is_the_samples_own():
    problem = Problem(cells=(8, 8), sides=(1, 0, None, None))
    solution = Solver(problem)(draw(problem, 300, variance=6, length=0.5))
    total = Statistics(problem, MonteCarloSettings(((0.75, 0.625),), thresholds={"ux": (2.0,)}), 300)
    total.add_solved(0, solution)
    answers = total.summary()["ux at (0.75, 0.625)"]
    values = solution.output[:, 1, 5, 6]
    assert answers["quantiles"]["0.05"]["value"] == pytest.approx(np.quantile(values, 0.05))
    assert answers["quantiles"]["0.05"]["low"] > 0
    assert answers["exceedance"]["2"]["value"] == (values > 2).mean()
    assert answers["variance"]["high"] is None

    page = Page("")
    statistics.add(page, total.findings(), total.asked.thresholds)
    assert "An open end means" in page.blocks[0]["text"] and "to open)" in page.blocks[1]["rows"][1][2]
    assert page.blocks[1]["header"][2] == "standard deviation"
    assert float(page.blocks[1]["rows"][1][2].split()[0]) == pytest.approx(values.std(ddof=1), rel=0.03)
    assert [row[0] for row in page.blocks[2]["rows"]] == ["ux at (0.75, 0.625) > 2"]  # and no default threshold


@pytest.mark.parametrize("variance", [1, 3, 5])
def test_the_intervals_of_a_real_pressure_drop_hold_with_200_fields(variance):
    problem, rng = Problem(cells=(8, 8)), np.random.default_rng(0)
    population = Solver(problem)(draw(problem, 3000, variance=variance, length=0.5))
    drops, hits = Drop(problem, ASKED)(population)[:, 0], []
    threshold = float(f"{np.quantile(drops, 0.9):.3g}")
    truths = drops.mean(), drops.var(), np.quantile(drops, 0.05), np.median(drops), (drops > threshold).mean()
    for _ in range(200):
        rows = rng.integers(len(drops), size=200)
        sample = Solution(
            problem, population.K[rows], population.output[rows], well_pressure=population.well_pressure[rows]
        )
        drop = plain(sample, MonteCarloSettings(ASKED.probes, (0.05, 0.5), {"drop": (threshold,)}))["pressure drop"]
        intervals = drop["mean"], drop["variance"], *drop["quantiles"].values(), *drop["exceedance"].values()
        assert None not in (*intervals[3].values(), *intervals[4].values())
        ends = [(each["low"] or 0, np.inf if each["high"] is None else each["high"]) for each in intervals]
        hits.append([low <= truth <= high for (low, high), truth in zip(ends, truths, strict=True)])
    assert np.mean(hits, axis=0).min() >= 0.9


def test_a_large_common_head_changes_no_statistic(tmp_path):
    class Fresh:
        def draw(self, stream, start, stop):
            return K[40 + start : 40 + stop]

    results, asked = [], MonteCarloSettings(((0.55, 0.4), (0, 0.3)), surrogate_samples=100)
    for datum in 0, 30_000_000:
        problem = Problem(cells=(8, 8), sides=(datum + 10, datum, None, None))
        K = draw(problem, 140, length=0.3)
        with dataset.open_set(stored(Solver(problem)(K[:40]), tmp_path / "mc.h5")) as solved:
            total = montecarlo.estimate(solved, asked, NetworkModel(FiniteVolume(), problem), Fresh())
        inside, on_side = (total.summary()[f"p at {point}"] for point in ("(0.55, 0.4)", "(0, 0.3)"))
        assert set(on_side["mean"].values()) == {datum + 10} and on_side["variance"]["high"] == 0
        results.append(
            [*inside["variance"].values(), inside["mean"]["low"] - datum, total.maps.result()["variance"].sum()]
        )
    assert results[1] == pytest.approx(results[0], rel=1e-4)


def test_an_estimate_keeps_the_digits_that_matter():
    head, chance = {"value": 30000004.56, "low": None, "high": None}, {"value": 0, "low": 0, "high": 0.264648}
    assert sentences.digits(head, sentences.margin(head, 0.5)) == ("30,000,004.6", None, None)
    assert sentences.digits(chance, sentences.margin(chance)) == ("0", "0", "0.27")


def test_rounding_is_no_spread():
    problem = Problem(cells=(8, 8), sides=(1, 0, None, None))
    head = plain(Solver(problem)(np.arange(1, 13)[:, None, None] * np.ones((9, 9))))["p at (0.55, 0.4)"]
    assert list(head["mean"].values()) == pytest.approx([0.45] * 3) and head["variance"]["high"] == 0


def test_200_probes_take_little_more_memory_than_their_samples():
    rng = np.random.default_rng(0)
    asked = MonteCarloSettings(tuple(map(tuple, rng.random((200, 2)).tolist())))
    problem = Problem(cells=(16, 16))
    batch = nodal(problem, rng.standard_normal((125, 3, 17, 17)))
    tracemalloc.start()
    total = Statistics(problem, asked, 2000)
    for start in range(0, 2000, 125):
        total.add_solved(start, batch)
    assert len(total.summary()) == 601
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * 601 * 2000 * 8


def test_fields_without_aquifer_at_a_probe_are_left_out():
    problem = Problem(cells=(8, 8), sides=(1, 0, None, None), at="cells")
    K = draw(problem, 12, length=0.3)
    K[:5, 3, 4] = 0
    solution = Solver(problem)(K)
    answers = plain(solution)
    assert [answers[f"{name} at (0.55, 0.4)"]["fields"] for name in ("p", "ux")] == [7, 12]
    assert answers["p at (0.55, 0.4)"]["mean"]["value"] == pytest.approx(solution.at(ASKED.probes)[5:, 0].mean())


def test_the_resolution_is_the_change_that_a_finer_solve_of_all_fields_shows(tmp_path):
    problem = Problem(cells=(8, 8), wells=[Well((0.4, 0.45), (0.6, 0.65), -1)], sides=(1, 0, None, None), at="cells")
    K = draw(problem, 300, variance=0.5, length=0.1)
    coarse, fine = (Solver(problem, SolverSettings(degree=1, refine=n))(K) for n in (2, 4))
    solve_finer(stored(coarse, tmp_path / "mc.h5"), SolverSettings(degree=1, refine=2), [], tmp_path / "finer.h5", {})
    with dataset.open_groups(tmp_path / "finer.h5") as groups:
        refinement = [group.solution() for group in groups]
    assert [each.problem.grid.cells for each in refinement] == [(8, 8), (16, 16)]
    ours, then = plain(coarse, refinement=refinement)["pressure drop"], plain(fine)["pressure drop"]
    change = then["mean"]["value"] - ours["mean"]["value"]
    assert ours["resolution"]["mean"] == pytest.approx(change, rel=0.4) and abs(change) > 0.001
    change = then["quantiles"]["0.5"]["value"] - ours["quantiles"]["0.5"]["value"]
    assert ours["resolution"]["quantiles"]["0.5"] == pytest.approx(change, rel=0.7)


def test_there_is_no_resolution_past_the_limit_of_the_grid(tmp_path):
    problem = Problem(cells=(1100, 4))
    solve_finer(
        stored(nodal(problem, np.zeros((2, 3, 5, 1101))), tmp_path / "mc.h5"),
        SolverSettings(),
        [],
        tmp_path / "a.h5",
        {},
    )
    with dataset.open_groups(tmp_path / "a.h5") as groups:
        assert not groups


def test_a_users_text_stays_text_in_a_page(tmp_path):
    page = Page("<script>a</script>")
    page.table(["<b>"], [["<img src=x>"]], '"><i>')
    page.write(tmp_path / "page.html")
    html = (tmp_path / "page.html").read_text()
    assert "&lt;script&gt;a" in html and not any(tag in html for tag in ("<script", "<b>", "<img", "<i>"))
