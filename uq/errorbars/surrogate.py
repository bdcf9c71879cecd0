"""What every method of uncertainty quantification gives: a mean, a standard deviation, and draws."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from glunet.core.problem import Problem
from glunet.io import dataset
from glunet.io.dataset import Group


class Prediction(NamedTuple):
    """Both are (n, 3, y, x)."""

    mean: Tensor
    std: Tensor


@dataclass(frozen=True)
class MethodInputs:
    """What a method is built from. Its own settings and noise levels are fitted on `validation`."""

    weights: list[Path]
    train: Group
    validation: Group
    seed: int


class Surrogate(ABC):
    @abstractmethod
    def predict(self, log_K: Tensor, problem: Problem) -> Prediction:
        """From ln K (n, y, x), and in its precision."""

    @abstractmethod
    def draws(self, log_K: Tensor, problem: Problem, count: int) -> Tensor:
        """(count, n, 3, y, x). Draw i is one function: the same for every field, in every call."""

    @abstractmethod
    def novelty(self, log_K: Tensor, problem: Problem) -> Tensor:
        """For each field, a score that rises as the field departs from the training data."""

    def fitted(self) -> dict[str, float]:
        """The settings that were chosen on the validation set, for the report."""
        return {}


def relative_size(error: Tensor, flow: Tensor) -> Tensor:
    """‖error‖ / ‖u‖ over the two velocity channels, for each field."""
    return error[:, 1:].double().flatten(1).norm(dim=1) / flow[:, 1:].double().flatten(1).norm(dim=1)


def fixed_noise(*shape: int) -> Tensor:
    """Standard normal numbers that are the same in every call, and whose rows do not depend on how many there are."""
    rows = (torch.randn(shape[1:], generator=torch.Generator().manual_seed(i)) for i in range(shape[0]))
    return torch.stack(list(rows))


def batches(groups: Sequence[Group], size: int | None = None) -> Iterator[tuple[Tensor, Tensor, Problem]]:
    """ln K, the solver's answer, and the problem."""
    for group in groups:
        for log_K, truth in group.batches(size or max(1, dataset.fields_at_once(group.problem) // 4)):
            yield torch.from_numpy(log_K), torch.from_numpy(truth), group.problem


def off_walls(problem: Problem) -> Tensor:
    """A mask (3, y, x) without the normal velocity on walls, which is zero."""
    return torch.from_numpy(~problem.arrays.no_flow)


def unknowns(truth: Tensor, problem: Problem) -> Tensor:
    """A mask (n, 3, y, x) of the values on which error bars are fitted, calibrated and scored.

    It leaves out what is known without a model: the velocity across walls, the pressure on fixed sides, and all at a
    node outside the aquifer. Intervals hold there for free, and counting that would let them fall short elsewhere.
    """
    mask = off_walls(problem)
    mask[0] &= torch.from_numpy(np.isnan(problem.arrays.fixed_pressure))
    return mask & ~truth[:, :1].isnan()


def mean_squared_error(predict: Callable[[Tensor, Problem], Tensor], fields: Group) -> Tensor:
    """(3, y, x), over the fields in which a value is an unknown. One that never is gets its channel's mean."""
    total = count = torch.zeros((), dtype=torch.float64)
    for log_K, truth, problem in batches([fields]):
        mask = unknowns(truth, problem)
        error = (truth - predict(log_K, problem)).where(mask, 0)
        total = total + error.double().square().sum(dim=0)
        count = count + mask.sum(dim=0)
    typical = total.sum(dim=(1, 2), keepdim=True) / count.sum(dim=(1, 2), keepdim=True)
    return (total / count).where(count > 0, typical)
