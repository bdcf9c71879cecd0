"""Estimates with 95% intervals of one scalar quantity, from its samples, with a surrogate as the control variate.

Given n solves y, the surrogate's ŷ on the same fields and its x̂ on m further fields, and with w = m / (n + m),

    E[g(y)] ≈ the mean of g(y) − w g(ŷ) + the mean of w g(x̂).

The two means are independent. Their sum is unbiased whatever the surrogate's error, which only widens the intervals.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import asdict, astuple, dataclass
from functools import cache, partial

import numpy as np

from glunet.uq.answers.margins import FEWEST, RISK, Average, beta_margin, hall_margin

ROUNDING = 1e-12  # a relative spread below this is the solver's own, and the quantity is constant
GUARD_RISK = 0.0005  # of each end of the solves' own interval, within which the surrogate may move a chance
MEAN_CAUTION = 0.75  # a mean's terms have a lighter tail than a variance's, so fewer of them are discounted


@dataclass(frozen=True)
class Estimate:
    """A value and the ends of its 95% interval. An end that the sample cannot bound is open: −inf or +inf."""

    value: float
    low: float
    high: float

    def written(self) -> dict[str, float | None]:
        """For JSON, which has null for what is infinite or unknown."""
        return {key: float(x) if math.isfinite(x) else None for key, x in asdict(self).items()}


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


class Sample:
    """The values of one quantity. Without the surrogate's, the estimates are plain Monte Carlo.

    solved (n,): by the solver. If they are all equal, the quantity is taken as exact.
    predicted (n,): by the surrogate, on the same fields.
    extra (m,): by the surrogate, on further independent fields.
    log_K_variance: between the fields, at a typical point.
    """

    def __init__(
        self,
        solved: np.ndarray,
        predicted: np.ndarray | None = None,
        extra: np.ndarray | None = None,
        log_K_variance: float = 1.0,
    ) -> None:
        self._effective = math.exp(min(1 - log_K_variance, 0))
        self._solved = _checked(solved, "solved")
        if len(self._solved) < 2:
            raise ValueError("An interval needs at least 2 solved values.")
        if extra is not None and np.shape(solved) != np.shape([] if predicted is None else predicted):
            raise ValueError("With extra values, there must be one predicted value for each solved one.")
        self._ranked = np.sort(self._solved)
        self.exact = self._ranked[0] == self._ranked[-1]
        self._weight, self.extra = 0.0, 0
        if predicted is None or extra is None or len(extra) < FEWEST or self.exact:
            return
        self._weight, self.extra = len(extra) / (len(solved) + len(extra)), len(extra)
        self._predicted = _checked(predicted, "predicted")
        self._extra = np.sort(_checked(extra, "extra"))
        # Sorted, these count the fields above a threshold by bisection. The lesser is above it if both values are.
        self._ranked_predicted = np.sort(self._predicted)
        self._ranked_lesser = np.sort(np.minimum(self._solved, self._predicted))
        self._steps = np.sort(np.concatenate([self._solved, self._extra]))  # where the estimated CDF rises

    def mean(self) -> Estimate:
        centre = float(self._ranked[len(self._ranked) // 2])
        if self.exact:
            return Estimate(centre, centre, centre)
        offset = self._expectation(lambda values: values - centre, self._effective**MEAN_CAUTION)
        return self._keep_sign(centre + offset.value, centre + offset.low, centre + offset.high)

    def variance(self) -> Estimate:
        """s²(y) − w s²(ŷ) + w s²(x̂), each s² being a sample's unbiased variance about its own mean.

        In very varied rock, a light bulk may hide a heavy tail. The effective number of lognormal draws falls as
        exp(−variance), so beyond a variance of 1 the tail is judged as if by that many fewer fields.
        """
        if self.exact:
            return Estimate(0.0, 0.0, 0.0)
        estimate = self._expectation(_squared_deviations, self._effective)
        return Estimate(*(max(x, 0.0) for x in astuple(estimate)))

    def std(self) -> Estimate:
        return Estimate(*map(math.sqrt, astuple(self.variance())))

    def quantile(self, level: float) -> Estimate:
        """The thresholds at which `chance_above` and its ends fall to 1 − level.

        In plain Monte Carlo the value is the sample quantile, and the ends are the order statistics of the exact
        binomial interval.
        """
        if not 0 < level < 1:
            raise ValueError(f"The level of a quantile lies between 0 and 1, and {level} does not.")
        if self.exact:
            return self.mean()
        steps = self._steps if self._weight else self._ranked
        above = cache(self.chance_above)  # the three searches begin alike

        def first(reached: Callable[[float], bool]) -> float:
            if reached(-math.inf):
                return -math.inf
            index = bisect_left(steps, True, key=reached)
            return steps[index] if index < len(steps) else math.inf

        low = first(lambda threshold: above(threshold).low <= 1 - level)
        high = first(lambda threshold: above(threshold).high <= 1 - level)
        if self._weight:
            value = np.clip(first(lambda threshold: above(threshold).value <= 1 - level), steps[0], steps[-1])
        else:
            value = np.quantile(steps, level)
        return self._keep_sign(value, min(low, value), max(high, value))

    def chance_above(self, threshold: float) -> Estimate:
        """P(y > threshold). In plain Monte Carlo the interval is Clopper and Pearson's."""
        if math.isnan(threshold):
            raise ValueError("The threshold of a chance is NaN.")
        count = len(self._solved)
        solved = _share_above(self._ranked, threshold)
        if self.exact:
            return Estimate(solved, solved, solved)
        if not self._weight:
            return chance(round(solved * count), count)

        weight = self._weight
        predicted = _share_above(self._ranked_predicted, threshold)
        both = _share_above(self._ranked_lesser, threshold)
        extra = _share_above(self._extra, threshold)
        paired = solved - weight * predicted
        variance = solved - 2 * weight * both + weight**2 * predicted - paired**2
        span = 1 + weight  # the paired terms lie in [−w, 1]
        paired_below, paired_above = _margins((paired + weight) / span, variance / span**2, count)
        extra_below, extra_above = _margins(extra, extra * (1 - extra), len(self._extra))
        below = math.hypot(span * paired_below, weight * extra_below)
        above = math.hypot(span * paired_above, weight * extra_above)

        # Without this guard, a poor surrogate's noise could draw a quantile far from every solve.
        fall, rise = _margins(solved, solved * (1 - solved), count, risk=GUARD_RISK)
        least, most = solved - fall, solved + rise
        value = min(max(paired + weight * extra, least), most)
        return Estimate(value, max(value - below, least), min(value + above, most))

    def _expectation(self, g: Callable[[np.ndarray], np.ndarray], effective: float) -> Estimate:
        """E[g(y)], by the formula at the top."""
        average, solved = partial(Average.of, effective=effective), g(self._solved)
        averages = [average(solved)]
        if self._weight:
            control = -self._weight * g(self._predicted)
            # Errors that arise only in the tail are tiny elsewhere, which makes their own tail look too heavy.
            paired = average(solved + control).no_heavier_than(averages[0], average(control))
            averages = [paired, average(self._weight * g(self._extra))]
        value = sum(each.mean for each in averages)
        below = hall_margin([-each for each in averages])
        above = hall_margin(averages)
        return Estimate(value, value - below, value + above)

    def _keep_sign(self, *numbers: float) -> Estimate:
        """Where no solve is negative, no finite number of the estimate is; and likewise for positive."""
        least = 0 if self._ranked[0] >= 0 else -math.inf
        most = 0 if self._ranked[-1] <= 0 else math.inf
        return Estimate(*(float(min(max(x, least), most) if math.isfinite(x) else x) for x in numbers))


