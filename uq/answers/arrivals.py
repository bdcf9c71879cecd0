"""Estimates of a travel time. In each field a well takes some share of the particle, and the rest never arrives."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from glunet.uq.answers.estimates import UNKNOWN, Estimate, Sample, mean_share

DIGITS = 9  # of a sum of shares, so that all of a particle is exactly 1


def pooled(arrivals: np.ndarray) -> np.ndarray:
    """From times and shares (…, arrival, 2) to (2, …): the mean time by share, or ∞ with none, and the whole share."""
    time, share = np.moveaxis(arrivals, -1, 0)
    moment, total = (np.where(share == 0, 0, time) * share).sum(axis=-1), share.sum(axis=-1)
    mean = np.divide(moment, total, out=np.full(np.shape(total), np.inf), where=total != 0)
    return np.array([mean, np.where(total > 0.5, total.round(DIGITS), total)])


class Arrivals:
    """`arrivals` is (n, arrival, 2) of times and shares. Where a share is 0, its time is +∞."""

    def __init__(self, arrivals: np.ndarray, log_K_variance: float = 1.0) -> None:
        self.times, self.shares = np.moveaxis(arrivals, -1, 0)
        (self.time, self.share), self._log_K_variance = pooled(arrivals), log_K_variance

    def arrives(self) -> Estimate:
        return mean_share(self.share)

    def mean(self) -> Estimate:
        return self.mean_on_arrival() if (self.share == 1).all() else UNKNOWN

    def mean_on_arrival(self) -> Estimate:
        """The ratio E[share × time] / E[share]. Its interval is that of the ratio's linear terms."""
        if np.count_nonzero(self.share) < 2:
            return UNKNOWN
        time = np.where(self.share > 0, self.time, 0)
        ratio = np.average(time, weights=self.share)
        terms = ratio + (time - ratio) * self.share / self.share.mean()
        estimate = Sample(terms, log_K_variance=self._log_K_variance).mean()
        return estimate if estimate.low >= 0 else replace(estimate, low=-math.inf)

    def chance_above(self, threshold: float) -> Estimate:
        return mean_share(1 - (self.shares * (self.times <= threshold)).sum(axis=1).round(DIGITS))

    def quantile(self, level: float) -> Estimate:
        """The times by which the chance of having arrived, and the ends of its interval, reach `level`."""
        times = np.unique(np.r_[0, self.times.ravel(), math.inf])

        def first(part: Callable[[Estimate], float]) -> float:
            def reached(time: float) -> bool:
                return part(self.chance_above(time)) <= 1 - level + 1e-12

            return float(times[bisect_left(times, True, hi=len(times) - 1, key=reached)])

        return Estimate(first(lambda late: late.value), first(lambda late: late.low), first(lambda late: late.high))
