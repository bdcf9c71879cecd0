from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats

from glunet.uq.answers.estimates import Estimate, Sample

# From the solver's values y and standard normal noise z.
SURROGATES = {
    "good": lambda y, z: y * (1 + 0.01 * z),
    "poor": lambda y, z: 0.5 * y + 1 + z,
    "short in the tail": lambda y, z: 5 * np.arcsinh(y / 5),
    "noisy in the tail": lambda y, z: y + 0.05 * y**2 * z,
}


def lognormal(rng, sigma, count, surrogate=None, extra=1000):
    """The arguments of a `Sample`."""
    if surrogate is None:
        return (rng.lognormal(0, sigma, count),)
    values = rng.lognormal(0, sigma, count + extra)
    predicted = surrogate(values, rng.standard_normal(count + extra))
    return values[:count], predicted[:count], predicted[count:]


def answers(sample, threshold, levels=(0.05, 0.5, 0.95)):
    """(3, statistic): the value, low and high of the mean, the variance, the quantiles and the chance."""
    estimates = sample.mean(), sample.variance(), *map(sample.quantile, levels), sample.chance_above(threshold)
    return np.array([astuple(estimate) for estimate in estimates]).T


def repeat(sigma, count, repeats, surrogate=None):
    """The truth (statistic,), and the value, low and high (repeat, statistic)."""
    rng, law = np.random.default_rng(0), stats.lognorm(sigma)
    truth = np.array([law.mean(), law.var(), *law.ppf([0.05, 0.5, 0.95]), 0.1])
    threshold = law.isf(0.1)
    results = [answers(Sample(*lognormal(rng, sigma, count, surrogate)), threshold) for _ in range(repeats)]
    return truth, *np.swapaxes(results, 0, 1)


def test_plain_estimates_are_the_samples_own():
    values = np.random.default_rng(0).lognormal(0, 1, 301)
    expected = [values.mean(), values.var(ddof=1), *np.quantile(values, [0.05, 0.5, 0.95]), (values > 2).mean()]
    assert answers(Sample(values), 2)[0] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("above", [0, 1, 17, 199, 200])
def test_a_plain_chance_has_clopper_and_pearsons_interval(above):
    chance = Sample(np.arange(200.0)).chance_above(199 - above)
    assert (chance.low, chance.high) == pytest.approx(stats.binomtest(above, 200).proportion_ci(), abs=1e-9)


@pytest.mark.parametrize("level", [0.05, 0.5, 0.9])
def test_a_plain_quantile_lies_between_the_exact_order_statistics(level):
    values = np.random.default_rng(0).lognormal(0, 1, 200)
    quantile = Sample(values).quantile(level)
    assert (quantile.low, quantile.high) == stats.quantile_test(values, p=level).confidence_interval()


def test_a_quantile_beyond_the_sample_has_an_open_end():
    sample = Sample(np.arange(1.0, 21))
    assert sample.quantile(0.01).low == -np.inf and np.isfinite(sample.quantile(0.01).high)
    assert sample.quantile(0.99).high == np.inf and np.isfinite(sample.quantile(0.99).low)


@pytest.mark.parametrize("surrogate", [None, SURROGATES["good"], SURROGATES["poor"]], ids=["plain", "good", "poor"])
def test_the_low_quantile_of_a_wide_lognormal(surrogate):
    quantile = Sample(*lognormal(np.random.default_rng(0), 2.5, 10_000, surrogate, 50_000)).quantile(0.05)
    assert quantile.value == pytest.approx(0.0164, rel=0.2)
    assert 0 < quantile.low < 0.0164 < quantile.high


@pytest.mark.parametrize("count", [2, 12, 200])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_quantity_keeps_its_sign_under_a_wild_surrogate(sign, count):
    rng = np.random.default_rng(0)
    for _ in range(30):
        arrays = lognormal(rng, 2.5, count, lambda y, z: y + 1000 * z)
        results = answers(Sample(*(sign * array for array in arrays)), sign, levels=(0.02, 0.05, 0.5, 0.98))
        value, low, high = results
        assert np.isfinite(value).all() and (low <= value).all() and (value <= high).all()
        located = results[:, [0, 2, 3, 4, 5]]
        assert (sign * located[np.isfinite(located)] >= 0).all()
        assert low[1] >= 0 and low[-1] >= 0 and high[-1] <= 1


@pytest.mark.parametrize("count", [200, 1000])
@pytest.mark.parametrize("variance", [1, 3, 5])
def test_plain_intervals_hold_on_heavy_tails(variance, count):
    truth, _, low, high = repeat(variance**0.5, count, 400)
    assert ((low <= truth) & (truth <= high)).mean(axis=0).min() >= 0.9
    assert np.isfinite([low[:, 2:], high[:, 2:]]).all()


def test_intervals_of_a_moderate_tail_are_closed_and_not_too_wide():
    _, value, low, high = repeat(0.75, 1000, 400)  # about a velocity's, where ln K has the variance 1
    assert np.isfinite([low, high]).all()
    assert (np.median(high - low, axis=0) <= 2 * 2 * 1.96 * value.std(axis=0)).all()