class WithInfinite:
    """Values of which some are infinite, as are the head and the drawdown of a dry field.

    The mean and the variance are those of the others. Quantiles and chances count all.
    """

    extra, exact = 0, False

    def __init__(self, values: np.ndarray, log_K_variance: float = 1.0) -> None:
        self._values, finite = values, values[np.isfinite(values)]
        self._largest = abs(finite).max(initial=0)
        self._finite = Sample(finite, log_K_variance=log_K_variance) if len(finite) > 1 else None

    def mean(self) -> Estimate:
        return self._finite.mean() if self._finite else UNKNOWN

    def variance(self) -> Estimate:
        return self._finite.variance() if self._finite else UNKNOWN

    def std(self) -> Estimate:
        return self._finite.std() if self._finite else UNKNOWN

    def quantile(self, level: float) -> Estimate:
        estimate = Sample(self._values.clip(-1e100, 1e100)).quantile(level)
        return Estimate(*(x if abs(x) <= self._largest else x * math.inf for x in astuple(estimate)))

    def chance_above(self, threshold: float) -> Estimate:
        return chance(int((self._values > threshold).sum()), len(self._values))


def is_constant(values: np.ndarray) -> bool:
    return bool(np.ptp(values) <= ROUNDING * abs(values[0]))


def sample_of(solved: np.ndarray, *control: np.ndarray, log_K_variance: float) -> Sample | WithInfinite | None:
    """Without the fields whose value is NaN, if two are left. `control` is the surrogate's values, if any."""
    values = solved[~np.isnan(solved)]
    if len(values) < 2:
        return None
    if np.isinf(values).any():
        return WithInfinite(values, log_K_variance)
    if is_constant(values):
        values = np.full_like(values, np.median(values))
    usable = all(each.size and np.isfinite(each).all() for each in (solved, *control))
    predicted, extra = control if usable else (None, None)
    return Sample(values, predicted, extra, log_K_variance)


def mean_share(shares: np.ndarray) -> Estimate:
    """Of terms in [0, 1]. Where each is 0 or 1, this is `chance`."""
    return _bounded(float(shares.mean()), float(shares.var()), len(shares))


def chance(events: int, count: int) -> Estimate:
    """With Clopper and Pearson's interval."""
    share = events / count
    return _bounded(share, share * (1 - share), count)


def _bounded(mean: float, variance: float, count: int) -> Estimate:
    below, above = _margins(mean, variance, count)
    return Estimate(mean, mean - below, mean + above)


def _checked(values: np.ndarray, name: str) -> np.ndarray:
    values = np.asarray(values, dtype=np.float64)
    if values.ndim != 1 or not np.isfinite(values).all():
        raise ValueError(f"The {name} values must be finite numbers along one axis.")
    return values


def _squared_deviations(values: np.ndarray) -> np.ndarray:
    """Terms whose mean is the unbiased variance."""
    return (values - values.mean()) ** 2 * (len(values) / (len(values) - 1))


def _share_above(ranked: np.ndarray, threshold: float) -> float:
    return (len(ranked) - int(ranked.searchsorted(threshold, side="right"))) / len(ranked)


def _margins(mean: float, variance: float, count: int, risk: float = RISK) -> tuple[float, float]:
    """Below and above the mean of terms in [0, 1]."""
    return beta_margin(1 - mean, variance, count, risk), beta_margin(mean, variance, count, risk)
