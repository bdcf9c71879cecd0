"""A deep ensemble: networks that differ only in their seeds."""

import torch
from torch import Tensor

from glunet.core.problem import Problem
from glunet.model import checkpoint
from glunet.uq.errorbars.methods.noise import WithNoise
from glunet.uq.errorbars.surrogate import MethodInputs


class Ensemble(WithNoise):
    def __init__(self, inputs: MethodInputs) -> None:
        self.members = [checkpoint.load_network(path) for path in inputs.weights]
        self.size = len(self.members)
        self.fit_noise(inputs.validation)

    def draws(self, log_K: Tensor, problem: Problem, count: int) -> Tensor:
        return torch.stack([self.members[i % self.size](log_K, problem) for i in range(count)])


build = Ensemble
