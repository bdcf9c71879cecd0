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

    @classmethod
    def of(cls, solved: np.ndarray, coarse: np.ndarray, fine: np.ndarray) -> "Change | None":
        known = ~np.isnan(coarse + fine)
        return cls(solved, np.sort(coarse[known]), np.sort(fine[known])) if known.sum() > 1 else None

    def mean(self) -> float:
        return (self.fine - self.coarse).mean()

    def variance(self) -> float:
        return self.solved.var(ddof=1) * (self.fine.var() / self.coarse.var() - 1) if np.ptp(self.coarse) else 0.0

    def quantile(self, level: float) -> float:
        return self._shift(np.quantile(self.solved, [level]))[0]

    def chance_above(self, threshold: float) -> float:
        return np.mean(self.solved + self._shift(self.solved) > threshold) - np.mean(self.solved > threshold)

    def _shift(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.coarse, self.fine - self.coarse)
