"""Split conformal calibration: the multiple of the standard deviation that covers a given share of the errors."""

import numpy as np
import torch
from torch import Tensor

from glunet.core.problem import Problem
from glunet.uq.errorbars.surrogate import Prediction, uncertain

BINS, LOG_RANGE = 2048, (-10.0, 14.0)  # a histogram of ln(|error| / std) serves every level, in constant memory


class Conformal:
    """`counts` (3, BINS) sums the calibration fields' histograms, each of weight one."""

    def __init__(self, counts: Tensor | None = None) -> None:
        self.counts = torch.zeros(3, BINS, dtype=torch.float64) if counts is None else counts

    def add(self, prediction: Prediction, truth: Tensor, problem: Problem) -> None:
        """Take in a batch of calibration fields."""
        scores = ((truth - prediction.mean).abs() / prediction.std).log().nan_to_num(LOG_RANGE[1]).clamp(*LOG_RANGE)
        for channel, mask in enumerate(uncertain(problem)):
            self.counts[channel] += scores[:, channel, mask].double().histc(BINS, *LOG_RANGE) / mask.sum()

    def factor(self, level: float) -> Tensor:
        """(3, 1, 1). Fields are exchangeable and pixels are not, so conformal prediction's (n + 1)/n counts fields.

        That bounds the expected share of a new field's pixels that the interval misses by 1 − level.
        """
        edges, factors = np.linspace(*LOG_RANGE, BINS + 1), []
        for cumulative in self.counts.cumsum(dim=1).numpy():
            fields = cumulative[-1]
            factors.append(edges[1 + np.searchsorted(cumulative, min(level * (fields + 1), fields * (1 - 1e-9)))])
        return torch.tensor(factors).exp()[:, None, None]
