"""How far each estimate would move on a grid twice as fine, judged from a few fields that were solved on both."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Change:
    """Has the methods of `Sample`, and gives the change of each estimate.

    So few fields cannot give a quantile or a chance. They give a map from coarse values to fine ones, rank by rank,
    which is then applied to the whole sample.
    """

    solved: np.ndarray
    coarse: np.ndarray  # sorted
    fine: np.ndarray  # sorted
    wet: float  # the share of the fields that `solved` stands for. The others lie below any value

    @classmethod
    def of(cls, solved: np.ndarray, coarse: np.ndarray, fine: np.ndarray, dry: int = 0) -> "Change | None":
        known, wet = ~np.isnan(coarse + fine), len(solved) / (len(solved) + dry)
        return cls(solved, np.sort(coarse[known]), np.sort(fine[known]), wet) if known.sum() > 1 else None

    def mean(self) -> float:
        return (self.fine - self.coarse).mean()

    def variance(self) -> float:
        return self.solved.var(ddof=1) * (self.fine.var() / self.coarse.var() - 1) if np.ptp(self.coarse) else 0.0

    def quantile(self, level: float) -> float:
        among_wet = (level - (1 - self.wet)) / self.wet
        return self._shift(np.quantile(self.solved, [among_wet]))[0] if among_wet > 0 else np.nan

    def chance_above(self, threshold: float) -> float:
        moved = np.mean(self.solved + self._shift(self.solved) > threshold) - np.mean(self.solved > threshold)
        return self.wet * moved

    def _shift(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.coarse, self.fine - self.coarse)
