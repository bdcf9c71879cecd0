"""A deep ensemble: networks that differ only in their seeds."""

import torch
from torch import Tensor

from glunet.core.problem import Problem
from glunet.model import checkpoint
from glunet.uq.errorbars.methods.noise import WithNoise
from glunet.uq.errorbars.surrogate import Materials


class Ensemble(WithNoise):
    def __init__(self, materials: Materials) -> None:
        self.members = [checkpoint.load_network(path) for path in materials.weights]
        self.size = len(self.members)
        self.fit_noise(materials.validation)

    def draws(self, g: Tensor, problem: Problem, count: int) -> Tensor:
        return torch.stack([self.members[i % self.size](g, problem) for i in range(count)])


build = Ensemble
