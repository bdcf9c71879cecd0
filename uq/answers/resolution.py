"""How far each estimate would move on a grid twice as fine, judged from a few fields that were solved on both."""

from dataclasses import dataclass

import numpy as np

from glunet.uq.answers.arrivals import Arrivals, pooled


@dataclass(frozen=True)
class Change:
    """Has the methods of `Sample`, and gives the change of each estimate.

    So few fields cannot give a quantile or a chance. They give a map from coarse values to fine ones, rank by rank,
    which is then applied to the whole sample.
    """

    solved: np.ndarray  # those that are finite
    coarse: np.ndarray  # sorted
    fine: np.ndarray  # sorted
    finite: float  # the share of the fields that `solved` stands for
    below: float  # that of the fields at −∞
    turned: np.ndarray  # (2, field): the pairs in which either value is infinite, with both set to 0 in the others

    @classmethod
    def of(cls, solved: np.ndarray, coarse: np.ndarray, fine: np.ndarray) -> "Change | None":
        known, values = np.isfinite(coarse) & np.isfinite(fine), solved[~np.isnan(solved)]
        if known.sum() < 2:
            return None
        shares = float(np.isfinite(values).mean()), float(np.isneginf(values).mean())
        turned = np.where(known, 0, [coarse, fine])[:, ~(np.isnan(coarse) | np.isnan(fine))]
        return cls(values[np.isfinite(values)], np.sort(coarse[known]), np.sort(fine[known]), *shares, turned)

    def mean(self) -> float:
        return (self.fine - self.coarse).mean()

    def variance(self) -> float:
        return self.solved.var(ddof=1) * (self.fine.var() / self.coarse.var() - 1) if np.ptp(self.coarse) else 0.0

    def std(self) -> float:
        variance = self.solved.var(ddof=1)
        return np.sqrt(max(variance + self.variance(), 0)) - np.sqrt(variance)

    def quantile(self, level: float) -> float:
        among_finite = (level - self.below) / self.finite
        return self.shift(np.quantile(self.solved, [among_finite]))[0] if 0 < among_finite < 1 else np.nan

    def chance_above(self, threshold: float) -> float:
        moved = np.mean(self.solved + self.shift(self.solved) > threshold) - np.mean(self.solved > threshold)
        before, after = np.mean(self.turned > threshold, axis=1)  # a field may be dry on one grid only
        return self.finite * moved + after - before

    def shift(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.coarse, self.fine - self.coarse)


@dataclass(frozen=True)
class ArrivalChange:
    """The same for a travel time. Times move as in `Change`, and the share that arrives as in the few fields."""

    sample: Arrivals
    times: Change | None  # unless too few arrive on both grids
    gain: np.ndarray  # of each field's share
    earliest: np.ndarray  # of its two times

    @classmethod
    def of(cls, sample: Arrivals, coarse: np.ndarray, fine: np.ndarray) -> "ArrivalChange | None":
        (coarse_time, coarse_share), (fine_time, fine_share) = pooled(coarse), pooled(fine)
        gain, earliest = fine_share - coarse_share, np.minimum(coarse_time, fine_time)
        times, known = Change.of(sample.time, coarse_time, fine_time), ~np.isnan(gain)
        return cls(sample, times, gain[known], earliest[known]) if known.sum() > 1 else None

    def arrives(self) -> float:
        return self.gain.mean()

    def mean(self) -> float:
        """On arrival."""
        return self.times.mean() if self.times else np.nan

    def quantile(self, level: float) -> float:
        time = self.sample.quantile(level).value
        return self.times.shift(np.array([time]))[0] if self.times and np.isfinite(time) else np.nan

    def chance_above(self, threshold: float) -> float:
        time, share = self.sample.times, self.sample.shares
        moved = time + self.times.shift(time) if self.times else time
        later = (share[time <= threshold].sum() - share[moved <= threshold].sum()) / len(share)
        return later - np.mean(self.gain * (self.earliest <= threshold))