def test_only_the_heavy_side_is_open():
    values = np.random.default_rng(0).pareto(0.5, 1000)
    assert Sample(values).mean().high == np.inf and np.isfinite(Sample(values).mean().low)
    assert Sample(-values).mean().low == -np.inf and np.isfinite(Sample(-values).mean().high)
    assert Sample(-values).variance().high == np.inf


@pytest.mark.parametrize("name", SURROGATES)
def test_intervals_hold_on_a_heavy_tail_with_any_surrogate(name):
    truth, value, low, high = repeat(1, 200, 300, SURROGATES[name])
    assert ((low <= truth) & (truth <= high)).mean(axis=0).min() >= 0.9
    assert np.isfinite([low[:, 2:], high[:, 2:]]).all()
    unbiased = [0, 1, 5]  # a sample quantile has a bias of its own
    assert (abs(value.mean(axis=0) - truth) <= 4 * stats.sem(value))[unbiased].all()


@pytest.mark.parametrize(
    "surrogate", [lambda y, z: y + 0.01 * z, lambda y, z: 0.5 * y + 1 + z], ids=["good surrogate", "poor surrogate"]
)
def test_control_variate_intervals_hold_95_percent_of_the_time(surrogate):
    rng, law = np.random.default_rng(0), stats.lognorm(0.3)
    truth = [law.mean(), law.var(), law.ppf(0.8), law.sf(1.2)]
    results = [answers(Sample(*lognormal(rng, 0.3, 200, surrogate)), 1.2, levels=[0.8]) for _ in range(250)]
    _, low, high = np.swapaxes(results, 0, 1)
    mean, variance, quantile, probability = ((low <= truth) & (truth <= high)).mean(axis=0)
    # 250 trials have a standard error of 1.4 points. Intervals for probabilities are meant to err on the wide side.
    assert 0.91 <= mean <= 0.99 and 0.91 <= variance <= 0.99 and min(quantile, probability) >= 0.91
    if surrogate(1, 0) == 1:
        assert np.mean(high[:, 0] - low[:, 0]) == pytest.approx(2 * 1.96 * law.std() / 1200**0.5, rel=0.05)


def test_a_good_surrogate_is_nearly_as_good_as_solving_every_field():
    values = np.random.default_rng(0).lognormal(0, 0.75, 60_000)
    predicted = SURROGATES["good"](values, np.random.default_rng(1).standard_normal(len(values)))
    _, low, high = answers(Sample(values[:10_000], predicted[:10_000], predicted[10_000:]), 2)
    _, best_low, best_high = answers(Sample(values), 2)
    assert (high - low <= 1.3 * (best_high - best_low)).all()


def test_a_surrogate_far_off_does_not_draw_quantiles_to_it():
    rng = np.random.default_rng(0)
    for _ in range(30):
        solved, predicted, extra = lognormal(rng, 0.3, 200, lambda y, z: y + 100)
        assert Sample(solved, predicted, extra).quantile(0.95).high <= solved.max()


@pytest.mark.parametrize("surrogate", [None, SURROGATES["good"]], ids=["plain", "good"])
@pytest.mark.parametrize(("offset", "scale"), [(30_000_005, 0.5), (0, 1e-30), (0, 1e30)])
def test_estimates_follow_the_offset_and_scale(offset, scale, surrogate):
    arrays = lognormal(np.random.default_rng(0), 0.5, 500, surrogate)
    moved = answers(Sample(*(offset + scale * array for array in arrays)), offset + scale * 2)
    restored = (moved - [offset, 0, offset, offset, offset, 0]) / [scale, scale**2, scale, scale, scale, 1]
    np.testing.assert_allclose(restored, answers(Sample(*arrays), 2), rtol=1e-6)


def test_a_constant_is_exact_whatever_the_surrogate_says():
    noise = np.random.default_rng(0).standard_normal(150)
    sample = Sample(np.full(50, 0.1), noise[:50], noise[50:])
    assert sample.mean() == sample.quantile(0.001) == Estimate(0.1, 0.1, 0.1)
    assert sample.variance() == sample.chance_above(0.1) == Estimate(0, 0, 0)
    assert sample.chance_above(0.09) == Estimate(1, 1, 1)


@pytest.mark.parametrize("ones", [1, 10, 100, 199])
def test_a_quantity_of_two_values_has_closed_intervals(ones):
    value, low, high = answers(Sample(np.arange(200) < ones), 0.5)
    assert np.isfinite([low, high]).all() and (low <= value).all() and (value <= high).all()
    assert low[0] < ones / 200 < high[0]


def test_two_solves_bound_no_moment():
    sample = Sample(np.array([1.0, 3.0]))
    assert sample.mean() == sample.quantile(0.5) == Estimate(2, -np.inf, np.inf)
    assert sample.variance() == Estimate(2, 0, np.inf)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda y: Sample(y[:1]), "at least 2"),
        (lambda y: Sample(y * np.nan), "solved values must be finite"),
        (lambda y: Sample(y, y, y * np.nan), "extra values must be finite"),
        (lambda y: Sample(y, y[1:], y), "one predicted value for each"),
        (lambda y: Sample(y, extra=y), "one predicted value for each"),
        (lambda y: Sample(y).quantile(95), "between 0 and 1"),
        (lambda y: Sample(y).chance_above(np.nan), "NaN"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.arange(20.0))
