"""Monte Carlo dropout of whole channels, in a network that was trained with it. The rate is calibrated."""

from typing import Any

import torch
from torch import Tensor

from glunet.core.problem import Problem
from glunet.model import checkpoint
from glunet.uq.errorbars.methods.noise import WithNoise
from glunet.uq.errorbars.surrogate import Materials

RATES = 0.01, 0.02, 0.05, 0.1, 0.2


class Dropout(WithNoise):
    size = 12

    def __init__(self, materials: Materials) -> None:
        self.network: Any = checkpoint.load_network(materials.weights[0])
        losses = {}
        for self.rate in RATES:
            losses[self.rate] = self.fit_noise(materials.validation[:48])
        self.rate = min(losses, key=losses.__getitem__)
        self.fit_noise(materials.validation)

    def draws(self, g: Tensor, problem: Problem, count: int) -> Tensor:
        return torch.stack([self._draw(g, problem, i) for i in range(count)])

    def _draw(self, g: Tensor, problem: Problem, index: int) -> Tensor:
        generator = torch.Generator().manual_seed(index)  # one mask serves all fields

        def drop(x: Tensor) -> Tensor:
            return x * ((torch.rand(x.shape[1], 1, 1, generator=generator) >= self.rate) / (1 - self.rate)).to(x)

        return self.network(g, problem, drop)

    def fitted(self) -> dict[str, float]:
        return {"rate": self.rate} | super().fitted()


build = Dropout
