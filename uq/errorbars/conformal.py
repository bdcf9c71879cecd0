"""Split conformal calibration: the multiple of the standard deviation that covers a given share of the errors.

Fields are exchangeable and nodes are not, so conformal prediction's n counts fields. The factor for a level is the
quantile level × (n + 1)/n of the scores. That bounds the expected share of a new field's nodes that the interval
misses by 1 − level, and it exists only where level × (n + 1) ≤ n.
"""

import math

import numpy as np
import torch
from torch import Tensor

from glunet.core.errors import InputError
from glunet.core.problem import Problem
from glunet.uq.errorbars.surrogate import Prediction, unknowns

# A histogram of ln(|error| / std) serves every level, in constant memory.
BINS = 2048
LOWEST, HIGHEST = -10.0, 14.0
ROUNDING = 1e-9


def fields_needed(level: float) -> int:
    return math.ceil(level / (1 - level) * (1 - ROUNDING))


class Conformal:
    """`counts` (3, BINS) sums the calibration fields' histograms, each of weight one."""

    def __init__(self, counts: Tensor | None = None) -> None:
        self.counts = torch.zeros(3, BINS, dtype=torch.float64) if counts is None else counts

    @property
    def fields(self) -> int:
        return round(self.counts.sum(dim=1).min().item())

    def add(self, prediction: Prediction, truth: Tensor, problem: Problem) -> None:
        """Take in a batch of calibration fields."""
        scores = ((truth - prediction.mean).abs() / prediction.std).log().double()
        scores = scores.nan_to_num(HIGHEST).clamp(LOWEST, HIGHEST)
        mask = unknowns(truth, problem).double()
        weights = mask / mask.sum(dim=(2, 3), keepdim=True).clamp(min=1)
        for channel in range(3):
            histogram = scores[:, channel].histogram(BINS, range=(LOWEST, HIGHEST), weight=weights[:, channel])
            self.counts[channel] += histogram.hist

    def certifies(self, level: float) -> bool:
        return self.fields >= fields_needed(level)

    def factor(self, level: float) -> Tensor:
        """(3, 1, 1): for each channel, the half-width of the interval in standard deviations."""
        if not 0 < level < 1:
            raise InputError(f"level: {level} is no coverage. Give one between 0 and 1, such as 0.95.")
        if not self.certifies(level):
            highest = math.floor(1e4 * self.fields / (self.fields + 1)) / 1e4
            raise InputError(
                f"level: {level} needs {fields_needed(level):,} calibration fields, and this model had "
                f"{self.fields:,}. Give a level of at most {highest:g}, or raise samples.calibration and run its case."
            )
        upper_edges = np.linspace(LOWEST, HIGHEST, BINS + 1)[1:]
        factors = []
        for cumulative in self.counts.cumsum(dim=1).numpy():
            n = cumulative[-1]
            rank = min(level * (n + 1), n * (1 - ROUNDING))
            factors.append(upper_edges[np.searchsorted(cumulative, rank)])
        return torch.tensor(factors).exp()[:, None, None]
