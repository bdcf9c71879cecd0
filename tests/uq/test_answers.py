"""From each field's values to the answers and their sentences."""

import math
import tracemalloc

import numpy as np
import pytest
from scipy import stats

from glunet.core import questions
from glunet.core.conditions import Well
from glunet.core.problem import Problem
from glunet.core.settings import FieldSettings, MonteCarloSettings, SolverSettings
from glunet.datagen.fields.prior import Prior
from glunet.datagen.solvers.idle import WithIdle
from glunet.io import dataset, hdf5
from glunet.model.forward import NetworkModel
from glunet.model.networks.finite_volume import FiniteVolume
from glunet.uq.answers import montecarlo
from glunet.uq.answers.answers import Answers
from glunet.uq.answers.arrivals import Arrivals
from glunet.uq.answers.questions import Questions
from glunet.uq.report import sentences

LEVELS = 0.05, 0.5, 0.95
UNKNOWN = dict.fromkeys(("value", "low", "high"))
PUMPED = Problem(cells=(8, 6), wells=[Well((0.5, 0.75), (1 / 3, 0.5), -1, "town")], sides=(1, 0, None, None))


def read(**asked):
    return questions.read({"questions": asked})


def answer(question, values, dry=None, refinement=()):
    total = Answers(read(q=question), PUMPED, LEVELS)
    for part in np.array_split(values, 3):
        total.add("solved", {"q": part})
    dry = np.zeros(len(values), bool) if dry is None else dry
    return total.summary(dry, 1.0, [{"q": each} for each in refinement])["q"]


def arriving(time, share):
    return np.column_stack([time, share])[:, None]


def binomial(events, count):
    low, high = stats.binomtest(int(events), count).proportion_ci()
    return pytest.approx({"value": events / count, "low": low, "high": high})


def test_a_value_on_the_threshold_is_neither_above_nor_below_it():
    values = np.repeat([1.0, 2.0, 3.0], [10, 25, 5])
    assert answer({"inflow": "left", "above": 2}, values)["chance"] == binomial(5, 40)
    assert answer({"inflow": "left", "below": 2}, values)["chance"] == binomial(10, 40)
    assert "chance" not in answer({"inflow": "left"}, values)


def test_fields_that_all_agree_leave_a_chance_uncertain():
    found = answer({"inflow": "left", "below": -1}, np.zeros(30))
    assert found["chance"] == binomial(0, 30) and set(found["mean"].values()) == {0}


@pytest.mark.parametrize(("kind", "bad", "sign"), [("drawdown", "above", 1), ("pressure", "below", -1)])
def test_dry_fields_are_on_the_bad_side(kind, bad, sign):
    wet, dry = sign * np.random.default_rng(0).lognormal(size=90), np.arange(100) >= 90
    values = np.r_[wet, np.full(10, sign * np.inf)]
    found = answer({kind: "town", bad: sign * 2}, values, dry)
    assert found["chance"] == binomial((abs(wet) > 2).sum() + 10, 100)
    assert found["mean"]["value"] == pytest.approx(wet.mean())
    assert found["quantiles"]["0.5"]["value"] == pytest.approx(np.median(values))
    assert found["quantiles"]["0.95" if sign > 0 else "0.05"]["value"] is None

    found = answer({kind: "town", bad: 0}, values[dry], dry[dry])
    assert found["chance"] == binomial(10, 10) and found["mean"] == UNKNOWN


def test_an_infinite_value_in_a_wet_field_leaves_no_mean():
    found = answer({"inflow": "left", "above": 5}, np.r_[np.arange(19.0), np.inf, np.nan])
    assert found["mean"] == UNKNOWN and found["fields"] == 20 and found["chance"] == binomial(14, 20)


