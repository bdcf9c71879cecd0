"""What every method of uncertainty quantification gives: a mean, a standard deviation, and draws."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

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
class Materials:
    """What a method is built from. Its own settings and noise levels are fitted on `validation`."""

    weights: list[Path]
    train: Group
    validation: Group
    seed: int


class Surrogate(ABC):
    @abstractmethod
    def predict(self, g: Tensor, problem: Problem) -> Prediction:
        """From ln K (n, y, x)."""

    @abstractmethod
    def draws(self, g: Tensor, problem: Problem, count: int) -> Tensor:
        """(count, n, 3, y, x). Draw i is one function: the same for every field, in every call."""

    @abstractmethod
    def novelty(self, g: Tensor, problem: Problem) -> Tensor:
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
        for g, y in group.batches(size or max(1, dataset.fields_at_once(group.problem) // 4)):
            yield torch.from_numpy(g), torch.from_numpy(y), group.problem


def uncertain(problem: Problem) -> Tensor:
    """A mask (3, y, x) without the normal velocity on walls, which is zero for certain."""
    return torch.from_numpy(~problem.arrays.no_flow)


def mean_squared_error(errors: Iterator[Tensor]) -> Tensor:
    """Per pixel (3, y, x), over batches of errors."""
    total, count = torch.zeros((), dtype=torch.float64), 0
    for error in errors:
        total, count = total + error.double().square().sum(dim=0), count + len(error)
    return total / count
