"""Margins: how far above an average its expectation may lie. Those of the mirrored terms give the lower end.

A sample that has missed a tail looks narrower than its law. So each margin counts one more term than was drawn, far out
on its own side: at the bound if the terms have one, and otherwise where their tail leads.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtrit

RISK = 0.025  # the chance that the truth lies beyond one end of an interval
FEWEST = 10  # fewer terms say nothing of their tail

# Terms with a tail index above 1 have no expectation. A small sample may hide a heavy tail, so it is held to less; in a
# large one, Hill's estimate overstates a lognormal's. These limits, by number of terms, were tuned on Darcy flows.
COUNTS, HEAVIEST = (20, 200, 1000), (0.45, 0.85, 1.35)
STEEPEST = 3  # the largest index that is extrapolated: terms that nearly tie with the median give any


class Tail(NamedTuple):
    """Tails compare by their reach."""

    reach: float  # what a term that one draw in n exceeds would add to the average
    heavy: bool  # too heavy to bound the expectation

    def at_most(self, other: "Tail") -> "Tail":
        return Tail(min(self.reach, other.reach), self.heavy and other.heavy)


@dataclass(frozen=True)
class Average:
    """The mean of `count` independent terms, with the second and third cumulants of that mean, and the terms' tails."""

    count: int
    mean: float
    variance: float
    third: float
    lower: Tail
    upper: Tail

    @classmethod
    def of(cls, terms: np.ndarray, effective: float = 1.0) -> "Average":
        """Where a tail is judged, only the share `effective` of the terms counts."""
        count = len(terms)
        mean = float(terms.mean())
        shares = terms - mean
        shares /= count
        shares.sort()
        median = shares[count // 2]
        outer = math.isqrt(count) + 1
        lower = pareto_tail(-shares[:outer][::-1], -median, effective * count)
        upper = pareto_tail(shares[-outer:], median, effective * count)
        return cls(count, mean, float(shares @ shares), float(shares**2 @ shares), lower, upper)

    def __neg__(self) -> "Average":
        return replace(self, mean=-self.mean, third=-self.third, lower=self.upper, upper=self.lower)

    def no_heavier_than(self, first: "Average", second: "Average") -> "Average":
        """For terms that are sums of two parts, whose tails bound theirs."""
        lower = self.lower.at_most(max(first.lower, second.lower))
        upper = self.upper.at_most(max(first.upper, second.upper))
        return replace(self, lower=lower, upper=upper)


def pareto_tail(largest: np.ndarray, median: float, count: float) -> Tail:
    """Fit the largest terms, as excesses e₀ ≤ … ≤ eₖ over their median. `count` sets the limit of their index.

    Hill's tail index is ξ = Σ ln(eᵢ / e₀) / k, and Weissman's quantile that one term exceeds is e₀ k^ξ.
    """
    excess = largest[largest > median] - median
    if len(excess) < 2:  # the rest tie with the median
        return Tail(largest[-1], heavy=False)
    index = np.log(excess[1:] / excess[0]).mean()
    reach = median + excess[0] * (len(excess) - 1) ** min(index, STEEPEST)
    return Tail(reach, heavy=index > np.interp(count, COUNTS, HEAVIEST))


def hall_margin(averages: list[Average]) -> float:
    """For a sum of independent averages. It is infinite under a heavy tail.

    With standard error s and skewness γ, Hall's T + γT²/3 + γ²T³/27 + γ/6 of T = (estimate − truth) / s is nearly
    symmetric. Setting it to −t, Student's quantile, gives the margin 3s (1 − ∛(1 − γ (t + γ/6))) / γ.
    """
    count = min(average.count for average in averages)
    # Only the tail that moves the sum most can open it: a good surrogate's small errors may have any shape.
    if count < FEWEST or max(average.upper for average in averages).heavy:
        return math.inf
    error = math.sqrt(sum(average.variance + average.upper.reach**2 for average in averages))
    if error == 0:
        return 0.0
    third = sum(average.third + average.upper.reach**3 for average in averages)
    skewness = max(third / error**3, 0)  # a sample's skewness is too noisy to shorten a side by
    shifted = stdtrit(count - 1, 1 - RISK) + skewness / 6
    root = math.cbrt(1 - skewness * shifted)
    return float(3 * error * shifted / (1 + root + root**2))  # the formula above, in a form that holds at γ = 0


def beta_margin(mean: float, variance: float, count: int, risk: float = RISK) -> float:
    """For the mean of `count` terms in [0, 1]. For terms that are 0 or 1, this is Clopper and Pearson's bound.

    Gaffke's bound is a quantile of the average of the terms and one more, at 1, under uniform Dirichlet weights. That
    average is taken here as the beta law with the same mean and variance.
    """
    if mean >= 1:
        return 0.0
    shift = (1 - mean) / (count + 1)
    centre = mean + shift
    spread = (count * variance / (count + 1) + count * shift**2) / (count + 2)
    size = centre * (1 - centre) / spread - 1
    return float(betaincinv(centre * size, (1 - centre) * size, 1 - risk)) - mean