def test_particles_that_never_arrive_are_later_than_any_time():
    time = np.r_[np.random.default_rng(0).lognormal(7, size=140), np.full(60, np.inf)]
    values = arriving(time, np.isfinite(time))
    found = answer({"travel_time": [0.1, 0.1], "to": "town", "below": 900}, values)
    assert found["arrives"] == binomial(140, 200) and found["chance"] == binomial((time < 900).sum(), 200)
    assert found["mean"] == UNKNOWN and found["mean_on_arrival"]["value"] == pytest.approx(time[:140].mean())
    assert found["quantiles"]["0.95"] == UNKNOWN
    # The order statistics of the exact binomial interval.
    ranks = stats.binom.ppf([0.025, 0.975], 200, 0.5).astype(int)
    assert list(found["quantiles"]["0.5"].values()) == list(np.sort(time)[[99, ranks[0] - 1, ranks[1]]])
    late = answer({"travel_time": [0.1, 0.1], "to": "town", "above": 900}, values)
    assert late["chance"] == binomial((time > 900).sum(), 200)
    all_arrive = answer({"travel_time": [0.1, 0.1], "to": "town"}, values[:140])
    assert all_arrive["mean"] == pytest.approx(answer({"inflow": "left"}, time[:140])["mean"])


def test_the_intervals_of_a_weak_wells_arrivals_hold():
    def draw(count):
        z = rng.standard_normal(count)
        share = np.clip(0.6 - 0.5 * z + 0.3 * rng.standard_normal(count), 0, 1)
        return np.where(share > 0, np.exp(5 + 0.6 * z), np.inf), share

    rng, hits = np.random.default_rng(0), []
    time, share = draw(1_000_000)
    order, arrived = time.argsort(), share > 0
    quartile = time[order][np.searchsorted(share[order].cumsum() / len(time), 0.25)]
    truths = share.mean(), 1 - share @ (time < 120) / len(time), quartile
    truths += (np.average(time[arrived], weights=share[arrived]),)
    for _ in range(300):
        sample = Arrivals(arriving(*draw(100)))
        estimates = sample.arrives(), sample.chance_above(120), sample.quantile(0.25), sample.mean_on_arrival()
        hits.append([each.low <= truth <= each.high for each, truth in zip(estimates, truths, strict=True)])
    assert np.mean(hits, axis=0).min() >= 0.93 and np.mean(hits, axis=0).max() < 1


def test_the_change_of_a_travel_time_is_that_of_all_fields():
    time = np.r_[np.random.default_rng(0).uniform(100, 200, 1500), np.full(500, np.inf)]
    np.random.default_rng(1).shuffle(time)
    coarse, fine = (arriving(time + shift, share * np.isfinite(time)) for shift, share in ((0, 1), (9, 0.8)))
    question = {"travel_time": [0.1, 0.1], "to": "town", "below": 160}
    ours, then = answer(question, coarse, refinement=(coarse[:200], fine[:200])), answer(question, fine)
    for key in "arrives", "chance":
        assert ours["resolution"][key] == pytest.approx(then[key]["value"] - ours[key]["value"], abs=0.03)
    assert ours["resolution"]["mean"] == pytest.approx(9)


def test_a_chance_changes_by_the_fields_that_are_dry_on_one_grid_only():
    heads = np.r_[np.full(20, -np.inf), np.linspace(15, 16, 180)]
    coarse, fine = heads[::5], np.where(np.arange(40) < 3, 14.5, heads[::5])
    found = answer({"pressure": "town", "below": 14}, heads, np.isinf(heads), (coarse, fine))
    assert found["resolution"]["chance"] == pytest.approx(-3 / 40)


def test_capture_maps_are_summed_as_they_come():
    zone = np.zeros((10, 2, 6, 8), np.float16)
    zone[:, 1, 1:3], zone[:5, 0, 1, 2], zone[9] = 1, 0.5, np.nan  # the last field is dry
    total, dry = Answers(read(q={"capture": "town", "within": 7}), PUMPED, LEVELS), np.tile(np.arange(10) == 9, 300)
    tracemalloc.start()
    for _ in range(300):
        total.add("solved", {"q": zone.copy()})
    assert tracemalloc.get_traced_memory()[0] < 300 * zone.nbytes / 4
    tracemalloc.stop()
    found, chance = total.summary(dry, 1.0)["q"], total.chances(2700, np.ones((6, 8), bool))["q"]
    assert (found["fields"], found["mean"]["value"]) == (2700, pytest.approx(1 / 3))
    assert found["within"]["7"]["mean"]["value"] == pytest.approx(5 / 9 * 0.5 / 48)
    assert (chance[0, 1, 2], chance[1, 2, 0], chance[1, 0, 0]) == (pytest.approx(5 / 18), 1, 0)


def test_the_control_variate_narrows_an_answer_and_leaves_particles_to_the_solver(tmp_path):
    class Fresh:
        def draw(self, stream, start, stop):
            return K[60 + start : 60 + stop]

    K = np.exp(Prior.build(FieldSettings(length=0.4, variance=0.5), PUMPED.grid).draw(0, "mc", 0, 1260))
    asked = read(fall={"drawdown": "town", "above": 0.35}, left={"inflow": "left"}, zone={"capture": "town"})
    measure = Questions(asked, PUMPED)
    values = measure(solution := WithIdle(PUMPED, SolverSettings(), measure.idle)(K))
    with hdf5.create(tmp_path / "mc.h5", {}) as file:
        dataset.write(file, solution, values)
    with dataset.open_set(tmp_path / "mc.h5") as solved:
        settings, surrogate = MonteCarloSettings(surrogate_samples=1200), NetworkModel(FiniteVolume(), PUMPED)
        helped, plain = (
            montecarlo.estimate(solved[:60], settings, surrogate, fresh, asked).findings().summary["answers"]
            for fresh in (Fresh(), None)
        )
    assert [each["surrogate_samples"] for each in helped.values()] == [1200, 1200, 0] and helped["zone"] == plain[
        "zone"
    ]
    truths = {("fall", "mean"): values["fall"].mean(), ("left", "mean"): values["left"].mean()}
    for (name, key), truth in (truths | {("fall", "chance"): (values["fall"] > 0.35).mean()}).items():
        ours, theirs = helped[name][key], plain[name][key]
        assert ours["low"] < truth < ours["high"]
        assert ours["high"] - ours["low"] < (0.5 if key == "mean" else 0.9) * (theirs["high"] - theirs["low"])


@pytest.mark.parametrize(
    ("estimate", "change", "text"),
    [
        ((2.3141, 2.2803, 2.3512), 0.0123, "2.31 m (95% interval: 2.28 to 2.36 m; +0.012 m on a grid twice as fine)"),
        ((4213.0, 3800.2, None), 0.0, "4,200 m (95% interval: at least 3,800 m; no change on a grid twice as fine)"),
        ((3.14159e-9, 3.1e-9, 3.2e-9), math.nan, "3.14e-09 m (95% interval: 3.1e-09 to 3.2e-09 m)"),
        ((-900.0000000001, -900.0000000001, -900.0000000001), None, "-900 m (the same in every field)"),
        ((0.123456, None, None), None, "0.1235 m (95% interval: it needs more fields)"),
        ((3437.0, 0.0, None), None, "3,400 m (95% interval: at least 0 m)"),
    ],
)
def test_a_sentence_has_the_digits_that_its_interval_warrants(estimate, change, text):
    assert sentences.stated(dict(zip(UNKNOWN, estimate, strict=True)), " m", change) == text


def test_a_rare_event_is_not_rounded_away():
    rare, likely = ({"value": p, "low": p - 0.00048, "high": min(p + 0.0023, 1)} for p in (0.0005, 0.9995))
    assert sentences.percent(rare) == "0.050% (95% interval: 0.002% to 0.280%)"
    assert sentences.percent(likely).startswith("99.95%")
